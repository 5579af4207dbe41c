"""Brakes an arm before it runs into itself, when a chunk or a gate has led it off its routes."""

import dataclasses
import functools
import math
from itertools import pairwise
from typing import Any, NamedTuple

import mujoco
import numpy as np

from rtsim.arithmetic import inner
from rtsim.arm.model import LOWER, MAX_ACCELERATION, UPPER, ArmModel
from rtsim.arm.robot import ArmRobot
from rtsim.arm.servo import Servo, stop_time
from rtsim.arm.simulated import opened, prefix_of, slots
from rtsim.arm.stop_curves import longest_stop
from rtsim.arm.trajectory import POSITION, VELOCITY, Trajectory, follow
from rtsim.kernels import Pinned, direct, entry_kernel, pin
from rtsim.mujoco_world.model import TICK_HZ, new_spec
from rtsim.mujoco_world.self_collision import GRAZE_M, SelfCollision, links_of
from rtsim.sensing import Array

_LOOK_TICKS = 10
_AHEAD_S = 2 * _LOOK_TICKS / TICK_HZ
"""Until the next look, and as long again for the speed that a new plan could add by then."""
_STEP_M = 0.02
"""The most that any part of the arm moves between two poses that are tried."""
_FAR_M = 0.5
_DEEPER_M = 1e-6
_ROOM = 0.02
"""Radians, or metres. Nearer than this to a range's end, the joints may not stop together."""


class _Room(NamedTuple):
    servo: Servo
    ahead: Trajectory
    """The servo's own pieces, with a command and a progress to work in."""
    corners: Array


class SelfCollisionAvoidance:
    """Looks along the stop that an arm would make, as a controller's collision avoidance does.

    With a `clearance_m`, shapes keep that far apart, and a mesh is its hull. That is for a real
    arm, which strays from its command and has no time for the test of two surfaces.

    It remembers each pair's gap and the pose that had it, and measures a pair again only once the
    joints between the two could have closed that. This changes no answer, so it is in no snapshot.
    """

    def __init__(self, robot: ArmRobot, clearance_m: float) -> None:
        arm, plan = robot.arm, robot.motion.plan
        self._robot, self._clearance_m = robot, clearance_m
        self._model = model = _enclosing_model(arm)
        self._data, self._slots = mujoco.MjData(model), slots(arm, model)[: arm.dof]
        self._data.qpos[slots(arm, model)] = opened(arm, robot.motion.position)
        mujoco.mj_kinematics(model, self._data)
        tests = [SelfCollision(member, model) for member in arm.arms]
        self._pairs = [(test, one, other) for test in tests for one, other in test.pairs.tolist()]
        self._levers = np.zeros((len(self._pairs), arm.dof))
        first = 0
        for member, span, test in zip(arm.arms, arm.spans, tests, strict=True):
            own = slice(first, first := first + len(test.pairs))
            self._levers[own, span] = _levers(member, model, self._data, test.pairs)
        self._measured_at = np.zeros(self._levers.shape)
        self._spare_m = np.full(len(self._pairs), -1.0)
        self._due = np.zeros(len(self._pairs), np.int64)
        self._corners = np.zeros((4, arm.dof))
        ahead = Trajectory(plan.pieces, plan.command.copy(), plan.progress.copy())
        self._pinned = pin(_Room(robot.servo, ahead, self._corners))
        self._find_corners = direct(_find_corners, self._pinned)
        self._elapsed_s = plan.progress["elapsed_s"]
        self._first_hit(robot.motion.position, np.array([robot.motion.position]))
        if clearance_m:
            for pair in range(len(self._pairs)):  # or it would be worked out inside a cycle
                self._least_m(pair)
        else:
            tests[0].compile()

    def look(self, tick: int) -> int | None:
        """Brake the arm if it must. Returns the ticks until the next look; None if it is still.

        It also looks as the arm sets off, or one start after another could edge it in.
        """
        robot, motion = self._robot, self._robot.motion
        if motion.still:
            return None
        due = tick % _LOOK_TICKS == 0 or not (self._elapsed_s[0] or motion.velocity.any())
        if due and not robot.stopping:
            corners = self._corners[: self._find_corners(self._pinned)]
            if self.problem(corners):
                robot.avoid_itself()
        return _LOOK_TICKS - tick % _LOOK_TICKS

    def problem(self, corners: Array) -> str | None:
        """What runs into what on the straight moves through these joint positions, if anything.

        Two shapes that are too near at the first may stay so, or part.
        """
        # How far a pair may have closed is convex along a line, so it is greatest at a corner.
        if not self._next_due(corners, 0)[1]:
            return None
        levers, poses = self._robot.arm.levers, []
        for start, end in pairwise(corners):
            steps = math.ceil(inner(np.abs(end - start), levers) / _STEP_M)
            poses.append(start + (end - start) * (np.arange(1, steps + 1) / max(steps, 1))[:, None])
        if (pair := self._first_hit(corners[0], np.concatenate(poses))) is None:
            return None
        names = (self._model.geom(geom).name.rsplit("#", 1)[0] for geom in self._pairs[pair][1:])
        return "{1!r} runs into {0!r}".format(*(name or "a finger" for name in names))

    def _next_due(self, poses: Array, first: int) -> tuple[int, int]:
        return _find_due(poses, first, self._measured_at, self._levers, self._spare_m, self._due)

    def _first_hit(self, start: Array, poses: Array) -> int | None:
        at, count = self._next_due(poses, 0)
        while count:
            self._place(pose := poses[at])
            for pair in self._due[:count].tolist():
                if self._hits(pair, start, pose):
                    return pair
            at, count = self._next_due(poses, at + 1)
        return None

    def _hits(self, pair: int, start: Array, pose: Array) -> bool:
        """Measure a pair, with the arm placed at `pose`."""
        test, one, other = self._pairs[pair]
        gap_m, least_m = self._gap_m(one, other), self._clearance_m or -GRAZE_M
        if gap_m < least_m:
            least_m = self._least_m(pair)
        self._measured_at[pair], self._spare_m[pair] = pose, gap_m - least_m
        if gap_m >= least_m:
            return False
        self._place(start)
        deeper = gap_m < self._gap_m(one, other) - _DEEPER_M
        self._place(pose)
        return deeper and (self._clearance_m > 0 or test.surfaces_cross(self._data, one, other))

    def _least_m(self, pair: int) -> float:
        """The gap that a pair must keep. Shapes that are close in most poses may come closer."""
        test, one, other = self._pairs[pair]
        if not test.mostly_within(one, other, least_m := self._clearance_m or -GRAZE_M):
            return least_m
        return -math.inf if test.mostly_within(one, other, -GRAZE_M) else -GRAZE_M

    def _gap_m(self, one: int, other: int) -> float:
        return mujoco.mj_geomDistance(self._model, self._data, one, other, _FAR_M, None)

    def _place(self, pose: Array) -> None:
        self._data.qpos[self._slots] = pose
        mujoco.mj_kinematics(self._model, self._data)


