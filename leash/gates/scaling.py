"""Slowing a robot by as little as will do."""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from leash.gates.linkage import Linkage, carried, linkage, sample_linkage
from rtsim.arm.model import MAX_ACCELERATION, MAX_JERK
from rtsim.hazards.geometry import segment
from rtsim.hazards.vectors import norm
from rtsim.kernels import kernel
from rtsim.sensing import Array, Command, State, Stopping
from rtsim.verdict import Verdict

STEPS = 20
"""Speeds are offered in twentieths, so that a steady gap gives a steady command."""

EASING_M = 0.04
"""A speed is picked with this much to spare, so that the robot can slow before it has to brake."""


def largest(fits: Callable[[float], bool]) -> float:
    """The largest share of full speed that fits, or 0. Whatever is slower must fit too."""
    if fits(1.0):
        return 1.0
    return bisect_left(range(1, STEPS), True, key=lambda step: not fits(step / STEPS)) / STEPS


def slowed(stopping: Stopping, scale: float, ramps_s: float = 0.0) -> tuple[float, float, float]:
    """A stop's speed, time and distance at a share of the speed. `ramps_s` of it never shrinks."""
    speed, time_s, distance_m = stopping.speed, stopping.time_s, stopping.distance_m
    fixed = min(max(ramps_s, stopping.lag_s) / time_s, 1.0) if time_s else 0.0
    shorter = scale + fixed * (1 - scale)
    return speed * scale, time_s * shorter, distance_m * scale * shorter


def ramps_time(state: State) -> float:
    """The part of a stop that an arm's jerk limit takes at any speed, as the arm reckons it."""
    if state.joints is None or (limits := state.joints.limits) is None:
        return 0.0
    return 3 * float((limits[MAX_ACCELERATION] / limits[MAX_JERK]).max())


def cruise_ratio(state: State) -> float:
    """The speed that `slow` allows a share of, over the command's. A short move peaks below it."""
    command, peak = state.command, state.command.stopping.speed
    if not (peak and command.line and command.velocities is not None and (arm := linkage(state))):
        return 1.0
    cruise = command.line[1] / (math.hypot(*command.velocities) or 1.0)
    return max(cruise * _top_speed(arm, command.velocities) / peak, 1.0)


def compile_cruise_ratio() -> None:
    """Compile the kernel of `cruise_ratio`, before the first call is timed."""
    _top_speed(sample_linkage(), np.zeros(1))


@kernel
def _top_speed(arm: Linkage, velocities: Array) -> float:
    fastest = 0.0
    for capsule in range(len(arm.rows)):
        for end in segment(arm.rows[capsule]):
            fastest = max(fastest, norm(carried(arm, capsule, end, velocities)))
    return fastest


def at_scale(scale: float, reason: str) -> Verdict:
    """The verdict that allows a share of full speed."""
    return Verdict.allow() if scale == 1 else Verdict.slow(scale, reason)


def hold(command: Command, reason: str) -> Verdict:
    """Keep the robot still. One that is only letting go of something may do so beside a hand."""
    if command.action is not None and not command.moves:
        return Verdict.slow(0.0, reason)
    return Verdict.stop(reason)
