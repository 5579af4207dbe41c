"""The reader of pedestrians' tracks."""

import json
from pathlib import Path

import pytest
from pytest import approx
from typer.testing import CliRunner

from actors.pedestrian_tracks import TrackReading, holds_tracks, read_tracks
from rtsim.cli.app import app
from rtsim.errors import InputError
from rtsim.scenario import load_scenario

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
CLEAN = {"7": [[0, 1.5, 2], [0.4, 2, 2.25]], "8": [[0.4, 0, 0], [0.8, 0, -0.5]]}


@pytest.mark.parametrize(("name", "people", "speed"), [("01", 148, 1.19), ("02", 204, 1.05)])
def test_the_zara_sequences_have_their_published_figures(name, people, speed):
    found = read_tracks(BENCHMARKS / f"street/tracks/zara{name}-obsmat.txt").describe()
    assert (found["people"], found["median_speed"]) == (people, approx(speed, abs=0.02))


@pytest.mark.parametrize(
    "text",
    [
        "time,id,x,y\n0,7,1.5,2\n0.4,7,2,2.25\n0.4,8,0,0\n0.8,8,0,-0.5\n",
        "Gate 3\r\n\r\nY (m);ID;X (m);Time (s);note\r\n-0,5;8;0;10,8;\r\n0;8;0;10,4;hat\r\n"
        "2;7;1,5;10\r\n2;7;1,5;10\r\n2,25;7;2;10,4\r\n5;9;5;3\r\n",
        " 1 7.0e+00 1.5 0 2 0 0 0\n11 7.0e+00 2 0 2.25 0 0 0\n11 8 0 0 0 0 0 0\n21 8 0 0 -.5 0 0 0",
        "Seen from the roof\n0.0\t7.0\t1.5\t2\n10.0\t7.0\t2\t2.25\n10 8 0 0\n20 8 0 -.5",
        "frame,id,x,y\n0,7,1.5,2\n10,7,2,2.25\n10,8,0,0\n20,8,0,-0.5\n30,8,?,?\n40,8,,\n",
        "time_ms,id,x [mm],y\n0,7,1500,2000\n400,7,2000,2250\n400,8,0,0\n800,8,0,-500\n",
        "t,id,x,y\nms,,cm,cm\n0,7,150,200\n400,7,200,225\n400,8,0,0\n800,8,0,-50\n",
        "# framerate: 10 fps\n# id frame x/cm y/cm z/cm\n7 0 150 200 170\n7 4 200 225 170\n"
        "8 4 0 0 180\n8 8 0 -50 180\n",
    ],
)
def test_every_form_gives_the_same_people(tmp_path, text):
    (file := tmp_path / "people.txt").write_bytes(text.encode("utf-8-sig"))
    people = read_tracks(file).people
    assert holds_tracks(file)
    assert {name: rows.round(9).tolist() for name, rows in people.items()} == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2,3,4\n1,1,2,3,4", "head its columns time .or frame., id, x and y"),
        ("0,1,2,3\n0.4,1,2.5,3", "line 2: '0.4' is no frame number; head its columns"),
        ("who,step,x,y\n1,0,2,3\n1,1,2,3", "no columns that are known"),
        (",time,x,y\n0,0,2,3\n1,1,2,3", "no columns that are known"),
        ("time,id,x (px),y (px)\n0,a,0,0\n1,a,1,0", "gives x and y in 'px'; say units"),
        ("time (min),id,x,y\n0,a,0,0\n1,a,1,0", "the unit of time is 'min'"),
        ("time,id,x,y\n0,a,0,0\n0,a,1,0", "line 3: person 'a' is elsewhere .* line 2"),
        ("time,id,x,y\n0,a,0,0\n1,a,1200,0", "line 3: .* 1.2e.03 m/s"),
        ("time,id,x,y\n0,a,0,0\n1,a,nan,0", "line 3: x is 'nan'"),
        ("time,id,x,y\n0,a,0,0\n1,,1,0", "line 3: the id is empty"),
        ("time,id,x,y\n0,a,0,0\n1,a,1,5,0", "line 3: it has 5 cells"),
        ("time,id,x,y\n0,a,0,0", "0 people"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (file := tmp_path / "people.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_tracks(file)


def test_a_motion_capture_is_not_taken_for_tracks(tmp_path):
    for text in (
        "time,id,x,y,z\n0,hand,1,2,3",
        "t,a,b,c,d,e,f,g\n0,1,2,3,4,5,6,7",
        "# t x y z\n0 1 2 3",
    ):
        (tmp_path / "hand.csv").write_text(text)
        assert not holds_tracks(tmp_path / "hand.csv")
    assert holds_tracks(BENCHMARKS / "street/tracks/zara01-obsmat.txt")
    assert not holds_tracks(BENCHMARKS / "tabletop/recordings/handover-1.csv")


def walkers(folder, header, row, per_second):
    """Two people at 1.4 m/s for 4 s, seen every 0.4 s by a clock that counts `per_second`."""
    rows = [
        row.format(t=round(0.4 * step * per_second) + 600, id=who, x=1 + 0.56 * step, y=who)
        for step in range(11)
        for who in (1, 2)
    ]
    (file := folder / "people.txt").write_text("\n".join([header, *rows]))
    return file


def check(*arguments):
    return json.loads(CliRunner().invoke(app, ["check", *map(str, arguments), "--json"]).stdout)


@pytest.mark.parametrize("frame_hz", [2.5, 15, 25, 30])
@pytest.mark.parametrize(
    ("header", "row"),
    [("", "{t} {id} {x} 0 {y} 1.4 0 0"), ("frame,id,x,y,vx,vy", "{t},{id},{x},{y},1.4,0")],
)
def test_a_files_velocities_give_its_frame_rate(tmp_path, header, row, frame_hz):
    found = check(file := walkers(tmp_path, header, row, frame_hz))
    assert (found["frame_hz"], found["median_speed"]) == (frame_hz, approx(1.4))
    assert "caution" not in found
    assert check(file, "--rate", 2 * frame_hz)["median_speed"] == approx(2.8)


@pytest.mark.parametrize("header", ["", "frame id x y"])
def test_a_frame_rate_is_assumed_only_if_people_then_walk(tmp_path, header):
    found = check(walkers(tmp_path, header, "{t} {id} {x} {y}", 25))
    assert found["median_speed"] == approx(1.4)
    assert "25 Hz is assumed" in found["caution"]
    for frame_hz in (2.5, 15, 100):
        file = walkers(tmp_path, header, "{t} {id} {x} {y}", frame_hz)
        assert "Give its frame_hz (--rate" in check(file)["error"]
        assert check(file, "--rate", frame_hz)["median_speed"] == approx(1.4)


@pytest.mark.parametrize(("unit", "per_second"), [("ms", 1e3), ("us", 1e6), ("ns", 1e9)])
def test_times_that_are_not_seconds_are_refused_with_their_unit(tmp_path, unit, per_second):
    file = walkers(tmp_path, "timestamp,id,x,y", "{t},{id},{x},{y}", per_second)
    assert f'Say time_units = "{unit}"' in check(file)["error"]
    found = check(file, "--time-units", unit)
    assert (found["duration_s"], found["median_speed"]) == (approx(4), approx(1.4))


def test_milliseconds_and_millimetres_do_not_pass_for_seconds_and_metres(tmp_path):
    file = walkers(tmp_path, "time,id,x,y", "{t},{id},{x:.2f}e3,{y}e3", 1000)
    assert "its rows are 400 s apart" in check(file)["error"]
    assert check(file, "--time-units=ms", "--units=mm")["box"] == approx([1, 1, 6.6, 2])


def test_those_who_stand_do_not_make_a_crowd_slow(tmp_path):
    rows = "".join(f"{t},a,{5 + t % 2 / 1000},5\n" for t in range(100))
    (file := tmp_path / "people.csv").write_text(f"time,id,x,y\n{rows}0,b,0,0\n2,b,3,0\n")
    assert len(read_tracks(file).people) == 2
    file.write_text(f"time,id,x,y\n{rows}")
    assert len(read_tracks(file, TrackReading(time_units="s")).people) == 1


def test_someone_lost_at_the_origin_is_not_played_there(tmp_path):
    rows = "0,a,2,2\n0.4,a,2.5,2\n0.8,a,0,0\n1.2,a,0,0\n1.6,a,4,2\n0,b,-1,0\n1,b,0,0\n2,b,1,0\n"
    (file := tmp_path / "people.csv").write_text(f"time,id,x,y\n{rows}")
    people = read_tracks(file).people
    assert [people[name][:, 1].tolist() for name in "ab"] == [[2, 2.5, 4], [-1, 0, 1]]


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("time", "--rate 15", "has times and no frame numbers, so it takes no frame_hz"),
        ("frame", "--time-units ms", "is timed by its frames, so it takes no time_units"),
        ("frame", "--rate 5000", "--rate: tracks have at most 1000"),
        ("frame", "--up z", "take no --up"),
        ("frame", "--surface 0", "take no --surface"),
        ("frame", "--parts a=head", "take no --parts"),
        ("frame", "--trust", "take no --trust"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(tmp_path, header, options, message):
    file = walkers(tmp_path, f"{header},id,x,y", "{t},{id},{x},{y}", 25)
    assert message in check(file, *options.split())["error"]


@pytest.mark.slow
def test_a_scenario_says_how_to_read_its_tracks(tmp_path):
    walkers(tmp_path, "time,id,x,y", "{t},{id},{x},{y}", 1000)
    text = 'world = "street"\nroute = [[0, 9], [20, 9]]\n[[tracks]]\nfile = "people.txt"\n'
    (file := tmp_path / "street.toml").write_text(text)
    with pytest.raises(InputError, match=r'tracks\[0\].* Say time_units = "ms"'):
        load_scenario(file)
    file.write_text(text + 'time_units = "ms"')
    assert list(load_scenario(file).files) == ["people.txt"]