@functools.lru_cache(maxsize=4)
def _enclosing_model(arm: ArmModel) -> Any:
    """The arm alone. Its `core` is thinner than the real links, so its capsules stand for that."""
    return new_spec(dataclasses.replace(arm, core=()), megabytes=1).compile()


def _levers(arm: ArmModel, model: Any, data: Any, pairs: Any) -> Array:
    """Pairs x joints of a serial arm: the most that a unit of the joint's motion closes the gap."""
    links, levers = links_of(arm, model), np.zeros((len(pairs), arm.dof))
    travels = np.abs(arm.limits[[LOWER, UPPER]]).max(axis=0) * arm.slides
    lengths = np.linalg.norm(arm.chain[: arm.dof, :3, 3], axis=1) + travels
    for row, pair in zip(levers, pairs.tolist(), strict=True):
        (first, _), (last, geom) = sorted((int(links[each]), each) for each in pair)
        origin = data.body(f"{prefix_of(arm)}link{last}").xpos
        extent = math.dist(data.geom_xpos[geom], origin) + model.geom_rbound[geom]
        for joint in range(first, last):
            row[joint] = 1.0 if arm.slides[joint] else lengths[joint + 1 : last].sum() + extent
    return levers


@entry_kernel
def _find_due(
    poses: Array, first: int, measured_at: Array, levers: Array, spare_m: Array, due: Any
) -> tuple[int, int]:
    """The next pose from `first` at which a measured gap could be used up, and for how many pairs.

    Those pairs are put at the start of `due`.
    """
    for at in range(first, len(poses)):
        count = 0
        for pair in range(len(spare_m)):
            moved_m = 0.0
            for joint in range(poses.shape[1]):
                moved_m += abs(poses[at, joint] - measured_at[pair, joint]) * levers[pair, joint]
            if moved_m > spare_m[pair]:
                due[count] = pair
                count += 1
        if count:
            return at, count
    return len(poses), 0


@entry_kernel
def _find_corners(pinned: Pinned[_Room]) -> int:
    """Fill in where the joints are, will be, and would then stop. Returns how many rows count.

    The third row is for a stop together, and the fourth for one in which each joint is alone.
    """
    servo, ahead, corners = pinned.value
    limits, curves = servo.limits, servo.curves
    ahead.progress[0].elapsed_s = servo.plan.progress[0].elapsed_s
    follow(ahead, _AHEAD_S)
    velocities = ahead.command[VELOCITY]
    coast_s = max(stop_time(velocities, limits) / 2, longest_stop(curves, velocities, 1.0)[1])
    alone = bool(curves.expected[0])
    for joint in range(len(velocities)):
        then, velocity = ahead.command[POSITION, joint], velocities[joint]
        lower, upper = limits[LOWER, joint], limits[UPPER, joint]
        alone |= not lower + _ROOM < then + 2 * velocity * coast_s < upper - _ROOM
        soonest = velocity * abs(velocity) / (2 * limits[MAX_ACCELERATION, joint])
        corners[0, joint], corners[1, joint] = servo.plan.command[POSITION, joint], then
        corners[2, joint] = min(max(then + velocity * coast_s, lower), upper)
        corners[3, joint] = min(max(then + soonest, lower), upper)
    return 4 if alone else 3
