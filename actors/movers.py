"""Movers on a pavement, as data: each kind's size, and the three ways of getting about."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rtsim.sensing import Array

GRAVITY = 9.81
LIE_S = 3.0
"""A fallen object lies this long before it is cleared away."""

PIECE_COLUMNS = 10
FROM_X, FROM_Y, TO_X, TO_Y, SPEED, A_X, A_Y, B_X, B_Y, ROOM = range(PIECE_COLUMNS)
"""The columns of a piece: a line to follow, the speed, and a capsule to stay in."""

_FALL_STEP_S = 0.02
"""Chords of this length leave a parabola by at most half a millimetre."""


class MoverType(NamedTuple):
    """The size and the usual speed of one type of mover."""

    kind: str
    """The kind that a contact with it is counted under."""
    radius: float
    height: float
    speed: float


BUILDS = {
    "pedestrian": MoverType("pedestrian", 0.3, 1.75, 1.0),
    "scooter": MoverType("scooter", 0.4, 1.85, 3.0),
    "irregular": MoverType("irregular", 0.3, 1.75, 1.2),
    "dog": MoverType("irregular", 0.35, 0.7, 1.5),
    "movable": MoverType("movable", 0.3, 0.6, 0.0),
    "falling": MoverType("falling", 0.2, 0.0, 0.0),
    "vehicle": MoverType("vehicle", 0.7, 1.4, 4.5),
}


@dataclass(frozen=True)
class Mover:
    """A body that follows `keys`, steers round `pieces`, or with neither rests until pushed."""

    name: str
    figure: str
    """A key of `BUILDS`."""
    radius: float
    place: tuple[float, float] = (0.0, 0.0)
    keys: Array = field(default_factory=lambda: np.zeros((0, 4)))
    """Rows of time, x, y and z."""
    delay_s: float = 0.0
    period_s: float = 0.0
    """If set, the keys are played again this often."""
    transient: bool = False
    """Whether it is away before its first key and after its last."""
    pieces: Array = field(default_factory=lambda: np.zeros((0, PIECE_COLUMNS)))
    """A closed round, a row for each piece of it."""
    once: bool = False
    """Whether it stops for good at the end of its round."""

    @property
    def kind(self) -> str:
        return BUILDS[self.figure].kind


def on_ground(path: Array) -> Array:
    """Keys from rows of time, x and y."""
    return np.column_stack([path, np.zeros(len(path))])


def dropped(mover: Mover, height: float, at_s: float, every_s: float) -> Mover:
    """A sphere that is let go with its centre at `height`. It does not bounce."""
    lands_s = math.sqrt(2 * (height - mover.radius) / GRAVITY)
    times_s = np.arange(math.ceil(lands_s / _FALL_STEP_S) + 1) * _FALL_STEP_S
    times_s = np.append(times_s, times_s[-1] + LIE_S)
    heights = np.maximum(height - GRAVITY * times_s**2 / 2, mover.radius)
    keys = np.column_stack([times_s, np.tile(mover.place, (len(times_s), 1)), heights])
    return replace(mover, keys=keys, delay_s=at_s, period_s=every_s, transient=True)


def keep_right(line: Array, offset: float, speed: float, room: float, loop: bool = False) -> Array:
    """Pieces along a line and back, `offset` to the right of it each way, within `room` of it.

    A `loop` ends where it began, and is gone round in the one direction.
    """
    rows = []
    for way in (line,) if loop else (line, line[::-1]):
        normals = np.array([_right(a, b) for a, b in pairwise(way)])
        first, last = (normals[-1:], normals[:1]) if loop else (normals[:1], normals[-1:])
        before, after = np.vstack([first, normals]), np.vstack([normals, last])
        # Where two legs meet, their lanes meet on the bisector. A hairpin's would be far away.
        mitres = (before + after) / np.maximum(1 + (before * after).sum(axis=1), 1.0)[:, None]
        lane = way + offset * mitres
        rows += [
            [*lane[i], *lane[i + 1], speed, *way[i], *way[i + 1], room] for i in range(len(normals))
        ]
        if not loop and offset > 0:
            rows.append([*lane[-1], *(2 * way[-1] - lane[-1]), speed, *way[-2], *way[-1], room])
    return np.array(rows)


def zig_zag(a: Array, b: Array, stops: Array, speed: float, room: float) -> Array:
    """Pieces through `stops` and back. Each is metres along from `a` to `b`, and to the right."""
    right = _right(a, b)
    places = a + stops[:, :1] * (b - a) / math.dist(a, b) + stops[:, 1:] * right
    legs = (*pairwise(places), *pairwise(places[::-1]))
    return np.array([[*start, *end, speed, *a, *b, room] for start, end in legs])


def weave(
    line: Array, speed: float, room: float, random: np.random.Generator, darts: bool
) -> Array:
    """Pieces along a line and back that zig-zag. One that `darts` also changes pace and side."""
    rows, at, side = [], line[0], 1.0
    for a, b in (*pairwise(line), *pairwise(line[::-1])):
        length, along = math.dist(a, b), 0.0
        while along < length:
            along += random.uniform(1.5, 4.0)
            side = random.uniform(-1.0, 1.0) if darts else -side
            swing = 0.75 * room * side * random.uniform(0.5, 1.0)
            to = b if along > length - 1 else a + (b - a) * along / length + swing * _right(a, b)
            pace = random.uniform(0.3, 1.5) if darts else 1.0
            rows.append([*at, *to, speed * pace, *a, *b, room])
            at, along = to, length if along > length - 1 else along
    return np.array(rows)


def _right(a: Array, b: Array) -> Array:
    return np.array([b[1] - a[1], a[0] - b[0]]) / math.dist(a, b)
