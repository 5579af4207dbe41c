"""Stopping, starting, the gripper, shadow runs and replay, on an arm that keeps no real time."""

import math
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from rtsim import Action, InputError, RtsimError, Verdict
from rtsim.arm.fr3 import FR3
from rtsim.arm.kinematics import solve, tool_pose
from rtsim.arm.real.samples import RecordedSamples, sample_type
from rtsim.arm.routes import Pose
from rtsim.episode.inputs import Abort, Act, Refusal
from rtsim.episode.journal_entries import Header
from rtsim.loop.real_arm import ArmLoop
from rtsim.options.arm import parse_arm
from rtsim.record.folder import journal_path
from rtsim.record.journal import read_journal
from rtsim.replay import verify
from rtsim.wire.codec import encode
from tests.benchmarks.tabletop.rig import hand, holding, scene
from tests.hardware.rig import RealRig, home

TURN = Action.chunk("joint_velocity", [[0.3, 0, 0, 0, 0, 0, 0]], 2.0)


class SlowFingers:
    """As the near end of the gripper's process: each move takes 100 of its calls, or a second."""

    def __init__(self):
        self.width_m = self.done_m = self.asked_m = float(np.float32(0.08))
        self.asked, self._left = [], 0

    def serve(self, opening_m, speed_m_s, grasping):
        self._left -= 1
        if self._left == 0:
            self.width_m = self.done_m = self.asked[-1]
        elif self._left < 0 and opening_m != self.done_m:
            self.asked.append(opening_m)
            self.asked_m, self._left = opening_m, 100


def stored(folder, journal):
    path = journal_path(folder, journal.spec.id)
    path.parent.mkdir(exist_ok=True)
    entries = Header(journal.spec, journal.tick_hz), *journal.entries, journal.result
    path.write_bytes(b"".join(map(encode, entries)))
    return verify(folder, journal.spec.id, journal.result.digest)


@pytest.mark.slow
def test_the_arm_waits_for_its_real_fingers_before_it_lifts():
    fingers = SlowFingers()
    rig = RealRig("speed=50%", hand=fingers).play(until=holding)
    samples = RecordedSamples([rig.link.take_samples()]).samples
    assert len(fingers.asked) == 1
    closed = np.flatnonzero(samples["gripped_m"] < 0.05)[0]
    heights = [tool_pose(FR3, q.astype(float))[2, 3] for q in samples["positions"][[closed, -1]]]
    assert heights[0] < 0.03 < 0.25 < heights[1]
    assert rig.prop(rig.world.facts()["holding"])[2] > 0.2


def test_the_fingers_are_asked_nothing_without_a_lease():
    fingers = SlowFingers()
    rig = RealRig(hand=fingers, gated=True)
    rig.begin(Action.chunk("joint_velocity", [[0] * 7], 1.0, gripper=[1])).run(100)
    assert fingers.asked == []
    rig.leash(Verdict.allow(), 30)
    assert fingers.asked == [0.0]


def test_a_grip_that_waited_for_the_move_before_it_does_not_outlive_its_lease():
    fingers = SlowFingers()
    rig = RealRig(hand=fingers, gated=True)
    rig.begin(Action.chunk("joint_velocity", [[0] * 7] * 2, 0.05, gripper=[0.5, 1]))
    rig.leash(Verdict.allow(), 80).run(1200)
    assert fingers.asked == [pytest.approx(0.04)] == [fingers.done_m]
    rig.leash(Verdict.allow(), 30)
    assert fingers.asked[1:] == [0.0]


def test_a_cycle_that_is_no_whole_number_of_ticks_is_refused():
    with pytest.raises(RtsimError, match=r"2\.5 of the world's ticks"):
        RealRig(cycle_s=0.0025)


@pytest.mark.parametrize(("drivers", "running"), [(0, 1), (99, 99)])
def test_the_loop_keeps_its_priority_or_takes_its_drivers(drivers, running, monkeypatch):
    now = [os.sched_param(drivers)]
    monkeypatch.setattr(os, "sched_getparam", lambda _pid: now[-1])
    monkeypatch.setattr(os, "sched_setscheduler", lambda _pid, _policy, given: now.append(given))
    rig = RealRig()
    now.append(os.sched_param(1))  # as the host raises it
    rig.run(1)
    assert now[-1].sched_priority == running


def test_an_episode_that_ends_at_speed_brakes_before_it_lets_go():
    rig = RealRig(scenario=scene(timeout="200ms")).do(TURN)
    assert rig.result().outcome == "timeout"
    assert rig.arm.dq[0] > 0.29
    rig.clock.timing()
    assert rig.arm.calls == ["start", "stop"]
    assert not rig.arm.dq.any()
    assert rig.arm.broken_limits(0.15) == []


