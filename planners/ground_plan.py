"""An observation's scenery, flat on the ground. Places are complex, from where the robot is."""

import cmath
import math
import re

import numpy as np
from numpy.typing import NDArray

from rtsim.capsules import COLUMNS, END_A, END_B, RADIUS
from rtsim.sensing import DONT_WALK, WALK, Array, Observation, Shapes

Points = NDArray[np.complex128]

FAR = 8.0
"""Metres. What is not there reads as this far away."""
LANE = 2.0
"""Metres from a pavement's middle to its kerb, and to each of the lanes that people keep to."""
PATCHES = ("trip", "oil", "water")

_LINES = ("kerb", "wall", "edge", WALK, DONT_WALK)
_RAYS = np.exp(1j * np.radians([0, 45, -45]))
_LONGEST_RAY = 5.0


class GroundPlan:
    """The kerbs, walls, furniture and patches round the robot, as lines on the ground."""

    def __init__(self, scenery: Shapes | None, here: Array) -> None:
        rows = scenery.rows if scenery else np.zeros((0, COLUMNS))
        labels = zip(scenery.names, scenery.parts, strict=True) if scenery else ()
        parts = np.array([name if name == "kerb" else part for name, part in labels], str)
        a, b = flat(rows[:, END_A] - here), flat(rows[:, END_B] - here)
        self._lines = {part: (a[parts == part], b[parts == part]) for part in _LINES}
        loose = np.array([part not in _LINES for part in parts], bool)
        self._a, self._b, self._radii = a[loose], b[loose], rows[loose, RADIUS]
        self._solid = np.array([part not in PATCHES for part in parts[loose]], bool)
        names = np.array(scenery.names if scenery else (), str)
        self._crossings = [
            np.append(a[edges], b[edges])
            for name in dict.fromkeys(names[parts == "edge"])
            if (edges := (names == name) & (parts == "edge")).any()
        ]

    def nearest(self, part: str, places: Points) -> Points:
        """The way from each place to the nearest `kerb`, `wall`, crossing's `edge` or signal."""
        a, b = self._lines[part]
        if not len(a):
            return np.full(len(places), FAR + 0j)
        ways = _ways(places, a, b)
        return ways[np.arange(len(places)), np.abs(ways).argmin(axis=1)]

    def along(self, places: Points) -> Points | None:
        """The direction of the kerb that is nearest each place."""
        a, b = self._lines["kerb"]
        return np.sign(b - a)[np.abs(_ways(places, a, b)).argmin(axis=1)] if len(a) else None

    def in_road(self, places: Points) -> NDArray[np.bool_]:
        """Whether each place is over the nearest kerb, which has its road on its left."""
        a, b = self._lines["kerb"]
        if not len(a):
            return np.zeros(len(places), bool)
        ways = _ways(places, a, b)
        # At a corner two are as near, and to be over either is to be in the road.
        nearest = np.abs(ways) <= np.abs(ways).min(axis=1, keepdims=True) + 1e-5
        return np.asarray((nearest & (cross(np.sign(b - a), -ways) > 1e-5)).any(axis=1))

    def off_middles(self, places: Points) -> Array:
        """Place x kerb: how far it is from the middle line of that kerb's pavement, continued."""
        a, b = self._lines["kerb"]
        return cross(places[:, None] - a, np.sign(b - a)) - LANE

    def lanes(
        self, places: Points, ways: Points, within: float, cosine: float
    ) -> tuple[NDArray[np.bool_], Points, Points]:
        """Whether each walker is near a lane and going along it; and their place and way on it."""
        a, b = self._lines["kerb"]
        if not len(a):
            return np.zeros(len(places), bool), places, ways
        along, off = np.sign(b - a), self.off_middles(places)
        heading, off = (ways[:, None] / along).real, off - LANE * np.sign(off)
        misses = np.where(np.abs(heading) > cosine, np.abs(off), math.inf)
        best = np.arange(len(places)), misses.argmin(axis=1)
        along = along[best[1]]
        return (
            misses[best] < within,
            places + 1j * along * off[best],
            along * np.sign(heading[best]),
        )

    def to_corner(self, places: Points, ways: Points) -> Array:
        """How far each walker goes to the middle of the next pavement across their way.

        It is negative until they are past that pavement's far edge, and infinite if there is none.
        """
        a, b = self._lines["kerb"]
        crossing = cross(ways[:, None], np.sign(b - a))
        crossing = np.where(np.abs(crossing) > 0.7, np.sign(crossing), math.nan)
        metres = -self.off_middles(places) * crossing
        return np.asarray(np.where(metres > -LANE, metres, math.inf).min(axis=1, initial=math.inf))

    def across(self, places: Points) -> tuple[Array, Points]:
        """How far each place is from its pavement's middle, away from the road; and that way."""
        a, b = self._lines["kerb"]
        if not len(a):
            return np.zeros(len(places)), np.full(len(places), 1j)
        nearest = np.abs(_ways(places, a, b)).argmin(axis=1)
        along = np.sign(b - a)[nearest]
        return cross(places - a[nearest], along) - LANE, -1j * along

    def on_crossing(self, places: Points) -> NDArray[np.bool_]:
        """Whether each place is within a crossing's edges."""
        found = np.zeros(len(places), bool)
        for corners in self._crossings:
            found |= _between(places.real, corners.real) & _between(places.imag, corners.imag)
        return found

    def gaps(self, places: Points, solid: bool) -> Array:
        """The gap from each place to the nearest wall or other solid; or else to a patch."""
        these = self._solid == solid
        gaps = np.abs(_ways(places, self._a[these], self._b[these])) - self._radii[these]
        walls = np.abs(self.nearest("wall", places)) if solid else FAR
        return np.asarray(np.minimum(gaps.min(axis=1, initial=FAR), walls))

    def to_kerb(self, ends: Points) -> Array:
        """How far a walk to each end goes before it passes a kerb."""
        a, b = self._lines["kerb"]
        across = cross(ends[:, None], b - a)
        across = np.where(np.abs(across) > 1e-9, across, math.nan)
        walked, aside = cross(a, b - a) / across, cross(a, ends[:, None]) / across
        met = (walked >= 0) & (walked <= 1) & (aside >= 0) & (aside <= 1)
        return np.where(met, walked * np.abs(ends)[:, None], FAR).min(axis=1, initial=FAR)

    def room(self, ends: Points, facing: Points, radius: float) -> tuple[Array, Array]:
        """The gap to furniture and patches, and how far is free of them ahead, left and right."""
        reach = self._radii + radius * self._solid
        gap = (np.abs(_ways(ends, self._a, self._b)) - reach).min(axis=1, initial=2.0)
        tips, reach = np.concatenate([self._a, self._b]), np.tile(reach, 2)
        seen = (tips - ends[:, None]) / (_RAYS[:, None] * facing)[..., None]
        blocks = (seen.real > 0) & (np.abs(seen.imag) < reach)
        free = np.where(blocks, seen.real - reach, math.inf).min(axis=2, initial=_LONGEST_RAY)
        return gap, free


