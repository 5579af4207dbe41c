"""The rows of positions in a text recording, whichever header stands above them."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from actors.recordings.raw_recording import MAX_DISTANCE_M, Floats, hide_placeholders
from actors.recordings.units import per_metre
from rtsim.delimited import Row, TextTable, quote

UNSEEN = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "null", "?"})

_WHOLE_PART = re.compile(r"-|-?\d+")
_MANY_DECIMALS = re.compile(r"[.,]\d{4}")


@dataclass(frozen=True)
class Coordinate:
    """The column that holds one axis of one body."""

    label: str
    column: int
    units: str


def units_of(coordinates: Iterable[Coordinate]) -> str:
    """The units of length that `coordinates` are in, as one text."""
    return ", ".join(dict.fromkeys(coordinate.units for coordinate in coordinates))


def positions(table: TextTable, row: Row, coordinates: Sequence[Coordinate]) -> Iterable[float]:
    """A row's coordinates as they are written, with NaN where a body is unseen."""
    cells = [row.cell(coordinate.column) for coordinate in coordinates]
    return table.plain_numbers(cells) or (
        math.nan if cell.lower() in UNSEEN else table.number(cell, row.line, axis.label)
        for cell, axis in zip(cells, coordinates, strict=True)
    )


def in_metres(
    table: TextTable,
    values: Sequence[float],
    lines: Sequence[int],
    coordinates: Sequence[Coordinate],
    *,
    tracked: bool = True,
) -> Floats:
    """The `positions` of the rows on `lines`, as [rows, bodies, 3].

    Only rows that were `tracked` can hold a placeholder. A waypoint at 0, 0, 0 is meant.
    """
    points = np.reshape(values, (len(lines), -1, 3))
    written = (hide_placeholders(points) if tracked else points).reshape(len(lines), -1)
    metres = written / [per_metre(coordinate.units) for coordinate in coordinates]
    if len(far := np.argwhere(np.abs(metres) > MAX_DISTANCE_M)):
        sample, column = far[0]
        raise table.error(
            lines[sample],
            f"{coordinates[column].label} is {metres[sample, column]:g} m, past the limit of "
            f"{MAX_DISTANCE_M:g} m; leave the cell empty if the body was not seen, or say "
            'units = "mm" if these are millimetres',
        )
    return metres.reshape(len(lines), -1, 3)


def whole_rows(
    table: TextTable, rows: Iterator[Row], width: int, stops: Collection[int]
) -> Iterator[Row]:
    """`rows`, without a last one that was cut short. A whole row may end at any of `stops`."""
    if table.delimiter == " " and stops:
        # Spaces keep no empty cell, so a row that lacks some bodies does not say which.
        stops = (min(stops), max(stops))
    unterminated_line = table.text.count("\n") + 1
    cut, previous_end = None, ""
    for row in rows:
        if cut or any(row.cells[width:]):
            bad = cut or row
            raise table.error(
                bad.line,
                f"the row starting {quote(bad.cells[0])} has {len(bad.cells)} cells where the "
                f"header has {width}; mend it or delete it",
            )
        end = row.cell(width - 1)
        if row.line == unterminated_line:
            # "55.123456" cut to "5" would be a false step, too small to count as a fault.
            cut_number = _WHOLE_PART.fullmatch(end) and _MANY_DECIMALS.search(previous_end)
            whole = len(row.cells) >= width and not cut_number
        else:
            # A spreadsheet may leave out the empty cells of the bodies that end a row.
            whole = len(row.cells) >= width or len(row.cells) in stops
        if whole:
            yield row
        else:
            cut = row
        previous_end = end
