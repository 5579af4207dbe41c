"""Building a skill out of steps, with the path that it will sweep."""

import math
from typing import NamedTuple, Self

import numpy as np

from rtsim.arm.kinematics import solve, sweep
from rtsim.arm.motion import Pace
from rtsim.arm.robot import ArmRobot
from rtsim.arm.steps import Grip, Hold, Move, Step
from rtsim.sensing import Array

_SAMPLES = 5


class Gait(NamedTuple):
    """Limits on the fastest point of the arm and its load, in metres and seconds."""

    speed: float
    acceleration: float
    jerk: float


class Line(NamedTuple):
    """The geometry of a move, which is the same at any gait."""

    target: Array
    path: Array
    length: float
    direction: Array
    metres_per_radian: float
    fastest: Pace


def pointing_down(position: Array, yaw: float) -> Array:
    """The pose of a tool that points at the table, with its x axis at `yaw`."""
    cos, sin, (x, y, z) = math.cos(yaw), math.sin(yaw), position
    return np.array([[cos, sin, 0, x], [sin, -cos, 0, y], [0, 0, -1, z], [0, 0, 0, 1.0]])


class Router:
    """Plans from where the arm has been told to be, carrying `load`: more rows of `mounts`."""

    def __init__(self, robot: ArmRobot, load: Array) -> None:
        self.robot = robot
        self.start = robot.motion.position.copy()
        self._mounts = np.concatenate([robot.arm.mounts, load])
        self._opening = float(robot.servo.positions[-2:].sum())
        self.here = self._sweep(self.start, self.start, 1)[0]

    def lines(self, *poses: Array) -> list[Line] | None:
        """From one tool pose to the next; None if one is out of reach."""
        arm, lines, q = self.robot.arm, [], self.start
        for pose in poses:
            guess = np.array(arm.posture)
            # The first joint turns the whole arm, so pointing it at the target is a good start.
            guess[0] = math.atan2(pose[1, 3], pose[0, 3])
            if (target := solve(arm, pose, guess)) is None:
                return None
            if (length := math.hypot(*(target - q))) > 1e-6:
                path, metres = self._sweep(q, target, _SAMPLES)
                direction = (target - q) / length
                fastest = self.robot.motion.fastest(direction)
                lines.append(
                    Line(target, path, length, direction, max(metres / length, 1e-3), fastest)
                )
                q = target
        return lines

    def move(self, line: Line, gait: Gait) -> Move:
        pace = Pace(
            *(
                min(own / line.metres_per_radian, most)
                for own, most in zip(gait, line.fastest, strict=True)
            )
        )
        speed = min(pace.speed, math.sqrt(pace.acceleration * line.length))
        stopping = self.robot.stopping(speed * line.metres_per_radian, line.direction * speed)
        return Move(line.target, pace, self.robot.motion.duration_s(line.length, pace), stopping)

    def _sweep(self, q0: Array, q1: Array, samples: int) -> tuple[Array, float]:
        path = np.empty((samples, len(self._mounts), 7))
        return path, sweep(self.robot.arm.chain, self._mounts, self._opening, q0, q1, path)


class Route:
    """A skill under construction."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self._opening = router.robot.opening
        self._path = [router.here]
        self.steps: list[Step] = []
        self.times_s = [0.0]

    @property
    def path(self) -> Array:
        return np.concatenate(self._path)

    def go(self, lines: list[Line], gait: Gait) -> Self:
        for line in lines:
            self._add(self._router.move(line, gait), line.path[1:])
        return self

    def grip(self, opening: float) -> Self:
        duration_s = abs(opening - self._opening) / self._router.robot.arm.gripper.speed
        self._opening = opening
        return self._add(Grip(opening, duration_s), self._path[-1][-1:]) if duration_s else self

    def hold(self, duration_s: float) -> Self:
        return self._add(Hold(duration_s), self._path[-1][-1:])

    def _add(self, step: Step, samples: Array) -> Self:
        began_s, count = self.times_s[-1], len(samples)
        self.times_s += [began_s + step.duration_s * (index + 1) / count for index in range(count)]
        self.steps.append(step)
        self._path.append(samples)
        return self
