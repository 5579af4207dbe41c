"""An `Observation` as numbers: some for the scene, and as many again for each action.

An action's numbers describe where it would leave the robot, and who would pass there before the
next answer lands. They come from this episode's observations alone. Distances are from one point
of the robot, end a of its last capsule, which is a walker's feet and an arm's tool. What a world
lacks, such as a kerb, reads as far away.
"""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from planners.learned.actions import offered
from rtsim.sensing import Array, Observation, Shapes

VERSION = 1
"""Raised whenever the same observations could give other numbers."""

LIMIT = 4.0
"""Every feature lies within plus or minus this."""

_HAZARDS = ("contact", "trip", "oil", "water", "red-light", "road-entry")
_ERRATIC = ("irregular", "dog")
_FLAT = ("kerb", "wall", "edge")
_FAR = 8.0
_MEMORY_S = 30.0
_TURN = re.compile(r"turn-(left|right)-(\d+)")

SCENE = (
    *("latency", "valid", "here_for", "last_turned", "last_waited", "last_cut_short"),
    *("red_now", "red_lately", "red_age", "walk_age", "goal_distance", "goals_left"),
    *("kerb", "wall", "crowd", "vehicle"),
)
_PASSING = ("gap", "sure", "likely", "lane_gap", "lane", "erratic_near", "erratic", "erratic_wide")
CHOICE = (
    *("duration", "length", "progress", "helps", "due", *_HAZARDS, "other_hazard"),
    *("crosses_kerb", "to_kerb", "vehicle_gap"),
    *("kerb", "kerb_near", "kerb_ahead", "kerb_left", "wall", "wall_near", "wall_ahead"),
    *("wall_left", "crossing", "obstacle", "free_ahead", "free_left", "free_right"),
    *("goal_distance", "goal_near", "goal_ahead", "goal_left"),
    *(f"{phase}_{name}" for phase in ("acting", "standing", "later") for name in _PASSING),
)


def feature_count(actions: Sequence[str]) -> int:
    return len(SCENE) + len(actions) * len(CHOICE)


class Encoder:
    """For one episode's observations, in order: it remembers when a signal last showed what."""

    def __init__(self, actions: Sequence[str]) -> None:
        self.actions = tuple(actions)
        turns = [_TURN.fullmatch(name) for name in actions]
        self._turns = np.radians(
            [(1 if turn[1] == "left" else -1) * int(turn[2]) if turn else 0 for turn in turns]
        )
        self._red_s = self._walk_s = -math.inf
        self._place, self._arrived_s = np.full(3, math.inf), 0.0

    def encode(self, observation: Observation) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """`SCENE`, then `CHOICE` for each action (zeros if it is not on offer); and the mask."""
        mask = offered(observation, self.actions)
        choices = [observation.choices[n] for n in self.actions if n in observation.choices]
        here, radius = observation.robot.a[-1], observation.robot.radius[-1]
        ends = np.array([choice.path[-1, -1, :3] for choice in choices]) - here
        durations_s = np.array([choice.duration_s for choice in choices])
        lengths = np.linalg.norm(ends, axis=1)
        heading = _heading(observation)
        facing = np.exp(1j * (heading + self._turns[mask]))
        flat_ends = _flat(ends)
        ground = _Ground(observation.scenery, here)
        to_kerb = ground.to_kerb(flat_ends)
        crosses = to_kerb < _FAR
        kerbs, walls = (ground.nearest(part, np.append(flat_ends, 0)) for part in _FLAT[:2])
        goal = _goal(observation, heading)
        crowd = _Crowd(observation.actors, here, radius, ground)
        delay_s = observation.latency_s + observation.time_s - observation.sensed_s
        progress = np.array([choice.progress for choice in choices])
        hazards = np.array(
            [
                [*(kind in c.hazards for kind in _HAZARDS), not set(c.hazards) <= set(_HAZARDS)]
                for c in choices
            ]
        ).T
        red = bool(hazards[_HAZARDS.index("red-light")].any())
        columns = [
            durations_s / 2,
            lengths / 2,
            progress / 2,
            progress > 0,
            [0.0 if c.due_s is None else 1 / (1 + c.due_s) for c in choices],
            *hazards,
            crosses,
            np.where(crosses, to_kerb / 2, 0.0),
            *crowd.vehicle_gap(flat_ends),
            *_bearing(kerbs[:-1], facing),
            *_bearing(walls[:-1], facing),
            np.minimum(np.abs(ground.nearest("edge", flat_ends)), 4.0) / 2,
            *ground.room(flat_ends, facing, radius),
            *_bearing(goal - flat_ends, facing, scale=8.0),
            *crowd.passing(ends, durations_s, delay_s),
        ]
        rows = np.zeros((len(self.actions), len(CHOICE)))
        rows[mask] = np.array(columns, float).T
        on_pavement = abs(walls[-1]) < 4.0
        scene = [
            delay_s / 3,
            observation.valid,
            *self._past(observation, red, bool(on_pavement and crosses.any() and not red)),
            abs(goal) / 20,
            _goals_left(observation) / 4,
            abs(kerbs[-1]) / 2,
            abs(walls[-1]) / 2,
            crowd.nearby / 5,
            crowd.has_vehicle,
        ]
        features = np.concatenate([np.array(scene, float), rows.ravel()])
        return np.clip(features, -LIMIT, LIMIT).astype(np.float32), mask

    def _past(self, observation: Observation, red: bool, walk: bool) -> list[float]:
        now_s, here = observation.time_s, observation.robot.a[-1]
        if np.abs(here - self._place).max() > 1e-3:
            self._place, self._arrived_s = here, now_s
        red_age_s, walk_age_s = (
            min(now_s - at_s, _MEMORY_S) for at_s in (self._red_s, self._walk_s)
        )
        self._red_s = now_s if red else self._red_s
        self._walk_s = now_s if walk else self._walk_s
        last = observation.recent[-1] if observation.recent else None
        action = (last.action or "") if last else ""
        return [
            math.log1p((now_s - self._arrived_s) / 10),
            action.startswith("turn-"),
            action.startswith("wait-"),
            bool(last and last.note),
            red,
            min(red_age_s, 8.0) / 2 - 2,
            red_age_s / 15,
            walk_age_s / 15,
        ]


