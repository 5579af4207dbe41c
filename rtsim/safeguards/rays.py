"""Rays cast at capsules and at triangles."""

import math
from typing import Any, NamedTuple

import numpy as np

from rtsim.capsules import AT_A, AT_B, RADIUS
from rtsim.hazards.vectors import Vector, cross, dot, mix, norm, read, sub, times
from rtsim.kernels import kernel
from rtsim.sensing import Array

NOTHING = -1

_BLOCK = 12
"""Triangles in a block: as many as a box has."""
_FLUSH_M = 1e-3
"""A ray that starts on a surface is not stopped by it."""


class Obstacles(NamedTuple):
    """A scene's fixed triangles, with the bounds of each block of them."""

    triangles: Array
    bounds: Array


def obstacles_of(triangles: Array) -> Obstacles:
    """Triangles x corners x 3, made ready for `cast_at_obstacles`."""
    starts, bounds = np.arange(0, len(triangles), _BLOCK), np.zeros((0, 6))
    if len(starts):
        lowest = np.minimum.reduceat(triangles.min(axis=1), starts) - _FLUSH_M
        bounds = np.hstack([lowest, np.maximum.reduceat(triangles.max(axis=1), starts) + _FLUSH_M])
    return Obstacles(np.ascontiguousarray(triangles, float), bounds)


def cast_at_obstacles(rays: Array, lengths: Any, obstacles: Obstacles) -> Array:
    """How far each ray gets, of its length. A ray is a row of an origin and a unit direction."""
    reached = np.full(len(rays), lengths, float)
    _cast_at_triangles(rays, obstacles.triangles, obstacles.bounds, reached)
    return reached


def is_inside(point: Array, obstacles: Obstacles) -> bool:
    """Whether the first face above a point, or to one of its sides, is met from behind."""
    triangles = obstacles.triangles
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    for axis, way in enumerate(np.eye(3)):
        ray = np.concatenate([point, way])[None]
        leaves, enters = (
            cast_at_obstacles(ray, math.inf, obstacles_of(triangles[side * normals[:, axis] > 0]))
            for side in (1, -1)
        )
        if leaves[0] < enters[0]:
            return True
    return False


def cast_at_capsules(rays: Array, lengths: Any, capsules: Array) -> tuple[Array, Any]:
    """How far each ray gets, of its length, and which row of `capsules` stops it, or `NOTHING`."""
    reached, struck = np.full(len(rays), lengths, float), np.full(len(rays), NOTHING)
    _cast_at_capsules(rays, capsules, reached, struck)
    return reached, struck


@kernel
def _cast_at_triangles(rays: Array, triangles: Array, bounds: Array, reached: Array) -> None:
    for ray in range(len(rays)):
        origin, way = read(rays[ray], 0), read(rays[ray], 3)
        for block in range(len(bounds)):
            if _meets_box(origin, way, reached[ray], bounds[block]):
                for index in range(block * _BLOCK, min((block + 1) * _BLOCK, len(triangles))):
                    reached[ray] = min(reached[ray], to_triangle(origin, way, triangles[index]))


@kernel
def _meets_box(origin: Vector, way: Vector, length: float, box: Array) -> bool:
    enters, leaves = 0.0, length
    for axis in range(3):
        low, high = box[axis] - origin[axis], box[3 + axis] - origin[axis]
        if way[axis] != 0.0:
            enters = max(enters, min(low / way[axis], high / way[axis]))
            leaves = min(leaves, max(low / way[axis], high / way[axis]))
        elif low > 0.0 or high < 0.0:
            return False
    return enters <= leaves


@kernel
def to_triangle(origin: Vector, way: Vector, corners: Array) -> float:
    """The distance along a ray to either side of a triangle, by Möller and Trumbore's method."""
    first = read(corners[0], 0)
    side, other = sub(read(corners[1], 0), first), sub(read(corners[2], 0), first)
    normal, offset = cross(way, other), sub(origin, first)
    volume = dot(side, normal)
    if abs(volume) < 1e-14:
        return math.inf
    turned = cross(offset, side)
    u, v = dot(offset, normal) / volume, dot(way, turned) / volume
    distance = dot(other, turned) / volume
    within = u >= -1e-9 and v >= -1e-9 and u + v <= 1 + 1e-9
    return distance if within and distance > _FLUSH_M else math.inf


@kernel
def _cast_at_capsules(rays: Array, capsules: Array, reached: Array, struck: Any) -> None:
    for index in range(len(capsules)):
        a, b = read(capsules[index], AT_A), read(capsules[index], AT_B)
        middle, bound = mix(a, b, 0.5), norm(sub(b, a)) / 2 + capsules[index, RADIUS] + _FLUSH_M
        for ray in range(len(rays)):
            origin, way = read(rays[ray], 0), read(rays[ray], 3)
            aside = cross(sub(middle, origin), way)
            if dot(aside, aside) > bound * bound * dot(way, way):
                continue  # it misses a ball round the capsule, as most of a scanner's beams do
            distance = _to_capsule(origin, way, a, b, capsules[index, RADIUS])
            if distance < reached[ray]:
                reached[ray], struck[ray] = distance, index


@kernel
def _to_capsule(origin: Vector, way: Vector, a: Vector, b: Vector, radius: float) -> float:
    """The distance along a ray to a capsule: 0 from inside it."""
    offset, axis = sub(origin, a), sub(b, a)
    nearest = min(_to_tube(offset, way, radius), _to_tube(sub(origin, b), way, radius))
    squared = dot(axis, axis)
    if squared > 1e-18:
        start, rate = dot(offset, axis) / squared, dot(way, axis) / squared
        distance = _to_tube(sub(offset, times(axis, start)), sub(way, times(axis, rate)), radius)
        if distance < nearest and 0.0 <= start + rate * distance <= 1.0:
            return distance
    return nearest


@kernel
def _to_tube(offset: Vector, way: Vector, radius: float) -> float:
    """The least t at which `offset + t way` is within `radius` of zero.

    That is the distance to a ball; or, with an axis taken out of both vectors, to a cylinder.
    """
    outside, closing = dot(offset, offset) - radius * radius, -dot(offset, way)
    if outside <= 0.0:
        return 0.0
    discriminant = closing * closing - dot(way, way) * outside
    if closing <= 0.0 or discriminant < 0.0:
        return math.inf
    return outside / (closing + math.sqrt(discriminant))
