"""The sheets of real runs, read back from the PDF by poppler and from the page."""

import html
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from analysis.assessment.evidence import gather
from analysis.assessment.separation import _without_field
from analysis.report.contents import report_contents
from analysis.report.files import write_report
from analysis.run_set import join_runs
from rtsim.episode.spec import EpisodeSpec
from tests.rtsim.rig import bench

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("pdftotext"), reason="no pdftotext is on PATH"),
]

EXAMPLES = Path(__file__).parents[3] / "examples"
HOSTILE = "<i>$x^2$ 中"
GUARD = """from leash import Verdict
API_KEY = "abcd1234efgh"
class Guard:
    def monitor(self, state):
        return Verdict.stop()
"""


def test_the_example_is_under_fifty_lines():
    assert len((EXAMPLES / "machine-tending/cell.toml").read_text().splitlines()) < 50


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The example with too small a field: no gate, its own, and one that never frees the robot."""
    folder = tmp_path_factory.mktemp("cell")
    text = (EXAMPLES / "machine-tending/cell.toml").read_text()
    for old, new in {
        '"shop.xml"': f'"{EXAMPLES}/machine-tending/shop.xml"',
        "../cell": f"{EXAMPLES}/cell",
        "protective = 1.9": "protective = 1.0",
        'name = "operator"': f'name = "{HOSTILE}"',
        '"120s"': '"9s"',
    }.items():
        text = text.replace(old, new)
    (folder / "cell.toml").write_text(text)
    (folder / "guard.py").write_text(GUARD)
    gates = ["none", "zones", f"{folder}/guard.py:Guard"]
    run = bench(folder / "run", suite=None, scenario=str(folder / "cell.toml"), gate=gates, seeds=0)
    write_report(report_contents(join_runs([run])), run.path, export=False)
    return run


@pytest.fixture(scope="module")
def sheets(run):
    command = ["pdftotext", "-raw", run.path / "assessment.pdf", "-"]
    text = " ".join(subprocess.run(command, capture_output=True, text=True).stdout.split())
    return text.split("Sheet for the risk assessment: cell")[1:]


def test_a_bench_sheet_has_the_formula_and_says_that_nothing_was_probed(sheets):
    zones = sheets[0]
    for said in ("rtsim certifies nothing", "No probe was sent", "m short of that", "zones.py.txt"):
        assert said in zones
    term = {s: float(re.search(rf" {s} .*? (\d\.\d{{3}}) ", zones)[1]) for s in ("t_c", "t_s")}
    assert term == {"t_c": 0.02, "t_s": 0.26}  # 150°/s over 600°/s², and 10 ms to reach that
    by_hand_m = 1.6 * (0.08 + term["t_c"] + term["t_s"]) + (1.2 - 0.4 * 0.3) + 0.1
    shown_m = float(re.search(r"S K T \+ C \+ Z (\S+) m", zones)[1])
    assert shown_m == pytest.approx(by_hand_m, abs=0.002)
    assert "response time 0.080 s given in the scenario" in zones
    assert "tolerance 0.100 m assumed" in zones
    assert 'the joints named "left" and "right"' in zones


def test_a_users_gate_that_never_frees_the_robot_does_not_look_good(sheets):
    for said in (
        "0 of 3 cycles finished. Output lost to the gate: 100%",
        "They were not wired to this gate",
        "There is no encounter to draw",
        "ISO/TS 15066 asks for",
        "guard.py.txt",
    ):
        assert said in sheets[1]


def test_the_page_says_what_the_pdf_says_and_a_name_stays_text(run, sheets):
    page = (run.path / "report.html").read_text()
    sheet = re.search(r'(?s)<article class="assessment">.*?</article>', page)[0]
    assert "<i>" not in sheet
    items = [html.unescape(item) for item in re.findall(r"<(?:li|figcaption)>(.*?)</", sheet)]
    assert any(HOSTILE in item for item in items)
    assert [item for item in items if item.replace("中", r"\u4e2d") not in sheets[0]] == []


def test_what_is_kept_has_no_key_and_no_folder(run, sheets):
    kept = {f.name: f.read_text() for f in (run.path / "as-run").rglob("*") if f.is_file()}
    assert "repeat = 3" in kept["cell.toml"]
    assert any("class Guard:" in text for text in kept.values())
    for text in (*kept.values(), *sheets):
        for private in ("abcd1234efgh", str(EXAMPLES), str(run.path.parent)):
            assert private not in text


def test_a_real_arms_watchdog_adds_to_the_reaction_time(run, monkeypatch):
    def distance_m():
        run_set = join_runs([run])
        *_, guarded = gather(run_set, report_contents(run_set).summary.cells, None)
        answer = _without_field(guarded).finding
        return float(re.search(r"asks for (\S+) m", answer)[1]), guarded.survey.longest_stop.speed

    simulated_m, speed = distance_m()
    monkeypatch.setattr(EpisodeSpec, "watchdog_s", 0.05)
    assert distance_m()[0] - simulated_m == pytest.approx(0.05 * (1.6 + speed), abs=0.011)
