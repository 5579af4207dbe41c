"""Read a file of measured latencies, for `--latency trace:FILE`."""

import re
import statistics
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from rtsim.delimited import Row, TextTable, quote, read_table
from rtsim.errors import InputError, unknown
from rtsim.options.latency_heading import UNITS, column_name, is_other_quantity, stated_units
from rtsim.units import parse_duration

MAX_BYTES = 16 * 2**20
COLUMNS = ("latency_s", "planner_s", "latency", "latency_ms", "latency_us", "latency_ns")
"""The headings that are read from a table of several columns, in order of preference."""
DOUBTFUL_MEDIAN = 10.0
"""From here up, numbers with no unit are as likely to be milliseconds as seconds."""

_TITLE_ROWS = 50  # How far down a header is looked for.
_UNIT_COLUMNS = ("unit", "units", "time_unit", "latency_unit")
# What a value begins with, even a bad one. A bad first value must not pass for a title.
_VALUE = re.compile(r"\W*\d|#|[-+]?(nan|inf|infinity|n/?a|null|none|)$", re.IGNORECASE)
_WORD_AND_VALUE = re.compile(r"\S+\s+\W?\d[\d.,]*+\s*+[^\W\d]*+\W*")
_LATENCY = re.compile(r"[-+\d.,eE]+\s*(.?s)?")
_NUMBER_AND_UNIT = re.compile(r"(.*[\d.])\s*([^\W\d_]+)")


@dataclass(frozen=True)
class _Column:
    index: int
    heading: str
    header_line: int  # The values are below it.
    width: int  # How many cells a row may have.
    units_index: int | None = None  # Of a column that gives each row's unit.


class _Value(NamedTuple):
    line: int
    number: float
    unit: str  # Empty if the file gives none.


def read_trace(path: Path, unit: str = "") -> tuple[float, ...]:
    """The latencies in `path`, in seconds and in the file's order.

    There is one to a row. Its unit is in its cell (`200ms`), a column of units or its heading
    (`latency_ms`); or else it is `unit`; or else seconds, where that is plausible.
    """
    if unit and unit.casefold() not in UNITS:
        raise unknown(f"unit of trace:{path}:", unit, dict.fromkeys(UNITS.values()))
    table = read_table(path, what="latency trace", max_bytes=MAX_BYTES)
    column = _named_column(table) or _column_after_index(table) or _only_column(table)
    if column.width == 1 and table.delimiter == "," and column_name(column.heading) in COLUMNS:
        # Under a single heading, "0,25" is one number, so the comma must not split it.
        table = replace(table, delimiter="|")
    headed = _heading_unit(table, column)
    rows = (row for row in table.rows() if row.line > column.header_line)
    values = [_value(table, row, column, headed) for row in rows]
    if not values:
        raise _no_latencies(table)
    bare = [value.number for value in values if not value.unit]
    if unit and not bare:
        raise InputError(f"{table.name} states its own unit, so leave out #{unit}")
    if not unit and any(bare) and (doubt := _doubt(bare, column.heading)):
        raise InputError(
            f"{table.name} states no unit, and {doubt}; "
            f"give the unit, as in 'trace:{path}#ms' or 'trace:{path}#s'"
        )
    return tuple(_seconds(table, value, unit or "s") for value in values)


def _doubt(numbers: list[float], heading: str) -> str | None:
    """Why numbers with no unit should not be taken for seconds, if there is a reason."""
    if column_name(heading).rpartition("_")[2] == "min":
        return "its numbers may be minutes or minima"
    if (median := statistics.median(filter(None, numbers))) >= DOUBTFUL_MEDIAN:
        return f"its numbers are about {median:g}"
    whole = len(set(numbers)) > 1 and all(map(float.is_integer, numbers))
    return "its numbers are all whole" if whole else None


def _named_column(table: TextTable) -> _Column | None:
    rows = list(takewhile(_is_text, islice(table.rows(), _TITLE_ROWS)))
    # A title may be the very word "Latency", so lone cells are tried last, from the bottom up.
    rows.sort(key=lambda row: (0, row.line) if sum(map(bool, row.cells)) > 1 else (1, -row.line))
    if comment := table.commented_header():
        rows.append(comment)
    for row in rows:
        names = [column_name(cell) for cell in row.cells]
        units = next((names.index(name) for name in _UNIT_COLUMNS if name in names), None)
        others = [name for name in names if name and name not in _UNIT_COLUMNS]
        beside_units = others if units is not None and len(others) == 1 else []
        for name in (*COLUMNS, *beside_units):
            if names.count(name) > 1:
                raise table.error(row.line, f"several columns are headed {name}; keep one")
            if name in names:
                index = names.index(name)
                return _Column(index, row.cells[index], row.line, len(names), units)
    return None


