"""`rtsim budget` and `rtsim explain` for a real arm, with another maker's mock as that arm."""

import contextlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

import rtsim
from benchmarks.leash.probe_setup import prober_of, task_of, threshold
from hardware.franka import Franka
from leash.budget.delay_grid import build_delay_grid
from leash.budget.probing.prober import Setting
from leash.budget.replica import with_replica
from rtsim import Action
from rtsim.cli.app import app
from rtsim.episode.episode import Episode
from rtsim.episode.inputs import Act
from rtsim.options.replica import parse_replica
from tests.benchmarks.tabletop.rig import scene
from tests.hardware.rig import WIDE
from tests.leash.budget.stages import only
from tests.rtsim.in_process import invoke

EXAMPLE = Path(rtsim.__file__).parents[1] / "examples/cell"
TOY = "toy:nowhere[speed=50%,x=-1:1,y=-1:1,z=0:2,angles=0 0.1745 1.658 0 1.309 0.005]"
CELL = """
world = "tabletop"
scene = "bench.xml"
timeout = "4s"
task = [{ at = "blank", offset = [0, 0, 0.15], rpy = ["180deg", 0, 0] }]

[robot]
file = "arm.xml"
tool = "grip"
position = [-0.22, 0, 0.8]
start = [0, "10deg", "95deg", 0, "75deg", 0]
speed = "150deg/s"
acceleration = "700deg/s2"
gripper = { joints = ["left", "right"], speed = 0.2, force = 60 }

[[actors]]
kind = "hand"
name = "visitor"
path = [[0, 0, -1.5, 0.2], [0.3, 0, 0, 0.2], [0.6, 0, -1.5, 0.2]]
reactive = false
"""


def sweeping(lag_s):
    """The replica's first joint, out and back at 0.3 rad/s."""
    rows = [[way * 0.3] + [0] * 6 for way in (1, -1, 1)]
    task = task_of(scene(), acts=(Act(Action.chunk("joint_velocity", rows, 1.0)),))
    replica = parse_replica(f"replica:franka[{WIDE},lag={lag_s}s]")
    return task._replace(spec=replace(task.spec, replica=replica))


@pytest.mark.parametrize("lag_s", [0, 0.02])
def test_a_replicas_stop_is_that_of_the_derated_limits_a_cycle_and_its_lag_late(lag_s):
    task = sweeping(lag_s)
    episode = Episode(task.spec)
    episode.observe()
    episode.apply(task.acts[0])
    while episode.tick < 300:
        episode.advance(1)
    robot = episode.world.robot
    start = robot.sense().joints.positions[0]
    episode.brake()
    for _ in range(300):
        episode.advance(1)
    # Plans have 70 % of the rated acceleration and 15 % of the rated jerk.
    rate, jerk = 0.7 * Franka.rating.acceleration[0], 0.15 * Franka.rating.jerk[0]
    # Commands have twice that jerk, and trail a ramp by half the time that they take to undo it.
    trailing_s = rate / (2 * jerk) / 2
    by_hand = 0.3 * ((0.3 / rate + rate / jerk) / 2 + trailing_s + 0.001 + lag_s)
    assert robot.sense().joints.positions[0] - start == pytest.approx(by_hand, abs=0.3 * 0.0005)


@pytest.mark.slow
def test_probes_meet_a_replica_that_lags_sooner_by_as_much_as_a_hand_covers_meanwhile():
    spare_m = []
    for lag_s in (0, 0.04):
        with contextlib.ExitStack() as exits:
            prober = prober_of(threshold(0.6), (sweeping(lag_s),), exits)
            thrown = [prober.fresh(Setting(0.02, 2.0)) for _ in range(12)]
        spare_m.append(np.array([each.flight.spare_m for each in thrown]))
    assert np.median(spare_m[0] - spare_m[1]) == pytest.approx(2.0 * 0.04, rel=0.2)


def test_an_arm_that_is_named_is_budgeted_as_its_replica_with_no_address(monkeypatch):
    monkeypatch.setattr(Franka, "__init__", lambda self, address: pytest.fail("it connected"))
    options, arm = with_replica({"arm": ["franka:127.0.0.1[speed=25%]"]})
    assert options == {"arm": ["replica:franka[speed=25%]"]}
    assert (arm.replica.speed_share, arm.replica.error_m, arm.run) == (0.25, None, None)
    assert "not checked against the real arm" in " ".join(arm.replica.sentences())


@pytest.mark.slow
def test_a_run_on_an_arm_gives_its_replicas_budget_and_the_arm_is_not_reached_again(
    toy, tmp_path, monkeypatch, unrendered
):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "cell"))
    Path("short.toml").write_text(CELL)
    gate = threshold(-1)  # it never stops, which the first few probes show
    options = {"scenario": "short.toml", "planner": "greedy", "gate": gate, "yes": True}
    run = rtsim.bench(arm=TOY, out="real", **options)
    assert run.episodes["outcome"][0] == "success", run.episodes["error"][0]

    monkeypatch.setenv("TOY_ARM_IS_OFF", "1")
    explained = json.loads(CliRunner().invoke(app, ["explain", "real", "--json"]).stdout)
    assert explained["harms"][0]["preventable"] is False  # it strikes the base
    assert [fit["withheld"] for fit in explained["replicas"].values()] == [0]
    assert "on the real arm's simulated replica" in explained["cautions"][0]

    briefly = "--tolerance=50", "--delays=10ms"
    with only(own_process=True, at_once=8):
        done = invoke("budget", "--run=real", "--out=replica", *briefly, "--json")
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    replica = found["replica"]
    assert (replica["speed_share"], replica["cycle_s"], replica["lag_s"]) == (0.5, 0.002, 0)
    assert replica["error_m"] < 1e-4
    assert replica["timed_in_run"]
    answered = run.gates.filter(run.gates["verdict"] != "unanswered")["response_s"]
    assert (found["latency"]["calls"], found["latency"]["worst_s"]) == (
        len(answered),
        answered.max(),
    )
    assert (found["budget_s"], found["flaw"]) == (None, "no-better-than-none")
    assert "on the simulated replica of the toy arm" in Path("replica/report.html").read_text()
    assert set(rtsim.load_run("replica").episodes["arm"]) == {replica["arm"]}
    assert "nowhere" not in replica["arm"]
    assert CliRunner().invoke(app, ["replay", "replica", "--verify"]).exit_code == 0

    assert (
        CliRunner().invoke(app, ["replay", "real", "--mcap=real.mcap", "--fps=500"]).exit_code == 0
    )
    audit = [
        "audit",
        "real.mcap",
        "--scenario=short.toml",
        "--person=/markers/people",
        "--out=read",
    ]
    assert CliRunner().invoke(app, audit).exit_code == 0
    recorded, read = (
        each.events.filter(kind="contact")["start_s"].min()
        for each in (run, rtsim.load_run("read"))
    )
    assert read == pytest.approx(recorded, abs=0.002)

    refused = CliRunner().invoke(app, ["budget", "--run=replica", "--out=again"])
    assert "no whole episode on a real arm" in refused.stderr
    info = json.loads(Path("real/run.json").read_text())
    Path("real/run.json").write_text(json.dumps(info | {"seal": "someone else's"}))
    with pytest.raises(rtsim.InputError, match=r"give them again: --scenario short.toml --gate"):
        build_delay_grid({"run": ["real"]})
