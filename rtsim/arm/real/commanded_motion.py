"""Where the velocities that a real arm has been sent will take it, however late it follows them.

An arm that trails its plan is sent extra speed to catch up. What it has yet to follow of that then
carries it past the place where the plan stops.
"""

from typing import Any, NamedTuple

import numpy as np

from rtsim.arm.model import MAX_SPEED
from rtsim.arm.real.replica_spec import LONGEST_LAG_S
from rtsim.arm.trajectory import POSITION
from rtsim.kernels import kernel
from rtsim.sensing import Array


class Course(NamedTuple):
    """The sum of the velocities that an arm was sent since it last stood still."""

    sent: Any
    """A view of the latest sample's."""
    tick_s: float
    state: Array
    """The angles that they lead to, and last the time for which more motion may still come."""


def new_course(sent: "memoryview[float]", tick_s: float, angles: Array) -> Course:
    """The course of an arm that is at rest at `angles`."""
    return Course(np.asarray(sent), tick_s, np.append(angles, 0.0))


@kernel
def follow_course(course: Course, measured: Array) -> None:
    """Add a tick's velocities. An arm that has had none for long enough is where they led."""
    state = course.state
    state[-1] = max(state[-1] - course.tick_s, 0.0)
    for joint in range(len(course.sent)):
        if course.sent[joint] != 0.0:
            state[-1] = LONGEST_LAG_S
    for joint in range(len(course.sent)):
        onward = state[joint] + course.sent[joint] * course.tick_s
        state[joint] = onward if state[-1] > 0.0 else measured[joint]


@kernel
def lead(course: Course, command: Array, limits: Array, joint: int) -> float:
    """How far beyond its plan a joint has been sent: at most what the longest lag would give."""
    if course.state[-1] == 0.0:
        return 0.0
    most = LONGEST_LAG_S * limits[MAX_SPEED, joint]
    return min(max(course.state[joint] - command[POSITION, joint], -most), most)
