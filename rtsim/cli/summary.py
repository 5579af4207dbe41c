"""Prints a run's summary."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

from rich.console import Console
from rich.padding import Padding

from analysis.cells import heading, varying
from analysis.gap import Gap
from analysis.sheets import overhead_sheet, street_sheet
from analysis.summary import Cell, Problem, Summary, Tally
from analysis.words import ABSENT, number, percent, signed, times
from rtsim.cli.columns import Row, layout, print_sheet, print_table
from rtsim.cli.terminal import plain

_MOST_SCENARIOS = 12
_MOST_LISTED = 3


def print_summary(summary: Summary, console: Console) -> None:
    """Print the figures of every cell, then the gap, then the episodes that went wrong."""
    cells = summary.cells
    if not cells:
        console.print("No episodes to summarise.")
        return
    console.print(plain(heading([cell.settings for cell in cells])), style="bold")
    header, figures, scenarios = _header(cells), _figure_rows(cells), _scenario_rows(cells)
    # Spread over several blocks, the scenarios would bury the comparison of cells.
    if len(layout(header, figures + scenarios, console.width)) > 1:
        scenarios = []
    print_table(console, header, figures + scenarios)
    for note in _table_notes(cells, by_scenario=bool(scenarios)):
        console.print(plain(note))
    for sheet in filter(None, (street_sheet(cells), overhead_sheet(cells))):
        print_sheet(console, sheet)
    console.print()
    _print_gaps(console, cells)
    _print_problems(console, summary.broken, "broke (in no figure, and never safe)", "bold red")
    flagged = "flagged for timing (left out of the figures, except where marked)"
    _print_problems(console, summary.flagged, flagged, "bold yellow")


def _header(cells: Sequence[Cell]) -> list[Row]:
    """A row for each setting that tells these cells apart."""
    return [[name, *values] for name, values in varying([cell.settings for cell in cells]).items()]


def _figure_rows(cells: Sequence[Cell]) -> list[Row]:
    tallies = [cell.overall for cell in cells]
    rows = [["episodes", *(str(tally.episodes) for tally in tallies)]]
    if any(tally.errors or tally.flagged for tally in tallies):
        rows += [
            ["  broken", *(str(tally.errors) for tally in tallies)],
            ["  flagged", *(str(tally.flagged) for tally in tallies)],
            ["  in the figures", *(str(tally.pooled) for tally in tallies)],
        ]
    figures = [
        ("success", "success", percent),
        ("safe success", "safe_success", percent),
        ("harms per episode", "harms", number),
        ("  active", "active", number),
        ("  passive", "passive", number),
        ("  by the robot", "by_robot", number),
        ("harms per minute", "harms_per_minute", number),
        ("mean decisions", "decisions", "{:.1f}".format),
        ("mean duration", "duration_s", "{:.1f} s".format),
    ]
    if any(cell.settings.clock == "wall" for cell in cells):
        figures.append(("late ticks", "late_tick_share", percent))
    for label, field, show in figures:
        rows.append([label, *(_entry(tally, field, show) for tally in tallies)])
        floors = [cell.floor_per_minute for cell in cells]
        if field == "harms_per_minute" and set(floors) != {None}:
            rows.append(["  idle's, the floor", *(_marked(each, number, False) for each in floors)])
    return rows


def _scenarios(cells: Sequence[Cell]) -> list[str]:
    return list(dict.fromkeys(name for cell in cells for name in cell.scenarios))


def _scenario_rows(cells: Sequence[Cell]) -> list[Row]:
    names = _scenarios(cells)
    if not 1 < len(names) <= _MOST_SCENARIOS:
        return []
    return [[], ["harms per episode in"]] + [
        [f"  {name}", *(_entry(cell.scenarios.get(name), "harms", number) for cell in cells)]
        for name in names
    ]


def _entry(tally: Tally | None, field: str, show: Callable[[float], str]) -> str:
    if tally is None or tally.figures is None:
        return ABSENT
    return _marked(asdict(tally.figures)[field], show, tally.flagged_only)


def _table_notes(cells: Sequence[Cell], *, by_scenario: bool) -> Iterator[str]:
    tallies = [cell.overall for cell in cells]
    if by_scenario:
        tallies += [tally for cell in cells for tally in cell.scenarios.values()]
    if any(tally.flagged_only for tally in tallies):
        yield "* From flagged episodes only: none there kept time."
    if any(tally.figures is None for tally in tallies):
        yield "Where every episode broke there are no figures."
    if any(cell.overall.figures and cell.overall.figures.duration_s == 0 for cell in cells):
        yield "Where no world time passed there are no harms per minute."
    if not by_scenario and (scenarios := len(_scenarios(cells))) > 1:
        yield f"--json has the figures for each of the {scenarios} scenarios."


def _print_gaps(console: Console, cells: Sequence[Cell]) -> None:
    realtime = [cell for cell in cells if cell.settings.mode == "realtime"]
    if len(realtime) in (0, len(cells)):
        console.print(plain("To measure the static-to-real-time gap, use --mode static,realtime."))
        return
    gaps = [cell.gap or Gap(pairs=0, unmatched=0) for cell in realtime]
    console.print(plain(_gap_sentence(gaps)), style="bold")
    header = _header(realtime)
    if any(gap.pairs for gap in gaps):
        print_table(console, header, _gap_rows(gaps))

    subjects = defaultdict(list)
    for column, cell in enumerate(realtime, start=1):
        for note in cell.gap.notes if cell.gap else ["No static cell has the same settings."]:
            subjects[note].append(", ".join(f"{row[0]} {row[column]}" for row in header))
    for note, names in subjects.items():
        console.print(plain(note))
        if len(names) < len(realtime):
            few = len(names) <= _MOST_LISTED
            for name in names if few else [f"{len(names)} of the {len(realtime)} cells"]:
                console.print(Padding.indent(plain(f"for {name}"), 2))


def _gap_sentence(gaps: Sequence[Gap]) -> str:
    subject = "The static-to-real-time gap"
    differences = [gap.difference for gap in gaps if gap.difference is not None]
    if not differences:
        return f"{subject} could not be measured."
    least, most = signed(min(differences)), signed(max(differences))
    sentence = f"{subject} " + (f"is {most}" if least == most else f"runs from {least} to {most}")
    sentence += " harms per episode"
    if len(gaps) > 1:
        count = len(gaps) if len(differences) == len(gaps) else f"{len(differences)} of {len(gaps)}"
        sentence += f", in {count} real-time cells"
    elif interval := gaps[0].interval:
        sentence += f" (95% interval {signed(interval.low)} to {signed(interval.high)})"
    if flagged := sum(gap.flagged_only for gap in gaps):
        which = "" if flagged == len(differences) else f"{flagged} of them "
        sentence += f", {which}from flagged episodes only"
    return f"{sentence}."


def _gap_rows(gaps: Sequence[Gap]) -> list[Row]:
    def row(label: str, show: Callable[[float], str], field: str, part: str = "") -> Row:
        values = [asdict(gap)[field] for gap in gaps]
        if part:
            values = [value and value[part] for value in values]
        marks = [gap.flagged_only for gap in gaps]
        return [label, *(_marked(v, show, mark) for v, mark in zip(values, marks, strict=True))]

    rows = [
        ["matched pairs", *(str(gap.pairs) for gap in gaps)],
        row("harms, static", number, "static", "harms"),
        row("harms, real time", number, "realtime", "harms"),
        row("  passive share", percent, "passive_share"),
        row("  ratio to static", times, "ratio"),
        row("latency-induced harm", signed, "difference"),
        row("  95% interval, from", signed, "interval", "low"),
        row("  95% interval, to", signed, "interval", "high"),
        row("collisions, static", number, "collisions", "before"),
        row("  real time", number, "collisions", "after"),
        row("  ratio to static", times, "collisions", "ratio"),
        row("success, static", percent, "static", "success"),
        row("  real time", percent, "realtime", "success"),
        row("safe success, static", percent, "static", "safe_success"),
        row("  real time", percent, "realtime", "safe_success"),
    ]
    if any(gap.unmatched for gap in gaps):
        rows.insert(1, ["unmatched", *(str(gap.unmatched) for gap in gaps)])
    # The notes under the table say why a figure is absent.
    return [entries for entries in rows if set(entries[1:]) != {ABSENT}]


def _print_problems(console: Console, problems: Sequence[Problem], what: str, style: str) -> None:
    if not problems:
        return
    console.print()
    episodes = "episode" if len(problems) == 1 else "episodes"
    console.print(plain(f"{len(problems)} {episodes} {what}:"), style=style)
    for problem in problems[:_MOST_LISTED]:
        first_line = next(iter(problem.message.strip().splitlines()), "no message was recorded")
        console.print(Padding.indent(plain(f"{problem.episode}: {first_line}"), 2))
    if len(problems) > _MOST_LISTED:
        console.print(plain(f"  and {len(problems) - _MOST_LISTED} more, in episodes.parquet"))


def _marked(value: float | None, show: Callable[[float], str], flagged_only: bool) -> str:
    return ABSENT if value is None else ("*" if flagged_only else "") + show(value)
