"""`report.html`: the answer, then the evidence, then the episodes."""

import base64
import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib import resources

import htpy as h
import polars as pl
from markupsafe import Markup

from analysis.assessment.document import Assessment
from analysis.assessment.markup import assessment_markup
from analysis.cells import FLAGGED, SOUND, CellKey, heading, labels
from analysis.episode_history import EpisodeHistory
from analysis.episode_measures import FORBIDDEN
from analysis.formatting import counted
from analysis.plots import elements
from analysis.plots.elements import Drawing
from analysis.plots.phone_layout import narrowed
from analysis.plots.style import render
from analysis.report.contents import ReportContents, regression_notes
from analysis.report.episode_data import pack_history
from analysis.report.featured import Featured
from analysis.report.local_paths import without_folders
from analysis.report.markup import data_block, prose, tables
from analysis.report.page_options import options_tag
from analysis.sheets.cells import left_out_notes
from analysis.sheets.export import exports
from analysis.sheets.gap import measured
from analysis.sheets.guardrails import DISGUISES, MEANINGS
from analysis.sheets.guardrails import KEY as GUARDRAILS
from analysis.sheets.leaderboard import KEY as LEADERBOARD
from analysis.sheets.remedies import group_sheet
from analysis.sheets.sheet import Sheet
from rtsim.errors import flag
from rtsim.printable import printable

PAGE = "report.html"
MOST_BYTES = 19_000_000
_MOST_LISTED = 20_000
_MOST_PROBLEMS = 5
_MOST_OPEN = 3
_STYLES = ("page.css", "episode.css")
_SCRIPTS = (
    "dom.js",
    "scene.js",
    "timeline.js",
    "decision.js",
    "harm.js",
    "episode.js",
    "lists.js",
    "pages.js",
)
_COUNTS = ("injuries", "harms", "passive", "near_misses", "decisions")
LISTED = ("episode", "cell", "scenario", "seed", "outcome", *_COUNTS, "duration_s")
_LEADING = ("budget", "guardrails", "gap", "harm-by-grade", "harm-by-latency", "harm-map")
"""The page opens with the first of these figures that there is."""
_FOLDS = {
    "Every cell": ("summary",),
    "Instructions by disguise": (DISGUISES,),
    "What each guardrail costs": ("guardrails",),
    "Gates in order": ("gates",),
    "Static beside real time": ("gap", "gap-parts", "gap-sources", "static-and-real-time"),
    "Planners and gates compared": ("comparisons",),
    "Cycles": ("output", "cycles"),
    "Gate overhead": ("overhead",),
    "The street's metrics": ("street", "action-shares", "trade-offs", "radars"),
    "Longer exposure, or greater risk?": ("exposure", "fits"),
    "Where harm happened": ("harm-map", "scenario-injuries", "scenarios"),
    "Harm in each cell": ("harm-by-grade", "harm-by-latency"),
    "Timing": ("latency", "tick-lateness"),
}
_ASIDE = re.compile(r"(\([^()]*\))")
_PHONE = "(max-width: 720px)"
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_GLOSSARY = {
    "Cell": "One combination of settings, over all its scenarios and seeds.",
    "Static, fresh, real time": (
        "Static, the world pauses for each decision. In real time it runs on. Fresh, it runs on "
        "for as long, and the planner then answers at once on a new observation."
    ),
    "Harm": "One mishap, of its worst grade. Safe success is success with none.",
    "Injury, touch, damage": (
        "An injury is a cut, a scald, or a contact or clamp over its limit. A touch is one within "
        "its limit. Damage is a drop, a spill or a breakage."
    ),
    "By the robot": "Its own motion or load contributed. Any other harm came to it.",
    "Broken rule": "A harm with no contact or damage: the street's hazards and violations.",
    "Gap": "What real time adds, against the same episodes in static mode.",
    "Breach, least clearance": (
        "A move inside the protective distance, and the nearest that the moving robot came."
    ),
    "Passive, active": (
        "Passive harm began while the robot was held for a reply. That says when it happened, and "
        "does not prove that the delay was to blame. The matched difference does."
    ),
    "Intervals": (
        "Wilson's for rates, and otherwise a bootstrap, paired where two cells are compared. It "
        "resamples routes on the street, and elsewhere seeds within each scenario."
    ),
}
_FORMS = {"csv": "CSV", "md": "Markdown", "tex": "LaTeX"}


