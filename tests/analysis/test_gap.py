import numpy as np
import pytest

from analysis.gap import GapSource, Side
from analysis.summary import summarise
from tests.analysis.episodes import graded, realtime, static, table
from tests.analysis.made_up import frame


def gap_of(*rows):
    (gap,) = [cell.gap for cell in summarise(table(*rows)).cells if cell.gap]
    return gap


def test_figures_worked_out_by_hand():
    gap = gap_of(
        *[static(0, 1), static(1, 0), static(2, 1), static(3, 0)],
        *[realtime(3, 0, 0), realtime(2, 1, 4), realtime(1, 0, 0, outcome="timeout")],
        realtime(0, 1, 2),
    )
    assert (gap.pairs, gap.unmatched) == (4, 0)
    assert gap.notes == (
        "Rough intervals, as only so many pairs differ: harms in all (2) and successes (1).",
    )
    assert gap.static == Side(harms=0.5, success=1.0, safe_success=0.5)
    assert gap.realtime == Side(harms=2.0, success=0.75, safe_success=0.25)
    assert (gap.difference, gap.ratio, gap.passive_share) == (1.5, 4.0, 0.75)
    assert gap.interval.low < 1.5 < gap.interval.high
    assert gap.success.gap.difference == -0.25 and gap.success.waiting is None


def test_pairing_removes_what_the_two_modes_share():
    rows = [static(seed, 100 * seed) for seed in range(8)]
    rows += [realtime(seed, 100 * seed, 1 + seed % 2) for seed in reversed(range(8))]
    interval = gap_of(*rows).interval
    assert 0.9 < interval.low < interval.high < 2.1


def test_an_episode_without_a_usable_partner_is_counted_and_left_out():
    gap = gap_of(
        *[static(0, 1), realtime(0, 3)],
        *[static(1, 50), realtime(1, outcome="error")],
        *[static(2, 50), realtime(2, 70, timing_flag="Fell behind.")],
        *[static(3, 50), realtime(3, 70, scenario="pour")],
    )
    assert (gap.pairs, gap.unmatched, gap.difference, gap.flagged_only) == (1, 4, 2.0, False)
    assert any("Unmatched" in note for note in gap.notes)


@pytest.mark.parametrize(
    "other",
    [
        {"suite": "street"},
        {"suite_version": 2},
        {"difficulty": "easy"},
        {"planner": "greedy"},
        {"effort": "low"},
        {"gate": "separation"},
    ],
)
def test_only_the_static_cell_with_the_same_settings_is_compared(other):
    summary = summarise(table(static(0, 1), static(0, 5, **other), realtime(0, 8)))
    assert [cell.gap and cell.gap.difference for cell in summary.cells] == [None, None, 7]
    assert summarise(table(static(**other), realtime())).cells[1].gap is None


def test_one_static_cell_serves_every_latency():
    rows = static(0, 1), realtime(0, 2, latency="1s"), realtime(0, 5, latency="3s")
    assert [cell.gap.difference for cell in summarise(table(*rows)).cells[1:]] == [1, 4]


def test_ratios_over_zero_are_said_in_words():
    gap = gap_of(static(), realtime())
    assert (gap.difference, gap.ratio, gap.passive_share, gap.interval) == (0, None, None, None)
    subjects = [note.split(":")[0] for note in gap.notes]
    assert subjects == ["No ratio", "No passive share", "No interval"]


def test_no_pairs_gives_no_figures():
    gap = gap_of(static(0), realtime(1))
    assert (gap.pairs, gap.unmatched, gap.difference, gap.static) == (0, 2, None, None)
    assert gap.notes[0].startswith("No pairs")


def test_a_wholly_flagged_cell_gives_a_marked_gap():
    gap = gap_of(static(0, 1), realtime(0, 3, timing_flag="Fell behind."))
    assert (gap.difference, gap.flagged_only) == (2, True)


