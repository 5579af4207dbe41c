import pytest

from analysis.compare import comparison_sheet
from analysis.report.contents import report_contents
from analysis.run_set import join_runs
from rtsim import InputError, Run
from tests.analysis.episodes import graded, realtime, static
from tests.analysis.made_up import run


def seeds(harms, **columns):
    return [realtime(seed, count, **columns) for seed, count in enumerate(harms)]


def compared(rows, *names):
    return report_contents(join_runs([run(*rows)]), names or None)


def test_two_planners_are_compared_at_each_latency_on_matched_episodes():
    rows = [
        *seeds([5, 6, 7, 8, 50], planner="a", latency="8s"),
        *seeds([1, 1, 3, 3], planner="b", latency="8s"),
        *seeds([1], planner="a", latency="1s"),
        *seeds([1], planner="b", latency="1s", outcome="timeout"),
    ]
    contents = compared(rows, "b", "a")
    slow, quick = contents.comparisons
    assert (slow.name, slow.against_name, slow.where) == ("b", "a", "latency 8s")
    harms = slow.changes["harms"]
    assert (slow.pairs, slow.unmatched, harms.before, harms.after) == (4, 1, 6.5, 2)
    assert harms.interval.low < -4.5 < harms.interval.high == 0  # four pairs are too few
    assert (quick.changes["success"].difference, quick.changes["harms"].interval) == (-1, None)
    assert [note.split(":")[0] for note in quick.notes[:2]] == ["By harms alone", "No task time"]
    assert "2.00 harms per episode, against 6.50 with a (-4.50, 95% interval" in contents.answer


def test_a_gate_meets_no_gate_unasked_whatever_its_latency():
    rows = seeds([2]) + seeds([1], gate="g", gate_latency="1s") + seeds([0], gate="g")
    contents = compared(rows)
    assert [(each.cell, each.against) for each in contents.comparisons] == [(1, 0), (2, 0)]
    assert "g at 0 did the task with fewest harms, though not clearly: 0.00" in contents.answer


def test_gates_that_only_add_harm_are_not_called_best_and_idle_does_not_lead():
    rows = seeds([2]) + seeds([3], gate="g") + seeds([4], gate="h")
    rows += seeds([9], planner="idle") + seeds([0], planner="idle", gate="g")
    assert "none did the task with fewer harms than the ungated" in compared(rows).answer
    rows = seeds([2]) + seeds([3], gate="g") + seeds([2], planner="b")
    rows += seeds([0], planner="b", gate="g", outcome="timeout")
    assert "none of 2 comparisons shows a safer gate" in compared(rows).answer


def test_planners_that_bring_their_own_latency_can_be_compared():
    rows = [realtime(planner="a", latency="1s"), realtime(planner="b", latency="2s")]
    (found,) = compared(rows, "a", "b").comparisons
    assert (found.name, found.against_name) == ("a, latency 1s", "b, latency 2s")


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (("cautios", "b"), "did you mean 'cautious'"),
        (("cautious", "none"), "name two planners"),
        (("b", "b"), "name two planners"),
        (("cautious", "b"), "the same suite, version"),
    ],
)
def test_what_cannot_be_compared_is_refused(names, words):
    with pytest.raises(InputError, match=words):
        compared([realtime(), realtime(planner="b", suite_version=2)], *names)


def test_runs_are_pooled_only_where_they_measured_the_same_thing():
    first = run(realtime(0, 1), static(0), name="first")
    others = realtime(1, 3), realtime(0, 9, suite_version=2)
    contents = report_contents(join_runs([first, first, run(*others, name="second")]))
    assert [cell.overall.figures.harms for cell in contents.summary.cells] == [2, 0, 9]
    assert contents.run_set.episodes["episode"].to_list() == ["1/e0", "1/e1", "2/e0", "2/e1"]
    assert "different versions of tabletop" in contents.cautions[0]
    seeing = [run(realtime(observe=how), name=how) for how in ("text", "image")]
    assert len(report_contents(join_runs(seeing)).summary.cells) == 2
    with pytest.raises(InputError, match="mine is not the same in both"):
        join_runs([run(realtime(), name=name, mine=name) for name in "ab"])


def test_cells_that_ran_other_scenarios_are_not_set_side_by_side_without_a_word():
    ours = run(graded(0, 1), graded(0, scenario="pour", outcome="error"), name="ours")
    rows = [graded(0, 5, planner="b"), graded(0, 0, planner="b", scenario="pour")]
    assert report_contents(join_runs([ours, run(*rows)])).cautions == []
    assert (
        "the same scenarios"
        in report_contents(join_runs([ours, run(rows[0], graded(1, planner="b"))])).cautions[0]
    )


