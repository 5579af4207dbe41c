"""Read the `Objects` section of a Vicon CSV export."""

import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from actors.recordings.cleaning import clean
from actors.recordings.recording import Recording
from rtsim.delimited import Row, Table, quote, read_table
from rtsim.errors import InputError

MAX_BYTES = 64 * 2**20
MAX_POSITIONS = 4_000_000  # Frames times bodies. Skipped frame numbers cost memory but no bytes.
MAX_DISTANCE_M = 10_000.0  # From the origin. Beyond it lie only placeholders, such as 3.4e38.
RATES_HZ = (1.0, 10_000.0)

_AXES = ("TX", "TY", "TZ")
_PER_METRE = {"mm": 1000.0, "cm": 100.0, "m": 1.0}
_UNSEEN = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "null"})
_WHOLE_PART = re.compile(r"-|-?\d+")
_MANY_DECIMALS = re.compile(r"[.,]\d{4}")


@dataclass(frozen=True)
class _Coordinate:
    """The column that holds one axis of one body."""

    label: str
    column: int
    per_metre: float


@dataclass(frozen=True)
class _Layout:
    """What the header says about the rows below it."""

    rate_hz: float
    names: list[str]
    frame_column: int
    coordinates: list[_Coordinate]  # x, y and z of each body in turn.
    body_columns: list[int]  # Where each body's columns begin.
    width: int


def read_recording(path: Path) -> Recording:
    """Read and clean a Vicon export. Raises `InputError`, naming the line, if it cannot be read."""
    table = read_table(path, what="recording", max_bytes=MAX_BYTES)
    rows = table.rows()
    layout = _read_header(table, rows)
    measured = _read_frames(table, rows, layout)
    bodies, unseen = {}, []
    for name, track in zip(layout.names, measured.swapaxes(0, 1), strict=True):
        if np.isnan(track).any(axis=1).all():
            unseen.append(name)
            continue
        try:
            bodies[name] = clean(track, layout.rate_hz)
        except InputError as error:
            raise InputError(f"{table.name}, body {quote(name)}: {error}") from None
    if not bodies:
        raise InputError(f"{table.name} never places any body; export a take in which one is seen")
    return Recording(layout.rate_hz, len(measured), bodies, tuple(unseen))


def _read_header(table: Table, rows: Iterator[Row]) -> _Layout:
    if not any(_title(row) == "objects" for row in rows):
        raise InputError(
            f"{table.name} has no 'Objects' row; export the tracked objects from Vicon as CSV"
        )

    def next_row(what: str) -> Row:
        if (row := next(rows, None)) is None:
            raise InputError(f"{table.name} ends before its row of {what}; export it again")
        return row

    rate_hz = _rate(table, next_row("the rate"))
    names, headings, units = next_row("body names"), next_row("column names"), next_row("units")
    columns = [cell.upper() for cell in headings.cells]
    if "FRAME" not in columns:
        raise table.error(
            headings.line,
            f"expected the column names (Frame, Sub Frame, RX, ...) but found "
            f"{quote(', '.join(headings.cells))}; they follow the rate and a row of body names",
        )
    frame_column = columns.index("FRAME")
    width = max(index for index, column in enumerate(columns) if column) + 1
    starts = [index for index, cell in enumerate(names.cells) if cell and index > frame_column]
    if not starts or set(_AXES) & set(columns[: starts[0]]):
        raise table.error(names.line, "a body has no name; name each above its first column")

    bodies: list[str] = []
    coordinates = []
    for start, stop in zip(starts, [*starts[1:], width], strict=True):
        name = _body_name(names.cells[start])
        if not name or name in bodies:
            raise table.error(
                names.line, f"{quote(names.cells[start])} needs a name of its own; rename it"
            )
        bodies.append(name)
        for axis in _AXES:
            if (count := columns[start:stop].count(axis)) != 1:
                raise table.error(
                    headings.line,
                    f"{quote(name)} has {count} columns headed {axis}; each body needs its name "
                    "above its first column, and one each of TX, TY and TZ",
                )
            column, label = columns.index(axis, start), f"{axis} of {quote(name)}"
            if (unit := units.cell(column).lower()) not in _PER_METRE:
                raise table.error(
                    units.line,
                    f"the unit of {label} is {quote(units.cell(column))}; "
                    "the row under the column names must give mm, cm or m",
                )
            coordinates.append(_Coordinate(label, column, _PER_METRE[unit]))
    return _Layout(rate_hz, bodies, frame_column, coordinates, starts, width)


def _rate(table: Table, row: Row) -> float:
    # Rejoined because a decimal comma in a comma-separated file must not read as a whole number.
    cell = ",".join(filter(None, row.cells))
    rate_hz = table.number(cell.lower().removesuffix("hz").strip(), row.line, "the rate in Hz")
    low, high = RATES_HZ
    if not low <= rate_hz <= high:
        raise table.error(row.line, f"the rate is {quote(cell)}; give {low:g} to {high:g} Hz")
    return rate_hz


