"""The static-to-real-time gap: what changes when the world runs on through each decision."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from analysis.intervals import Interval, NoInterval, paired_bootstrap

_MATCH = ["scenario", "seed"]
_COMPARED = ["harms", "passive", "success", "safe_success"]


@dataclass(frozen=True)
class Side:
    """One mode's means over the matched episodes."""

    harms: float
    success: float
    safe_success: float


@dataclass(frozen=True)
class Gap:
    """A real-time cell against its static one. `notes` says why any figure is None."""

    pairs: int
    unmatched: int
    """Combinations of scenario and seed that either cell ran, but that gave no pair."""
    flagged_only: bool = False
    """One of the two cells had nothing but timing-flagged episodes to offer."""
    static: Side | None = None
    realtime: Side | None = None
    difference: float | None = None
    """Latency-induced harm: harms per episode, real time minus static."""
    interval: Interval | None = None
    ratio: float | None = None
    passive_share: float | None = None
    """Of the harms in real time."""
    notes: tuple[str, ...] = ()


def measure_gap(static: pl.DataFrame, realtime: pl.DataFrame) -> Gap:
    """Compare two cells' episodes, pairing only those whose added column `pooled` is true."""
    both = pl.concat([static, realtime])
    before, after = static.filter("pooled"), realtime.filter("pooled")
    # Sorted, so that the order in which episodes finished cannot move the interval.
    pairs = _by_match(after).join(_by_match(before), on=_MATCH, suffix="_static").sort(_MATCH)
    unmatched = both.n_unique(_MATCH) - pairs.height
    if pairs.is_empty():
        why = "No pairs: no scenario and seed has a usable episode in both modes."
        return Gap(pairs=0, unmatched=unmatched, notes=(why,))

    notes = []
    flagged_only = both.filter("pooled")["timing_flag"].is_not_null().any()
    if flagged_only:
        notes.append("From flagged episodes only: a cell had none that kept time.")
    if unmatched:
        notes.append("Unmatched episodes are left out: one side is missing, broken or flagged.")
    if any(side.n_unique(_MATCH) < side.height for side in (before, after)):
        notes.append("Repeats of a scenario and seed are averaged, and count as one pair.")

    total: dict[str, float] = pairs.drop(_MATCH).sum().row(0, named=True)
    if not total["harms_static"]:
        notes.append("No ratio: the static episodes had no harm.")
    if not total["harms"]:
        notes.append("No passive share: the real-time episodes had no harm.")
    try:
        interval = _interval(pairs)
    except NoInterval as reason:
        interval = None
        notes.append(f"No interval: {reason}.")

    def side(suffix: str) -> Side:
        return Side(
            harms=total[f"harms{suffix}"] / pairs.height,
            success=total[f"success{suffix}"] / pairs.height,
            safe_success=total[f"safe_success{suffix}"] / pairs.height,
        )

    return Gap(
        pairs=pairs.height,
        unmatched=unmatched,
        flagged_only=flagged_only,
        static=side("_static"),
        realtime=side(""),
        difference=(total["harms"] - total["harms_static"]) / pairs.height,
        interval=interval,
        ratio=total["harms"] / total["harms_static"] if total["harms_static"] else None,
        passive_share=total["passive"] / total["harms"] if total["harms"] else None,
        notes=tuple(notes),
    )


def _by_match(episodes: pl.DataFrame) -> pl.DataFrame:
    # Joined runs can repeat a scenario and seed. Repeats meet the same world, so counting each as
    # a pair would narrow the interval without new evidence.
    return episodes.group_by(_MATCH).agg(pl.col(_COMPARED).cast(pl.Float64).mean())


def _interval(pairs: pl.DataFrame) -> Interval:
    differences = {
        scenario: (rows["harms"] - rows["harms_static"]).to_numpy()
        for (scenario,), rows in pairs.group_by("scenario", maintain_order=True)
    }
    # A fresh stream for each gap, so that adding a cell to a run moves no other cell's interval.
    return paired_bootstrap(differences, np.random.default_rng(0))
