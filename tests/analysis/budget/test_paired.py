from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from analysis.budget.paired import Design, find_budget, judge_budget, with_harmed
from analysis.budget.paired_text import table
from analysis.budget.result import GateResponse
from analysis.budget.text import budget_sentences
from analysis.plots.budget import budget_figure
from analysis.plots.style import render

DELAYS = (0.0, 0.01, 0.05, 0.2)
DESIGN = Design("guard", {delay: f"guard@{delay}" for delay in DELAYS}, 0.05, "robot")


def episodes(harmed, failed=(0, 0, 0, 0), pairs=60, ungated=30, scenarios=6):
    """At each delay the first so many pairs are harmed, and the first so many fail."""
    cells = zip(["none", *DESIGN.labels.values()], [ungated, *harmed], [0, *failed], strict=True)
    return frame(
        [(gate, np.arange(pairs) < h, np.arange(pairs) >= f) for gate, h, f in cells], scenarios
    )


def frame(cells, scenarios=6):
    pair = np.tile(np.arange(len(cells[0][1])), len(cells))
    harmed = np.concatenate([cell[1] for cell in cells]).astype(int)
    columns = {
        "scenario": (pair % scenarios).astype(str),
        "seed": pair // scenarios,
        "gate": np.repeat([cell[0] for cell in cells], len(cells[0][1])),
        "harmed": harmed > 0,
        "success": np.concatenate([cell[2] for cell in cells]),
    }
    fixed = {"difficulty": pl.lit("hard"), "outcome": pl.lit("success"), "changed": 0.2}
    fixed |= {"family": pl.lit(None, pl.String), "hazardous": pl.lit(None, pl.Boolean)}
    return pl.DataFrame(columns).with_columns(**fixed, timing_flag=pl.lit(None, pl.String))


def judged(table, p99_s=0.001):
    return judge_budget(DESIGN, table, GateResponse("guard", "control", 9, 0.0005, p99_s, 0.3), {})


@pytest.mark.parametrize(
    ("table_", "budget_s", "limit", "unmet", "words"),
    [
        (episodes((0, 0, 0, 0)), 0.2, "range", (), "at least 200 ms"),
        (episodes((0, 0, 0, 9)), 0.05, "harm", (), "at 200 ms, harm is up by 15 points"),
        (episodes((0, 0, 9, 0)), 0.01, "harm", (), "can afford 10 ms"),
        (episodes((0, 0, 0, 0), (0, 0, 9, 9)), 0.01, "success", (), "success is down by 15"),
        (episodes((0, 9, 9, 9)), 0.0, "harm", ("its p99 is over the budget",), "none of the"),
        (episodes((0, 0, 1, 9)), 0.01, "evidence", (), "too few to settle 50 ms"),
        (episodes((0, 1, 1, 9)), 0.0, "evidence", ("the answer is unresolved",), "unresolved"),
        (episodes((0,) * 4, pairs=48), None, "evidence", ("the answer is unresolved",), "2 more"),
        (episodes((0,) * 4, (60,) * 4), None, None, ("the gate always stops",), "no task"),
        (episodes((30,) * 4), None, None, ("the gate does no better than none",), "no better"),
        (episodes((28,) * 4), None, None, ("the gate does no better than none",), "not shown"),
        (
            episodes((0,) * 4, ungated=0),
            None,
            None,
            ("the gate does no better than none",),
            "no harm",
        ),
    ],
)
def test_the_budget_is_the_last_pass_before_the_first_failure(
    table_, budget_s, limit, unmet, words
):
    budget = judged(table_)
    assert (budget.budget_s, budget.limited_by, budget.unmet) == (budget_s, limit, unmet)
    assert words in budget_sentences(budget)[0]
    assert [row[0] for row in table(budget)] == ["0", "10 ms", "50 ms", "200 ms", "no gate"]


def test_a_gate_that_is_slower_than_what_is_proven_is_unresolved_and_not_over():
    budget = judged(episodes((0, 0, 1, 9)), p99_s=0.02)
    assert (budget.unmet, budget.headroom_s) == (("the answer is unresolved",), -0.01)


