"""Writes a report's files."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from analysis.assessment.assess import assess
from analysis.assessment.pdf import assessments_pdf
from analysis.budget.probing_text import rough_times
from analysis.cells import labels
from analysis.episode_history import EpisodeHistory, read_histories
from analysis.plots import grades, harm, street_behaviour, timing
from analysis.plots.budget import budget_figure
from analysis.plots.elements import Drawing
from analysis.plots.guardrails import guardrail_costs
from analysis.plots.harm_map import harm_map
from analysis.plots.remedies import remedies
from analysis.plots.style import FORMATS, render, styled
from analysis.plots.timeline import timeline
from analysis.report.contents import ReportContents, report_contents
from analysis.report.featured import featured
from analysis.report.local_paths import (
    contents_without_folders,
    full_names,
    map_text,
    without_folders,
)
from analysis.report.page import PAGE, build_page
from analysis.report.page_options import read_page_options
from analysis.run_set import join_runs
from analysis.sheets.export import exports
from rtsim.errors import InputError
from rtsim.record.atomic_write import write_whole
from rtsim.record.folder import ASSESSMENT_FILE
from rtsim.record.run import Run

EXPORTS = "report"
_MANIFEST = ".written"
_LONGEST_NAME = 48

_BUDGET = "A delay passes while both bounds stay within the tolerance of no delay."
_PROBED = "The dark bar is confirmed on fresh probes. The pale ones rest on fewer."
_NO_BUDGET = "There is no budget to draw. This is what the probes and the tasks showed."


def draw(contents: ReportContents, histories: Sequence[EpisodeHistory]) -> list[Drawing]:
    """Every figure that these runs have the data for, but the timelines."""
    run_set, cells = contents.run_set, contents.summary.cells
    leading = []
    if budget := contents.budget:
        caption = _BUDGET
        if probing := budget.probing:
            caption = _PROBED + rough_times(budget) if probing.affords_delay else _NO_BUDGET
        if (figure := budget_figure(budget)).axes:
            leading.append(Drawing("budget", "The budget", caption, figure))
    # A few probes, chosen for being the worst, are no sample to draw from.
    if not cells or (budget and budget.probing):
        return leading
    with styled():
        drawings = (
            guardrail_costs(contents.guardrails),
            remedies(contents.remedies),
            grades.gap(cells),
            grades.harm_by_grade(cells),
            harm.harm_by_latency(run_set, cells),
            harm.modes(cells),
            harm.exposure(cells, contents.fits),
            street_behaviour.action_shares(cells),
            street_behaviour.trade_offs(cells),
            street_behaviour.radars(cells),
            harm_map(run_set, histories),
            timing.latencies(run_set),
            timing.lateness(run_set),
        )
    return leading + [drawing for drawing in drawings if drawing]


def report_folder(runs: Sequence[Run]) -> Path:
    """Where a report goes by default. That of several runs replaces no run's own, nor another's."""
    first, *others = (run.path for run in runs)
    if not others:
        return first
    paths = sorted(path.resolve() for path in others)
    name = "+".join(path.name for path in paths)
    # Only runs that lie beside the first are told apart by their names.
    beside = all(path.parent == first.resolve().parent for path in paths)
    if len(name) > _LONGEST_NAME or not beside:
        digest = hashlib.sha256(b"\0".join(map(os.fsencode, paths))).hexdigest()
        name = f"{paths[0].name[:_LONGEST_NAME]}-{digest[:8]}"
    _refuse_link(folder := first / f"with-{name}")
    return folder


def _refuse_link(folder: Path) -> None:
    """A run from someone else must not choose where files are written, or which are removed."""
    if folder.is_symlink():
        raise InputError(f"{folder} is a link; remove it, or choose a folder with --out")


def write_report(
    contents: ReportContents, folder: Path, episodes: Sequence[str] = (), *, export: bool = True
) -> list[Path]:
    """Write the page, with `episodes` in it for certain, and return it and any exported files."""
    if export:
        _refuse_link(folder / EXPORTS)
    shared = contents_without_folders(contents)
    offered = featured(shared)
    histories = read_histories(shared.run_set, episodes, offered.episodes)
    drawings = draw(shared, histories)
    assessments = assess(contents.run_set, contents.summary.cells, contents.budget)
    assessments = map_text(assessments, without_folders)
    folder.mkdir(parents=True, exist_ok=True)
    if pdf := assessments_pdf(assessments) if assessments else b"":
        write_whole(folder / ASSESSMENT_FILE, pdf)
    page = build_page(shared, drawings, histories, offered, episodes, assessments, pdf)
    write_whole(folder / PAGE, page)
    if not export:
        return [folder / PAGE]

    names = labels([cell.settings for cell in shared.summary.cells])
    with styled():
        drawn = histories[: len(set(episodes)) or 1]
        drawings += [timeline(history, names[history.episode["cell"]]) for history in drawn]
    return [folder / PAGE, *_export(contents, drawings, folder / EXPORTS)]


def refresh_report(run: Run, episodes: Sequence[str] = ()) -> Path | None:
    """Write a run's report again as it was asked for, adding `episodes`. None if it has none."""
    if not (run.path / PAGE).is_file():
        return None
    options = read_page_options(run.path / PAGE)
    if options.other_runs:
        raise InputError(f"{PAGE} is of other runs too, so give them again")
    known = [name for name in options.episodes if name in run.episodes["episode"]]
    wanted = [*dict.fromkeys([*known, *episodes])]
    names = full_names(run_set := join_runs([run]))
    compared = map_text(options.compared, lambda shown: names.get(shown, shown))
    exported = (run.path / EXPORTS / _MANIFEST).exists()
    return write_report(
        report_contents(run_set, compared, rank=options.rank), run.path, wanted, export=exported
    )[0]


def _export(contents: ReportContents, drawings: Sequence[Drawing], folder: Path) -> list[Path]:
    """Write the figures and tables. An earlier report's are removed, and nothing else is."""
    files = {f"{d.key}.{form}": render(d.figure, form) for d in drawings for form in FORMATS}
    cells = [cell.settings for cell in contents.summary.cells]
    for sheet in contents.sheets():
        files |= {
            f"{sheet.key}.{end}": text.encode() for end, text in exports(sheet, cells).items()
        }
    folder.mkdir(exist_ok=True)
    manifest = folder / _MANIFEST
    earlier = set(manifest.read_text("utf-8").splitlines()) if manifest.exists() else set()
    # Both of these come first, so that a disk that fills leaves no file that is not listed.
    for file in list(folder.iterdir()):
        if file.name in earlier - set(files):
            file.unlink()
    write_whole(manifest, "".join(f"{name}\n" for name in files).encode())
    for name, data in files.items():
        write_whole(folder / name, data)
    return [folder / name for name in files]
