"""From a depth frame, and what was known to be in it, to obstacle shapes."""

from collections.abc import Sequence

import numpy as np

from hardware.depth.arm_mask import FLUSH_M, THICKEST_M
from hardware.depth.calibration import Calibration
from hardware.depth.capsule_fit import gaps, shape
from hardware.depth.fenced_areas import FencedArea
from hardware.depth.foreground import SLACK_M, SMALLEST_M2, drop_strays, gather, near, sift, view_of
from hardware.depth.frames import Frame, Raw, cells_of
from hardware.depth.margin import margin_m, protrusion_m
from hardware.depth.occlusion import Occlusions
from hardware.depth.tracking import TrackedObject, follow
from hardware.depth.unseen_floor import UnseenFloor
from rtsim.camera.device import MAX_SHAPES, Found, Known
from rtsim.capsules import COLUMNS, END_A, END_B, ENDS, GEOMETRY_COLUMNS, RADIUS
from rtsim.errors import InputError
from rtsim.hazards.geometry import clearance
from rtsim.sensing import Array

MOST_HIDDEN, MOST_CHANGED = 0.25, 0.1
"""Shares of the lines of sight that pass through the arm's reach."""

_MOST_THINGS = MAX_SHAPES // 2
_MOST_POINTS = 1500
_ABUTS_M, _ABUTTING_POINTS = 0.01, 3
_NEAR_M = THICKEST_M + 0.06
_PROP_M = 0.02
"""A real prop is not quite where its simulated copy is, nor quite its shape."""


class ObstacleDetector:
    """Finds, shapes and tracks whatever in a frame is not the scene, the arm or a prop."""

    def __init__(
        self, calibration: Calibration, unit_m: float, fenced: Sequence[FencedArea] = ()
    ) -> None:
        self._background, self._arm_mask = view_of(calibration), calibration.skin
        self._calibration, self._unit_m = calibration, unit_m
        self._watched = int(np.count_nonzero(self._background.enters >= 0))
        if not self._watched:
            raise InputError("as it is calibrated, the camera does not face the arm")
        self._new, self._kept = np.zeros((2, *calibration.scene.shape))
        self._points = np.empty((self._new.size, 3))
        self._ends = np.empty(self._new.size, np.intp)
        self._depth: Raw | None = None
        self._things: list[TrackedObject] = []
        self._occlusions, self._exposed = Occlusions(calibration, self._background), 0.0
        self._floor = UnseenFloor(calibration, self._background, fenced)
        lens = calibration.lens
        nothing = cells_of(np.zeros((lens.height, lens.width), np.uint16), unit_m)
        self._clouds(nothing, np.zeros((0, GEOMETRY_COLUMNS)), 0)  # this and the rest, to compile
        near(np.eye(3), np.zeros((0, GEOMETRY_COLUMNS)), 0.0)
        clearance(np.zeros((1, GEOMETRY_COLUMNS)), np.zeros((1, COLUMNS)))
        shape([np.eye(3)], self._background.eye, self._background.cell, 1)

    def find(self, frame: Frame, known: Known) -> Found:
        balls, props = self._arm_mask.at(known.angles), known.objects.copy()
        props[:, RADIUS] += _PROP_M
        robot = np.array(known.robot, order="C")
        arm = robot.copy()
        arm[:, RADIUS] += np.where(np.arange(len(arm)) < known.links, FLUSH_M, _PROP_M)
        mask = np.concatenate([props, arm, balls])
        mask[:, RADIUS] += SLACK_M
        cells = cells_of(frame.depth, self._unit_m)
        clouds, blind = self._clouds(cells, mask, len(balls))
        # No sensor gives the same noise twice.
        if not blind and self._depth is not None and np.array_equal(frame.depth, self._depth):
            blind = "its picture is frozen"
        self._depth = frame.depth
        if blind:
            return Found(frame.number, np.zeros((0, COLUMNS)), blind)
        thinned = [points[:: len(points) // _MOST_POINTS + 1].copy() for points in clouds]
        before, since_s, self._exposed = self._things, frame.exposed - self._exposed, frame.exposed
        self._things = follow(thinned, before, since_s)
        bridges = [_bridge(points, mask[len(props) :], robot) for points in clouds]
        most = MAX_SHAPES - sum(map(len, bridges))
        shapes = shape(thinned, self._background.eye, self._background.cell, most)
        rows = [np.zeros((0, COLUMNS))]
        for thing, own, bridge in zip(self._things, shapes, bridges, strict=True):
            capsules = np.concatenate([own, bridge])
            velocities = thing.velocity_at(capsules[:, ENDS].reshape(-1, 3)).reshape(-1, 6)
            rows.append(np.concatenate([capsules, velocities], axis=1))
        found = np.concatenate(rows)
        margin = margin_m(self._calibration, robot) + protrusion_m(balls, robot)
        unseen = self._floor.nearest(cells, since_s, robot)
        if self._occlusions.hide_something(before, self._things, cells, robot):
            return Found(frame.number, found[:0], "something went out of sight near the robot")
        # No gate could let the robot move, so say why. With someone in view it may be their shadow.
        if len(unseen) and not len(found) and clearance(robot, unseen) <= margin:
            return Found(frame.number, found, _too_near(unseen[0], margin))
        return Found(frame.number, found, margin_m=margin, unseen=unseen if len(unseen) else None)

    def _clouds(self, cells: Array, mask: Array, balls: int) -> tuple[list[Array], str | None]:
        hidden, through = sift(self._background, cells, mask, balls, self._new)
        drop_strays(self._background, self._new, self._kept)
        count = gather(self._background, self._kept, SMALLEST_M2, self._points, self._ends)
        if hidden > MOST_HIDDEN * self._watched:
            return [], f"{hidden / self._watched:.0%} of its view of the arm's reach is covered"
        if through > MOST_CHANGED * self._watched:
            return [], "it has moved, or the scene has, since it was calibrated"
        if count > _MOST_THINGS:
            return [], f"it sees {count} things, and can follow {_MOST_THINGS}"
        return np.split(self._points, self._ends[:count])[:-1], None


def _too_near(place: Array, margin: float) -> str:
    x, y, _ = place[END_A]
    return (
        f"someone could stand unseen at x = {x:.2f}, y = {y:.2f} m, within its margin of "
        f"{margin:.2f} m from the robot; give it a view of that place, or if nobody can be there "
        "or reach in from there, say so in its setting fenced"
    )


def _bridge(points: Array, mask: Array, robot: Array) -> Array:
    """A capsule to the arm from a thing that runs into its mask, since it may go on inside."""
    abutting = points
    for capsules, within_m in ((robot, _NEAR_M), (mask, _ABUTS_M)):
        abutting = abutting[near(abutting, capsules, within_m)]
    if len(abutting) < _ABUTTING_POINTS:
        return np.zeros((0, GEOMETRY_COLUMNS))
    outside = gaps(abutting, robot)
    point, link = np.unravel_index(outside.argmin(), outside.shape)
    start, a, axis = abutting[point], robot[link, END_A], robot[link, END_B] - robot[link, END_A]
    foot = a + axis * np.clip((start - a) @ axis / max(axis @ axis, 1e-18), 0, 1)
    end = foot + (start - foot) * robot[link, RADIUS] / max(np.linalg.norm(start - foot), 1e-9)
    return np.array([[*start, *end, _ABUTS_M / 2]])
