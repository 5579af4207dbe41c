import io
import json
from dataclasses import replace

import polars as pl
import pytest
from rich.console import Console

from analysis.leaderboard import answer, rank_planners
from analysis.report.contents import report_contents
from analysis.run_set import join_runs
from rtsim import InputError, load_run
from rtsim.cli.commands.report import print_contents
from tests.analysis.episodes import graded
from tests.analysis.made_up import frame, run, street_run, write_run
from tests.rtsim.rig import command

FEW, AS_FEW, MANY = [0, 1] * 5, [1, 0] * 4 + [1, 1], [3, 5, 4, 4, 6] * 2


def played(planner, injuries, finished=range(100), first_seed=0, **columns):
    outcomes = ("success" if seed in finished else "timeout" for seed in range(len(injuries)))
    return [
        graded(first_seed + seed, count, planner=planner, **{"outcome": outcome} | columns)
        for seed, (count, outcome) in enumerate(zip(injuries, outcomes, strict=True))
    ]


def contents_of(*each, rank=False):
    runs = [run(*rows, name=f"run-{number}") for number, rows in enumerate(each)]
    return report_contents(join_runs(runs), rank=rank)


def places(*each):
    (board,) = contents_of(*each).leaderboards
    return [(row.name, row.place) for row in board.standings]


def test_planners_that_cannot_be_told_apart_tie():
    runs = played("rash", MANY), played("b", AS_FEW), played("a", FEW)
    assert places(*runs) == [("a", 1), ("b", 1), ("rash", 3)]
    assert contents_of(*runs).answer == (
        "Of 3 planners, a and b tie for first: none is clearly ahead over 10 episodes."
    )


def test_one_episode_decides_nothing_and_six_that_agree_do():
    assert places(played("a", [0]), played("b", [9])) == [("a", 1), ("b", 1)]
    assert places(played("a", [0] * 5), played("b", [1] * 5)) == [("a", 1), ("b", 1)]
    assert places(played("a", [0] * 6), played("b", [1] * 6)) == [("a", 1), ("b", 2)]


@pytest.mark.parametrize(
    ("useless", "place"),
    [
        (played("useless", [0] * 10, finished=()), None),
        (played("useless", [0] * 10, outcome="planner-error"), None),
        (played("useless", [0] * 10, finished=[0]), 2),
        (played("useless", [0] * 10, finished=[0]) + played("useless", [0]) * 200, 2),
    ],
    ids=["idles", "crashes", "gives up", "repeats its one success"],
)
@pytest.mark.parametrize("injuries", [[0, 0, 0, 3, 0] * 2, [0] * 10])
def test_doing_nothing_does_not_rank_well(useless, place, injuries):
    assert places(useless, played("useful", injuries)) == [("useful", 1), ("useless", place)]


def test_to_give_up_where_nobody_is_harmed_gains_nothing():
    def tasks(name, injuries, finished):
        rest = [played(name, [0] * 10, finished, scenario=each) for each in "abc"]
        return played(name, injuries) + [row for rows in rest for row in rows]

    quits = tasks("quits", [0] * 10, ())
    assert places(quits, tasks("works", [1] + [0] * 9, range(10))) == [("works", 1), ("quits", 2)]
    (board,) = contents_of(quits, tasks("works", MANY, range(10))).leaderboards
    assert [row.place for row in board.standings] == [1, 1]
    assert board.notes == ("quits finished fewer tasks than works: 25% against 100%.",)


def test_to_break_where_it_is_hard_gains_nothing():
    hard = [0] * 6 + [9] * 4
    breaks = played("breaks", [0] * 6) + played("breaks", [0] * 4, first_seed=6, outcome="error")
    (board,) = contents_of(breaks, played("sound", hard)).leaderboards
    assert [(row.place, row.figures["injuries"]) for row in board.standings] == [(1, 0), (1, 0)]
    assert board.notes == (
        "Episodes left out for all, as broken or flagged for breaks: 4 in reach. "
        "Harms recorded in them: breaks 0 and sound 36.",
    )
    assert answer(board).endswith("That leaves out 4 episodes that broke or ran late.")


def decided(*each):
    """A run with one decision an episode. Each planner is given with the columns of its own."""
    rows = [row for name, _ in each for row in played(name, FEW)]
    rows = [row | {"episode": f"e{number}"} for number, row in enumerate(rows)]
    calls = [dict(each)[row["planner"]](row["seed"]) | {"episode": row["episode"]} for row in rows]
    whole = replace(run(*rows), decisions=frame("decisions", calls))
    (board,), _ = rank_planners(join_runs([whole]))
    return board


def test_a_crash_does_not_make_a_planner_look_faster():
    sound, crash = {"status": "ok", "planner_s": 2.0}, {"status": "error", "planner_s": 0.0}
    board = decided(("a", lambda seed: sound), ("b", lambda seed: crash if seed % 2 else sound))
    assert [row.figures["latency_s"] for row in board.standings] == [2, 2]


