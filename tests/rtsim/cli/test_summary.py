import io
import re

import pytest
from rich.console import Console

from analysis.summary import summarise
from rtsim.cli.output.columns import folded
from rtsim.cli.output.summary import print_summary
from rtsim.cli.output.terminal import plain
from tests.analysis.episodes import graded, realtime, static, table


def printed(*rows, width=80):
    output = io.StringIO()
    console = Console(file=output, width=width, force_terminal=False, color_system=None)
    print_summary(summarise(table(*rows)), console)
    return output.getvalue()


def entries(text, label):
    """What follows `label`, in every table that has such a row."""
    return " ".join(re.findall(rf"^ *{re.escape(label)}  +(.*)$", text, re.MULTILINE)).split()


def prose(text):
    return " ".join(text.split())


def test_one_cell_has_its_settings_in_the_heading_and_says_how_to_get_the_gap():
    text = printed(realtime(0, 1, 2, late_ticks=30), realtime(0, scenario="pour"))
    assert "planner cautious" in prose(text.split("\n\n")[0])
    assert entries(text, "planner") == []
    assert entries(text, "harms per episode") == ["1.50"]
    assert entries(text, "safe success") == ["50%"]
    assert entries(text, "reach") == ["3.00"]
    assert "--mode static,realtime,fresh" in text


def test_two_modes_give_the_gap():
    rows = [static(seed, 1) for seed in range(4)] + [realtime(seed, 1, seed) for seed in range(4)]
    text = printed(*rows)
    assert entries(text, "mode") == ["static", "realtime"]
    assert "in real time: clock wall, latency measured" in prose(text)
    assert re.search(r"harms in all +\+1\.50 \(\S+, \S+\)", text)
    assert "had 2.50x the harms of static, and 60% of its harms were passive" in prose(text)
    assert "add fresh to --mode" in text
    assert "injuries" not in text


@pytest.mark.parametrize("scale", [1, 100])
def test_three_modes_give_the_gap_once_by_grade_and_by_part_in_one_block(scale):
    harms = {"static": (0, 1), "fresh": (1, 1), "realtime": (1, 4)}
    text = printed(
        *(
            graded(seed, injuries * scale * seed, damage=damage * scale * seed, mode=mode)
            for mode, (injuries, damage) in harms.items()
            for seed in range(3)
        )
    )
    table, gap = text.split("The static-to-real-time gap")
    assert table.index("injuries") < table.index("touches") < table.index("success")
    assert "fresh and in real time: clock virtual, latency 2s" in prose(table)
    for label, steps in {
        "injuries": (1, 1, 0),
        "damage": (3, 0, 3),
        "harms in all": (4, 1, 3),
    }.items():
        (row,) = re.findall(rf"^{label}  .*", gap, re.MULTILINE)
        shown = re.sub(r"\(.*?\)", "", row.removeprefix(label)).split()
        assert list(map(float, shown)) == [scale * step for step in steps]
    assert len(re.findall(r"\(\S+, \S+\)", gap)) == 7


def test_crashes_and_lost_matches_are_said():
    text = printed(
        graded(0, outcome="planner-error", error="KeyError", planner="a"),
        graded(1, outcome="error", error="Diverged", planner="a"),
        *(graded(seed, 1, planner="b") for seed in range(2)),
    )
    assert (entries(text, "crashed"), entries(text, "match lost")) == (["1", "0"], ["0", "1"])
    assert "crashed in: a. Those episodes are failures, and their harms are cut short" in prose(
        text
    )
    assert "Also left out: 1 episode whose scenario and seed broke" in prose(text)
    assert "e0: KeyError" in text


def test_an_older_cell_beside_a_graded_one_has_no_injuries_rather_than_none():
    text = printed(realtime(0, 3), graded(0, 1, breaches=2, least_gap_m=0.25))
    assert entries(text, "injuries per episode") == ["-", "1.00"]
    assert entries(text, "breaches") == ["-", "2.00"]
    assert entries(text, "least clearance") == ["-", "0.25", "m"]
    assert entries(text, "harms in all") == ["3.00", "1.00"]


@pytest.mark.parametrize("width", [50, 80, 200])
def test_twelve_cells_with_long_names_lose_no_figure(width):
    rows = []
    for planner in ["greedy", "a[b=1]", "openai:qwen3-vl[base_url=http://127.0.0.1:8000/v1]"]:
        rows.append(static(0, 1000 + len(rows), planner=planner))
        for latency in ["0", "1s", "lognormal:5s:0.4"]:
            rows.append(realtime(0, 1000 + len(rows), planner=planner, latency=latency))
    text = printed(*rows, width=width)
    assert entries(text, "harms per episode") == [f"{1000 + cell}.00" for cell in range(12)]
    assert entries(text, "harms in all") == ["+1.00", "+2.00", "+3.00"] * 3
    assert "…" not in text


