"""Two cells' episodes, paired by scenario and seed."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from analysis.intervals import Interval, NoInterval
from analysis.sampling import Unit, ratio_interval, unit_of

MATCH = ["scenario", "seed"]
_SHARES = ("success", "safe_success", "spl", "changed")


@dataclass(frozen=True)
class Change:
    """One figure's means over the pairs that have it on both sides."""

    pairs: int
    before: float
    after: float
    difference: float
    """After minus before."""
    interval: Interval | None
    no_interval: str | None
    """A clause that says why there is none."""
    resampled: Unit
    ratio: float | None
    """None when `before` is zero."""
    rose: int
    fell: int
    """How many pairs went each way."""


@dataclass(frozen=True, eq=False)
class Pairs:
    suite: str
    rows: pl.DataFrame
    """One for each pair. The first cell's columns end in `_before`."""
    unmatched: int
    """Combinations of scenario and seed that either cell ran, but that gave no pair."""
    flagged_only: bool
    notes: tuple[str, ...]

    def change(self, column: str) -> Change | None:
        rows = self.rows.drop_nulls([column, f"{column}_before"])
        if rows.is_empty():
            return None
        step, unit = pl.col(column) - pl.col(f"{column}_before"), unit_of(self.suite, rows)
        before, after, difference, rose, fell = rows.select(
            pl.col(f"{column}_before", column).mean(),
            difference=step.mean(),
            rose=(step > 0).sum(),
            fell=(step < 0).sum(),
        ).row(0)
        try:
            interval, why = ratio_interval(rows, unit, step), None
        except NoInterval as reason:
            interval, why = None, str(reason)
        if interval and column in _SHARES:
            interval = Interval(max(-1.0, interval.low), min(1.0, interval.high))
        ratio = after / before if before else None
        return Change(
            rows.height, before, after, difference, interval, why, unit, ratio, rose, fell
        )


def match(before: pl.DataFrame, after: pl.DataFrame, columns: Sequence[str]) -> Pairs:
    """Pair the episodes whose added column `pooled` is true."""
    sides = before.filter("pooled"), after.filter("pooled")
    # Joined runs can repeat a scenario and seed. Repeats meet the same world, so counting each as
    # a pair would narrow the interval without new evidence.
    first, second = (
        side.group_by(MATCH).agg(pl.col(columns).cast(pl.Float64).mean()) for side in sides
    )
    rows = second.join(first, on=MATCH, suffix="_before").sort(MATCH)
    unmatched = pl.concat([before.select(MATCH), after.select(MATCH)]).n_unique() - rows.height
    flagged_only = any(side["timing_flag"].is_not_null().any() for side in sides)
    notes = []
    if flagged_only:
        notes.append("From flagged episodes only: a cell had none that kept time.")
    if unmatched:
        notes.append("Unmatched episodes are left out: one side is missing, broken or flagged.")
    if first.height + second.height < sum(side.height for side in sides):
        notes.append("Repeats of a scenario and seed are averaged, and count as one pair.")
    suite = next(iter(after["suite"]), "")
    return Pairs(suite, rows, unmatched, flagged_only, tuple(notes))
