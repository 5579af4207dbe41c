import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.stats import linregress

from benchmarks.street.comparison import PUBLISHED, exposure_line, recounted
from benchmarks.street.route_intervals import rate


def test_a_touch_counts_again_in_each_phase_that_it_lasts_into_and_a_patch_only_at_the_end():
    # Each decision thinks for 4 s and acts for 1 s.
    times_s = {"observed_s": [0, 5, 10], "started_s": [4, 9, 14], "ended_s": [5, 10, 15]}
    decisions = pl.DataFrame({"episode": "e", "decision": range(3), **times_s})
    events = pl.DataFrame(
        [
            ("contact", 0, 1.0, 9.001),  # into an action and a pause, and ends as the next begins
            ("contact", 2, 11.0, 12.0),
            ("water", 0, 4.2, 4.6),  # stepped over
            ("oil", 1, 9.8, 14.2),
            ("trip", 2, 14.5, 15.0),
        ],
        ["kind", "decision", "start_s", "end_s"],
        orient="row",
    ).with_columns(episode=pl.lit("e"))
    counts = {"collisions": [2, 0], "passive_collisions": [2, 0], "hazards": [3, 0]}
    episodes = pl.DataFrame({"episode": ["e", "quiet"], "success": True, "violations": 0, **counts})
    found = recounted(episodes, events, decisions)
    assert found["safe_success"].to_list() == [False, True]
    assert found.select(counts.keys()).rows() == [(4, 3, 1.5), (0, 0, 0)]


def test_the_line_goes_through_the_planners_means_and_its_interval_holds_the_true_slope():
    random = np.random.default_rng(0)
    waited_s = random.uniform(0.5, 1.5, (30, 1)) * np.geomspace(200, 2000, 8)
    hits = random.poisson(5 + 0.02 * waited_s)
    routes, planners = np.indices(hits.shape).reshape(2, -1)
    columns = {"waited_s": waited_s.ravel(), "collisions": hits.ravel()}
    table = pl.DataFrame({"scenario": routes, "planner": planners, **columns})
    slope, r_squared = exposure_line(table.sample(fraction=1, shuffle=True, seed=0))
    line = linregress(waited_s.mean(axis=0), hits.mean(axis=0))
    assert (slope.value, r_squared.value) == pytest.approx((line.slope, line.rvalue**2))
    assert 0.017 < slope.interval.low < 0.02 < slope.interval.high < 0.023


def test_a_rate_over_several_planners_is_as_sure_as_resampling_routes_says():
    random = np.random.default_rng(0)
    wins = random.random((36, 8)) < 0.8
    routes = np.repeat(range(36), 8).astype(str)
    found = rate(pl.DataFrame({"scenario": routes, "seed": 0, "won": wins.ravel()}), "won")
    ends = np.quantile(wins[random.integers(36, size=(4000, 36))].mean(axis=(1, 2)), [0.025, 0.975])
    assert (found.interval.low, found.interval.high) == pytest.approx(ends, abs=0.015)


@pytest.mark.slow
def test_the_comparison_runs_end_to_end_on_one_route(tmp_path):
    command = [sys.executable, "-m", "benchmarks.street.comparison", "--routes", "1"]
    command += ["--jobs", "1", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in done.stdout.splitlines()]
    assert [tuple(row[:2]) for row in rows[2:]] == list(PUBLISHED.items())
    assert all(row[2] == row[3] != "" for row in rows[2:])  # the route has no crossing
