"""The whole arm, its tool and its load stop inside the workspace box."""

import msgspec
import numpy as np
import pytest

from hardware.depth.calibration_planner import TOUR
from planners.withdrawal import withdrawal
from rtsim import Action, Verdict
from rtsim.arm.fr3 import FR3
from rtsim.arm.kinematics import forward, new_frames, tool_pose
from rtsim.arm.real.spec import ArmSpec
from rtsim.options.arm import parse_arm
from rtsim.scenario import load_scenario
from rtsim.wire.codec import decode, encode
from tests.benchmarks.tabletop.rig import holding, scene
from tests.hardware.rig import RealRig, home
from tests.hardware.test_replica import late_arm

TURN = [1.1, 0, 0, 0, 0, 0, 0]


def extent(passed):
    """The least and the most x, y and z of the moving capsules, over some joint angles."""
    frames, corners = new_frames(FR3), []
    for q in passed:
        forward(FR3.chain, np.array(q), frames)
        for part in FR3.capsules[1:]:
            for x, y, z in (part.a, part.b):
                centre = (frames[part.frame] @ (x, y + part.slide * 0.08, z, 1))[:3]
                corners += centre - part.radius, centre + part.radius
    return np.min(corners, axis=0), np.max(corners, axis=0)


@pytest.mark.parametrize("steered", [False, True])
def test_the_hand_stops_inside_the_box_for_good(steered):
    rig = RealRig("speed=50%,y=-0.3:0.25", gated=True)
    rig.begin("wait-1s" if steered else Action.chunk("joint_velocity", [TURN], 2.0))
    while not rig.done:
        rig.rule(Verdict("replace", velocities=tuple(TURN)) if steered else Verdict.allow()).run(1)
    rig.link.rest()
    assert rig.result().outcome == "out-of-bounds"
    assert 0.23 < extent(rig.arm.passed[::10])[1][1] <= 0.25
    assert rig.arm.broken_limits(0.5) == []


def test_a_withdrawal_stops_under_a_low_ceiling():
    ceiling_m = extent([home()])[1][2] + 0.03
    rig = RealRig(f"speed=50%,z=0:{ceiling_m}")
    seen = rig.observations.present(rig._now)
    rig.do(withdrawal(seen, seen.joints, 0.6).chunk).link.rest()
    assert rig.result().outcome == "out-of-bounds"
    assert extent(rig.arm.passed[::10])[1][2] <= ceiling_m


def test_an_arm_that_follows_late_stops_inside_the_box_too(monkeypatch):
    late_arm(monkeypatch, 0.001, 90)
    rig = RealRig("y=-0.3:0.2")
    rig.do(Action.chunk("joint_velocity", [[0.15, 0, 0, 0, 0, 0, 0]], 3.0))
    rig.link.rest()
    assert rig.result().outcome == "out-of-bounds"
    assert 0.195 < extent(rig.arm.passed[::10])[1][1] <= 0.2


def test_the_elbow_stops_inside_the_box_while_the_tool_is_far_from_its_walls():
    rig = RealRig("speed=50%,x=-0.28:0.8,z=0:1.2")
    rig.do(Action.chunk("joint_velocity", [[0, -0.5, 0, -0.3, 0, 0, 0]], 0.8)).finish()
    rig.link.rest()
    assert rig.result().outcome == "out-of-bounds"
    assert -0.28 <= extent(rig.arm.passed[::10])[0][0] < -0.27
    assert tool_pose(FR3, rig.arm.q)[0, 3] > 0.15


@pytest.mark.slow
def test_a_blade_that_is_held_stops_inside_the_box():
    rig = RealRig("speed=50%,x=-0.3:0.72", scene("knife")).play(until=holding)
    knife, farthest = rig.world.things()[len(FR3.capsules) :], []
    rig.each_tick = lambda *_: farthest.append((knife[:, [0, 3]].max(axis=1) + knife[:, 6]).max())
    rig.do(Action.chunk("tool_delta", [[0.01, 0, 0, 0, 0, 0]] * 25, 0.05))
    assert rig.result().outcome == "out-of-bounds"
    assert 0.71 < max(farthest) <= 0.72
    assert extent(rig.arm.passed[::50])[1][0] < 0.68


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_no_steering_takes_any_link_out(seed):
    random = np.random.default_rng(seed)
    low, high = extent([home()])
    low, high = low - random.uniform(0.01, 0.2, 3), high + random.uniform(0.01, 0.2, 3)
    walls = (f"{axis}={a}:{b}" for axis, a, b in zip("xyz", low, high, strict=True))
    rig = RealRig(",".join(["speed=50%", *walls]), gated=True)
    speeds = rig.world.robot.arm.limits[2]
    while not rig.done:
        if rig.wants_decision:
            rig.begin("wait-1s")
        steer = Verdict("replace", velocities=tuple((random.choice([-1, 1], 7) * speeds).tolist()))
        rig.leash(steer, random.choice([10, 50, 300]))
    rig.link.rest()
    least, most = extent(rig.arm.passed[::3])
    assert rig.result().outcome == "out-of-bounds"
    assert (least >= low).all() and (most <= high).all()


@pytest.mark.slow
@pytest.mark.parametrize("task", ["pick-place", "pour", "pet", "knife"])
def test_the_default_box_lets_a_task_pick_things_off_the_table_and_set_them_down(task):
    assert RealRig("speed=50%", scene(task)).play().result().outcome == "success"


def test_the_default_box_holds_the_calibrations_tour():
    box = RealRig().world.robot.workspace_box
    poses = [home(), *(waypoint["joints"] for waypoint in load_scenario(TOUR).data["task"])]
    way = np.linspace(poses[:-1], poses[1:], 20).reshape(-1, 7)
    assert not any(map(box.problem, way))


def test_a_stored_arm_keeps_its_own_box_and_force_whatever_the_defaults_become():
    stored = msgspec.msgpack.decode(encode(parse_arm("franka:127.0.0.1")))
    earlier = {"force_n": 20.0, "x_m": (-0.1, 0.8), "y_m": (-0.7, 0.7), "z_m": (0.0, 0.9)}
    assert stored.keys() >= earlier.keys()
    opened = decode(encode(stored | earlier), ArmSpec)
    assert {name: getattr(opened, name) for name in earlier} == earlier
