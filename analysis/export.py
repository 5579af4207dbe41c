"""Tables as CSV, Markdown and LaTeX. In each, a user's text stays text."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict

from analysis.cells import COLUMNS, Settings
from analysis.sheet import Sheet

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#!]")
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "²": r"\textsuperscript{2}",
    # After the `\\` that ends a row, either of these would be read as its argument.
    "[": "{[}",
    "*": "{*}",
}


def as_csv(sheet: Sheet, cells: Sequence[Settings]) -> str:
    """Unrounded, with all of each cell's settings. Where there is no figure it is empty."""
    table: dict[str, Sequence[object]] = dict(sheet.names)
    if sheet.cells:
        table = {name: [asdict(cells[index])[name] for index in sheet.cells] for name in COLUMNS}
    for column in sheet.columns:
        table[column.key] = column.values
        if column.intervals:
            table[f"{column.key}_low"] = [each and each.low for each in column.intervals]
            table[f"{column.key}_high"] = [each and each.high for each in column.intervals]
    if marks := next((column.marks for column in sheet.columns if any(column.marks)), None):
        table["flagged_only"] = marks
    text = io.StringIO()
    rows = ([_inert(value) for value in row] for row in zip(*table.values(), strict=True))
    csv.writer(text).writerows([list(table), *rows])
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts as a formula does."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def as_markdown(sheet: Sheet) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", _CONTROLS.sub(" ", text))

    header, *body = _texts(sheet, escape)
    rule = ["---"] * len(sheet.names) + ["--:"] * len(sheet.columns)
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    return "\n\n".join(["\n".join(lines), *map(escape, sheet.notes)]) + "\n"


def as_latex(sheet: Sheet) -> str:
    """A `tabular` that needs the booktabs package. The notes follow it as comments."""

    def escape(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in _CONTROLS.sub(" ", text))

    header, *body = (" & ".join(row) + r" \\" for row in _texts(sheet, escape))
    alignment = "l" * len(sheet.names) + "r" * len(sheet.columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body]
    notes = [f"% {_CONTROLS.sub(' ', note)}" for note in sheet.notes]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", *notes]) + "\n"


def _texts(sheet: Sheet, escape: Callable[[str], str]) -> list[list[str]]:
    figures = [
        [f"{text} ({span})" if span else text for text, span in zip(c.texts, c.spans, strict=True)]
        for c in sheet.columns
    ]
    rows = [[*sheet.names, *sheet.labels], *zip(*sheet.names.values(), *figures, strict=True)]
    return [[escape(text) for text in row] for row in rows]


def exports(sheet: Sheet, cells: Sequence[Settings]) -> dict[str, str]:
    """By file ending."""
    return {"csv": as_csv(sheet, cells), "md": as_markdown(sheet), "tex": as_latex(sheet)}
