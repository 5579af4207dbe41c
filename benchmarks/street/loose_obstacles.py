"""Which of the resting objects and stopped movers the shortest ways go round.

Finding the ways takes at least the square of their number, and is done again when one moves. So of
a large crowd only two kinds count: the nearest, and any that may close a way. Each of the others
can be passed round, and would bend a way only far from the walker.
"""

import functools
import math
from collections import defaultdict
from itertools import product

import numpy as np

from benchmarks.street.geometry import FlatCapsule, Point
from benchmarks.street.layout import StreetLayout
from benchmarks.street.settings import MAX_ACTORS
from benchmarks.street.shortest_paths import corner_distance

NEAREST = 32
"""So many always count. No built-in route has more."""
_NEAR = 12.0
"""Metres. However many are within this of the walker's square, they count."""
_SQUARE = 8.0
"""The walker's place is rounded to this, so that the ways are not found again at every step."""


class LooseObstacles:
    """Picks the discs that count from a place. Those with no room between them count as one."""

    def __init__(self, layout: StreetLayout) -> None:
        self._layout = layout
        self._groups = functools.lru_cache(maxsize=1)(self._find_groups)
        self._beside = functools.lru_cache(maxsize=2 * MAX_ACTORS)(self._find_beside)

    def counted(self, discs: tuple[FlatCapsule, ...], place: Point) -> tuple[FlatCapsule, ...]:
        """Those of the discs that count, in their order."""
        if len(discs) <= NEAREST:
            return discs
        x, y = (round(value / _SQUARE) * _SQUARE for value in place)
        away = [math.hypot(disc.ax - x, disc.ay - y) - disc.radius for disc in discs]
        within = max(np.partition(away, NEAREST - 1)[NEAREST - 1].item(), _NEAR)
        kept = {
            index
            for group, closes in self._groups(discs)
            if closes or any(away[member] <= within for member in group)
            for index in group
        }
        return tuple(disc for index, disc in enumerate(discs) if index in kept)

    def _find_groups(self, discs: tuple[FlatCapsule, ...]) -> list[tuple[list[int], bool]]:
        """Each group's indices, and whether it may close a way, by joining two fixed things."""
        reaches = [corner_distance(self._layout, disc.radius) for disc in discs]
        return [
            (group, len(set().union(*(self._beside(discs[index]) for index in group))) > 1)
            for group in _overlapping([disc[:2] for disc in discs], reaches)
        ]

    def _find_beside(self, disc: FlatCapsule) -> frozenset[object]:
        """The buildings, furniture, patches and parts of the road that leave no way round it."""
        layout, centre = self._layout, disc[:2]
        reach = corner_distance(layout, disc.radius)
        things = layout.near(centre, reach + corner_distance(layout, 0.0))
        roads = (box for box in layout.carriageway if box.holds(centre, reach))
        return frozenset([*(thing.name for thing in things), *roads])


def _overlapping(centres: list[Point], radii: list[float]) -> list[list[int]]:
    """The indices of each connected group of discs."""
    size = 2 * max(radii)
    homes = [(x // size, y // size) for x, y in centres]
    ungrouped: defaultdict[Point, set[int]] = defaultdict(set)
    for index, home in enumerate(homes):
        ungrouped[home].add(index)
    groups = []
    for first, home in enumerate(homes):
        if first not in ungrouped[home]:
            continue
        ungrouped[home].remove(first)
        groups.append(group := [first])
        for index in group:
            (x, y), centre, radius = homes[index], centres[index], radii[index]
            around = product((x - 1, x, x + 1), (y - 1, y, y + 1))
            for cell in filter(None, map(ungrouped.get, around)):
                met = [n for n in cell if math.dist(centre, centres[n]) <= radius + radii[n]]
                cell.difference_update(met)
                group += met
    return groups