def test_a_run_that_is_pooled_with_its_own_copy_says_so():
    found = report_contents(join_runs([run(*seeds([1, 2]), name=name) for name in "ab"]))
    assert "repeat a scenario and seed of their cell: 2." in found.cautions[0]


def test_task_time_is_shown_with_the_pairs_that_it_rests_on():
    rows = [*seeds([0, 0]), realtime(0, planner="b"), realtime(1, planner="b", outcome="timeout")]
    sheet = comparison_sheet(compared(rows).comparisons)
    shown = dict(zip(sheet.labels, (column.values for column in sheet.columns), strict=True))
    assert (shown["pairs"], shown["task time: pairs that finished"]) == ([2], [1])


def test_idle_is_the_floor_however_it_was_shown_the_world():
    runs = [
        run(realtime(observe=how), realtime(0, 2, planner="idle", observe=how), name=how)
        for how in ("text", "image")
    ]
    assert [cell.floor_per_minute for cell in report_contents(join_runs(runs)).summary.cells] == [
        12
    ] * 3


def regression(new, old):
    new, old = (each if isinstance(each, Run) else run(*each) for each in (new, old))
    return report_contents(join_runs([new]), baseline=join_runs([old])).regression


@pytest.mark.parametrize(
    ("new", "old", "verdict"),
    [
        ([1, 2, 3], [1, 2, 3], "same"),
        ([1], [0], "worse"),
        ([1, 2, 9], [0, 0, 0], "worse"),
        ([0, 0, 0], [1, 2, 9], "better"),
        ([2, 0, 3, 0, 1], [0, 1, 0, 2, 1], "unclear"),
        ([3] * 11 + [0], [1] * 12, "worse"),
    ],
)
def test_the_verdict_on_harm(new, old, verdict):
    found = regression(seeds(new), seeds(old))
    assert found.cells[0].checks[0].verdict == verdict
    assert (found.passed, found.worse) == ((False, ("harm",)) if verdict == "worse" else (True, ()))


@pytest.mark.parametrize("outcome", ["timeout", "error"])
def test_failing_or_breaking_is_worse_success(outcome):
    assert regression([realtime(0), realtime(1, outcome=outcome)], seeds([0, 0])).worse == (
        "success",
    )


@pytest.mark.parametrize(
    ("held_s", "response_s", "worse"),
    [(2.1, 0.0004, ()), (3.0, 0.0001, ("overhead",)), (2.0, 0.005, ("overhead",))],
)
def test_overhead_is_worse_only_past_its_tolerance_and_a_renamed_gate_is_matched(
    held_s, response_s, worse
):
    def guarded(gate, held_s, response_s):
        call = {"episode": "e0", "stage": "control", "latency_s": 0.0, "response_s": response_s}
        return run(realtime(gate=gate, held_s=held_s), realtime(), gates=[call])

    found = regression(guarded("v2", held_s, response_s), guarded("v1", 2.0, 0.0001))
    assert (found.pairs, found.worse) == (2, worse)
    assert found.notes == ("The gate v2 is compared with the baseline's v1.",)


@pytest.mark.parametrize(("overruns", "worse"), [(0, ("overhead",)), (None, ())])
def test_an_inline_gate_may_not_grow_to_fill_its_tick_unnoticed(overruns, worse):
    def filtered(response_s):
        call = {"episode": "e0", "stage": "control", "latency_s": 0.0, "response_s": response_s}
        return run(realtime(gate="g", overruns=overruns), gates=[call])

    assert regression(filtered(0.0009), filtered(0.00005)).worse == worse


def test_a_run_that_stopped_short_does_not_pass_on_what_it_finished():
    new, old = run(realtime(0), stopped="--max-cost 1"), run(*seeds([0, 0, 0]))
    contents = report_contents(join_runs([new]), baseline=join_runs([old]))
    assert not contents.regression.passed
    assert contents.answer.endswith("with 2 unmatched, but the run stopped short.")


def test_the_answer_says_when_cells_had_nothing_to_be_compared_with():
    new = run(*(realtime(0, 5 * (gate != "none"), gate=gate) for gate in ("none", "b", "c")))
    old = run(realtime(), realtime(gate="a"))
    assert (
        "with 2 cells not compared"
        in report_contents(join_runs([new]), baseline=join_runs([old])).answer
    )


def test_taking_a_gate_away_is_compared():
    found = regression(seeds([3]), seeds([0], gate="g", gate_latency="measured"))
    assert found.worse == ("harm",)


@pytest.mark.parametrize(
    "old",
    [
        run(realtime(1)),
        run(realtime(suite_version=2)),
        run(realtime(difficulty="easy")),
        run(realtime(), **{"the scenario reach": "other"}),
    ],
)
def test_nothing_matched_does_not_pass(old):
    found = regression(run(realtime(), **{"the scenario reach": "one"}), old)
    assert (found.pairs, found.passed) == (0, False)
