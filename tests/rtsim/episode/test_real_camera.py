"""A real camera's frames, given to an episode by hand."""

import numpy as np
import pytest
from msgspec.structs import replace

from rtsim.action import Action
from rtsim.camera.real.hazards import DOUBT_M
from rtsim.camera.real.spec import CameraSpec
from rtsim.episode.episode import Episode
from rtsim.episode.inputs import Act, GateCall, Ruling, Sighting
from rtsim.episode.spec import EpisodeSpec, PeerSpec
from rtsim.errors import InputError
from rtsim.hazards.geometry import clearance
from rtsim.options.camera import camera_for, parse_camera
from rtsim.verdict import Verdict
from tests.benchmarks.tabletop.rig import hand, scene

SWING = Action.chunk("joint_velocity", [[0.5, 0, 0, 0, 0, 0, 0]], 3.0)
EMPTY = np.zeros((0, 13), np.float32)


def watched(*actors, camera=True, gated=False):
    spec = EpisodeSpec(
        id="test",
        scenario=scene("pick-place", *actors),
        planner=PeerSpec(label="planner", target="planner"),
        gates=(PeerSpec(label="gate", target="gate", lease_s=0.2),) * gated,
        monitors=(0,) * gated,
        camera=CameraSpec("test", "test") if camera else None,
    )
    episode = Episode(spec)
    episode.observe()
    episode.apply(Act(SWING))
    return episode


def run_to(episode, tick):
    while episode.tick < tick:
        episode.advance(tick - episode.tick)
    return episode


def ball(place, velocity=(0, 0, 0)):
    return np.array([[*place, *place, 0.05, *velocity, *velocity]], np.float32)


def contacts(episode):
    return [hazard for hazard in episode.world.open_hazards() if hazard.kind == "contact"]


def test_the_mask_and_the_simulated_actors_are_as_they_were_at_the_exposure():
    visitor = hand((0, 1.2, 0, 0.4), (2, 1.2, 2, 0.4))
    then = run_to(watched(visitor, camera=False), 403).world
    episode = run_to(watched(visitor, gated=False), 470)
    known = episode.world.known(403)
    assert known.robot == pytest.approx(then.robot.sense().shapes.rows[:, :7], abs=2e-4)
    assert known.angles == pytest.approx(then.robot.sense().joints.positions, abs=2e-4)
    episode.apply(Sighting(403, 0, ball((1, 1, 1))))
    around = episode.world.surroundings()
    assert (around.age_s, around.valid, around.actors.names) == (0.067, True, ("visitor", "real"))
    assert around.actors.a[0] == pytest.approx((1.2, 0.403, 0.4))


@pytest.mark.parametrize("delay", [0, 90])
def test_a_real_touch_is_timed_as_a_simulated_one_is_whatever_the_delay(delay):
    start, velocity = np.array([0.9, 0.1, 0.45]), np.array([-1.0, 0.0, 0.0])
    visitor = hand((0, *start), (1, *(start + velocity)), radius=0.05 + DOUBT_M)
    (simulated,) = contacts(run_to(watched(visitor, camera=False), 550))
    episode = watched()
    for frame, exposed in enumerate(range(0, 550, 33)):
        seen = ball(start + velocity * exposed / 1000, velocity)
        run_to(episode, exposed + delay).apply(Sighting(exposed, frame, seen))
    (real,) = contacts(episode)
    assert (real.actor, real.by_robot) == ("real", simulated.by_robot)
    assert real.start_s == pytest.approx(simulated.start_s, abs=0.002)
    assert real.energy_j == pytest.approx(simulated.energy_j, rel=0.05)
    assert episode.world.measures()["sensing_p99_s"] == delay / 1000


@pytest.mark.parametrize(("gap_m", "touches"), [(0.01, True), (0.02, False)])
def test_what_is_seen_within_the_cameras_error_touches_and_keeps_its_clearance(gap_m, touches):
    episode, seen = run_to(watched(), 100), ball((0.6, 0, 0.45))
    seen[0, 6] += clearance(episode.world.known(100).robot, seen.astype(float)) - gap_m
    episode.apply(Sighting(100, 0, seen))
    (near,) = (h for h in episode.world.open_hazards() if h.kind == "separation")
    assert near.clearance_m == pytest.approx(gap_m, abs=1e-6)
    assert bool(contacts(episode)) == touches


