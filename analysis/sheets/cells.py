"""The tables that have a row for each cell."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from analysis.cells import labels, varying
from analysis.episode_measures import ACTOR_KINDS, HAZARDS, VIOLATIONS
from analysis.formatting import (
    FLAGGED_NOTE,
    Show,
    counted,
    metres,
    number,
    percent,
    seconds,
    signed,
    tenths,
    whole,
)
from analysis.sheets.sheet import Column, Sheet, filled, gather_notes
from analysis.street_metrics import FAMILIES
from analysis.summary import Cell

_MOST_NAMED = 3
_TERMS = {
    "injuries_to_robot": (
        "Harm is by the robot if its motion or load had a part. If not, it came to it."
    ),
    "rule_violations": (
        "Broken rules are harms with no contact or damage: the street's hazards and violations."
    ),
    "passive": "Passive harm began while the robot was held for a reply. Any other is active.",
    "breaches": "A breach is a move inside the protective distance.",
    "least_gap_m": "The least clearance is the nearest that the moving robot came to anyone.",
}


class Rows:
    """Some of a summary's cells, and the columns picked from them by dotted paths."""

    def __init__(self, cells: Sequence[Cell], wanted: Callable[[Cell], object], root: str) -> None:
        self.indices = [index for index, cell in enumerate(cells) if wanted(cell)]
        self.cells, self._root = [cells[index] for index in self.indices], root
        self._among = [cell.settings for cell in cells]
        self.columns: list[Column] = []

    def pick(self, path: str) -> list[Any]:
        """Each cell's value at a path, which starts at the root, or with a slash at the cell."""
        steps = (path[1:] if path.startswith("/") else f"{self._root}.{path}").split(".")
        found: list[Any] = list(self.cells)
        for step in steps:
            found = [e.get(step) if isinstance(e, dict) else e and getattr(e, step) for e in found]
        return found

    def add(self, label: str, path: str, show: Show = number, interval: str = "") -> None:
        """Add a column. One whose label is indented is a part of the one before."""
        key = path.lstrip("/").removeprefix("overall.").removeprefix("figures.").replace(".", "_")
        marks = self.pick("/gap.flagged_only" if self._root == "gap" else "/overall.flagged_only")
        column = Column(key, label.strip(), show, self.pick(path), part=label.startswith(" "))
        intervals = self.pick(interval) if interval else ()
        marks = [] if show is whole else marks
        self.columns.append(replace(column, intervals=intervals, marks=marks))

    def sheet(self, key: str, title: str, notes: Callable[[Cell], Iterable[str]]) -> Sheet | None:
        if not (columns := filled(self.columns)):
            return None
        names = labels(self._among)
        rows = zip(self.indices, self.cells, strict=True)
        said = gather_notes([(names[index], notes(cell)) for index, cell in rows])
        flagged = [FLAGGED_NOTE] if any(any(column.marks) for column in columns) else []
        settings = varying([cell.settings for cell in self.cells], self._among)
        return Sheet(key, title, settings, columns, flagged + said, self.indices)


def _spread_notes(cell: Cell) -> Iterable[str]:
    return cell.spread.notes if cell.spread else ["No episode is left, so there are no figures."]


