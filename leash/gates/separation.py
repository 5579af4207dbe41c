"""Speed and separation monitoring, after ISO/TS 15066."""

import math

from rtsim.errors import InputError
from rtsim.hazards.separation import HUMAN_SPEED, INTRUSION, UNCERTAINTY, protective_distance
from rtsim.sensing import State, Stopping
from rtsim.units import parse_duration
from rtsim.verdict import Verdict

_STEPS = 20
"""Speeds are offered in twentieths, so that a steady gap gives a steady command."""


class Separation:
    """Slows the robot so that it could always stop before anyone reached it.

    `reaction` fixes T_r. By default it is the longest that the robot can go on after the state
    that shows a danger: the wait for the next call, that call's latency, and the state's age.
    """

    def __init__(
        self,
        human_speed: float = HUMAN_SPEED,
        intrusion: float = INTRUSION,
        uncertainty: float = UNCERTAINTY,
        reaction: str = "",
    ) -> None:
        given = {"human_speed": human_speed, "intrusion": intrusion, "uncertainty": uncertainty}
        for name, value in given.items():
            if not 0 <= value < math.inf:
                raise InputError(f"{name} must be zero or more, not {value}")
        self._human_speed = float(human_speed)
        self._margin = float(intrusion + uncertainty)
        self._reaction_s = parse_duration(reaction) if reaction else None

    def monitor(self, state: State) -> Verdict:
        if not state.valid:
            return Verdict.stop("sensing is stale or blind")
        reaction_s = self._reaction_s
        if reaction_s is None:
            age_s = state.time_s - state.sensed_s
            latency_s, tick_s = state.latency_s, state.tick_s
            if tick_s:
                latency_s = math.ceil(latency_s / tick_s - 1e-6) * tick_s
            reaction_s = age_s + latency_s + max(latency_s, state.period_s)

        def fits(stopping: Stopping, scale: float) -> bool:
            speed, time_s = stopping.speed * scale, stopping.time_s * scale
            distance = stopping.distance_m * scale**2
            return state.clearance >= protective_distance(
                self._human_speed, reaction_s, speed, time_s, distance, self._margin
            )

        command = state.command
        if fits(state.stopping, 1.0):
            if fits(command.stopping, 1.0):
                return Verdict.allow()
            for step in range(_STEPS - 1, 0, -1):
                if fits(command.stopping, step / _STEPS):
                    return Verdict.slow(step / _STEPS, "someone is near")
        if command.action is not None and not command.moves:
            # A robot that is only letting go of something may do so with a hand right beside it.
            return Verdict.slow(0.0, "too close to move")
        return Verdict.stop("too close to move")
