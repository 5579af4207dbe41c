import pytest
import ruckig
from hypothesis import given, settings
from hypothesis import strategies as st

from rtsim.arm.motion import Pace
from rtsim.arm.routes import rest_to_rest


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-3, 5), st.floats(0.05, 5), st.floats(0.1, 20), st.floats(1, 5000))
def test_a_move_lasts_as_long_as_ruckig_says(length, speed, acceleration, jerk):
    wanted, trajectory = ruckig.InputParameter(1), ruckig.Trajectory(1)
    wanted.target_position = [length]
    wanted.max_velocity, wanted.max_acceleration = [speed], [acceleration]
    wanted.max_jerk = [jerk]
    ruckig.Ruckig(1).calculate(wanted, trajectory)

    peak, duration_s = rest_to_rest(length, Pace(speed, acceleration, jerk))

    assert duration_s == pytest.approx(trajectory.duration, rel=1e-6)
    assert peak == pytest.approx(trajectory.at_time(duration_s / 2)[1][0], rel=1e-6)