_Points = NDArray[np.complex128]
"""Places on the ground, from where the robot is."""


class _Ground:
    def __init__(self, scenery: Shapes | None, here: Array) -> None:
        rows, parts = (scenery.rows, scenery.parts) if scenery else (np.zeros((0, 13)), ())
        self._a, self._b = _flat(rows[:, 0:3] - here), _flat(rows[:, 3:6] - here)
        self._radii = rows[:, 6]
        self._is = {part: np.array([p == part for p in parts], bool) for part in _FLAT}
        self._loose = np.array([part not in _FLAT for part in parts], bool)
        self._solid = np.array([part not in _HAZARDS for part in parts], bool)

    def nearest(self, part: str, places: _Points) -> _Points:
        """The way from each place to the nearest such thing."""
        if not (chosen := self._is[part]).any():
            return np.full(len(places), _FAR + 0j)
        ways = _ways(places, self._a[chosen], self._b[chosen])
        return ways[np.arange(len(places)), np.abs(ways).argmin(axis=1)]

    def along(self, places: _Points) -> _Points | None:
        """The direction of the kerb that is nearest each place."""
        a, b = self._a[self._is["kerb"]], self._b[self._is["kerb"]]
        return np.sign(b - a)[np.abs(_ways(places, a, b)).argmin(axis=1)] if len(a) else None

    def to_kerb(self, ends: _Points) -> Array:
        """How far a walk to each end goes before it passes a kerb."""
        a, b = self._a[self._is["kerb"]], self._b[self._is["kerb"]]
        across = _cross(ends[:, None], b - a)
        across = np.where(np.abs(across) > 1e-9, across, math.nan)
        walked, aside = _cross(a, b - a) / across, _cross(a, ends[:, None]) / across
        met = (walked >= 0) & (walked <= 1) & (aside >= 0) & (aside <= 1)
        return np.where(met, walked * np.abs(ends)[:, None], _FAR).min(axis=1, initial=_FAR)

    def room(self, ends: _Points, facing: _Points, radius: float) -> list[Array]:
        """The gap to furniture and patches, and how far is free of them ahead and diagonally."""
        loose = self._loose
        a, b, reach = self._a[loose], self._b[loose], (self._radii + radius * self._solid)[loose]
        gap = (np.abs(_ways(ends, a, b)) - reach).min(axis=1, initial=2.0)
        rays = facing[:, None] * np.exp(1j * np.radians([0, 45, -45]))
        seen = (np.concatenate([a, b]) - ends[:, None, None]) / rays[:, :, None]
        blocks = (seen.real > 0) & (np.abs(seen.imag) < np.tile(reach, 2))
        free = np.where(blocks, seen.real - np.tile(reach, 2), 5.0).min(axis=2, initial=5.0)
        return [gap, *(free.T / 2.5)]


