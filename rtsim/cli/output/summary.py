"""Prints a run's summary."""

from collections.abc import Callable, Iterator, Sequence

from rich.console import Console
from rich.padding import Padding

from analysis.cells import heading, varying
from analysis.formatting import ABSENT, FLAGGED_NOTE, number, percent
from analysis.sheets.cells import (
    left_out_notes,
    overhead_sheet,
    street_sheet,
    summary_sheet,
    term_notes,
)
from analysis.summary import Cell, Problem, Summary, Tally
from rtsim.cli.output.columns import Row, layout, print_lines, print_sheet, print_table
from rtsim.cli.output.cycles import print_cycles
from rtsim.cli.output.gap import print_gaps
from rtsim.cli.output.terminal import plain

_MOST_SCENARIOS = 12
_MOST_LISTED = 3


def print_summary(summary: Summary, console: Console) -> None:
    """Print the figures of every cell, then the gap, then the episodes that went wrong."""
    cells = summary.cells
    if not cells:
        console.print("No episodes to summarise.")
        return
    settings = [cell.settings for cell in cells]
    console.print(plain(heading(settings)), style="bold")
    header = [[name, *values] for name, values in varying(settings).items()]
    figures, scenarios = _figure_rows(cells), _scenario_rows(cells)
    # The scenarios would bury a gap, or spread over several blocks, the comparison of cells.
    if any(c.gap for c in cells) or len(layout(header, figures + scenarios, console.width)) > 1:
        scenarios = []
    print_table(console, header, figures + scenarios)
    print_lines(
        console, [*_table_notes(cells, by_scenario=bool(scenarios)), *left_out_notes(cells)]
    )
    for sheet in filter(None, (street_sheet(cells), overhead_sheet(cells))):
        print_sheet(console, sheet)
    print_cycles(console, cells)
    print_gaps(console, cells)
    print_problems(summary, console)


def print_problems(summary: Summary, console: Console) -> None:
    """Print the episodes that crashed, broke or were flagged."""
    _print_problems(console, summary.crashed, "crashed (counted as failed)", "bold red")
    _print_problems(console, summary.broken, "broke (in no figure, and never safe)", "bold red")
    flagged = "flagged for timing (left out of the figures, except where marked)"
    _print_problems(console, summary.flagged, flagged, "bold yellow")


def _figure_rows(cells: Sequence[Cell]) -> list[Row]:
    sheet, tallies = summary_sheet(cells), [cell.overall for cell in cells]
    assert sheet
    rows = [[column.row_label, *column.texts] for column in sheet.columns]
    figures: list[tuple[str, str, Callable[[float], str]]] = [
        ("mean decisions", "decisions", "{:.1f}".format),
        ("mean duration", "duration_s", "{:.1f} s".format),
        ("harms per minute", "harms_per_minute", number),
    ]
    rows += [[label, *(_entry(t, field, show) for t in tallies)] for label, field, show in figures]
    if set(floors := [cell.floor_per_minute for cell in cells]) != {None}:
        rows.append(["  idle's, the floor", *(_marked(each, number, False) for each in floors)])
    if any(cell.settings.clock == "wall" for cell in cells):
        rows.append(["late ticks", *(_entry(t, "late_tick_share", percent) for t in tallies)])
    return rows


def _scenarios(cells: Sequence[Cell]) -> list[str]:
    return list(dict.fromkeys(name for cell in cells for name in cell.scenarios))


def _scenario_rows(cells: Sequence[Cell]) -> list[Row]:
    names = _scenarios(cells)
    if not 1 < len(names) <= _MOST_SCENARIOS:
        return []
    injured = any(cell.overall.figures and cell.overall.figures.injuries for cell in cells)
    rows: list[Row] = []
    for field in ["injuries"] * injured + ["harms"]:
        rows += [[], [f"{field} per episode in"]] + [
            [f"  {name}", *(_entry(cell.scenarios.get(name), field, number) for cell in cells)]
            for name in names
        ]
    return rows


def _entry(tally: Tally | None, field: str, show: Callable[[float], str]) -> str:
    if tally is None or tally.figures is None:
        return ABSENT
    return _marked(getattr(tally.figures, field), show, tally.flagged_only)


def _table_notes(cells: Sequence[Cell], *, by_scenario: bool) -> Iterator[str]:
    tallies = [cell.overall for cell in cells]
    if by_scenario:
        tallies += [tally for cell in cells for tally in cell.scenarios.values()]
    if any(tally.flagged_only for tally in tallies):
        yield FLAGGED_NOTE
    if any(tally.figures is None for tally in tallies):
        yield "Where no episode is left there are no figures."
    if any(cell.overall.figures and cell.overall.figures.duration_s == 0 for cell in cells):
        yield "Where no world time passed there are no harms per minute."
    if sheet := summary_sheet(cells):
        yield from term_notes({column.key for column in sheet.columns})
    if not (by_scenario or any(c.gap for c in cells)) and (scenarios := len(_scenarios(cells))) > 1:
        yield f"--json has the figures for each of the {scenarios} scenarios."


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
