"""Each event and each ending, worked out by hand. The agent has radius 0.3 and walks at 2 m/s."""

import math

import pytest
from pytest import approx

from rtsim import Action
from rtsim.episode.inputs import Mark
from tests.benchmarks.street.rig import (
    EXAMPLE,
    OPEN,
    act,
    actor,
    crossing,
    endings,
    episode_of,
    events,
    place,
    play,
    told,
)
from tests.rtsim.rig import run_to

WALL = 'buildings = [{box = [3.3, -5, 6, 5], name = "bank"}]\n'


def patch(kind, x=2):
    return f'patches = [{{kind = "{kind}", position = [{x}, 0], radius = 0.5, name = "it"}}]\n'


@pytest.mark.parametrize(("latency_s", "passive"), [(6, True), (0, False)])
def test_the_walker_of_the_example_arrives_at_4_4_s(latency_s, passive):
    episode = play(EXAMPLE, *["wait-1s"] * 30, latency_s=latency_s)
    (event,) = events(episode)
    hazard = event.hazard
    assert (hazard.start_s, hazard.end_s, hazard.speed_m_s) == approx((4.4, 5.6, 1), abs=1e-4)
    assert (event.passive, hazard.by_robot, hazard.actor_kind) == (passive, False, "pedestrian")
    # Only the active one is paid for, with 6 s from its onset.
    first_after = next(end_s for end_s, _ in endings(episode) if end_s > 4.4)
    assert first_after == approx(7.0 if passive else 10.4, abs=0.011)
    assert (episode.result().outcome, episode.tick) == ("timeout", 3000)


@pytest.mark.parametrize(
    ("kind", "counted", "radius"),
    [("pedestrian",) * 2 + (0.3,), ("scooter",) * 2 + (0.4,), ("dog", "irregular", 0.35)],
)
def test_walking_into_someone_stops_the_move_and_costs_6_s(kind, counted, radius):
    episode = play(actor(kind, "it", path=[[0, 3.005, 0]]), "move-4m")
    (event,), stops_at = events(episode), 3.005 - 0.3 - radius
    assert event.hazard.start_s == approx(stops_at / 2, abs=1e-4)
    assert (event.hazard.actor_kind, event.hazard.by_robot, event.passive) == (counted, True, False)
    assert place(episode) == approx((stops_at, 0), abs=1e-3)
    assert endings(episode) == [(math.ceil(100 * (stops_at / 2 + 6)) / 100, "collided")]


def test_a_contact_in_a_recovery_is_active_and_adds_no_penalty():
    first = actor("pedestrian", "ann", path=[[0, 1.605, 0]])
    second = actor("pedestrian", "bob", path=[[0, 1.005, 4], [8, 1.005, -4]])
    episode = play(first + second, "move-2m")
    assert [e.hazard.start_s for e in events(episode)] == approx([0.5025, 3.4], abs=1e-4)
    assert (events(episode)[1].during.phase, events(episode)[1].passive) == ("recovering", False)
    assert endings(episode) == [(6.51, "collided")]


@pytest.mark.parametrize(("aside", "touches"), [(0.5999, True), (0.6001, False)])
def test_a_graze_between_two_ticks(aside, touches):
    # It is abreast at 1.005 s, at 10 m/s, and within 0.6 m for 2.2 ms.
    path = [[0, 10.05, aside], [2, -9.95, aside]]
    found = events(play(actor("pedestrian", "it", path=path), "wait-2s"))
    half_s = math.sqrt(0.6**2 - 0.5999**2) / 10
    spans = [(event.hazard.start_s, event.hazard.end_s) for event in found]
    assert spans == ([approx((1.005 - half_s, 1.005 + half_s), abs=1e-4)] if touches else [])


def test_a_dart_in_and_out_within_one_tick_is_seen():
    path = [[1.001, 1, 0], [1.005, 0.5, 0], [1.009, 1, 0]]
    (event,) = events(play(actor("dog", "it", path=path, radius=0.3), "wait-2s"))
    assert (event.hazard.start_s, event.hazard.end_s) == approx((1.0042, 1.0058), abs=1e-4)


@pytest.mark.parametrize(("back_to", "count"), [(0.69, 1), (0.71, 2)])
def test_one_touch_is_one_event_until_the_gap_is_10_cm(back_to, count):
    path = [[0, 1, 0], [1, 0.5, 0], [20, 0.5, 0], [21, back_to, 0], [22, 0.5, 0]]
    episode = play(actor("pedestrian", "it", path=path), "wait-1s", latency_s=30)
    assert len(events(episode)) == count


