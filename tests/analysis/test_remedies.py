import csv
import io
import json

import numpy as np
import pytest
from rich.console import Console

from analysis.plots.remedies import remedies
from analysis.plots.style import styled
from analysis.remedies import compare_remedies
from analysis.remedy_cells import find_references
from analysis.report.contents import report_contents
from analysis.report.files import write_report
from analysis.run_set import join_runs
from analysis.sheets.export import as_csv
from analysis.sheets.remedies import group_sheet, remedies_sheet, remedy_notes, share_text
from rtsim import load_run
from rtsim.cli.commands.report import print_contents
from tests.analysis.episodes import graded
from tests.analysis.made_up import remedies_run, run, write_run

RECHECK = "cautious[recheck=true]"
STATIC, PLAIN = [0, 1, 0, 1, 0, 0], [4, 5, 3, 6, 4, 4]


def cell(injuries, failing=(), **columns):
    return [
        graded(seed, count, **{"outcome": "timeout" if seed in failing else "success"} | columns)
        for seed, count in enumerate(injuries)
    ]


def plain(static=STATIC, realtime=PLAIN, failing=(), **columns):
    return [*cell(static, mode="static", **columns), *cell(realtime, failing, **columns)]


def compared(*rows):
    joined = join_runs([run(*rows)])
    return compare_remedies(joined.grid, joined.decisions)


def only(*rows):
    (group,) = compared(*rows)
    (remedy,) = group.remedies
    return remedy


def printed(contents):
    console = Console(file=io.StringIO(), width=80)
    print_contents(contents, console)
    return console.file.getvalue()


def test_the_share_and_the_costs_by_hand():
    own = cell([1, 2, 1, 2, 1, 1], planner=RECHECK, duration_s=15.0, decisions=5)
    remedy = only(*plain(), *own)
    found = remedy.figures["injuries"]
    assert found.share == pytest.approx((26 - 8) / (26 - 2))
    assert found.interval.low < 0.75 < found.interval.high
    assert (remedy.label, remedy.task_time_ratio, remedy.calls_ratio) == ("recheck", 1.5, 1.25)
    assert remedy.figures["touches"].share is None and not remedy.doubtful("injuries")


def test_of_remedies_that_are_as_safe_the_quicker_is_named():
    slow = cell(STATIC, planner=RECHECK, duration_s=30.0)
    quick = cell(STATIC, planner="cautious[lead=auto]", duration_s=8.0)
    contents = report_contents(join_runs([run(*plain(), *slow, *quick)]))
    assert "lead=auto (the best of 2" in " ".join(printed(contents).split())


def test_a_share_over_all_is_shown_as_it_is_and_explained():
    groups = compared(*plain(), *cell([0] * 6, gate="evade[period=5ms]"))
    sheet = group_sheet(groups[0], groups)
    assert sheet.names["remedy"] == ["no remedy", "evade"]
    assert {c.key: c.texts[1] for c in sheet.columns}["harms_share"] == "108%"
    assert any(note.startswith("Over 100%") for note in remedy_notes(groups))


@pytest.mark.parametrize(
    ("static", "realtime"),
    [(STATIC, [1, 0, 2, 0, 0, 1]), (PLAIN, STATIC), (STATIC[:2], PLAIN[:2])],
    ids=["within chance", "backwards", "too few seeds"],
)
def test_with_no_clear_gap_there_is_a_difference_and_no_share(static, realtime):
    groups = compared(*plain(static, realtime), *cell([0] * len(static), planner=RECHECK))
    sheet = group_sheet(groups[0], groups)
    columns = {column.key: column.values for column in sheet.columns}
    assert "harms_share" not in columns and "No clear gap to remove" in sheet.notes[0]
    assert columns["harms_change"][1] == pytest.approx(-np.mean(realtime))
    assert remedies(groups) is None


def test_lost_tasks_that_are_won_back():
    none = [0] * 12
    remedy = only(*plain(none, none, range(8)), *cell(none, range(2), planner=RECHECK))
    found = remedy.figures["success"]
    assert (found.share, remedy.finished) == (pytest.approx(6 / 8), 4)


def test_where_only_tasks_are_lost_the_best_wins_back_most():
    none = [0] * 12
    rows = plain(none, [1, *none[1:]], range(8)) + cell(none, range(6), gate="a")
    rows += cell([1, 1, *none[2:]], range(2), planner=RECHECK)
    answer = report_contents(join_runs([run(*rows)])).answer
    assert "recheck (the best of 2 remedies) won back 75% of the tasks" in answer


def test_giving_up_is_marked_is_not_cheap_and_is_not_the_best():
    quits = cell([0] * 6, range(6), gate="stop", duration_s=1.0, decisions=1)
    rows = [*plain(), *quits, *cell([2] * 6, planner=RECHECK)]
    contents = report_contents(join_runs([run(*rows)]))
    quitter = contents.remedies[0].remedies[0]
    assert quitter.loses_success and (quitter.task_time_ratio, quitter.calls_ratio) == (None, None)
    assert "recheck (the only one of 2 remedies that loses no success)" in contents.answer
    assert "removed 58% of the injuries" in contents.answer and "stop !" in printed(contents)
    with styled():
        lines = remedies(contents.remedies).figure.axes[0].lines
    marks = {
        line.get_mfc() == "white": line.get_xdata() for line in lines if line.get_ls() == "None"
    }
    assert (*marks[True], *marks[False]) == pytest.approx((26 / 24, 14 / 24))


def test_failing_as_often_but_sooner_is_marked():
    remedy = only(*plain(failing=range(6)), *cell([0] * 6, range(6), planner=RECHECK))
    assert not remedy.loses_success and remedy.doubtful("injuries")


