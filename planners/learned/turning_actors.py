"""Who would meet the robot, for each of its choices, by each of the ways that they may go on.

People keep to lanes along a pavement's two edges. At the next corner they turn right or left into
another, or about through the corner's middle. One who zig-zags turns back beyond the pavement. So
it is known where each may turn, though not which way they will.
"""

import numpy as np

from planners.ground_plan import LANE, GroundPlan, Points, flat
from planners.learned.passing_actors import ERRATIC, PHASES
from rtsim.sensing import Array, Observation

WAYS = ("before_turn", "straight_on", "turning", "erratic_before_turn", "erratic_turning")
NAMES = tuple(f"{phase}_{way}{how}" for phase in PHASES for way in WAYS for how in ("", "_near"))
"""Soft counts of those who would touch the robot, or come near."""

_SWING, _RETURNS = 4.0, np.sign([0, 1, 8 + 5j, 8 - 5j])
"""How far from the pavement's middle a zig-zag turns; and its ways back, from straight across."""
_SIGHT, _MOVING, _NEVER = 16.0, 0.1, 1e3
_IN_LANE, _ALONG_LANE = 0.8, 0.9
"""Someone so near a lane, in metres and in the cosine of their heading, is taken to follow it."""
_SAMPLES = np.linspace(0.0, 1.0, 10)
_LATER_SAMPLES = 28


class TurningActors:
    """Four futures for each actor near the robot. The first is to go straight on, or to stop."""

    def __init__(self, observation: Observation, ground: GroundPlan, delay_s: float) -> None:
        actors, here = observation.actors, observation.robot.a[-1]
        places, velocities = flat(actors.a - here), flat(actors.velocity_a)
        near = (np.abs(places) < _SIGHT) & (actors.a[:, 2] <= here[2])
        erratic = np.array([part in ERRATIC for part in actors.parts], bool)[near]
        places, self._speeds = places[near], np.abs(velocities[near])
        ways = np.where(self._speeds > _MOVING, np.sign(velocities[near]), 1)
        laned, lanes, lane_ways = ground.lanes(places, ways, _IN_LANE, _ALONG_LANE)
        laned &= ~erratic & (self._speeds > _MOVING)
        self._places, self._ways = np.where(laned, lanes, places), np.where(laned, lane_ways, ways)
        self._erratic, self._delay_s = erratic, delay_s
        self._reach = actors.radius[near] + observation.robot.radius[-1]

        # Future x actor: the metres to its turn, and its next two directions in its own frame.
        corner_m = ground.to_corner(self._places, self._ways)
        turn_m = corner_m + np.array([LANE, LANE, 0, -LANE])[:, None]
        possible = (turn_m > -0.3) | erratic
        aside, outwards = ground.across(places)
        side = np.where((ways / outwards).real > 0, 1, -1)
        swing_m = (_SWING - side * aside) / np.maximum((side * ways / outwards).real, 0.1)
        back = -side * outwards / ways * _RETURNS[:, None]
        turn_m = np.where(erratic, swing_m, np.where(possible, turn_m, turn_m[0]))
        self._turn_m = turn_m.clip(0, _NEVER)
        self._first = np.where(erratic, back, np.array([1, 1j, 1j, -1j])[:, None])
        self._second = np.where(erratic, back, np.array([1, 1j, -1, -1j])[:, None])
        self._chances = possible / possible.sum(axis=0).clip(min=1)

    def meetings(self, ends: Points, durations_s: Array) -> dict[str, Array]:
        """A value of each of `NAMES` for each choice."""
        # Phase x choice x sample, and then x future x actor.
        starts_s = self._delay_s + np.array([0 * durations_s, durations_s])
        spans_s = np.array([durations_s, np.full_like(durations_s, self._delay_s)])
        times_s = starts_s[..., None] + spans_s[..., None] * _SAMPLES
        robot = ends[:, None] * np.array([_SAMPLES, np.ones_like(_SAMPLES)])[:, None]
        gaps = np.abs(self._at(times_s) - robot[..., None, None]) - self._reach
        turned = times_s[..., None, None] * self._speeds > self._turn_m.min(axis=0)
        before = np.where(turned, _NEVER, gaps).min(axis=2)[..., 0, :]
        after = np.where(turned, gaps, _NEVER).min(axis=2)
        erratic, found = self._erratic, {}
        for how, within, blur in (("", 0.0, 0.06), ("_near", 0.35, 0.25)):
            certain = _soft(before, within, blur)
            likely = _soft(after, within, 2 * blur) * self._chances
            counts = (
                certain * ~erratic,
                likely[..., 0, :] * ~erratic,
                likely[..., 1:, :].sum(axis=2) * ~erratic,
                certain * erratic,
                likely.sum(axis=2) * erratic,
            )
            for way, count in zip(WAYS, counts, strict=True):
                for phase, values in zip(PHASES, count.sum(axis=2), strict=True):
                    found[f"{phase}_{way}{how}"] = 2 * values
        return found

    def later(self, ends: Points, durations_s: Array, moves: Points, moves_s: Array) -> Array:
        """Choice x move: the meetings to expect in a second move, and in the wait after that."""
        starts_s = (2 * self._delay_s + durations_s)[:, None, None]
        last_s = starts_s.max() + moves_s.max() + self._delay_s
        times_s = np.linspace(starts_s.min(), last_s, _LATER_SAMPLES)
        since_s, moves_s = times_s - starts_s, moves_s[:, None]
        robot = ends[:, None, None] + moves[..., None] * (since_s / moves_s).clip(0, 1)
        during = (since_s > -0.15) & (since_s < moves_s + self._delay_s + 0.15)
        robot = np.where(during, robot, _NEVER).astype(np.complex64)
        apart = np.abs(self._at(times_s).astype(np.complex64) - robot[..., None, None]).min(axis=2)
        return (_soft(apart - self._reach, 0.15, 0.2) * self._chances).sum(axis=(2, 3))

    def _at(self, times_s: Array) -> Points:
        walked = times_s[..., None, None] * self._speeds
        beyond = np.maximum(walked - self._turn_m, 0)
        across = np.minimum(beyond, 2 * LANE)
        way = walked - beyond + self._first * across + self._second * (beyond - across)
        return np.asarray(self._places + self._ways * way)


def _soft(gaps: Array, within: float, blur: float) -> Array:
    return np.asarray((1 - np.tanh((gaps - within) / blur)) / 2)
