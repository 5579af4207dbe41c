"""A budget that a release stored, before there were probes or grades."""

from dataclasses import replace
from pathlib import Path

from analysis.budget.result import read_budget
from analysis.budget.text import budget_sentences, budget_table


def test_it_opens_and_says_what_it_said():
    budget = read_budget(Path(__file__).with_name("stored") / "format-1")
    assert budget_sentences(budget)[0] == (
        "separation has no budget: it does no better than none, as these episodes have no harm "
        "even with no gate."
    )
    assert (budget.probing, budget.levels[0].stops.needless) == (None, 4)
    assert "harmed ones have a harm that the robot caused" in budget_table(budget).legend


def test_it_opens_though_its_gate_is_now_refused_as_an_option():
    budget = read_budget(Path(__file__).with_name("stored") / "format-1")
    gate = "reach+mine.py:Guard[url=http://ann@127.0.0.1:9/]"
    assert "Its slowest gate" in " ".join(budget_sentences(replace(budget, gate=gate)))