def _body_name(cell: str) -> str:
    """`Global Angle Right Hand:Right Hand` as `right_hand`."""
    name = cell.lower().rpartition(":")[2].strip().removeprefix("global angle")
    return re.sub(r"[\s-]+", "_", name.strip())


def _title(row: Row) -> str | None:
    """The text of a row that holds nothing else, as a section's first row does."""
    filled = filter(None, row.cells)
    first = next(filled)
    return first.lower() if next(filled, None) is None else None


def _read_frames(table: Table, rows: Iterator[Row], layout: _Layout) -> NDArray[np.float64]:
    """Positions in metres, as [frames, bodies, 3] with NaN where a body is unseen."""
    pick = itemgetter(*(coordinate.column for coordinate in layout.coordinates))
    frames: list[int] = []
    lines = []
    values = array("d")
    for row in _whole_rows(table, _section(table, rows), layout):
        frames.append(_frame_number(table, row, layout, frames))
        lines.append(row.line)
        cells = pick(row.cells + [""] * (layout.width - len(row.cells)))
        values.extend(
            table.plain_numbers(cells)
            or (
                math.nan if cell.lower() in _UNSEEN else table.number(cell, row.line, axis.label)
                for cell, axis in zip(cells, layout.coordinates, strict=True)
            )
        )
    if not frames:
        raise InputError(f"{table.name} has a header but no frames; export it again")

    metres = np.reshape(values, (len(frames), -1)) / [c.per_metre for c in layout.coordinates]
    if len(far := np.argwhere(np.abs(metres) > MAX_DISTANCE_M)):
        sample, column = far[0]
        raise table.error(
            lines[sample],
            f"{layout.coordinates[column].label} is {metres[sample, column]:g} m, past the limit "
            f"of {MAX_DISTANCE_M:g} m; leave the cell empty if the body was not seen",
        )
    measured = np.full((frames[-1] - frames[0] + 1, len(layout.names), 3), np.nan)
    measured[[frame - frames[0] for frame in frames]] = metres.reshape(len(frames), -1, 3)
    return measured


def _section(table: Table, rows: Iterator[Row]) -> Iterator[Row]:
    """The rows up to the next section, such as `Trajectories`, or up to a closing note."""
    for row in rows:
        title = _title(row)
        if title is None or not title[0].isalpha():
            yield row
            continue
        # A section's title is followed by its rate. A stray note must not end the recording early.
        following = next(rows, None)
        if following and _title(following) is None and following.cells[0].isdigit():
            raise table.error(row.line, f"{quote(row.cells[0])} is among the frames; delete it")
        if second := next((r for r in chain([row], rows) if _title(r) == "objects"), None):
            raise table.error(second.line, "a second 'Objects' section begins; keep one to a file")


def _whole_rows(table: Table, rows: Iterator[Row], layout: _Layout) -> Iterator[Row]:
    """`rows`, without a last one that was cut short."""
    unterminated_line = table.text.count("\n") + 1
    cut, previous_end = None, ""
    for row in rows:
        if cut or any(row.cells[layout.width :]):
            bad = cut or row
            raise table.error(
                bad.line,
                f"the row starting {quote(bad.cells[0])} has {len(bad.cells)} cells where the "
                f"header has {layout.width}; mend it or delete it",
            )
        end = row.cell(layout.width - 1)
        if row.line == unterminated_line:
            # "55.123456" cut to "5" would be a false step, too small to count as a fault.
            cut_number = _WHOLE_PART.fullmatch(end) and _MANY_DECIMALS.search(previous_end)
            whole = len(row.cells) >= layout.width and not cut_number
        else:
            # A spreadsheet may leave out the empty cells of the bodies that end a row.
            whole = len(row.cells) >= layout.width or len(row.cells) in layout.body_columns
        if whole:
            yield row
        else:
            cut = row
        previous_end = end


def _frame_number(table: Table, row: Row, layout: _Layout, earlier: list[int]) -> int:
    cell = row.cell(layout.frame_column)
    number = table.number(cell, row.line, "the frame number")
    if not number.is_integer():
        raise table.error(row.line, f"the frame number is {quote(cell)}; write a whole number")
    frame = int(number)
    if earlier and frame <= earlier[-1]:
        raise table.error(
            row.line, f"frame {frame} follows frame {earlier[-1]}; sort the rows and delete repeats"
        )
    if earlier and (frame - earlier[0] + 1) * len(layout.names) > MAX_POSITIONS:
        raise table.error(
            row.line,
            f"frame {quote(cell)} is past the limit of {MAX_POSITIONS:,} positions (frames times "
            "bodies); correct its number or split the recording",
        )
    return frame
