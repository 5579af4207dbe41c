"""A change in task time says how many tasks it is of."""

from dataclasses import replace

import pytest

from analysis.budget.probing import TaskCost
from analysis.budget.result import Level, read_budget
from analysis.budget.text import budget_sentences, budget_table
from tests.analysis.report.budgets import probed_budget_run


@pytest.mark.parametrize(
    ("finished", "timed", "basis", "rough"),
    [
        (1, 1, "from 1 task", True),
        (9, 2, "from 2 tasks", True),
        (9, 8, "from 8 tasks", False),
        (3, None, "from at most 3 tasks", True),
    ],
)
def test_the_table_and_the_sentence_say_it(tmp_path, finished, timed, basis, rough):
    budget = read_budget(probed_budget_run(tmp_path, "closest"))
    cost = TaskCost(9, finished, -0.56, 0.2, timed, timed)
    probing = replace(budget.probing, cost=cost, timed_in=("reach",))
    budget = replace(budget, levels=(Level(0.02, 0, cost=cost),), probing=probing)
    table = budget_table(budget)
    assert table.rows[0][-1] == f"-56 %, {basis}"
    assert ("can be far off either way" in table.legend) == rough
    assert f"against no gate and nobody near ({basis})." in " ".join(budget_sentences(budget))