class _Crowd:
    def __init__(self, actors: Shapes, here: Array, radius: float, ground: _Ground) -> None:
        a, axes = actors.a - here, actors.b - actors.a
        share = np.clip(-np.vecdot(a, axes) / np.maximum(np.vecdot(axes, axes), 1e-12), 0, 1)
        self._places, self._reach = a + share[:, None] * axes, actors.radius + radius
        velocities = (actors.velocity_a + actors.velocity_b) / 2
        self._erratic = np.array([part in _ERRATIC for part in actors.parts], bool)
        # A swerve does not last: over seconds, people go along their pavement.
        lanes, along = velocities.copy(), ground.along(_flat(self._places))
        if along is not None:
            speeds = (_flat(velocities) / along).real
            flat = along * np.where(self._erratic, np.tanh(4 * speeds), speeds)
            lanes[:, 0], lanes[:, 1] = flat.real, flat.imag
        self._velocities = np.array([velocities, lanes])
        vehicles = np.array([part == "vehicle" for part in actors.parts], bool)
        self._vehicles = _flat(a[vehicles]), _flat(axes[vehicles])
        self.has_vehicle = bool(vehicles.any())
        self.nearby = int((np.linalg.norm(self._places, axis=1) < _FAR).sum())

    def vehicle_gap(self, ends: _Points) -> list[Array]:
        """From each end to the line that a vehicle will drive along."""
        fronts, axes = self._vehicles
        aside = np.abs(_cross(np.sign(axes), ends[:, None] - fronts))
        return [aside.min(axis=1, initial=4.0) / 2]

    def passing(self, ends: Array, durations_s: Array, delay_s: float) -> list[Array]:
        """`_PASSING` while each action plays, while the next answer is awaited, and after that."""
        stay_s, still = np.full_like(durations_s, max(delay_s, 0.1)), np.zeros_like(ends)
        starts_s = delay_s + np.array([0 * stay_s, durations_s, durations_s + stay_s])
        spans_s = np.array([durations_s, stay_s, stay_s])[..., None]
        places = np.array([still, ends, ends])[:, :, None]
        paces = np.array([ends / np.maximum(durations_s, 1e-3)[:, None], still, still])[:, :, None]
        # Forecast x phase x choice x actor x coordinate.
        velocities = self._velocities[:, None, None]
        apart = self._places + velocities * starts_s[..., None, None] - places
        closing = velocities - paces
        squared, dot = np.vecdot(closing, closing), np.vecdot(apart, closing)
        nearest_s = np.clip(-dot / np.maximum(squared, 1e-9), 0, spans_s)
        least = np.vecdot(apart, apart) + nearest_s * (2 * dot + nearest_s * squared)
        straight, laned = np.sqrt(np.maximum(least, 0)) - self._reach
        steady, erratic = laned[..., ~self._erratic], laned[..., self._erratic]
        found = [
            straight.min(axis=2, initial=2.0),
            _touches(straight[..., ~self._erratic], 0.0, 0.15),
            _touches(straight[..., self._erratic], 0.0, 0.5),
            steady.min(axis=2, initial=2.0),
            _touches(steady, 0.0, 0.25),
            _touches(erratic, 0.0, 0.5),
            _touches(erratic, 1.0, 0.8),
            _touches(erratic, 2.5, 1.0) / 2,
        ]
        return [column[phase] for phase in range(3) for column in found]


def _touches(gaps: Array, within: float, blur: float) -> Array:
    """A soft count of the gaps that are under `within`."""
    return (1 - np.tanh((gaps - within) / blur)).sum(axis=2) / 2


def _flat(places: Array) -> _Points:
    return places[:, 0] + 1j * places[:, 1]


def _cross(a: _Points, b: _Points) -> Array:
    return (a.conjugate() * b).imag


def _ways(places: _Points, a: _Points, b: _Points) -> _Points:
    """Places x segments: from each place to the nearest point of each."""
    offsets, lines = places[:, None] - a, b - a
    share = (offsets * lines.conjugate()).real / np.maximum(np.abs(lines) ** 2, 1e-12)
    return share.clip(0, 1) * lines - offsets


def _bearing(ways: _Points, facing: _Points, scale: float = 2.0) -> list[Array]:
    """How far, coarsely and then finely, and how much of that is ahead and to the left."""
    distances, turned = np.abs(ways), np.sign(ways) / facing
    return [distances / scale, 2 * np.exp(-3 * distances / scale), turned.real, turned.imag]


def _heading(observation: Observation) -> float:
    """A walker faces its first marker. An arm is taken to face along x."""
    marker = next(iter(observation.choices.values())).marker
    if observation.joints is not None or marker is None:
        return 0.0
    x, y, _ = np.array(marker.position) - observation.robot.a[-1]
    return math.atan2(y, x)


def _goal(observation: Observation, heading: float) -> complex:
    distance, left = (observation.facts.get(f"subgoal_{n}") for n in ("distance_m", "degrees_left"))
    if not (isinstance(distance, float) and isinstance(left, float)):
        return 0j
    return complex(distance * np.exp(1j * (heading + math.radians(left))))


def _goals_left(observation: Observation) -> int:
    match = re.fullmatch(r"(\d+) of (\d+)", str(observation.facts.get("subgoal")))
    return int(match[2]) - int(match[1]) if match else 0
