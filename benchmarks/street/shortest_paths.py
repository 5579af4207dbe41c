"""Shortest ways on foot, through a visibility graph of the corners of what is in the way."""

import functools
import math
from typing import NamedTuple

import numpy as np

from benchmarks.street.geometry import FlatCapsule, Point
from benchmarks.street.layout import StreetLayout
from rtsim.arithmetic import on_circle
from rtsim.errors import InputError
from rtsim.hazards.geometry import nearest
from rtsim.kernels import kernel
from rtsim.sensing import Array

_SIDES, _RING_POINTS = 8, 48
_STAND_OFF = 0.002
_BERTH = 0.15
"""A path keeps this clear of everything: whole steps cannot thread a narrower gap."""
_BACKING_OUT = 1.5
"""What is added for a place nearer than that, from which the first step may have to be back."""
_DETOUR = 12.0
"""Corners that would lengthen a leg by more are tried only if no way is found without them."""


class Obstacles(NamedTuple):
    """What a walk must go round: boxes, and flat capsules grown by the agent's radius."""

    capsules: Array
    boxes: Array


class ShortestPaths:
    """Distances to each subgoal, by the shortest way that meets no solid, patch or open road."""

    def __init__(self, layout: StreetLayout, loose: tuple[FlatCapsule, ...]) -> None:
        """`loose` are the movable objects, and the movers that have stopped for good."""
        self._route, self.loose = layout.route, loose
        grown = [shape._replace(radius=shape.radius + layout.radius) for shape in loose]
        self._obstacles = _obstacles(layout, [*grown, *(patch.shape for patch in layout.patches)])
        self._obstacles.capsules[:, 4] += _BERTH
        self._corners = _corners(self._obstacles)
        self._fields: dict[int, Array] = {}
        self._left = functools.lru_cache(maxsize=64)(self._find_left)

    def gain(self, start: Point, reached: int, end: Point, then_reached: int) -> float:
        """The progress from `start`, with `reached` subgoals behind, to `end`."""
        legs = 0.0
        for leg in range(reached + 1, then_reached + 1):
            legs += self._left(self._route[leg], leg)
        return self._left(start, reached) + legs - self._left(end, then_reached)

    def _find_left(self, point: Point, leg: int) -> float:
        """The distance left of one leg. From where no way is known, it is the straight line's."""
        if leg == len(self._route) - 1:
            return 0.0
        start, goal = self._route[leg : leg + 2]
        if leg not in self._fields:
            sources = np.array([[*goal, 0.0]])
            self._fields[leg] = _field(self._obstacles, self._corners, sources, start)
        found = _through(*self._obstacles, self._fields[leg], *point)
        nook = 0.0 if _clear(*self._obstacles, *point, *point, False) else _BACKING_OUT
        return (found if found < math.inf else math.dist(point, goal)) + nook


def corner_distance(layout: StreetLayout, radius: float) -> float:
    """How far from a disc's centre a way round it turns."""
    return (radius + layout.radius + _BERTH + _STAND_OFF) / math.cos(math.pi / _SIDES)


def shortest_legal(layout: StreetLayout) -> float:
    """The shortest walk in metres that reaches each subgoal, clear of solids and open road."""
    obstacles = _obstacles(layout, [])
    corners, route = _corners(obstacles), layout.route
    angles = np.arange(_RING_POINTS) * math.tau / _RING_POINTS
    ring = layout.reach * on_circle(angles)
    # Forwards, so that each stop is a place with the least walk that gets there.
    stops = np.array([[*route[0], 0.0]])
    for number, goal in enumerate(route[1:], start=2):
        places = _free(obstacles, np.vstack([goal, goal + ring]))
        field = _field(obstacles, corners, stops, goal)
        walks = np.array([_through(*obstacles, field, x, y) for x, y in places])
        there = stops[np.hypot(*(stops[:, :2] - goal).T) <= layout.reach]
        stops = np.vstack([there, np.column_stack([places, walks])[np.isfinite(walks)]])
        if not len(stops):
            raise InputError(
                f"route: no legal way leads to point {number}; add a crossing or a gap"
            )
    return float(stops[:, 2].min())


def _obstacles(layout: StreetLayout, more: list[FlatCapsule]) -> Obstacles:
    rows = [(*thing.shape[:4], thing.shape.radius + layout.radius) for thing in layout.solids]
    rows += more
    return Obstacles(np.array(rows).reshape(-1, 5), np.array(layout.carriageway).reshape(-1, 4))


def _corners(obstacles: Obstacles) -> Array:
    """The corners of each box, and of a polygon around each end of each capsule."""
    capsules, boxes = obstacles
    ends = np.unique(np.vstack([capsules[:, [0, 1, 4]], capsules[:, 2:]]), axis=0)
    angles = (np.arange(_SIDES) + 0.5) * math.tau / _SIDES
    polygon = on_circle(angles) / math.cos(math.pi / _SIDES)
    around = ends[:, None, :2] + (ends[:, 2, None, None] + _STAND_OFF) * polygon
    grown = boxes + _STAND_OFF * np.array([-1, -1, 1, 1])
    square = grown[:, [0, 1, 2, 1, 2, 3, 0, 3]]
    return _free(obstacles, np.vstack([around.reshape(-1, 2), square.reshape(-1, 2)]))


