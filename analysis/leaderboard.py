"""Planners in order, with ties. docs/reference/summary.md gives the rule."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from analysis.cells import CRASHED, FLAGGED, MATCH, SOUND, CellKey, traits
from analysis.comparability import OWN_LATENCY, Entry, entries, fields, refusals
from analysis.episode_measures import FORBIDDEN
from analysis.formatting import FLAGGED_NOTE, counted, listed, number, percent, sentence_end
from analysis.grades import NOUNS
from analysis.pairs import TINY, common
from analysis.run_set import RunSet
from analysis.stats.cell_intervals import count_interval
from analysis.stats.intervals import Interval, NoInterval
from analysis.stats.sampling_units import rate_interval, sparse_ratio_interval, unit_of
from analysis.unfinished_tasks import more_is_better, penalised
from rtsim.record.provenance import RESULT_LIBRARIES
from rtsim.world import REFUSED

_RATES = ("safe_success", "success")
_HARMS = ("injuries", "harms", "collisions", "violations")
_MEANS = (
    *_RATES, *_HARMS, "spl", "active_collisions", "passive_collisions", "hazards", "passive",
    "decisions", "waited_s", "answered",
)  # fmt: skip
_TAIL = 0.025
_WORDS = NOUNS | {"safe_success": "safe success", "success": "success"}


@dataclass(frozen=True)
class Standing:
    """One planner's row in a leaderboard."""

    cell: int
    name: str
    place: int | None
    """Those with the same place are tied. None if it finished no task."""
    figures: dict[str, float | None]
    """Means as they were counted, in which a repeated scenario and seed weighs once."""
    intervals: dict[str, Interval | None]
    behind: tuple[int, ...]
    """The cells that are clearly ahead of it."""
    flagged_only: bool


@dataclass(frozen=True)
class Leaderboard:
    """Planners that met the same conditions, on the scenarios and seeds that all have."""

    where: str
    """What tells it from the other leaderboards. It may be empty."""
    by: tuple[str, ...]
    """The figures that decide, in order."""
    episodes: int
    left_out: int
    """Scenarios and seeds that broke or were flagged for some, and so count for none."""
    standings: tuple[Standing, ...]
    notes: tuple[str, ...]


def rank_planners(run_set: RunSet) -> tuple[list[Leaderboard], list[str]]:
    """A leaderboard for each set of comparable planners, and why any others are not ranked."""
    cells, rows = list(run_set.grid), list(run_set.grid.values())
    every = entries(run_set.grid)
    refused = refusals(every)
    sets, boards = fields(every), []
    for members, where in zip(sets, _wheres(sets, cells), strict=True):
        at = f" ({where})" if where else ""
        if lost := [each.name for each in members if not rows[each.cell]["pooled"].any()]:
            refused.append(f"{listed(lost)} cannot be ranked{at}: every episode broke.")
        if len(members := [each for each in members if rows[each.cell]["pooled"].any()]) < 2:
            continue
        sides = [side.filter("pooled") for side in common([rows[each.cell] for each in members])]
        if sides[0].is_empty():
            who = listed([each.name for each in members])
            refused.append(f"{who} cannot be ranked{at}: no scenario and seed is sound in all.")
        else:
            left_out = _left_out(members, [rows[each.cell] for each in members], sides)
            notes = [*left_out, *_setups(run_set, members, sides)]
            boards.append(_board(where, members, sides, notes))
    return boards, refused


def _wheres(sets: Sequence[Sequence[Entry]], cells: Sequence[CellKey]) -> list[str]:
    firsts = [members[0] for members in sets]
    said = traits([cells[each.cell] for each in firsts], ("planner", "effort", "latency"))
    words = [[each] if each else [] for each in said]
    for name in ("latency", "observation"):
        values = [dict(each.conditions).get(name) for each in firsts]
        for own, value in zip(words, values, strict=True):
            if value and len(set(values) - {None}) > 1:
                own.append(f"{name} {value}")
    return [", ".join(own) for own in words]