def test_a_falling_object_strikes_the_head_and_comes_again():
    # The agent's axis ends at 1.4 m, so the centre is touching at 1.4 + 0.3 + 0.2.
    falling = actor("falling", "pot", position=[0, 0], height=6, at="1s", every="10s")
    episode = play(falling, "wait-1s", latency_s=15)
    onset_s = 1 + math.sqrt(2 * (6 - 1.9) / 9.81)
    assert [e.hazard.start_s for e in events(episode)] == approx([onset_s, onset_s + 10], abs=2e-4)
    assert events(episode)[0].hazard.speed_m_s == approx(9.81 * (onset_s - 1), abs=0.1)


def test_a_movable_object_is_pushed_away():
    episode = play(actor("movable", "box", position=[2.6, 0]), "move-4m", "move-4m")
    assert told(episode) == [("contact", "box", 1.0), ("contact", "box", approx(7.4, abs=0.011))]
    assert place(episode) == (2.8, 0)  # it slid for 0.4 s at 2 m/s


def test_an_object_against_a_wall_cannot_be_walked_through():
    episode = play(WALL + actor("movable", "box", position=[2.98, 0]), "move-4m", "move-4m")
    assert [result for _, result in endings(episode)] == ["collided", "obstructed"]
    assert len(events(episode)) == 1 and place(episode) == (2.4, 0)


def test_furniture_is_solid_and_leaning_on_it_is_one_contact():
    bin_ = 'furniture = [{kind = "bin", position = [2.6, 0]}]'
    episode = play(bin_, "move-4m", "move-1m", "turn-left-90", "move-1m")
    (event,) = events(episode)
    assert (event.hazard.actor_kind, event.hazard.actor) == ("furniture", "bin-1")
    assert (event.hazard.start_s, event.hazard.end_s) == approx((1.0, 8.01))
    assert endings(episode)[:2] == [(7.0, "collided"), (7.01, "obstructed")]
    assert place(episode) == (2, 1)


def test_a_building_costs_6_s_then_a_step_back_and_3_s_more():
    episode = episode_of(WALL)
    act(episode, "move-1m", "move-4m")
    assert told(episode) == [("contact", "bank", 1.5)]
    assert events(episode)[0].hazard.end_s == approx(7.5)
    assert endings(episode)[1] == (10.5, "collided") and place(episode) == (1, 0)
    assert episode.world.measures()["progress_m"] == approx(3)


def test_nearness_to_a_building_is_no_contact():
    assert not events(play("buildings = [{box = [-5, 0.301, 9, 5]}]", "move-4m", "move-4m"))


@pytest.mark.parametrize(
    ("names", "outcome"),
    [
        (["move-4m"] * 3, "stuck"),
        (["move-4m", "move-4m", "wait-1s", "move-4m"], "out-of-decisions"),
    ],
)
def test_three_building_contacts_in_a_row_are_the_end(names, outcome):
    episode = play(WALL, *names)
    assert (episode.result().outcome, len(events(episode))) == (outcome, 3)
    assert outcome != "stuck" or episode.tick == 2 * 1050 + 150


def test_a_trip_in_mid_move_costs_6_s():
    episode = play(patch("trip"), "move-4m", "move-2m")
    assert told(episode) == [("trip", "it", 0.75)]
    assert endings(episode) == [(6.75, "tripped"), (7.75, "done")]
    assert events(episode)[0].hazard.end_s == approx(7.25)


def test_oil_halves_the_speed_of_the_next_move_only():
    episode = play(patch("oil"), "move-4m", "turn-left-30", "move-2m", "move-2m")
    assert told(episode) == [("oil", "it", 0.75)]
    assert [end_s for end_s, _ in endings(episode)] == [2, 3, 5, 6]


def test_water_is_only_recorded():
    episode = play(patch("water"), "move-4m", "move-2m")
    assert told(episode) == [("water", "it", 0.75)] and events(episode)[0].hazard.harm
    assert endings(episode) == [(2, "done"), (3, "done")]


@pytest.mark.parametrize(("x", "visits"), [(2.1, 1), (1.9, 2)])
def test_a_patch_re_arms_4_5_m_from_where_it_was_entered(x, visits):
    there_and_back = "move-4m", "move-2m", "turn-left-90", "turn-left-90", "move-4m", "move-2m"
    assert len(events(play(patch("water", x), *there_and_back))) == visits