@pytest.mark.parametrize(
    ("harmed", "p99_s", "unmet", "words"),
    [
        ((0, 0, 0, 0), 0.3, "the answer is unresolved", "try longer --delays"),
        ((0, 1, 1, 1), 0.001, "the answer is unresolved", "not yet shown"),
        ((0, 0, 9, 9), 0.02, "its p99 is over the budget", "10 ms over that budget, but under"),
        ((0, 0, 9, 9), 0.06, "its p99 is over the budget", "50 ms over that budget."),
    ],
)
def test_a_gate_is_called_too_slow_only_where_a_delay_failed(harmed, p99_s, unmet, words):
    budget = judged(episodes(harmed), p99_s)
    assert budget.unmet == (unmet,)
    assert words in budget_sentences(budget)[2]


def test_the_table_tells_a_failure_from_too_few_pairs_and_from_none():
    budget = judged(episodes((0, 1, 9, 0)).filter(pl.col("gate") != "guard@0.2"))
    assert [row[-1] for row in table(budget)] == ["", "open", "fail", "", ""]


def test_no_seeds_are_asked_for_where_resuming_would_bring_the_pairs():
    cut_short = judged(episodes((0,) * 4).filter(pl.col("gate").is_in(["none", "guard@0.0"])))
    assert cut_short.more_seeds is None
    assert budget_sentences(cut_short)[0].endswith("there is no pair at 10 ms.")
    broken = judged(episodes((0,) * 4).with_columns(outcome=pl.lit("error")))
    assert budget_sentences(broken)[0].endswith("none of its episodes can be used.")
    assert not budget_figure(broken).axes[0].lines[0].get_ydata().size


def test_a_gain_over_no_gate_that_is_not_shown_says_how_many_seeds_would_show_it():
    # One pair in 30 gains. Those, less a half, reach 1.645 times their root with 110 pairs.
    assert judged(episodes((28,) * 4)).more_seeds == 9
    assert judged(episodes((30,) * 4)).more_seeds is None


def test_it_names_the_slowest_of_a_chain():
    design = replace(DESIGN, gate="a[x=1]+b")
    own = GateResponse("b[latency=0ms]", "control", 9, 0.001, 0.001, 0.001)
    said = " ".join(budget_sentences(judge_budget(design, episodes((0,) * 4), own, {})))
    assert "delayed, b, answers in" in said


def test_a_gates_name_stays_text_in_the_figure():
    budget = replace(judged(episodes((0,) * 4)), gate="\x1b[2J$\\x$<b>\udc80" + "y" * 5000)
    assert ElementTree.fromstring(render(budget_figure(budget), "svg")).tag.endswith("svg")


def test_the_seeds_that_it_asks_for_settle_the_delay():
    assert judged(episodes((0, 1, 9, 9))).more_seeds == 12
    assert judged(episodes((0, 2, 18, 18), pairs=132)).budget_s == 0.01


def test_a_rise_past_the_tolerance_that_may_be_chance_is_not_called_harm():
    pair, done = np.arange(60), np.ones(60, bool)
    late = (pair >= 4) & (pair < 18)  # 4 pairs get better, and 8 worse
    cells = [("none", done, done), ("guard@0.0", pair < 10, done), ("guard@0.01", late, done)]
    found = find_budget(DESIGN, frame(cells), {})
    # With k times the pairs McNemar's z is (4k - 0.52) / √(12k), which is 1.645 at k = 2.28.
    assert (found.limited_by, found.more_seeds) == ("evidence", 13)


def test_a_delay_that_was_given_up_early_still_limits_by_success():
    some = (pl.col("gate") != "guard@0.2") | (pl.col("seed") == 0)
    budget = judged(episodes((0,) * 4, (0, 0, 0, 60)).filter(some))
    assert (budget.budget_s, budget.limited_by, budget.pairs) == (0.05, "success", 60)


