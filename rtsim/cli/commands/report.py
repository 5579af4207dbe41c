"""`rtsim report`, and the page that ends a `bench`."""

import contextlib
import shlex
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.table import Table

from analysis.audit.contents import audit_contents
from analysis.compare import comparison_sheet
from analysis.formatting import ABSENT, counted, signed, span
from analysis.ranking import Ranking, ranking_sheet, sentences
from analysis.regression import CHECKED, Regression
from analysis.report.contents import ReportContents, regression_notes, report_contents
from analysis.run_set import join_runs
from analysis.sheets.cells import left_out_notes
from analysis.sheets.leaderboard import leaderboard_sheets
from rtsim.cli.output.audit import print_audit
from rtsim.cli.output.columns import print_lines, print_places, print_rows, print_sheet
from rtsim.cli.output.guardrails import print_guardrails
from rtsim.cli.output.remedies import print_remedies
from rtsim.cli.output.summary import print_problems, print_summary
from rtsim.cli.output.terminal import plain, print_json
from rtsim.errors import InputError, RtsimError
from rtsim.printable import printable
from rtsim.record.audit import is_audit
from rtsim.record.folder import ASSESSMENT_FILE
from rtsim.record.run import Run, load_run

_STYLES = {"worse": "bold red", "unclear": "yellow", "better": "green"}


def run_report(
    runs: list[Path],
    compared: tuple[str, str] | None,
    baseline: Path | None,
    require: bool,
    episodes: list[str],
    out: Path | None,
    as_json: bool,
    rank: bool = False,
) -> int:
    """Print the summary of some runs, write their report, and return the exit status."""
    from analysis.report.files import report_folder, write_report

    if require and baseline is None:
        raise InputError("--require needs a run to compare with; add --baseline OLD")
    loaded = [load_run(path) for path in runs]
    if len(loaded) == 1 and is_audit(loaded[0].info):
        if compared or baseline or episodes or rank:
            raise InputError(f"{runs[0]} is an audit, whose report takes only --out and --json")
        report_audit(loaded[0], out.expanduser() if out else loaded[0].path, as_json)
        return 0
    record = join_runs(loaded)
    contents = report_contents(
        record, compared, join_runs([load_run(baseline)]) if baseline else None, rank
    )
    folder = out.expanduser() if out else report_folder(record.runs)
    with _writing_in(folder):
        page, *files = write_report(contents, folder, episodes)
    if as_json:
        about = {"runs": [str(run.path) for run in record.runs], "episodes": len(record.episodes)}
        written = {"report": str(page), "files": [str(file) for file in files]}
        print_json(about | {"stopped": record.stopped} | written | contents.document())
    else:
        console = Console(highlight=False)
        print_contents(contents, console)
        lines = ["", *contents.cautions]
        lines += [f"The run stopped short: {record.stopped}"] if record.stopped else []
        lines += [f"The report is {page}", *assessment_lines(page)]
        lines += [f"Its figures and tables are in {file.parent}" for file in files[:1]]
        console.print(plain("\n".join(lines)), soft_wrap=True)
    return 1 if require and contents.regression and not contents.regression.passed else 0


def report_audit(run: Run, folder: Path, as_json: bool, remarks: Sequence[str] = ()) -> None:
    """Print what an audit found, and write its report into a folder."""
    from analysis.audit.page import write_audit_page

    contents = audit_contents(run)
    with _writing_in(folder):
        page = write_audit_page(contents, folder)
    if as_json:
        about = {"run": str(run.path), "report": str(page), "remarks": list(remarks)}
        print_json(about | contents.document())
        return
    console = Console(highlight=False)
    print_audit(contents, console)
    lines = ["", *remarks, f"The report is {page}", f"The run is in {run.path}"]
    console.print(plain("\n".join(lines)), soft_wrap=True)


def write_page(contents: ReportContents) -> Path | None:
    """Write report.html, or warn that it could not be written."""
    folder = contents.run_set.runs[0].path
    with _warning_on_failure(folder):
        from analysis.report.files import write_report

        return write_report(contents, folder, export=False)[0]
    return None


def assessment_lines(page: Path | None) -> list[str]:
    """A line that names the PDF beside a report's page, if it has one."""
    if page is None or not (pdf := page.with_name(ASSESSMENT_FILE)).exists():
        return []
    return [f"The sheet for the risk assessment is {pdf}"]


