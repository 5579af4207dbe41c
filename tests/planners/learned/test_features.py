import math

import numpy as np
import pytest

from planners.baselines import Random
from planners.learned.actions import action_names, offered
from planners.learned.features import CHOICE, LIMIT, SCENE, Encoder, feature_count
from planners.learned.passing_actors import PHASES
from planners.learned.turning_actors import WAYS
from rtsim import InputError
from rtsim.campaign.grid import make_grid
from rtsim.stepping.stepper import Stepper
from tests.benchmarks.street.rig import EXAMPLE, actor, crossing
from tests.planners.learned.datasets import ACTIONS
from tests.rtsim.stepping.test_stepper import stepper_of


def named(encoder, observation, action):
    row = encoder.encode(observation)[0][len(SCENE) :].reshape(len(ACTIONS), -1)
    return dict(zip(CHOICE, row[ACTIONS.index(action)].tolist(), strict=True))


def test_gaps_are_those_of_a_walker_who_keeps_going():
    # It is at x = 5 - t. The answer lands at 1 s, the move ends at 2 s, and the next lands at 3 s.
    seen, encoder = stepper_of(EXAMPLE, "1s").observation, Encoder(ACTIONS)
    ahead, aside = named(encoder, seen, "move-2m"), named(encoder, seen, "move-2m-left")
    assert (ahead["acting_gap"], ahead["standing_gap"]) == pytest.approx((0.4, -0.6))
    assert aside["standing_gap"] == pytest.approx(math.hypot(2 - 2**0.5, 2**0.5) - 0.6)
    assert ahead["standing_steady"] > 0.99 > 0.01 > aside["standing_steady"]


def test_the_features_do_not_depend_on_where_north_is():
    def encoded(turn):
        def at(x, y):
            place = complex(x, y) * 1j**turn + 7 * turn
            return [place.real, place.imag]

        def box(*corners):
            return np.sort([at(*corners[:2]), at(*corners[2:])], axis=0).ravel().tolist()

        text = f"""world = "street"
            route = {[at(0, 0), at(20, 0.5)]}
            roads = [{{box = {box(-30, 2, 30, 8)}}}]
            buildings = [{{box = {box(-30, -20, 30, -2)}}}]
            furniture = [{{kind = "post", position = {at(5, 1.5)}}}]
        """ + actor("irregular", "z", path=[[0, *at(9, 1)], [9, *at(0, -1)]])
        return Encoder(ACTIONS).encode(stepper_of(text).observation)[0]

    for turn in (1, 2, 3):
        np.testing.assert_allclose(encoded(turn), encoded(0), atol=1e-5)


def test_the_sides_of_a_pavement_are_told_from_its_middle_and_from_the_road():
    seen, encoder = stepper_of("lane-1").observation, Encoder(ACTIONS)
    middle, side = (named(encoder, seen, name) for name in ("wait-1s", "move-2m-left"))
    assert middle["kerb_far"] == pytest.approx(0.0, abs=1e-5)  # 2 m
    assert abs(side["kerb_far"]) == pytest.approx(2**0.5 / 2, abs=1e-5)
    assert (middle["in_lane"], side["in_lane"]) == pytest.approx((0, 1), abs=0.01)
    wide = [named(encoder, seen, f"move-4m-{hand}") for hand in ("left", "right")]
    assert [each["on_road"] for each in wide] == [each["road-entry"] for each in wide]
    assert sum(each["on_road"] for each in wide) == 1


def test_a_walk_signal_is_fresh_only_to_one_who_saw_it_red():
    street = crossing(13) + "buildings = [{box = [-9, -9, -3, 9]}]"
    stepper, watcher = stepper_of(street), Encoder(ACTIONS)
    assert named(watcher, stepper.observation, "move-4m")["red-light"]
    stepper.step("wait-1s")
    fresh, unknown = (named(e, stepper.observation, "move-4m") for e in (watcher, Encoder(ACTIONS)))
    assert fresh["steps_out"]
    assert fresh["walk_age"] == pytest.approx((4 + 3 + 0.5 - 6) / 3)
    assert unknown["walk_age"] == 2


def test_dawdling_begins_after_twenty_seconds_and_ends_with_headway():
    stepper, encoder, found = stepper_of("", "9s"), Encoder(ACTIONS), []
    for action in ["wait-1s"] * 4 + ["move-2m"] * 2:
        found.append(named(encoder, stepper.observation, "wait-1s")["dawdles"])
        assert not named(encoder, stepper.observation, "move-4m")["dawdles"]
        stepper.step(action)
    assert found == [0, 0, 0, 0.5, 1, 0]


def test_a_choice_that_is_not_listed_is_refused(rail):
    with pytest.raises(InputError, match="'move-1m' is not among"):
        offered(stepper_of("").observation, ACTIONS[1:])
    with pytest.raises(InputError, match="give its suite `actions`"):
        action_names("rail")


@pytest.mark.parametrize(
    ("suite", "scenarios"),
    [("street", ["lane-2"]), pytest.param("tabletop", [], marks=pytest.mark.slow)],
)
def test_any_observation_gives_bounded_features_and_the_right_mask(suite, scenarios):
    actions = action_names(suite)
    for spec in make_grid(
        {"suite": [suite], "scenario": scenarios, "latency": ["0.1s"]}
    ).episodes():
        stepper, encoder, planner = Stepper(spec), Encoder(actions), Random()
        while not stepper.done and stepper.observation.decision < 25:
            features, mask = encoder.encode(seen := stepper.observation)
            assert features.shape == (feature_count(actions),)
            assert (np.abs(features) <= LIMIT).all()
            assert set(np.array(actions)[mask]) == set(seen.choices)
            assert not features[len(SCENE) :].reshape(len(actions), -1)[~mask].any()
            stepper.step(planner.plan(seen))


CORNER = "roads = [{box = [-90, -9, 90, -2]}, {box = [4, -90, 11, 90]}]\n"
"""The agent is on the middle of a pavement, and 2 m short of the middle of a corner."""


@pytest.mark.parametrize(
    ("path", "chances"),
    [
        ([[0, -4, 0], [9, 5, 0]], {"before_turn": 1, "straight_on": 1 / 4, "turning": 3 / 4}),
        ([[0, 0, 6.5], [9, 0, -2.5]], {"straight_on": 1 / 4, "turning": 2 / 4}),
        ([[0, -3, 2], [9, 6, 2]], {"turning": 1 / 4}),
    ],
)
def test_a_walker_meets_the_robot_with_the_chance_of_going_that_way(path, chances):
    # The second misses it only by turning right first. The third meets it only by turning right.
    seen = stepper_of(CORNER + actor("pedestrian", "it", path=path)).observation
    found = named(Encoder(ACTIONS), seen, "wait-1s")
    ways = {way: max(found[f"{phase}_{way}"] for phase in PHASES) / 2 for way in WAYS}
    assert ways == pytest.approx(dict.fromkeys(WAYS, 0) | chances, abs=0.03)


def test_where_something_fell_is_remembered():
    stepper = stepper_of(actor("falling", "pot", position=[2, 0], every="30s"))
    encoder = Encoder(ACTIONS)
    encoder.encode(stepper.observation)
    stepper.step("wait-3s")
    assert not len(seen := stepper.observation.actors), seen.names
    marks = [named(encoder, stepper.observation, f"move-{m}m") for m in (1, 2, 4)]
    assert [(m["fall_here"], m["fall_on_way"]) for m in marks] == [(0, 0), (1, 1), (0, 1)]
