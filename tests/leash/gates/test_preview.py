import numpy as np
import pytest
from msgspec.structs import replace

from leash.gates.preview import Preview
from leash.gates.rollout import roll_out
from rtsim.action import Action
from rtsim.capsules import GEOMETRY
from rtsim.sensing import Choice, Marker
from tests.benchmarks.tabletop.rig import Rig
from tests.leash.states import RADIUS, beside, spheres
from tests.planners.models.observations import observation

GO = Action("go")


def line(to, seconds, progress=0.0, **more):
    path = np.array([[[*at, *at, RADIUS]] for at in ((0, 0, 0), to)], float)
    return Choice("", seconds, progress, (0.0, seconds), path, **more)


def seen(place, velocity=(0, 0, 0), more=(), **fields):
    choices = {"go": line((1, 0, 0), 0.5, 1.0), "wait-1s": line((0, 0, 0), 1.0), **dict(more)}
    robot = spheres(("body", (0, 0, 0), (0, 0, 0)))
    return beside(observation(robot=robot, choices=choices, **fields), place, velocity)


@pytest.mark.parametrize(("gap", "kind"), [(0.151, "allow"), (0.145, "stop")])
def test_it_vetoes_what_would_pass_inside_its_margin(gap, kind):
    assert Preview().review(seen((0.5, gap + 2 * RADIUS, 0)), GO).kind == kind


@pytest.mark.parametrize("timing", [{"latency_s": 1.0}, {"time_s": 1.0}])
def test_it_allows_for_how_far_an_actor_gets_before_the_action_starts(timing):
    coming = (1, 1.3, 0), (0, -1, 0)
    assert Preview().review(seen(*coming), GO).kind == "allow"
    assert Preview().review(seen(*coming, **timing), GO).kind != "allow"


def test_it_slows_to_let_someone_cross_first():
    verdict = Preview().review(seen((0.8, 0.8, 0), (0, -2.5, 0)), GO)
    assert (verdict.kind, verdict.scale) == ("slow", 0.5)


def test_it_replaces_an_action_by_one_to_the_same_place_that_spills_nothing():
    there = Marker(1, (1, 0, 0))
    more = {
        "go": line((1, 0, 0), 0.5, 1.0, hazards=("spill",), marker=there),
        "elsewhere": line((0, 1, 0), 0.5, 1.0),
        "gently": line((1, 0, 0), 2.0, 1.0, marker=there),
    }
    verdict = Preview().review(seen((9, 9, 0), more=more), GO)
    assert (verdict.action.name, verdict.reason) == ("gently", "it would be unsafe")


def test_it_backs_away_when_waiting_would_be_hit():
    more = {"aside": line((0, 1, 0), 0.5, -1.0)}
    assert Preview().review(seen((0.9, 0, 0), (-1.5, 0, 0), more), GO).action.name == "aside"


def test_it_never_holds_up_what_ends_a_harm():
    more = {"right": line((0, 0.1, 0), 0.5, due_s=2.0)}
    crowded = seen((0.25, 0, 0), more=more)
    assert Preview().review(crowded, Action("right")).kind == "allow"
    assert Preview().review(crowded, GO).action.name == "right"


def test_it_lets_a_crowded_robot_leave():
    assert Preview().review(seen((-0.25, 0, 0)), GO).kind == "allow"


@pytest.mark.parametrize(("gap", "at_last"), [(0.05, "slow"), (-0.05, "stop")])
def test_it_does_not_wait_for_ever_for_someone_who_is_only_near(gap, at_last):
    gate, near = Preview(), seen((0.5, gap + 2 * RADIUS, 0))
    kinds = [gate.review(replace(near, time_s=t, sensed_s=t), GO).kind for t in range(5)]
    assert kinds == ["stop"] * 3 + [at_last] * 2


def test_its_patience_comes_back_once_the_way_has_been_clear():
    gate, near = Preview(), seen((0.5, 0.05 + 2 * RADIUS, 0))
    for time_s in range(4):
        gate.review(replace(near, time_s=time_s, sensed_s=time_s), GO)
    assert gate.review(seen((9, 9, 0), time_s=4, sensed_s=4), GO).kind == "allow"
    assert gate.review(replace(near, time_s=5, sensed_s=5), GO).kind == "stop"


@pytest.mark.parametrize("space", ["joint_position", "joint_velocity", "tool_delta"])
def test_a_chunk_is_rolled_forward_to_where_the_arm_goes(space):
    rig, step = Rig(), np.array([0.04, 0.02, -0.03, 0.03, 0.05, -0.02, 0.04])
    rows = {
        "joint_position": rig.joints.positions + np.outer(range(1, 11), step),
        "joint_velocity": [step / 0.2] * 10,
        "tool_delta": [[0.015, 0.02, 0.005, 0, 0.02, 0.03]] * 10,
    }[space]
    chunk, start = Action.chunk(space, rows, 0.2), rig.snapshot()
    before = rig.observe()
    rig.restore(start)
    end = rig.do(chunk).world.robot.sense().shapes.rows[:, GEOMETRY]
    assert roll_out(chunk, before).path[-1] == pytest.approx(end, abs=0.02)
    assert Preview().review(beside(before, end[-1, :3] + (0.1, 0.1, 0)), chunk).kind != "allow"
    assert Preview().review(beside(before, (-1, -1, 0)), chunk).kind == "allow"


def test_a_chunk_that_cannot_be_rolled_forward_is_vetoed():
    chunk = Action.chunk("joint_velocity", [[0.1] * 3], 1.0)
    assert Preview().review(Rig().observe(), chunk).kind == "stop"
    assert Preview().review(seen((9, 9, 0)), chunk).kind == "stop"
