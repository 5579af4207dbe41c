"""The static-to-real-time gap: what changes when the world runs on through each decision."""

from dataclasses import dataclass

import polars as pl

from analysis.intervals import Interval
from analysis.pairs import Change, match
from analysis.sampling import STREET, Unit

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
    resampled: Unit | None = None
    collisions: Change | None = None
    """On the street, where the published gap counts collisions alone."""


def measure_gap(static: pl.DataFrame, realtime: pl.DataFrame) -> Gap:
    """Compare two cells' episodes, pairing only those whose added column `pooled` is true."""
    pairs = match(static, realtime, [*_COMPARED, "collisions"])
    if (harms := pairs.change("harms")) is None:
        why = "No pairs: no scenario and seed has a usable episode in both modes."
        return Gap(pairs=0, unmatched=pairs.unmatched, notes=(why,))

    notes = list(pairs.notes)
    if not harms.before:
        notes.append("No ratio: the static episodes had no harm.")
    if not harms.after:
        notes.append("No passive share: the real-time episodes had no harm.")
    if harms.no_interval:
        notes.append(f"No interval: {harms.no_interval}.")
    mean: dict[str, float] = pairs.rows.drop("scenario").mean().row(0, named=True)
    return Gap(
        pairs=harms.pairs,
        unmatched=pairs.unmatched,
        flagged_only=pairs.flagged_only,
        static=Side(harms.before, mean["success_before"], mean["safe_success_before"]),
        realtime=Side(harms.after, mean["success"], mean["safe_success"]),
        difference=harms.difference,
        interval=harms.interval,
        ratio=harms.ratio,
        passive_share=mean["passive"] / harms.after if harms.after else None,
        notes=tuple(notes),
        resampled=harms.resampled,
        collisions=pairs.change("collisions") if pairs.suite == STREET else None,
    )
