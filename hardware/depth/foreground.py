"""Which cells of a frame are something new, and which of those belong together."""

import math
from typing import Any, NamedTuple

import numpy as np

from hardware.depth.calibration import Calibration
from rtsim.capsules import RADIUS
from rtsim.hazards.geometry import Segment, nearest, segment
from rtsim.hazards.vectors import add, dot, mix, norm, read, sub, times
from rtsim.kernels import entry_kernel, kernel
from rtsim.sensing import Array

SIGMAS = 3.5
"""A reading may be this many standard deviations from the surface that gave it."""

SLACK_M = 0.015
"""A margin for the calibration's error, and for how a stereo camera fattens what is in front."""

RANGE_M = 3.0
"""Anything farther than this from the arm's base is left alone, and that space is unknown."""

REACH = (0.0, 0.0, 0.33, 1.0)
"""The ball that must be in sight: its centre and radius."""

SMALLEST_M2, FEWEST_CELLS = 12e-4, 8
"""The least that a thing is: about the face of a matchbox, or two fingers, and so many cells."""

_TABLE_M = 0.02
_BALLS_WITHIN_M = 0.16
_SUPPORT = 4
"""Of its eight neighbours, so many must lie on a cell's surface. A flying pixel has two at most."""
_STEEPEST = 4.0
"""A surface may recede by this many cell widths from one cell to the next."""


class Background(NamedTuple):
    """What stays the same from frame to frame. Each array has an entry for each cell."""

    eye: Array
    rays: Array
    """The lines of sight in the base frame, for a depth of one."""
    nearer: Array
    """A reading under this is in front of the standing scene."""
    farther: Array
    """A reading over this is behind it."""
    enters: Array
    """The depth at which a line of sight enters the arm's reach; NaN if it is not watched."""
    noise: float
    cell: float
    """A cell's width at a depth of one."""


def view_of(calibration: Calibration) -> Background:
    """The background that a calibration gives."""
    lens, pose, noise = calibration.lens.halved(), calibration.pose, calibration.noise
    eye, rays, scene = pose[:3, 3].copy(), lens.rays() @ pose[:3, :3].T, calibration.scene
    # An edge's cells flicker between its two sides, so each takes its neighbours into account.
    low, high = -_spread(np.where(scene > 0, -scene, -np.inf)), _spread(scene)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Where the scene gave no reading, the table is known all the same.
        table = (_TABLE_M - eye[2]) / rays[..., 2]
        low = np.where(np.isinf(low) & (table > 0), table, low)
        nearer = np.where(np.isinf(low), np.inf, low - SIGMAS * noise * low**2 - SLACK_M / 2)
        offset, length = np.subtract(REACH[:3], eye), (rays**2).sum(axis=-1)
        closest = rays @ offset / length
        half = np.sqrt(closest**2 - (offset @ offset - REACH[3] ** 2) / length)
    enters = np.maximum(closest - half, 0.0)
    enters[~((scene > enters) & (closest + half > 0))] = np.nan
    farther = high + SIGMAS * noise * high**2 + 2 * SLACK_M
    return Background(eye, rays, nearer, farther, enters, noise, 1 / lens.fx)


def _spread(values: Array) -> Array:
    """The greatest of each entry and its eight neighbours."""
    padded, (height, width) = np.pad(values, 1, mode="edge"), values.shape
    return np.max([padded[i : i + height, j : j + width] for i in range(3) for j in range(3)], 0)


@kernel
def _least_gap(span: Segment, capsules: Array, within: float) -> float:
    """The least gap from a span to the capsules that are `within` reach of its middle."""
    least, middle = math.inf, mix(span[0], span[1], 0.5)
    for capsule in capsules:
        a, b = segment(capsule)
        away, axis = sub(middle, a), sub(b, a)
        share = min(max(dot(away, axis) / (dot(axis, axis) + 1e-18), 0.0), 1.0)
        away = sub(away, times(axis, share))
        if dot(away, away) < (capsule[RADIUS] + within) ** 2:
            least = min(least, nearest(span, (a, b))[0] - capsule[RADIUS])
            if least <= 0.0:
                break
    return least