def refresh_page(run: Run, episodes: Sequence[str] = ()) -> Path | None:
    """Write a run's report again if it has one, with `episodes` in it, or warn that it is stale."""
    with _warning_on_failure(run.path):
        from analysis.report.files import refresh_report

        return refresh_report(run, episodes)
    return None


@contextlib.contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RtsimError(
            f"cannot write the report in {folder}: {error.strerror}; choose a folder with --out"
        ) from None


@contextlib.contextmanager
def _warning_on_failure(folder: Path) -> Iterator[None]:
    """The run is safe on disk by now, so a report that fails is only a warning."""
    try:
        yield
    except Exception as error:
        again = shlex.join(["rtsim", "report", str(folder)])
        why = str(error) if isinstance(error, RtsimError) else repr(error)
        warning = f"warning: the run is whole, but its report was not written ({why}); try: {again}"
        print(printable(warning), file=sys.stderr)


def print_contents(contents: ReportContents, console: Console) -> None:
    """Print the guardrails, remedies, summary, fits and gates in order, and what was asked for."""
    boards = leaderboard_sheets(contents.leaderboards)
    if contents.guardrails:
        print_guardrails(console, contents.guardrails)
        console.print()
    if contents.subject == "remedies":
        print_remedies(console, contents.remedies)
        console.print()
    if contents.crowded or contents.subject == "guardrails":
        cells = contents.summary.cells
        rest = f"The report and --json have the figures and the gap of each of {len(cells)} cells."
        if not contents.crowded:
            rest = "The report and --json also have each cell's harms by grade."
        print_lines(console, [rest, *left_out_notes(cells)])
        print_problems(contents.summary, console)
        if contents.subject == "guardrails":
            if contents.remedies:
                console.print()
                print_remedies(console, contents.remedies)
            for ranking in contents.rankings:
                _print_ranking(ranking, console)
        for board in boards:
            print_places(console, board)
        console.print(plain(f"\n{contents.answer}"), style="bold")
        return
    print_summary(contents.summary, console)
    if contents.remedies and contents.subject != "remedies":
        console.print()
        print_remedies(console, contents.remedies)
    if contents.fits:
        console.print()
    for fit in contents.fits:
        line = fit.line
        quality = "" if line.r_squared is None else f", R² {line.r_squared:.3f}"
        words = f"slope {line.slope:.4g} a second, intercept {line.intercept:.2f}{quality}"
        console.print(plain(f"{fit.figure.capitalize()} against exposure, {fit.name}: {words}"))
    for ranking in contents.rankings:
        _print_ranking(ranking, console)
    for board in boards:
        print_places(console, board)
    if contents.compared and (sheet := comparison_sheet(contents.comparisons)):
        print_sheet(console, sheet, intervals=True)
    if contents.regression:
        _print_regression(contents.regression, console)
    # The table of the gates has given its answer already.
    if contents.summary.cells and contents.subject != "gates":
        console.print()
        console.print(plain(contents.answer), style="bold")
        print_lines(console, contents.remarks)


def _print_ranking(ranking: Ranking, console: Console) -> None:
    if sheet := ranking_sheet([ranking]):
        print_rows(console, sheet)
    answer, *doubts = sentences(ranking)
    console.print()
    console.print(plain(answer), style="bold")
    print_lines(console, doubts)


def _print_regression(regression: Regression, console: Console) -> None:
    console.print()
    console.print(plain(f"Against the baseline {regression.baseline}"), style="bold")
    for cell in regression.cells:
        console.print(plain(f"\n{cell.name}: {counted(cell.pairs, 'pair')}"))
        table = Table.grid(padding=(0, 2))
        for figure in (False, True, True, False, False):
            table.add_column(justify="right" if figure else "left", overflow="fold")
        table.add_row("", "old", "new", "", "95% interval of change", style="bold")
        for check in cell.checks:
            watched, change = CHECKED[check.figure], check.change
            means = watched.show(change.before), watched.show(change.after)
            step = partial(signed, show=watched.show_step)
            ends = span(change.interval, step) if change.interval else ABSENT
            row = watched.label, *means, check.verdict, ends
            table.add_row(*map(plain, row), style=_STYLES.get(check.verdict))
        if cell.checks:
            console.print(table)
    print_lines(console, regression_notes(regression))
