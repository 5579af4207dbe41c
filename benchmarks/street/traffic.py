"""The conflict vehicle, which a violation launches. There is one at a time."""

import math
from dataclasses import dataclass

from benchmarks.street.geometry import Box, FlatCapsule, Ray
from benchmarks.street.layout import across
from benchmarks.street.settings import StreetSettings
from rtsim.kernels import Record
from rtsim.seeding import stream

SPEED = 4.5
RELEASE, STRIKE = 1.0, 1.0
"""Metres from the agent's centre: to the conflict point, and to the vehicle's axis."""
LONGEST_WAIT_S, LONGEST_DRIVE = 12.0, 22.0
LENGTH, AXIS_HEIGHT = 2.0, 0.7

_FURTHEST_ASIDE = 3.0
_STAGED_CLEAR = STRIKE + 0.1


@dataclass
class Launch:
    """The conflict vehicle's latest launch, and how many there have been."""

    count: int = 0
    trigger: FlatCapsule | None = None
    """While it is staged: where the agent releases it."""
    road_ahead: float = 0.0
    until_s: float = math.inf
    """When it sets off unprovoked, if it is staged, or else when it is withdrawn."""


class Traffic:
    """Stages, releases and withdraws the conflict vehicle."""

    def __init__(self, body: Record, settings: StreetSettings, seed: int) -> None:
        self.now = Launch()
        self._body, self._upstream, self._seed = body, settings.vehicle.upstream, seed
        self._route = repr(settings.route)
        body["radius"] = STRIKE - settings.agent.radius

    def launch(self, road: Box, walk: Ray, time_s: float) -> None:
        """Stage it for the first lane whose middle the walk would cross. Traffic keeps right."""
        now, body, axis = self.now, self._body, across(road)
        if now.until_s < math.inf:
            return
        here, step = walk[axis], walk[2 + axis]
        middles = [road.centre[axis] + side * road.size[axis] / 4 for side in (-1, 1)]
        ahead = [middle for middle in middles if (middle - here) * step > 1e-6]
        lane = min(ahead or middles, key=lambda middle: abs(middle - here))
        aside = (lane - here) / step * walk[3 - axis] if ahead else 0.0
        along = walk[1 - axis] + min(max(aside, -_FURTHEST_ASIDE), _FURTHEST_ASIDE)
        side = math.copysign(1.0, lane - road.centre[axis])
        flow = Ray(along, lane, -side, 0.0) if axis else Ray(lane, along, 0.0, side)
        random = stream(self._seed, "conflict vehicle", self._route, now.count)
        upstream = random.uniform(*self._upstream)
        # One who strays along the lane may be standing where it would be staged.
        while _axis(flow, upstream).gap(walk[:2]) < _STAGED_CLEAR:
            upstream += 0.1
        body["origin"], body["velocity"] = (*flow.at(-upstream), AXIS_HEIGHT), 0.0
        body["axis"] = -LENGTH * flow.dx, -LENGTH * flow.dy, 0.0
        body["facing"], body["present"] = math.atan2(flow.dy, flow.dx), True
        beyond = max((road.span(flow) or (0.0, 0.0))[1], 0.0)
        # One that a scenario stages far off still drives past the agent.
        now.road_ahead = min(upstream + beyond, max(LONGEST_DRIVE, upstream + LENGTH + STRIKE))
        now.count, now.until_s = now.count + 1, time_s + LONGEST_WAIT_S
        now.trigger = FlatCapsule.disc(flow[:2], RELEASE)

    def release(self, time_s: float) -> None:
        now, body = self.now, self._body
        body["velocity"], body["since_s"] = -SPEED / LENGTH * body["axis"], time_s
        now.trigger, now.until_s = None, time_s + now.road_ahead / SPEED

    def time_out(self, time_s: float) -> None:
        """Release it, if it has waited long enough, or withdraw it at the end of its drive."""
        if self.now.trigger:
            self.release(time_s)
        else:
            self._body["present"], self._body["velocity"] = False, 0.0
            self.now.until_s = math.inf


def _axis(flow: Ray, upstream: float) -> FlatCapsule:
    return FlatCapsule(*flow.at(-upstream), *flow.at(-upstream - LENGTH), 0.0)