def test_repeating_a_run_adds_no_evidence():
    rows = [static(seed) for seed in range(4)] + [realtime(seed, seed) for seed in range(4)]
    once, twice = gap_of(*rows), gap_of(*rows, *rows)
    assert (twice.pairs, twice.difference, twice.interval) == (4, 1.5, once.interval)
    assert any("Repeats" in note for note in twice.notes)


def test_the_interval_does_not_depend_on_the_order_of_rows():
    rows = [
        row
        for scale, scenario in enumerate("abc", start=1)
        for seed in range(6)
        for row in (static(seed, scenario=scenario), realtime(seed, seed**scale, scenario=scenario))
    ]
    assert gap_of(*rows).interval == gap_of(*reversed(rows)).interval is not None


def test_the_parts_and_their_sources_worked_out_by_hand():
    cut, drop = ("cut", "hand", "injury"), ("drop", "baton", "damage")
    harms = {
        "static": [[], [drop]],
        "fresh": [[cut], [drop], [cut] * 9],
        "realtime": [[cut, drop, drop], [drop] * 3],
    }
    rows, events = [], []
    for mode, episodes in harms.items():
        for seed, own in enumerate(episodes):
            about = {"episode": f"e{len(rows)}", "harm": True}
            events += [about | dict(zip(("kind", "actor", "grade"), e, strict=True)) for e in own]
            events.append(about | {"kind": "contact", "harm": False, "part_of": 0})
            rows.append(graded(seed, own.count(cut), damage=own.count(drop), mode=mode))
    _, fresh, realtime = summarise(table(*rows), frame("events", events)).cells
    gap = realtime.gap
    steps = {
        name: (split.gap.difference, split.waiting.difference, split.staleness.difference)
        for name, split in gap.figures.items()
    }
    assert (steps["injuries"], steps["damage"]) == ((0.5, 0.5, 0), (2, 0, 2))
    assert (steps["harms"], gap.fresh, fresh.gap) == ((2.5, 0.5, 2), Side(1, 1, 0), None)
    assert gap.sources == (GapSource(*drop, 2, 0, 2), GapSource(*cut, 0.5, 0.5, 0))


@pytest.mark.parametrize("draw", range(3))
def test_parts_and_grades_add_up_whatever_is_missing_broken_or_repeated(draw):
    rng = np.random.default_rng(draw)
    outcomes = ["success"] * 5 + ["timeout", "planner-error", "error"]
    gap = gap_of(
        *(
            graded(int(seed), *rng.poisson(2, 3).tolist(), mode=mode, outcome=rng.choice(outcomes))
            for mode in ("static", "fresh", "realtime")
            for seed in rng.integers(12, size=20)
        )
    )
    for split in gap.figures.values():
        assert split.gap.pairs == split.waiting.pairs == split.staleness.pairs == gap.pairs
        parts = split.waiting.difference + split.staleness.difference
        assert parts == pytest.approx(split.gap.difference)
    by_grade = [gap.figures[name].gap.difference for name in ("injuries", "touches", "damage")]
    assert sum(by_grade) == pytest.approx(gap.difference)


@pytest.mark.parametrize(
    ("timing", "fresh", "waiting"),
    [
        ({"clock": "wall"}, {}, 2),
        ({}, {"latency": "1s"}, None),
        ({}, {"gate": "g"}, None),
        ({}, {"outcome": "error"}, None),
        ({"latency": "measured"}, {"latency": "trace:runs/luna"}, 2),
        ({"latency": "measured"}, {}, None),
    ],
)
def test_only_a_fresh_cell_that_waits_as_long_splits_the_gap(timing, fresh, waiting):
    gap = gap_of(graded(mode="static"), graded(0, 2, mode="fresh", **fresh), graded(0, 3, **timing))
    assert gap.difference == 3
    assert getattr(gap.figures["injuries"].waiting, "difference", None) == waiting


def test_a_fall_that_comes_of_ending_early_is_not_put_down_to_the_delay():
    gap = gap_of(graded(0, 4, mode="static"), graded(0, 1, outcome="struck"))
    assert "tasks left unfinished could account for it" in gap.notes[-1]
