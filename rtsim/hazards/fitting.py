"""Capsules that enclose a surface, as tightly as a few of them can.

A capsule is convex, so it holds a triangle whose corners it holds. The search for the least volume
runs on a thinned sample; then every triangle goes to the capsule that suits it best, which grows
to hold it. So the search decides only how tight the fit is, and never whether it encloses.
"""

import math
from typing import Any

import numpy as np

from rtsim.arithmetic import eigen, inner, product
from rtsim.capsules import AT_A, AT_B, END_A, END_B, RADIUS
from rtsim.hazards.geometry import nearest, segment
from rtsim.hazards.vectors import Vector, add, dot, read, sub, times, unit, write
from rtsim.kernels import entry_kernel, kernel
from rtsim.sensing import Array

_CELLS = 36
"""The surface is sampled, and its triangles are cut, at this fraction of its diagonal."""
_CUTS = np.array([0.15, 0.3, 0.5, 0.7, 0.85])
_ENOUGH_TO_CUT = 250
_FRAME = np.eye(3)
_WORTH_A_CAPSULE = 0.04
"""The share of the volume that one more must save."""
_ROUNDS = 3
_CENTRING_STEPS = 48
_ROUNDING_M = 1e-6


def enclose(triangles: Array, most: int) -> Array:
    """Up to `most` rows of a, b and radius. Each triangle lies wholly inside one of them."""
    cell = max(math.hypot(*np.ptp(triangles, axis=(0, 1))), _ROUNDING_M) / _CELLS
    triangles = divided(triangles, cell)
    corners = triangles.reshape(-1, 3)
    cubes = ((corners - corners.min(axis=0)) / cell).astype(np.int64)
    _, chosen = np.unique((cubes << (20, 10, 0)).sum(axis=1), return_index=True)
    capsules = _search(corners[chosen], most)
    # The sample misses the outermost corners, so each capsule is fitted again to all its own.
    owners = _owners(triangles, capsules)
    for owner, capsule in enumerate(capsules):
        if (own := owners == owner).any():
            _fit(triangles[own].reshape(-1, 3), np.array([_axis(capsule)]), capsule)
    capsules = capsules[np.unique(owners)]
    capsules[:, RADIUS] += _ROUNDING_M
    return capsules


def volume(capsules: Array) -> float:
    """Overlaps count twice."""
    rows = np.atleast_2d(capsules)
    lengths, radii = np.linalg.norm(rows[:, END_B] - rows[:, END_A], axis=1), rows[:, RADIUS]
    return math.pi * inner(radii**2, lengths + 4 / 3 * radii)


