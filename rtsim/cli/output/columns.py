"""Prints a table whose columns are cells.

Cells are columns and figures are rows: a cell has a dozen figures and a name of any length, which
one row of 80 characters cannot hold. Cells that do not fit continue in a further block.
"""

import re
from collections.abc import Iterable

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from analysis.formatting import ABSENT
from analysis.sheets.sheet import Sheet
from rtsim.cli.output.terminal import plain
from rtsim.printable import printable

WIDEST_NAME = 26
_FOLDED_NAME = 10
GUTTER = 2
_BREAK = re.compile(r"(?<=[ ,=:+/])(?! )|(?<=\w)(?=[\[@])|(?<=[a-z][-_])(?=[a-z])")
"""Where a name may fold: between its words, and neither in a number nor before a `]`."""

# A label, then one entry for each cell. An empty row is a blank line.
Row = list[str]


def print_sheet(console: Console, sheet: Sheet, *, intervals: bool = False) -> None:
    """Print a sheet with a column for each cell, between its title and its notes."""
    console.print()
    console.print(plain(sheet.title), style="bold")
    rows, heads = sheet.turned(intervals=intervals, absent=ABSENT), len(sheet.names)
    print_table(console, rows[:heads], rows[heads:])
    print_lines(console, sheet.notes)


def print_rows(console: Console, sheet: Sheet) -> None:
    """Print a sheet with a row for each cell, for one of few figures whose cells have one name."""
    ((title, names),) = sheet.names.items()
    columns = [["", title, *names]]
    for column in sheet.columns:
        above, _, below = column.label.rpartition(" ")
        columns.append([above, below, *column.texts])
        if any(column.spans):
            spans = [span.replace(" to ", "-") or ABSENT for span in column.spans]
            columns.append(["95%", "interval", *spans])
    rows = [list(row) for row in zip(*columns, strict=True)]
    console.print()
    console.print(plain(sheet.title), style="bold")
    print_table(console, rows[:2], rows[2:])


def print_places(console: Console, sheet: Sheet) -> None:
    """Print a sheet with a row for each place: the figures with intervals, and then the rest."""
    places, names = sheet.names.values()
    bounded = [column for column in sheet.columns if column.intervals]
    rest = [column for column in sheet.columns if not column.intervals]
    body = []
    for row, (place, name) in enumerate(zip(places, names, strict=True)):
        spans = (column.spans[row].replace(" to ", "-") or ABSENT for column in bounded)
        body += [[name, place, *(c.texts[row] for c in bounded)], ["  95% interval", "", *spans]]
    console.print()
    console.print(plain(sheet.title), style="bold")
    print_table(console, [["", "place", *(column.label for column in bounded)]], body)
    figures = zip(names, *(column.texts for column in rest), strict=True)
    print_table(console, [["", *(column.label for column in rest)]], [*map(list, figures)])
    print_lines(console, sheet.notes)


def print_lines(console: Console, lines: Iterable[str]) -> None:
    """Print each line as plain text."""
    for line in lines:
        console.print(plain(line))


def print_table(console: Console, header: list[Row], body: list[Row]) -> None:
    """Print a table in as many blocks as the console's width needs."""
    for widths in layout(header, body, console.width):
        table = Table.grid()
        table.add_column(width=widths[0], overflow="fold")
        for width in list(widths.values())[1:]:
            table.add_column(width=GUTTER)
            table.add_column(width=width, justify="right", overflow="fold")
        for index, row in enumerate(header + body):
            entries = [
                Text("\n".join(folded(row[column], width)))
                for column, width in widths.items()
                if column < len(row)
            ]
            spaced = [part for entry in entries for part in (entry, Text())][:-1]
            table.add_row(*spaced, style="bold" if index < len(header) else None)
        console.print()
        console.print(table)


def folded(name: str, width: int) -> list[str]:
    """A name in lines of that width, broken between its words. A longer word is a line alone."""
    lines = [""]
    for word in _words(name):
        if lines[-1].strip() and cell_len(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def _words(name: str) -> list[str]:
    return _BREAK.split(printable(name))


def layout(header: list[Row], body: list[Row], room: int) -> list[dict[int, int]]:
    """The width of each column in each block. Names fold if that saves a block; figures never."""

    def widest(rows: list[Row], column: int) -> int:
        return max((plain(row[column]).cell_len for row in rows if column < len(row)), default=0)

    def blocks(name_width: int) -> list[dict[int, int]]:
        labels = min(WIDEST_NAME, widest(header + body, 0))
        filled = [{0: labels}]
        for column in range(1, len(body[0])):
            words = [word for row in header if column < len(row) for word in _words(row[column])]
            unbroken = max((cell_len(word.rstrip()) for word in words), default=0)
            width = min(max(name_width, unbroken), room - labels - GUTTER, widest(header, column))
            width = max(width, widest(body, column))
            used = sum(each + GUTTER for each in filled[-1].values())
            if used + width > room and len(filled[-1]) > 1:
                filled.append({0: labels})
            filled[-1][column] = width
        return filled

    return min(blocks(WIDEST_NAME), blocks(_FOLDED_NAME), key=len)
