"""Tracks, which say where an actor means to be, and the roles that supply them in turn."""

import math
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from rtsim.arithmetic import product
from rtsim.bodies.skeletons import Skeleton
from rtsim.sensing import Array

KEYFRAME_S = 0.02


@dataclass(frozen=True, eq=False)
class Track:
    """The keyframes of a skeleton's points."""

    times_s: Array
    """The keyframes' times, rising from 0. Points move in straight lines between them."""
    points: Array
    """Times x points x 3."""
    stay_s: tuple[float, float] = (0.0, 0.0)
    """The span of time in which the actor is at the place that it came for."""

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1])


class Role(Protocol):
    """A supply of tracks. It holds no state, so an actor's snapshot is which track it is on."""

    @property
    def figure(self) -> Skeleton: ...

    def track(self, number: int) -> Track:
        """The track of this number, which begins where the one before it ends."""


@dataclass(frozen=True)
class Actor:
    """A named role, and how it reacts to the robot."""

    name: str
    role: Role
    reaction_s: float | None = None
    """If set, it flinches this long after being touched or splashed."""
    dodges: bool = True
    """Whether it flinches at being nearly hit, too. If not, a flinch draws it back on itself."""
    looks_out: bool = False
    """Whether it keeps clear of a robot that stands still, as someone does who sees it there."""


def standing(pose: Array, duration_s: float) -> Track:
    """A track that holds one pose."""
    return Track(np.array([0.0, duration_s]), np.array([pose, pose]))


def minimum_jerk(share: Array) -> Array:
    """The share of a human reach that is done at a share of its time.

    Its peak speed is 1.875 times its mean.
    """
    return share**2 * share * (10 - 15 * share + 6 * share**2)


def yawed(points: Array, angle: float) -> Array:
    """Points turned about the z axis."""
    cos, sin = math.cos(angle), math.sin(angle)
    return product(points, np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]))


class TrackBuilder:
    """Builds a track, one movement after another."""

    def __init__(self, pose: Array) -> None:
        self._times, self._points = [np.zeros(1)], [pose[None]]

    @property
    def time_s(self) -> float:
        return float(self._times[-1][-1])

    @property
    def pose(self) -> Array:
        return self._points[-1][-1]

    def then(self, times_s: Array, points: Array) -> Self:
        self._times.append(self.time_s + times_s)
        self._points.append(points)
        return self

    def straight(self, pose: Array, duration_s: float) -> Self:
        return self.then(np.array([duration_s]), pose[None]) if duration_s > 1e-6 else self

    def wait(self, duration_s: float) -> Self:
        return self.straight(self.pose, duration_s)

    def reach(self, pose: Array, duration_s: float) -> Self:
        share = self.shares(duration_s)
        points = self.pose + minimum_jerk(share)[:, None, None] * (pose - self.pose)
        return self.then(share * duration_s, points)

    @staticmethod
    def shares(duration_s: float) -> Array:
        count = max(2, math.ceil(duration_s / KEYFRAME_S))
        return np.arange(1, count + 1) / count

    def track(self, stay_s: tuple[float, float] = (0.0, 0.0)) -> Track:
        return Track(np.concatenate(self._times), np.concatenate(self._points), stay_s)


@dataclass(frozen=True, eq=False)
class Scripted:
    """A `Role` that plays one track and stays; or with `repeat`, goes back and plays it again."""

    figure: Skeleton
    script: Track
    repeat: bool = False

    def track(self, number: int) -> Track:
        if number == 0 or (self.repeat and number % 2 == 0):
            return self.script
        first, last = self.script.points[[0, -1]]
        if not self.repeat:
            return standing(last, 3600.0)
        farthest = float(np.linalg.norm(first - last, axis=1).max())
        return TrackBuilder(last).reach(first, max(0.5, 2 * farthest)).track()


def along_path(rows: Array) -> tuple[Array, Array]:
    """The times and positions of a path, which waits at its first point until that point's time."""
    if rows[0, 0] > 0:
        rows = np.vstack([[0.0, *rows[0, 1:]], rows])
    if len(rows) == 1:
        rows = np.vstack([rows, [1.0, *rows[0, 1:]]])
    return rows[:, 0].copy(), rows[:, 1:].copy()


def point_track(rows: Array) -> Track:
    """The track of a skeleton of one point, along a path of times and positions."""
    times_s, points = along_path(rows)
    return Track(times_s, points[:, None])
