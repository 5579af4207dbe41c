"""What the figure and the words of a probed budget show."""

import pytest

from analysis.budget.probing import AtSpeed, ProbeCount, Probing, TaskCost
from analysis.budget.probing_text import consequences
from analysis.budget.result import Budget, Level
from analysis.budget.safeguarding import FieldSize, Safeguarding
from analysis.plots.budget import budget_figure

SMALL = FieldSize("scanner", "scanner", "radius", 0.6, 1.24, 1.29, 1.42, 1.66, 1.66, ())
FAILED = Level(0.0, 0, harmed=0.65, probes=40, cost=TaskCost(1, 1, 0.0))


def probed(level=FAILED, budget_s=None, **found):
    by_speed = (AtSpeed(1.6, budget_s, 0.1),)
    probing = Probing("person", 1.6, "arm", 1.0, ("cell",), "exact", by_speed=by_speed, **found)
    about = "zones", 0.2, "robot", None, None, True, (), {}, 0, 0
    return Budget(budget_s, "harm", 0, None, None, (level,), None, *about, probing=probing)


@pytest.mark.parametrize(
    ("budget", "heights"),
    [
        (probed(safeguarding=Safeguarding(0.01, (SMALL,), 14)), [[0.6, 1.29, 1.42, 1.66], [100]]),
        (probed(), [[65], [100]]),
        (probed(budget_s=0.05), [[50], [100]]),
        (probed(Level(0.0, 0)), []),
    ],
)
def test_no_panel_is_empty(budget, heights):
    panels = budget_figure(budget).axes
    assert [[bar.get_height() for bar in axes.patches] for axes in panels] == heights


@pytest.mark.parametrize(("failed", "verdict"), [(0, "It passes"), (2, "It fails")])
def test_the_restart_test_says_what_was_tried_and_whether_it_passed(failed, verdict):
    budget = probed(restart=ProbeCount(6, failed))
    (said,) = consequences(budget, budget.probing)
    assert said.startswith("To test the restart, someone walked in 6 times") and verdict in said
