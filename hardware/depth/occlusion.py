"""Things that went out of sight near the robot, and have not been seen to come out."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from hardware.depth.calibration import Calibration
from hardware.depth.foreground import FEWEST_CELLS, Background, near
from hardware.depth.margin import HIDDEN_M
from hardware.depth.tracking import TrackedObject
from rtsim.arm.solids import inverted, placed
from rtsim.safeguards.device import ARM_REACH_M
from rtsim.sensing import Array

_STEP_M = 0.1
"""How far a hand may go between two frames."""
_BEHIND_M = 0.05
"""What is seen so little beyond a thing may have it inside its mask, or lying flat on it."""
_JOINED_M = 0.35
"""The widest shadow across which two pieces are one limb: that of a link with its mask."""
_POINTS_KEPT, _LOOKS = 200, 10


@dataclass
class _Hidden:
    """The cells that one thing may be behind."""

    fixed: Any
    """Those of the standing scene, beside which it vanished."""
    moving: Any
    """Those of the arm or of anything else that is in front. It may go along with them."""


class Occlusions:
    """Keeps each thing that vanished beside something that could hide it.

    It is kept until that cover has gone, or a new thing comes out from behind it. Something else
    that only passes by says nothing of it.
    """

    def __init__(self, calibration: Calibration, background: Background) -> None:
        self._to_camera, self._lens = inverted(calibration.pose), calibration.lens.halved()
        self._nearer = background.nearer
        self._hidden: list[_Hidden] = []
        self._appeared: list[Array] = []
        """The things that were new in the frame before."""

    def hide_something(
        self, before: list[TrackedObject], now: list[TrackedObject], cells: Array, robot: Array
    ) -> bool:
        """Take in a frame's `cells` and things, and the things of the frame before.

        What is in a single frame is taken for noise, as it vanishes and as it comes out.
        """
        were, are = _thinned(before), _thinned(now)
        for points in self._appeared:
            if self._goes_on_in(points, are, cells):
                self._come_out(points)
        for thing, points in zip(before, were, strict=True):
            close = near(points, robot, ARM_REACH_M + HIDDEN_M).any()
            if close and thing.velocities is not None and not self._goes_on_in(points, are, cells):
                self._vanish(points, cells)
        self._appeared = []
        if self._hidden:
            self._follow_cover(cells)
            self._appeared = [own for own in are if not self._goes_on_in(own, were, cells)]
        return bool(self._hidden)

    def _goes_on_in(self, points: Array, others: list[Array], cells: Array) -> bool:
        """Whether one of `others` is this thing a frame apart, or is joined to it out of sight."""
        for other in others:
            squares = (points**2).sum(axis=1)[:, None] - 2 * points @ other.T + (other**2).sum(1)
            own, its = np.unravel_index(squares.argmin(), squares.shape)
            if (apart_m := math.dist(points[own], other[its])) < _STEP_M:
                return True
            if apart_m < _JOINED_M and self._joined(points, other, (own, its), cells):
                return True
        return False

    def _joined(self, points: Array, other: Array, nearest: tuple[Any, Any], cells: Array) -> bool:
        """Whether nothing was seen empty between two pieces, or both are at the same cover."""
        between = np.linspace(points[nearest[0]], other[nearest[1]], _LOOKS)[2:-2]
        seen = placed(self._to_camera, between)
        if (cells[self._lens.pixels(seen)[:2]] < seen[:, 2] + _BEHIND_M).all():
            return True
        outlines = self._outlines(cells)
        theirs = outlines[self._lens.pixels(placed(self._to_camera, other))[:2]]
        return bool(np.isin(theirs[theirs > 0], outlines[self._around(points)[0]]).any())

    def _vanish(self, points: Array, cells: Array) -> None:
        """One that left by the picture's edge is not kept, since `UnseenFloor` has that space."""
        around, depth_m = self._around(points)
        if around[[0, -1]].any() or around[:, [0, -1]].any():
            return
        cover = around & (cells > 0) & (cells < depth_m + _BEHIND_M)
        if cover.sum() >= FEWEST_CELLS:
            in_front = cells < self._nearer
            self._hidden.append(_Hidden(cover & ~in_front, cover & in_front))

    def _come_out(self, points: Array) -> None:
        around = self._around(points)[0]
        for index, hidden in enumerate(self._hidden):
            if (around & (hidden.fixed | hidden.moving)).any():
                del self._hidden[index]
                return

    def _follow_cover(self, cells: Array) -> None:
        outlines = self._outlines(cells)
        for hidden in self._hidden:
            hidden.moving = np.isin(outlines, outlines[hidden.fixed | hidden.moving]) & (
                outlines > 0
            )
        self._hidden = [h for h in self._hidden if (h.fixed | h.moving).sum() >= FEWEST_CELLS]

    def _outlines(self, cells: Array) -> Any:
        """For each cell, the number of the unbroken outline in front of the scene there, or 0."""
        in_front = (cells > 0) & (cells < self._nearer)
        outlines, count = ndimage.label(ndimage.maximum_filter(in_front, 3))
        large = np.bincount(outlines[in_front], minlength=count + 1) >= FEWEST_CELLS
        return outlines * large[outlines]

    def _around(self, points: Array) -> tuple[Any, float]:
        """The cells within a step of some points, and the depth of those."""
        seen = placed(self._to_camera, points)
        rows, columns, _ = self._lens.pixels(seen)
        depth_m = float(np.median(seen[:, 2]))
        step = math.ceil(_STEP_M * self._lens.fx / depth_m)
        top, left = max(rows.min() - step, 0), max(columns.min() - step, 0)
        around = np.zeros(self._nearer.shape, bool)
        around[top : rows.max() + step + 1, left : columns.max() + step + 1] = True
        return around, depth_m


def _thinned(things: list[TrackedObject]) -> list[Array]:
    return [thing.points[:: len(thing.points) // _POINTS_KEPT + 1].copy() for thing in things]
