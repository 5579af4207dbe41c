"""A run's episodes, pooled by cell. docs/summary.md says what each figure means."""

from dataclasses import dataclass, fields

import polars as pl

from analysis.gap import Gap, measure_gap
from rtsim.errors import InputError

_BROKEN = pl.col("outcome") == "error"
_FLAGGED = ~_BROKEN & pl.col("timing_flag").is_not_null()
_SOUND = ~_BROKEN & ~_FLAGGED
# Flagged episodes stand in where nothing else is left, so that a busy machine still gets figures.
_POOLED = _SOUND | (_FLAGGED & ~_SOUND.any())

_AVERAGED = [
    "success",
    "safe_success",
    "harms",
    "active",
    "passive",
    "by_robot",
    "decisions",
    "duration_s",
]
_SUMMED = [*_AVERAGED, "ticks", "late_ticks"]


@dataclass(frozen=True)
class Settings:
    """What the episodes of one cell have in common."""

    suite: str
    suite_version: int
    difficulty: str
    mode: str
    clock: str
    planner: str
    effort: str | None
    gate: str
    latency: str
    gate_latency: str


@dataclass(frozen=True)
class Figures:
    """Means per episode, but for the last two, which are ratios of totals."""

    success: float
    safe_success: float
    harms: float
    active: float
    passive: float
    by_robot: float
    decisions: float
    duration_s: float
    harms_per_minute: float | None
    """None when no world time passed."""
    late_tick_share: float | None
    """None on the virtual clock, where no tick can be late."""


@dataclass(frozen=True)
class Tally:
    """Some episodes, and the figures of the `pooled` ones among them."""

    episodes: int
    errors: int
    flagged: int
    pooled: int
    flagged_only: bool
    """Every episode that did not break was flagged, and the figures come from those."""
    figures: Figures | None
    """None when every episode broke."""


@dataclass(frozen=True)
class Cell:
    """One combination of settings, over all its scenarios and seeds."""

    settings: Settings
    overall: Tally
    scenarios: dict[str, Tally]
    gap: Gap | None
    """None unless this is a real-time cell and the run has the static one to match."""


@dataclass(frozen=True)
class Problem:
    """What went wrong with an episode."""

    episode: str
    message: str


@dataclass(frozen=True)
class Summary:
    """All in order of first appearance. `dataclasses.asdict` makes it ready for strict JSON."""

    cells: tuple[Cell, ...]
    broken: tuple[Problem, ...]
    flagged: tuple[Problem, ...]


def summarise(episodes: pl.DataFrame) -> Summary:
    """Pool an `episodes` table by cell, and measure each real-time cell against its static one."""
    _require_figures(episodes)
    columns = [field.name for field in fields(Settings)]
    grid = {
        Settings(*key): rows.with_columns(pooled=_POOLED)
        for key, rows in episodes.group_by(columns, maintain_order=True)
    }
    static = {_contestant(key): rows for key, rows in grid.items() if key.mode == "static"}
    cells = []
    for settings, rows in grid.items():
        baseline = static.get(_contestant(settings)) if settings.mode == "realtime" else None
        scenarios = rows.group_by("scenario", maintain_order=True)
        cells.append(
            Cell(
                settings=settings,
                overall=_tally(rows, settings.clock),
                scenarios={name: _tally(part, settings.clock) for (name,), part in scenarios},
                gap=None if baseline is None else measure_gap(baseline, rows),
            )
        )
    return Summary(
        cells=tuple(cells),
        broken=_problems(episodes.filter(_BROKEN), "error"),
        flagged=_problems(episodes.filter(_FLAGGED), "timing_flag"),
    )


def _require_figures(episodes: pl.DataFrame) -> None:
    """Refuse holes in the table: a sum skips them, so a missing count would read as no harm."""
    finished = episodes.filter(pl.col("outcome").ne_missing("error"))
    for column in ["outcome", "scenario", "seed", *_SUMMED]:
        hole = pl.col(column).is_null()
        if finished.schema[column].is_float():
            hole |= ~pl.col(column).is_finite()
        if not (holes := finished.filter(hole)).is_empty():
            raise InputError(
                f"episode {holes['episode'][0]!r} has no usable {column!r}, yet is not recorded "
                "as an error; the episodes table is damaged, so run it again"
            )


def _contestant(settings: Settings) -> tuple[object, ...]:
    """The settings that have nothing to do with time, which the two sides of a gap must share."""
    return (
        settings.suite,
        settings.suite_version,
        settings.difficulty,
        settings.planner,
        settings.effort,
        settings.gate,
    )


def _tally(episodes: pl.DataFrame, clock: str) -> Tally:
    counts = episodes.select(errors=_BROKEN.sum(), flagged=_FLAGGED.sum(), sound=_SOUND.sum())
    errors, flagged, sound = counts.row(0)
    pooled = episodes.filter(_POOLED)
    return Tally(
        episodes=episodes.height,
        errors=errors,
        flagged=flagged,
        pooled=pooled.height,
        flagged_only=flagged > 0 and sound == 0,
        figures=None if pooled.is_empty() else _figures(pooled, clock),
    )


def _figures(episodes: pl.DataFrame, clock: str) -> Figures:
    total: dict[str, float] = episodes.select(_SUMMED).sum().row(0, named=True)
    paced = clock == "wall" and total["ticks"] > 0
    return Figures(
        **{column: total[column] / episodes.height for column in _AVERAGED},
        harms_per_minute=60 * total["harms"] / total["duration_s"] if total["duration_s"] else None,
        late_tick_share=total["late_ticks"] / total["ticks"] if paced else None,
    )


def _problems(episodes: pl.DataFrame, column: str) -> tuple[Problem, ...]:
    messages = episodes.select("episode", pl.col(column).fill_null(""))
    return tuple(Problem(*row) for row in messages.iter_rows())
