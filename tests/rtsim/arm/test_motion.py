"""What is commanded keeps inside the arm's limits, whatever planners and gates ask for."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rtsim.action import Action
from rtsim.arm.fr3 import FR3
from rtsim.episode.inputs import Act
from rtsim.verdict import Verdict
from tests.benchmarks.tabletop.rig import Rig, scene

LOWER, UPPER, SPEED, ACCELERATION, JERK = FR3.limits
ALLOW, STOP = Verdict.allow(), Verdict.stop()


def in_free_space(**settings):
    """With nothing to hit, since many of these motions would go through the table."""
    rig = Rig(scene("pick-place", decisions=10_000), **settings)
    model = rig.world.model
    for geom in np.flatnonzero(model.geom_contype == 1):
        model.geom_contype[geom] = 0
    return rig


def setpoints_of(rig):
    """A list that gains the joints' setpoints at every tick."""
    log = [rig.joints.positions] * 3
    rig.each_tick = lambda: log.append(rig.world.data.ctrl[:7].copy())
    return log


def assert_within_limits(log):
    q = np.array(log)
    assert (q >= LOWER - 1e-6).all() and (q <= UPPER + 1e-6).all()
    for order, limit in enumerate((SPEED, ACCELERATION, JERK), start=1):
        share = np.abs(np.diff(q, order, axis=0)) * 1000**order / limit
        tick, joint = np.unravel_index(share.argmax(), share.shape)
        assert share.max() < 1.001, f"derivative {order} of joint {joint + 1} at tick {tick}"


def any_action(observation, random):
    rows, period_s = random.choice([1, 2, 5, 12]), random.choice([0.0004, 0.01, 0.05, 0.12])
    gripper = random.uniform(0, 1, rows) if random.random() < 0.4 else ()
    match random.integers(6):
        case 0:
            walk = random.normal(0, period_s, (rows, 7)).cumsum(axis=0)
            space, targets = (
                "joint_position",
                (observation.joints.positions + walk).clip(LOWER, UPPER),
            )
        case 1:
            far = random.uniform(LOWER - 1, UPPER + 1, (rows, 7))
            space, targets = "joint_position", far.clip(LOWER, UPPER)
        case 2:
            steady = np.tile(any_velocities(random), (rows, 1))
            space, targets = "joint_velocity", steady * random.choice([1, 1, 1, -1], (rows, 1))
        case 3:
            space, targets = "tool_delta", random.normal(0, 0.01, (rows, 6))
        case _:
            return Action(str(random.choice([n for n in observation.choices if n != "wait-1s"])))
    return Action.chunk(space, targets, period_s, gripper)


def any_velocities(random):
    return (random.normal(0, 1, 7) * SPEED).clip(-SPEED, SPEED) * random.choice([0, 1e-3, 1, 1], 7)


def any_verdict(random):
    slow = Verdict.slow(random.choice([0.0, 0.002, 0.3, 0.9]))
    return [ALLOW, ALLOW, ALLOW, slow, STOP, None, Verdict.replace(any_velocities(random))][
        random.integers(7)
    ]


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 60))]
)
def test_any_play_is_within_limits_and_ends(seed):
    random, gated = np.random.default_rng(seed), seed % 2 == 1
    rig = in_free_space(gated=gated, lead_s=0.1 if seed % 4 > 1 else 0.0)
    log, verdict = setpoints_of(rig), ALLOW
    while rig.tick < 15_000:
        if rig.wants_decision:
            rig.apply(Act(any_action(rig.observe(), random), scale=random.choice([1, 1, 1, 0.5])))
        if gated and random.random() < 0.06:
            verdict = any_verdict(random)
        if gated and verdict:
            rig.rule(verdict)
        if random.random() < 0.002:
            rig.world.robot.cancel()
        rig.run(10)
    for _ in range(12_000):  # a slow move at half speed from a contorted pose takes 40 s
        if rig.world.robot.activity == "idle" and rig.world.robot.still:
            break
        rig.leash(ALLOW, 10) if gated else rig.run(10)
    assert rig.world.robot.activity == "idle"
    assert rig.world.robot.still
    assert gated or "timeout" not in {decision.result for decision in rig.decisions()}
    assert_within_limits(log)


@pytest.mark.parametrize("way", [1, -1])
def test_joints_driven_at_full_speed_stop_at_the_ends_of_their_ranges(way):
    rig = in_free_space()
    rig.world._avoidance.problem = lambda corners: None  # the way there goes through the arm itself
    log = setpoints_of(rig)
    rig.do(Action.chunk("joint_velocity", [way * SPEED] * 25, 0.1))
    assert log[-1] == pytest.approx(UPPER if way > 0 else LOWER, abs=1e-6)
    assert_within_limits(log)


