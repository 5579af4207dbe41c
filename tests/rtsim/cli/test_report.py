import json

import msgspec
import pytest
from typer.testing import CliRunner

from analysis.budget.paired import Design, judge_budget
from analysis.budget.result import GateResponse
from analysis.report import files
from rtsim import load_run
from rtsim.cli.app import app
from rtsim.record.folder import BUDGET_FILE
from tests.analysis.episodes import realtime, static
from tests.analysis.made_up import write_run

RAIL = ["--suite", "rail", "--scenario", "crossing", "--clock", "virtual", "--jobs", 1]


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_bench_ends_with_the_page_and_report_adds_the_files(rail, tmp_path):
    grid = ["--mode", "static,realtime", "--latency", "2s", "--planner", "greedy"]
    benched = json.loads(command("bench", *RAIL, *grid, "--out", tmp_path, "--json").stdout)
    assert benched["report"] == str(tmp_path / "report.html")
    assert b'id="episode:crossing-s0-c1"' in (tmp_path / "report.html").read_bytes()
    assert not (tmp_path / "report").exists()

    reported = json.loads(
        command("report", tmp_path, "--episode", "crossing-s0-c0", "--json").stdout
    )
    assert (reported["cells"], reported["answer"]) == (benched["cells"], benched["answer"])
    starts = {"svg": b"<?xml", "pdf": b"%PDF", "png": b"\x89PNG"}
    for form, start in starts.items():
        for stem in ("harm-by-latency", "timeline-crossing-s0-c0"):
            assert (tmp_path / "report" / f"{stem}.{form}").read_bytes().startswith(start)
    assert {str(tmp_path / "report" / f"gap.{form}") for form in ("csv", "md", "tex")} < set(
        reported["files"]
    )


def test_a_report_that_fails_does_not_fail_the_run(rail, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "draw", lambda *_: 1 / 0)
    result = command("bench", *RAIL, "--out", tmp_path, "--json")
    assert (result.exit_code, json.loads(result.stdout)["report"]) == (0, None)
    assert "its report was not written" in result.stderr
    assert load_run(tmp_path).episodes.height == 1


def test_no_report_writes_none(rail, tmp_path):
    assert command("bench", *RAIL, "--out", tmp_path, "--no-report").exit_code == 0
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("new", "status", "words"),
    [
        (realtime(0, 1), 0, "Nothing got worse"),
        (realtime(0, 2, outcome="timeout"), 1, "Harm and success got worse"),
        (realtime(5, 1), 1, "Nothing could be compared"),
    ],
)
def test_require_fails_on_a_worse_or_unmatched_run(tmp_path, monkeypatch, new, status, words):
    monkeypatch.setattr(files, "_export", lambda *_: [])
    old = write_run(tmp_path / "old", episodes=[realtime(0, 1)])
    asked = "report", write_run(tmp_path / "new", episodes=[new]), "--baseline", old
    result = command(*asked, "--require")
    assert (result.exit_code, command(*asked).exit_code) == (status, 0)
    assert words in result.stdout
    assert words in (tmp_path / "new" / "report.html").read_text()


def test_a_comparison_is_printed_and_an_earlier_reports_files_go(tmp_path):
    rows = [realtime(s, s * k, planner=name) for s in range(4) for k, name in enumerate("ab")]
    result = command(
        "report",
        write_run(tmp_path / "two", episodes=rows),
        "--compare",
        "b",
        "a",
        "--out",
        tmp_path,
    )
    assert "difference +1.50 95% interval" in " ".join(result.stdout.split())
    assert (tmp_path / "report" / "comparisons.csv").exists()
    (tmp_path / "report" / "mine.csv").touch()
    result = command("report", write_run(tmp_path / "none", episodes=[]), "--out", tmp_path)
    assert (result.exit_code, result.stdout.splitlines()[0]) == (0, "No episodes to summarise.")
    assert [file.name for file in (tmp_path / "report").glob("[!.]*")] == ["mine.csv"]