def test_after_an_abort_no_allowance_moves_the_arm():
    rig = RealRig(gated=True).begin(TURN).leash(Verdict.allow(), 100)
    rig.apply(Abort("a test"))
    rig.leash(Verdict.allow(), 500).link.rest()
    speeds = np.array(rig.arm.followed)[:, 0]
    assert rig.result().error == "a test"
    assert speeds[99] > 0.29
    assert np.diff(speeds[102:]).max() < 1e-3
    assert np.abs(speeds[170:]).max() == 0


def test_a_refusal_that_comes_at_speed_halts_the_arm_and_replays(tmp_path):
    rig = RealRig(gated=True).begin(TURN).leash(Verdict.allow(), 100)
    rig.observe()  # as a planner with a lead is asked
    rig.apply(Act(None).refusing(refusal := Refusal("plan", "a test", 0)))
    rig.leash(Verdict.allow(), 500).link.rest()
    result, speeds = rig.result(), np.array(rig.arm.followed)[:, 0]
    assert (result.outcome, result.refusal, result.error) == ("refused", refusal, None)
    assert speeds[99] > 0.29 and np.diff(speeds[102:]).max() < 1e-3
    assert result.ticks < 200 and not rig.arm.dq.any()
    assert rig.arm.calls == ["start", "stop"] and rig.arm.broken_limits() == []
    assert stored(tmp_path, rig.journal()).problem is None


@pytest.mark.parametrize("fault", ["reflex", "nonsense", "astray"])
def test_a_fault_ends_the_episode_with_a_record_that_replays(fault, tmp_path):
    rig = RealRig().begin(TURN).run(100)
    if fault == "reflex":
        rig.arm.failure = RuntimeError('Move command aborted: ["cartesian_reflex"]')
    else:
        rig.arm.q = rig.arm.q + (math.nan if fault == "nonsense" else 0.2)
    rig.finish().link.rest()
    words = {"reflex": "cartesian_reflex", "nonsense": "not a number", "astray": "from where it"}
    assert words[fault] in rig.result().error
    assert rig.arm.calls == (["start", "stop"] if fault != "reflex" else ["start"])
    assert fault == "astray" or len(rig.arm.followed) == 100
    assert stored(tmp_path, rig.journal()).matches


def test_an_arm_that_was_moved_while_the_world_was_built_is_not_started():
    rig = RealRig()
    rig.arm.q = rig.arm.q + 0.05
    assert "it moved by 0.05 rad" in rig.begin(TURN).finish().result().error
    assert rig.arm.calls == []


def test_a_shadow_run_judges_the_real_arm_and_sends_it_nothing():
    rig = RealRig("shadow=true", scene("pick-place", hand((0, 1, 0, 0.35), (0.4, 0.3, 0, 0.35))))
    rig.do(Action.chunk("joint_position", [home() + 0.1], 0.5)).run(1)
    assert rig.arm.calls == rig.arm.followed == []
    assert rig.decisions()[0].result == "done"
    assert [contact.by_robot for contact in rig.hazards("contact")] == [False]
    rig.arm.q = rig.arm.q + 0.3  # guided by hand
    rig.run(2)
    assert rig.joints.positions == pytest.approx(home() + 0.3, abs=1e-6)
    assert rig.world.robot.motion.position == pytest.approx(home() + 0.3, abs=1e-6)


@pytest.mark.slow
def test_the_way_to_the_start_is_slow_rises_first_and_needs_a_lease():
    low = solve(FR3, Pose(0.36, 0.05, 0.2, 0.0).matrix(), home())
    rig = RealRig("speed=50%", start=low, gated=True, approach=True).begin("go-to-start").run(200)
    assert not np.any(rig.arm.followed)
    while not rig.done:
        rig.leash(Verdict.allow(), 10)
    path = np.array([tool_pose(FR3, q)[:3, 3] for q in rig.arm.passed[::10]])
    assert rig.result().outcome == "success"
    assert rig.arm.q == pytest.approx(home(), abs=1e-3)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() / 0.01 < 0.16
    assert np.abs(path[path[:, 2] < 0.27, :2] - (0.36, 0.05)).max() < 0.01


@pytest.mark.parametrize(
    ("settings", "start", "approach", "words"),
    [
        ("", {0: 2.73}, True, "the arm has joint 1 at 2.73 rad"),
        ("", {0: 2.3}, True, "the way to the start has hand at x = "),
        ("z=0:0.6", {}, True, "the start pose has link3 at z = 0.6"),
        ("", {0: 0.1}, False, "has been moved 0.10 rad"),
    ],
)
def test_an_arm_in_the_wrong_place_is_refused(settings, start, approach, words):
    q = [start.get(joint, angle) for joint, angle in enumerate(home())]
    with pytest.raises(InputError, match=words):
        RealRig(settings, start=q, approach=approach)