def _free(obstacles: Obstacles, places: Array) -> Array:
    free = np.zeros(len(places), bool)
    _mark_free(*obstacles, places, free)
    return places[free]


@kernel
def _mark_free(capsules: Array, boxes: Array, places: Array, free: Array) -> None:
    for index in range(len(places)):
        x, y = places[index, 0], places[index, 1]
        free[index] = _clear(capsules, boxes, x, y, x, y, False)


def _field(obstacles: Obstacles, corners: Array, sources: Array, target: Point) -> Array:
    """Rows of x, y and the distance from the best of `sources`, which are rows of the same."""
    a, b = sources[0, :2], target
    detours = np.hypot(*(corners - a).T) + np.hypot(*(corners - b).T) - math.dist(a, b)
    for tried in (corners[detours <= _DETOUR], corners):
        nodes = np.vstack([sources, np.column_stack([tried, np.full(len(tried), math.inf)])])
        _spread(*_among(obstacles, nodes), nodes, np.zeros(len(nodes), bool))
        nodes = nodes[np.argsort(nodes[:, 2], kind="stable")]
        if _through(*obstacles, nodes, *b) <= sources[0, 2] + math.dist(a, b) + _DETOUR / 2:
            break
    return nodes


def _among(obstacles: Obstacles, nodes: Array) -> Obstacles:
    """The obstacles that could lie between two of the nodes."""
    (capsules, boxes), low, high = obstacles, nodes[:, :2].min(axis=0), nodes[:, :2].max(axis=0)
    a, b, radius = capsules[:, :2], capsules[:, 2:4], capsules[:, 4:]
    near = (np.minimum(a, b) - radius <= high) & (np.maximum(a, b) + radius >= low)
    return Obstacles(capsules[near.all(axis=1)], boxes)


@kernel
def _spread(capsules: Array, boxes: Array, nodes: Array, settled: Array) -> None:
    """Dijkstra's algorithm. An edge is tested only when it would be an improvement."""
    for _ in range(len(nodes)):
        best, least = -1, math.inf
        for index in range(len(nodes)):
            if not settled[index] and nodes[index, 2] < least:
                best, least = index, nodes[index, 2]
        if best < 0:
            return
        settled[best] = True
        x, y = nodes[best, 0], nodes[best, 1]
        for node in nodes:
            walk = least + math.sqrt((node[0] - x) ** 2 + (node[1] - y) ** 2)
            if walk < node[2] and _clear(capsules, boxes, x, y, node[0], node[1], True):
                node[2] = walk


@kernel
def _through(capsules: Array, boxes: Array, nodes: Array, x: float, y: float) -> float:
    least = math.inf
    for node in nodes:
        walk = node[2] + math.sqrt((node[0] - x) ** 2 + (node[1] - y) ** 2)
        if walk < least and _clear(capsules, boxes, x, y, node[0], node[1], True):
            least = walk
    return least


@kernel
def _clear(
    capsules: Array, boxes: Array, x: float, y: float, to_x: float, to_y: float, escapes: bool
) -> bool:
    """Whether a line meets nothing. With `escapes`, an end may be in something, at its deepest."""
    west, east, south, north = min(x, to_x), max(x, to_x), min(y, to_y), max(y, to_y)
    start, end = (x, y, 0.0), (to_x, to_y, 0.0)
    for row in capsules:
        reach = row[4] - 1e-6
        if min(row[0], row[2]) - reach > east or max(row[0], row[2]) + reach < west:
            continue
        if min(row[1], row[3]) - reach > north or max(row[1], row[3]) + reach < south:
            continue
        axis = ((row[0], row[1], 0.0), (row[2], row[3], 0.0))
        apart = nearest((start, end), axis)[0]
        if apart < reach and escapes:
            reach = min(nearest((start, start), axis)[0], nearest((end, end), axis)[0]) - 1e-6
        if apart < reach:
            return False
    for box in boxes:
        if box[0] > east or box[2] < west or box[1] > north or box[3] < south:
            continue
        # The line misses the box if the box's centre is farther from it than any corner reaches.
        dx, dy = to_x - x, to_y - y
        aside = ((box[0] + box[2]) / 2 - x) * dy - ((box[1] + box[3]) / 2 - y) * dx
        met = abs(aside) <= (abs(dy) * (box[2] - box[0]) + abs(dx) * (box[3] - box[1])) / 2
        inside = box[0] <= x <= box[2] and box[1] <= y <= box[3]
        if met and not (escapes and inside and _leaves(box, x, y, to_x, to_y)):
            return False
    return True


@kernel
def _leaves(box: Array, x: float, y: float, to_x: float, to_y: float) -> bool:
    """One who stands on a kerb is not yet in the road, and may only turn away from it."""
    if box[0] < x < box[2] and box[1] < y < box[3]:
        return True
    along_x = (x == box[0] and to_x <= x) or (x == box[2] and to_x >= x)
    return along_x or (y == box[1] and to_y <= y) or (y == box[3] and to_y >= y)
