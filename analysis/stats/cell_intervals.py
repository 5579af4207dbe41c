"""How far one cell's figures can be trusted."""

from dataclasses import dataclass

import polars as pl

from analysis.grades import BY_GRADE
from analysis.stats.intervals import Interval, NoInterval
from analysis.stats.sampling_units import Unit, rate_interval, sparse_ratio_interval, unit_of


@dataclass(frozen=True)
class AcrossSeeds:
    """The spread of each seed's mean harms, over the seeds that ran every scenario."""

    seeds: int
    deviation: float
    least: float
    most: float


@dataclass(frozen=True)
class Spread:
    """A cell's 95 % intervals. `notes` says why any is None."""

    resampled: Unit
    success: Interval
    safe_success: Interval
    harms: Interval | None
    harms_per_minute: Interval | None
    across_seeds: AcrossSeeds | None
    notes: tuple[str, ...]
    grades: dict[str, Interval | None]
    """The intervals of `injuries`, `touches` and the rest. Empty for a run from before grades."""


def measure_spread(episodes: pl.DataFrame) -> Spread:
    """The intervals of a cell's pooled episodes, of which there must be some."""
    unit, notes = unit_of(episodes["routed"].any(), episodes), []
    harms = per_minute = None
    try:
        harms = _bounded(episodes, unit, "harms")
        if episodes["duration_s"].sum():
            per_minute = _bounded(episodes, unit, "harms", pl.col("duration_s") / 60)
    except NoInterval as reason:
        why = str(reason).replace("matched seeds", "seeds").replace("difference", "figure")
        notes.append(f"No interval for harm{' per minute' if harms else ''}: {why}.")
    grades = {
        name: count_interval(episodes, name) for name in BY_GRADE if not episodes[name].has_nulls()
    }
    if harms and grades and not grades["injuries"]:
        notes.append("No interval for injuries: with no spread, these episodes do not bound them.")
    success, safe = (rate_interval(episodes, unit, name) for name in ("success", "safe_success"))
    across = _across_seeds(episodes)
    return Spread(unit, success, safe, harms, per_minute, across, tuple(notes), grades)


def count_interval(episodes: pl.DataFrame, column: str) -> Interval | None:
    """The interval of a count's mean over some episodes, if they can support one."""
    try:
        return _bounded(episodes, unit_of(episodes["routed"].any(), episodes), column)
    except NoInterval:
        return None


def _bounded(
    episodes: pl.DataFrame, unit: Unit, column: str, per: pl.Expr | None = None
) -> Interval:
    found = sparse_ratio_interval(episodes, unit, pl.col(column), per, paired=False)
    return Interval(max(0.0, found.low), found.high)


def _across_seeds(episodes: pl.DataFrame) -> AcrossSeeds | None:
    harms = pl.col("harms")
    each = episodes.group_by("seed", "scenario").agg(harms.mean())
    seeds = each.group_by("seed").agg(harms.mean(), pl.len())
    seeds = seeds.filter(pl.col("len") == episodes["scenario"].n_unique()).sort("seed")
    if seeds.height < 2:
        return None
    spread = seeds.select(deviation=harms.std(), least=harms.min(), most=harms.max())
    return AcrossSeeds(seeds.height, *spread.row(0))