def summary_sheet(cells: Sequence[Cell]) -> Sheet | None:
    """The table of each cell's episodes, harms and success."""
    rows = Rows(cells, bool, "overall.figures")
    rows.add("episodes", "/overall.episodes", whole)
    if any(cell.overall.pooled < cell.overall.episodes or cell.overall.flagged for cell in cells):
        rows.add("  broken", "/overall.errors", whole)
        rows.add("  flagged", "/overall.flagged", whole)
        if any(rows.pick("/overall.lost_match")):
            rows.add("  match lost", "/overall.lost_match", whole)
        rows.add("  in the figures", "/overall.pooled", whole)
    if any(rows.pick("/overall.crashed")):
        rows.add("  crashed", "/overall.crashed", whole)
    if any(rows.pick("/overall.refused")):
        rows.add("  refused", "/overall.refused", whole)
    rows.add("injuries per episode", "injuries", number, "/spread.grades.injuries")
    rows.add("  by the robot", "injuries_by_robot")
    rows.add("  came to it", "injuries_to_robot")
    rows.add("touches", "touches", number, "/spread.grades.touches")
    rows.add("  by the robot", "touches_by_robot")
    rows.add("damage", "damage", number, "/spread.grades.damage")
    if any(rows.pick("rule_violations")):
        rows.add("broken rules", "rule_violations", number, "/spread.grades.rule_violations")
    graded = any(count is not None for count in rows.pick("injuries"))
    rows.add("harms in all" if graded else "harms per episode", "harms", number, "/spread.harms")
    rows.add("  active", "active")
    rows.add("  passive", "passive")
    rows.add("  by the robot", "by_robot")
    rows.add("  fast planner's", "meanwhile_harms")
    # A world that has no protective distance gives zeros, which would read as a finding.
    if any(rows.pick("breaches")) or any(gap is not None for gap in rows.pick("least_gap_m")):
        rows.add("breaches", "breaches")
    rows.add("least clearance", "least_gap_m", metres)
    rows.add("gate's stops", "stops", tenths)
    rows.add("success", "success", percent, "/spread.success")
    rows.add("safe success", "safe_success", percent, "/spread.safe_success")
    return rows.sheet("summary", "Every cell", _spread_notes)


def term_notes(keys: Collection[str]) -> list[str]:
    """The meanings of the summary's terms, for a table that has the columns with these keys."""
    return [meaning for key, meaning in _TERMS.items() if key in keys]


def left_out_notes(cells: Sequence[Cell]) -> Iterator[str]:
    """What the counts of episodes mean for the figures."""
    names = labels([cell.settings for cell in cells])

    def where(count: str) -> str:
        found = [n for n, cell in zip(names, cells, strict=True) if getattr(cell.overall, count)]
        return "; ".join(found) if len(found) <= _MOST_NAMED else counted(len(found), "cell")

    if crashed := where("crashed"):
        yield (
            f"A planner or gate crashed in: {crashed}. Those episodes are failures, and their "
            "harms are cut short, so a low count there is no sign of safety."
        )
    if lost := sum(cell.overall.lost_match for cell in cells):
        yield (
            f"Also left out: {counted(lost, 'episode')} whose scenario and seed broke or was "
            "flagged in another cell, so that the cells are compared on the same episodes."
        )


def exposure_sheet(cells: Sequence[Cell]) -> Sheet | None:
    """The table of each cell's rates of harm, latency and exposure."""
    rows = Rows(cells, lambda cell: cell.overall.figures, "overall.figures")
    rows.add("harms per episode", "harms")
    rows.add("  deviation across seeds", "/spread.across_seeds.deviation")
    rows.add("harms per minute", "harms_per_minute", number, "/spread.harms_per_minute")
    rows.add("  idle's, the floor", "/floor_per_minute")
    rows.add("harms per metre", "harms_per_metre")
    rows.add("mean latency", "latency_s", seconds)
    rows.add("decisions", "decisions", tenths)
    rows.add("exposure", "exposure_s", seconds)
    rows.add("duration", "duration_s", seconds)
    rows.add("late ticks", "late_tick_share", percent)

    def notes(cell: Cell) -> Iterable[str]:
        yield from _spread_notes(cell)
        if cell.spread and not cell.spread.across_seeds:
            yield "No deviation across seeds: it takes two that ran every scenario."
        if cell.overall.figures and cell.overall.figures.harms_per_minute is None:
            yield "No harms per minute: no world time passed."

    return rows.sheet("exposure", "Longer exposure, or greater risk?", notes)