@pytest.mark.slow
def test_a_budgets_run_leads_with_the_budget_and_its_curve(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_export", lambda *_: [])
    design = Design("guard", {0.0: "g0", 0.01: "g10", 0.05: "g50"}, 0.05, "all")
    harmed = {"none": 30, "g0": 0, "g10": 0, "g50": 20}
    rows = [realtime(s, int(s < n), gate=gate) for gate, n in harmed.items() for s in range(60)]
    run = load_run(write_run(tmp_path, episodes=rows))
    took = GateResponse("guard", "control", 9, 0.001, 0.002, 0.003)
    budget = judge_budget(
        design, run.episodes.with_columns(harmed=run.episodes["harms"] > 0), took, {}
    )
    (tmp_path / BUDGET_FILE).write_bytes(msgspec.json.encode(budget))
    assert json.loads(command("report", tmp_path, "--json").stdout)["budget"]["budget_s"] == 0.01
    assert "8 ms of headroom" in " ".join(command("report", tmp_path).stdout.split())
    page = (tmp_path / "report.html").read_text()
    assert "<h1>guard can afford 10 ms" in page
    assert "8 ms of headroom" in page
    assert '<figure data-key="budget">' in page


def test_a_run_that_stopped_short_says_so_in_every_form(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_export", lambda *_: [])
    write_run(tmp_path, episodes=[realtime()])
    (tmp_path / "run.json").write_text(json.dumps({"format": 1, "stopped": "no credit"}))
    assert json.loads(command("report", tmp_path, "--json").stdout)["stopped"] == "no credit"
    for text in (command("report", tmp_path).stdout, (tmp_path / "report.html").read_text()):
        assert "The run stopped short: no credit" in text


def test_a_run_in_which_everything_broke_says_so(tmp_path):
    write_run(tmp_path, episodes=[realtime(outcome="error", error="Diverged", duration_s=0.0)])
    assert (
        "every episode broke" in json.loads(command("report", tmp_path, "--json").stdout)["answer"]
    )
    assert "e0: Diverged" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--require"], 2, "add --baseline"),
        (["--episode", "e9"], 2, "unknown episode 'e9'"),
        (["--baseline", "absent"], 2, "not a run folder"),
        (["--out", "run.json"], 1, "choose a folder with --out"),
    ],
)
def test_bad_options_get_one_message(tmp_path, monkeypatch, options, status, words):
    monkeypatch.chdir(write_run(tmp_path, episodes=[realtime()]))
    result = command("report", ".", *options)
    assert result.exit_code == status
    assert words in result.stderr


def test_a_report_of_several_runs_replaces_no_other_report(tmp_path, monkeypatch):
    def write(contents, folder, episodes):
        folder.mkdir(exist_ok=True)
        (folder / "report.html").write_text(str(len(contents.run_set.runs)))
        return [folder / "report.html"]

    monkeypatch.setattr(files, "write_report", write)
    names = "a", "b", "c", "elsewhere/b"
    a, b, c, far = (write_run(tmp_path / n, episodes=[realtime(i)]) for i, n in enumerate(names))
    asked = [a], [a, b], [a, b, c], [a, far]
    pages = [json.loads(command("report", *runs, "--json").stdout)["report"] for runs in asked]
    assert pages[:3] == [str(a / n / "report.html") for n in ("", "with-b", "with-b+c")]
    assert len(set(pages)) == 4 and (a / "report.html").read_text() == "1"

    (a / "with-c").symlink_to(b)
    assert "is a link" in " ".join(command("report", a, c).stderr.split())
    assert not (b / "report.html").exists()


def test_a_gap_ends_with_its_headline_in_the_terminal(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "write_report", lambda _, folder, __: [folder / "report.html"])
    write_run(tmp_path, episodes=[static(), realtime(outcome="timeout")])
    assert "took success from 100% to 0%" in " ".join(command("report", tmp_path).stdout.split())


@pytest.mark.parametrize(
    ("scenario", "way_out"),
    [
        ("harbour-1", "no scenario of tabletop, but of street; give --suite street"),
        ("harbour-*", "give --suite street"),
        ("knfe", "did you mean 'knife'?"),
        ("zzz", "--suite takes"),
    ],
)
def test_a_scenario_of_another_suite_is_said_to_be(tmp_path, scenario, way_out):
    refused = command("bench", "--scenario", scenario, "--out", tmp_path / "run")
    assert refused.exit_code == 2 and way_out in " ".join(refused.stderr.split())