def _is_text(row: Row) -> bool:
    """Whether `row` could be a title or a header, which a row of nothing but numbers cannot."""
    return not all(_LATENCY.fullmatch(cell) for cell in row.cells if cell)


def _column_after_index(table: TextTable) -> _Column | None:
    """A lone column as pandas and R save it: after row labels, which have no heading."""
    match list(islice(table.rows(), 2)):
        case [Row(line, ["", heading]), Row(_, [label, _])] if label:
            return _Column(1, heading, line, 2)
    return None


def _only_column(table: TextTable) -> _Column:
    """The one column of a table with no known heading. The rows above its values are titles."""
    title = None
    for row in table.rows():
        filled = [index for index, cell in enumerate(row.cells) if cell]
        if not any(_VALUE.match(row.cells[index]) for index in filled):
            title = row
        elif len(filled) > 1:
            raise _several_columns(table, title, row)
        else:
            _check_first_row(table, title, row)
            caption = title or table.commented_header()
            heading = " ".join(caption.cells).strip() if caption else ""
            return _Column(filled[0], heading, row.line - 1, filled[0] + 1)
    raise _no_latencies(table)


def _check_first_row(table: TextTable, title: Row | None, first: Row) -> None:
    """Refuse a table in which a heading cannot be told from the first latency."""
    if title and _WORD_AND_VALUE.fullmatch(text := " ".join(title.cells).strip()):
        raise table.error(
            title.line,
            f"{quote(text)} may be a title or the first latency; leave only the number, or head "
            "the column latency_s or latency_ms",
        )
    if not title and first.cells == ["0"]:
        rest = (row.cells[0] for row in islice(table.rows(), 1, None))
        if all(cell != "0" and cell[-1:].isdigit() for cell in rest):
            raise table.error(
                first.line,
                "'0' may be the first latency, or the heading that pandas gives a column with no "
                "name; write 0.0, or head the column latency_s or latency_ms",
            )


def _no_latencies(table: TextTable) -> InputError:
    return InputError(f"{table.name} holds no latencies; write one to a row, such as 0.25")


def _several_columns(table: TextTable, header: Row | None, row: Row) -> InputError:
    way_out = "head the one to read latency_s or latency_ms"
    if header and sum(map(bool, header.cells)) > 1:
        names = ", ".join(quote(cell) for cell in header.cells if cell)
        return table.error(header.line, f"the columns are {names}; {way_out}")
    text = quote(table.delimiter.join(row.cells))
    if table.delimiter == "," and len(row.cells) == 2:
        return table.error(
            row.line,
            f"{text} is ambiguous: two columns, or a decimal comma; add a header that says "
            "which, such as 'step,latency_s' or 'latency_s'",
        )
    return table.error(row.line, f"{text} has several columns and no header; {way_out}")


def _heading_unit(table: TextTable, column: _Column) -> str:
    units, way_out = stated_units(column.heading), "head it latency_s or latency_ms"
    if not units:
        # A title may give it. There "seconds" and "minutes" are more often the run's length.
        above = takewhile(lambda row: row.line <= column.header_line, table.rows())
        titles = filter(None, [table.commented_header(), *above])
        texts = (" ".join(row.cells) for row in titles if column.heading not in row.cells)
        units = set().union(*map(stated_units, texts)) - {"s", "min"}
    if is_other_quantity(column.heading):
        raise InputError(
            f"{table.name} has the heading {quote(column.heading)}, which is not a latency's; "
            f"if the column holds latencies, {way_out}"
        )
    if len(units) > 1:
        both = " and ".join(sorted(units))
        raise InputError(f"{table.name} names {both} above its column; {way_out}")
    return units.pop() if units else ""


def _value(table: TextTable, row: Row, column: _Column, unit: str) -> _Value:
    if any(row.cells[column.width :]):
        raise table.error(
            row.line,
            f"{quote(table.delimiter.join(row.cells))} has more cells than the rows above; "
            "delete the extra ones, and write decimals with a point",
        )
    if column.units_index is not None:
        unit = row.cell(column.units_index) or unit
    cell = row.cell(column.index)
    match = _NUMBER_AND_UNIT.fullmatch(cell)
    digits, unit = match.groups() if match else (cell, unit)
    number = table.number(digits, row.line, "the latency")
    if number < 0:
        raise table.error(row.line, f"the latency is {quote(cell)}; it cannot be negative")
    if unit and not (unit.casefold() in UNITS or unit == "h"):
        raise table.error(row.line, f"{quote(unit)} is not a unit of time, such as s or ms")
    return _Value(row.line, abs(number), unit)


def _seconds(table: TextTable, value: _Value, default_unit: str) -> float:
    unit = value.unit or default_unit
    try:
        return parse_duration(f"{value.number!r}{UNITS.get(unit.casefold(), unit)}")
    except InputError as error:
        raise table.error(value.line, str(error)) from None