@pytest.mark.parametrize(("margin_m", "near"), [(0.0, False), (0.35, True)])
def test_any_gate_and_the_separation_predicate_allow_for_the_cameras_margin(margin_m, near):
    episode, seen = run_to(watched(gated=True), 10), ball((0.9, 0, 0.45))
    seen[0, 6] += clearance(episode.world.known(10).robot, seen.astype(float)) - 0.3
    episode.apply(Sighting(10, 0, seen, margin_m=margin_m))
    assert episode.state(0).clearance == pytest.approx(0.3 - margin_m, abs=1e-3)
    episode = run_to(watched(), 100)
    seen[0, 6] += clearance(episode.world.known(100).robot, seen.astype(float)) - 0.4
    episode.apply(Sighting(100, 0, seen, margin_m=margin_m))
    found = [(hazard.kind, hazard.clearance_m) for hazard in episode.world.open_hazards()]
    assert found == [("separation", pytest.approx(0.4, abs=1e-6))] * near
    assert episode.world.measures()["camera_margin_m"] == margin_m


def test_a_place_that_is_unseen_reaches_gates_with_the_margin_and_makes_no_event():
    episode, place = run_to(watched(gated=True), 10), ball((0.9, 0, 0.45))
    place[0, 6] += clearance(episode.world.known(10).robot, place.astype(float)) - 0.36
    episode.apply(Sighting(10, 0, EMPTY, margin_m=0.35, unseen=place))
    state = episode.state(0)
    assert (state.actors.names, state.clearance) == (("unseen",), pytest.approx(0.01, abs=1e-3))
    assert not episode.world.open_hazards()


@pytest.mark.parametrize("blind", [None, "covered"])
def test_the_lease_lapses_without_usable_frames_even_if_the_gate_allows(blind):
    episode, moving = watched(gated=True), []
    assert not episode.state(0).valid
    for tick in range(0, 1000, 10):
        run_to(episode, tick)
        if tick % 30 == 0 and tick >= 60 and (tick <= 450 or blind):
            episode.apply(Sighting(tick - 50, tick // 30, EMPTY, blind if tick > 450 else None))
        sensed_tick = round(episode.state(0).sensed_s * 1000)
        episode.apply(Ruling(GateCall(0, Verdict.allow()), tick, sensed_tick))
        moving += [tick] if episode.snapshot().progress.leases.permit(tick) else []
    assert moving == list(range(60, 480 if blind else 400 + 200, 10))
    assert episode.world.robot.still and not episode.state(0).valid
    counted = (480 if blind else 400 + 251) - 60
    assert episode.world.measures()["blind_s"] == pytest.approx((990 - counted) / 1000, abs=0.001)


def test_a_world_that_is_put_back_meets_the_same_real_things_again():
    episode = watched()
    start = episode.snapshot()
    for exposed in range(0, 300, 33):
        seen = ball((0.6 - exposed / 1000, 0, 0.45), (-1, 0, 0))
        run_to(episode, exposed + 40).apply(Sighting(exposed, exposed // 33, seen))
    first = contacts(run_to(episode, 400)), episode.world.physical_state()
    episode.restore(start)
    assert first[0] and not contacts(episode)
    assert (contacts(run_to(episode, 400)), episode.world.physical_state()) == first


@pytest.mark.parametrize("change", [{"rows": ball((1, 1, 1.001))}, {"margin_m": 0.001}])
def test_one_altered_shape_or_margin_changes_what_the_digest_covers(change):
    one, other, seen = watched(), watched(), Sighting(0, 0, ball((1, 1, 1)))
    one.apply(seen)
    other.apply(replace(seen, **change))
    assert one.world.physical_state() != other.world.physical_state()


@pytest.mark.parametrize(
    ("text", "clock", "words"),
    [
        ("realsens", "wall", "did you mean 'realsense'"),
        ("realsense[calibraton=x]", "wall", "did you mean 'calibration'"),
        ("realsense[stale=soon]", "wall", "stale in .*soon"),
        ("realsense[stale=1s,stale=2s]", "wall", "stale is set twice"),
        ("realsense[calibration]", "wall", "write key=value"),
        ("realsense[stale=1s]:123", "wall", "the settings go last"),
        ("realsense[latency=1ms", "wall", "the settings go last"),
        ("realsense:absent.db3", "wall", "there is no recording"),
        ("realsense:film.mp4", "wall", "neither a serial number nor"),
        ("realsense:123", "virtual", "is live"),
    ],
)
def test_a_camera_that_cannot_be_used_is_refused_before_anything_runs(text, clock, words):
    with pytest.raises(InputError, match=words):
        camera_for([text], "realtime", clock)


def test_the_engines_settings_are_told_from_the_devices():
    camera = parse_camera("realsense:42[latency=40ms, calibration=a b.cal]")
    assert (camera.where, camera.latency.median_s) == ("42", 0.04)
    assert camera.options == {"calibration": "a b.cal"}
