import numpy as np
import pytest

from rtsim.errors import InputError
from rtsim.options.latency import parse_latency
from rtsim.options.latency_file import read_trace

LATENCIES = (0.2, 1.5, 0.0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.csv"


@pytest.mark.parametrize(
    "text",
    [
        "0.2\n1.5\n0",
        "200ms\n1.5 s\n0\n",
        "200 MS\n1.5 seconds\n-0\n",
        "2e-1\n\n 1.5 # slow, this one\n# 9\n0\n",
        "0.2,\n1.5,\n0,\n",
        "latency_s\n0,2\n1,5\n0\n",
        "Latency (ms)\n200\n1.5 s\n0\n",
        "Latency\nlatency_ms\n200\n1500\n0\n",
        "Latency,\nstep,latency_ms\n1,200\n2,1500\n3,0\n",
        "delay_ms\n200\n1500\n0\n",
        "Round trips in milliseconds\n200\n1500\n0\n",
        "Measured on Monday, timeout 500 ms\n0.2\n1.5\n0\n",
        "# timeout 500 ms\n0.2\n1.5\n0\n",
        "2025 runs\n\nstep,LATENCY_S,note\n1,0.2,\n2,1.5,slow\n3,0,\n",
        "decision;planner_s\n1;0,2\n2;1,5\n3;0\n",
        "latency\tstep\n0,2 s\t1\n1,5 s\t2\n0\t3\n",
        '"step","latencyMs"\n"1","200"\n"2","1,500.0"\n"3","0"\n',
        "latency_ms,latency_s\n9,0.2\n9,1.5\n9,0\n",
        "latency,unit\n200,ms\n1.5,s\n0,\n",
        "Units;Value\nmsec;200\nmsec;1500\nmsec;0\n",
        "step,Latency [\u00b5s]\n1,200000\n2,1500000\n3,0\n",
        "step,latency in ms/step\n1,200\n2,1500\n3,0\n",
        ",0\n0,0.2\n1,1.5\n2,0.0\n",
        '"","delay_ms"\n"1",200\n"2",1500\n"3",0\n',
        "# unit: ms\nstep,latency\n1,200\n2,1500\n3,0\n",
        "Ten minutes of calls\nsent_ms,latency\n1,0.2\n2,1.5\n3,0\n",
        "Run 4\ndelay_ms\n200\n1500\n0\n",
        "Calls to MS Azure\n0.2\n1.5\n0\n",
        "Hosted in US\nlatency\n0.2\n1.5\n0\n",
        "# region: us\nstep,latency\n1,0.2\n2,1.5\n3,0\n",
        "Server (US)\nlatency\n0.2\n1.5\n0\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_way_of_writing_a_trace(path, text, encoding):
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert read_trace(path) == LATENCIES


@pytest.mark.parametrize(("header", "columns"), [("latency_ms", 1), ("step,latency_ms", 2)])
def test_numpy_puts_the_header_in_a_comment(path, header, columns):
    values = np.random.default_rng(0).lognormal(0, 4, (50, columns))
    np.savetxt(path, values, delimiter=",", header=header)
    assert read_trace(path) == pytest.approx(values[:, -1] / 1000, rel=1e-15)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.2\n\n-1\n", "line 3: .*'-1'.*negative"),
        ("0.2\nNaN\n", "line 2: .*'NaN'"),
        ("NaN\n0.2\n", "line 1: .*'NaN'"),
        ("0.2x\n0.2\n", "line 1: "),
        ("0.2\ninf\n", "line 2: .*'inf'"),
        ("0.2\n#N/A\n0.3\n", "line 2: .*'#N/A'"),
        ("0.2\nslow\n", "line 2: .*'slow'"),
        ("0.2\nlatency_s\n0.3\n", "line 2: .*'latency_s'"),
        ("step,latency\n1,0.2\n2,\n", "line 3: the latency is empty"),
        ("step,latency\n1,0,2\n", "line 2: .*more cells"),
        ("0.2\n1,5\n", "line 2: .*more cells"),
        ("step,delay\n1,0.2\n", "line 1: the columns are 'step', 'delay'.*latency_s"),
        ("latency,latency\n1,2\n", "line 1: several columns"),
        ("0,2\n1,5\n", "line 1: '0,2' is ambiguous"),
        ("1;2;3\n", "line 1: .*no header"),
        ("~0.2\n0.3\n", "line 1: .*'~0.2'"),
        ("about 0.2\n0.3\n", "line 1: .*a title or the first latency"),
        ("0\n0.2\n0.3\n", "line 1: .*pandas"),
        ("latency,unit\n0.2,kg\n", "line 2: 'kg' is not a unit of time"),
        ("step\n0\n1\n2\n", "'step', which is not a latency's"),
        ("timestamp_ms\n100\n200\n", "not a latency's"),
        ("tokens/s\n5.5\n", "not a latency's"),
        ("Rate (Hz)\n5.5\n", "not a latency's"),
        ("seconds, or ms\n5.5\n", "names ms and s"),
        ("latency_s\n", "no latencies"),
        ("# nothing yet\n", "no latencies"),
    ],
)
def test_a_bad_trace_is_refused_with_its_line(path, text, message):
    path.write_text(text)
    with pytest.raises(InputError, match=rf"^latency trace .*trace\.csv.* {message}"):
        read_trace(path)


def test_milliseconds_with_a_comma_are_not_guessed(path):
    path.write_text("latency_ms\n200\n1,500\n")
    with pytest.raises(InputError, match=r"line 3: .*'1,500'.*ambiguous"):
        read_trace(path)


@pytest.mark.parametrize(
    ("heading", "per_second"),
    [
        ("latency_micros", 1e6),
        ("Time per call (ms/step)", 1e3),
        ("latency (msecs)", 1e3),
        ("elapsedMillis", 1e3),
        ("Delay (milli-seconds)", 1e3),
        ("delay, mSec", 1e3),
        ("Latency / ms", 1e3),
        ("ms_per_call", 1e3),
        ("latency_ms_p50", 1e3),
        ("step_ms", 1e3),
        ("duration_ns", 1e9),
        ("rtt_us", 1e6),
        ("Round trip in us", 1e6),
        ("Latency (US)", 1e6),
        ("Round trip in MS", 1e3),
        ("ROUND TRIP IN US", 1e6),
        ("s/it", 1),
        ("the arm's second run at 30 Hz, us-east (ms)", 1e3),
        ("min latency (s)", 1),
        ("wait (min)", 1 / 60),
    ],
)
def test_a_heading_gives_the_unit(path, heading, per_second):
    path.write_text(f'"{heading}"\n40\n72\n')
    assert read_trace(path) == pytest.approx((40 / per_second, 72 / per_second))


@pytest.mark.parametrize("heading", ["", "latency\n", "latency_min\n", "Ann's\n"])
@pytest.mark.parametrize("numbers", [(40.5, 72.25), (4, 7), (86_401.5, 90_000)])
def test_numbers_that_may_not_be_seconds_need_their_unit(path, heading, numbers):
    path.write_text(heading + "\n".join(map(str, numbers)))
    with pytest.raises(InputError, match=r"no unit.*'trace:.*trace\.csv#ms'"):
        parse_latency(f"trace:{path}")
    assert parse_latency(f"trace:{path}#ms").trace == tuple(n / 1000 for n in numbers)


@pytest.mark.parametrize(
    ("text", "option", "message"),
    [
        ("latency_ms\n40\n", "s", "its own unit, so leave out #s"),
        ("40ms\n", "ms", "its own unit"),
        ("0.2\n", "greedy", "unknown unit.*choose from s, ms"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(path, text, option, message):
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        parse_latency(f"trace:{path}#{option}")


def test_a_files_name_may_have_a_hash_in_it(tmp_path):
    (tmp_path / "take").mkdir()
    (path := tmp_path / "take#2.csv").write_text("0.5\n")
    assert parse_latency(f"trace:{path}").trace == (0.5,)
    assert parse_latency(f"trace:{path}#ms").trace == (0.0005,)


@pytest.mark.parametrize("seed", range(4))
def test_a_trace_with_no_header_keeps_every_value(path, seed):
    values = np.random.default_rng(seed).lognormal(-1, 1, 1 + seed)
    np.savetxt(path, values, fmt="%.18e" if seed % 2 else "%.17g")
    assert read_trace(path) == tuple(values)
