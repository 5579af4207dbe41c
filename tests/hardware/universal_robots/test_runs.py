"""The command, through ur_rtde, against the stand-in in a network with nothing but loopback."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest

import rtsim
from benchmarks.stand_ins.ur_server import HOST, simulator
from rtsim.cli.commands.doctor import devices
from rtsim.record.folder import journal_path
from rtsim.record.journal import read_journal
from rtsim.replay import arm_samples, verify
from tests.hardware.universal_robots.rig import (
    START,
    UR5E,
    WATCHDOG_CYCLES,
    assert_stopped_by_the_watchdog,
    broken_limits,
    happened,
    still,
)
from tests.rtsim.in_process import invoke
from tests.rtsim.rig import COMMAND, PATIENCE_S, command, running, wait_until

pytest.importorskip("rtde_control")
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("isolated")]

ARM = f"ur:{HOST}[speed=25%,x=-2:2,y=-2:2,z=-2:2]"
BENCH = ("bench", "--scenario=cell.toml", "--out=run", "--no-report", f"--arm={ARM}")
EPISODE = "cell-s0-c0"
CELL = """
world = "tabletop"
timeout = "TIMEOUT"
task = [{ joints = [0.4, -1.5, 1.4, -1.5, -1.6, 0.3] }]

[robot]
file = "ur5e.xml"
tool = "tool0"
start = [0, "-90deg", "90deg", "-90deg", "-90deg", 0]
speed = "180deg/s"
acceleration = "800deg/s2"
"""
PLUGINS = """
from rtsim import Action, Verdict

def sway(observation):
    side = -1 if observation.joints.positions[0] > 0 else 1
    return Action.chunk("joint_velocity", [[0.25 * side, 0, 0, 0, 0, 0]], 6.0)

class Lenient:
    def monitor(self, state):
        return Verdict.allow()
"""
ONE_CONTROL = ["inputs claimed", "script", "watchdog set", "program ended"]


@pytest.fixture
def ur(isolated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(UR5E, tmp_path)
    Path("cell.toml").write_text(CELL.replace("TIMEOUT", "200s"))
    Path("mine.py").write_text(PLUGINS)
    with simulator(tmp_path, START + 0.02) as started:
        yield started


def speed(ur):
    return abs(ur.cycles()["velocities"][-1, 0])


@contextlib.contextmanager
def swaying(ur, lease):
    """The runner of an episode in which the arm is now at speed, and its processes."""
    options = "--planner=mine.py:sway", f"--gate=mine.py:Lenient[lease={lease}]", "--yes"
    with running(*COMMAND, *BENCH, *options) as runner:
        wait_until(lambda: happened(ur).count("watchdog set") == 2 or runner.poll() is not None)
        wait_until(lambda: speed(ur) > 0.24 or runner.poll() is not None)
        family = psutil.Process(runner.pid).children(recursive=True)
        try:
            yield runner, {" ".join(process.cmdline()): process for process in family}
        finally:
            for process in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()


def named(family, word):
    return next(process for line, process in family.items() if word in line)


def assert_recorded(words):
    episode = rtsim.load_run("run").episodes.row(0, named=True)
    assert (episode["outcome"], words in episode["error"]) == ("error", True), episode["error"]
    assert verify(Path("run"), EPISODE, episode["digest"]).matches


def test_an_episode_reaches_its_goal_within_the_limits_and_replays(ur):
    done = command(*BENCH, "--planner=greedy", "--yes")
    assert done.returncode == 0, done.stderr
    assert rtsim.load_run("run").episodes.select("arm", "outcome").row(0) == (ARM, "success")
    assert happened(ur) == ONE_CONTROL * 2  # the way to the start, and the episode
    cycles, sent = ur.cycles(), ur.commands()
    assert cycles["positions"][-1] == pytest.approx([0.4, -1.5, 1.4, -1.5, -1.6, 0.3], abs=0.01)
    assert broken_limits(sent, 0.25) == []
    assert np.abs(sent["velocities"]).max() > 0.4

    samples = arm_samples(read_journal(journal_path(Path("run"), EPISODE))).samples
    read = samples[samples["period_s"] > 0]
    passed = set(map(bytes, cycles["positions"].astype(np.float32)))
    assert set(map(bytes, read["positions"])) <= passed
    assert read["period_s"].sum() == pytest.approx(len(samples) / 1000, abs=0.05)
    assert command("replay", "run", "--verify").returncode == 0


def test_it_brakes_when_its_lease_lapses_and_when_the_runner_dies(ur):
    with swaying(ur, "1s") as (runner, family):
        gate = named(family, "Lenient")
        gate.suspend()
        frozen = ur.cycles()["cycle"][-1]
        wait_until(lambda: still(ur))
        cycles = ur.cycles()
        moving = cycles["cycle"][cycles["velocities"].any(axis=1)]
        assert moving[-1] < frozen + (1 + 0.25) * 500  # the lease, and the time to brake
        wait_until(lambda: ur.commands()["cycle"][-1] > moving[-1] + 2 * WATCHDOG_CYCLES)
        assert still(ur)
        gate.resume()
        wait_until(lambda: speed(ur) > 0.24)

        runner.kill()
        wait_until(lambda: len(happened(ur)) >= 8)
        wait_until(lambda: read_journal(journal_path(Path("run"), EPISODE)))
    assert happened(ur) == ONE_CONTROL * 2
    assert broken_limits(ur.commands(), 0.25) == []
    assert not ur.commands()["velocities"][-20:].any()
    assert_recorded("the runner died")


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_the_watchdog_stops_it_when_the_loop_is_killed_or_frozen(ur, fault):
    with swaying(ur, "5s") as (runner, family):
        loop = named(family, "rtsim.loop")
        {"killed": loop.kill, "frozen": loop.suspend}[fault]()
        assert_stopped_by_the_watchdog(ur)
        if fault == "frozen":
            loop.resume()
        assert runner.wait(PATIENCE_S) == 1
    assert rtsim.load_run("run").episodes["outcome"].item() == "error"
    if fault == "frozen":
        assert_recorded("the arm failed")


def test_nothing_is_sent_in_a_shadow_run_by_the_doctor_or_to_another_model(ur, monkeypatch):
    ur.set(remote=False)
    Path("cell.toml").write_text(CELL.replace("TIMEOUT", "300ms"))
    shadow = invoke(*BENCH, "--shadow", "--planner=greedy")
    assert (shadow.returncode, "a shadow run" in shadow.stdout) == (0, True), shadow.stderr
    monkeypatch.setattr(devices, "LINK_CYCLES", 100)
    arm, link = devices.link_check(ARM)()
    assert ("0.02, -1.55, 1.59" in arm.found, "100 readings" in link.found) == (True, True)
    ur.set(remote=True, model="UR10")
    wrong = invoke(*BENCH, "--out=wrong", "--planner=greedy", "--yes")
    assert (wrong.returncode, "the arm is a UR10e" in wrong.stderr) == (1, True), wrong.stderr
    assert happened(ur) == []
    assert not ur.cycles()["velocities"].any()
