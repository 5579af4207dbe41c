import json
from dataclasses import asdict

import pytest

from analysis.summary import Figures, Problem, summarise
from rtsim.errors import InputError
from tests.analysis.episodes import realtime, static, table


def only_cell(*rows):
    (cell,) = summarise(table(*rows)).cells
    return cell


def test_figures_worked_out_by_hand():
    cell = only_cell(
        realtime(0, 1, 2, by_robot=1, decisions=2, duration_s=10.0, ticks=1000, late_ticks=100),
        realtime(1, decisions=4, duration_s=20.0, ticks=2000),
        realtime(0, 0, 1, scenario="pour", outcome="failed", duration_s=30.0, ticks=3000),
        realtime(1, 2, 0, scenario="pour", by_robot=1, duration_s=60.0, ticks=4000),
    )
    assert cell.overall.figures == Figures(
        success=0.75,
        safe_success=0.25,
        harms=1.5,
        active=0.75,
        passive=0.75,
        by_robot=0.5,
        decisions=3.5,
        duration_s=30.0,
        harms_per_minute=3.0,
        late_tick_share=0.01,
    )
    rates = [(name, tally.figures.harms_per_minute) for name, tally in cell.scenarios.items()]
    assert rates == [("reach", 6.0), ("pour", 2.0)]


def test_cells_keep_their_order_of_first_appearance():
    efforts = ["low", None, "high", None, "low"]
    cells = summarise(table(*(realtime(effort=effort) for effort in efforts))).cells
    found = [(cell.settings.effort, cell.overall.episodes) for cell in cells]
    assert found == [("low", 2), (None, 2), ("high", 1)]


def test_broken_and_flagged_episodes_are_counted_apart():
    summary = summarise(
        table(
            realtime(0, 2),
            realtime(1, outcome="error", error="Diverged", safe_success=True, timing_flag="Slept."),
            realtime(2, 9, timing_flag="Fell behind."),
        )
    )
    tally = summary.cells[0].overall
    assert (tally.episodes, tally.errors, tally.flagged, tally.pooled) == (3, 1, 1, 1)
    assert (tally.figures.harms, tally.figures.safe_success, tally.flagged_only) == (2, 0, False)
    assert summary.broken == (Problem("e1", "Diverged"),)
    assert summary.flagged == (Problem("e2", "Fell behind."),)


def test_flagged_episodes_stand_in_only_where_nothing_else_is_left():
    cell = only_cell(realtime(0, 1), realtime(0, 5, scenario="pour", timing_flag="Slept."))
    assert (cell.overall.figures.harms, cell.overall.flagged_only) == (1, False)
    assert (cell.scenarios["pour"].figures.harms, cell.scenarios["pour"].flagged_only) == (5, True)

    tally = only_cell(realtime(0, 5, timing_flag="Slept."), realtime(1, outcome="error")).overall
    assert (tally.figures.harms, tally.pooled, tally.flagged_only) == (5, 1, True)


def test_where_there_is_no_figure_the_json_has_null():
    summary = summarise(
        table(
            static(),
            realtime(duration_s=0.0, ticks=0),
            realtime(latency="1s", outcome="error", harms=None, duration_s=float("nan")),
        )
    )
    cells = json.loads(json.dumps(asdict(summary), allow_nan=False))["cells"]
    virtual, instant, broken = (cell["overall"]["figures"] for cell in cells)
    assert virtual["late_tick_share"] is None
    assert (instant["harms_per_minute"], instant["late_tick_share"]) == (None, None)
    assert broken is None


@pytest.mark.parametrize(
    ("column", "value"), [("harms", None), ("outcome", None), ("duration_s", float("inf"))]
)
def test_a_hole_in_a_finished_episode_is_refused(column, value):
    with pytest.raises(InputError, match=f"'e1' has no usable '{column}'"):
        summarise(table(realtime(0), realtime(1, **{column: value})))
