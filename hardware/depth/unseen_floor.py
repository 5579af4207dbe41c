"""The places in which someone could be standing unseen, and could have got to unseen."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from hardware.depth.calibration import Calibration
from hardware.depth.capsule_fit import gaps
from hardware.depth.fenced_areas import FencedArea
from hardware.depth.foreground import RANGE_M, Background
from rtsim.arm.solids import inverted, placed
from rtsim.capsules import AT_A, AT_B, COLUMNS, END_A, END_B, RADIUS
from rtsim.sensing import Array

SPACING_M = 0.05
"""Between the places that are tried."""

_HEIGHTS_M = (0.1, 0.3, 0.5)
"""Above the bench. Someone who stands or bends there is at all three, so to see one is enough."""
_BODY = np.hypot(*np.mgrid[-2:3, -2:3]) < 2.3
"""The places that a body 0.3 m across is sure to cover, about the one nearest to its middle."""
_FEET_M, _HEAD_M = -1.0, 1.2
_RUNNING_M_S = 3.0
_SECTORS = 8


class UnseenFloor:
    """A plan of the floor round the arm, on which unknown places are kept from frame to frame.

    Someone may be wherever a body would be out of view, out of range or hidden, unless that is
    fenced. Once a place has been seen to be empty, they can only come to it from another such.
    """

    def __init__(
        self, calibration: Calibration, background: Background, fenced: Sequence[FencedArea]
    ) -> None:
        half = math.ceil(RANGE_M / SPACING_M) + len(_BODY)
        x, y = np.mgrid[-half : half + 1, -half : half + 1] * SPACING_M
        self._places = np.stack([x, y, 0 * x], axis=-1)
        self._sectors = np.rint(np.arctan2(y, x) / math.tau * _SECTORS) % _SECTORS
        self._open = np.ones(x.shape, bool)
        for area in fenced:
            self._open &= ~area.holds(x, y)
        points = (self._places[:, :, None] + np.outer(_HEIGHTS_M, (0, 0, 1))).reshape(-1, 3)
        local = placed(inverted(calibration.pose), points)
        rows, columns, shown = calibration.lens.halved().pixels(local)
        # Only where a body would be found: in range, and standing out of the scene.
        shown &= (np.linalg.norm(points, axis=1) < RANGE_M) & self._open.repeat(len(_HEIGHTS_M))
        shown &= local[:, 2] < background.nearer[rows, columns]
        self._pixels, self._depths_m = (rows[shown], columns[shown]), local[shown, 2]
        self._owners = np.flatnonzero(shown) // len(_HEIGHTS_M)
        self._unknown: Any = self._open

    def nearest(self, cells: Array, since_s: float, robot: Array) -> Array:
        """Take in a frame. Gives the unknown place nearest to the robot in each direction.

        They are upright rows of `Shapes`, the nearest first.
        """
        if not (self._open.any() and len(robot)):
            return np.zeros((0, COLUMNS))
        hidden = self._open.copy()
        hidden.flat[self._owners[cells[self._pixels] > self._depths_m]] = False
        hiding = ndimage.binary_opening(hidden, _BODY)
        steps = min(math.ceil(_RUNNING_M_S * max(since_s, 0.0) / SPACING_M), len(hiding))
        reached = ndimage.maximum_filter(self._unknown, 2 * steps + 1)
        regions, _ = ndimage.label(hiding)
        self._unknown = hiding & np.isin(regions, regions[reached & hiding])
        flat = robot.copy()
        flat[:, [AT_A + 2, AT_B + 2]] = 0.0
        # The robot may stand within such a region, so its rim alone would not do.
        places, sectors = self._places[self._unknown], self._sectors[self._unknown]
        near = np.hypot(*places[:, :2].T) < np.abs(flat[:, :6]).max() * math.sqrt(2) + SPACING_M
        near |= ~ndimage.binary_erosion(self._unknown)[self._unknown]
        order = np.flatnonzero(near)[gaps(places[near], flat).min(axis=1).argsort(kind="stable")]
        chosen = order[np.sort(np.unique(sectors[order], return_index=True)[1])]
        rows = np.zeros((len(chosen), COLUMNS))
        rows[:, END_A] = places[chosen] + (0, 0, _FEET_M)
        rows[:, END_B] = places[chosen] + (0, 0, _HEAD_M)
        rows[:, RADIUS] = 2 * SPACING_M  # a body's edge may be so far beyond its last place
        return rows
