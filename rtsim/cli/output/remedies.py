"""Prints the remedies: a table for each plain planner and latency."""

from collections.abc import Sequence

from rich.console import Console

from analysis.remedies import Remedied
from analysis.sheets.remedies import TITLE, group_sheet, remedy_notes
from analysis.sheets.sheet import Column
from rtsim.cli.output.columns import GUTTER, WIDEST_NAME, Row, folded, print_lines, print_table
from rtsim.cli.output.terminal import plain

_MOST_IN_FULL = 3
_NARROWEST_NAME = 16
_SHORT = {"task_time_ratio": "time", "calls_ratio": "calls"}
_BRIEF = (
    "? Its 95% interval includes no effect. The report and --json have the intervals, the fast "
    "planner's calls and the seams."
)
_FULL = "Beneath a figure is its 95% interval, if it has one."


def print_remedies(console: Console, groups: Sequence[Remedied]) -> None:
    """Print each table, and then the notes on them all. Many tables go without their intervals."""
    console.print(plain(TITLE), style="bold")
    brief = len(groups) > _MOST_IN_FULL
    for group in groups:
        sheet = group_sheet(group, groups)
        console.print(plain(f"\n{sheet.title}"), style="bold")
        print_lines(console, sheet.notes)
        beside = ("success", "pairs", *(_SHORT if brief else ()))
        main = [column for column in sheet.columns if column.intervals or column.key in beside]
        rest = [] if brief else [column for column in sheet.columns if column not in main]
        for columns in filter(None, (main, rest)):
            _print_columns(console, sheet.names["remedy"], columns, brief=brief)
    print_lines(console, ["", *remedy_notes(groups), _BRIEF if brief else _FULL])


def _print_columns(
    console: Console, names: list[str], columns: list[Column], *, brief: bool
) -> None:
    labels = [_SHORT.get(c.key, c.label) if brief else c.label for c in columns]
    heads = [label.removesuffix(" removed" * brief).rpartition(" ")[::2] for label in labels]
    entries = [_entries(column, brief=brief) for column in columns]
    used = sum(
        GUTTER + max(len(text) for pair in (head, *own) for text in pair)
        for head, own in zip(heads, entries, strict=True)
    )
    room, body = console.width - used, list[Row]()
    room = min(room, WIDEST_NAME) if room >= _NARROWEST_NAME else WIDEST_NAME
    for row, name in enumerate(names):
        lines = [list(line) for line in zip(*(own[row] for own in entries), strict=True)]
        start, *more = _wrapped(name, room)
        body.append([start, *lines[0]])
        if more or any(lines[1]):
            body.append(["".join(more[:1]), *lines[1]])
            body += [[line] for line in more[1:]]
    header = [["", *line] for line in zip(*heads, strict=True) if any(line)]
    print_table(console, header, body)


def _wrapped(name: str, room: int) -> list[str]:
    """A name in lines, with all but the first indented where there is room."""
    if len(name) <= room or room <= _NARROWEST_NAME:
        return folded(name, room)
    start, *more = folded(name, room - 1)
    return [start, *(f" {line}" for line in more)]


def _entries(column: Column, *, brief: bool) -> list[tuple[str, str]]:
    """Each row's figure, and what goes beneath it."""
    if not brief:
        ends = (span.replace("% to ", ", ").replace(" to ", ", ") for span in column.spans)
        return [(text, end and f"({end})") for text, end in zip(column.texts, ends, strict=True)]
    intervals = column.intervals or [None] * len(column.values)
    return [
        (text + "?" * bool(interval and interval.low <= 0 <= interval.high), "")
        for text, interval in zip(column.texts, intervals, strict=True)
    ]