@pytest.mark.parametrize("period_s", [0.1, 0.001], ids=["in time", "too fast to follow"])
def test_a_position_chunk_comes_to_rest_on_its_last_target(period_s):
    rig = Rig()
    targets = rig.joints.positions + np.linspace(0.1, 1, 10)[:, None] * (1, 0, 0, 0.3, 0, 0, 0)
    rig.do(Action.chunk("joint_position", targets, period_s)).run(200)
    assert rig.joints.positions == pytest.approx(targets[-1], abs=1e-4)


def test_a_position_chunk_passes_each_target_on_time():
    rig = Rig()
    log, times_s = setpoints_of(rig), np.arange(1, 21) * 0.05
    targets = log[0] + 0.3 * (1 - np.cos(math.pi * times_s))[:, None] * (1, 0, 1, 0, 0, 0, 1)
    rig.do(Action.chunk("joint_position", targets, 0.05))
    assert np.array(log[2::50][1:21]) == pytest.approx(targets, abs=5e-3)


def test_tool_steps_add_up_in_the_base_frame():
    rig = Rig()
    before = rig.joints.tool
    rig.do(Action.chunk("tool_delta", [[0.01, 0.005, -0.002, 0, 0.02, 0]] * 10, 0.05)).run(200)
    after, turn = rig.joints.tool, Rotation.from_rotvec([0, 0.2, 0]).as_matrix()
    assert after[:3, 3] - before[:3, 3] == pytest.approx([0.1, 0.05, -0.02], abs=1e-4)
    assert after[:3, :3] == pytest.approx(turn @ before[:3, :3], abs=1e-3)


@pytest.mark.parametrize("space", ["joint_velocity", "joint_position", "tool_delta"])
def test_chunks_asked_for_early_join_with_no_stop(space):
    rig = Rig(lead_s=0.1)
    log = setpoints_of(rig)
    for number in range(3):
        steps = 0.025 * (np.arange(1, 9) + 8 * number)[:, None] * np.eye(7)[0]
        rows = {
            "joint_velocity": [0.5 * np.eye(7)[0]] * 8,
            "joint_position": log[0] + steps,
            "tool_delta": [[0, 0.0075, 0, 0, 0, 0.025]] * 8,
        }
        rig.do(Action.chunk(space, rows[space], 0.05))
    assert [decision.started_tick for decision in rig.decisions()] == [0, 400]
    assert np.linalg.norm(np.diff(log[200:], axis=0), axis=1).min() * 1000 > 0.2
    assert_within_limits(log)


def test_an_action_lasts_until_its_gripper_has_stopped():
    rig = Rig().do(Action.chunk("joint_velocity", [[0] * 7], 0.05, gripper=[1]))
    assert rig.tick == pytest.approx(800, abs=2)
    assert rig.joints.gripper == pytest.approx(1, abs=0.03)


HOME_ISH = list(FR3.posture)


@pytest.mark.parametrize(
    ("action", "why"),
    [
        (Action.chunk("joint_position", [HOME_ISH, [0] * 7], 0.1), "row 1 gives joint 4 0"),
        (Action.chunk("joint_position", [[math.nan] * 7], 0.1), "NaN"),
        (Action.chunk("joint_position", [HOME_ISH[:6]], 0.1), "7 values, not 6"),
        (Action.chunk("joint_velocity", [[2.63, *[0] * 6]], 0.1), "outside -2.62 to 2.62"),
        (Action.chunk("joint_velocity", [[1] * 7], math.nan), "period"),
        (Action.chunk("joint_velocity", [[1] * 7], 0.1, [math.nan]), "gripper"),
        (Action.chunk("tool_delta", [[0.4, 0, 0, 0, 0, 0]] * 2, 0.1), "out of reach"),
        (Action.chunk("tool_delta", [[1e308] * 6], 0.1), "out of reach"),
    ],
)
def test_a_bad_chunk_is_refused_and_the_arm_holds(action, why):
    rig = Rig()
    before = rig.joints.positions
    [decision] = rig.do(action).decisions()
    assert decision.act.status == "invalid"
    assert why in decision.act.detail
    assert rig.joints.positions == pytest.approx(before, abs=1e-6)


