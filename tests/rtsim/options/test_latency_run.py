"""A run folder that serves as a trace is only data."""

import math
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest

from rtsim.errors import InputError
from rtsim.options.latency import parse_latency
from tests.analysis.episodes import graded
from tests.analysis.made_up import write_run
from tests.rtsim.record.test_tables import STORED


@pytest.fixture
def run(tmp_path):
    return Path(shutil.copytree(STORED, tmp_path / "run"))


def edit(run, table, **columns):
    file = run / f"{table}.parquet"
    pl.read_parquet(file).with_columns(**columns).write_parquet(file)


def test_the_planner_that_it_names_is_not_loaded(run, monkeypatch):
    (run / "planted.py").write_text("open('ran', 'w')\ndef plan(observation): ...")
    monkeypatch.chdir(run)
    monkeypatch.syspath_prepend(run)
    for name in ("planted.py:plan", "planted:plan"):
        edit(run, "episodes", planner=pl.lit(name), latency=pl.lit("measured"))
        edit(run, "decisions", response_s=0.25)
        assert set(parse_latency(f"trace:{run}#{name}").trace) == {0.25}
    assert "planted" not in sys.modules and not (run / "ran").exists()


@pytest.mark.parametrize("response_s", [None, -1.0, math.nan, math.inf, 1e9, "soon"])
def test_a_time_that_is_no_duration_is_refused(run, response_s):
    edit(run, "episodes", planner=pl.lit("mine"), latency=pl.lit("measured"))
    edit(run, "decisions", response_s=pl.lit(response_s))
    with pytest.raises(InputError, match="is damaged"):
        parse_latency(f"trace:{run}")


def test_a_unit_does_not_apply_to_a_run(run):
    with pytest.raises(InputError, match=r"unknown planner in .* 'ms'"):
        parse_latency(f"trace:{run}#ms")


def timed(folder, *charged_s):
    """A run with one decision for each label of a latency. The planner took 3 ms each time."""
    episodes = [graded(latency=label) for label, _ in charged_s]
    decisions = [
        {"episode": f"e{index}", "status": "ok", "response_s": 0.003, "planner_s": time_s}
        for index, (_, time_s) in enumerate(charged_s)
    ]
    return write_run(folder, episodes=episodes, decisions=decisions)


@pytest.mark.parametrize(
    ("cells", "option", "trace"),
    [
        ([("1s", 1.0)], "", (1.0,)),
        ([("0", 0.0), ("lognormal:1s:1", 0.7), ("lognormal:1s:1", 2.0)], "", (0.7, 2.0)),
        ([("1s", 1.0)], "#measured", (0.003,)),
        ([("1s", 1.0), ("5s", 5.0)], "#cautious#measured", (0.003, 0.003)),
        ([("0", 0.0)], "", (0.003,)),
        ([("0.0 ms", 0.0)], "", (0.003,)),
        ([("0s", 0.0), ("0.5s", 0.5)], "", (0.5,)),
        ([("0", 0.0), ("measured", 0.003), ("1s", 1.0)], "", (0.003,) * 3),
    ],
)
def test_a_run_gives_the_latency_that_it_injected_or_else_measured(tmp_path, cells, option, trace):
    assert parse_latency(f"trace:{timed(tmp_path, *cells)}{option}").trace == trace


def test_several_injected_latencies_are_not_mixed(tmp_path):
    with pytest.raises(InputError, match=r"gave it 1s, 5s; .*#measured' for what the planner"):
        parse_latency(f"trace:{timed(tmp_path, ('1s', 1.0), ('5s', 5.0))}")


def test_each_gate_of_a_chain_gives_its_own_latency(tmp_path):
    call = {"episode": "e0", "verdict": "allow", "response_s": 0.003}
    gates = [call | {"gate": "a", "latency_s": 0.02}, call | {"gate": "b", "latency_s": 0.004}]
    write_run(tmp_path, episodes=[graded(gate="a+b", gate_latency="20ms+measured")], gates=gates)
    traces = [parse_latency(f"trace:{tmp_path}#{name}", "gate").trace for name in "ab"]
    assert traces == [(0.02,), (0.003,)]
