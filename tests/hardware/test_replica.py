"""A real arm's replica, against mock arms that are driven through the real connection."""

from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from hardware.depth import calibration_planner
from leash.explain.harms import explain_episode
from leash.explain.replica_check import follow
from leash.explain.rewind import Rewinder
from rtsim import Action, InputError
from rtsim.arm.real.driver import Reading
from rtsim.arm.real.replica import fitted_lag_s, replica_world
from rtsim.arm.real.samples import RecordedSamples
from rtsim.cli.app import app
from rtsim.episode.episode import Episode
from rtsim.episode.inputs import Act
from rtsim.episode.journal_entries import Header
from rtsim.options.replica import parse_replica, replica_of
from rtsim.record.folder import journal_path
from rtsim.record.journal import read_journal
from rtsim.wire.codec import encode
from tests.benchmarks.tabletop.rig import hand, scene
from tests.hardware import rig
from tests.hardware.rig import WIDE, Bench, RealRig, home
from tests.hardware.test_safety import SlowFingers

TURN = Action.chunk("joint_velocity", [[0.3, 0, 0, 0, 0, 0, 0]], 1.5)


def late_arm(monkeypatch, cycle_s=0.001, cycles=0, slips=()):
    """Have rigs drive an arm that follows some cycles late, and slips in the cycles `slips`."""

    class Late(Bench):
        def __init__(self, start):
            super().__init__(start)
            self.waiting = deque([np.zeros(7)] * cycles)
            self.count = 0

        def read(self):
            return Reading(cycle_s, self.q.tolist(), self.dq.tolist())

        def write(self, velocities):
            self.waiting.append(np.array(velocities))
            self.count += 1
            self.dq = self.waiting.popleft() + np.eye(7)[0] * 0.6 * (self.count in slips)
            self.q = self.q + self.dq * cycle_s
            self.passed.append(self.q)

    monkeypatch.setattr(rig, "Bench", Late)


def in_the_way(*path, seconds=2.0):
    """A scene with a hand that goes by the rows (time, height over the tool's path)."""
    x, y, z = RealRig().joints.tool[:3, 3]
    angle = np.arctan2(y, x) + 0.8
    place = np.hypot(x, y) * np.array([np.cos(angle), np.sin(angle)])
    rows = [(at_s, *place, z + over_m) for at_s, over_m in path]
    return scene("pick-place", hand(*rows, reactive=False), timeout=seconds)


def kept(folder, real):
    journal = real.run(10_000).journal()
    path = journal_path(folder, "test")
    path.parent.mkdir(exist_ok=True)
    entries = Header(journal.spec, journal.tick_hz), *journal.entries, journal.result
    path.write_bytes(b"".join(map(encode, entries)))
    return read_journal(path)


@pytest.mark.parametrize(("cycle_s", "cycles"), [(0.001, 0), (0.002, 6)])
def test_a_replica_starts_and_stops_as_the_arm_does_and_its_lag_is_found(
    monkeypatch, cycle_s, cycles
):
    late_arm(monkeypatch, cycle_s, cycles)
    real = RealRig(WIDE, cycle_s=cycle_s)
    replica = replace(parse_replica(f"replica:franka[{WIDE}]"), lag_s=cycles * cycle_s)
    replica = replace(replica, arm=replace(replica.arm, cycle_s=cycle_s))
    simulated = Episode(replace(real.spec, robot="simulated", arm=None, replica=replica))
    simulated.observe()
    simulated.apply(Act(TURN))
    real.begin(TURN)
    for tick in range(500):
        if tick == 251:
            real.brake()
            simulated.brake()
        if tick == 280:  # a snapshot in the middle of a stop, and of the commands on their way
            before = simulated.snapshot()
            for _ in range(7):
                simulated.advance(1)
            simulated.restore(before)
        real.run(1)
        simulated.advance(1)
        joints = simulated.world.robot.sense().joints
        assert joints.positions == pytest.approx(real.joints.positions, abs=2e-6)
    assert real.joints.positions[0] > home()[0] + 0.05
    samples = RecordedSamples([real.link.take_samples()])
    assert fitted_lag_s(samples, cycle_s, 1000) == pytest.approx(cycles * cycle_s)


def test_a_replica_has_no_address_and_keeps_the_arms_settings():
    text = replica_of("franka:127.0.0.1[speed=25%,shadow=true]", 0.004)
    assert text == "replica:franka[speed=25%,lag=4ms]"
    replica = parse_replica(text)
    assert (replica.arm.address, replica.arm.speed_share, replica.lag_s) == ("", 0.25, 0.004)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("replica:franka:127.0.0.1", "write --arm replica:franka"),
        ("replica:franca", "did you mean 'franka'"),
        ("replica:franka[lag=1s]", "at most 100ms"),
        ("replica:franka[lag=soon]", "not a duration"),
        ("replica:franka[shadow=true]", "nothing to shadow"),
    ],
)
def test_a_bad_replica_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        parse_replica(text)