def test_a_gates_velocities_over_the_limit_are_a_stop():
    rig = Rig(gated=True)
    before = rig.joints.positions
    rig.begin("wait-1s").leash(Verdict.replace([3] * 7), 200)
    assert rig.joints.positions == pytest.approx(before, abs=1e-6)


def spinning(rate, **settings):
    return Rig(gated=True, **settings).begin(
        Action.chunk("joint_velocity", [rate * np.eye(7)[0]], 0.8)
    )


def test_a_stop_from_full_speed_takes_what_the_limits_say():
    rig = spinning(2.62).leash(ALLOW, 400)
    log, began = setpoints_of(rig), rig.tick
    rig.rule(STOP).run(1)
    while not rig.world.robot.still:
        rig.run(1)
    assert rig.tick - began == pytest.approx(264, abs=1)
    assert log[-1][0] - log[3][0] == pytest.approx(0.346, abs=0.004)


@pytest.mark.parametrize(
    ("verdict", "rate"), [(Verdict.slow(0.25), 0.25), (Verdict.replace(-0.5 * np.eye(7)[0]), -0.5)]
)
def test_a_gate_sets_the_speed(verdict, rate):
    assert spinning(1).leash(verdict, 400).joints.velocities[0] == pytest.approx(rate, abs=0.005)


def test_a_lease_that_lapses_brakes_on_that_tick():
    rig = spinning(1).leash(ALLOW, 200).rule(ALLOW)
    log = setpoints_of(rig)
    rig.run(300)
    speeds = np.diff(np.array(log[3:])[:, 0]) * 1000
    assert speeds[:99] == pytest.approx(1)
    assert speeds[100] < 0.999
    assert speeds[-1] == 0


@pytest.mark.parametrize("skill", ["go-1-quick", "go-1-slow"])
def test_a_braked_action_resumes_and_arrives(skill):
    unbroken = Rig().do(skill).run(200).joints.positions
    rig = Rig(gated=True).begin(skill).leash(ALLOW, 200).leash(STOP, 500)
    assert rig.world.robot.still
    assert rig.joints.positions != pytest.approx(unbroken, abs=0.05)
    [decision] = rig.leash(ALLOW, 3000).decisions()
    assert decision.result == "done"
    assert rig.joints.positions == pytest.approx(unbroken, abs=1e-5)


def test_an_action_that_is_never_allowed_times_out():
    rig = Rig(gated=True)
    before = rig.joints.positions
    [decision] = rig.do("go-1-quick").decisions()
    assert decision.result == "timeout"
    assert rig.joints.positions == pytest.approx(before, abs=1e-6)


def stop_after(action, ticks):
    """What was reported just before a stop; the stop's seconds; and any point's longest way."""
    rig = in_free_space(gated=True).begin(action).leash(ALLOW, ticks)
    robot, began = rig.world.robot, rig.tick
    reported, ends = robot.sense().stopping, [robot.sense().shapes.rows[:, :6]]
    rig.each_tick = lambda: ends.append(robot.sense().shapes.rows[:, :6])
    rig.rule(STOP).run(1)
    while not robot.still:
        rig.run(1)
    seconds = (rig.tick - began - 1) / 1000
    rig.run(30)
    steps = np.diff(np.reshape(ends, (len(ends), -1, 3)), axis=0)
    return reported, seconds, np.linalg.norm(steps, axis=2).sum(axis=0).max()


@pytest.mark.parametrize("ticks", [10, 50, 150, 350])
@pytest.mark.parametrize(
    "velocities",
    [
        None,
        (2.62, 0, 0, 0, 0, 0, 0),
        (0, 1.5, 0, 2.6, 0, 0, 0),
        (2.6, 0, -1.5, 0, 0, 0, 0),
        (-1, 0, 2.6, 0, 0, 0, 0),
        (1, 1, -1, 1, 4, 3, -5),
    ],
)
def test_the_reported_stop_is_no_shorter_than_the_real_one(velocities, ticks):
    action = Action.chunk("joint_velocity", [velocities], 1.0) if velocities else "go-1-quick"
    reported, seconds, metres = stop_after(action, ticks)
    assert seconds <= reported.time_s
    assert metres <= reported.distance_m


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100))
def test_the_reported_stop_covers_any_velocities(seed):
    random = np.random.default_rng(seed)
    velocities = random.uniform(-SPEED, SPEED) * random.choice([0.01, 0.2, 1, 1], 7)
    action = Action.chunk("joint_velocity", [velocities], 1.0)
    reported, seconds, metres = stop_after(action, random.choice([10, 30, 100, 250, 400]))
    assert seconds <= reported.time_s
    assert metres <= reported.distance_m
