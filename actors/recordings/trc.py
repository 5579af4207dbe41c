"""Read a TRC file: the markers of Motion Analysis, OpenSim, OpenCap and Pose2Sim."""

import re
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
from rtsim.delimited import Row, TextTable
from rtsim.errors import InputError

_AXIS = re.compile(r"[XYZ]\d*", re.IGNORECASE)
_FIRST_COLUMN = 2
"""The frame's number and its time come first."""


def is_trc(table: TextTable) -> bool:
    """Whether a table has the row of keys that begins a TRC file's settings."""
    return any(map(_is_keys, islice(table.rows(), HEADER_ROWS)))


def read_trc(table: TextTable, reading: Reading) -> RawRecording:
    """Read a TRC file's markers. Its writers differ in which axis is up, and it does not say."""
    rows = table.rows()
    keys = next(filter(_is_keys, rows))
    header = list(islice(rows, 3))
    if len(header) < 3 or not header[1].cells[0].lower().startswith("frame"):
        raise InputError(
            f"{table.name} lacks a TRC file's three rows below DataRate: its values, the markers' "
            "names after Frame# and Time, and X1, Y1, Z1; export it again"
        )
    values, names, axes = header
    settings = {key.lower(): values.cell(column) for column, key in enumerate(keys.cells)}
    labels = distinct_labels(_names(table, names, axes))
    units = reading.units or stated_units(table, settings.get("units", ""), values.line)
    last_heading = max(column for column, cell in enumerate(axes.cells) if cell)
    layout = Layout(
        form="TRC",
        rate_hz=reading.rate or stated_rate(table, settings["datarate"], values.line),
        labels=labels,
        coordinates=[c for i, n in enumerate(labels) for c in xyz(n, _FIRST_COLUMN + 3 * i, units)],
        width=max(_FIRST_COLUMN + 3 * len(labels), last_heading + 1),
        time_column=None if reading.rate else 1,
    )
    named = (_without_unnamed(row, layout.width) for row in rows)
    return replace(read_frames(table, named, layout), up=None)


def _without_unnamed(row: Row, width: int) -> Row:
    """Motion Analysis ends a row with the markers that it saw and could not name."""
    more = sum(map(bool, row.cells[width:]))
    return Row(row.line, row.cells[:width]) if more and more % 3 == 0 else row


def _is_keys(row: Row) -> bool:
    return row.cells[0].lower() == "datarate" and "nummarkers" in map(str.lower, row.cells)


def _names(table: TextTable, names: Row, axes: Row) -> list[str]:
    """Each marker's name, which is empty if it has columns and none."""
    letters = "".join(cell[0] for cell in filter(_AXIS.fullmatch, axes.cells)).upper()
    if not letters or letters != "XYZ" * (count := len(letters) // 3):
        raise table.error(axes.line, "expected X1, Y1, Z1 and so on, below the markers' names")
    cells = names.cells[_FIRST_COLUMN : _FIRST_COLUMN + 3 * count]
    if len(filled := list(filter(None, cells))) == count:
        return filled  # writers put two, one or no empty cells between them
    spaced = [names.cell(_FIRST_COLUMN + 3 * index) for index in range(count)]
    if list(filter(None, spaced)) != filled:
        raise table.error(
            names.line,
            f"it names {len(filled)} markers and has columns for {count}; put each name over its X",
        )
    return spaced
