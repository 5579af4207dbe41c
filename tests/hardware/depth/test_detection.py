import numpy as np
import pytest
from msgspec.structs import replace

from hardware.depth.arm_mask import ArmMask
from hardware.depth.calibrate import facing
from hardware.depth.calibration import load_calibration
from hardware.depth.capsule_fit import gaps
from hardware.depth.detection import ObstacleDetector
from hardware.depth.fenced_areas import parse_fenced
from hardware.depth.frames import Frame
from hardware.depth.margin import resolution_m, resolution_on_table_m
from rtsim.arm.fr3 import FR3
from rtsim.arm.kinematics import find_screws, forward, new_frames
from rtsim.camera.device import MAX_SHAPES
from rtsim.capsules import END_A, ENDS, RADIUS, VELOCITIES
from rtsim.errors import InputError
from rtsim.hazards.geometry import clearance
from tests.hardware.depth.balls import LENS, NOTHING, OPTICS, POSE, calibration, depth_of

BOX = (0.2, 0.5, 0.1, 0.15)
CALIBRATION = calibration([BOX])
ARM = (0.4, 0.0, 0.4, 0.08)
KNOWN = replace(NOTHING, robot=np.array([[*ARM[:3], *ARM]]), links=1)


def fenced_in(calibrated):
    return ObstacleDetector(calibrated, OPTICS.unit_m, parse_fenced("all"))


def find(*scenes, known=NOTHING, pose=POSE, spoil=lambda depth: depth, seed=1):
    """What is found in the last of some frames."""
    detector, random = fenced_in(CALIBRATION), np.random.default_rng(seed)
    for number, balls in enumerate(scenes):
        depth = spoil(depth_of([BOX, *balls], random, pose))
        found = detector.find(Frame(number, number / 30, depth, None), known)
    return found


@pytest.mark.parametrize("seed", range(4))
def test_a_moving_ball_is_found_where_it_is_with_its_size_and_velocity(seed):
    random = np.random.default_rng(seed)
    start, velocity = random.uniform((0.4, -0.3, 0.2), (0.7, 0.1, 0.4)), random.uniform(-1, 1, 3)
    path = [start + velocity * number / 30 for number in range(5)]
    (row,) = find(*([(*place, 0.05)] for place in path), seed=seed).rows
    assert row[ENDS] == pytest.approx(np.tile(path[-1], 2), abs=0.015)
    assert row[RADIUS] == pytest.approx(0.05, abs=0.01)
    assert row[VELOCITIES] == pytest.approx(np.tile(velocity, 2), abs=0.2)


def test_a_bent_limb_is_split_so_that_the_air_in_its_crook_stays_clear():
    corners = np.array([(0.5, -0.4, 0.3), (0.5, 0.0, 0.3), (0.5, 0.0, 0.65)])
    spine = np.concatenate([np.linspace(*corners[n : n + 2], 20) for n in (0, 1)])
    rows = find([(*place, 0.04) for place in spine]).rows
    assert gaps(spine, rows).min(axis=1).max() < 0
    assert gaps(np.array([(0.5, -0.2, 0.5)]), rows).min() == pytest.approx(0.16, abs=0.03)


def test_the_scene_the_arm_and_a_prop_are_no_obstacles_unless_they_are_unexpected():
    prop = (0.6, -0.3, 0.04, 0.05)
    known = replace(KNOWN, objects=np.array([[*prop[:3], *prop]]))
    found = find([ARM, prop], known=known)
    assert (len(found.rows), found.blind) == (0, None)
    assert len(find([ARM, prop]).rows) == 2


@pytest.mark.parametrize(("gap_m", "touches"), [(0.0, True), (0.06, False)])
def test_a_hand_that_runs_into_the_arms_mask_touches_the_arm(gap_m, touches):
    hand = (0.4, -(0.08 + 0.05 + gap_m), 0.4, 0.05)
    apart_m = clearance(KNOWN.robot, find([ARM, hand], known=KNOWN).rows)
    assert apart_m <= 0 if touches else apart_m == pytest.approx(gap_m, abs=0.015)