def test_rounding_never_hides_a_harm():
    text = printed(realtime(0, 1, late_ticks=1), *(realtime(seed) for seed in range(1, 2500)))
    assert entries(text, "harms per episode") == ["0.0004"]
    assert entries(text, "safe success") == [">99.9%"]
    assert entries(text, "late ticks") == ["<0.1%"]


def test_absent_figures_are_explained():
    text = printed(static(), realtime(0, 2), realtime(planner="greedy"))
    assert "No ratio: the static episodes had no harm." in text
    assert "No interval: it takes 3 matched seeds" in text
    assert "No static cell has the same settings. (For greedy.)" in prose(text)
    assert not re.search(r"\b(nan|inf|None)\b", text)


def test_unmatched_episodes_are_counted():
    text = printed(static(0), static(1), static(2), realtime(0))
    assert "1 matched episode, 2 unmatched" in text
    assert "Unmatched episodes are left out" in text


def test_broken_episodes_are_listed_briefly_and_give_no_figures():
    broken = [realtime(seed, outcome="error", error="Diverged\nat tick 3") for seed in range(5)]
    text = printed(static(), *broken)
    assert entries(text, "safe success") == ["100%", "-"]
    assert entries(text, "broken") == ["0", "5"]
    assert "gap could not be measured" in text
    assert re.findall(r"(e\d): Diverged", text) == ["e1", "e2", "e3"]
    assert "and 2 more" in text
    assert "tick 3" not in text


def test_figures_from_flagged_episodes_are_marked():
    text = printed(static(0, 1), realtime(0, 3, timing_flag="The loop fell behind."))
    assert entries(text, "harms per episode") == ["1.00", "*3.00"]
    assert "* From flagged episodes only" in text
    assert "gap: 1 matched episode, from flagged episodes only" in prose(text)
    assert "e1: The loop fell behind." in text


def test_a_run_with_no_episodes():
    assert printed() == "No episodes to summarise.\n"


def test_users_text_stays_text():
    text = printed(
        realtime(planner="a[b=1]", gate="[/x]:smile:", scenario="[red]\x1b[2J"),
        realtime(planner="[bold]b", gate="[/x]:smile:", outcome="error", error="[/no]\x07"),
    )
    for expected in ["a[b=1]", "[bold]b", "[/x]:smile:", r"[red]\x1b[2J", r"e1: [/no]\x07"]:
        assert expected in text
    assert all(line.isprintable() for line in text.split("\n"))


def test_plain_spells_out_controls_and_keeps_the_rest():
    assert plain("é\t手\r\n\r\x9b\u202e\udc80").plain == "é\t手\n" + r"\r\x9b\u202e\udc80"


def test_each_term_of_the_table_is_explained_and_a_gap_is_never_a_distance():
    text = prose(printed(graded(0, 1, least_gap_m=0.25)))
    for meaning in ("If not, it came to it", "Passive harm began", "Any other is active"):
        assert meaning in text
    assert "The least clearance is the nearest" in text
    assert "gap" not in text.replace("static-to-real-time gap", "")
    assert "came to it" not in prose(printed(realtime(0, 1)))


def test_the_grade_of_violation_is_not_named_as_the_streets_violations_are():
    text = printed(graded(0) | {"harms": 2, "active": 2})
    assert (entries(text, "broken rules"), entries(text, "violations")) == (["2.00"], [])
    assert "the street's hazards and violations" in prose(text)


@pytest.mark.parametrize("width", [50, 64, 80, 100])
def test_long_names_fold_between_their_words(width):
    names = ["cautious[lead=auto]", "cautious[meanwhile=reflex[latency=10.5ms]]", "anticipate"]
    modes = ("static", "realtime")
    text = printed(*(graded(planner=n, mode=m) for n in names for m in modes), width=width)
    heads = " ".join(re.findall(r"^planner(.*?)^mode", text, re.MULTILINE | re.DOTALL))
    assert set(re.findall(r"[\w.]+", heads)) == set(re.findall(r"[\w.]+", " ".join(names)))
    assert max(map(len, text.splitlines())) <= width


def test_folding_loses_nothing_and_keeps_an_indent():
    assert folded("cautious[meanwhile=reflex]", 12) == ["cautious", "[meanwhile=", "reflex]"]
    assert folded("  by the robot", 9) == ["  by the", "robot"]
    assert folded("-0.25 s", 7) == ["-0.25 s"]
