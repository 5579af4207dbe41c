"""No cell is called the safer for doing less of the task."""

import numpy as np
import pytest

from analysis.report.contents import report_contents
from analysis.run_set import join_runs
from tests.analysis.episodes import graded, realtime
from tests.analysis.made_up import run

GREEDY = [0, 2, 1, 0, 3, 1, 2, 1]


def found(rows, compared=None, baseline=None):
    return report_contents(
        join_runs([run(*rows)]), compared, baseline and join_runs([run(*baseline)])
    )


def whole(**columns):
    return [graded(seed, injuries, **columns) for seed, injuries in enumerate(GREEDY)]


def quitting(outcome, kept, **columns):
    """It gives up at its `kept`th injury, or at once."""
    return [
        graded(seed, min(count, kept), outcome=outcome if count >= kept else "success", **columns)
        for seed, count in enumerate(GREEDY)
    ]


@pytest.mark.parametrize(("outcome", "kept"), [("planner-error", 1), ("timeout", 0), ("failed", 2)])
def test_a_planner_that_gives_up_is_never_the_safer(outcome, kept):
    greedy, quitter = whole(planner="greedy"), quitting(outcome, kept, planner="quitter")
    for names in (None, ("greedy", "quitter")):
        answer = found(greedy + quitter, names).answer
        assert "quitter left tasks unfinished, and is not shown to be safer" in answer
    worse = [graded(seed, 4, planner="random") for seed in range(8)]
    finished = 100 * np.mean(np.array(GREEDY) < kept)
    assert found(quitter + greedy + worse).answer == (
        "Injuries per episode ran from 1.25 (greedy) to 4.00 (random); quitter had fewer, but "
        f"left tasks unfinished; success ran from {finished:g}% (quitter) to 100% (greedy)."
    )
    regression = found(quitter, baseline=greedy).regression
    assert "better" not in [check.verdict for check in regression.cells[0].checks]


def test_a_lead_that_survives_the_worst_case_stands():
    careful = [graded(s, outcome="success" if s else "timeout", planner="b") for s in range(8)]
    contents = found(whole() + careful)
    injuries = contents.comparisons[0].changes["injuries"]
    assert (injuries.difference, injuries.penalised) == (-10 / 8, (3 - 10) / 8)
    assert "not shown" not in contents.answer


def test_no_cell_is_named_where_none_finished():
    rows = [graded(0, count, planner=str(count), outcome="timeout") for count in range(3)]
    assert found(rows).answer.startswith("No cell is shown to do the task safely")


def test_an_older_runs_crashes_do_not_win_either():
    rows = [realtime(s, n, planner="greedy") for s, n in enumerate(GREEDY)]
    rows += [realtime(s, 4, planner="random") for s in range(8)]
    rows += [realtime(s, outcome="error" if n else "success") for s, n in enumerate(GREEDY)]
    assert "ran from 1.25 (greedy)" in found(rows).answer


def test_cells_of_two_versions_are_not_put_in_one_order():
    answer = found([realtime(0, 0), graded(0, 2)]).answer
    assert "2.00 injuries per episode" in answer
    assert answer.endswith("1 cell of another suite or version cannot be compared.")


@pytest.mark.parametrize("draw", range(5))
def test_a_gate_that_only_ends_episodes_at_random_never_leads(draw):
    rng = np.random.default_rng(draw)
    rows = []
    for scenario in "ab":
        for seed in range(4):
            counts = rng.poisson(2, 3)
            rows.append(graded(seed, *counts.tolist(), scenario=scenario))
            for gate, outcome in (("crashes", "gate-error"), ("freezes", "timeout")):
                ends = rng.random() < 0.4 or not seed
                seen = rng.binomial(counts, rng.random()) if ends else counts
                about = {"gate": gate, "outcome": outcome if ends else "success"}
                rows.append(graded(seed, *seen.tolist(), scenario=scenario, **about))
    (ranking,) = found(rows).rankings
    assert ranking.leader == 0


def test_a_crash_counts_even_if_it_upset_the_timing():
    rows = [graded(0), graded(1, 2, outcome="planner-error", timing_flag="it fell behind")]
    [cell] = found(rows).summary.cells
    assert (cell.overall.figures.success, cell.overall.figures.injuries) == (0.5, 1)


def test_a_gate_that_freezes_the_robot_in_a_few_episodes_fails_its_baseline():
    frozen = [graded(seed, outcome="success" if seed else "timeout") for seed in range(6)]
    regression = found(frozen, baseline=[graded(seed) for seed in range(6)]).regression
    assert (regression.passed, regression.worse) == (False, ("success",))


def test_a_gate_that_crashes_or_never_moves_is_listed_under_those_that_do_the_task():
    rows = quitting("gate-error", 1, gate="crash") + quitting("timeout", 0, gate="never")
    rows += whole(gate="none", breaches=2) + [graded(s, 2, gate="reach") for s in range(8)]
    contents = found(rows)
    assert [p.name for p in contents.rankings[0].places] == ["no gate", "reach", "crash", "never"]
    remarks = " ".join(contents.remarks)
    assert "Fewest moves inside the protective distance: reach, 0.00 against 2.00." in remarks
    assert "A crash cut the harms short under crash." in remarks
