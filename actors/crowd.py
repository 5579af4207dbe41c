"""A crowd: many movers in preallocated arrays.

Each is always in straight, steady motion from `since_s` to `until_s`. So its place is known at any
instant between ticks, and a tick costs it nothing until that stretch runs out.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from actors.movers import BUILDS, PIECE_COLUMNS, Mover
from rtsim.hazards.geometry import Segment
from rtsim.hazards.vectors import Vector, add, mix, read, sub, times, write
from rtsim.kernels import Record, kernel
from rtsim.sensing import Array

INSTANT_S = 1e-9
"""Times closer than this are one, so that rounding cannot part a key from the tick it is on."""

_FLOATS = "radius since_s until_s delay_s period_s facing touched_s anchored_s met_s"
_FLAGS = "present due transient bulky touching solid detouring once"
BODY = np.dtype(
    [(name, "f8", 3) for name in ("origin", "velocity", "axis", "anchor")]
    + [(name, "f8") for name in _FLOATS.split()]
    + [(name, "i8") for name in ("first", "keys", "pieces", "piece")]
    + [(name, "?") for name in _FLAGS.split()],
    align=True,
)
"""`axis` runs from its capsule's end a to end b. `due` is a transient one that should be present,
and will be once there is room. Others steer round a `bulky` one. One who steers has been near
`anchor` since `anchored_s`. It is `solid`: it last ran into the robot at `met_s`, and sees it only
while `detouring`."""

DISC_X, DISC_Y, DISC_RADIUS, DISC_VX, DISC_VY = range(5)


class Crowd(NamedTuple):
    """The state of all the movers, as the arrays that kernels read and write."""

    bodies: NDArray[np.void]
    keys: Array
    pieces: Array
    discs: Array
    """The disc that steering sees of each body, then of each fixed post, and last of the robot."""
    cells: NDArray[np.int64]
    """The first disc in each bucket of the spatial index."""
    chain: NDArray[np.int64]
    """For each disc, the next one in the same bucket."""
    near: NDArray[np.int64]


def new_crowd(movers: Sequence[Mover], posts: Array) -> Crowd:
    """The crowd at time 0. `posts` are rows of x, y and radius, which those who steer avoid."""
    bodies, keys, pieces = np.zeros(len(movers), BODY), 0, 0
    for body, mover in zip(bodies, movers, strict=True):
        body["origin"][:2], body["radius"] = mover.place, mover.radius
        # An axis that stands on the ground makes every gap between two such bodies horizontal.
        body["axis"][2] = max(BUILDS[mover.figure].height - mover.radius, 0.0)
        body["first"] = keys if len(mover.keys) else pieces
        body["keys"], body["pieces"] = len(mover.keys), len(mover.pieces)
        body["until_s"] = 0.0 if len(mover.keys) else math.inf
        body["delay_s"], body["period_s"] = mover.delay_s, mover.period_s
        body["transient"], body["present"] = mover.transient, not mover.transient
        body["bulky"] = mover.kind not in ("falling", "vehicle")
        body["solid"], body["once"] = len(mover.pieces) > 0, mover.once
        keys, pieces = keys + len(mover.keys), pieces + len(mover.pieces)
    discs = np.zeros((len(movers) + len(posts) + 1, DISC_VY + 1))
    discs[len(movers) : -1, :DISC_VX] = posts
    return Crowd(
        bodies,
        np.concatenate([np.zeros((0, 4)), *(mover.keys for mover in movers)]),
        np.concatenate([np.zeros((0, PIECE_COLUMNS)), *(mover.pieces for mover in movers)]),
        discs,
        np.zeros(1 << (2 * len(discs)).bit_length(), np.int64),
        np.zeros(len(discs), np.int64),
        np.zeros(9 * len(discs), np.int64),
    )


@kernel
def place_at(body: Record, time_s: float) -> Vector:
    """The position of a body's end a at a time within its present stretch."""
    return add(read(body.origin), times(read(body.velocity), time_s - body.since_s))


@kernel
def axis_at(body: Record, time_s: float) -> Segment:
    """The axis of a body's capsule at a time within its present stretch."""
    foot = place_at(body, time_s)
    return (foot, add(foot, read(body.axis)))


@kernel
def set_off(body: Record, time_s: float, origin: Vector, velocity: Vector) -> None:
    """Start a body from `origin` at a steady velocity, facing the way that it goes."""
    write(body.origin, 0, origin)
    write(body.velocity, 0, velocity)
    body.since_s = time_s
    if velocity[0] != 0.0 or velocity[1] != 0.0:
        body.facing = math.atan2(velocity[1], velocity[0])


@kernel
def renew(body: Record, keys: Array, time_s: float) -> None:
    """Begin the next stretch of a body whose last has run out. One with no keys comes to rest."""
    still = (0.0, 0.0, 0.0)
    if body.keys == 0:
        set_off(body, time_s, place_at(body, body.until_s), still)
        body.until_s = math.inf
        return
    began_s, now_s = body.delay_s, time_s + 2 * INSTANT_S
    if body.period_s > 0.0 and now_s > began_s:
        began_s += math.floor((now_s - began_s) / body.period_s) * body.period_s
    first, end = body.first, body.first + body.keys
    coming, high = first, end
    while coming < high:
        middle = (coming + high) // 2
        if began_s + keys[middle, 0] <= now_s:
            coming = middle + 1
        else:
            high = middle
    playing = first < coming < end
    if playing:
        last, key = keys[coming - 1], keys[coming]
        span_s = key[0] - last[0]
        origin = mix(read(last, 1), read(key, 1), (time_s - began_s - last[0]) / span_s)
        set_off(body, time_s, origin, times(sub(read(key, 1), read(last, 1)), 1.0 / span_s))
    else:
        set_off(body, time_s, read(keys[min(coming, end - 1)], 1), still)
    if coming < end:
        body.until_s = began_s + keys[coming, 0]
    else:
        body.until_s = began_s + body.period_s if body.period_s > 0.0 else math.inf
    if body.transient:
        body.present = body.present and playing
        body.due = playing and not body.present