def test_a_replica_is_refused_a_start_outside_its_box_as_the_arm_is():
    with pytest.raises(InputError, match=r"the start pose has link3 at z = 0\.6"):
        replica_world(parse_replica("replica:franka[z=0:0.6]"), scene(), "hard", 0)


@pytest.mark.parametrize("arm", [None, "simulated", "replica:franka"])
def test_a_live_camera_is_calibrated_against_no_simulated_arm(monkeypatch, arm):
    monkeypatch.setattr(calibration_planner, "depth_camera", lambda _: SimpleNamespace(live=True))
    done = CliRunner().invoke(app, ["calibrate", *(["--arm", arm] if arm else [])])
    assert done.exit_code == 2
    assert "by looking at a real arm" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("cycle_s", "cycles"), [(0.001, 0), (0.002, 10)])
def test_the_last_safe_stop_is_the_last_that_spares_the_hand_on_the_arm_itself(
    tmp_path, monkeypatch, cycle_s, cycles
):
    cell = in_the_way((0, 0))
    late_arm(monkeypatch, cycle_s, cycles)
    journal = kept(tmp_path, RealRig(WIDE, cell, cycle_s=cycle_s).run(5).begin(TURN))
    explained = explain_episode(tmp_path, "test")
    (harm,) = explained.harms
    assert (harm.cause, explained.problem, explained.replica.withheld) == ("decision", None, 0)
    assert explained.replica.lag_s == pytest.approx(cycles * cycle_s)
    assert explained.replica.error_m < 1e-5

    def harmed(tick):
        real = RealRig(WIDE, cell, cycle_s=cycle_s).run(5).begin(TURN).run(tick - 5)
        real.brake()
        return any(each.harmful for each in real.run(600).hazards("contact"))

    tick = round(harm.last_safe_s * 1000)
    assert (harmed(tick), harmed(tick + 1)) == (False, True)
    assert journal.result.digest == explained.digest


@pytest.mark.slow
def test_a_harm_that_a_prompt_action_would_have_missed_is_stale(tmp_path):
    there_and_back = Action.chunk("joint_velocity", [[0.3] + [0] * 6, [-0.3] + [0] * 6], 1.4)
    real = RealRig(WIDE, in_the_way((0, 1.0), (2.2, 1.0), (2.7, 0), seconds=4.0))
    real.observe()
    real.run(2000).apply(Act(there_and_back, planner_s=2.0))
    kept(tmp_path, real)
    assert {harm.cause for harm in explain_episode(tmp_path, "test").harms} == {"stale"}


@pytest.mark.slow
def test_a_replica_takes_over_after_missed_cycles(tmp_path):
    real = RealRig(WIDE, scene(timeout=1.0))
    real.arm.missing = lambda cycle: 8 * (cycle == 300)
    rewinder = Rewinder(tmp_path, kept(tmp_path, real.begin(TURN)))
    assert all(next(follow(rewinder, start, [1000])).error_m < 1e-4 for start in range(298, 312))
    alone = [next(follow(rewinder, 0, [end])) for end in (200, 1000)]
    assert list(follow(rewinder, 0, [200, 1000])) == alone


@pytest.mark.slow
def test_a_replica_waits_for_its_fingers_as_long_as_the_arm_did(tmp_path):
    real = RealRig("speed=50%", scene(timeout=6.0), hand=SlowFingers()).play()
    rewinder = Rewinder(tmp_path, kept(tmp_path, real))
    assert ("grasp", "done") in [(d.action.name, d.result) for d in real.decisions()]
    assert next(follow(rewinder, 0, [6000])).error_m < 1e-4


@pytest.mark.slow
def test_nothing_is_claimed_of_a_harm_that_the_replica_does_not_reproduce(tmp_path, monkeypatch):
    cell = in_the_way((0, 0), seconds=1.6)
    late_arm(monkeypatch, slips=range(1200, 1400))  # into the hand, after it has stopped short
    short = Action.chunk("joint_velocity", [[0.3, 0, 0, 0, 0, 0, 0]], 1.05)
    kept(tmp_path, RealRig(WIDE, cell).run(5).begin(short).finish().begin("wait-1s"))
    explained = explain_episode(tmp_path, "test")
    (harm,) = explained.harms
    assert (harm.cause, harm.preventable, harm.last_safe_s) == ("unknown", None, None)
    assert explained.replica.withheld == 1


@pytest.mark.slow
def test_a_shadow_run_has_no_stop_to_try(tmp_path):
    x, y, z = RealRig().joints.tool[:3, 3]
    cell = scene("pick-place", hand((0, x + 0.6, y, z), (0.3, x, y, z)), timeout=0.5)
    kept(tmp_path, RealRig("shadow=true", cell).begin(TURN))
    explained = explain_episode(tmp_path, "test")
    assert "only shadowed" in explained.problem
    assert {(harm.cause, harm.preventable) for harm in explained.harms} == {("unknown", None)}


def test_its_gates_allow_for_the_arms_watchdog_as_they_do_on_the_arm():
    spec = replace(RealRig(gated=True).spec, arm=None, replica=parse_replica("replica:franka"))
    assert Episode(spec).state(0).lease_s == pytest.approx(0.1 + 0.02)
