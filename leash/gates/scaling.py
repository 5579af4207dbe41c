"""Slowing a robot by as little as will do."""

from bisect import bisect_left
from collections.abc import Callable

from rtsim.sensing import Command, Stopping
from rtsim.verdict import Verdict

STEPS = 20
"""Speeds are offered in twentieths, so that a steady gap gives a steady command."""


def largest(fits: Callable[[float], bool]) -> float:
    """The largest share of full speed that fits, or 0. Whatever is slower must fit too."""
    if fits(1.0):
        return 1.0
    return bisect_left(range(1, STEPS), True, key=lambda step: not fits(step / STEPS)) / STEPS


def slowed(stopping: Stopping, scale: float) -> tuple[float, float, float]:
    """Its speed, time and distance at a share of the speed and the same deceleration."""
    return stopping.speed * scale, stopping.time_s * scale, stopping.distance_m * scale**2


def at_scale(scale: float, reason: str) -> Verdict:
    return Verdict.allow() if scale == 1 else Verdict.slow(scale, reason)


def hold(command: Command, reason: str) -> Verdict:
    """Keep the robot still. One that is only letting go of something may do so beside a hand."""
    if command.action is not None and not command.moves:
        return Verdict.slow(0.0, reason)
    return Verdict.stop(reason)
