"""Confidence intervals. docs/reference/summary.md gives the method and its coverage."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rtsim.sensing import Array

_CONFIDENCE = 0.95
_RESAMPLES = 10_000
FEWEST_UNITS = 3
FEWEST_DIFFERING = 6
"""The fewest differences that a sign test can tell from chance at 5 %."""
_FEW_VALUES = 64
_ROUNDING = 1e-12
_DRAWS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Interval:
    """A two-sided 95 % confidence interval."""

    low: float
    high: float


class NoInterval(ValueError):
    """The error for data that cannot support an interval. Its message is a clause that says why."""


def wilson(share: float, trials: float) -> Interval:
    """Wilson's score interval for a rate. `trials` may be an effective number, and so not whole."""
    z = NormalDist().inv_cdf((1 + _CONFIDENCE) / 2)
    centre = share + z**2 / (2 * trials)
    reach = z * (share * (1 - share) / trials + (z / (2 * trials)) ** 2) ** 0.5
    low, high = ((centre + sign * reach) / (1 + z**2 / trials) for sign in (-1, 1))
    return Interval(low if share > 0 else 0.0, high if share < 1 else 1.0)


def paired_bootstrap(differences: Mapping[str, Array], rng: np.random.Generator) -> Interval:
    """An interval for the mean of all paired differences, given by scenario and one a seed.

    Scenarios are fixed strata, so the interval speaks of other seeds, not of other scenarios.
    """
    _require_evidence(differences)
    from scipy.special import stdtrit  # slow to import, and many runs have no interval

    strata = list(differences.values())
    pairs = sum(map(len, strata))
    shifts = sum(len(stratum) / pairs * _resampled_shifts(stratum, rng) for stratum in strata)
    tail = (1 - _CONFIDENCE) / 2
    # A bootstrap takes the spread it saw for the true one, as a normal interval does. Student's
    # quantile pays for having estimated it from few seeds.
    stretch = stdtrit(_degrees_of_freedom(strata), 1 - tail) / NormalDist().inv_cdf(1 - tail)
    low, high = np.concatenate(strata).mean() + stretch * np.quantile(shifts, [tail, 1 - tail])
    return Interval(float(low), float(high))


def widened_if_sparse(found: Interval, values: Array, *, paired: bool) -> Interval:
    """A bootstrap's interval for the mean of `values`, widened if all but a few of them are zero.

    Resampling gives back only what was seen. A few rises say nothing of falls that are nearly as
    common, and little of how common rises are. `paired` is false for counts, which cannot fall.
    """
    seen = values[np.abs(values) > _ROUNDING]
    if not 0 < len(seen) < FEWEST_DIFFERING:
        return found
    if len(seen) == len(values):  # none is zero, but they are still too few for a sign test
        return Interval(min(found.low, 0.0), max(found.high, 0.0)) if paired else found
    # Shares of steps of this one size have the values' own mean and variance.
    size = float(np.square(seen).sum() / np.abs(seen).sum())
    up, down = (float(np.maximum(sign * seen, 0).sum()) / size / len(values) for sign in (1, -1))
    rises, falls = wilson(up, len(values)), wilson(down, len(values))
    if not paired:
        return Interval(found.low, max(found.high, size * rises.high))
    # Newcombe's interval for a difference of shares. These two exclude each other, so covary.
    opposition = (up * down / ((1 - up) * (1 - down))) ** 0.5
    below, above = (
        (one**2 + other**2 + 2 * opposition * one * other) ** 0.5
        for one, other in ((up - rises.low, falls.high - down), (rises.high - up, down - falls.low))
    )
    low, high = size * (up - down - below), size * (up - down + above)
    return Interval(min(found.low, low, 0.0), max(found.high, high, 0.0))


def _require_evidence(differences: Mapping[str, Array]) -> None:
    if not differences:
        raise NoInterval("there are no pairs")
    seeds = {scenario: len(stratum) for scenario, stratum in differences.items()}
    thinnest = min(seeds, key=seeds.__getitem__)
    if seeds[thinnest] < FEWEST_UNITS:
        who = "each" if len(set(seeds.values())) == 1 else repr(thinnest)
        raise NoInterval(
            f"it takes {FEWEST_UNITS} matched seeds in every scenario, "
            f"and {who} has {seeds[thinnest]}"
        )
    # An interval of no width would claim a certainty that a few equal seeds do not give.
    if all(np.allclose(each, each[0], rtol=1e-9, atol=_ROUNDING) for each in differences.values()):
        raise NoInterval(
            "within each scenario every seed gave the same difference, "
            "so there is no spread to resample"
        )


def _resampled_shifts(stratum: Array, rng: np.random.Generator) -> Array:
    """How far the stratum's mean moves in each resample."""
    # Drawing n of n would understate the mean's variance by (n - 1) / n, however many strata
    # there are. Drawing n - 1 makes it unbiased.
    draws = len(stratum) - 1
    # Counting draws of each distinct value keeps the cost independent of the number of seeds.
    values, counts = np.unique(stratum, return_counts=True)
    if len(values) <= _FEW_VALUES:
        drawn = rng.multinomial(draws, counts / len(stratum), size=_RESAMPLES)
        return drawn @ (values - stratum.mean()) / draws
    batches = np.array_split(np.arange(_RESAMPLES), 1 + _RESAMPLES * draws // _DRAWS_AT_ONCE)
    means = [rng.choice(stratum, (len(batch), draws)).mean(axis=1) for batch in batches]
    return np.concatenate(means) - stratum.mean()


def _degrees_of_freedom(strata: list[Array]) -> float:
    """Welch and Satterthwaite's degrees of freedom: scenarios with no spread lend no confidence."""
    sizes = np.array([len(stratum) for stratum in strata])
    variances = sizes * np.array([stratum.var(ddof=1) for stratum in strata])
    return float(variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum())
