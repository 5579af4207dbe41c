"""How far a task or a log stretches an arm out, in the terms of a stopping table."""

import numpy as np

from benchmarks.tabletop.scene.workcell import Workcell, legs
from rtsim.arithmetic import product
from rtsim.arm.kinematics import forward, new_frames
from rtsim.arm.model import LOWER, UPPER, ArmModel
from rtsim.seeding import stream
from rtsim.sensing import Array

_LOOKS, _POSES_TRIED = 20, 2000
_JOINTS_WITH_A_WRIST = 5
_ON_THE_AXIS_M = 1e-3


class Extension:
    """The farthest that some poses take a wrist or a tool from its arm's first turning axis."""

    def __init__(self, robot: ArmModel) -> None:
        self._robot = robot
        self._reached_m = [_radii_m(arm, np.zeros((0, arm.dof))) for arm in robot.arms]

    def add(self, poses: Array) -> None:
        """Take in rows of joint positions."""
        robot = self._robot
        for reached_m, arm, span in zip(self._reached_m, robot.arms, robot.spans, strict=True):
            np.maximum(reached_m, _radii_m(arm, poses[:, span]), out=reached_m)

    def percent(self) -> float:
        """It as a percentage of the farthest that they can go.

        That is found among drawn poses, so it is a little short, and this is never too low.
        """
        shares: list[float] = []
        for reached_m, arm in zip(self._reached_m, self._robot.arms, strict=True):
            lower, upper = arm.limits[LOWER], arm.limits[UPPER]
            drawn = stream(0, "extension").uniform(lower, upper, (_POSES_TRIED, arm.dof))
            most_m = np.maximum(_radii_m(arm, drawn), reached_m)
            shares += (reached_m / most_m)[most_m > _ON_THE_AXIS_M].tolist() or [1.0]
        return 100 * max(shares)


def extension_percent(cell: Workcell) -> float:
    """The greatest `Extension` on the way through a cell's waypoints."""
    extension = Extension(cell.arm)
    for leg in legs(cell.arm, np.array(cell.start), cell.waypoints, 2):
        extension.add(np.linspace(leg.before, leg.target, _LOOKS))
    return extension.percent()


def _radii_m(arm: ArmModel, poses: Array) -> Array:
    """The greatest distance from that axis, in any of these poses, of any wrist and of the tool."""
    frames, first = new_frames(arm), 1 + int(arm.slides.argmin())
    watched = [arm.dof - 1] * (arm.dof >= _JOINTS_WITH_A_WRIST) + [arm.dof + 1]
    most_m = np.zeros(len(watched))
    for angles in poses:
        forward(arm.chain, np.ascontiguousarray(angles), frames)
        across = product(frames[watched, :3, 3] - frames[first, :3, 3], frames[first, :3, :2])
        most_m = np.maximum(most_m, np.linalg.norm(across, axis=1))
    return most_m
