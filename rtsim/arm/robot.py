"""An arm as a `Robot`: it plays steps as far as its permit allows, on any `Drive`."""

import copy
import math
import operator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from rtsim.action import Action
from rtsim.arm.braking import swept_stop
from rtsim.arm.drive import Drive
from rtsim.arm.kinematics import find_screws
from rtsim.arm.model import ArmModel
from rtsim.arm.motion import Motion
from rtsim.arm.servo import Servo, new_servo, present_stop, stop_distance, stop_time
from rtsim.arm.steps import Grip, Hold, Move, Row, Step, chunk_problem, chunk_rows
from rtsim.compiled import Pinned, direct, entry_kernel, pin
from rtsim.hazards.geometry import top_speed
from rtsim.sensing import Array, Command, Joints, RobotState, Shapes, Stopping
from rtsim.world import OUT_OF_REACH, Activity, Pacer

_ARRIVED = 1e-9
_ARRIVED_UNDER_A_FILTER = 5e-3
_SLOWEST_SCALE = 1e-3
_LAST_OF_A_ROW_S = 1e-3
_STEADY_LOOP = 3.5
"""A loop that is a verdict late and holds each for as long overshoots little at this time constant,
in verdicts."""


class Load(Protocol):
    """What only the world knows of the arm: what it carries."""

    def shapes(self) -> Shapes:
        """The arm's capsules, and its load's."""

    def impact_kg(self) -> float:
        """The mass behind an impact: the arm's share and the load."""

    def flowing(self) -> bool: ...

    def righting(self) -> Move | None:
        """The move that would stop a pour, if the arm is tipping something."""


@dataclass
class _Playing:
    action: str | None = None
    begun: int = 0
    steps: tuple[Step, ...] = ()
    """What is left of the action. The first is under way."""
    activity: Activity = "idle"
    result: str = "done"
    short: bool = False
    """Whether a chunk that had to wait was out of reach from where it then began."""
    own_scale: float = 1.0
    scale: float = 1.0
    velocities: Array | None = None
    intervals_s: tuple[float, float] = (0.0, 0.0)
    """How long the last two sets of a gate's velocities were kept."""
    braked: bool = False
    righting: Move | None = None
    offers: dict[str, tuple[Step, ...]] = field(default_factory=dict)


@entry_kernel
def _present_stop(pinned: Pinned[Servo], speed: float) -> tuple[float, float]:
    return present_stop(pinned.value, speed)


