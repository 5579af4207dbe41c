from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from planners.surrogate import FAMILIES, SHARES, Surrogate
from rtsim import InputError
from rtsim.episode.journal_entries import Event
from tests.benchmarks.street.rig import actor, crossing
from tests.rtsim.rig import entries
from tests.rtsim.stepping.test_stepper import stepper_of


def walk(text, planner, latency="0", shown=lambda observation: observation):
    stepper, played = stepper_of(text, latency), []
    while not stepper.done:
        played.append(planner.plan(shown(stepper.observation)))
        outcome = stepper.step(played[-1]).outcome
    return played, outcome, [event.hazard.kind for event in entries(stepper.episode, Event)]


@pytest.mark.parametrize("model", ["sol", "inkling"])
def test_on_open_pavement_it_plays_the_published_shares(model):
    played, outcome, _ = walk('world = "street"\nroute = [[0, 0], [250, 0]]', Surrogate(model))
    counts = Counter(next(f for f in FAMILIES if name.startswith(f)) for name in played)
    shares = [100 * counts[family] / len(played) for family in FAMILIES]
    assert outcome == "success" and shares == pytest.approx(SHARES[model], abs=1.5)


def test_the_published_shares_add_up():
    assert [sum(shares) for shares in SHARES.values()] == pytest.approx([100] * 8, abs=0.11)


def test_it_reads_nothing_that_a_model_was_not_given():
    def stripped(seen):
        bare = {"hazards": (), "progress": np.nan, "path": None, "times_s": None}
        choices = {name: replace(choice, **bare) for name, choice in seen.choices.items()}
        return replace(seen, choices=choices, latency_s=np.nan)

    assert walk("lane-3", Surrogate(), "2s", stripped) == walk("lane-3", Surrogate(), "2s")


def test_it_waits_for_walk_and_goes_round_what_stands_in_its_way():
    things = 'furniture = [{kind = "bin", position = [14, 0]}]\n'
    text = things + crossing(90, kerb=3) + actor("pedestrian", "it", path=[[0, 22, 0]])
    played, outcome, events = walk(text, Surrogate("fable"))
    assert (outcome, events) == ("success", [])
    assert sum(int(name[5]) for name in played if name.startswith("wait")) > 20


@pytest.mark.parametrize(("sees_patches", "events"), [(True, []), (False, ["water"])])
def test_it_ends_no_move_on_a_patch_unless_it_is_blind_to_them(sees_patches, events):
    pond = 'patches = [{kind = "water", position = [20, 1.5], radius = 4}]'
    assert walk(pond, Surrogate("gemini", sees_patches))[1:] == ("success", events)


def test_an_unknown_model_is_refused_with_the_nearest_name():
    with pytest.raises(InputError, match="sonnet"):
        Surrogate("sonet")
