"""Capsules that enclose a surface, as tightly as a few of them can.

A capsule is convex, so it holds a triangle whose corners it holds. The search for the least volume
runs on a thinned sample; then every triangle goes to the capsule that suits it best, which grows
to hold it. So the search decides only how tight the fit is, and never whether it encloses.
"""

import math
from typing import Any

import numpy as np

from rtsim.compiled import entry_kernel, kernel
from rtsim.hazards.geometry import nearest, segment
from rtsim.hazards.vectors import Vector, add, dot, read, sub, times, write
from rtsim.sensing import Array

_CELLS = 32
"""The surface is sampled, and its triangles are cut, at this fraction of its diagonal."""
_CUTS = (0.15, 0.25, 0.35, 0.5, 0.65, 0.75, 0.85)
_WORTH_A_CAPSULE = 0.02
"""The share of the volume that one more must save."""
_ROUNDS = 4
_CENTRING_STEPS = 48
_ROUNDING_M = 1e-6


def enclose(triangles: Array, most: int) -> Array:
    """Up to `most` rows of a, b and radius. Each triangle lies wholly inside one of them."""
    cell = max(math.hypot(*np.ptp(triangles, axis=(0, 1))), _ROUNDING_M) / _CELLS
    triangles = _divided(triangles, cell)
    corners = triangles.reshape(-1, 3)
    cubes = ((corners - corners.min(axis=0)) / cell * 2).astype(np.int64)
    _, chosen = np.unique(cubes @ (1 << 20, 1 << 10, 1), return_index=True)
    capsules = _search(corners[chosen], most)
    # The sample misses the outermost corners, so each capsule is fitted again to all its own.
    owners = _owners(triangles, capsules)
    groups = [(triangles[owners == k].reshape(-1, 3), capsules[k]) for k in np.unique(owners)]
    capsules = np.array([_around(points, _axis(row, points)) for points, row in groups])
    capsules[:, 6] += _ROUNDING_M
    return capsules


def volume(capsules: Array) -> float:
    """Overlaps count twice."""
    rows = np.atleast_2d(capsules)
    lengths, radii = np.linalg.norm(rows[:, 3:6] - rows[:, :3], axis=1), rows[:, 6]
    return float(math.pi * radii**2 @ (lengths + 4 / 3 * radii))


def _divided(triangles: Array, longest: float) -> Array:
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
    groups, best = [points], _tightest(points, polish=True)[None]
    for _ in range(most - 1):
        cuts = [_best_cut(group) for group in groups]
        index = int(np.argmax([gain for gain, _ in cuts]))
        groups[index : index + 1] = cuts[index][1]
        capsules = np.array([_tightest(group, polish=True) for group in groups])
        for _ in range(_ROUNDS):
            owners = _owners(points[:, None].copy(), capsules)
            moved = [points[owners == k] for k in np.unique(owners)]
            refitted = np.array([_tightest(group, polish=True) for group in moved])
            if volume(refitted) >= volume(capsules):
                break
            groups, capsules = moved, refitted
        # One cut may lose and the next win, as on a dumbbell, so the search goes on regardless.
        if volume(capsules) < volume(best) * (1 - _WORTH_A_CAPSULE) ** (len(capsules) - len(best)):
            best = capsules
    return best


def _best_cut(points: Array) -> tuple[float, list[Array]]:
    least, halves = math.inf, [points]
    for axis in _axes(points):
        along = points @ axis
        for share in _CUTS:
            below = along < along.min() + share * np.ptp(along)
            if below.any() and not below.all():
                pair = [points[below], points[~below]]
                if (total := volume(np.array([_tightest(half) for half in pair]))) < least:
                    least, halves = total, pair
    return volume(_tightest(points)) - least, halves


def _axes(points: Array) -> Array:
    """The principal ones, longest first, and the frame's own, along which parts are often drawn."""
    centred = points - points.mean(axis=0)
    return np.concatenate([np.linalg.eigh(centred.T @ centred)[1].T[::-1], np.eye(3)])


def _axis(capsule: Array, points: Array) -> Array:
    along = capsule[3:6] - capsule[:3]
    return along if along.any() else _axes(points)[0]


def _tightest(points: Array, polish: bool = False) -> Array:
    axes = _axes(points)
    best = min((_around(points, axis) for axis in axes[[0, 3, 4, 5]]), key=volume)
    for step in (0.2, 0.1, 0.05, 0.025) * polish:
        axis = _axis(best, points)
        tilted = axis / math.hypot(*axis) + step * np.concatenate([axes[:3], -axes[:3]])
        best = min([best, *(_around(points, other) for other in tilted)], key=volume)
    return best


def _around(points: Array, axis: Array) -> Array:
    capsule = np.empty(7)
    x, y, z = (axis / math.hypot(*axis)).tolist()
    _fit_along(np.ascontiguousarray(points), (x, y, z), capsule)
    return capsule


@kernel
def _fit_along(points: Array, axis: Vector, capsule: Array) -> None:
    """The capsule along `axis` that holds `points` in the least volume."""
    # Badoiu and Clarkson: ever shorter steps towards the farthest point find the least circle.
    centre, best, thinnest = read(points[0]), read(points[0]), math.inf
    for step in range(_CENTRING_STEPS):
        farthest, towards = -1.0, centre
        for point in points:
            offset = sub(read(point), centre)
            across = sub(offset, times(axis, dot(offset, axis)))
            if dot(across, across) > farthest:
                farthest, towards = dot(across, across), across
        if farthest < thinnest:
            thinnest, best = farthest, centre
        centre = add(centre, times(towards, 1 / (step + 2)))
    # A fatter capsule has deeper caps, and so can be shorter.
    least = math.inf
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
        if radius**2 * (high - low + 4 / 3 * radius) < least:
            least = radius**2 * (high - low + 4 / 3 * radius)
            write(capsule, 0, add(best, times(axis, low)))
            write(capsule, 3, add(best, times(axis, high)))
            capsule[6] = radius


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
                outside = max(outside, distance - capsules[owner, 6])
            if outside < least:
                least, owners[index] = outside, owner
    return owners
