"""Read a TSV export of Qualisys Track Manager: its markers (3D) or its rigid bodies (6D)."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from actors.recordings.frame_rows import HEADER_ROWS, Layout, read_frames, stated_rate, xyz
from actors.recordings.options import Reading
from actors.recordings.raw_recording import RawRecording, distinct_labels
from rtsim.delimited import Row, TextTable, quote
from rtsim.errors import InputError

_COLUMNS = {"MARKER_NAMES": 3, "BODY_NAMES": 17}
"""The key that names the bodies, and how far apart their columns are. A rigid body's position is
followed by three angles, a residual, a rotation matrix and an empty column."""
_KEY = re.compile(r"[A-Z]+(_[A-Z\d]+)+|FREQUENCY|DESCRIPTION|EVENT", re.IGNORECASE)
_X = re.compile(r"(.*[ _])?X", re.IGNORECASE)
_CLOCK_COLUMNS = 2
"""The frame's number and its time, which an export may leave out."""


def is_qualisys(table: TextTable) -> bool:
    """Whether a table has the keys that begin a Qualisys export."""
    keys = {row.cells[0].upper() for row in islice(table.rows(), HEADER_ROWS)}
    return "FREQUENCY" in keys and not keys.isdisjoint(("NO_OF_FRAMES", *_COLUMNS))


def read_qualisys(table: TextTable, reading: Reading) -> RawRecording:
    """Read a Qualisys export, which is in millimetres, with or without its columns' headings."""
    rows = table.rows()
    settings, below = _settings(table, rows)
    key = next(key for key in _COLUMNS if key in settings)
    labels = distinct_labels(list(filter(None, settings[key].cells[1:])))
    if any(map(_X.fullmatch, below.cells)):
        starts, width = _headed_columns(table, below, len(labels), _COLUMNS[key])
        numbered = below.cells[0].lower() == "frame"
        timed = numbered and below.cell(1).lower() == "time"
    else:
        starts, width = _bare_columns(table, below, len(labels), _COLUMNS[key])
        numbered = timed = starts[:1] == [_CLOCK_COLUMNS]
        rows = chain([below], rows)
    units, rate, count = reading.units or "mm", settings["FREQUENCY"], settings.get("NO_OF_FRAMES")
    rate_cell = ",".join(filter(None, rate.cells[1:]))  # a decimal comma may have split it
    layout = Layout(
        form="Qualisys TSV",
        rate_hz=reading.rate or stated_rate(table, rate_cell, rate.line),
        labels=labels,
        coordinates=[c for n, x in zip(labels, starts, strict=True) for c in xyz(n, x, units)],
        width=width,
        body_columns=[start - 1 for start in starts[1:] if key == "BODY_NAMES"],
        frame_column=0 if numbered else None,
        time_column=1 if timed and not reading.rate else None,
        stated_frames=table.number(count.cell(1), count.line, "NO_OF_FRAMES") if count else None,
    )
    return read_frames(table, rows, layout)


def _settings(table: TextTable, rows: Iterator[Row]) -> tuple[dict[str, Row], Row]:
    """The header's rows by their keys, and the first row below them."""
    settings: dict[str, Row] = {}
    for row in rows:
        if _KEY.fullmatch(row.cells[0]) and not _X.fullmatch(row.cells[0]):
            settings[row.cells[0].upper()] = row
        elif "FREQUENCY" in settings and not settings.keys().isdisjoint(_COLUMNS):
            return settings, row
    if settings.keys().isdisjoint(_COLUMNS):
        raise InputError(
            f"{table.name} is a Qualisys export with no MARKER_NAMES or BODY_NAMES; export its "
            "3D or its 6D data"
        )
    raise InputError(f"{table.name} has a header but no frames; export it again")


def _headed_columns(table: TextTable, row: Row, bodies: int, apart: int) -> tuple[list[int], int]:
    """The column of each body's x, and a row's width, from a row of headings."""
    ends = "".join(cell[-1:].upper() or " " for cell in row.cells)
    starts = [match.start() for match in re.finditer("XYZ", ends)]
    if len(starts) == bodies:
        return starts, len(ends.rstrip())
    if len(starts) == 1 and apart > 3:  # older versions head the first rigid body alone
        return _spaced_columns(starts[0], bodies, apart)
    raise table.error(
        row.line, f"it names {bodies} bodies, and heads X, Y and Z for {len(starts)}; mend either"
    )


def _bare_columns(table: TextTable, row: Row, bodies: int, apart: int) -> tuple[list[int], int]:
    """As `_headed_columns`, from the first frame, of which the last bodies may be empty."""
    filled = max(index for index, cell in enumerate(row.cells) if cell) + 1
    for first in (0, _CLOCK_COLUMNS):
        starts, width = _spaced_columns(first, bodies, apart)
        if (width - filled) % apart == 0 and filled <= width <= len(row.cells):
            return starts, width
    raise table.error(
        row.line,
        f"the row starting {quote(row.cells[0])} has {filled} cells, which do not fit {bodies} "
        "bodies; export it with its column header",
    )


def _spaced_columns(first: int, bodies: int, apart: int) -> tuple[list[int], int]:
    end = first + bodies * apart
    return list(range(first, end, apart)), end - (apart > 3)
