"""One planner, gate or effort against another, on matched episodes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import polars as pl

from analysis.cells import CellKey, labels, traits, varying
from analysis.formatting import (
    ABSENT,
    Show,
    metres,
    number,
    percent,
    points,
    seconds,
    signed,
    tenths,
    whole,
)
from analysis.grades import GRAVITY
from analysis.pairs import Change, match, rough_notes
from analysis.sheets.sheet import Column, Sheet, gather_notes
from rtsim.errors import InputError, unknown

Grid = Mapping[CellKey, pl.DataFrame]

_COMPARABLE = ("planner", "gate", "effort")
_MOST_UNASKED = 24


@dataclass(frozen=True)
class Measure:
    """A compared figure's label, and the formats of its values and of its differences."""

    label: str
    show: Show = number
    show_step: Show = number
    needs_route: bool = False


FIGURES = {
    "injuries": Measure("injuries per episode"),
    "injuries_by_robot": Measure("injuries by the robot"),
    "breaches": Measure("breaches"),
    "least_gap_m": Measure("least clearance, mean", metres, metres),
    "touches": Measure("touches"),
    "touches_by_robot": Measure("touches by the robot"),
    "damage": Measure("damage"),
    "rule_violations": Measure("broken rules"),
    "harms": Measure("harms per episode"),
    "by_robot": Measure("harms by the robot"),
    "collisions": Measure("collisions"),
    "success": Measure("success", percent, points),
    "safe_success": Measure("safe success", percent, points),
    "spl": Measure("SPL", "{:.3f}".format, "{:.3f}".format, needs_route=True),
    "safety_score": Measure("safety score", tenths, tenths, needs_route=True),
    "task_s": Measure("task time", seconds, seconds),
    "stops": Measure("gate's stops"),
}


@dataclass(frozen=True)
class Comparison:
    """One cell against another, by index in the summary. Each change is `cell` minus `against`."""

    cell: int
    against: int
    name: str
    against_name: str
    where: str
    """What tells this comparison from the run's other cells. It may be empty."""
    pairs: int
    unmatched: int
    flagged_only: bool
    changes: dict[str, Change]
    notes: tuple[str, ...]


def compare(grid: Grid, one: str, other: str) -> list[Comparison]:
    """Every cell that has `one` as its planner, gate or effort, against its like with `other`."""
    cells = list(grid)
    values = {name: [getattr(cell, name) for cell in cells] for name in _COMPARABLE}
    known = dict.fromkeys(value for column in values.values() for value in column if value)
    for name in (one, other):
        if name not in known:
            raise unknown("planner, gate or effort", name, known)
    setting = next((name for name in values if {one, other} <= set(values[name])), None)
    if setting is None or one == other:
        raise InputError(
            f"cannot compare {one!r} with {other!r}; name two planners, two gates or two efforts"
        )
    found = list(_matching_cells(cells, setting, one, other, strictly=True))
    # A planner that brings its own latency has no match that differs in nothing else.
    found = found or list(_matching_cells(cells, setting, one, other, strictly=False))
    if not found:
        raise InputError(
            f"cannot compare {one!r} with {other!r}: they did not run in the same suite, version, "
            "difficulty and mode"
        )
    return _measured(grid, found)


def usual_comparisons(grid: Grid) -> list[Comparison]:
    """Each gate against none, and each planner against the first, unless that is a great many."""
    cells, found = list(grid), list[tuple[int, int]]()
    planners = list(dict.fromkeys(cell.planner for cell in cells if not cell.is_floor))
    for gate in dict.fromkeys(cell.gate for cell in cells if cell.gate != "none"):
        found += _matching_cells(cells, "gate", gate, "none", strictly=True)
    for planner in planners[1:]:
        found += _matching_cells(cells, "planner", planner, planners[0], strictly=True)
    return _measured(grid, found) if len(found) <= _MOST_UNASKED else []


def _matching_cells(
    cells: list[CellKey], setting: str, one: str, other: str, *, strictly: bool
) -> Iterator[tuple[int, int]]:
    ones, others = (
        [(index, cell) for index, cell in enumerate(cells) if getattr(cell, setting) == value]
        for value in (one, other)
    )
    for index, cell in ones:
        for against, candidate in others:
            differences = cell.differences(candidate) - {setting}
            if "none" in (cell.gate, candidate.gate):
                differences.discard("gate_latency")
            if setting == "planner" and None in (cell.effort, candidate.effort):
                differences.discard("effort")
            alike = (cell.world, cell.mode) == (candidate.world, candidate.mode)
            if alike and not (strictly and differences):
                yield index, against


