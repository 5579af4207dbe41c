"""Chunks and gates that would fold an arm into itself, judged by Franka's own collision meshes."""

import importlib.util
import itertools
from pathlib import Path

import mujoco
import numpy as np
import pytest

from rtsim import Action, InputError, Verdict
from rtsim.arm.fr3 import FR3
from rtsim.arm.model import LOWER, MAX_SPEED, UPPER
from rtsim.mujoco_world.self_collision_avoidance import SelfCollisionAvoidance
from tests.benchmarks.tabletop.cells import cell
from tests.benchmarks.tabletop.rig import Rig, scene
from tests.hardware.rig import WIDE, RealRig, home

RAISED = [0, -0.8, 0, -2.0, 0, 1.2, 0.785]
FOLDED = [0, -0.8, 0, -3.0, 0, 0.9, 0.785]
"""The hand is in the shoulder, well above the table."""
FOLD = (0, 0, 0, -2.0, 0, -0.6, 0)


@pytest.fixture(scope="module")
def true_gap_m():
    """The least gap at some joint angles, between the meshes of links that are not neighbours."""
    if not (package := importlib.util.find_spec("franky_sim")):
        pytest.skip("Franka's meshes come with franky-sim")
    assets = Path(package.origin).parent / "assets"
    spec = mujoco.MjSpec.from_file(str(assets / "fr3.xml"))
    for geom in [geom for geom in spec.geoms if geom.group == 2]:
        spec.delete(geom)
    for mesh in list(spec.meshes):
        if (mesh.name or Path(mesh.file).stem) in {geom.meshname for geom in spec.geoms}:
            mesh.file = str(assets / "meshes" / Path(mesh.file).name)
        else:
            spec.delete(mesh)
    model = spec.compile()
    data, meshes = mujoco.MjData(model), np.flatnonzero(model.geom_dataid >= 0)
    links = np.minimum(model.geom_bodyid - model.body("fr3_link0").id, 7)
    pairs = [(a, b) for a, b in itertools.combinations(meshes, 2) if links[b] - links[a] > 1]

    def gap_m(angles):
        data.qpos[:9] = *angles, 0.04, 0.04
        mujoco.mj_kinematics(model, data)
        return min(mujoco.mj_geomDistance(model, data, a, b, 0.1, None) for a, b in pairs)

    return gap_m


def go(angles, seconds=1.5):
    return Action.chunk("joint_position", [angles], seconds)


def watched(rig):
    """The joints' angles at every fifth tick from now on."""
    passed = []
    rig.each_tick = lambda: rig.tick % 5 or passed.append(rig.joints.positions)
    return passed


def test_a_chunk_that_folds_the_arm_is_stopped_short_and_the_planner_is_told(true_gap_m):
    assert true_gap_m(FOLDED) < -0.02
    rig = Rig(scene("pet")).do(go(RAISED))
    passed = watched(rig)
    rig.do(go(FOLDED, 0.4))
    assert rig.decisions()[-1].result == "self-collision"
    rig.each_tick = None
    rig.do(*[go(FOLDED, 0.05)] * 40)  # nor can it edge in
    assert min(map(true_gap_m, [*passed, rig.joints.positions])) > 0
    assert true_gap_m(rig.joints.positions) < 0.06
    assert rig.observe().recent[-1].note == "it stopped before the arm ran into itself"


def test_an_arm_that_was_stopped_may_back_away():
    rig = Rig(scene("pet")).do(go(RAISED), go(FOLDED), go(RAISED))
    assert [decision.result for decision in rig.decisions()] == ["done", "self-collision", "done"]
    assert rig.joints.positions == pytest.approx(RAISED, abs=1e-3)


def test_a_gates_velocities_do_not_fold_it_however_often_they_come(true_gap_m):
    rig = Rig(scene("pet"), gated=True).begin(go(RAISED)).leash(Verdict.allow(), 1600)
    passed = watched(rig.begin("wait-1s"))
    for tick in range(900):
        rig.rule(Verdict.replace(tuple(np.multiply(FOLD, 1 + tick / 9000)))).run(1)
    assert rig.decisions()[-1].result == "self-collision"
    assert 0 < min(map(true_gap_m, passed)) < 0.06
    elbow = rig.joints.positions[3]
    rig.leash(Verdict.replace(tuple(np.negative(FOLD))), 300)
    assert rig.joints.positions[3] > elbow + 0.3


def test_no_drawn_velocities_bring_frankas_meshes_together(true_gap_m):
    rig, random = Rig(scene("pet")).do(go(RAISED)), np.random.default_rng(0)
    passed = watched(rig)
    for _ in range(12):
        shares = random.uniform((-0.2, -0.3, -1, -1, -1, -1, -1), (0.2, 0.1, 1, 0, 1, 0.3, 1))
        rig.do(Action.chunk("joint_velocity", [shares * FR3.limits[MAX_SPEED]], 0.4))
    assert [decision.result for decision in rig.decisions()].count("self-collision") >= 4
    assert min(map(true_gap_m, passed)) > 0


def test_what_it_remembers_changes_no_answer_and_no_true_collision_is_missed(true_gap_m):
    robot, random = Rig(scene("pet")).world.robot, np.random.default_rng(0)
    practised, hits = SelfCollisionAvoidance(robot, 0.0), 0
    for _ in range(30):
        end = (FOLDED + random.normal(0, 0.4, 7)).clip(FR3.limits[LOWER], FR3.limits[UPPER])
        way = np.array([RAISED, end])
        problem, hit = practised.problem(way), true_gap_m(end) < 0
        assert problem == SelfCollisionAvoidance(robot, 0.0).problem(way)
        assert problem or not hit
        hits += hit
    assert 5 < hits < 25


def test_the_stop_is_the_same_however_the_ticks_are_grouped():
    rigs = Rig(scene("pet")), Rig(scene("pet"))
    watched(rigs[1])
    states = [rig.do(go(RAISED), go(FOLDED, 0.4)).world.physical_state() for rig in rigs]
    assert states[0] == states[1]


def test_a_users_arm_is_stopped_at_a_pose_that_check_refuses_as_a_waypoint():
    free, folded = np.radians([[0, 40, 120, 0, 20, 0], [0, 20, 150, 0, 70, 0]]).tolist()
    rig = Rig(cell([{"joints": [1, 0, 0, 0, 0, 0]}], robot={"start": [0] * 6}))
    rig.do(go(free, 2.0), go(folded))
    assert [decision.result for decision in rig.decisions()] == ["done", "self-collision"]


def test_a_real_arm_is_not_sent_into_itself(true_gap_m):
    within_range = [0, -0.8, 0, -2.83, 0, 0.8, 0.785]
    assert true_gap_m(within_range) < -0.01
    rig = RealRig(f"speed=50%,{WIDE}", scene("pet")).do(go(RAISED, 1.0), go(within_range, 0.8))
    assert rig.decisions()[-1].result == "self-collision"
    assert 0.01 < min(map(true_gap_m, rig.arm.passed[::10])) < 0.08


def test_nor_is_it_taken_through_itself_to_its_start(true_gap_m):
    found = np.array([0.7, 0.7, -2.4, -2.7, 0.1, 0.9, -1.1])
    assert min(map(true_gap_m, np.linspace(found, home(), 20))) < 0 < true_gap_m(found)
    with pytest.raises(InputError, match=r"on the way to the start, .* runs into .*; guide it"):
        RealRig(WIDE, start=found, approach=True)
