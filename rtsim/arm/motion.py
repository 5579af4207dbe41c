"""Jerk-limited joint motion: planned by ruckig when something changes, followed by a kernel.

A plan is kept as pieces of constant jerk in a plain array. So following it costs no Python, and a
snapshot of it is a copy. From every state on every plan, `brake` stops inside the joints' ranges.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import ruckig

from rtsim.arm.model import ArmModel
from rtsim.compiled import kernel
from rtsim.sensing import Array

_PIECES = 10  # ruckig's two for coming back within limits, its seven, and one for ever after
_EPSILON = 1e-9
_RANGE_MARGIN = 0.01
_UNDO_S = 0.002
_SLOWEST = 1e-4
_HORIZON_S = 3600.0
"""How long a velocity is planned to be kept. ruckig refuses a plan of over two hours."""

_PROGRESS = np.dtype([("elapsed_s", "f8"), ("duration_s", "f8"), ("on_line", "?")], align=True)


class Plan(NamedTuple):
    pieces: Array
    """Joints x pieces x (start time, position, velocity, acceleration, jerk)."""
    command: Array
    """Rows of position, velocity and acceleration, as they are now."""
    progress: Any


class Pace(NamedTuple):
    """Limits on a straight line in joint space, in radians along it."""

    speed: float
    acceleration: float
    jerk: float


@kernel
def follow(plan: Plan, tick_s: float) -> bool:
    """Move the command on by one tick. True on the tick that the plan ends."""
    progress = plan.progress[0]
    ending = progress.elapsed_s <= progress.duration_s < progress.elapsed_s + tick_s
    progress.elapsed_s += tick_s
    for joint in range(len(plan.pieces)):
        index = _PIECES - 1
        while plan.pieces[joint, index, 0] > progress.elapsed_s:
            index -= 1
        piece = plan.pieces[joint, index]
        t, velocity, acceleration, jerk = (
            progress.elapsed_s - piece[0],
            piece[2],
            piece[3],
            piece[4],
        )
        plan.command[0, joint] = piece[1] + t * (velocity + t * (acceleration / 2 + t * jerk / 6))
        plan.command[1, joint] = velocity + t * (acceleration + t * jerk / 2)
        plan.command[2, joint] = acceleration + t * jerk
    return ending


class Motion:
    def __init__(self, arm: ArmModel, q: Array) -> None:
        self._arm = arm
        self._line, self._joints, self._stops = _Solver(1), _Solver(arm.dof), _Solver(arm.dof)
        self._ranges = (arm.limits[0] - _EPSILON).tolist(), (arm.limits[1] + _EPSILON).tolist()
        self.plan = Plan(
            np.zeros((arm.dof, _PIECES, 5)), np.zeros((3, arm.dof)), np.zeros(1, _PROGRESS)
        )
        self.position, self.velocity, self.acceleration = self.plan.command
        self.position[:] = self.plan.pieces[:, -1, 1] = q
        self._progress = self.plan.progress[0]
        self._progress["duration_s"] = -1.0
        _lengths_to_starts(np.zeros((1, 5, _PIECES)))  # compiled before tick 0

    @property
    def finished(self) -> bool:
        return bool(self._progress["elapsed_s"] > self._progress["duration_s"])

    @property
    def still(self) -> bool:
        return self.finished and not self.velocity.any()

    def fastest(self, direction: Array) -> Pace:
        """What the joints allow along a unit direction."""
        return Pace(*(1 / (np.abs(direction) / self._arm.limits[2:]).max(axis=1)).tolist())

    def go(self, target: Array, pace: Pace) -> None:
        """To `target` and stop there: in a straight line, unless it is moving across that line."""
        offset = target - self.position
        length = math.hypot(*offset)
        direction = offset / (length or 1.0)
        speed, acceleration = float(self.velocity @ direction), float(self.acceleration @ direction)
        across = self.plan.command[1:] - np.outer((speed, acceleration), direction)
        if length < _EPSILON or speed < -_EPSILON or np.abs(across).max() > 1e-6:
            self.track(target, np.zeros_like(target), 0.0, pace.speed)
            return
        fastest = self.fastest(direction)
        gentle = Pace(*map(min, pace, fastest))
        # At a gentle jerk, undoing a hard brake would take long enough to reverse the arm.
        jolted = abs(acceleration) > gentle.acceleration * (1 + 1e-6)
        sharp = [gentle._replace(jerk=fastest.jerk), fastest._replace(speed=gentle.speed)]
        for limits in sharp if jolted else [gentle, *sharp]:
            self._line.aim([0.0], [speed], [acceleration], [length], [0.0], *([x] for x in limits))
            if self._line.solve() and self._line.within([-1e-4], [length + _EPSILON]):
                self._take_line(direction)
                self.plan.pieces[:, -1, 1] = target
                if jolted:  # end early, to be planned again gently once the jolt is undone
                    self._progress["duration_s"] = min(self._progress["duration_s"], _UNDO_S)
                return
        self.brake()

    def track(self, target: Array, velocity: Array, duration_s: float, speed: float) -> None:
        """Pass `target` at `velocity`, no sooner than `duration_s`, with no joint above `speed`."""
        lower, upper, speeds, accelerations, jerks = self._arm.limits
        speeds = np.minimum(speeds, speed)
        # Arrive no faster than can be reached on the way, or be stopped from before the range ends.
        room = np.where(velocity > 0, upper - target, target - lower).clip(0)
        reach = np.sqrt(self.velocity**2 + accelerations * np.abs(target - self.position))
        most = np.minimum(np.minimum(speeds, reach), (np.sqrt(accelerations * room) - 0.1).clip(0))
        arrival = velocity.clip(-most, most)
        solver = self._joints
        solver.aim(*self.plan.command.tolist(), target, arrival, speeds, accelerations, jerks)
        solver.input.minimum_duration = duration_s or None
        solver.input.synchronization = ruckig.Synchronization.Time
        if solver.solve() and solver.within(*self._ranges):
            self._take_joints()
        else:
            self.brake()

    def drive(self, velocity: Array) -> None:
        """Take up `velocity`. A joint stops by itself at the end of its range."""
        lower, upper, speeds, accelerations, jerks = self._arm.limits
        # The joints that are to stand still keep their part of a stop. ruckig can mix the two kinds
        # of goal, but then misreports how far each joint goes.
        stop, solver, turning = self._stops, self._joints, np.abs(velocity) > _SLOWEST
        stop.stop(self.plan.command.tolist(), self._arm.limits[2:].tolist())
        solved = False
        if turning.any():
            target = (stop.ends() + velocity * _HORIZON_S).clip(lower, upper)
            target = np.where(turning, target, self.position)
            speeds = np.where(turning, np.minimum(np.abs(velocity), speeds), speeds)
            state = [self.position, *(self.plan.command[1:] * turning)]
            rows = (*state, target, 0 * target, speeds, accelerations, jerks)
            solver.aim(*(row.tolist() for row in rows))
            solved = solver.solve() and solver.within(*self._ranges)
        # A filter calls this on every tick, so a plan that will be overwritten is not read out.
        if not (solved and turning.all()):
            self.plan.pieces[:] = stop.pieces()
        duration_s = stop.trajectory.duration
        if solved:
            self.plan.pieces[turning] = solver.pieces()[turning]
            duration_s = max(duration_s, solver.trajectory.duration)
        self.plan.progress[0] = (0.0, duration_s, False)

    def brake(self) -> None:
        """Stop as fast as the limits allow. It stays on a line, so a cup stays level."""
        speed = math.hypot(*self.velocity)
        if self._progress["on_line"] and speed > _EPSILON:
            direction = self.velocity / speed
            state = [[0.0], [speed], [float(self.acceleration @ direction)]]
            self._line.stop(state, [[limit] for limit in self.fastest(direction)])
            self._take_line(direction)
        else:
            self._stop_each_joint()
            self._stop_together()

    def _stop_each_joint(self) -> None:
        self._joints.stop(self.plan.command.tolist(), self._arm.limits[2:].tolist())
        self._take_joints()

    def _stop_together(self) -> None:
        """Draw each joint's stop out to the slowest one's, if the ranges leave room for that.

        Joints that turn against each other hide their speed from the tool. Were one to stop first,
        the tool would speed up, and go farther than its reported stopping distance.
        """
        solver, (lower, upper) = self._joints, self._arm.limits[:2]
        duration_s = self._progress["duration_s"]
        # Even at its present speed all the way, no joint may reach the end of its range.
        farthest = self.position + self.velocity * duration_s
        if (farthest > lower + _RANGE_MARGIN).all() and (farthest < upper - _RANGE_MARGIN).all():
            solver.input.synchronization = ruckig.Synchronization.Time
            if solver.solve():
                self._take_joints()

    def _take_line(self, direction: Array) -> None:
        along = self._line.pieces()[0]
        pieces = self.plan.pieces
        pieces[:] = along * direction[:, None, None]
        pieces[:, :, 0] = along[:, 0]
        pieces[:, :, 1] += self.position[:, None]
        self.plan.progress[0] = (0.0, self._line.trajectory.duration, True)

    def _take_joints(self) -> None:
        self.plan.pieces[:] = self._joints.pieces()
        self.plan.progress[0] = (0.0, self._joints.trajectory.duration, False)


_POSITION, _VELOCITY = ruckig.ControlInterface.Position, ruckig.ControlInterface.Velocity


class _Solver:
    """ruckig, state to state. It is never given waypoints, which it would send to a server."""

    def __init__(self, dof: int) -> None:
        self._ruckig = ruckig.Ruckig(dof)
        self.input = ruckig.InputParameter(dof)
        self.trajectory = ruckig.Trajectory(dof)

    def aim(self, *rows: Any) -> None:
        given = self.input
        given.current_position, given.current_velocity, given.current_acceleration = rows[:3]
        given.target_position, given.target_velocity = rows[3:5]
        given.max_velocity, given.max_acceleration, given.max_jerk = rows[5:]
        given.control_interface, given.synchronization = _POSITION, ruckig.Synchronization.No
        given.minimum_duration = None

    def stop(self, state: list[list[float]], limits: list[list[float]]) -> None:
        zeros = [0.0] * len(state[0])
        self.aim(*state, zeros, zeros, *limits)
        self.input.control_interface = _VELOCITY
        if not self.solve():
            raise ArithmeticError(f"no stop could be planned from {state}")

    def solve(self) -> bool:
        # A used trajectory keeps parts of its last answer, and a replay must not depend on those.
        self.trajectory = ruckig.Trajectory(self.input.degrees_of_freedom)
        try:
            return bool(
                self._ruckig.calculate(self.input, self.trajectory) == ruckig.Result.Working
            )
        except (ruckig.RuckigError, ValueError):  # its bindings have no name for some failures
            return False

    def within(self, lower: Any, upper: Any) -> bool:
        bounds = zip(self.trajectory.position_extrema, lower, upper, strict=True)
        return all(low <= bound.min and bound.max <= high for bound, low, high in bounds)

    def ends(self) -> Array:
        """Where each joint is when the plan ends."""
        return np.array([profile.p[-1] for profile in self.trajectory.profiles[0]])

    def pieces(self) -> Array:
        figures: list[float] = []
        for main in self.trajectory.profiles[0]:
            brake = main.brake
            figures += brake.t + main.t + [0.0] + brake.p + main.p + brake.v + main.v
            figures += brake.a + main.a + brake.j + main.j + [0.0]
        rows = np.fromiter(figures, float, len(figures)).reshape(-1, 5, _PIECES)
        rows[:, 2, -1], rows[:, 3, -1] = self.input.target_velocity, 0.0
        _lengths_to_starts(rows)
        return rows.transpose(0, 2, 1)


@kernel
def _lengths_to_starts(rows: Array) -> None:
    for joint in range(len(rows)):
        row, start_s = rows[joint, 0], 0.0
        for index in range(len(row)):
            row[index], start_s = start_s, start_s + max(row[index], 0.0)