@entry_kernel
def near(points: Array, capsules: Array, within_m: float) -> Any:
    """Whether each point is so near any of the capsules."""
    found = np.empty(len(points), np.bool_)
    for n in range(len(points)):
        point = read(points[n], 0)
        found[n] = _least_gap((point, point), capsules, within_m) < within_m
    return found


@kernel
def sift(view: Background, cells: Array, mask: Array, balls: int, new: Array) -> tuple[int, int]:
    """Fill `new` with the depths of what is neither the standing scene nor within `mask`.

    Its last rows are so many `balls`, which all lie near the rest. Returns how many watched cells
    are hidden, and how many see through the standing scene.
    """
    hidden = through = 0
    eye = read(view.eye, 0)
    for i in range(cells.shape[0]):
        for j in range(cells.shape[1]):
            depth, enters = cells[i, j], view.enters[i, j]
            new[i, j] = 0.0
            if enters >= 0.0:
                hidden += depth <= enters
                through += depth > view.farther[i, j]
            if not 0.0 < depth < view.nearer[i, j]:
                continue
            ray, doubt = read(view.rays[i, j], 0), SIGMAS * view.noise * depth * depth
            if norm(add(eye, times(ray, depth))) > RANGE_M:
                continue
            # Noise lies along the line of sight, so the mask need not be any wider for it.
            span = add(eye, times(ray, depth - doubt)), add(eye, times(ray, depth + doubt))
            least = _least_gap(span, mask[: len(mask) - balls], _BALLS_WITHIN_M + doubt)
            if 0.0 < least < _BALLS_WITHIN_M:
                least = _least_gap(span, mask[len(mask) - balls :], doubt)
            if least > 0.0:
                new[i, j] = depth
    return hidden, through


@kernel
def _step(view: Background, depth: float) -> float:
    """The most that two neighbouring cells of one surface differ by."""
    return depth * (_STEEPEST * view.cell + math.sqrt(2) * 2 * view.noise * depth)


@kernel
def drop_strays(view: Background, new: Array, kept: Array) -> None:
    """Copy the cells that lie on a surface, and not those that hang between two."""
    height, width = new.shape
    for i in range(height):
        for j in range(width):
            depth, near = new[i, j], -1
            if depth > 0.0:
                step = _step(view, depth)
                for k in range(max(i - 1, 0), min(i + 2, height)):
                    for m in range(max(j - 1, 0), min(j + 2, width)):
                        near += new[k, m] > 0.0 and abs(new[k, m] - depth) < step
            kept[i, j] = depth if near >= _SUPPORT else 0.0


@kernel
def gather(view: Background, kept: Array, least_m2: float, points: Array, ends: Any) -> int:
    """Use `kept` up, and list its points thing by thing, leaving out any smaller than `least_m2`.

    Thing n's points stop at `ends[n]`. Returns how many things there are.
    """
    height, width = kept.shape
    things = done = 0
    for seed in range(height * width):
        if kept[seed // width, seed % width] == 0.0:
            continue
        # The list is its own queue: an entry is a cell and its depth until its turn comes.
        points[done, 0], points[done, 1] = seed, kept[seed // width, seed % width]
        kept[seed // width, seed % width] = 0.0
        turn, count, area = done, done + 1, 0.0
        while turn < count:
            cell, depth = int(points[turn, 0]), points[turn, 1]
            i, j = cell // width, cell % width
            step = 2 * _step(view, depth)
            for k in range(max(i - 2, 0), min(i + 3, height)):  # across a hole one cell wide
                for m in range(max(j - 2, 0), min(j + 3, width)):
                    if kept[k, m] > 0.0 and abs(kept[k, m] - depth) < step:
                        points[count, 0], points[count, 1] = k * width + m, kept[k, m]
                        kept[k, m], count = 0.0, count + 1
            for axis in range(3):
                points[turn, axis] = view.eye[axis] + depth * view.rays[i, j, axis]
            turn, area = turn + 1, area + (depth * view.cell) ** 2
        if area >= least_m2 and count - done >= FEWEST_CELLS:
            ends[things], things, done = count, things + 1, count
    return things