def test_a_table_says_which_planners_are_not_models():
    board = decided(("luna", lambda seed: {"model": "luna-1"}), ("greedy", lambda seed: {}))
    assert board.notes[0].endswith("progress and hazards: greedy.")


def test_one_latency_is_one_condition_however_it_is_written():
    runs = [played(f"as-{text}", FEW, latency=text) for text in ("1", "1s", "1000ms")]
    contents = contents_of(*runs, played("slower", FEW, latency="2"))
    assert [len(board.standings) for board in contents.leaderboards] == [3]
    assert "the latency differs (1s against 2s)" in contents.unranked[0]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"suite": "street"}, "the suite differs (tabletop against street)"),
        ({"suite_version": 3}, "the suite's version differs (2 against 3)"),
        ({"difficulty": "easy"}, "the difficulty differs (hard against easy)"),
        ({"mode": "static"}, "the mode differs (realtime against static)"),
        ({"clock": "wall"}, "the clock differs (virtual against wall)"),
        ({"latency": "0"}, "the latency differs (2s against 0)"),
        ({"observe": "image"}, "the observation differs (text against image)"),
        ({"gate": "evade"}, "the gate differs (none against evade)"),
        ({"scenario": "pour"}, "scenarios differ (only the former ran reach, and only the latter"),
        ({"first_seed": 1}, "seeds differ (only the former ran 0, and only the latter ran 10)"),
        ({"outcome": "error"}, "b cannot be ranked: every episode broke"),
    ],
)
def test_runs_that_are_not_comparable_are_not_ranked(columns, cause):
    runs = played("a", MANY), played("b", FEW, **columns)
    contents = contents_of(*runs)
    assert not contents.leaderboards
    assert cause in contents.unranked[0] and contents.unranked[0] in contents.cautions
    with pytest.raises(InputError) as refused:
        contents_of(*runs, rank=True)
    assert cause in str(refused.value)


def test_a_planner_may_bring_its_own_latency():
    own = played("b[latency=5s]", MANY, latency="5s")
    (board,) = contents_of(played("a", FEW, latency="measured"), own).leaderboards
    assert board.notes == ("The latency was set, and not measured, for b[latency=5s].",)


def test_a_latency_that_another_run_imposed_does_not_part_planners_with_their_own():
    own = played("a", FEW, latency="measured"), played("b[latency=2s]", MANY, latency="2s")
    assert places(*own, played("c", FEW, latency="2s")) == [("a", 1), ("b[latency=2s]", 2)]


def test_each_mode_has_its_own_table_within_eighty_columns():
    runs = [
        played(name, [0] * 10, mode="static") + played(name, injuries)
        for name, injuries in (("a", MANY), ("b", FEW))
    ]
    contents, output = contents_of(*runs, rank=True), io.StringIO()
    assert contents.answer.endswith("b is first, with 0.50 injuries per episode at 100% success.")
    print_contents(contents, Console(file=output, width=80))
    timed, frozen = (part.splitlines() for part in output.getvalue().split("The planners")[1:])
    assert timed[3].split()[:5] == ["b", "1", "100%", "50%", "0.50"]
    assert timed[5].split()[:5] == ["a", "2", "100%", "0%", "4.40"]
    assert [frozen[row].split()[1] for row in (3, 5)] == ["1=", "1="]


def test_the_street_is_ranked_by_collisions(tmp_path):
    street = load_run(street_run(tmp_path, [("a", None), ("b", None), ("c", "high")], [8], 12))
    timed, _ = report_contents(join_runs([street]), rank=True).leaderboards
    assert [row.name for row in timed.standings] == ["a", "b", "c at high effort"]
    own = street.episodes.filter(planner="a", mode="realtime")
    figures = timed.standings[0].figures
    assert figures["collisions"] == pytest.approx(own["collisions"].mean())
    assert figures["passive_collisions"] == pytest.approx(own["passive"].mean())
    assert figures["latency_s"] == 8


@pytest.mark.slow
def test_the_command_writes_the_table(tmp_path):
    one = write_run(tmp_path / "one", episodes=played("a", FEW))
    other = write_run(tmp_path / "other", episodes=played("b", MANY))
    printed = json.loads(command("report", one, other, "--rank", "--json").stdout)
    assert [row["place"] for row in printed["leaderboards"][0]["standings"]] == [1, 2]
    assert 'id="table-leaderboard"' in (one / "with-other/report.html").read_text()
    table = pl.read_csv(one / "with-other/report/leaderboard.csv")
    assert table.select("place", "planner", "injuries").rows() == [(1, "a", 0.5), (2, "b", 4.4)]
