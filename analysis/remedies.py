"""Remedies for latency: the share of the gap that each removes, and what it costs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from analysis.cells import CRASHED, MATCH, CellKey
from analysis.grades import BY_GRADE
from analysis.pairs import TINY, Change, Pairs, common, match
from analysis.remedy_cells import Reference, find_references
from analysis.stats.intervals import Interval, NoInterval
from analysis.stats.sampling_units import sparse_ratio_interval
from analysis.unfinished_tasks import more_is_better

HARMS = (*BY_GRADE, "harms")
_FIGURES = (*HARMS, "success")
_COLUMNS = (*_FIGURES, "task_s", "task_calls")
_OF_DECISIONS = ("action", "result", "starved_s", "seam_jerk", "meanwhile")


@dataclass(frozen=True)
class Removal:
    """What a remedy does to the gap in one figure."""

    gap: Change
    """Plain real time less plain static."""
    change: Change
    """The remedy less plain real time."""
    share: float | None
    """The share of the gap that it removes. None unless the gap is clear, and is for the worse."""
    interval: Interval | None


@dataclass(frozen=True)
class Playing:
    """How a cell's answers were played, over its matched episodes."""

    starved_share: float | None
    """The share of the time with nothing to play. This and the jerk are None with no chunks."""
    seam_jerk: float | None
    """The median over the seams."""
    overtaken: float
    """Answers that were dropped, per episode."""
    meanwhile_calls: float | None
    meanwhile_harms: float | None
    """The fast planner's, per episode. None without one."""


@dataclass(frozen=True)
class Remedy:
    """A remedy against the plain planner, on the scenarios and seeds that all three cells have."""

    cell: int
    label: str
    pairs: int
    unmatched: int
    flagged_only: bool
    crashed: int
    figures: dict[str, Removal]
    """By grade, gravest first, then `harms` and `success`. Empty with no pairs."""
    loses_success: bool
    """Whether it finished fewer tasks than the plain planner did in real time."""
    done_by_fast_planner: bool
    """Whether that makes most of the moves, and the slow one at most half of those of static."""
    finished: int
    """The pairs in which both finished. The two ratios are of these, as giving up is cheap."""
    task_time_ratio: float | None
    calls_ratio: float | None
    playing: Playing | None
    notes: tuple[str, ...]

    def doubtful(self, figure: str) -> bool:
        """Whether its share of this figure may come of doing less, or be another planner's."""
        change = self.figures[figure].change
        lower = figure != "success" and change.difference < 0
        return self.loses_success or self.done_by_fast_planner or (lower and change.by_doing_less)


@dataclass(frozen=True)
class Remedied:
    """One plain planner at one latency, and its remedies. Cells are by index in the summary."""

    settings: CellKey
    """Those of the plain real-time cell."""
    planner: str
    static: int
    realtime: int
    playing: Playing | None
    remedies: tuple[Remedy, ...]


def compare_remedies(
    grid: Mapping[CellKey, pl.DataFrame], decisions: pl.DataFrame
) -> list[Remedied]:
    """Each plain planner and latency that has episodes and remedies, with what each does."""
    cells = list(grid)
    references = [each for each in find_references(cells)[0] if grid[cells[each.realtime]].height]
    if not references:
        return []
    calls = pl.when("success").then("decisions")
    rows = [each.with_columns(task_calls=calls) for each in grid.values()]
    decisions = decisions.select("episode", *_OF_DECISIONS)
    return [_remedied(each, cells[each.realtime], rows, decisions) for each in references]


def _remedied(
    reference: Reference, settings: CellKey, rows: Sequence[pl.DataFrame], decisions: pl.DataFrame
) -> Remedied:
    plain = rows[reference.static], rows[reference.realtime]
    gaps: dict[frozenset[object], dict[str, Change]] = {}  # most remedies have the same episodes
    remedies = []
    for index, label in reference.remedies.items():
        static, realtime, own = common([*plain, rows[index]])
        gap, pairs = match(static, realtime, _FIGURES), match(realtime, own, _COLUMNS)
        if (matched := frozenset(gap.rows.select(MATCH).iter_rows())) not in gaps:
            gaps[matched] = {name: found for name in _FIGURES if (found := gap.change(name))}
        figures = dict(_removals(gaps[matched], gap, pairs))
        finished = pairs.rows.drop_nulls(["task_s", "task_s_before"])
        remedies.append(
            Remedy(
                cell=index,
                label=label,
                pairs=pairs.rows.height,
                unmatched=pairs.unmatched,
                flagged_only=gap.flagged_only or pairs.flagged_only,
                crashed=own.filter("pooled", CRASHED).height,
                figures=figures,
                loses_success=bool(figures) and figures["success"].change.difference < -TINY,
                done_by_fast_planner=_done_by_fast_planner(own, static, decisions),
                finished=finished.height,
                task_time_ratio=_ratio(finished, "task_s"),
                calls_ratio=_ratio(finished, "task_calls"),
                playing=_playing(own, decisions),
                notes=tuple(dict.fromkeys([*gap.notes, *pairs.notes])),
            )
        )
    playing = _playing(common(plain)[1], decisions)
    indices = reference.static, reference.realtime
    return Remedied(settings, reference.planner, *indices, playing, tuple(remedies))


def _removals(gaps: dict[str, Change], gap: Pairs, pairs: Pairs) -> Iterator[tuple[str, Removal]]:
    rows = pairs.rows.join(gap.rows, on=MATCH, suffix="_static", maintain_order="left")
    for name, added in gaps.items():
        if (change := pairs.change(name)) is None:
            continue
        share = interval = None
        # Over a gap that may be none, a share has no bounds, and its sign is chance.
        if added.clear and (added.difference < 0) == more_is_better(name):
            plain, static = pl.col(f"{name}_before"), pl.col(f"{name}_before_static")
            share = -change.difference / added.difference + 0.0
            try:
                interval = sparse_ratio_interval(
                    rows, added.resampled, plain - pl.col(name), plain - static, paired=True
                )
            except NoInterval:
                interval = None
        yield name, Removal(added, change, share, interval)


def _done_by_fast_planner(own: pl.DataFrame, static: pl.DataFrame, decisions: pl.DataFrame) -> bool:
    done = own.filter("pooled", "success", pl.col("meanwhile_calls") > 0)
    moves = decisions.filter(~pl.col("action").str.starts_with("wait"))
    played, needed = (
        moves.join(episodes, on="episode", how="semi").height
        for episodes in (done, static.join(done, on=MATCH, how="semi"))
    )
    fast = (
        decisions.join(done, on="episode", how="semi")["meanwhile"].str.split(" ").list.len().sum()
    )
    return played < fast and played <= needed / 2


def _ratio(rows: pl.DataFrame, column: str) -> float | None:
    before = float(rows[f"{column}_before"].sum())
    return float(rows[column].sum()) / before if before else None


def _playing(episodes: pl.DataFrame, decisions: pl.DataFrame) -> Playing | None:
    if (episodes := episodes.filter("pooled")).is_empty():
        return None
    own = decisions.join(episodes, on="episode", how="semi")
    jerk = own.select(pl.col("seam_jerk").median()).item()
    chunks = jerk is not None or (own["action"] == "chunk").any()
    total_s = float(episodes["duration_s"].sum())
    starved = float(own["starved_s"].sum()) / total_s if chunks and total_s else None
    fast = episodes.select(pl.col("meanwhile_calls", "meanwhile_harms").mean()).row(0)
    return Playing(starved, jerk, own.filter(result="overtaken").height / episodes.height, *fast)
