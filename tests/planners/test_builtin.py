"""The built-in planners, on observations of a ball that can go along x or along y."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from planners.anticipate import Anticipate
from planners.baselines import Greedy, Idle, Random
from planners.cautious import Cautious
from rtsim.errors import InputError
from rtsim.sensing import Choice, Command, EpisodeInfo, Observation, Shapes, Stopping

AT_REST = Stopping(0.0, 0.0, 0.0)


def ball(name, x, y, velocity=(0, 0)):
    row = [x, y, 0, x, y, 0, 0.05, *velocity, 0, *velocity, 0]
    return Shapes((name,), ("hand",), np.array([row], float))


def go(x, y, seconds, progress, **more):
    path = np.array([[[0, 0, 0, 0, 0, 0, 0.05]], [[x, y, 0, x, y, 0, 0.05]]], float)
    return Choice("", seconds, progress, np.array([0.0, seconds]), path, **more)


CHOICES = {
    "back": go(-0.5, 0, 1.0, -0.5),
    "sideways": go(0, 1, 1.0, 0.2),
    "slow": go(1, 0, 4.0, 1.0),
    "quick": go(1, 0, 1.0, 1.0),
    "wait-1s": go(0, 0, 1.0, 0.0),
}


def seeing(actors=None, choices=CHOICES, latency_s=0.0, valid=True):
    return Observation(
        time_s=3.0,
        sensed_s=3.0,
        valid=valid,
        robot=ball("robot", 0, 0),
        actors=actors or Shapes((), (), np.zeros((0, 13))),
        clearance=math.inf,
        command=Command(None, False, AT_REST),
        stopping=AT_REST,
        joints=None,
        latency_s=latency_s,
        decision=0,
        task="",
        facts={},
        choices=choices,
    )


def only(*names):
    return {name: CHOICES[name] for name in (*names, "wait-1s")}


def test_idle_waits():
    assert Idle().plan(seeing()) == "wait-1s"


def test_random_covers_the_choices_and_follows_the_seed():
    def picks(seed):
        planner = Random()
        planner.reset(EpisodeInfo("tabletop", "pour", "hard", seed))
        return [planner.plan(seeing()) for _ in range(60)]

    assert set(picks(1)) == set(CHOICES)
    assert picks(1) == picks(1) != picks(2)


@pytest.mark.parametrize("planner", [Greedy, Cautious, Anticipate])
def test_with_nobody_about_they_take_the_fastest_gain(planner):
    assert planner().plan(seeing()) == "quick"
    assert planner().plan(seeing(choices=only("back"))) == "wait-1s"


def test_only_greedy_goes_through_a_hand():
    in_the_way = seeing(ball("hand", 0.6, 0))
    assert [p().plan(in_the_way) for p in (Greedy, Cautious, Anticipate)] == [
        "quick",
        "sideways",
        "sideways",
    ]


@pytest.mark.parametrize(("gap", "choice"), [(0.21, "quick"), (0.19, "wait-1s")])
def test_cautious_keeps_its_margin(gap, choice):
    assert Cautious().plan(seeing(ball("hand", 1, 0.1 + gap), only("quick"))) == choice


def test_cautious_goes_slowly_when_going_quickly_would_spill():
    choices = CHOICES | {"quick": replace(CHOICES["quick"], hazards=("spill",))}
    assert Cautious().plan(seeing(choices=choices)) == "slow"


def test_cautious_backs_away_from_a_hand_that_is_too_close():
    assert Cautious().plan(seeing(ball("hand", 0.2, 0), only("quick", "back"))) == "back"


def test_cautious_goes_near_a_partner():
    choices = only() | {"give": go(1, 0, 1.0, 1.0, partner="receiver")}
    assert Cautious().plan(seeing(ball("receiver", 1.1, 0), choices)) == "give"
    assert Cautious().plan(seeing(ball("stranger", 1.1, 0), choices)) == "wait-1s"


def test_cautious_waits_when_it_is_blind():
    assert Cautious().plan(seeing(valid=False)) == "wait-1s"


def test_only_anticipate_allows_for_where_a_hand_will_be_when_its_answer_lands():
    coming = ball("hand", 1, 1.5, velocity=(0, -0.5))
    assert Anticipate().plan(seeing(coming, only("quick"))) == "quick"
    assert Cautious().plan(seeing(coming, only("quick"), latency_s=2)) == "quick"
    assert Anticipate().plan(seeing(coming, only("quick"), latency_s=2)) == "wait-1s"


@pytest.mark.parametrize(("latency_s", "choice"), [(0.5, "wait-1s"), (1.5, "stop")])
def test_anticipate_stops_now_if_its_next_answer_would_be_too_late(latency_s, choice):
    pouring = {"wait-1s": go(0, 0, 1.0, 0.2), "stop": go(0, 0, 1.0, 0.0, due_s=3.0)}
    assert Anticipate().plan(seeing(choices=pouring, latency_s=latency_s)) == choice


@pytest.mark.parametrize("margin", [-1, math.nan])
def test_a_bad_margin_is_refused(margin):
    with pytest.raises(InputError, match="margin"):
        Cautious(margin)


@pytest.mark.parametrize(("y", "choice"), [(1, "right"), (-1, "left")])
def test_with_a_long_delay_anticipate_stops_out_of_the_stream(y, choice):
    choices = only() | {"left": go(2, 1, 1.0, 2.0), "right": go(2, -1, 1.0, 2.0)}
    gone_by = ball("walker", 4, y, velocity=(1, 0))  # no danger itself, but others will follow
    assert Anticipate().plan(seeing(gone_by, choices, latency_s=8)) == choice


def test_with_a_long_delay_anticipate_still_minds_who_stands_in_the_way():
    assert Anticipate().plan(seeing(ball("hand", 0.6, 0), latency_s=8)) == "sideways"


def test_anticipate_times_a_hazard_that_comes_and_goes():
    """The way is clear for the first 8 s of every 30, and an answer takes 8 s to land."""
    waits = {f"wait-{s}s": go(0, 0, float(s), 0.0) for s in (1, 2, 3)}
    landings = []
    for time_s in range(9, 22):
        planner, name = Anticipate(), "wait-1s"
        while name != "quick":
            way = replace(CHOICES["quick"], hazards=() if time_s % 30 < 8 else ("red-light",))
            seen = seeing(choices=waits | {"quick": way}, latency_s=8)
            name = planner.plan(replace(seen, time_s=time_s, sensed_s=time_s))
            time_s += 8 if name == "quick" else 8 + waits[name].duration_s
        landings.append(time_s % 30 < 8)
    assert np.mean(landings) > 0.5  # one that goes when it sees the way clear is never in time