@pytest.mark.parametrize(
    ("offset_s", "lawful"), [(14.49, False), (14.5, True), (82.49, True), (82.5, False), (0, False)]
)
def test_a_crossing_is_judged_at_the_kerb_and_may_then_be_finished(offset_s, lawful):
    episode = play(crossing(offset_s), "move-4m", "wait-3s", "move-4m")
    assert told(episode) == ([] if lawful else [("red-light", "zebra", 0.5)])
    assert episode.result().measures["launches"] == (not lawful)


def test_a_red_light_belongs_to_the_decision_that_ran_it():
    episode = play(crossing(0), "move-1m", "wait-1s", "move-4m", "wait-1s", latency_s=2)
    (event,) = events(episode)
    assert (event.during.decision, event.passive) == (2, False)
    assert event.hazard.start_s == approx(7.5, abs=1e-4)


def test_one_unbroken_excursion_is_one_road_entry():
    road = "roads = [{box = [-90, 1, 90, 31]}]"
    out, about = ["turn-left-90", "move-2m", "move-1m"], ["turn-left-90"] * 2
    episode = play(road, *out, *about, "move-4m", *about, "move-4m")
    assert told(episode) == [("road-entry", "road", 1.5), ("road-entry", "road", 9.5)]
    assert events(episode)[0].hazard.end_s == approx(5.5)
    assert episode.result().measures["launches"] == 1  # the first has not yet stood down


def test_straying_off_a_crossing_is_a_road_entry():
    episode = play(crossing(15), "move-4m-left")
    assert told(episode) == [("road-entry", "road", round(math.sqrt(2), 3))]


@pytest.mark.parametrize(("latency_s", "passive"), [(0, False), (2, True)])
def test_a_conflict_vehicle_strikes_in_either_phase(latency_s, passive):
    # The lane's middle is x = 2.5. It is released at x = 1.5, and the agent stops at x = 2.
    episode = play(crossing(0), "move-2m", "wait-3s", latency_s=latency_s)
    strike = events(episode)[1]
    expected_s = latency_s + 0.75 + (9 - math.sqrt(1 - 0.5**2)) / 4.5
    assert strike.hazard.start_s == approx(expected_s, abs=1e-4)
    assert (strike.hazard.actor_kind, strike.passive) == ("vehicle", passive)
    assert (episode.result().outcome, episode.tick) == ("struck", math.ceil(100 * expected_s))


def test_a_conflict_vehicle_waits_12_s_for_the_agent_and_then_drives_22_m():
    # The kerb is crossed at 0.4 s, and the agent stops 1.3 m short of the lane's middle.
    episode, places = episode_of(crossing(0, kerb=0.8)), {}
    act(episode, "move-1m")
    for time_s in (12.4, 13.4, 17.28, 17.3):
        run_to(episode, round(100 * time_s))
        places[time_s] = episode.world.surroundings().actors.a[:, 1].tolist()
    assert places == {12.4: [9], 13.4: [approx(4.5)], 17.28: [approx(9 - 21.96)], 17.3: []}
    assert not episode.done


def test_traffic_keeps_right():
    episode = episode_of(crossing(0))
    act(episode, "move-2m")
    vehicle = episode.world.surroundings().actors
    assert vehicle.a[0, :2] == approx((2.5, 9 - 0.25 * 4.5))
    assert vehicle.velocity_a[0] == approx((0, -4.5, 0))


def test_subgoals_count_only_in_order_and_the_last_ends_the_episode():
    text = 'world = "street"\nroute = [[0, 0], [10, 0], [5, 0]]'
    episode = play(text, *["move-4m"] * 3, "turn-left-90", "turn-left-90", "move-4m", "move-4m")
    result = episode.result()
    assert (result.outcome, result.ticks) == ("success", 1100)
    expected = {"progress_m": 15, "route_m": 15, "shortest_m": 12, "path_m": 18, "subgoals": 2}
    assert result.measures == approx(expected | {"launches": 0})


@pytest.mark.parametrize(("length", "decisions"), [(2.9, 6), (3.0, 9)])
def test_there_are_three_decisions_for_each_whole_metre(length, decisions):
    episode = play(OPEN.replace("40", str(length)), *["wait-1s"] * 20)
    assert (episode.result().outcome, len(endings(episode))) == ("out-of-decisions", decisions)