def test_a_replay_needs_no_driver_and_notices_one_bit_in_any_sample(tmp_path, monkeypatch):
    rig = RealRig(scenario=scene(timeout="30ms"))
    rig.arm.missing = lambda cycle: 3 * (cycle == 10)
    journal = rig.do(TURN).journal()
    monkeypatch.setitem(sys.modules, "hardware.franka", None)
    assert stored(tmp_path, journal).matches
    sensed, kind = journal.entries[-1], sample_type(7)
    for place, field in zip((0, 30, 11, 5, 1, 17, 29), kind.names, strict=True):
        data = bytearray(sensed.samples)
        data[place * kind.itemsize + kind.fields[field][1]] ^= 1
        journal.entries[-1] = replace(sensed, samples=bytes(data))
        assert not stored(tmp_path, journal).matches, field
    for data in (sensed.samples[:-1], sensed.samples[: -kind.itemsize], sensed.samples * 2):
        journal.entries[-1] = replace(sensed, samples=data)
        assert "samples" in stored(tmp_path, journal).problem
    with pytest.raises(RtsimError):
        RecordedSamples([])


class Runner:
    """In place of the loop's socket."""

    def fileno(self):
        return -1


def test_a_world_that_raises_leaves_the_arm_at_rest(monkeypatch):
    rig = RealRig().begin(TURN).run(100)
    loop = ArmLoop(rig, rig.clock, Runner(), [])
    for quiet in ("_collect", "_send"):
        monkeypatch.setattr(loop, quiet, lambda *_: None)
    monkeypatch.setattr(loop, "_listen", lambda _timeout_s: False)
    monkeypatch.setattr(rig.world, "advance", lambda _ticks: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        loop.run()
    assert rig.arm.calls == ["start", "stop"]
    assert rig.arm.followed[100][0] > 0.29
    assert not rig.arm.dq.any()
    assert rig.arm.broken_limits(0.15) == []


def test_the_journal_waits_a_little_for_a_cycle_with_little_else_to_do():
    rig = RealRig().run(100)
    gate = SimpleNamespace(socket=None, rehearse=lambda: None, waiting=False, busy=False)
    loop = ArmLoop(rig, rig.clock, Runner(), [gate])
    assert not loop._may_publish(0.101)  # this tick has kept the poses
    rig.run(1)
    assert [loop._may_publish(since_s) for since_s in (0.099, 0.101)] == [False, True]
    gate.busy = True
    assert [loop._may_publish(since_s) for since_s in (0.101, 0.121)] == [False, True]


@pytest.mark.parametrize("written", [0, 1, 1.5, 3])
def test_the_loop_finishes_the_journal_of_a_runner_that_died(written, tmp_path, monkeypatch):
    path, parcels = journal_path(tmp_path, "test"), []
    rig = RealRig(scenario=scene(timeout="30ms"), journal=str(path)).begin(TURN)
    loop = ArmLoop(rig, rig.clock, Runner(), [])
    monkeypatch.setattr(loop, "_send", lambda message: parcels.append(message.entries))
    for _ in range(3):
        rig.run(10)
        loop.publish()
    torn = parcels[int(written)][:50] if written % 1 else b""
    path.parent.mkdir()
    path.write_bytes(encode(Header(rig.spec, 1000)) + b"".join(parcels[: int(written)]) + torn)
    monkeypatch.setattr(loop, "_collect", lambda: None)
    result = loop.run()
    loop.finish_journal()
    assert read_journal(path).result == result
    assert verify(tmp_path, "test", rig.result().digest).matches


@pytest.mark.parametrize(("arm", "watchdog_s"), [("franka", 0.02), ("ur", 0.05)])
def test_a_gate_is_told_that_the_arm_may_outlast_its_lease_by_the_watchdog(arm, watchdog_s):
    rig = RealRig(gated=True, watchdog_s=parse_arm(f"{arm}:127.0.0.1").watchdog_s)
    assert rig.state(0).lease_s == pytest.approx(0.1 + watchdog_s)
    rig.begin(Action.chunk("joint_velocity", [[0.1, 0, 0, 0, 0, 0, 0]], 1.0))
    assert rig.rule(Verdict.allow()).run(99).world.robot.request.free
    assert not rig.run(3).world.robot.request.free  # the lease itself is no longer
