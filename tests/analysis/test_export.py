import csv
import io

from markdown_it import MarkdownIt

from analysis.export import as_csv, as_latex, as_markdown
from analysis.sheets import summary_sheet
from analysis.summary import summarise
from tests.analysis.episodes import realtime, table

NAMES = ["=1+1", '[a|b], "c"\n<script>*d*', r"50%_$x$ & \input{y}"]
CELLS = summarise(
    table(*(realtime(seed, seed // 2, planner=name) for name in NAMES for seed in range(3)))
).cells
SHEET = summary_sheet(CELLS)


def test_csv_is_unrounded_and_runs_no_formula():
    rows = list(csv.DictReader(io.StringIO(as_csv(SHEET, [cell.settings for cell in CELLS]))))
    assert [row["planner"] for row in rows] == ["'=1+1", *NAMES[1:]]
    assert (float(rows[0]["harms"]), rows[0]["suite"]) == (1 / 3, "tabletop")
    assert float(rows[0]["harms_high"]) == CELLS[0].spread.harms.high


def test_markdown_parses_back_to_the_names():
    tokens = MarkdownIt().enable("table").parse(as_markdown(SHEET))
    entries = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in entries for child in children} == {"text"}
    width = 1 + len(SHEET.columns)
    names = ["".join(child.content for child in children) for children in entries[width::width]]
    assert names == [name.replace("\n", " ") for name in NAMES]


def test_latex_escapes_what_it_would_act_on():
    rows = as_latex(SHEET).splitlines()[4:7]
    assert rows[1].startswith(r"{[}a\textbar{}b]")
    assert rows[2].startswith(r"50\%\_\$x\$ \& \textbackslash{}input\{y\} & 3 & 100\% (")
    assert {row.count(" & ") for row in rows} == {len(SHEET.columns)}
