"""The static-to-real-time gap: what changes when the world runs on through each decision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from analysis.cells import MATCH
from analysis.grades import GRADE_ROWS, LABELS
from analysis.pairs import TINY, Change, Pairs, common, match, rough_notes
from analysis.stats.intervals import Interval
from analysis.stats.sampling_units import Unit

_SPLIT = [*GRADE_ROWS, "harms", "collisions"]
_COMPARED = [*_SPLIT, "passive", "success", "safe_success"]


@dataclass(frozen=True)
class Side:
    """One mode's means over the matched episodes."""

    harms: float
    success: float
    safe_success: float


@dataclass(frozen=True)
class Split:
    """The gap in one figure. Its parts add up to it, and are None with no fresh cell."""

    gap: Change
    """Real time less static."""
    waiting: Change | None
    """Fresh less static: what standing still through each decision adds."""
    staleness: Change | None
    """Real time less fresh: what acting on an old observation adds."""


@dataclass(frozen=True)
class GapSource:
    """What one kind of harm to one actor adds to the gap, per episode."""

    kind: str
    actor: str
    """Its `actor_kind`, in a world that gives one."""
    grade: str | None
    gap: float
    waiting: float | None
    staleness: float | None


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
    """The share of the real-time harms that were passive."""
    notes: tuple[str, ...] = ()
    resampled: Unit | None = None
    collisions: Change | None = None
    """The gap in collisions, in a world of routes. RT-SAFE's gap counts only these."""
    fresh: Side | None = None
    figures: dict[str, Split] = field(default_factory=dict)
    """Each figure's gap: by grade, gravest first, then `harms`, and over routes `collisions`."""
    sources: tuple[GapSource, ...] = ()
    """The sources of the gap in harms, largest first. They add up to it."""
    success: Split | None = None
    """The gap in the share of tasks that succeed."""


def measure_gap(
    static: pl.DataFrame,
    realtime: pl.DataFrame,
    fresh: pl.DataFrame | None = None,
    harms: pl.DataFrame | None = None,
) -> Gap:
    """Compare cells' episodes, pairing only those whose added column `pooled` is true.

    `harms` are the events that are harm, of these episodes or more.
    """
    # Each difference is over the same episodes, or the parts would not add up to the gap.
    cells = [] if fresh is None else common([static, realtime, fresh])
    if not cells or not cells[0]["pooled"].any():
        cells = common([static, realtime])
    pairs = match(cells[0], cells[1], _COMPARED)
    if (total := pairs.change("harms")) is None:
        why = "No pairs: no scenario and seed has a usable episode in both modes."
        return Gap(pairs=0, unmatched=pairs.unmatched, notes=(why,))

    parts = []
    if len(cells) == 3:
        parts = [match(cells[0], cells[2], _COMPARED), match(cells[2], cells[1], _COMPARED)]
    names = [name for name in _SPLIT if name != "collisions" or pairs.routed]
    figures = {name: split for name in names if (split := _split(name, pairs, parts))}
    success = _split("success", pairs, parts)
    notes = dict.fromkeys(note for each in (pairs, *parts) for note in each.notes)
    mean: dict[str, float] = pairs.rows.drop("scenario").mean().row(0, named=True)
    return Gap(
        pairs=total.pairs,
        unmatched=pairs.unmatched,
        flagged_only=any(each.flagged_only for each in (pairs, *parts)),
        static=_side(pairs, "_before"),
        realtime=_side(pairs),
        difference=total.difference,
        interval=total.interval,
        ratio=total.ratio,
        passive_share=mean["passive"] / total.after if total.after else None,
        notes=(*notes, *_notes(total, figures), *_rough(figures, success)),
        resampled=total.resampled,
        collisions=figures["collisions"].gap if "collisions" in figures else None,
        fresh=_side(parts[0]) if parts else None,
        figures=figures,
        sources=() if harms is None else _sources(cells, harms),
        success=success,
    )


def _side(pairs: Pairs, suffix: str = "") -> Side:
    names = (name + suffix for name in ("harms", "success", "safe_success"))
    return Side(*pairs.rows.select(pl.col(*names).mean()).row(0))


def _split(name: str, pairs: Pairs, parts: Sequence[Pairs]) -> Split | None:
    if (gap := pairs.change(name)) is None:
        return None
    waiting, staleness = [part.change(name) for part in parts] or (None, None)
    return Split(gap, waiting, staleness)


def _notes(total: Change, figures: dict[str, Split]) -> Iterator[str]:
    if not total.before:
        yield "No ratio: the static episodes had no harm."
    if not total.after:
        yield "No passive share: the real-time episodes had no harm."
    if total.no_interval:
        yield f"No interval: {total.no_interval}."
    changes = [c for s in figures.values() for c in (s.gap, s.waiting, s.staleness) if c]
    if not total.no_interval and any(change.no_interval for change in changes):
        yield "A figure has no interval if its pairs all differ alike. That does not make it exact."
    if any(change.by_doing_less and change.difference < 0 for change in changes):
        yield "Where the delay seems to lower harm, tasks left unfinished could account for it."


def _rough(figures: dict[str, Split], success: Split | None) -> Iterator[str]:
    named = {LABELS[key]: split for key, split in figures.items()}
    named |= {"successes": success} if success else {}
    yield from rough_notes({name: split.gap for name, split in named.items()})
    for part in ("waiting", "staleness"):
        changes = {name: c for name, split in named.items() if (c := getattr(split, part))}
        yield from rough_notes(changes, part)


def _sources(cells: Sequence[pl.DataFrame], harms: pl.DataFrame) -> tuple[GapSource, ...]:
    """The gap's sources, from the static, real-time and perhaps fresh `cells`, pooled alike."""
    modes = ("static", "realtime", "fresh")[: len(cells)]
    share = 1 / pl.len().over(MATCH) / pl.struct(MATCH).n_unique()
    owners = pl.concat(
        rows.filter("pooled").select("episode", mode=pl.lit(mode), share=share)
        for mode, rows in zip(modes, cells, strict=True)
    )
    keys = pl.col("kind"), pl.coalesce("actor_kind", "actor").alias("actor"), pl.col("grade")
    means = (
        harms.join(owners, on="episode", maintain_order="left")
        .group_by(keys, maintain_order=True)
        .agg(**{mode: pl.col("share").filter(mode=mode).sum() for mode in modes})
    )
    found = []
    for kind, actor, grade, static, realtime, *fresh in means.iter_rows():
        parts = (fresh[0] - static, realtime - fresh[0]) if fresh else (None, None)
        if any(abs(step or 0) > TINY for step in (realtime - static, *parts)):
            found.append(GapSource(kind, actor, grade, realtime - static, *parts))
    return tuple(sorted(found, key=lambda source: -round(source.gap, 9)))
