"""How close a choice would come to the actors, if they kept their places or their velocities."""

import math
from typing import NamedTuple

import numpy as np

from rtsim.compiled import kernel
from rtsim.hazards.geometry import between, nearest, segment
from rtsim.hazards.vectors import Vector, add, mix, norm, read, sub, times
from rtsim.sensing import Array, Choice, Shapes

_STEP_S = 0.05


class Forecast(NamedTuple):
    delay_s: float
    """From the observation to the choice's start."""
    horizon_s: float
    """Actors keep their velocity for this long, and then stand still."""
    linger_s: float = 0.0
    """How long the robot stays where the choice leaves it."""


class Clearances(NamedTuple):
    least: float
    final: float


def clearances(choice: Choice, actors: Shapes, forecast: Forecast) -> Clearances:
    rows = actors.rows
    if choice.partner is not None:
        rows = rows[np.array([name != choice.partner for name in actors.names], bool)]
    until_s = choice.duration_s + forecast.linger_s
    delay_s, horizon_s = float(forecast.delay_s), float(forecast.horizon_s)
    return Clearances(
        *_along(np.array(choice.times_s, float), choice.path, until_s, rows, delay_s, horizon_s)
    )


@kernel
def _along(
    times_s: Array, path: Array, until_s: float, actors: Array, delay_s: float, horizon_s: float
) -> tuple[float, float]:
    least = gap = math.inf
    steps, sample = math.ceil(until_s / _STEP_S) + 1, 0
    for step in range(steps + 1):
        time_s = until_s * step / steps
        while sample < len(path) - 1 and times_s[sample + 1] <= time_s:
            sample += 1
        later = min(sample + 1, len(path) - 1)
        span_s = times_s[later] - times_s[sample]
        share = (time_s - times_s[sample]) / span_s if span_s > 0.0 else 0.0
        ahead_s, gap = min(delay_s + time_s, horizon_s), math.inf
        # No actor matters that is farther than the nearest so far, except at the end.
        known = math.inf if step == steps else least
        centre, reach = _bounds(path[sample], path[later], share)
        for row in actors:
            # The whole actor moves with the mean velocity of each capsule, which keeps its length.
            shift = times(mix(read(row, 7), read(row, 10), 0.5), ahead_s)
            actor = (add(read(row, 0), shift), add(read(row, 3), shift))
            if nearest((centre, centre), actor)[0] - row[6] - reach > min(known, gap):
                continue
            for index in range(path.shape[1]):
                robot = between(segment(path[sample, index]), segment(path[later, index]), share)
                gap = min(gap, nearest(robot, actor)[0] - row[6] - path[sample, index, 6])
        least = min(least, gap)
    return least, gap


@kernel
def _bounds(before: Array, after: Array, share: float) -> tuple[Vector, float]:
    """A sphere that holds the robot, `share` of the way from one sample to the next."""
    ends = mix(read(before[0], 0), read(before[-1], 3), 0.5)
    reach = 0.0
    for index in range(len(before)):
        a, b = between(segment(before[index]), segment(after[index]), share)
        reach = max(reach, max(norm(sub(a, ends)), norm(sub(b, ends))) + before[index, 6])
    return ends, reach + 1e-9
