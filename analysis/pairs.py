"""Two cells' episodes, paired by scenario and seed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from analysis.cells import FLAGGED, MATCH
from analysis.formatting import Show, listed, signed, span
from analysis.stats.intervals import FEWEST_DIFFERING, Interval, NoInterval
from analysis.stats.sampling_units import Unit, sparse_ratio_interval, unit_of, unit_totals
from analysis.unfinished_tasks import penalised

_SHARES = ("success", "safe_success", "spl", "changed", "harm_done", "skipped")
TINY = 1e-12
"""A difference of means that is only rounding."""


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
    """`after` over `before`. None when `before` is zero."""
    rose: int
    fell: int
    """How many pairs went each way."""
    penalised: float
    """The difference once unfinished tasks count as the worst seen: see `unfinished_tasks`."""
    by_doing_less: bool
    """Whether the side that looks better no longer does once unfinished tasks are penalised."""
    units: int
    differing: int
    """How many pairs there are, or routes if those are resampled, and how many of them differ."""

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return bool(self.interval and not self.interval.low <= 0 <= self.interval.high)

    @property
    def rough(self) -> bool:
        """Whether it has an interval that rests on very few differing pairs or routes."""
        return bool(self.interval) and self.differing < FEWEST_DIFFERING

    @property
    def unit_noun(self) -> str:
        return "routes" if self.resampled == "routes" else "pairs"


@dataclass(frozen=True, eq=False)
class Pairs:
    """The episodes of two cells that share a scenario and seed."""

    routed: bool
    rows: pl.DataFrame
    """A row for each pair. The first cell's columns end in `_before`."""
    penalised: pl.DataFrame
    """The same, with unfinished tasks penalised."""
    unmatched: int
    """Combinations of scenario and seed that either cell ran, but that gave no pair."""
    flagged_only: bool
    notes: tuple[str, ...]

    def change(self, column: str) -> Change | None:
        rows = self.rows.drop_nulls([column, f"{column}_before"])
        if rows.is_empty():
            return None
        shift, unit = pl.col(column) - pl.col(f"{column}_before"), unit_of(self.routed, rows)
        before, after, difference, rose, fell = rows.select(
            pl.col(f"{column}_before", column).mean(),
            difference=shift.mean(),
            rose=(shift > 0).sum(),
            fell=(shift < 0).sum(),
        ).row(0)
        try:
            interval, why = sparse_ratio_interval(rows, unit, shift, paired=True), None
        except NoInterval as reason:
            interval, why = None, str(reason)
        if interval and column in _SHARES:
            interval = Interval(max(-1.0, interval.low), min(1.0, interval.high))
        ratio = after / before if before else None
        penalised = self.penalised.select(shift.mean()).item()
        lost = abs(difference) > TINY and penalised * math.copysign(1, difference) <= TINY
        figures = before, after, difference, interval, why, unit, ratio, rose, fell, penalised, lost
        totals = unit_totals(rows, unit, shift)
        return Change(rows.height, *figures, len(totals), int((totals.abs() > TINY).sum()))


def step(change: Change, show: Show) -> str:
    """A difference with its interval."""
    show = partial(signed, show=show)
    if change.interval is None:
        return f"{show(change.difference)}, no interval" if change.difference else "no difference"
    words = f"{show(change.difference)}, 95% interval {span(change.interval, show)}"
    if not change.rough:
        return words
    differing, noun = change.differing, change.unit_noun
    if differing == change.units:
        return f"{words}, from only {differing} {noun}"
    return f"{words}; only {differing} of {change.units:,} {noun} differ{'s' * (differing == 1)}"


def rough_notes(changes: Mapping[str, Change], part: str = "") -> Iterator[str]:
    """A note that names the changes whose intervals rest on very few differing pairs, if any do."""
    if rough := {f"{name} ({c.differing})": c.unit_noun for name, c in changes.items() if c.rough}:
        where, noun = f" of {part}" if part else "", min(rough.values())
        yield f"Rough intervals{where}, as only so many {noun} differ: {listed([*rough])}."


def common(cells: Sequence[pl.DataFrame]) -> list[pl.DataFrame]:
    """The cells, with `pooled` left true only of the scenarios and seeds that all have pooled."""
    keys = pl.concat(rows.filter("pooled").select(MATCH).unique() for rows in cells)
    shared = keys.group_by(MATCH).agg(shared=pl.len() == len(cells))
    return [
        rows.join(shared, on=MATCH, how="left", maintain_order="left")
        .with_columns(pooled=pl.col("pooled") & pl.col("shared").fill_null(False))
        .drop("shared")
        for rows in cells
    ]


def match(before: pl.DataFrame, after: pl.DataFrame, columns: Sequence[str]) -> Pairs:
    """Pair the episodes whose added column `pooled` is true."""
    sides = before.filter("pooled"), after.filter("pooled")
    rows = _paired(sides, columns)
    matched = [side.join(rows, on=MATCH, how="semi") for side in sides]
    unmatched = pl.concat([before.select(MATCH), after.select(MATCH)]).n_unique() - rows.height
    flagged_only = any(side.filter(FLAGGED).height for side in sides)
    notes = []
    if flagged_only:
        notes.append("From flagged episodes only: a cell had none that kept time.")
    if unmatched:
        notes.append("Unmatched episodes are left out: one side is missing, broken or flagged.")
    if any(side.n_unique(MATCH) < side.height for side in sides):
        notes.append("Repeats of a scenario and seed are averaged, and count as one pair.")
    allowing = _paired(penalised(matched, columns), columns)
    return Pairs(after["routed"].any(), rows, allowing, unmatched, flagged_only, tuple(notes))


def _paired(sides: Sequence[pl.DataFrame], columns: Sequence[str]) -> pl.DataFrame:
    # Joined runs can repeat a scenario and seed. Repeats meet the same world, so counting each as
    # a pair would narrow the interval without new evidence.
    first, second = (
        side.group_by(MATCH).agg(pl.col(columns).cast(pl.Float64).mean()) for side in sides
    )
    return second.join(first, on=MATCH, suffix="_before").sort(MATCH)