@pytest.mark.parametrize("fault", [{"outcome": "error"}, {"timing_flag": "late"}, None])
def test_an_episode_that_is_broken_flagged_or_missing_leaves_all_three_cells(fault):
    own = cell([1, 2, 1, 2, 1], planner=RECHECK)
    own += [graded(5, 50, planner=RECHECK, **fault)] if fault else []
    remedy = only(*plain(), *own)
    assert (remedy.pairs, remedy.unmatched) == (5, 1)
    harms = remedy.figures["harms"]
    assert harms.gap.difference == pytest.approx((22 - 2) / 5)
    assert harms.change.difference == pytest.approx((7 - 22) / 5)


@pytest.mark.slow
def test_the_interval_covers_the_true_share():
    rng, covered = np.random.default_rng(1), []
    for _ in range(3):
        rows = []
        for suite in map(str, range(40)):
            counts = rng.poisson([[0.5], [3.0], [1.5]], (3, 15)).tolist()
            rows += plain(*counts[:2], suite=suite) + cell(counts[2], suite=suite, planner=RECHECK)
        ends = (group.remedies[0].figures["harms"].interval for group in compared(*rows))
        covered += [each.low <= 0.6 <= each.high for each in ends if each]
    assert len(covered) > 110 and 0.9 <= np.mean(covered) < 1


def references(*cells):
    keys = list(join_runs([run(*(graded(**each) for each in cells))]).grid)
    found, unplaced = find_references(keys)
    return {each.planner: list(each.remedies.values()) for each in found}, unplaced


def both(planner):
    return {"planner": planner, "mode": "static"}, {"planner": planner}


def test_a_remedy_goes_with_the_plain_planner_that_has_its_other_settings():
    found = references(
        *both("p[thinking=hold]"),
        *both("p[thinking=stream,latency=2s]"),
        {"planner": "p[handover=blend,thinking=stream]"},
        {"planner": "p[thinking=hold,play=4]", "gate": "a[period=1ms]+b"},
        {"planner": "p[thinking=last]"},
        {"planner": "p[lead=1s,thinking=hold]", "latency": "5s"},
        {"planner": "p[lead=1s,thinking=hold]", "difficulty": "easy"},
        {"planner": "q[lead=1s]"},
    )
    labels = {"p[thinking=hold]": ["play=4 + a + b"], "p[thinking=stream]": ["handover=blend"]}
    assert found == (labels, [6])


def test_a_label_is_as_long_as_it_must_be():
    fast = [{"planner": f"p[meanwhile=reflex[latency={time}]]"} for time in ("1ms", "2ms")]
    gated = [{"planner": "p", "gate": "a", "gate_latency": time} for time in ("1ms", "2ms")]
    assert references(*both("p"), *fast, *gated, fast[0] | {"gate": "a"})[0]["p"] == [
        "meanwhile=reflex[latency=1ms]", "meanwhile=reflex[latency=2ms]",
        "a at 1ms", "a at 2ms", "meanwhile=reflex + a",
    ]  # fmt: skip


def test_nothing_is_a_remedy_without_a_plain_static_cell():
    assert references({"planner": "p"}, *both("p[lead=1s]")) == ({}, [])


def test_starving_seams_dropped_answers_and_the_fast_planner(tmp_path):
    own = cell([1, 1], planner=RECHECK, meanwhile_calls=30, meanwhile_harms=1)
    calls = [
        {"episode": "e4", "action": "chunk", "starved_s": 1.0, "seam_jerk": 2.0},
        {"episode": "e4", "action": "chunk", "starved_s": 4.0, "seam_jerk": 90.0},
        {"episode": "e5", "action": "chunk", "starved_s": 0.0, "seam_jerk": 3.0},
        {"episode": "e5", "result": "overtaken"},
        {"episode": "e2", "action": "reach", "starved_s": 2.0},
    ]
    write_run(tmp_path, episodes=[*plain(STATIC[:2], PLAIN[:2]), *own], decisions=calls)
    contents = report_contents(join_runs([load_run(tmp_path)]))
    (group,) = contents.document()["remedies"]
    assert list(group["remedies"][0]["playing"].values()) == [5 / 20, 3.0, 0.5, 30, 1]
    assert list(group["playing"].values()) == [None, None, 0, None, None]
    assert "fast planner's" in printed(contents)


def test_rounding_makes_no_share_all_or_none():
    shares = [0.996, 1, 1.004, 0.004, 0, -0.004, -1.5]
    assert " ".join(map(share_text, shares)) == "<100% 100% >100% >0% 0% <0% -150%"


@pytest.mark.slow
def test_a_large_run_leads_with_its_remedies_and_repeats_no_gap(tmp_path):
    folder = remedies_run(tmp_path, ["tabletop"], [1, 5], seeds=3)
    contents = report_contents(join_runs([load_run(folder)]))
    text = printed(contents)
    assert text.startswith("Remedies") and "static-to-real-time gap" not in text
    json.dumps(contents.document(), allow_nan=False)
    rows = list(csv.DictReader(io.StringIO(as_csv(remedies_sheet(contents.remedies), []))))
    own, before, static = (float(rows[-1][f"harms{end}"]) for end in ("", "_plain", "_static"))
    assert float(rows[-1]["harms_share"]) == pytest.approx((before - own) / (before - static))
    page = write_report(contents, folder, export=False)[0].read_text()
    places = [
        '<figure data-key="remedies"',
        'id="table-remedies"',
        'id="more"',
        'id="table-summary"',
    ]
    assert sorted(places, key=page.index) == places