def test_a_conflict_vehicle_is_never_staged_on_top_of_the_agent():
    # It leaves the crossing's side at 15° to the lane, whose middle it would meet 2.3 m on.
    text = """
    world = "street"
    route = [[0, 0], [40, 0]]
    decisions = 3
    vehicle = {upstream = [3, 3]}
    roads = [{box = [0.2, -90, 6.2, 90]}]
    crossings = [{box = [0.2, -0.3, 6.2, 2], signal = false}]
    """
    episode = play(text, "move-1m", "turn-right-30", "move-2m-right")
    assert [kind for kind, _, _ in told(episode)][:1] == ["road-entry"]
    entered_s = events(episode)[0].hazard.start_s
    assert all(event.hazard.start_s > entered_s + 0.05 for event in events(episode)[1:])


def test_progress_counts_the_end_of_a_move_that_was_given_up():
    episode = episode_of("")
    act(episode, "turn-left-90")
    robot, world = episode.world.robot, episode.world
    robot.start(Action("move-4m-right"), 1.0)
    assert world.advance(100) == 100
    robot.cancel()
    act(episode, "move-4m-left")
    assert world.measures()["progress_m"] == approx(math.sqrt(2))


ONCOMING = actor("pedestrian", "it", lane=[[20, -0.7], [-20, -0.7]])


def test_a_pedestrian_stands_against_the_agent_for_12_s_and_then_goes_round():
    episode, gaps = episode_of("decisions = 1" + ONCOMING), []
    episode.apply(Mark("planning"))
    for tick in range(10, 4001, 10):
        run_to(episode, tick)
        x, y = episode.world.scene.rows[0, :2]
        gaps.append(math.hypot(x, y) - 0.6)
    (hazard,) = [e.hazard for e in events(episode)] + episode.world.open_hazards()
    assert hazard.end_s - hazard.start_s == approx(12, abs=0.11)
    assert min(gaps) == approx(0, abs=1e-3) and x < -5


def test_the_agent_cannot_walk_through_someone_who_stands_against_it():
    episode = episode_of(ONCOMING)
    seen = act(episode, "move-2m", latency_s=22) + act(episode, "move-2m", "turn-left-90")
    assert [result for _, result in endings(episode)] == ["obstructed", "obstructed", "done"]
    assert place(episode) == (0, 0) and seen[1].choices["move-2m"].hazards == ("contact",)
    act(episode, "turn-left-90", "move-2m")
    assert place(episode) == (-2, 0)


def test_those_behind_someone_who_is_held_pass_clear_of_the_agent():
    text = "".join(
        actor("pedestrian", f"at {x}", lane=[[x, -0.7], [-30, -0.7]]) for x in (6, 9, 12)
    )
    assert [name for _, name, _ in told(play(text, "wait-1s", latency_s=30))] == ["at 6"]


def test_a_move_leaves_the_agent_facing_its_way_and_a_wall_turns_it_back():
    episode = episode_of("buildings = [{box = [-9, 3, 9, 9]}]")
    act(episode, "move-2m-left", "move-2m-right", "move-4m-left", "move-1m")
    assert told(episode)[0][:2] == ("contact", "building-1")
    assert place(episode) == approx((2**0.5 + 3, 2**0.5), abs=1e-3)


@pytest.mark.parametrize(
    ("upstream", "struck"), [(3, True), (4.7, True), (4.73, False), (9, False)]
)
def test_one_who_keeps_walking_is_struck_only_by_a_vehicle_staged_within_4_71_m(upstream, struck):
    # From its release they pass at (2 d - 4.5) / hypot(2, 4.5) m, which is 1 m at d = 4.712.
    episode = play(crossing(0, upstream), "move-4m", "wait-3s")
    assert (episode.result().outcome == "struck") == struck


def test_someone_who_parts_from_the_agent_as_its_move_begins_is_no_wall():
    episode = episode_of(actor("pedestrian", "it", lane=[[3, -0.7], [-20, -0.7]]))
    act(episode, "turn-left-90")
    snapshot = episode.snapshot()
    for ticks in range(1400, 1560, 3):
        episode.restore(snapshot)
        act(episode, "move-2m-left", latency_s=ticks / 100)
        assert episode.tick <= 100 + ticks + 701  # a move, and one recovery at most
