"""The shortest ways round the discs that count, against a plain search round all of them."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial.distance import cdist

from benchmarks.street import SUITE
from benchmarks.street.geometry import FlatCapsule
from benchmarks.street.layout import StreetLayout
from benchmarks.street.loose_obstacles import NEAREST, LooseObstacles, _overlapping
from benchmarks.street.settings import StreetSettings
from benchmarks.street.shortest_paths import ShortestPaths
from tests.benchmarks.street.rig import scenario_of

RADIUS, KEPT_OFF = 0.3, 0.3 + 0.3 + 0.15
"""A disc's radius, and that with the walker's and its berth."""


def leg(length, **more):
    data = {"world": "street", "route": [[0, 0], [length, 0]], "agent": {"radius": 0.3}}
    return StreetLayout(StreetSettings.model_validate(data | more))


def discs_at(centres):
    return tuple(FlatCapsule.disc((x, y), RADIUS) for x, y in np.asarray(centres, float).tolist())


def scattered(random, count, length):
    return random.uniform((8, -3), (length - 8, 3), (count, 2))


def gain(layout, discs, start, end):
    paths = ShortestPaths(layout, LooseObstacles(layout).counted(discs, start))
    return paths.gain(start, 0, end, 0)


def exhaustive(centres, goal, places):
    """Each place's distance from the goal, with every line between corners tried on every disc."""
    octagon = np.exp(1j * math.pi * (np.arange(8) + 0.5) / 4) / math.cos(math.pi / 8)
    centres = centres @ (1, 1j)
    corners = (centres[:, None] + (KEPT_OFF + 0.002) * octagon).ravel()
    nodes = np.concatenate([np.array([goal, *places]) @ (1, 1j), corners])
    lines = nodes - nodes[:, None]
    lengths = abs(lines)
    backwards = lines.conj() / np.maximum(lengths, 1e-9)
    clear = np.ones(lengths.shape, bool)
    for centre in centres:
        seen = (centre - nodes[:, None]) * backwards
        clear &= abs(seen - seen.real.clip(0, lengths)) >= KEPT_OFF - 1e-6
    clear[1 : 1 + len(places)] = False  # no way leads through a place
    return dijkstra(np.where(clear, lengths, 0), indices=0)[1 : 1 + len(places)]


@pytest.mark.parametrize(
    ("seed", "count", "within_m"), [(0, 18, 1e-9), (1, NEAREST, 1e-9), (2, 56, 0.05), (3, 56, 0.05)]
)
def test_progress_is_that_of_a_search_round_every_disc(seed, count, within_m):
    random, length = np.random.default_rng(seed), 6 * count
    centres = scattered(random, count, length)
    starts = scattered(random, 12, length / 2)
    angles = random.uniform(0, math.tau, len(starts))
    walks = np.stack([starts, starts + 4 * np.column_stack([np.cos(angles), np.sin(angles)])], 1)
    walks = walks[[cdist(walk, centres).min() > KEPT_OFF for walk in walks]]
    left = exhaustive(centres, (length, 0), walks.reshape(-1, 2)).reshape(-1, 2)
    layout, discs = leg(length), discs_at(centres)
    found = [gain(layout, discs, tuple(start), tuple(end)) for start, end in walks.tolist()]
    assert len(found) > 5
    assert found == approx(left[:, 0] - left[:, 1], abs=within_m)


def test_no_more_count_in_a_crowd_ten_times_as_long():
    for count in (100, 1000):
        discs = discs_at(scattered(np.random.default_rng(0), count, 4.5 * count))
        counted = LooseObstacles(leg(4.5 * count)).counted(discs, (200.0, 0.0))
        assert NEAREST <= len(counted) <= NEAREST + 4
        assert {disc for disc in discs if disc.gap((200, 0)) < 40} <= set(counted)


def test_a_passage_that_is_closed_far_ahead_is_not_entered():
    walls = [{"box": [10, 1.5, 390, 3]}, {"box": [10, -3, 390, -1.5]}]
    layout = leg(400, buildings=walls)
    crowd = [(x, 20) for x in range(0, 3 * NEAREST + 9, 3)]
    into = (9.0, 0.0), (13.0, 0.0)
    assert gain(layout, discs_at([*crowd, (380, 0.7)]), *into) == approx(4, abs=0.01)
    assert gain(layout, discs_at([*crowd, (380, 0.7), (380, -0.7)]), *into) < -2


def test_a_row_of_discs_counts_whole():
    discs = discs_at([(10, y) for y in range(-40, 41)])
    assert LooseObstacles(leg(40)).counted(discs, (0.0, 0.0)) == discs


@pytest.mark.parametrize("seed", range(5))
def test_groups_are_the_connected_components(seed):
    random = np.random.default_rng(seed)
    centres, radii = random.uniform(-10, 10, (80, 2)), random.uniform(0.2, 1.2, 80)
    count, labels = connected_components(cdist(centres, centres) <= radii + radii[:, None])
    groups = _overlapping(list(map(tuple, centres)), radii.tolist())
    assert sorted(map(sorted, groups)) == sorted(
        np.flatnonzero(labels == label).tolist() for label in range(count)
    )


def test_everything_counts_on_a_built_in_route():
    for name in SUITE.scenarios:
        settings = StreetSettings.model_validate(scenario_of(name).data)
        counts = settings.crowd.counts
        assert counts["irregular"] + counts["movable"] + len(settings.actors) <= NEAREST
