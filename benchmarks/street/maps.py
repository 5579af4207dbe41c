"""The five maps. Each is a grid of blocks, drawn from its name and from no episode's seed."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.street.geometry import Box, Ray
from benchmarks.street.settings import MapSettings
from rtsim.seeding import stream

PAVEMENT, FRONTAGE = 4.0, 2.5
"""Metres from the kerb to the back of the pavement, and from there to the buildings."""

_CORNER = 5.5
"""No furniture or patch is within this of a block's corner, where people turn and wait."""
_FURNITURE_GAP, _FURNITURE_DEPTH = (8.0, 14.0), PAVEMENT + 0.8
_SLOT = 6.0
_SLOTS = ("oil", "water", "trip", "trip", "trip", None, None, None)
"""RT-SAFE puts one of eight things every `_SLOT` down a pavement's middle. Those that are None
here are movable objects, which the seed places."""


class BlockGrid(NamedTuple):
    """A map's blocks, by their sizes from kerb to kerb, and the width of its roads."""

    columns: tuple[float, ...]
    rows: tuple[float, ...]
    road: float


PLANS = {
    "lane": BlockGrid((30, 26), (28,), 6),
    "market": BlockGrid((26, 32, 26), (28, 24), 6),
    "avenue": BlockGrid((52, 44), (30, 36), 10),
    "harbour": BlockGrid((38, 28), (24, 40, 26), 8),
    "terrace": BlockGrid((44, 24, 32), (26, 34), 7),
}


def blocks(name: str) -> list[Box]:
    """A named map's blocks, kerb to kerb."""
    grid = PLANS[name]
    columns, rows = _spans(grid.columns, grid.road), _spans(grid.rows, grid.road)
    return [Box(x0, y0, x1, y1) for (x0, x1), (y0, y1) in itertools.product(columns, rows)]


@functools.cache
def make_map(name: str) -> MapSettings:
    """A named map's buildings, roads, crossings, furniture and patches."""
    grid, random = PLANS[name], stream(0, "street map", name)
    columns, rows = _spans(grid.columns, grid.road), _spans(grid.rows, grid.road)
    town = Box(0, 0, columns[-1][1], rows[-1][1]).grown(grid.road)
    wests, souths = (town.west, *(c[1] for c in columns)), (town.south, *(r[1] for r in rows))
    roads = [town._replace(west=x, east=x + grid.road) for x in wests]
    roads += [town._replace(south=y, north=y + grid.road) for y in souths]
    crossings = [Box(x0, y0, x1, y1) for x0, x1, y0, y1 in _crossings(columns, rows)]
    crossings += [Box(x0, y0, x1, y1) for y0, y1, x0, x1 in _crossings(rows, columns)]
    # A ring of buildings beyond the outer roads closes the view, and the map.
    depth = PAVEMENT + FRONTAGE
    built = town.grown(depth + 8).without(town.grown(depth))
    furniture: list[dict[str, Any]] = []
    patches: list[dict[str, Any]] = []
    for block in blocks(name):
        built.append(block.grown(-depth))
        for kerb in block.edges:
            bearing = math.atan2(kerb.by - kerb.ay, kerb.bx - kerb.ax)
            side, length = Ray.towards(kerb[:2], bearing), math.dist(kerb[:2], kerb[2:4])
            for along in _spaced(length, _FURNITURE_GAP, random):
                kind = ("post", "tree", "bin", "bench")[int(4 * random.random())]
                place = _inward(side, along, _FURNITURE_DEPTH)
                furniture.append({"kind": kind, "position": place, "yaw": f"{bearing}rad"})
            for along in _spaced(length, (_SLOT, _SLOT), random):
                place, radius = _inward(side, along, PAVEMENT / 2), random.uniform(0.4, 0.65)
                if patch := _SLOTS[int(len(_SLOTS) * random.random())]:
                    patches.append({"kind": patch, "position": place, "radius": round(radius, 2)})
    return MapSettings.model_validate(
        {
            "buildings": [{"box": box, "height": round(random.uniform(7, 16))} for box in built],
            "roads": [{"box": box} for box in roads],
            "crossings": [{"box": box} for box in crossings],
            "furniture": furniture,
            "patches": patches,
        }
    )


def _spans(sizes: tuple[float, ...], road: float) -> list[tuple[float, float]]:
    ends = itertools.accumulate(size + road for size in sizes)
    return [(end - road - size, end - road) for end, size in zip(ends, sizes, strict=True)]


def _crossings(
    across: list[tuple[float, float]], along: list[tuple[float, float]]
) -> Iterator[tuple[float, float, float, float]]:
    """A crossing in line with each pavement, over each road between two blocks."""
    for (_, kerb), (far_kerb, _) in itertools.pairwise(across):
        for low, high in along:
            yield kerb, far_kerb, low, low + PAVEMENT
            yield kerb, far_kerb, high - PAVEMENT, high


def _spaced(
    length: float, gap: tuple[float, float], random: np.random.Generator
) -> Iterator[float]:
    along = _CORNER + random.uniform(0, gap[0])
    while along < length - _CORNER:
        yield along
        along += random.uniform(*gap)


def _inward(side: Ray, along: float, depth: float) -> tuple[float, float]:
    x, y = side.at(along)
    return round(x - side.dy * depth, 2), round(y + side.dx * depth, 2)