class ArmRobot:
    def __init__(self, arm: ArmModel, drive: Drive, load: Load, fastest_skill: Stopping) -> None:
        self.arm = arm
        self.motion = Motion(arm, drive.positions[: arm.dof])
        self.servo = new_servo(arm, self.motion.plan, drive)
        self._pinned = pin(self.servo)
        self._present_stop = direct(_present_stop, self._pinned, 0.0)
        self._swept_stop = direct(swept_stop, self._pinned, np.empty((0, 0)), 0.0)
        self._drive, self._load, self._fastest_skill = drive, load, fastest_skill
        self._registers = self.servo.registers[0]
        self._carried_by = tuple(min(capsule.frame, arm.dof) for capsule in arm.capsules)
        self._speeds = arm.limits[2].tolist()
        self._now = _Playing()

    @property
    def pacer(self) -> Pacer | None:
        return self._drive.pacer

    @property
    def activity(self) -> Activity:
        return self._now.activity

    @property
    def still(self) -> bool:
        return self.motion.still and self._now.righting is None

    @property
    def result(self) -> str:
        now = self._now
        return OUT_OF_REACH if now.short and now.result == "done" else now.result

    @property
    def begun(self) -> int:
        """How many actions it has started."""
        return self._now.begun

    @property
    def opening(self) -> float:
        """The gripper's, as commanded."""
        return float(self._registers["opening"])

    def expect(self, fastest_skill: Stopping) -> None:
        """Say what the fastest move that may be offered would take to stop."""
        self._fastest_skill = fastest_skill

    def offer(self, skills: dict[str, tuple[Step, ...]]) -> None:
        """Say what each choice's name means until the next observation."""
        self._now.offers = skills

    def sense(self) -> RobotState:
        servo, dof, shapes = self.servo, self.arm.dof, self._load.shapes()
        widest = self.arm.gripper.opening
        closed = 1 - float(servo.positions[-1] + servo.positions[-2]) / widest if widest else 0.0
        screws = np.empty((dof, 6))
        find_screws(servo.frames, screws)
        joints = Joints(
            servo.positions[:dof].copy(),
            servo.velocities[:dof].copy(),
            servo.frames[-1].copy(),
            min(max(closed, 0.0), 1.0),
            screws,
            self._carried_by + (dof,) * (len(shapes) - len(self._carried_by)),
            self.arm.limits,
        )
        speed = top_speed(shapes.rows)
        time_s, distance_m = self._present_stop(self._pinned, speed)
        if time_s:
            distance_m = max(distance_m, self._swept_stop(self._pinned, shapes.rows, time_s))
        stopping = Stopping(speed, time_s, distance_m)
        return RobotState(shapes, self._command(), stopping, joints, self._load.impact_kg())

    def stopping(self, speed: float, velocities: Array) -> Stopping:
        """For a motion in which the fastest point has `speed` and the joints have `velocities`."""
        time_s = stop_time(velocities, self.arm.limits)
        return Stopping(speed, time_s, stop_distance(speed, time_s))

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
        self._begin_step()
        return sum(
            step.duration_s / (now.own_scale if isinstance(step, Move | Row) else 1)
            for step in now.steps
        )

    def permit(self, scale: float, velocities: tuple[float, ...] | None) -> None:
        now = self._now
        now.braked, now.scale = False, scale
        if now.velocities is not None and now.velocities.any():
            now.intervals_s = now.intervals_s[1], float(self.motion.plan.progress["elapsed_s"][0])
        now.velocities = None if velocities is None else np.array(velocities)
        self._replan()

    def brake(self) -> None:
        now = self._now
        now.braked, now.velocities = True, None
        now.righting = now.righting or self._load.righting()
        self.motion.brake()
        self._replan()

    def cancel(self, result: str = "done") -> None:
        now = self._now
        if now.activity != "idle":
            now.steps, now.activity, now.result = (), "settling", result
            self._registers["opening_goal"] = self._registers["opening"]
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

    def attend(self) -> None:
        """Call after any tick for which `servo.command` returned True."""
        now, motion = self._now, self.motion
        if now.righting and motion.still and self._at(now.righting.target, _ARRIVED):
            now.righting = None
        if now.steps and self._complete(now.steps[0]):
            last, now.steps = now.steps[0], now.steps[1:]
            if not now.steps:
                now.activity = "settling"
                if isinstance(last, Row) and last.target is not None:
                    # A chunk comes to rest on its last target. One that passes it at speed is
                    # only settling, so that a chunk that is waiting can take over without a stop.
                    now.steps = (self._settling_move(last.target),)
                    now.activity = "settling" if last.velocity.any() else "acting"
            self._begin_step()
        elif motion.finished and (now.righting or not motion.still or self._stalled()):
            self._replan()
        if now.activity == "settling" and self._settled():
            now.action, now.steps, now.activity = None, (), "idle"

    def snapshot(self) -> _Playing:
        """What is not in `servo`'s arrays, which the world copies with its own."""
        return copy.copy(self._now)

    def restore(self, snapshot: Any) -> None:
        self._now = copy.copy(snapshot)

    def _at(self, target: Array, tolerance: float) -> bool:
        return bool(np.abs(target - self.motion.position).max() <= tolerance)

    def _complete(self, step: Step) -> bool:
        if isinstance(step, Grip):
            return self.opening == step.opening
        if not isinstance(step, Move):
            return bool(self._registers["timer_s"] == 0)
        if self._now.velocities is not None:
            return self._at(step.target, _ARRIVED_UNDER_A_FILTER)
        return self.motion.still and self._at(step.target, _ARRIVED)

    def _settled(self) -> bool:
        now = self._now
        if self.opening != self._registers["opening_goal"]:
            return False
        return now.velocities is not None or (self.motion.still and not now.steps)

    def _stalled(self) -> bool:
        """Whether a move had to brake before it could be planned, and may now go on."""
        now = self._now
        free = now.velocities is None and self._scale() > 0
        return free and bool(now.steps) and isinstance(now.steps[0], Move)

    def _scale(self) -> float:
        now = self._now
        return 0.0 if now.braked or now.scale < _SLOWEST_SCALE else now.scale * now.own_scale

    def _begin_step(self) -> None:
        step = self._now.steps[0] if self._now.steps else None
        self._registers["timer_s"] = step.duration_s if isinstance(step, Hold | Row) else 0.0
        self._replan()

    def _replan(self) -> None:
        """Make the joints, the gripper and the timer do what the step and the permit now say."""
        now, motion, registers, scale = self._now, self.motion, self._registers, self._scale()
        step = now.steps[0] if now.steps else None
        registers["timer_rate"] = scale if isinstance(step, Row) else 1.0
        if isinstance(step, Grip | Row) and step.opening is not None:
            # Letting go cannot pinch anyone, so it needs a lease but no speed.
            free = scale > 0 or (not now.braked and step.opening > self.opening)
            registers["opening_goal"] = step.opening if free else self.opening
        elif not scale:
            registers["opening_goal"] = self.opening
        if now.velocities is not None:
            now.righting = None
            motion.drive(now.velocities)
        elif scale and isinstance(step, Move | Row):
            now.righting = None
            self._pursue(step, scale)
        elif now.righting and (motion.finished or not now.braked):
            motion.go(now.righting.target, now.righting.pace)
        elif not motion.still and not now.braked:
            motion.brake()
        # Steps end only in `attend`, which keeps their ticks the same however the world is driven.
        registers["poked"] = step is None or self._complete(step)

    def _pursue(self, step: Move | Row, scale: float) -> None:
        if isinstance(step, Move):
            self.motion.go(step.target, step.pace._replace(speed=step.pace.speed * scale))
        elif step.target is None:
            self.motion.drive(step.velocity * scale)
        else:
            left_s = float(self._registers["timer_s"]) / scale
            speed = self.arm.limits[2].max() * scale
            self.motion.track(step.target, step.velocity * scale, left_s, speed)

    def _settling_move(self, target: Array) -> Move:
        offset = target - self.motion.position
        direction = offset / math.hypot(*offset) if offset.any() else np.eye(len(offset))[0]
        pace = self.motion.fastest(direction)
        return Move(target, pace, 0.0, self._stopping_at(direction * pace.speed))

    def _stopping_at(self, velocities: Array) -> Stopping:
        """An upper bound: each joint swings all that is beyond it at full stretch."""
        return self.stopping(float(np.abs(velocities) @ self.arm.levers), velocities)

    def _homing_s(self, step: Move) -> float:
        """A gate that replaces velocities closes a loop, which a slow gate would make swing."""
        return step.homing_s and max(step.homing_s, _STEADY_LOOP * min(self._now.intervals_s))

    def _command(self) -> Command:
        now = self._now
        step, wanted = now.steps[0] if now.steps else None, np.zeros(self.arm.dof)
        stops = [later.stopping for later in now.steps[:8] if isinstance(later, Move)]
        line = None
        if isinstance(step, Move) and (offset := step.target - self.motion.position).any():
            length, pace = math.hypot(*offset), step.pace
            speed = min(pace.speed * now.own_scale, math.sqrt(pace.acceleration * length))
            wanted = offset * (speed / length)
            straight = self.motion.plan.progress["on_line"][0] or self.motion.still
            if straight and now.activity == "acting" and not now.righting:
                line = (length, pace.speed * now.own_scale)
            if now.velocities is not None:
                # Led off its line, it may ask more of one joint than that has.
                excess = (np.abs(wanted) / self.arm.limits[2]).max() * (1 + 1e-12)
                wanted /= max(excess, speed * self._homing_s(step) / length, 1.0)
        elif isinstance(step, Row):
            wanted = step.velocity
            if step.target is not None:
                left_s = max(float(self._registers["timer_s"]), _LAST_OF_A_ROW_S)
                wanted = (step.target - self.motion.position) / left_s
            wanted = wanted.clip(-self.arm.limits[2], self.arm.limits[2]) * now.own_scale
            stops.append(self._stopping_at(wanted))
        goal = step.opening if isinstance(step, Grip) else self._registers["opening_goal"]
        closes = bool(goal < self.opening)
        flowing = self._load.flowing()
        stopping = max(stops, key=lambda stop: stop.distance_m, default=self._fastest_skill)
        moves = bool(stops) or closes or flowing
        return Command(now.action, moves, stopping, wanted, flowing, line)