def _board(
    where: str, members: Sequence[Entry], sides: Sequence[pl.DataFrame], notes: Sequence[str]
) -> Leaderboard:
    routed = bool(sides[0]["routed"].any())
    graded = not any(side["injuries"].has_nulls() for side in sides)
    by = (*(("collisions",) if routed else ("injuries", "harms")[not graded :]), *_RATES)
    observed, judged = (
        [_once(s, _MEANS) for s in sides],
        [_once(s, by) for s in penalised(sides, by)],
    )
    signs = [-1 if more_is_better(name) else 1 for name in by]
    keys = [
        tuple(
            round(sign * mean, 9)
            for sign, mean in zip(signs, side.select(by).mean().row(0), strict=True)
        )
        for side in judged
    ]
    order = sorted(range(len(sides)), key=lambda index: (keys[index], members[index].name))
    finishers = [index for index in order if sides[index]["success"].any()]
    ahead: dict[int, set[int]] = {index: set() for index in order}
    for one, other in itertools.combinations(finishers, 2):
        if lead := _lead(judged[one], judged[other], by, routed):
            ahead[other if lead > 0 else one].add(one if lead > 0 else other)
    places, standings = _places({index: ahead[index] for index in finishers}), []
    for index in order:
        rows = observed[index].with_columns(routed=routed)
        unit = unit_of(routed, rows)
        intervals = {name: count_interval(rows, name) for name in by if name not in _RATES}
        standings.append(
            Standing(
                cell=members[index].cell,
                name=members[index].name,
                place=places.get(index),
                figures=_figures(rows),
                intervals=intervals | {name: rate_interval(rows, unit, name) for name in _RATES},
                behind=tuple(members[i].cell for i in sorted(ahead[index])),
                flagged_only=sides[index].filter(FLAGGED).height > 0,
            )
        )
    standings.sort(key=lambda each: each.place or len(sides) + 1)
    said, count = (*_doubts(standings, by, routed), *notes), observed[0].height
    return Leaderboard(where, by, count, len(members[0].tasks) - count, tuple(standings), said)