def divided(triangles: Array, longest: float) -> Array:
    """The same surface, facing the same way, with no edge over `longest`."""
    done = []
    while len(triangles):
        edges = np.linalg.norm(triangles - np.roll(triangles, -1, axis=1), axis=2)
        long = edges.max(axis=1) > longest
        done.append(triangles[~long])
        order = (edges[long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[long], order[:, :, None], axis=1).swapaxes(0, 1)
        middle = (a + b) / 2
        triangles = np.concatenate([np.stack([a, middle, c], 1), np.stack([middle, b, c], 1)])
    return np.concatenate(done)


def _search(points: Array, most: int) -> Array:
    """Cut the group in two that gains most by it, and let the points change sides; repeat."""
    groups, best = [points], _tightest(points)[None]
    for _ in range(most - 1):
        cuts = [_best_cut(group) for group in groups]
        index = int(np.argmax([gain for gain, _ in cuts]))
        groups[index : index + 1] = cuts[index][1]
        capsules = np.array([_tightest(group) for group in groups])
        for _ in range(_ROUNDS):
            owners = _owners(points[:, None].copy(), capsules)
            moved = [points[owners == k] for k in np.unique(owners)]
            refitted = np.array([_tightest(group) for group in moved])
            if volume(refitted) >= volume(capsules):
                break
            groups, capsules = moved, refitted
        # One cut may lose and the next win, as on a dumbbell, so the search goes on regardless.
        if volume(capsules) < volume(best) * (1 - _WORTH_A_CAPSULE) ** (len(capsules) - len(best)):
            best = capsules
    return best


def _best_cut(points: Array) -> tuple[float, list[Array]]:
    """The volume that the best of a few plane cuts saves, and the two groups that it leaves."""
    few, capsule = points[:: 1 + len(points) // _ENOUGH_TO_CUT].copy(), np.empty(7)
    axes, least, halves = _axes(few), math.inf, [points]
    for axis in axes:
        along = product(few, axis)
        for plane in along.min() + _CUTS * np.ptp(along):
            below = along < plane
            if below.any() and not below.all():
                total = sum(_fit(half, _axes(half), capsule) for half in (few[below], few[~below]))
                if total < least:
                    below = product(points, axis) < plane
                    least, halves = total, [points[below], points[~below]]
    return _fit(few, axes, capsule) - least, [half for half in halves if len(half)]


def _axes(points: Array) -> Array:
    """The principal ones, longest first, and the frame's own, along which parts are often drawn."""
    centred = points - points.mean(axis=0)
    return np.array([*eigen(product(centred.T, centred))[1].T[::-1], *_FRAME])


def _tightest(points: Array) -> Array:
    axes, capsule = _axes(points), np.empty(7)
    _fit(points, axes, capsule)
    for step in (0.2, 0.1, 0.05, 0.025):
        _fit(points, _axis(capsule) + step * np.array([(0, 0, 0), *axes[:3], *-axes[:3]]), capsule)
    return capsule


def _axis(capsule: Array) -> Array:
    along = capsule[END_B] - capsule[END_A]
    return along / math.hypot(*along) if along.any() else _FRAME[2]


@entry_kernel
def _fit(points: Array, axes: Array, capsule: Array) -> float:
    """Write the least capsule that holds `points` along any of `axes`, and return its volume."""
    least, columns, squares = math.inf, np.empty((3, len(points))), np.empty(len(points))
    for index in range(len(points)):
        columns[0, index], columns[1, index], columns[2, index] = read(points[index])
    for row in axes:
        axis = unit(read(row))
        circle = _least_circle(columns, axis, squares, squares.view(np.int64))
        least = _fit_along(points, axis, circle, least, capsule)
    return least


@kernel
def _least_circle(columns: Array, axis: Vector, squares: Array, bits: Any) -> tuple[Vector, float]:
    """The centre and squared radius of about the least circle round the points, seen along `axis`.

    The loops are written for vector instructions: the points are in `columns`, and `squares` are
    compared by their `bits`, which have the same order.
    """
    # Badoiu and Clarkson: ever shorter steps towards the farthest point find the least circle.
    centre = best = columns[0, 0], columns[1, 0], columns[2, 0]
    thinnest = math.inf
    for step in range(_CENTRING_STEPS):
        for index in range(len(squares)):
            across = _across(columns, index, centre, axis)
            squares[index] = dot(across, across)
        most, farthest = bits[0], 0
        for index in range(len(bits)):
            most = max(most, bits[index])
        while bits[farthest] != most:
            farthest += 1
        if squares[farthest] < thinnest:
            thinnest, best = squares[farthest], centre
        centre = add(centre, times(_across(columns, farthest, centre, axis), 1 / (step + 2)))
    return best, thinnest


@kernel
def _across(columns: Array, index: int, centre: Vector, axis: Vector) -> Vector:
    offset = sub((columns[0, index], columns[1, index], columns[2, index]), centre)
    return sub(offset, times(axis, dot(offset, axis)))


@kernel
def _fit_along(
    points: Array, axis: Vector, circle: tuple[Vector, float], least: float, capsule: Array
) -> float:
    best, thinnest = circle
    # A fatter capsule has deeper caps, and so can be shorter.
    for step in range(9):
        radius = math.sqrt(thinnest) * (1 + step**2 / 100)
        low, high = math.inf, -math.inf
        for point in points:
            offset = sub(read(point), best)
            along = dot(offset, axis)
            cap = math.sqrt(max(radius**2 - dot(offset, offset) + along**2, 0.0))
            low, high = min(low, along + cap), max(high, along - cap)
        if low > high:
            low = high = (low + high) / 2
        size = math.pi * radius**2 * (high - low + 4 / 3 * radius)
        if size < least:
            least = size
            write(capsule, AT_A, add(best, times(axis, low)))
            write(capsule, AT_B, add(best, times(axis, high)))
            capsule[RADIUS] = radius
    return least


@entry_kernel
def _owners(patches: Array, capsules: Array) -> Any:
    """For each patch of points: the capsule that it lies deepest in, or least far outside."""
    owners = np.zeros(len(patches), np.int64)
    for index in range(len(patches)):
        least = math.inf
        for owner in range(len(capsules)):
            outside = -math.inf
            for point in patches[index]:
                distance = nearest((read(point), read(point)), segment(capsules[owner]))[0]
                outside = max(outside, distance - capsules[owner, RADIUS])
            if outside < least:
                least, owners[index] = outside, owner
    return owners