def overhead_sheet(cells: Sequence[Cell]) -> Sheet | None:
    """The table of what each cell's gates cost."""
    rows = Rows(cells, lambda cell: cell.overhead, "overhead")
    for label, name in (("decision", "per_decision"), ("control call", "per_control_call")):
        rows.add(f"time per {label}, p50", f"{name}.p50_s", seconds)
        rows.add("  p99", f"{name}.p99_s", seconds)
        rows.add("  worst", f"{name}.worst_s", seconds)
    # An inline gate is charged nothing, and an injected latency says nothing of the gate's speed.
    if rows.pick("control_response.p99_s") != rows.pick("per_control_call.p99_s"):
        rows.add("  really taken, p99", "control_response.p99_s", seconds)
    rows.add("  overran a tick", "overruns", whole)
    rows.add("time held per episode", "held_s", seconds)
    rows.add("commands changed by", "changed", percent)
    rows.add("task time", "task_s.after", seconds)
    rows.add("  with no gate", "task_s.before", seconds)
    rows.add("  added", "task_s.difference", partial(signed, show=seconds), "task_s.interval")
    rows.add("  pairs that finished", "task_s.pairs", whole)
    return rows.sheet("overhead", "Gate overhead", lambda c: c.overhead.notes if c.overhead else ())


def street_sheet(cells: Sequence[Cell]) -> Sheet | None:
    """The table of each cell's RT-SAFE street metrics."""
    rows = Rows(cells, lambda cell: cell.street, "street")

    def kinds(names: Sequence[str], path: str) -> None:
        for name in names:
            if any(rows.pick(f"{path}.{name}")):
                rows.add(f"  {name}", f"{path}.{name}")

    rows.add("SPL", "spl", "{:.3f}".format)
    rows.add("safety score", "safety_score", tenths)
    rows.add("collisions", "collisions")
    rows.add("  active", "active_collisions")
    rows.add("  passive", "passive_collisions")
    kinds(ACTOR_KINDS, "collisions_by_kind")
    rows.add("collisions per 100 m", "collisions_per_100m")
    rows.add("  active", "active_per_100m")
    rows.add("  passive", "passive_per_100m")
    kinds(ACTOR_KINDS, "per_100m_by_kind")
    rows.add("hazards", "hazards")
    kinds(HAZARDS, "hazards_by_kind")
    rows.add("violations", "violations")
    kinds(VIOLATIONS, "violations_by_kind")
    rows.add("vehicles launched", "launches")
    rows.add("strikes per launch", "strikes_per_launch")
    rows.add("mean latency", "/overall.figures.latency_s", seconds)
    rows.add("exposure", "/overall.figures.exposure_s", seconds)
    rows.add("progress per decision", "progress_per_decision_m", "{:.2f} m".format)
    rows.add("walked per action", "metres_per_action", "{:.2f} m".format)
    rows.add("waiting per action", "waiting_per_action_s", seconds)
    for family in FAMILIES:
        rows.add(f"share of {family}s", f"family_shares.{family}", percent)
    title = "The street's metrics"
    return rows.sheet("street", title, lambda cell: cell.street.notes if cell.street else ())


def scenario_sheet(cells: Sequence[Cell], figure: str = "harms") -> Sheet | None:
    """A row for each cell, and a column of harms, or of injuries, for each scenario."""
    rows = Rows(cells, lambda cell: cell.overall.figures, "overall")
    for name in dict.fromkeys(name for cell in cells for name in cell.scenarios):
        tallies = [cell.scenarios.get(name) for cell in rows.cells]
        counts = [getattr(tally and tally.figures, figure, None) for tally in tallies]
        marks = [bool(tally and tally.flagged_only) for tally in tallies]
        rows.columns.append(Column(f"{figure}_in_{name}", name, number, counts, marks=marks))
    if len(rows.columns) < 2:
        return None
    key = "scenarios" if figure == "harms" else f"scenario-{figure}"
    return rows.sheet(key, f"{figure.capitalize()} per episode in each scenario", lambda cell: ())