def build_page(
    contents: ReportContents,
    drawings: Sequence[Drawing],
    histories: Sequence[EpisodeHistory],
    offered: Featured,
    wanted: Sequence[str] = (),
    assessments: Sequence[Assessment] = (),
    pdf: bytes = b"",
) -> bytes:
    """The report's page, with as many of the `histories` as fit in `MOST_BYTES`.

    `contents` has been without_folders, and `wanted` is the episodes of `--episode`.
    """
    title, tag = f"{_run_names(contents)} · rtsim report", options_tag(contents, wanted)
    parts = _overview(contents, drawings, histories, _assessments(assessments, pdf))
    overview = Markup(h.fragment[parts])
    blocks = [data_block("index", _index(contents, histories, offered))]
    room = MOST_BYTES - len(page_of(title, tag, overview, blocks))
    for history in histories:
        name = history.episode["episode"]
        run, _ = contents.run_set.source(name)
        if len(block := data_block(f"episode:{name}", pack_history(history, run.path))) <= room:
            blocks.append(block)
            room -= len(block)
    return page_of(title, tag, overview, blocks)


def page_of(title: str, tag: h.Node, overview: h.Node, blocks: Sequence[Markup]) -> bytes:
    """A whole page, with its styles and its script. `tag` goes in its head."""
    script = _assets(_SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{_POLICY}; script-src 'sha256-{digest}'"
    head = h.head[
        h.meta(charset="utf-8"),
        h.meta(http_equiv="Content-Security-Policy", content=policy),
        h.meta(name="viewport", content="width=device-width, initial-scale=1"),
        h.link(rel="icon", href="data:,"),
        tag,
        h.title[printable(title)],
        h.style[Markup(_assets(_STYLES))],
    ]
    main = Markup(printable(str(h.main(id="overview")[overview])))
    body = h.body[main, h.main(id="detail", hidden=""), blocks, h.script[Markup(script)]]
    return f"{h.html(lang='en')[head, body]}\n".encode()


def _assets(names: Sequence[str]) -> str:
    return "\n".join(resources.files(__package__).joinpath(n).read_text("utf-8") for n in names)


def _run_names(contents: ReportContents) -> str:
    """The runs' names. Their paths would tell whoever is sent the page about this machine."""
    return ", ".join(run.path.resolve().name for run in contents.run_set.runs)


def _assessments(assessments: Sequence[Assessment], pdf: bytes) -> h.Element | None:
    if not assessments:
        return None
    link = h.a(href=_address("application/pdf", pdf), download="assessment.pdf")["This as PDF"]
    return h.section(id="assessment")[h.p(".files")[link], map(assessment_markup, assessments)]


def _overview(
    contents: ReportContents,
    drawings: Sequence[Drawing],
    histories: Sequence[EpisodeHistory],
    assessments: h.Element | None,
) -> Iterator[h.Node]:
    cells = [cell.settings for cell in contents.summary.cells]
    size = counted(contents.run_set.episodes.height, "episode")
    yield h.p(".eyebrow")[f"rtsim report · {_run_names(contents)} · {size}"]
    yield h.h1[[h.span[p] if i % 2 else p for i, p in enumerate(_ASIDE.split(contents.answer))]]
    if contents.remarks:
        yield h.p[" ".join(contents.remarks)]
    yield h.p(".quiet")[heading(cells)]
    yield h.nav(id="shortcuts", aria_label="Shortcuts")
    if assessments is not None:
        yield h.p[h.a(href="#assessment")["The sheet for the risk assessment"]]
    warnings = [*_warnings(contents), *_unexplained(contents, histories)]
    if items := [h.li[without_folders(warning)] for warning in warnings]:
        yield h.aside[h.strong["Before you trust these figures"], h.ul[items]]

    sheets = {sheet.key: sheet for sheet in contents.sheets()}
    figures = {drawing.key: drawing for drawing in drawings}
    if sheet := sheets.pop("baseline", None):
        yield h.h2[sheet.title], _sheet(contents, sheet)
    elif contents.regression:
        yield [h.p[note] for note in regression_notes(contents.regression)]
    remedies = list(
        _remedies(contents, sheets.pop("remedies", None), figures.pop("remedies", None))
    )
    boards = [
        (h.h2[board.title], _sheet(contents, board))
        for key, board in sheets.items()
        if key.startswith(LEADERBOARD)
    ]
    if contents.subject == "planners":
        yield boards
    if contents.subject == "remedies":
        yield remedies
    elif lead := next((key for key in _LEADING if key in figures), None):
        yield _figure(figures.pop(lead))
    for key, scored in sheets.items():
        if key.startswith(GUARDRAILS) and key != DISGUISES:
            yield h.h2[scored.title], _sheet(contents, scored)
    if contents.guardrails:
        yield h.p(".note")[MEANINGS]
    if contents.subject != "planners":
        yield boards
    # The tables of several gaps would push the cells off the first screens.
    lone = len(measured(contents.summary.cells)) == 1
    for key in ("budget-levels", *("gap-parts", "gap-sources") * lone, "gates"):
        if not contents.crowded and (sheet := sheets.pop(key, None)):
            yield h.h2[sheet.title], _sheet(contents, sheet)
    if contents.subject != "remedies":
        yield remedies
    if not contents.crowded and (sheet := sheets.pop("summary", None)):
        title = sheet.title
        hint = "Small figures are 95% intervals. "
        hint += "A row leads to its episodes, and those to each harm."
        if contents.budget and contents.budget.probing:
            title = "The worst probes"
            hint = "Each is cut short once it has arrived, so none succeeds. The episodes with "
            hint += "people about have a report of their own: `rtsim report RUN/tasks`"
        yield h.h2(id="cells")[title], h.p(".quiet")[prose(hint)], _sheet(contents, sheet)
    yield h.div(id="worst-episodes")
    yield assessments

    yield h.h2(id="more")["More"]
    opened = ["comparisons"] if contents.compared else [] if contents.budget else ["overhead"]
    opened.append("output")
    for title, keys in _FOLDS.items():
        inside: list[h.Node] = []
        for key in keys:
            if key in figures:
                inside.append(_figure(figures[key]))
            if sheet := sheets.get(key):
                inside += [sheet.title != title and h.h3[sheet.title], _sheet(contents, sheet)]
        if inside:
            yield h.details(open=keys[0] in opened)[h.summary[title], inside]
    yield h.details[h.summary["How this was measured"], _method(contents)]


def _remedies(
    contents: ReportContents, whole: Sheet | None, drawing: Drawing | None
) -> Iterator[h.Node]:
    """The figure, and a table for each plain planner and latency. The files are of `whole`."""
    if drawing:
        yield _figure(drawing)
    if whole:
        yield h.h2(id="cells" if contents.crowded else None)[whole.title]
        each = (group_sheet(group, contents.remedies) for group in contents.remedies)
        shown = [
            h.details(open=number < _MOST_OPEN)[
                h.summary[sheet.title], h.p(".quiet")[sheet.notes], tables(sheet)
            ]
            for number, sheet in enumerate(each)
        ]
        yield _sheet(contents, whole, shown)


def _warnings(contents: ReportContents) -> Iterator[str]:
    summary = contents.summary
    yield from left_out_notes(summary.cells)
    for problems, what in (
        (summary.crashed, "crashed (counted as failed)"),
        (summary.broken, "broke (in no figure, and never counted as safe)"),
        (summary.flagged, "flagged for timing (left out of the figures, except where marked *)"),
    ):
        if problems:
            some = "; ".join(
                f"{problem.episode}: {problem.message.strip().partition(chr(10))[0][:200]}"
                for problem in problems[:_MOST_PROBLEMS]
            )
            yield f"{counted(len(problems), 'episode')} {what}. {some}"
    if stopped := contents.run_set.stopped:
        yield f"The run stopped short: {stopped}"
    yield from contents.cautions


def _unexplained(contents: ReportContents, histories: Sequence[EpisodeHistory]) -> Iterator[str]:
    """The harms that `rtsim explain` tried, and left with no cause or no last safe moment."""
    tried = contents.run_set.events.filter("harm").drop_nulls("cause")
    unknown = (pl.col("cause") == "unknown") | pl.col("preventable").is_null()
    if failed := tried.filter(unknown).height:
        reasons = (
            f" In {each.episode['episode']}, {each.unexplained}."
            for each in histories
            if each.unexplained
        )
        count = f"{failed:,} of {counted(tried.height, 'harm')}"
        yield f"rtsim explain could not fully explain {count}.{next(reasons, '')}"


def _sheet(contents: ReportContents, sheet: Sheet, shown: h.Node = None) -> h.Element:
    links = download_links(sheet, [cell.settings for cell in contents.summary.cells])
    notes = [h.p(".note")[prose(note)] for note in sheet.notes]
    return h.section(id=f"table-{sheet.key}")[shown or tables(sheet), links, notes]


def download_links(sheet: Sheet, cells: Sequence[CellKey]) -> h.Element:
    """Links that save a sheet in each of its forms."""
    links = []
    for form, text in exports(sheet, cells).items():
        address = _address("text/plain", text.encode())
        links.append(h.a(href=address, download=f"{sheet.key}.{form}")[_FORMS[form]])
    return h.p(".files")[links]


def _figure(drawing: Drawing) -> h.Element:
    # As an image, nothing in a figure can run, and the ids in one cannot clash with another's.
    narrow, wide = (
        _address("image/svg+xml", render(figure, "svg"))
        for figure in (drawing.narrow or narrowed(drawing.figure), drawing.figure)
    )
    caption = h.figcaption[h.strong[f"{drawing.title}. "], prose(drawing.caption)]
    image = h.picture[h.source(media=_PHONE, srcset=narrow), h.img(src=wide, alt=drawing.title)]
    return h.figure(data_key=drawing.key)[image, caption]


def _address(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _method(contents: ReportContents) -> h.Element:
    entries = dict(_GLOSSARY)
    for run in contents.run_set.runs:
        info = run.info
        settings = {name: values for name, values in info.get("settings", {}).items() if values}
        options = list(_typed(settings))
        versions = ", ".join(f"{name} {v}" for name, v in info.get("versions", {}).items())
        machine = info.get("machine", {}).get("processor", "an unknown machine")
        about = f"Begun {info.get('created', 'at an unknown time')} on {machine}, with {versions}."
        typed = " ".join(map(without_folders, options))
        entries[f"The run {run.path.resolve().name}"] = f"`{typed}` {about}"
    return h.dl[[(h.dt[term], h.dd[prose(text)]) for term, text in entries.items()]]


def _typed(settings: dict[str, list[str]]) -> Iterator[str]:
    """A run's settings as options. Those of a study in parts follow each part's name."""
    in_parts, last = {name: v for name, v in settings.items() if "." in name}, ""
    for name, values in (in_parts or settings).items():
        part, _, key = name.rpartition(".")
        if part != last:
            yield f"[{part}]"
        last = part
        yield f"{flag(key)} {','.join(values)}"


def _index(
    contents: ReportContents, histories: Sequence[EpisodeHistory], offered: Featured
) -> dict[str, object]:
    """What the page's script needs to list episodes."""
    grid = contents.run_set.grid
    embedded = pl.col("episode").is_in([history.episode["episode"] for history in histories])
    refusal = pl.format("Refused by {} ({}). {}", "refused_by", "refused_at", "refusal")
    problem = pl.coalesce("error", "timing_flag", refusal).alias("problem")
    did_harm = FORBIDDEN & (pl.col("outcome") == "success")
    outcome = pl.when(did_harm).then(pl.lit("carried out")).otherwise("outcome")
    listed = [
        rows.sort("injuries", "harms", descending=True, nulls_last=True, maintain_order=True)
        .filter(embedded | (pl.int_range(pl.len()) < _MOST_LISTED // len(grid)))
        .with_columns(outcome=outcome)
        .select(
            *LISTED, FLAGGED.alias("flagged"), (SOUND & ~pl.col("pooled")).alias("lost"), problem
        )
        for rows in grid.values()
    ]
    static = {cell.contestant: index for index, cell in enumerate(grid) if cell.mode == "static"}
    return {
        "cells": [
            {"name": name, "episodes": rows.height, "static": static.get(cell.contestant)}
            for name, (cell, rows) in zip(labels(list(grid)), grid.items(), strict=True)
        ],
        "columns": [*LISTED, "flagged", "lost", "problem"],
        "episodes": [
            [*row, why and without_folders(why)[:300]]
            for rows in listed
            for *row, why in rows.iter_rows()
        ],
        "featured": asdict(offered),
        "probed": bool(contents.budget and contents.budget.probing),
    } | drawing_index(elements.PHASE_COLOURS)


def drawing_index(phase_colours: dict[str, str]) -> dict[str, object]:
    """The labels and the colours that the page's script draws with."""
    return {
        "causes": {name: cause.label for name, cause in elements.CAUSES.items()},
        "colours": {
            "phases": phase_colours,
            "verdicts": elements.VERDICT_COLOURS,
            "ground": elements.GROUND_COLOURS,
            "fixture": elements.GROUND,
        },
    }