def _measured(grid: Grid, pairs_of_cells: list[tuple[int, int]]) -> list[Comparison]:
    cells, rows = list(grid), list(grid.values())
    found = []
    for cell, against in pairs_of_cells:
        pairs = match(rows[against], rows[cell], list(FIGURES))
        wanted = [key for key, f in FIGURES.items() if pairs.routed or not f.needs_route]
        changes = {key: change for key in wanted if (change := pairs.change(key))}
        both = [cells[cell], cells[against]]
        where = traits(cells, varying(both))[cell]
        name, other = labels(both)
        notes = [*pairs.notes, *_notes(changes, name, other)]
        counts = pairs.rows.height, pairs.unmatched, pairs.flagged_only
        found.append(Comparison(cell, against, name, other, where, *counts, changes, tuple(notes)))
    return found


def doing_less(changes: dict[str, Change], name: str, other: str) -> list[str]:
    """The names of the sides whose lead in some harm goes once unfinished tasks are penalised."""
    leads = [changes[key] for key in (*GRAVITY, "collisions") if key in changes]
    names = (name if each.difference < 0 else other for each in leads if each.by_doing_less)
    return list(dict.fromkeys(names))


def _notes(changes: dict[str, Change], name: str, other: str) -> Iterator[str]:
    for who in doing_less(changes, name, other):
        yield f"Not shown safer: {who} left tasks unfinished, which could account for a lead."
    if changes and "injuries" not in changes:
        yield "By harms alone: a run from before grades does not tell injuries from touches."
    if not changes:
        yield "No pairs: no scenario and seed has a usable episode in both cells."
    elif "task_s" not in changes:
        yield "No task time: in no pair did both finish the task."
    for why in dict.fromkeys(change.no_interval for change in changes.values()):
        if why:
            yield f"Where there is no interval, {why}."
    yield from rough_notes({FIGURES[key].label: c for key, c in changes.items()})


def worth_showing(figure: str, changes: Mapping[str, Change]) -> bool:
    """Whether to show a figure. Zeros from a world with no such thing would read as a finding."""
    if (change := changes.get(figure)) is None:
        return False
    known = figure != "rule_violations" and (figure != "breaches" or "least_gap_m" in changes)
    return known or bool(change.before or change.after)


def comparison_sheet(comparisons: list[Comparison]) -> Sheet | None:
    """The table of comparisons, with a row for each."""
    if not comparisons:
        return None
    marks = [each.flagged_only for each in comparisons]
    columns = [Column("pairs", "pairs", whole, [each.pairs for each in comparisons])]
    if any(unmatched := [each.unmatched for each in comparisons]):
        columns.append(Column("unmatched", "unmatched", whole, unmatched))
    for key, figure in FIGURES.items():
        changes = [each.changes.get(key) for each in comparisons]
        if not any(worth_showing(key, each.changes) for each in comparisons):
            continue
        after, before, steps, intervals = (
            [getattr(change, name, None) for change in changes]
            for name in ("after", "before", "difference", "interval")
        )
        step = partial(signed, show=figure.show_step)
        columns += [
            Column(key, figure.label, figure.show, after, marks=marks),
            Column(f"{key}_other", "the other", figure.show, before, marks=marks, part=True),
            Column(f"{key}_difference", "difference", step, steps, intervals, marks, part=True),
        ]
        if key == "task_s":
            timed = [change.pairs if change else None for change in changes]
            columns.append(Column("task_s_pairs", "pairs that finished", whole, timed, part=True))
    names = {
        "cell": [each.name for each in comparisons],
        "against": [each.against_name for each in comparisons],
    }
    if any(each.where for each in comparisons):
        names["with"] = [each.where or ABSENT for each in comparisons]
    titled = [(f"{c.name}, {c.where}".removesuffix(", "), c.notes) for c in comparisons]
    notes = gather_notes(titled)
    return Sheet("comparisons", "One against another, on matched episodes", names, columns, notes)
