"""When a logged arm began to brake.

Its speed only says where to look. The time is from a fit to the positions themselves, so no filter
can shift it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from benchmarks.audit.motion import LoggedMotion
from rtsim.sensing import Array

_CANDIDATES = 80
_FEWEST_SAMPLES = 8
"""To either side of a window's centre, where the log has so many."""
_HARDER = 1.5
"""It is braking only if the deceleration becomes this many times what it was."""
_AS_GOOD = 2.0
"""A fit is as good as the best if its residuals are at most this many times as large."""
_STEADY = 0.01
"""The speed was steady if its acceleration was under this share of the change, or in the noise."""
_EDGE = 0.15
"""An onset within this share of a window's start may lie before it."""


class Onset(NamedTuple):
    """The time at which braking began, and how far from it the true one may be."""

    time_s: float
    resolution_s: float


class _Fit(NamedTuple):
    onset: Onset
    residual: float
    braking: float
    """By how much the acceleration fell."""
    harder: bool
    at_edge: bool
    steady: bool


def braking_onset(
    motion: LoggedMotion, levers: Array, first: int, last: int, period_s: float
) -> Onset | None:
    """The onset of the braking that ends at sample `last`. None if it began before `first`."""
    times_s, speeds = motion.times_s, np.linalg.norm(motion.velocities * levers, axis=1)
    since = speeds[first : last + 1]
    top, half, end = (
        first + int(np.flatnonzero(since >= share * since.max())[-1]) for share in (0.97, 0.5, 0.4)
    )
    # The knee of the speed is its farthest point above the chord from near its top to its half.
    chord = slice(max(top - max((half - top) // 2, 1), 0), min(half + 2, len(speeds)))
    ends = [chord.start, chord.stop - 1]
    above = speeds[chord] - np.interp(times_s[chord], times_s[ends], speeds[ends])
    knee = chord.start + int(above.argmax())
    if end - knee < 2 or end < _FEWEST_SAMPLES:
        # Too few samples for a fit. A braking that builds up shows its knee late.
        return Onset(float(times_s[knee]), 2 * period_s + float(times_s[last] - times_s[knee]) / 2)
    path = motion.positions * levers
    progress = path @ (path[end] - path[knee])

    def fit(start: int, stop: int) -> _Fit:
        window = slice(max(start, 0), min(stop, end) + 1)
        return _fit(times_s[window], progress[window])

    # A wide window averages the noise, and a narrow one leaves out other changes of speed.
    reaches = _halvings(3 * (end - knee) // 2)
    whole = [fit(knee - reach, end) for reach in reaches]
    wide = _widest_good(whole)
    if wide is None or not wide.harder:
        # A smooth move has no knee. If it kept or gained speed first, it was not braking yet.
        kept_speed = 2 * (top - first) > half - top
        spread_s = float(times_s[half] - times_s[top]) + period_s
        return Onset(float(times_s[top]), spread_s) if kept_speed else None
    at = int(np.searchsorted(times_s, wide.onset.time_s))
    # A window that ends before the braking fits very well, and says nothing of it.
    closer = [fit(at - reach, at + reach) for reach in reaches[1:]]
    closer = [each for each in closer if each.harder and each.braking > _STEADY * wide.braking]
    best = _widest_good([wide, *closer]) or wide
    onset_s, spread_s = best.onset
    if not best.steady:  # it may then have kept its top speed for a while, before it braked
        spread_s = max(spread_s, float(times_s[top]) - onset_s)
    # A fit's own spread holds only if the acceleration was even all through its window. Any window
    # that fits as well may be the one in which it was, above all if the speed had been changing.
    steady = best.steady and wide.steady
    for rival in whole + closer:
        alike = rival.steady and not rival.at_edge
        if rival.harder and rival.residual <= _AS_GOOD * best.residual and (alike or not steady):
            own_s = 0.0 if steady else rival.onset.resolution_s
            spread_s = max(spread_s, abs(rival.onset.time_s - onset_s) + own_s)
    return Onset(onset_s, spread_s + period_s)


def _halvings(samples: int) -> list[int]:
    halves = (max(samples >> times, _FEWEST_SAMPLES) for times in range(6))
    return list(dict.fromkeys(halves))


def _widest_good(fits: Iterable[_Fit]) -> _Fit | None:
    """Of fits to ever narrower windows, the first that is as good as the best."""
    inside = [fit for fit in fits if not fit.at_edge]
    least = min((fit.residual for fit in inside), default=0.0)
    return next((fit for fit in inside if fit.residual <= _AS_GOOD * least), None)


def _fit(times_s: Array, progress: Array, within: Array | None = None) -> _Fit:
    """Fit an even acceleration that gives way, at an even jerk, to a lower one.

    That motion is a parabola plus the difference of two cubics, which start where the jerk starts
    and ends. Every pair of candidates for those is tried, by least squares. They lie `within`
    two shares of the window, or else all over it.
    """
    span_s, freedom = times_s[-1] - times_s[0], max(len(times_s) - 6, 1)
    shares = (times_s - times_s[0]) / span_s
    low, high = shares[[1, -2]] if within is None else within
    candidates = np.linspace(low, high, _CANDIDATES)
    columns = np.column_stack([progress, (shares[:, None] - candidates).clip(0) ** 3])
    powers = np.vander(shares, 3)
    parabolas = np.linalg.lstsq(powers, columns, rcond=None)[0]
    rest = columns - powers @ parabolas
    products = rest.T @ rest
    starts, ends = (index + 1 for index in np.triu_indices(_CANDIDATES, 1))
    along = products[0, starts] - products[0, ends]
    squares = products[starts, starts] + products[ends, ends] - 2 * products[starts, ends]
    sizes = (along / squares.clip(1e-18)).clip(None, 0)
    errors = (products[0, 0] - sizes * along).clip(0)
    # Whatever fits within three standard errors could be true. If a sudden braking does, it is
    # taken, since noise would otherwise draw it out into a ramp that starts too early.
    likely = errors <= errors.min() * (1 + 9 / freedom)
    sudden = likely & (ends == starts + 1)
    first, last = max(starts[likely].min() - 3, 0), min(ends[likely].max() + 1, _CANDIDATES - 1)
    if within is None and last - first < _CANDIDATES // 4:
        # A sudden braking between two candidates also looks like a ramp, so try closer ones.
        return _fit(times_s, progress, candidates[[first, last]])
    best = int(np.where(sudden if sudden.any() else likely, errors, np.inf).argmin())
    start, end, size = starts[best], ends[best], sizes[best]
    before = parabolas[0, 0] - size * (parabolas[0, start] - parabolas[0, end])
    change = 3 * size * (candidates[end - 1] - candidates[start - 1])
    spread = (np.abs(starts[likely] - start).max() + 1) * (candidates[1] - candidates[0])
    residual = float(np.sqrt(errors[best] / freedom))
    traded = (parabolas[0, start] - parabolas[0, end]) ** 2 / max(squares[best], 1e-18)
    standard_error = residual * np.sqrt(np.linalg.pinv(powers.T @ powers)[0, 0] + traded)
    if not (steady := bool(abs(before) <= max(_STEADY * abs(change), 3 * standard_error))):
        # An earlier change of speed that ended just before the braking looks like part of it.
        spread = max(spread, candidates[ends[likely].max() - 1] - candidates[start - 1])
    return _Fit(
        Onset(float(times_s[0] + candidates[start - 1] * span_s), float(spread * span_s)),
        residual=residual,
        braking=float(-2 * change / span_s**2),
        harder=bool(before + change < _HARDER * min(before, 0.0)),
        at_edge=bool(candidates[start - 1] < _EDGE),
        steady=steady,
    )
