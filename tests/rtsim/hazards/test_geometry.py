import math

import mujoco
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from rtsim.hazards.geometry import clearance, first_within, nearest

quick = settings(derandomize=True, deadline=None, database=None, max_examples=200)

# Whole decimetres make parallel, crossing and coincident axes common.
coordinates = st.integers(-3, 3).map(lambda n: n / 10) | st.floats(-1, 1).map(lambda x: round(x, 4))
points = st.tuples(coordinates, coordinates, coordinates)
segments = st.tuples(points, points) | points.map(lambda point: (point, point))
radii = st.floats(0.01, 0.3)

ORIGIN = (0.0, 0.0, 0.0)
ALONG_X = (ORIGIN, (1.0, 0.0, 0.0))


def row(axis, radius):
    return np.array([[*axis[0], *axis[1], radius, 0, 0, 0, 0, 0, 0]], float)


def ball(x, y=0.0, z=0.0):
    return ((x, y, z), (x, y, z))


def mujoco_distance(*capsules):
    spec = mujoco.MjSpec()
    for (a, b), radius in capsules:
        if a == b:
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_SPHERE, pos=a, size=(radius, 0, 0))
        else:
            capsule = mujoco.mjtGeom.mjGEOM_CAPSULE
            spec.worldbody.add_geom(type=capsule, fromto=(*a, *b), size=(radius, 0, 0))
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return mujoco.mj_geomDistance(model, data, 0, 1, 10.0, None)


@quick
@given(segments, radii, segments, radii)
@example(ALONG_X, 0.1, ((0.5, 0.3, 0.0), (2.0, 0.3, 0.0)), 0.1)  # side by side
@example(ALONG_X, 0.1, ((3.0, 0.0, 0.0), (2.0, 0.0, 0.0)), 0.1)  # end to end
@example(ALONG_X, 0.1, ((0.5, -1.0, 0.0), (0.5, 1.0, 0.0)), 0.2)  # crossing
@example(ALONG_X, 0.1, ALONG_X, 0.1)
@example(ball(0.0), 0.1, ball(0.0), 0.2)
def test_clearance_agrees_with_mujoco(p, p_radius, q, q_radius):
    expected = mujoco_distance((p, p_radius), (q, q_radius))
    assert clearance(row(p, p_radius), row(q, q_radius)) == pytest.approx(expected, abs=1e-6)


@quick
@given(segments, segments)
@example(ALONG_X, ((0.0, 1e-7, 0.0), (1.0, 0.0, 0.0)))  # all but parallel
def test_nearest_points_agree_with_least_squares(p, q):
    (p0, p1), (q0, q1) = np.array(p), np.array(q)
    best = lsq_linear(np.array([p1 - p0, q0 - q1]).T, q0 - p0, (0, 1), "bvls", tol=1e-15)
    distance, s, t = nearest(p, q)
    assert distance == pytest.approx(np.linalg.norm(best.fun), abs=1e-6)
    assert math.dist(p0 + s * (p1 - p0), q0 + t * (q1 - q0)) == pytest.approx(distance, abs=1e-12)


def test_nothing_is_infinitely_far_away():
    assert clearance(row(ALONG_X, 0.1), np.zeros((0, 13))) == math.inf


@quick
@given(st.floats(0, 0.099), st.floats(0, 0.4))
def test_passing_spheres_meet_when_pythagoras_says(aside, oncoming):
    onset = first_within(ball(-0.5, aside), ball(0.5, aside), ball(0.0), ball(-oncoming), 0.1)
    expected = (0.5 - math.sqrt(0.1**2 - aside**2)) / (1 + oncoming)
    assert -1e-12 <= onset - expected <= 1 / 1024


def test_a_swinging_capsule_meets_a_sphere_in_its_way():
    # Its free end goes from (1, -1) to (1, 1), so its distance from (0.5, 0) is 0.5 sin(angle).
    start, end = (ORIGIN, (1.0, -1.0, 0.0)), (ORIGIN, (1.0, 1.0, 0.0))
    expected = (1 - math.tan(math.asin(0.1 / 0.5))) / 2
    assert first_within(start, end, ball(0.5), ball(0.5), 0.1) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("start", "end", "onset"),
    [
        (ball(-0.5, 0.1001), ball(0.5, 0.1001), math.inf),
        (ball(-0.5), ball(-0.1001), math.inf),
        (ball(0.2), ball(0.2), math.inf),
        (ball(0.05), ball(0.5), 0.0),
        (ball(math.nan), ball(0.5), math.inf),
    ],
    ids=["passes by", "stops short", "stands still", "starts inside", "NaN"],
)
def test_sweeps_with_no_arrival(start, end, onset):
    assert first_within(start, end, ball(0.0), ball(0.0), 0.1) == onset
