"""An arm as a `Robot`: it plays steps as far as its permit allows, on any `Drive`."""

import copy
import math
import operator
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from rtsim.action import Action
from rtsim.arm.action_state import ActionState
from rtsim.arm.drive import Drive
from rtsim.arm.kinematics import tool_pose
from rtsim.arm.model import MAX_SPEED, ArmModel
from rtsim.arm.motion import Motion
from rtsim.arm.robot_state import Load, StateReader, stopping_at
from rtsim.arm.servo import new_servo
from rtsim.arm.steps import ChunkRow, Grip, Hold, Move, Step, chunk_problem, chunk_rows
from rtsim.arm.stop_curves import CATEGORIES
from rtsim.arm.stops import StopModel, compile_stops, lay_stop
from rtsim.sensing import Array, RobotState, Stopping
from rtsim.world import OUT_OF_REACH, SELF_COLLISION, Activity

_ARRIVED = 1e-9
_ARRIVED_UNDER_A_FILTER = 5e-3
_SLOWEST_SCALE = 1e-3


class ArmRobot:
    """A serial arm, or two that are joined, as a `Robot`."""

    pacer = None  # a real arm's connection paces the loop itself, and a replay is not paced

    def __init__(self, arm: ArmModel, drive: Drive, load: Load, fastest_skill: Stopping) -> None:
        self.arm = arm
        self.motion = Motion(arm, drive.positions[: arm.dof])
        self.servo = new_servo(arm, self.motion.plan, drive)
        self._state_reader = StateReader(arm, self.servo, load, fastest_skill)
        self._load = load
        self._grippers = list(self.servo.registers)
        self._registers = self._grippers[0]
        self._speeds = arm.limits[MAX_SPEED].tolist()
        self._now = ActionState()
        self.set_stops(StopModel())

    @property
    def activity(self) -> Activity:
        return self._now.activity

    @property
    def still(self) -> bool:
        return self.motion.still and self._now.righting is None

    @property
    def off_route(self) -> bool:
        """Whether a chunk or a gate has steered it since it last reached the target of a skill."""
        return self._now.off_route

    @property
    def stopping(self) -> bool:
        """Whether it has been told to brake, and has no pour to tip back."""
        now = self._now
        return now.avoiding or (now.braked and not now.righting)

    @property
    def result(self) -> str:
        now = self._now
        return OUT_OF_REACH if now.short and now.result == "done" else now.result

    @property
    def lag_rad(self) -> float | None:
        """How far its limits kept it from the latest chunk, before any gate stepped in."""
        return self._now.lag_rad

    @property
    def rows_played(self) -> int:
        now = self._now
        row = now.steps[0] if now.steps else None
        mostly = isinstance(row, ChunkRow) and self._registers["timer_s"] < row.duration_s / 2
        return now.rows_done + bool(mostly)

    @property
    def left_s(self) -> float:
        now = self._now
        last = now.steps[0] if len(now.steps) == 1 else None
        if isinstance(last, Hold):
            return float(self._registers["timer_s"])
        following = isinstance(last, Move) and not now.braked and now.velocities is None
        return self.motion.left_s if following else math.inf

    @property
    def begun(self) -> int:
        """The number of actions that it has started."""
        return self._now.begun

    @property
    def gripping(self) -> bool:
        steps = self._now.steps
        return bool(steps) and isinstance(steps[0], Grip)

    @property
    def opening(self) -> float:
        """The gripper's opening, as commanded."""
        return self.opening_of(0)

    def opening_of(self, arm: int) -> float:
        """The opening of one arm's gripper, as commanded."""
        return float(self._grippers[arm]["opening"])

    def expect(self, fastest_skill: Stopping) -> None:
        """Say what the fastest move that may be offered would take to stop."""
        self._state_reader.fastest_skill = fastest_skill

    def set_stops(self, stops: StopModel) -> None:
        """Say how the arm stops, before its first tick."""
        stops.write(self.servo.curves, self.arm.limits)
        self.power_on_s = stops.power_on_s

    def expect_stops(self, categories: Collection[int]) -> None:
        curves = self.servo.curves
        curves.expected[:] = [category in categories for category in CATEGORIES]
        if (curves.expected & curves.followed).any():
            compile_stops(curves)

    def offer(self, skills: dict[str, tuple[Step, ...]]) -> None:
        """Say what each choice's name means until the next observation."""
        self._now.offers = skills

    def sense(self) -> RobotState:
        return self._state_reader.sense(self._now)

    def chunk_problem(self, action: Action) -> str | None:
        return chunk_problem(self.arm, action, self.motion.position)

    def velocity_problem(self, velocities: tuple[float, ...]) -> str | None:
        speeds = self._speeds
        if len(velocities) == len(speeds) and all(map(operator.le, map(abs, velocities), speeds)):
            return None  # the usual case, which a filter brings on every tick
        return self.chunk_problem(Action.chunk("joint_velocity", [velocities], 1.0))

    def start(self, action: Action, scale: float) -> float:
        now = self._now
        if action.space is None:
            now.steps, now.short = now.offers[action.name], False
        else:
            rows, now.short = chunk_rows(self.arm, action, self.motion.position)
            now.steps = tuple(rows)
        now.action, now.activity, now.result = action.name, "acting", "done"
        now.own_scale, now.begun = max(scale, _SLOWEST_SCALE), now.begun + 1
        now.lag_rad, now.gated, now.rows_done = None, False, 0
        now.chunked = action.space is not None
        now.off_route |= now.chunked
        self._begin_step()
        return sum(
            step.duration_s / (now.own_scale if isinstance(step, Move | ChunkRow) else 1)
            for step in now.steps
        )

    def permit(self, scale: float, velocities: tuple[float, ...] | None) -> None:
        now = self._now
        now.braked, now.scale, now.category = False, scale, 2
        if now.velocities is not None and now.velocities.any():
            now.intervals_s = now.intervals_s[1], float(self.motion.plan.progress["elapsed_s"][0])
        now.velocities = None if velocities is None else np.array(velocities)
        self._replan()

    def brake(self) -> None:
        self.stop(2)

    def stop(self, category: int) -> None:
        now, curves = self._now, self.servo.curves
        # A stop that follows a curve would run on afresh if it were begun again.
        under_way = now.braked and not now.righting and (category > 0 or now.category == 0)
        now.braked, now.velocities, now.category = True, None, min(now.category, category)
        now.righting = (now.righting or self._load.righting()) if now.category == 2 else None
        if not curves.followed[now.category]:
            self.motion.brake()
        elif not under_way:
            knots = curves.knots[now.category]
            lay_stop(self.motion.plan, knots, self.arm.limits, together=now.category > 0)
        self._replan()

    def cancel(self, result: str = "done") -> None:
        now = self._now
        if now.activity != "idle":
            now.steps, now.activity, now.result = (), "settling", result
            self._halt_fingers()
            self._begin_step()

    def reflex(self, result: str) -> None:
        """Stop pressing on, as an arm's collision reflex does, whoever asked for the motion."""
        now = self._now
        if now.velocities is not None and now.velocities.any():
            now.velocities = np.zeros(self.arm.dof)  # until the gate gives others
            self._replan()
        backing_off = now.activity == "settling" and now.result != "done"
        if now.activity == "idle" or backing_off or self.motion.still:
            return
        self.cancel(result)
        # The command runs on while it brakes. Left there, it would wind the servos up, and the arm
        # would leap when what holds it gave way.
        here = self.servo.positions[: self.arm.dof].clip(*self.arm.limits[:2])
        now.steps = (self._settling_move(here),)
        self._begin_step()

    def avoid_itself(self) -> None:
        """Brake to rest and give up the action, since going on would run the arm into itself."""
        now = self._now
        now.avoiding, now.righting = True, None
        if now.velocities is not None:
            now.velocities = np.zeros(self.arm.dof)  # until the gate gives others
        self.cancel(SELF_COLLISION)
        self.motion.brake()

    def attend(self) -> None:
        """Move the action on. Call it after any tick for which `servo.command` returned True."""
        now, motion = self._now, self.motion
        if now.righting and motion.still and self._at(now.righting.target, _ARRIVED):
            now.righting = None
        if now.avoiding and motion.still:
            now.avoiding = False
            self._replan()
        if now.steps and self._complete(now.steps[0]):
            last, now.steps = now.steps[0], now.steps[1:]
            if now.off_route and isinstance(last, Move) and now.activity == "acting":
                now.off_route = now.chunked or now.velocities is not None
            now.rows_done += isinstance(last, ChunkRow)
            if isinstance(last, ChunkRow) and not now.gated:
                lag_rad = float(np.abs(last.end - motion.position).max())
                now.lag_rad = max(lag_rad, now.lag_rad or 0.0)
            if not now.steps:
                now.activity = "settling"
                if isinstance(last, ChunkRow) and last.target is not None:
                    # A chunk comes to rest on its last target. One that passes it at speed is
                    # only settling, so that a chunk that is waiting can take over without a stop.
                    now.steps = (self._settling_move(last.target),)
                    now.activity = "settling" if last.velocity.any() else "acting"
            self._begin_step()
        elif motion.finished and (now.righting or not motion.still or self._stalled()):
            self._replan()
        if now.activity == "settling" and self._settled():
            now.action, now.steps, now.activity = None, (), "idle"

    def skip_steps(self) -> Iterator[tuple[Step, float]]:
        """Put the arm where each step that is left would leave it, and yield the step and its time.

        Nothing is played, so the world must be restored before its next tick.
        """
        servo, dof = self.servo, self.arm.dof
        for index, step in enumerate(self._now.steps):
            if isinstance(step, Move):
                self.motion.position[:] = servo.positions[:dof] = step.target
                for arm in range(len(self._grippers)):
                    servo.frames[dof + 1 + arm] = tool_pose(self.arm, step.target, arm)
            elif isinstance(step, Grip):
                for arm, opening in step.openings.items():
                    self._grippers[arm]["opening"] = opening
                    servo.positions[dof:].reshape(-1, 2)[arm] = opening / 2
            under_way = index == 0 and isinstance(step, Hold)
            yield step, float(self._registers["timer_s"]) if under_way else step.duration_s

    def snapshot(self) -> ActionState:
        """The state that is not in `servo`'s arrays, which the world copies with its own."""
        return copy.copy(self._now)

    def restore(self, snapshot: Any) -> None:
        self._now = copy.copy(snapshot)

    def _at(self, target: Array, tolerance: float) -> bool:
        return bool(np.abs(target - self.motion.position).max() <= tolerance)

    def _complete(self, step: Step) -> bool:
        if isinstance(step, Grip):
            return all(self.opening_of(arm) == goal for arm, goal in step.openings.items())
        if not isinstance(step, Move):
            return bool(self._registers["timer_s"] == 0)
        if self._now.velocities is not None:
            return self._at(step.target, _ARRIVED_UNDER_A_FILTER)
        return self.motion.still and self._at(step.target, _ARRIVED)

    def _settled(self) -> bool:
        now = self._now
        for gripper in self._grippers:
            if gripper["opening"] != gripper["opening_goal"]:
                return False
        return now.velocities is not None or (self.motion.still and not now.steps)

    def _stalled(self) -> bool:
        """Whether a move had to brake before it could be planned, and may now go on."""
        now = self._now
        free = now.velocities is None and self._scale() > 0
        return free and bool(now.steps) and isinstance(now.steps[0], Move)

    def _scale(self) -> float:
        now = self._now
        held = now.braked or now.avoiding or now.scale < _SLOWEST_SCALE
        return 0.0 if held else now.scale * now.own_scale

    def _halt_fingers(self) -> None:
        for gripper in self._grippers:
            gripper["opening_goal"] = gripper["opening"]

    def _begin_step(self) -> None:
        step = self._now.steps[0] if self._now.steps else None
        self._registers["timer_s"] = step.duration_s if isinstance(step, Hold | ChunkRow) else 0.0
        self._replan()

    def _replan(self) -> None:
        """Make the joints, the gripper and the timer do what the step and the permit now say."""
        now, motion, registers, scale = self._now, self.motion, self._registers, self._scale()
        step = now.steps[0] if now.steps else None
        now.gated = now.gated or scale < 1 or now.velocities is not None
        registers["timer_rate"] = scale if isinstance(step, ChunkRow) else 1.0
        if isinstance(step, Grip | ChunkRow) and step.opening is not None:
            goals = step.openings if isinstance(step, Grip) else {0: step.opening}
            for arm, goal in goals.items():
                # Letting go cannot pinch anyone, so it needs a lease but no speed.
                free = scale > 0 or (not now.braked and goal > self.opening_of(arm))
                self._grippers[arm]["opening_goal"] = goal if free else self.opening_of(arm)
        elif not scale:
            self._halt_fingers()
        if now.avoiding:
            if motion.finished and not motion.still:
                motion.brake()
        elif now.velocities is not None:
            now.righting, now.off_route = None, True
            motion.drive(now.velocities)
        elif scale and isinstance(step, Move | ChunkRow):
            now.righting = None
            self._pursue(step, scale)
        elif now.righting and (motion.finished or not now.braked):
            motion.go(now.righting.target, now.righting.pace)
        elif not motion.still and not now.braked:
            motion.brake()
        # Steps end only in `attend`, which keeps their ticks the same however the world is driven.
        registers["poked"] = step is None or self._complete(step)

    def _pursue(self, step: Move | ChunkRow, scale: float) -> None:
        if isinstance(step, Move):
            self.motion.go(step.target, step.pace._replace(speed=step.pace.speed * scale))
        elif step.target is None:
            self.motion.drive(step.velocity * scale)
        else:
            left_s = float(self._registers["timer_s"]) / scale
            speed = self.arm.limits[MAX_SPEED].max() * scale
            self.motion.track(step.target, step.velocity * scale, left_s, speed)

    def _settling_move(self, target: Array) -> Move:
        offset = target - self.motion.position
        direction = offset / math.hypot(*offset) if offset.any() else np.eye(len(offset))[0]
        pace = self.motion.fastest(direction)
        return Move(target, pace, 0.0, stopping_at(self.arm, direction * pace.speed))
