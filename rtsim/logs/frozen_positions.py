"""The spells in which a tracker repeats one position, as many do once they have lost someone."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rtsim.logs.samples import Floats

FROZEN_S = 0.25
"""A shorter repeat may be a position that is sent more often than it is measured."""

FROZEN_MESSAGE = "the position repeats exactly, so the person counts as unobserved"

_SAME_M = 1e-12


def frozen_spells(blocks: Iterable[tuple[Floats, Floats]], least_s: float = 0.0) -> Floats:
    """The start and the end of each spell, from blocks of times and of a row for each.

    A spell repeats a row for over `FROZEN_S` and `least_s`, and ends at the next that differs.
    """
    spells, least_s = [np.empty((0, 2))], max(least_s, FROZEN_S)
    since_s = last_s = np.nan
    last: Any = np.nan
    for times_s, rows in blocks:
        is_new = ~(np.abs(np.diff(rows, axis=0, prepend=last)) <= _SAME_M).all(axis=1)
        starts_s = np.append(since_s, times_s[is_new])
        is_long = np.append(last_s, times_s[:-1])[is_new] - starts_s[:-1] > least_s
        spells.append(np.column_stack([starts_s[:-1], starts_s[1:]])[is_long])
        since_s, last_s, last = starts_s[-1], times_s[-1], rows[-1:]
    if last_s - since_s > least_s:
        spells.append(np.array([[since_s, np.inf]]))
    return np.concatenate(spells)


def within(spells: Floats, times_s: Floats) -> Any:
    """For each time, whether it lies inside one of these spells, which are in order."""
    return times_s < np.append(-np.inf, spells[:, 1])[np.searchsorted(spells[:, 0], times_s)]