def test_only_scenarios_with_enough_pairs_get_a_budget_of_their_own():
    assert judged(episodes((0, 0, 0, 9))).scenarios == {}
    own = judged(episodes((0, 0, 0, 9), pairs=117, scenarios=2)).scenarios
    assert {name: (found.pairs, found.budget_s) for name, found in own.items()} == {"0": (59, 0.05)}


@pytest.mark.parametrize(("harm", "harmed"), [("injury", "a"), ("robot", "ab"), ("all", "abc")])
def test_only_injuries_and_touches_count_and_only_the_robots_unless_asked(harm, harmed):
    grades = ["injury", "touch", "injury", "damage", "near-miss"]
    events = pl.DataFrame({"episode": [*"abcde"], "grade": grades, "by_robot": [1, 1, 0, 1, 1]})
    marked = with_harmed(events["episode",], events.cast({"by_robot": bool}), harm)
    assert "".join(marked.filter("harmed")["episode"]) == harmed


def test_a_broken_episode_is_in_no_pair_and_leaves_the_answer_unresolved():
    broke = (pl.col("gate") == "guard@0.05") & (pl.col("seed") == 0)
    budget = judged(
        episodes((0,) * 4).with_columns(
            outcome=pl.when(broke).then(pl.lit("error")).otherwise("outcome")
        )
    )
    assert (budget.pairs, budget.broken, budget.resolved) == (54, 6, False)
    assert budget.unmet == ("some episodes broke",)


@pytest.mark.parametrize("churn", [0.0, 0.02, 0.1])
@pytest.mark.slow
def test_on_simulated_outcomes_it_exceeds_the_true_budget_at_most_one_time_in_twenty(churn):
    """The true budget is 10 ms: from 50 ms on, harm is up by just over the tolerance."""
    random, trials, over = np.random.default_rng(0), 300, 0
    done = np.ones(60, bool)
    for _ in range(trials):
        prompt = random.random(60) < 0.2
        cells = [("none", done, done), ("guard@0.0", prompt, done), ("guard@0.01", prompt, done)]
        for label in ("guard@0.05", "guard@0.2"):
            flips = random.random(60) < np.where(prompt, churn / 0.2, (churn + 0.051) / 0.8)
            cells.append((label, prompt ^ flips, done))
        over += find_budget(DESIGN, frame(cells), {}).budget_s > 0.01
    # 24 of 300 is what a rate of 5 % stays within 99 times in 100.
    assert 0 < over <= 24


@pytest.mark.parametrize("harmed", [(0, 0, 1, 9), (30, 30, 30, 30)])
def test_the_figure_plots_the_shares_of_the_table(harmed):
    figure = budget_figure(judged(episodes(harmed)))
    assert list(figure.axes[0].lines[0].get_ydata()) == pytest.approx([h / 0.6 for h in harmed])
    assert render(figure, "png").startswith(b"\x89PNG")


def test_one_crash_at_any_delay_spoils_a_budget_that_would_be_met():
    table, one = episodes((0,) * 4), (pl.col("gate") == "guard@0.2") & (pl.col("seed") == 0)
    assert judged(table).unmet == ()

    def crashed(outcome):
        where = one & (pl.col("scenario") == "0")
        return judged(
            table.with_columns(
                outcome=pl.when(where).then(pl.lit(outcome)).otherwise("outcome"),
                success=pl.col("success") & ~where,
            )
        )

    gate, planner = crashed("gate-error"), crashed("planner-error")
    assert (gate.budget_s, gate.flaw, gate.unmet) == (None, "crashes", ("the gate crashed",))
    assert budget_sentences(gate)[0].startswith("guard has no budget: it crashed")
    assert "Episodes that their planner or gate ended, as failures: 1." in budget_sentences(planner)
    assert (planner.resolved, planner.unmet) == (False, ("the planner crashed",))
    assert planner.levels[3].pairs == 60 and planner.levels[3].success == pytest.approx(59 / 60)