def flat(places: Array) -> Points:
    """Points in space as complex places on the ground."""
    return places[:, 0] + 1j * places[:, 1]


def cross(a: Points, b: Points) -> Array:
    """The cross product of vectors on the ground."""
    return (a.conjugate() * b).imag


def heading(observation: Observation) -> float:
    """The robot's heading: a walker faces its first marker, and an arm faces along x."""
    marker = next(iter(observation.choices.values())).marker
    if observation.joints is not None or marker is None:
        return 0.0
    x, y, _ = np.array(marker.position) - observation.robot.a[-1]
    return math.atan2(y, x)


def subgoal(observation: Observation) -> tuple[complex, float]:
    """Where the subgoal is, and how near the robot must come. Zeros in a world without."""
    names = ("distance_m", "degrees_left", "reached_within_m")
    facts = [observation.facts.get(f"subgoal_{name}") for name in names]
    distance, left, within = (fact if isinstance(fact, float) else 0.0 for fact in facts)
    return cmath.rect(distance, heading(observation) + math.radians(left)), within


def passes(ends: Points, place: complex, within: float) -> NDArray[np.bool_]:
    """Whether a walk to each end comes near a place."""
    return np.asarray(np.abs(_ways(np.array([place]), 0 * ends, ends)[0]) < within)


def turn_of(action: str) -> float:
    """The radians to the left that an action of this name turns on the spot."""
    turn = re.fullmatch(r"turn-(left|right)-(\d+)", action)
    return math.radians(int(turn[2])) * (1 if turn[1] == "left" else -1) if turn else 0.0


def _between(values: Array, bounds: Array) -> NDArray[np.bool_]:
    return np.asarray((values >= bounds.min() - 1e-9) & (values <= bounds.max() + 1e-9))


def _ways(places: Points, a: Points, b: Points) -> Points:
    """Places x segments: from each place to the nearest point of each."""
    offsets, lines = places[:, None] - a, b - a
    share = (offsets * lines.conjugate()).real / np.maximum(np.abs(lines) ** 2, 1e-12)
    return share.clip(0, 1) * lines - offsets
