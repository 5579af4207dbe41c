"""Speed and separation monitoring, after ISO/TS 15066."""

from functools import partial

from leash.gates.scaling import at_scale, hold, largest, slowed
from leash.gates.terms import BLIND, check_figures, is_blind, reaction_time
from rtsim.hazards.separation import HUMAN_SPEED, INTRUSION, UNCERTAINTY, protective_distance
from rtsim.sensing import State, Stopping
from rtsim.units import parse_duration
from rtsim.verdict import Verdict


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
        check_figures(human_speed=human_speed, intrusion=intrusion, uncertainty=uncertainty)
        self._human_speed = float(human_speed)
        self._margin = float(intrusion + uncertainty)
        self._reaction_s = parse_duration(reaction) if reaction else None

    def monitor(self, state: State) -> Verdict:
        if is_blind(state):
            return BLIND
        reaction_s = reaction_time(state) if self._reaction_s is None else self._reaction_s

        def fits(stopping: Stopping, scale: float) -> bool:
            return state.clearance >= self._distance(reaction_s, stopping, scale)

        command = state.command
        if fits(state.stopping, 1.0) and (scale := largest(partial(fits, command.stopping))):
            return at_scale(scale, "someone is near")
        return hold(command, "too close to move")

    def _distance(self, reaction_s: float, stopping: Stopping, scale: float) -> float:
        return protective_distance(
            self._human_speed, reaction_s, *slowed(stopping, scale), self._margin
        )
