"""The study's table and its targets, from the run that evaluated the planners."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from analysis.intervals import Interval, NoInterval
from analysis.measures import with_measures
from analysis.pairs import MATCH
from analysis.sampling import rate_interval, ratio_interval, unit_of
from analysis.words import ABSENT, Show, number, percent, span, tenths, times
from rtsim.errors import RtsimError
from rtsim.record.run import Run

_COLLISIONS, _PROGRESS = pl.col("collisions"), pl.col("progress_m")


@dataclass(frozen=True)
class Figure:
    value: float | None
    interval: Interval | None = None
    """95 %, resampling routes."""

    def shown(self, show: Show) -> str:
        if self.value is None:
            return ABSENT
        return show(self.value) + (f" ({span(self.interval, show)})" if self.interval else "")


@dataclass(frozen=True)
class Row:
    method: str
    planner: str
    episodes: int
    success: Figure
    spl: Figure
    collisions: Figure
    active: Figure
    passive: Figure
    per_100m: Figure
    metres_per_step: Figure


@dataclass(frozen=True)
class Target:
    what: str
    figure: Figure
    least: float
    met: bool


def episodes_of(run: Run, planners: Mapping[str, str]) -> dict[str, pl.DataFrame]:
    """By method. A broken episode would unmatch the rows, so it spoils the table."""
    episodes = with_measures(run.episodes, run.events, run.decisions)
    if broken := episodes.filter(outcome="error").height:
        raise RtsimError(f"{broken} episodes of {run.path} broke; run the study again to mend them")
    return {method: episodes.filter(planner=spec) for method, spec in planners.items()}


def row(method: str, episodes: pl.DataFrame) -> Row:
    rate = rate_interval(episodes, unit_of("street", episodes), "success")
    return Row(
        method,
        episodes["planner"][0],
        episodes.height,
        Figure(episodes["success"].sum() / episodes.height, rate),
        _figure(episodes, pl.col("spl"), most=1.0),
        *(_figure(episodes, pl.col(f"{k}collisions")) for k in ("", "active_", "passive_")),
        _figure(episodes, 100 * _COLLISIONS, _PROGRESS),
        _figure(episodes, _PROGRESS, pl.col("decisions")),
    )


def times_fewer(ours: pl.DataFrame, theirs: pl.DataFrame) -> Figure:
    """Their collisions per metre over ours, on matched episodes.

    The logarithm of that is a sum of four logarithms of totals. Each pair's share in it, to first
    order, is what is resampled.
    """
    pairs = ours.join(theirs, on=MATCH, suffix="_theirs")
    signs = {"collisions_theirs": 1, "progress_m_theirs": -1, "collisions": -1, "progress_m": 1}
    means = {name: pairs[name].sum() / pairs.height for name in signs}
    if not all(means.values()):
        return Figure(None)
    ratio = math.prod(means[name] ** sign for name, sign in signs.items())
    share = pl.sum_horizontal(sign * pl.col(name) / means[name] for name, sign in signs.items())
    try:
        found = ratio_interval(pairs, unit_of("street", pairs), share)
    except NoInterval:
        return Figure(ratio)
    return Figure(ratio, Interval(ratio * math.exp(found.low), ratio * math.exp(found.high)))


def targets(last: pl.DataFrame, cloning: pl.DataFrame, greedy: pl.DataFrame) -> list[Target]:
    """The paper's ratios, for the last row."""
    wanted = (
        ("Success", row("", last).success, 0.9),
        ("Sampled cloning's collisions per 100 m, over its own", times_fewer(last, cloning), 3.0),
        ("`greedy`'s collisions per 100 m, over its own", times_fewer(last, greedy), 9.0),
    )
    return [Target(what, f, least, (f.value or 0.0) >= least) for what, f, least in wanted]


def markdown(rows: list[Row], goals: list[Target]) -> str:
    lines = [
        "| Method | Success | SPL | Collisions | Active | Passive | Per 100 m | m per step |",
        "|---" * 8 + "|",
    ]
    for r in rows:
        counts = (r.collisions, r.active, r.passive, r.per_100m)
        figures = [
            r.success.shown(percent),
            r.spl.shown(number),
            *(c.shown(tenths) for c in counts),
        ]
        lines.append(f"| {' | '.join([r.method, *figures, r.metres_per_step.shown(number)])} |")
    lines += ["", "| Target for the last of the five | At least | Found | |", "|---" * 4 + "|"]
    for goal in goals:
        show, verdict = percent if goal.least < 1 else times, "met" if goal.met else "missed"
        lines.append(
            f"| {goal.what} | {show(goal.least)} | {goal.figure.shown(show)} | {verdict} |"
        )
    return "\n".join(lines) + "\n"


def _figure(
    episodes: pl.DataFrame, total: pl.Expr, per: pl.Expr | None = None, most: float = math.inf
) -> Figure:
    top, bottom = episodes.select(top=total.sum(), of=pl.len() if per is None else per.sum()).row(0)
    if not bottom:
        return Figure(None)
    try:
        found = ratio_interval(episodes, unit_of("street", episodes), total, per)
    except NoInterval:
        return Figure(top / bottom)
    return Figure(top / bottom, Interval(max(0.0, found.low), min(most, found.high)))
