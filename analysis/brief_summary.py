"""A run's summary in brief, as Python and a notebook show it."""

from dataclasses import dataclass

import htpy as h

from analysis.audit.contents import audit_contents
from analysis.cells import heading, labels
from analysis.formatting import counted
from analysis.report.cautions import cautions
from analysis.run_set import join_runs
from analysis.sheets.cells import left_out_notes, summary_sheet, term_notes
from analysis.summary import summarise
from rtsim.errors import InputError
from rtsim.printable import printable
from rtsim.record.audit import is_audit
from rtsim.record.run import Run

_MOST_CELLS = 30
_FIGURES = {
    "episodes": "episodes",
    "errors": "broken",
    "flagged": "flagged",
    "crashed": "crashed",
    "refused": "refused",
    "success": "success",
    "safe_success": "safe success",
    "injuries": "injuries",
    "harms": "harms",
    "passive": "passive",
}


@dataclass(frozen=True)
class Overview:
    """A title, a table whose first row is its header, and notes."""

    title: str
    rows: list[list[str]]
    notes: list[str]

    def text(self) -> str:
        rows = [[printable(entry) for entry in row] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
            for name, *figures in rows
        ]
        return printable("\n".join([self.title, *lines, *self.notes]))

    def html(self) -> str:
        head = h.thead[(h.tr[(h.th[entry] for entry in row)] for row in self.rows[:1])]
        body = h.tbody[(h.tr[h.th[name], (h.td[e] for e in rest)] for name, *rest in self.rows[1:])]
        notes = [h.p[h.small[note]] for note in self.notes]
        return printable(str(h.div[h.p[h.strong[self.title]], h.table[head, body], notes]))


def overview(run: Run) -> Overview:
    """The main figures of each cell, as `rtsim report` gives them, and what casts doubt on them."""
    title = f"Run {run.path}: {counted(run.episodes.height, 'episode')}"
    try:
        if is_audit(run.info):
            found = audit_contents(run)
            figures = [f"{name}: {text}" for name, text in found.figures]
            return Overview(f"Audit {run.path}: {found.answer}", [], figures + found.cautions)
        joined = join_runs([run])
        cells = summarise(joined.episodes, joined.events, joined.decisions, joined.gates).cells
    except InputError as error:
        return Overview(title, [], [f"No summary: {error}"])
    stopped = [f"It stopped short: {joined.stopped}"] if joined.stopped else []
    if not cells or not (sheet := summary_sheet(cells)):
        return Overview(title, [], stopped)
    settings = [cell.settings for cell in cells]
    columns = [[_FIGURES[c.key], *c.texts] for c in sheet.columns if c.key in _FIGURES]
    rows = [list(row) for row in zip(["", *labels(settings)], *columns, strict=True)]
    notes = [
        *[f"And {counted(len(cells) - _MOST_CELLS, 'more cell')}."] * (len(cells) > _MOST_CELLS),
        f"Means per episode; {heading(settings)}.",
        *term_notes({column.key for column in sheet.columns} & set(_FIGURES)),
        *(note for note in sheet.notes if note.startswith("*")),
        *left_out_notes(cells),
        *stopped,
        *cautions(joined.episodes, joined.decisions, joined.gates),
    ]
    return Overview(title, rows[: _MOST_CELLS + 1], notes)
