"""Stop signals that chatter, and the bounds on when braking began."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.audit.braking_onset import braking_onset
from benchmarks.audit.motion import read_motion
from benchmarks.audit.stop_demands import signals
from rtsim.logs.stop import StopSignal


def test_a_signal_that_chatters_is_one_demand_from_when_it_first_came_on():
    times_s = np.array([0.0, *np.arange(1000, 3000, 2) / 1000, 5.0])
    found = signals(StopSignal(times_s, np.arange(len(times_s)) % 2 == 1, 0.002))
    assert [(each.start_s, each.end_s) for each in found] == [(1.0, 2.998), (5.0, math.inf)]


def onset_of_a_drawn_stop(seed):
    """What is found of a joint's stop, which is integrated finely here; and when it truly began."""
    random, fine_s = np.random.default_rng(seed), np.arange(30_000) / 10_000
    period_s = 1 / random.choice([30, 50, 125, 500])
    brake_s, stopping_s, speed = random.uniform((1.5, 0.08, 0.2), (1.6, 0.6, 2.0))
    ramp_s, gain = random.choice([1e-4, 0.1, 0.5]) * stopping_s, random.choice([0, 3, 0.5, -0.5])
    braking = ((fine_s - brake_s) / ramp_s).clip(0, 1)
    changing = fine_s < brake_s - random.choice([0, 0.03, 0.1, 0.3])
    rates = gain * speed * changing * (1 - braking) - braking * speed / stopping_s
    speeds = np.cumsum(rates) / 10_000
    speeds = (speeds + speed - np.interp(brake_s, fine_s, speeds)).clip(0)
    times_s = np.arange(0, 2.9, period_s)
    angles = np.interp(times_s, fine_s, np.cumsum(speeds) / 10_000)
    angles += random.choice([0, 1e-5, 1e-4]) * random.standard_normal(len(angles))
    block = SimpleNamespace(times_s=times_s, positions=angles[:, None])
    joints = SimpleNamespace(between=lambda *_: block, period_s=period_s, gap_s=1.0, last_s=2.9)
    motion = read_motion(joints, 0.0, 2.9)
    first = int(np.searchsorted(times_s, brake_s - random.uniform(0.01, 0.3)))
    last = int(np.flatnonzero(motion.velocities[:, 0] > 0.01)[-1])
    return braking_onset(motion, np.ones(1), first, last, period_s), brake_s


@pytest.mark.parametrize("seed", [1174, 1280, 1460, 1570, 1774, 2002, 3096, 3669, 4371, 6183, 7171])
def test_the_bounds_hold_where_one_window_of_the_fit_would_mislead(seed):
    onset, brake_s = onset_of_a_drawn_stop(seed)
    assert abs(onset.time_s - brake_s) <= onset.resolution_s


def test_braking_began_within_the_stated_bounds():
    bounds_s = []
    for seed in range(60):
        onset, brake_s = onset_of_a_drawn_stop(seed)
        if onset is not None:
            assert abs(onset.time_s - brake_s) <= onset.resolution_s, seed
            bounds_s.append(onset.resolution_s)
    # Neither finding no onset nor stating bounds as wide as the stop may pass.
    assert len(bounds_s) >= 55
    assert np.median(bounds_s) < 0.05
