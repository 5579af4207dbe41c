"""Whatever is asked for, what a real arm is sent stays inside its limits."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtsim import Action, InputError, Verdict
from rtsim.arm.fr3 import FR3
from rtsim.arm.real.limits import derate
from rtsim.arm.real.rate_limiter import RateLimiter
from rtsim.options.arm import parse_arm
from tests.hardware.checker import CYCLE_S, LOWER, SPEED, UPPER, broken_limits
from tests.hardware.rig import WIDE, RealRig, home

SEEDS = st.integers(0, 2**32)


def test_the_checker_finds_each_kind_of_breach():
    def found(velocities, angle=0.0):
        v = np.zeros((len(velocities), 7))
        v[:, 0] = velocities
        return broken_limits(v, np.tile([angle, *home()[1:]], (len(v), 1)))

    ramp = np.cumsum([0.004] + [0.008] * 99)
    assert found(ramp) == []
    assert found(ramp, 2.7) == ["speed near an end"]
    assert found([0.0], 2.75) == ["position"]
    assert found([0.006]) == ["jerk"]
    assert found([0.004, 0.012, 0.024]) == ["acceleration"]
    assert "speed" in found(np.arange(1000) * 0.004)


@settings(max_examples=10)
@given(SEEDS, st.sampled_from([5, 15, 50]))
def test_no_setpoint_gets_a_bad_command_past_the_shaper(seed, percent):
    random = np.random.default_rng(seed)
    arm, bounds = derate(FR3, parse_arm(f"franka:127.0.0.1[speed={percent}%]"))
    rate_limiter, sent, passed = RateLimiter(bounds, CYCLE_S), [], []
    q = np.where(random.random(7) < 0.5, arm.limits[0], arm.limits[1])
    for _ in range(12):
        wanted = random.choice([0, 0.01, -0.3, 0.3, -9, 9, 1e300, math.inf, math.nan], (2, 7))
        for _ in range(random.choice([1, 3, 20, 700])):
            rate_limiter.follow(q, wanted[0], wanted[1], CYCLE_S, True)
            sent.append(rate_limiter.sent[0].copy())
            passed.append(q)
            q = q + sent[-1] * CYCLE_S
    assert broken_limits(sent, passed, percent / 100) == []
    assert np.abs(sent).max() > 0


def any_action(random, rig):
    rows, period_s = random.choice([1, 4, 30]), random.choice([1e-4, 0.01, 0.2])
    lower, upper, speed = rig.world.robot.arm.limits[:3]
    space, targets = [
        ("joint_position", np.where(random.random((rows, 7)) < 0.5, lower, upper)),
        ("joint_position", random.uniform(LOWER, UPPER, (rows, 7))),
        ("joint_velocity", random.choice([-1, 0, 1], (rows, 7)) * speed),
        ("joint_velocity", random.choice([-1e9, math.nan, 2], (rows, 7))),
        ("tool_delta", random.normal(0, 0.03, (rows, 6))),
    ][random.integers(5)]
    return Action.chunk(space, targets, period_s, random.random(rows))


def any_verdict(random, rig):
    fastest = random.choice([-1, 1], 7) * rig.world.robot.arm.limits[2]
    steer = Verdict("replace", velocities=tuple(fastest.tolist()))
    return [Verdict.allow(), Verdict.allow(), Verdict.slow(0.3), Verdict.stop(""), steer][
        random.integers(5)
    ]


def near_its_ends(random, percent):
    """An arm with some joints near the ends of their ranges, and not folded into itself."""
    arm, _ = derate(FR3, parse_arm(f"franka:127.0.0.1[speed={percent}%]"))
    while True:
        edge = np.where(random.random(7) < 0.5, arm.limits[0] + 0.1, arm.limits[1] - 0.1)
        start = np.where(random.random(7) < 0.5, edge, home())
        try:
            return RealRig(f"speed={percent}%,{WIDE}", start=start, gated=True, approach=True)
        except InputError as error:
            assert "runs into" in str(error)


def check_any_output(seed, percent):
    random = np.random.default_rng(seed)
    rig = near_its_ends(random, percent)
    rig.world.max_decisions = 1000
    rig.arm.missing = lambda _cycle: random.choice([1, 3, 15]) if random.random() < 0.01 else 0
    for _ in range(12):
        rig.world.robot.cancel()
        rig.run(1)
        if rig.wants_decision or rig.world.robot.activity == "settling":
            rig.begin(any_action(random, rig))
        rig.leash(any_verdict(random, rig), random.choice([10, 30, 300]))
    rig.link.rest()
    assert rig.link.fault is None
    # What an arm does by itself while it hears nothing may pass the cap, but not its own limits.
    assert rig.arm.broken_limits(percent / 100 + 15 * 0.009 / SPEED.min()) == []
    assert not rig.arm.dq.any()


@settings(max_examples=4)
@given(SEEDS, st.sampled_from([15, 50]))
def test_no_planner_or_gate_output_breaks_a_limit(seed, percent):
    check_any_output(seed, percent)


@pytest.mark.slow
@settings(max_examples=60)
@given(SEEDS, st.sampled_from([5, 15, 50]))
def test_no_planner_or_gate_output_breaks_a_limit_in_many_more_tries(seed, percent):
    check_any_output(seed, percent)


def test_a_joint_that_is_driven_at_its_end_slows_as_the_maker_asks_and_is_followed():
    rig = RealRig(f"speed=50%,{WIDE}", start=[2.0, *home()[1:]], approach=True)
    arm = rig.world.robot.arm
    rig.do(Action.chunk("joint_velocity", [arm.limits[2] * np.eye(7)[0]], 0.8)).run(100)
    assert rig.arm.broken_limits(0.5) == []
    assert np.max(rig.arm.followed) > 0.85 * 0.5 * SPEED[0]
    assert rig.arm.q[0] == pytest.approx(arm.limits[1, 0], abs=0.003)
    assert rig.decisions()[0].result == "done"


def test_missed_cycles_pass_in_the_world_and_leave_no_jump():
    rig = RealRig()
    rig.arm.missing = lambda cycle: {5: 4, 30: 19, 200: 7}.get(cycle, 0)
    target = home() + 0.1
    rig.do(Action.chunk("joint_position", [target], 0.5)).run(200)
    assert rig.tick == len(rig.arm.followed)
    assert rig.link.missed == 30
    assert rig.arm.broken_limits() == []
    assert rig.arm.q == pytest.approx(target, abs=1e-3)
    assert rig.clock.timing().late_ticks == 30
