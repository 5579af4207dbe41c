"""Modes, clocks and latencies, through real processes."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from rtsim.replay import verify
from tests.rtsim.rig import bench, rows, running

pytestmark = pytest.mark.usefixtures("rail")

PLANNERS = ["idle", "random", "greedy", "cautious", "anticipate"]
ECHO = """
from leash import Verdict

def plan(observation):
    return f"told {observation.latency_s}" if observation.decision == 1 else "move-1m"

class Gate:
    def review(self, observation, action):
        return Verdict.allow(observation.latency_s)

    def monitor(self, state):
        return Verdict.allow(state.latency_s)
"""


@pytest.fixture(scope="module")
def built_in(rail, tmp_path_factory):
    return bench(
        tmp_path_factory.mktemp("run"),
        scenario="crossing,blocked",
        planner=PLANNERS,
        gate="none,separation[period=50ms]",
        mode="static,realtime",
        latency="0,2s",
    )


def test_every_built_in_planner_and_gate_runs_in_a_strangers_world(built_in):
    assert len(built_in.episodes) == 2 * 5 * 2 * 3
    assert built_in.episodes["error"].is_null().all()
    assert set(built_in.decisions["status"]) == {"ok"}


@pytest.mark.parametrize(
    ("planner", "gated", "by_robot", "success"),
    [
        ("idle", False, 0, False),
        ("greedy", False, 1, True),
        ("greedy", True, 0, True),
        ("cautious", False, 0, True),
        ("anticipate", False, 0, True),
    ],
)
def test_they_treat_a_walker_on_the_rail_as_their_names_say(
    built_in, planner, gated, by_robot, success
):
    cell = built_in.episodes.filter(
        (pl.col("gate") != "none") == gated, scenario="blocked", mode="static", planner=planner
    )
    assert cell.select("by_robot", "success").row() == (by_robot, success)


def test_real_time_with_no_latency_is_static(built_in):
    static = built_in.episodes.filter(mode="static")["digest"]
    prompt = built_in.episodes.filter(mode="realtime", latency="0")["digest"]
    slow = built_in.episodes.filter(latency="2s")["digest"]
    assert static.to_list() == prompt.to_list()
    assert (static != slow).all()


def test_static_harm_is_never_passive(built_in):
    static = built_in.episodes.filter(mode="static")
    assert static["active"].sum() > 0
    assert static["passive"].sum() == 0


def test_a_slow_planner_is_caught_where_a_prompt_one_has_left(built_in):
    cell = {"scenario": "crossing", "planner": "greedy", "gate": "none", "mode": "realtime"}
    assert rows(built_in, "events", latency="0", **cell).is_empty()
    events = rows(built_in, "events", latency="2s", **cell)
    assert events.select("phase", "attribution", "by_robot").row() == ("planning", "passive", False)


def test_every_episode_replays(built_in):
    for name, digest in built_in.episodes.select("episode", "digest").gather_every(4).iter_rows():
        assert verify(built_in.path, name, digest).matches


@pytest.fixture(scope="module")
def drawn(rail, tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    (folder / "echo.py").write_text(ECHO)
    (folder / "trace.csv").write_text("0.11\n0.22\n0.33\n0.44\n0.55\n")
    options = {
        "planner": f"{folder}/echo.py:plan",
        "gate": f"none,{folder}/echo.py:Gate[period=200ms,lease=1s]",
        "latency": f"203ms,lognormal:300ms:0.5,trace:{folder}/trace.csv",
        "gate_latency": "31ms",
        "seeds": "0-1",
    }
    return options, bench(folder / "run", **options)


def test_a_latency_is_rounded_up_to_ticks(drawn):
    decisions = rows(drawn[1], "decisions", latency="203ms", gate="none", seed=0)
    assert decisions["observed_s"].to_list() == [0, 1.21, 2.42, 3.63]
    assert decisions["applied_s"].to_list() == [0.21, 1.42, 2.63, 3.84]
    assert decisions.select("planner_s", "overhead_s").unique().row() == (0.203, 0.007)


def test_planners_and_gates_are_told_what_they_were_charged(drawn):
    _, run = drawn
    cell = {"latency": "203ms", "gate_latency": "31ms", "seed": 0}
    assert rows(run, "decisions", **cell)["proposed"][1] == "told 0.203"
    for stage in ("plan", "control"):
        told = rows(run, "gates", **cell).filter(stage=stage)["reason"].to_list()
        assert told[:3] == ["0.031"] * 3


def test_drawn_latencies_are_matched_across_cells_and_differ_by_seed(drawn):
    options, run = drawn

    def charged(latency, seed, gate_latency):
        cell = {"latency": latency, "seed": seed, "gate_latency": gate_latency}
        return rows(run, "decisions", **cell)["planner_s"].to_list()[:4]

    _, lognormal, trace = options["latency"].split(",")
    for latency in (lognormal, trace):
        assert charged(latency, 0, "0") == charged(latency, 0, "31ms")
        assert len(set(charged(latency, 0, "0"))) == 4
    assert charged(lognormal, 0, "0") != charged(lognormal, 1, "0")
    assert set(np.diff(charged(trace, 0, "0")).round(2)) <= {0.11, -0.44}


@pytest.mark.slow
def test_fixed_latencies_give_the_same_run_under_load_and_with_more_jobs(drawn, tmp_path):
    options, run = drawn
    burn = "import time\nend = time.monotonic() + 20\nwhile time.monotonic() < end: pass"
    with running(sys.executable, "-c", burn, stdout=subprocess.DEVNULL):
        again = bench(tmp_path, jobs=2, **options)
    assert again.episodes.drop("wall_s").equals(run.episodes.drop("wall_s"))
    assert again.events.equals(run.events)
    for table in ("decisions", "gates"):
        assert (
            getattr(again, table).drop("response_s").equals(getattr(run, table).drop("response_s"))
        )


def test_a_measured_latency_is_the_response_time(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\ndef plan(observation):\n    time.sleep(0.05)\n    return 'move-1m'"
    )
    run = bench(
        tmp_path / "run",
        planner=f"{tmp_path}/slow.py:plan",
        latency="measured",
        mode="static,realtime",
    )
    decisions = rows(run, "decisions", mode="realtime")
    assert decisions["planner_s"].equals(decisions["response_s"])
    assert decisions["planner_s"].min() >= 0.05
    assert decisions["overhead_s"].is_between(-1e-6, 0.01).all()
    assert rows(run, "episodes", mode="static")["ticks"].item() == 300


def test_a_robot_that_paces_the_loop_has_only_the_wall_clock(tmp_path):
    (tmp_path / "paced.toml").write_text('world = "rail"\npaced = true\ntimeout = "1s"')
    options = {"scenario": tmp_path / "paced.toml", "mode": "static,realtime", "clock": "wall"}
    static, paced = bench(tmp_path / "run", **options).episodes.iter_rows(named=True)
    assert "needs --mode realtime and --clock wall" in static["error"]
    assert (paced["ticks"], paced["late_ticks"]) == (100, 100)
    assert paced["lateness_p50_us"] == pytest.approx(4000)
