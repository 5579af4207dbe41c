"""Read a CSV export of OptiTrack's Motive: rigid bodies, bones and markers."""

from dataclasses import replace
from itertools import islice

from actors.recordings.frame_rows import (
    HEADER_ROWS,
    Layout,
    read_frames,
    stated_rate,
    stated_units,
    xyz,
)
from actors.recordings.options import Reading
from actors.recordings.raw_recording import RawRecording, distinct_labels
from rtsim.delimited import Row, TextTable, quote
from rtsim.errors import InputError

_SOLVED = ("rigid body marker", "bone marker")
"""Where a model expects its markers. Each may share its name with the marker as it was measured."""
_TYPES = ("rigid body", "bone", "marker", *_SOLVED)
_FIRST_COLUMN = 2
"""The frame's number and its time come first."""


def is_motive(table: TextTable) -> bool:
    """Whether a table has the settings of a Motive export, or its row of types over positions."""
    rows = list(islice(table.rows(), HEADER_ROWS))
    kinds = any(_is_types(row) for row in rows) and any("position" in _words(row) for row in rows)
    return kinds or any("export frame rate" in _words(row) for row in rows)


def read_motive(table: TextTable, reading: Reading) -> RawRecording:
    """Read every position in a Motive export, whose y is up."""
    rows, header = table.rows(), []
    for row in islice(rows, HEADER_ROWS):
        header.append(row)
        if _words(row)[0] == "frame":
            break
    at = next((index for index, row in enumerate(header) if _is_types(row)), len(header))
    if len(header) < at + 4 or _words(header[-1])[0] != "frame":
        raise InputError(
            f"{table.name} lacks the rows that Motive heads its columns with (type, name, "
            "Position, and Frame); export it again with its header"
        )
    types, names, quantities, axes = header[at], header[at + 1], header[-2], header[-1]
    settings = next((row for row in header[:at] if "export frame rate" in _words(row)), types)
    starts = _position_columns(table, types, names, quantities, axes)
    labels = distinct_labels([names.cell(start) for start in starts])
    kinds = (types.cell(start).lower() for start in starts)
    bones = tuple(label for label, kind in zip(labels, kinds, strict=True) if kind == "bone")
    if bones and _setting(settings, "coordinate space").lower() == "local":
        raise table.error(
            settings.line, "each bone is placed from its parent; export it in global coordinates"
        )
    rate = _setting(settings, "export frame rate")
    units = reading.units or stated_units(table, _setting(settings, "length units"), settings.line)
    layout = Layout(
        form="Motive CSV",
        rate_hz=reading.rate or stated_rate(table, rate, settings.line),
        labels=labels,
        coordinates=[c for n, x in zip(labels, starts, strict=True) for c in xyz(n, x, units)],
        width=max(index for index, cell in enumerate(types.cells) if cell) + 1,
        body_columns=_body_columns(names),
        time_column=None if reading.rate else 1,
    )
    return replace(read_frames(table, rows, layout), up="y", bones=bones)


def _words(row: Row) -> list[str]:
    return [" ".join(cell.lower().split()) for cell in row.cells]


def _is_types(row: Row) -> bool:
    return row.cell(1).lower() in ("", "type") and row.cell(_FIRST_COLUMN).lower() in _TYPES


def _setting(settings: Row, key: str) -> str:
    words = _words(settings)
    return settings.cell(words.index(key) + 1) if key in words else ""


def _body_columns(names: Row) -> list[int]:
    return [
        at for at in range(_FIRST_COLUMN, len(names.cells)) if names.cell(at) != names.cell(at - 1)
    ]


def _position_columns(
    table: TextTable, types: Row, names: Row, quantities: Row, axes: Row
) -> list[int]:
    """The column of each body's x."""
    columns = [at for at, word in enumerate(_words(quantities)) if word == "position"]
    for start in (starts := columns[::3]):
        found = [
            (axes.cell(at).upper(), quantities.cell(at).lower()) for at in range(start, start + 3)
        ]
        if found != [(axis, "position") for axis in "XYZ"]:
            raise table.error(
                axes.line, f"{quote(names.cell(start))} needs its position's X, Y and Z, in turn"
            )
    solved = {start for start in starts if types.cell(start).lower() in _SOLVED}
    measured = {names.cell(start) for start in starts if start not in solved}
    return [start for start in starts if start not in solved or names.cell(start) not in measured]
