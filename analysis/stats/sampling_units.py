"""What counts as one independent draw: a route, in a world of routes, or else a seed."""

from typing import Literal

import numpy as np
import polars as pl

from analysis.stats.intervals import (
    FEWEST_UNITS,
    Interval,
    NoInterval,
    paired_bootstrap,
    widened_if_sparse,
    wilson,
)

Unit = Literal["routes", "seeds"]


def unit_of(routed: bool, rows: pl.DataFrame) -> Unit:
    """The unit to resample. Too few routes are taken as fixed, as other scenarios are."""
    return "routes" if routed and rows["scenario"].n_unique() >= FEWEST_UNITS else "seeds"


def ratio_interval(
    rows: pl.DataFrame, unit: Unit, total: pl.Expr, per: pl.Expr | None = None
) -> Interval:
    """An interval for the sum of `total` over the sum of `per`, which by default counts rows."""
    units = _linearised(rows, unit, total, per)
    if unit == "routes":
        if np.allclose(values := units["value"].to_numpy(), values[0], rtol=1e-9, atol=1e-12):
            raise NoInterval("every route gave the same figure, so there is no spread to resample")
        strata = {str(unit): values}
    else:
        parts = units.group_by("scenario", maintain_order=True)
        strata = {scenario: part["value"].to_numpy() for (scenario,), part in parts}
    # A fresh stream for each, so that adding a cell to a run moves no other cell's interval.
    return paired_bootstrap(strata, np.random.default_rng(0))


def sparse_ratio_interval(
    rows: pl.DataFrame, unit: Unit, total: pl.Expr, per: pl.Expr | None = None, *, paired: bool
) -> Interval:
    """`ratio_interval` of paired differences, or else of counts, most of which may be zero."""
    found = ratio_interval(rows, unit, total, per)
    values = _sums(rows, unit, total, per).select(pl.col("top") / pl.col("bottom").mean())
    return widened_if_sparse(found, values.to_series().to_numpy(), paired=paired)


def unit_totals(rows: pl.DataFrame, unit: Unit, total: pl.Expr) -> pl.Series:
    """The sum of `total` in each unit."""
    return _sums(rows, unit, total, None)["top"]


def rate_interval(rows: pl.DataFrame, unit: Unit, column: str) -> Interval:
    """Wilson's interval, on as many independent episodes as these are worth."""
    values = _linearised(rows, unit, pl.col(column), None)["value"].to_numpy()
    share, trials = float(rows[column].sum()) / rows.height, float(len(values))
    # The seeds of one route tend to agree, so they are worth between one episode and all of them.
    if unit == "routes" and 0 < share < 1:
        most = rows.n_unique(["scenario", "seed"])
        variance = float(values.var()) / len(values)
        trials = min(most, share * (1 - share) / variance) if variance else most
    return wilson(share, trials)


def _linearised(
    rows: pl.DataFrame, unit: Unit, total: pl.Expr, per: pl.Expr | None
) -> pl.DataFrame:
    """A `value` for each unit, whose mean is the ratio and varies as it does (the delta method)."""
    top, bottom = pl.col("top"), pl.col("bottom")
    ratio = top.sum() / bottom.sum()
    value = top / bottom.mean() + ratio * (1 - bottom / bottom.mean())
    return _sums(rows, unit, total, per).select("scenario", value=value)


def _sums(rows: pl.DataFrame, unit: Unit, total: pl.Expr, per: pl.Expr | None) -> pl.DataFrame:
    """Each unit's sum of `total` as `top`, and of `per` as `bottom`."""
    keys = ["scenario"] if unit == "routes" else ["scenario", "seed"]
    sums = rows.group_by(keys).agg(
        top=total.cast(pl.Float64).sum(), bottom=pl.len() if per is None else per.sum()
    )
    # Sorted, so that the order in which episodes finished cannot move an interval.
    return sums.sort(keys)