@pytest.mark.parametrize(("depth_m", "intrusion_m"), [(1.0, 0.2007), (1.4, 0.2007), (1.6, 0.85)])
def test_the_margin_follows_what_is_resolved_at_the_arms_far_side(depth_m, intrusion_m):
    # 12 cm² is a disc of 39.1 mm. Eight of this lens's cells are a disc of 40 mm at 1.63 m.
    centre = POSE[:3, 3] + depth_m * POSE[:3, 2]
    known = replace(KNOWN, robot=np.array([[*centre, *centre, 0.08]]))
    assert find([], known=known).margin_m == pytest.approx(intrusion_m + 0.15, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_a_test_rod_as_thick_as_the_resolution_is_found(seed):
    way = np.random.default_rng(seed).standard_normal(3)
    middle = POSE[:3, 3] + 1.4 * POSE[:3, 2]
    ends = middle + np.outer((-0.1, 0.1), way / np.linalg.norm(way))
    radius = resolution_m(2 / LENS.fx, 1.4) / 2
    assert len(find([(*place, radius) for place in np.linspace(*ends, 20)]).rows)


def test_a_hand_that_is_hidden_behind_the_arm_is_within_the_margin_of_its_forearm():
    sight = (ARM[:3] - POSE[:3, 3]) / np.linalg.norm(ARM[:3] - POSE[:3, 3])
    hand = ARM[:3] + 0.2 * sight
    forearm = [(*(hand + along * POSE[:3, 0]), 0.04) for along in np.arange(0.05, 0.35, 0.02)]
    found = find([ARM, (*hand, 0.05), *forearm], known=KNOWN)
    assert 0.08 < gaps(hand[None], found.rows).min() + 0.05 < found.margin_m - 0.2


def test_the_margin_grows_by_what_the_arm_stands_out_of_its_capsules():
    cable = ArmMask(np.zeros(0), np.zeros((0, 6)), np.array([[0.4, 0.0, 0.53, 0]]))
    frame = Frame(0, 0.0, depth_of([BOX, ARM], np.random.default_rng(0)), None)
    found = fenced_in(replace(CALIBRATION, skin=cable)).find(frame, KNOWN)
    assert found.margin_m == pytest.approx(find([ARM], known=KNOWN).margin_m + 0.05)


def passing(centre, offsets):
    """Scenes of the arm, and of a hand that is so far to the picture's right of `centre`."""
    return [[ARM, (*(centre + offset * POSE[:3, 0]), 0.04)] for offset in offsets]


def test_a_hand_that_goes_wholly_behind_the_arm_is_unknown_until_it_comes_out():
    sight = (ARM[:3] - POSE[:3, 3]) / np.linalg.norm(ARM[:3] - POSE[:3, 3])
    behind, way_in = ARM[:3] + 0.25 * sight, [0.25, 0.2, 0.15, 0.1, 0.05, 0, 0, 0]
    assert "out of sight" in find(*passing(behind, way_in), known=KNOWN).blind
    out = find(*passing(behind, [*way_in, -0.1, -0.15]), known=KNOWN)
    assert (len(out.rows), out.blind) == (1, None)
    assert find(*passing(behind, way_in), [], known=KNOWN).blind is None  # the arm has moved off


def test_another_hand_that_passes_close_by_does_not_account_for_a_hidden_one():
    sight = (ARM[:3] - POSE[:3, 3]) / np.linalg.norm(ARM[:3] - POSE[:3, 3])
    way_in = passing(ARM[:3] + 0.25 * sight, [0.25, 0.2, 0.15, 0.1, 0.05, 0, 0])
    # It comes in by the picture's edge to within 0.2 m of the hidden one, and leaves again.
    offsets = [*np.arange(-1.2, -0.19, 0.08), *np.arange(-0.24, -1.3, -0.08)]
    visit = passing(ARM[:3] + 0.25 * sight, offsets)
    assert "out of sight" in find(*way_in, *visit[:13], known=KNOWN).blind
    assert "out of sight" in find(*way_in, *visit, known=KNOWN).blind
    assert find(*visit, known=KNOWN).blind is None


def test_a_hidden_hand_may_go_along_with_the_arm_that_hides_it():
    sight = (ARM[:3] - POSE[:3, 3]) / np.linalg.norm(ARM[:3] - POSE[:3, 3])
    detector, random = fenced_in(CALIBRATION), np.random.default_rng(0)
    way_in = passing(ARM[:3] + 0.25 * sight, [0.25, 0.2, 0.15, 0.1, 0.05, 0, 0])
    swing = [[(*(ARM[:3] - by * POSE[:3, 0]), ARM[3])] for by in np.arange(0, 0.5, 0.04)]
    for number, (arm, *hand) in enumerate(way_in + swing):
        frame = Frame(number, number / 30, depth_of([BOX, arm, *hand], random), None)
        found = detector.find(frame, replace(KNOWN, robot=np.array([[*arm[:3], *arm]])))
    assert "out of sight" in found.blind


def test_a_hand_that_reaches_past_the_arm_and_draws_back_is_not_missed():
    sight = (ARM[:3] - POSE[:3, 3]) / np.linalg.norm(ARM[:3] - POSE[:3, 3])
    behind, tips = ARM[:3] + 0.25 * sight, np.arange(0.3, -0.26, -0.05)
    limbs = [
        [ARM, *((*(behind + at * POSE[:3, 0]), 0.04) for at in np.arange(tip, tip + 0.5, 0.04))]
        for tip in (*tips, *tips[::-1])
    ]
    assert len(find(*limbs[: len(tips)], known=KNOWN).rows) >= 2
    assert find(*limbs, known=KNOWN).blind is None


def test_a_hand_that_leaves_the_picture_is_not_missed():
    found = find(*passing(np.array(ARM[:3]), np.arange(0.6, 1.1, 0.06)), known=KNOWN)
    assert (len(found.rows), found.blind) == (0, None)


@pytest.mark.parametrize("heading", [0.0, 0.8, 1.6])
@pytest.mark.parametrize("noise", [0.002, 0.004, 0.008])
def test_a_rod_that_lies_on_the_table_is_found_or_the_margin_is_an_arms_length(noise, heading):
    noisy, middle = replace(CALIBRATION, noise=noise), np.array([0.55, -0.1, 0.0])
    depth_m = (middle - POSE[:3, 3]) @ POSE[:3, 2]
    diameter = max(resolution_m(2 / LENS.fx, depth_m), resolution_on_table_m(noisy, depth_m))
    ends = middle + np.outer((-0.1, 0.1), (np.cos(heading), np.sin(heading), 0))
    rod = [(x, y, diameter / 2, diameter / 2) for x, y, _ in np.linspace(*ends, 30)]
    frame = Frame(0, 0.0, depth_of([BOX, *rod], np.random.default_rng(0)), None)
    known = replace(KNOWN, robot=np.array([[0.55, 0.3, 0.1] * 2 + [0.01]]))
    found = fenced_in(noisy).find(frame, known)
    assert len(found.rows)
    assert found.margin_m == pytest.approx(1.0 if diameter > 0.04 else 0.35, abs=0.01)


def test_a_covered_frozen_moved_or_swamped_camera_is_blind_and_not_clear():
    first = depth_of([BOX], np.random.default_rng(5))
    tilted = facing(POSE[:3, 3], np.array([0.4, 0.0, 0.25]))
    swarm = [(x, y, 0.3, 0.035) for x in (0.3, 0.5, 0.7) for y in np.arange(-0.4, 0.3, 0.15)]
    assert "covered" in find([], spoil=np.zeros_like).blind
    assert "covered" in find([(1.35, -0.26, 1.05, 0.1)]).blind
    assert "frozen" in find([], [], spoil=lambda _: first).blind
    assert "moved" in find([], pose=tilted).blind
    assert "15 things" in find(swarm).blind
    assert 12 <= len(find(swarm[:12]).rows) <= MAX_SHAPES


def test_the_skin_moves_with_the_links_as_the_arms_own_kinematics_has_them():
    first, later = np.random.default_rng(0).uniform(-2, 2, (2, FR3.dof))
    before, after, screws = new_frames(FR3), new_frames(FR3), np.empty((FR3.dof, 6))
    forward(FR3.chain, first, before)
    forward(FR3.chain, later, after)
    find_screws(FR3.chain, before, screws)
    links, point = np.arange(FR3.dof + 1), (0.1, 0.2, 0.3, 1)
    mask = ArmMask(first, screws, np.column_stack([(before[links] @ point)[:, :3], links]))
    assert mask.at(later)[:, END_A] == pytest.approx((after[links] @ point)[:, :3])


def test_a_calibration_comes_back_from_its_file_and_no_other_file_passes_for_one(tmp_path):
    CALIBRATION.save(file := tmp_path / "new" / "camera.cal")
    assert (load_calibration(file, OPTICS).scene == CALIBRATION.scene).all()
    whole = file.read_bytes()
    for data in (b"", b"pose = 1\r\n", whole[:-9]):
        file.write_bytes(data)
        with pytest.raises(InputError, match="is not a calibration"):
            load_calibration(file, OPTICS)
    for change, words in (
        ({"serial": "8"}, "of camera 8"),
        ({"pose": POSE * np.nan}, "damaged"),
        ({"pose": POSE * 1.1}, "damaged"),
        ({"lens": replace(OPTICS.lens, fx=270.0)}, "lens"),
    ):
        replace(CALIBRATION, **change).save(file)
        with pytest.raises(InputError, match=words):
            load_calibration(file, OPTICS)
