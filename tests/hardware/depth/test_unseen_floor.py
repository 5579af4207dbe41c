"""Where someone could be unseen, against the geometry of a camera that looks straight down."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.stand_ins.depth_camera import D435
from hardware.depth.calibrate import facing
from hardware.depth.detection import ObstacleDetector
from hardware.depth.fenced_areas import FencedArea, parse_fenced
from hardware.depth.frames import Frame
from rtsim.capsules import END_A, RADIUS
from rtsim.errors import InputError
from rtsim.hazards.geometry import clearance
from tests.hardware.depth.balls import LENS, NOTHING, OPTICS, calibration, depth_of

HEIGHT_M = 3.5
ABOVE = facing(np.array([0, 0, HEIGHT_M]), np.zeros(3))
KNOWN = replace(NOTHING, robot=np.array([[0, 0, 0.3, 0, 0, 0.3, 0.05]]), links=1)
AHEAD_M = (HEIGHT_M - 0.1) * (LENS.cy + 0.5) / LENS.fy
"""How far along x the picture's top edge is, at the least height that clears a place."""
CLEAR = calibration(pose=ABOVE)


def found_in(scenes, fenced="", calibrated=CLEAR, known=KNOWN, spoil=lambda _, depth: depth):
    detector = ObstacleDetector(calibrated, OPTICS.unit_m, parse_fenced(fenced))
    random = np.random.default_rng(0)
    for number, balls in enumerate(scenes):
        depth = spoil(number, depth_of(balls, random, calibrated.pose))
        found = detector.find(Frame(number, number / 30, depth, None), known)
    return found


def nearest_m(found):
    """From the robot's axis to the side of the nearest unseen place."""
    return math.hypot(*found.unseen[0, END_A][:2]) - found.unseen[0, RADIUS]


def test_gates_are_given_the_edge_of_the_view_unless_that_is_fenced():
    assert AHEAD_M - 0.12 < nearest_m(found_in([[]])) <= AHEAD_M
    aside_m = (HEIGHT_M - 0.1) * (LENS.width - 0.5 - LENS.cx) / LENS.fx
    found = found_in([[]], "x>1.4 x<-1.4")
    assert aside_m - 0.12 < nearest_m(found) <= aside_m and found.unseen[0, END_A][1] < 0
    assert (len(found.rows), found.blind) == (0, None)
    assert found_in([[]], "x>1.4 x<-1.4 y>1.9 y<-1.9").unseen is None


def test_the_manuals_first_cell_leaves_a_gate_room_to_work(monkeypatch):
    monkeypatch.setattr("tests.hardware.depth.balls.LENS", D435.lens)
    monkeypatch.setattr("tests.hardware.depth.balls.OPTICS", D435)
    mounted = calibration(pose=facing(np.array([0.7, 1.3, 1.4]), np.array([0.9, 0, 0])))
    for x, y in ((0.3, 0.0), (0.5, -0.4), (0.5, 0.4)):
        known = replace(KNOWN, robot=np.array([[x, y, 0.2, x, y, 0.2, 0.1]]))
        found = found_in([[]], "x<-0.3 y>0.7 y<-0.9", mounted, known)
        assert found.blind is None
        assert clearance(known.robot, found.unseen) > 1.0 + 0.5  # the larger margin, and a gate's


def test_a_robot_within_the_margin_of_such_a_place_has_no_valid_sensing():
    near_the_edge = replace(KNOWN, robot=np.array([[0.7, 0, 0.3, 0.7, 0, 0.3, 0.05]]))
    assert "unseen at x = 1.60, y = 0.00 m" in found_in([[]], known=near_the_edge).blind
    assert found_in([[]], "x>1.4", known=near_the_edge).blind is None


def test_the_space_under_a_fixture_is_unknown_from_the_start():
    hood = (0.6, 0, 1.6, 0.25)  # its shadow begins 10.3° from the vertical, at x = 0.62
    under = calibration([hood], ABOVE)
    assert "unseen at x = 0.6" in found_in([[hood]], calibrated=under).blind
    assert found_in([[hood]], "x>0.5&x<1.6&y>-0.5&y<0.5", under).blind is None


def test_a_shadow_is_unknown_only_if_someone_could_have_got_into_it_unseen():
    def shadow_after(path_m):
        """Something that is masked, and no obstacle, is carried along x."""
        detector, random = ObstacleDetector(CLEAR, OPTICS.unit_m), np.random.default_rng(0)
        for number, x in enumerate(path_m):
            balls = [] if x is None else [(x, 0, 1.6, 0.2)]
            known = replace(KNOWN, objects=np.reshape([[*b[:3], *b] for b in balls], (-1, 7)))
            depth = depth_of(balls, random, ABOVE)
            found = detector.find(Frame(number, number / 30, depth, None), known)
        return found.blind

    assert shadow_after([None, 0.4, 0.4]) is None
    assert "unseen" in shadow_after([0.4, 0.4])
    assert "unseen" in shadow_after([None, *np.arange(0.4, 0.85, 0.05), 0.7, 0.6, 0.5, 0.4])


def test_someone_who_gives_no_depth_is_followed_in_from_the_edge():
    def black(number, depth):
        centre = round(LENS.cx)
        depth[4 * number : 4 * number + 36, centre - 18 : centre + 18] = 0
        return depth

    # Its last row is then 31 above the middle, which at a depth of 3 to 3.4 m is 0.4 m along x.
    assert "unseen at x = 0.4" in found_in([[]] * 14, spoil=black).blind


def test_the_nearest_place_is_nearest_to_the_robot_and_not_to_its_base():
    reaching = replace(KNOWN, robot=np.array([[0, 0, 0.3, 0, -0.7, 0.3, 0.05]]))
    found = found_in([[]], known=reaching)
    aside_m = (HEIGHT_M - 0.1) * (LENS.width - 0.5 - LENS.cx) / LENS.fx
    assert clearance(reaching.robot, found.unseen) == pytest.approx(aside_m - 0.8, abs=0.06)


def test_fenced_areas_are_read_as_they_are_written():
    assert parse_fenced("") == () and parse_fenced(" ALL ") == (FencedArea(),)
    assert parse_fenced("x < -.4  X>0.9 & y<0") == (
        FencedArea(most_x=-0.4),
        FencedArea(least_x=0.9, most_y=0),
    )
    for text in ("z<1", "x<", "x<nan", "x<400", "x<1mm", "true", "x<1&", "x<0&x>1", "all x<1"):
        with pytest.raises(InputError, match="fenced: "):
            parse_fenced(text)
