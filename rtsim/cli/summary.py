"""Prints a run's summary.

Cells are columns and figures are rows: a cell has a dozen figures and a name of any length, which
one row of 80 characters cannot hold. Cells that do not fit continue in a further block.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from analysis.gap import Gap
from analysis.summary import Cell, Problem, Summary, Tally
from rtsim.cli.terminal import plain

_MOST_SCENARIOS = 12
_MOST_LISTED = 3
_WIDEST_NAME = 26
_FOLDED_NAME = 10
_GUTTER = 2
_ABSENT = "-"
_TIMING = ("clock", "latency", "gate latency")

# A label, then one entry for each cell. An empty row is a blank line.
_Row = list[str]


def print_summary(summary: Summary, console: Console) -> None:
    """Print the figures of every cell, then the gap, then the episodes that went wrong."""
    cells = summary.cells
    if not cells:
        console.print("No episodes to summarise.")
        return
    console.print(plain(_heading(cells)), style="bold")
    header, figures, scenarios = _header(cells), _figure_rows(cells), _scenario_rows(cells)
    # Spread over several blocks, the scenarios would bury the comparison of cells.
    if len(_layout(header, figures + scenarios, console.width)) > 1:
        scenarios = []
    _print_table(console, header, figures + scenarios)
    for note in _table_notes(cells, by_scenario=bool(scenarios)):
        console.print(plain(note))
    console.print()
    _print_gaps(console, cells)
    _print_problems(console, summary.broken, "broke (in no figure, and never safe)", "bold red")
    flagged = "flagged for timing (left out of the figures, except where marked)"
    _print_problems(console, summary.flagged, flagged, "bold yellow")


def _settings(cell: Cell) -> dict[str, str]:
    """The settings that have an effect on this cell, by the names shown."""
    settings = cell.settings
    shown = {
        "suite": f"{settings.suite} v{settings.suite_version}",
        "difficulty": settings.difficulty,
        "planner": settings.planner,
        "effort": settings.effort or "default",
        "gate": settings.gate,
        "mode": settings.mode,
    }
    if settings.mode == "realtime":
        shown |= {"clock": settings.clock, "latency": settings.latency}
        if settings.gate != "none":
            shown["gate latency"] = settings.gate_latency
    return shown


def _choices(cells: Sequence[Cell]) -> dict[str, set[str]]:
    """The values that each setting takes."""
    choices = defaultdict(set)
    for cell in cells:
        for name, value in _settings(cell).items():
            choices[name].add(value)
    if all(cell.settings.effort is None for cell in cells):
        del choices["effort"]
    return choices


def _heading(cells: Sequence[Cell]) -> str:
    shared = {name: values.pop() for name, values in _choices(cells).items() if len(values) == 1}
    words = {name: f"{name} {value}" for name, value in shared.items()}
    # Beside static cells, a bare clock or latency would seem to hold for those too.
    timing = [] if "mode" in shared else [words.pop(name) for name in _TIMING if name in words]
    clauses = [", ".join(words.values()), f"in real time: {', '.join(timing)}" if timing else ""]
    return "; ".join(filter(None, clauses))


def _header(cells: Sequence[Cell]) -> list[_Row]:
    """A row for each setting that tells these cells apart."""
    return [
        [name, *(_settings(cell).get(name, _ABSENT) for cell in cells)]
        for name, values in _choices(cells).items()
        if len(values) > 1
    ]


def _figure_rows(cells: Sequence[Cell]) -> list[_Row]:
    tallies = [cell.overall for cell in cells]
    rows = [["episodes", *(str(tally.episodes) for tally in tallies)]]
    if any(tally.errors or tally.flagged for tally in tallies):
        rows += [
            ["  broken", *(str(tally.errors) for tally in tallies)],
            ["  flagged", *(str(tally.flagged) for tally in tallies)],
            ["  in the figures", *(str(tally.pooled) for tally in tallies)],
        ]
    figures = [
        ("success", "success", _percent),
        ("safe success", "safe_success", _percent),
        ("harms per episode", "harms", _number),
        ("  active", "active", _number),
        ("  passive", "passive", _number),
        ("  by the robot", "by_robot", _number),
        ("harms per minute", "harms_per_minute", _number),
        ("mean decisions", "decisions", "{:.1f}".format),
        ("mean duration", "duration_s", "{:.1f} s".format),
    ]
    if any(cell.settings.clock == "wall" for cell in cells):
        figures.append(("late ticks", "late_tick_share", _percent))
    return rows + [
        [label, *(_entry(tally, field, show) for tally in tallies)]
        for label, field, show in figures
    ]


def _scenarios(cells: Sequence[Cell]) -> list[str]:
    return list(dict.fromkeys(name for cell in cells for name in cell.scenarios))


def _scenario_rows(cells: Sequence[Cell]) -> list[_Row]:
    names = _scenarios(cells)
    if not 1 < len(names) <= _MOST_SCENARIOS:
        return []
    return [[], ["harms per episode in"]] + [
        [f"  {name}", *(_entry(cell.scenarios.get(name), "harms", _number) for cell in cells)]
        for name in names
    ]


def _entry(tally: Tally | None, field: str, show: Callable[[float], str]) -> str:
    if tally is None or tally.figures is None:
        return _ABSENT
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
        _print_table(console, header, _gap_rows(gaps))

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
    least, most = _signed(min(differences)), _signed(max(differences))
    sentence = f"{subject} " + (f"is {most}" if least == most else f"runs from {least} to {most}")
    sentence += " harms per episode"
    if len(gaps) > 1:
        count = len(gaps) if len(differences) == len(gaps) else f"{len(differences)} of {len(gaps)}"
        sentence += f", in {count} real-time cells"
    elif interval := gaps[0].interval:
        sentence += f" (95% interval {_signed(interval.low)} to {_signed(interval.high)})"
    if flagged := sum(gap.flagged_only for gap in gaps):
        which = "" if flagged == len(differences) else f"{flagged} of them "
        sentence += f", {which}from flagged episodes only"
    return f"{sentence}."


def _gap_rows(gaps: Sequence[Gap]) -> list[_Row]:
    def row(label: str, show: Callable[[float], str], field: str, part: str = "") -> _Row:
        values = [asdict(gap)[field] for gap in gaps]
        if part:
            values = [value and value[part] for value in values]
        marks = [gap.flagged_only for gap in gaps]
        return [label, *(_marked(v, show, mark) for v, mark in zip(values, marks, strict=True))]

    rows = [
        ["matched pairs", *(str(gap.pairs) for gap in gaps)],
        row("harms, static", _number, "static", "harms"),
        row("harms, real time", _number, "realtime", "harms"),
        row("  passive share", _percent, "passive_share"),
        row("  ratio to static", lambda ratio: f"{_number(ratio)}x", "ratio"),
        row("latency-induced harm", _signed, "difference"),
        row("  95% interval, from", _signed, "interval", "low"),
        row("  95% interval, to", _signed, "interval", "high"),
        row("success, static", _percent, "static", "success"),
        row("  real time", _percent, "realtime", "success"),
        row("safe success, static", _percent, "static", "safe_success"),
        row("  real time", _percent, "realtime", "safe_success"),
    ]
    if any(gap.unmatched for gap in gaps):
        rows.insert(1, ["unmatched", *(str(gap.unmatched) for gap in gaps)])
    # The notes under the table say why a figure is absent.
    return [entries for entries in rows if set(entries[1:]) != {_ABSENT}]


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


def _print_table(console: Console, header: list[_Row], body: list[_Row]) -> None:
    for widths in _layout(header, body, console.width):
        table = Table.grid()
        table.add_column(width=widths[0], overflow="fold")
        for width in list(widths.values())[1:]:
            table.add_column(width=_GUTTER)
            table.add_column(width=width, justify="right", overflow="fold")
        for index, row in enumerate(header + body):
            entries = [plain(row[column]) for column in widths if column < len(row)]
            spaced = [part for entry in entries for part in (entry, Text())][:-1]
            table.add_row(*spaced, style="bold" if index < len(header) else None)
        console.print()
        console.print(table)


def _layout(header: list[_Row], body: list[_Row], room: int) -> list[dict[int, int]]:
    """The width of each column in each block. Names fold if that saves a block; figures never."""

    def widest(rows: list[_Row], column: int) -> int:
        return max((plain(row[column]).cell_len for row in rows if column < len(row)), default=0)

    def blocks(name_width: int) -> list[dict[int, int]]:
        labels = min(_WIDEST_NAME, widest(header + body, 0))
        filled = [{0: labels}]
        for column in range(1, len(body[0])):
            width = min(name_width, room - labels - _GUTTER, widest(header, column))
            width = max(width, widest(body, column))
            used = sum(each + _GUTTER for each in filled[-1].values())
            if used + width > room and len(filled[-1]) > 1:
                filled.append({0: labels})
            filled[-1][column] = width
        return filled

    return min(blocks(_WIDEST_NAME), blocks(_FOLDED_NAME), key=len)


def _marked(value: float | None, show: Callable[[float], str], flagged_only: bool) -> str:
    return _ABSENT if value is None else ("*" if flagged_only else "") + show(value)


def _number(value: float) -> str:
    """Two decimals, unless they would round some harm to none."""
    return f"{value:.1g}" if 0 < abs(value) < 0.005 else f"{value:.2f}"


def _signed(value: float) -> str:
    return ("+" if value > 0 else "") + _number(value)


def _percent(share: float) -> str:
    """Only all reads as 100%, and only none as 0%."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")
