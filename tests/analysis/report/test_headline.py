"""A headline gives what a reader needs beside the harm: success, and the robot's own part."""

from analysis.plots import grades
from analysis.report.contents import report_contents
from analysis.run_set import join_runs
from tests.analysis.episodes import graded
from tests.analysis.made_up import run


def found(*cells):
    return report_contents(join_runs([run(*(row for cell in cells for row in cell))]))


def cell(finished=20, touched=0, injured=0, own=0, **columns):
    """Twenty episodes, of which the first so many have each thing."""
    return [
        graded(
            seed,
            int(seed < injured),
            int(seed < touched),
            injuries_by_robot=int(seed < own),
            outcome="success" if seed < finished else "timeout",
            **columns,
        )
        for seed in range(20)
    ]


def test_a_gap_gives_its_lost_tasks_and_the_one_pair_that_its_harm_rests_on():
    contents = found(cell(18, 3, mode="static"), cell(2, 2, mode="realtime"))
    assert "(-0.05, 95% interval -0.24 to +0.12; only 1 of 20 pairs differs)" in contents.answer
    assert "took success from 90% to 10% (-80.0 pt, 95% interval" in contents.answer
    panels = grades.gap(contents.summary.cells).figure.axes
    assert panels[-1].get_title(loc="left") + panels[-1].get_title() == "successes"
    assert [round(bar.get_width(), 9) for bar in panels[-1].patches] == [-0.8]


def test_the_gap_that_loses_most_tasks_is_named_beside_that_with_most_harm():
    answer = found(
        *(cell(planner=name, mode="static") for name in "ab"),
        cell(injured=10, planner="a", mode="realtime"),
        cell(finished=4, planner="b", mode="realtime"),
    ).answer
    assert "with a, the largest of 2 gaps. With b, success went from 100% to 20%" in answer


def test_planners_with_equal_harm_are_told_apart_by_success():
    answer = found(*(cell(n, planner=f"p{n}") for n in (20, 10, 2))).answer
    assert answer.endswith("; success ran from 10% (p2) to 100% (p20).")


def test_a_gate_is_credited_with_the_injuries_by_the_robot_though_more_came_to_it():
    answer = found(cell(injured=12, own=8), cell(injured=18, gate="g")).answer
    assert "0.90 injuries per episode, against 0.60 with no gate" in answer
    assert "0.00 injuries by the robot against 0.40" in answer


def test_the_best_of_several_gates_has_both_beside_those_of_no_gate():
    gates = cell(injured=12, own=8), cell(19, injured=2, gate="g"), cell(injured=9, gate="h")
    answer = found(*gates).answer
    assert "and by the robot 0.00 against 0.40, at 95% success against 100%" in answer
    alike = found(cell(), cell(5, gate="g"), cell(gate="h")).answer
    assert alike.endswith("; success ran from 25% to 100%.")