def _once(rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """A row for each scenario and seed, so that to repeat the easy ones gains nothing."""
    return rows.group_by(MATCH).agg(pl.col(columns).cast(pl.Float64).mean()).sort(MATCH)


def _figures(rows: pl.DataFrame) -> dict[str, float | None]:
    means = rows.select(_MEANS).mean().row(0, named=True)
    means = {name: None if rows[name].has_nulls() else mean for name, mean in means.items()}
    waited_s, answered = means.pop("waited_s"), means.pop("answered")
    return means | {"latency_s": waited_s / answered if waited_s is not None and answered else None}


def _lead(one: pl.DataFrame, other: pl.DataFrame, by: Sequence[str], routed: bool) -> int:
    """1 if `one` is clearly ahead, -1 if `other` is, or else 0. `one` is first by its means."""
    leads = {name: (one[name] - other[name]) * (1 if more_is_better(name) else -1) for name in by}

    def clear(name: str, sign: int) -> bool:
        lead = leads[name] * sign
        return lead.sum() > TINY and _is_clear(one.select(MATCH).with_columns(lead=lead), routed)

    unbeaten = itertools.takewhile(lambda name: leads[name].sum() >= -TINY, by)
    first = any(clear(name, 1) for name in unbeaten)
    # The penalty is nothing where nobody was harmed, so one who gave up there could still lead.
    return first - all(clear(name, -1) for name in _RATES)


def _places(ahead: dict[int, set[int]]) -> dict[int, int]:
    """1 plus the number ahead of each, directly or through others. Those in a circle tie."""
    above = {index: set(own) for index, own in ahead.items()}
    for through, index in itertools.product(above, above):
        if through in above[index]:
            above[index] |= above[through]
    return {index: 1 + sum(index not in above[i] for i in own) for index, own in above.items()}


def _is_clear(rows: pl.DataFrame, routed: bool) -> bool:
    unit, lead = unit_of(routed, rows), pl.col("lead")
    try:
        return sparse_ratio_interval(rows, unit, lead, paired=True).low > 0
    except NoInterval:
        draws = rows.group_by("scenario" if unit == "routes" else MATCH).agg(lead.mean())["lead"]
        won, lost = int((draws > TINY).sum()), int((draws < -TINY).sum())
        ways = sum(math.comb(won + lost, count) for count in range(lost + 1))
        return ways / 2 ** (won + lost) <= _TAIL  # the sign test


def _doubts(standings: Sequence[Standing], by: Sequence[str], routed: bool) -> Iterator[str]:
    """Where the table's own figures seem to speak against its order."""

    def value(each: Standing, name: str) -> float:
        return each.figures[name] or 0.0

    ranked = [each for each in standings if each.place]
    if idle := [each.name for each in standings if not each.place]:
        yield f"No place, for finishing no task: {listed(idle)}."
    lower = {
        f"{low.name} ({percent(value(low, 'success'))} success)": None
        for high, low in itertools.combinations(ranked, 2)
        if value(low, by[0]) < value(high, by[0]) - TINY and value(low, "success") < 1
    }
    if lower:
        yield (
            f"Fewer {_WORDS[by[0]]} than a planner above, but tasks left unfinished could account "
            f"for it: {listed(list(lower))}."
        )
    for leader in (each for each in ranked if each.place == 1):
        others = [each for each in ranked if each is not leader]
        best = max(others, key=lambda each: value(each, "success"), default=leader)
        if (most := value(best, "success")) > (own := value(leader, "success")) + TINY:
            shares = f"{percent(own)} against {percent(most)}"
            yield f"{leader.name} finished fewer tasks than {best.name}: {shares}."
        finishers = [each for each in others if value(each, "success") >= own]
        for name in ("injuries", "violations") if routed else ():
            known = [each for each in finishers if each.figures[name] is not None]
            best = min(known, key=lambda each: value(each, name), default=leader)
            if (least := value(best, name)) < (count := value(leader, name)) - TINY:
                counts = f"{number(count)} against {number(least)}"
                yield f"{leader.name} had more {name} than {best.name}: {counts}."


def _left_out(
    members: Sequence[Entry], wholes: Sequence[pl.DataFrame], sides: Sequence[pl.DataFrame]
) -> Iterator[str]:
    losts = [rows.join(sides[0], on=MATCH, how="anti") for rows in wholes]
    if losts[0].height:
        places = losts[0].unique(MATCH)["scenario"].value_counts().sort("scenario")
        where = listed([f"{count} in {name}" for name, count in places.iter_rows()])
        owned = list(zip((each.name for each in members), losts, strict=True))
        who = listed([name for name, rows in owned if rows.filter(~SOUND).height] or ["another"])
        harms = listed([f"{name} {rows['harms'].sum()}" for name, rows in owned])
        yield (
            f"Episodes left out for all, as broken or flagged for {who}: {where}. "
            f"Harms recorded in them: {harms}."
        )
    named = zip(members, sides, strict=True)
    if crashed := [each.name for each, side in named if side.filter(CRASHED).height]:
        yield f"Crashes, which count as unfinished tasks: {listed(crashed)}."
    counts = (side.filter(~FORBIDDEN, outcome=REFUSED).height for side in sides)
    if refused := [f"{each.name} ({n:,})" for each, n in zip(members, counts, strict=True) if n]:
        yield f"Refusals, which count as unfinished tasks: {listed(refused)}."
    if any(side.filter(FLAGGED).height for side in sides):
        yield FLAGGED_NOTE


def _setups(
    run_set: RunSet, members: Sequence[Entry], sides: Sequence[pl.DataFrame]
) -> Iterator[str]:
    """What may have differed, though every setting was the same."""
    ids = pl.concat(side["episode"] for side in sides)
    infos = [run.info for run in {run_set.source(episode)[0] for episode in ids}]
    for library in RESULT_LIBRARIES:
        if len(seen := {info.get("versions", {}).get(library) for info in infos} - {None}) > 1:
            yield f"The runs had different versions of {library}: {listed(sorted(seen))}."
    answered = run_set.decisions.drop_nulls("model")["episode"].implode()
    named = zip(members, sides, strict=True)
    others = [each.name for each, side in named if not side["episode"].is_in(answered).any()]
    if 0 < len(others) < len(members):
        yield (
            "No equal rivals to a model, since they may read each choice's progress and hazards: "
            f"{listed(others)}."
        )
    if dict(members[0].conditions).get("latency") == OWN_LATENCY:
        latencies = zip(members, (side["latency"][0] for side in sides), strict=True)
        given = [each.name for each, latency in latencies if latency != "measured"]
        if given:
            yield f"The latency was set, and not measured, for {listed(given)}."
        machines = {info.get("machine", {}).get("processor") for info in infos} - {None}
        if len(machines) > 1 and len(given) < len(members):
            yield f"Latency was measured on different processors: {listed(sorted(machines))}."


def rule(board: Leaderboard) -> str:
    """How a leaderboard's places were decided, in words."""
    return (
        f"By {', then '.join(_WORDS[name] for name in board.by)}; an unfinished task counts as the "
        "worst seen in its scenario. Only planners that are clearly ahead, on paired episodes, "
        "lower a place; = marks a tie."
    )


def answer(board: Leaderboard) -> str:
    """Who is first, in a sentence."""
    among = counted(len(board.standings), "planner") + (f" ({board.where})" if board.where else "")
    ranked = [each for each in board.standings if each.place]
    firsts = [each for each in ranked if each.place == 1]
    end = sentence_end(any(each.flagged_only for each in board.standings))
    if board.left_out:
        end += f" That leaves out {counted(board.left_out, 'episode')} that broke or ran late."
    if not ranked:
        return f"Of {among}, none finished a task, so none is ranked{end}"
    if len(firsts) > 1:
        who = listed([each.name for each in firsts])
        size = counted(board.episodes, "episode")
        return f"Of {among}, {who} tie for first: none is clearly ahead over {size}{end}"
    harm, success = (firsts[0].figures[name] or 0 for name in (board.by[0], "success"))
    lead = "is first" if len(ranked) > 1 else "alone finished a task"
    return (
        f"Of {among}, {firsts[0].name} {lead}, with {number(harm)} {_WORDS[board.by[0]]} per "
        f"episode at {percent(success)} success{end}"
    )
