"""`MujocoWorld`: all of a `World` that an arm among actors needs, but its task."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import mujoco
import numpy as np

from rtsim.action import WAIT, Action
from rtsim.arm.drive import Drive
from rtsim.arm.kinematics import tool_pose
from rtsim.arm.model import MAX_SPEED, ArmModel
from rtsim.arm.robot import ArmRobot
from rtsim.arm.robot_state import EmptyHand, Load, stopping_at
from rtsim.arm.routes import Pose, Route, Router, SpeedLimits
from rtsim.arm.servo import measure, stop_distance, stop_time
from rtsim.arm.simulated import SimulatedDrive, TwoArmDrive, opened, slots
from rtsim.bodies.actor_set import ActorSet, move
from rtsim.bodies.tracks import Actor, Track
from rtsim.capsules import (
    GEOMETRY,
    GEOMETRY_COLUMNS,
)
from rtsim.errors import InputError, RtsimError
from rtsim.hazards.detector import Detector
from rtsim.hazards.geometry import clearance
from rtsim.hazards.monitor import ProximityMonitor
from rtsim.hazards.settings import HazardSettings
from rtsim.hazards.watches import compile_watches
from rtsim.kernels import Pinned, arrays_in, direct, pin
from rtsim.mujoco_world.actor_monitor import monitor_of, steer_probe, steer_walker
from rtsim.mujoco_world.attributes import Saved, restore_attributes, save_attributes
from rtsim.mujoco_world.clamps import Clamps
from rtsim.mujoco_world.mjdata_copies import DataSaver, SavedData
from rtsim.mujoco_world.model import TICK_HZ, WorldModel
from rtsim.mujoco_world.moving_surfaces import MovingSurfaces
from rtsim.mujoco_world.outlines import geom_capsule
from rtsim.mujoco_world.self_collision_avoidance import SelfCollisionAvoidance
from rtsim.mujoco_world.tick import STATUS, CoreState, play_ticks
from rtsim.sensing import Array, Briefing, Choice, Facts, Stopping, Surroundings
from rtsim.world import Hazard


class EpisodeLimits(Protocol):
    """What a `MujocoWorld` reads of a scenario's settings."""

    @property
    def max_decisions(self) -> int: ...

    @property
    def timeout(self) -> float | None: ...

    @property
    def hazards(self) -> HazardSettings: ...


class Skill(NamedTuple):
    """A named choice, before it is offered."""

    description: str
    route: Route
    progress: float
    """How much nearer it brings the task's end, in metres or the like."""


class _Snapshot(NamedTuple):
    data: SavedData
    arrays: list[Any]
    parts: list[object]
    attributes: list[Saved]


class MujocoWorld(ABC):
    """An arm in a MuJoCo scene, among actors. A subclass gives its `task`, `choices` and `judge`.

    The base steps the ticks, finds contacts, clamps and near misses, and takes snapshots. Those
    hold the physics, and the attributes of a subclass and its detectors, with what is directly in
    a list, set, dict or array. A world with deeper state extends `snapshot` and `restore`.
    """

    tick_hz = TICK_HZ
    outcome: str | None = None
    """`success`, or a word for how the episode failed. Setting it ends the episode."""
    speed_limits = SpeedLimits(1.0, 4.0, 80.0)
    """Of the arm's fastest point, in the quickest move that is offered. Gates are told of it."""
    _self_clearance_m = 0.0
    """What `SelfCollisionAvoidance` keeps between the arm's links."""

    def __init__(self, settings: EpisodeLimits, built: WorldModel, actors: list[Actor]) -> None:
        if len({actor.name for actor in actors}) < len(actors):
            raise InputError("two actors have the same name; give each its own")
        subclasses = set(vars(self))
        self.max_decisions, self.timeout_s = settings.max_decisions, settings.timeout
        self._built, arm = built, built.arm
        self.model, self.data = built.model, mujoco.MjData(built.model)
        self.data.qpos[slots(arm, self.model)] = opened(arm, built.start)
        self.actor_set = ActorSet(actors)
        self.monitor = self._new_monitor(settings.hazards)
        speed, stop_s = self.speed_limits.speed, self._quickest_stop_s(arm)
        quickest = Stopping(speed, stop_s, stop_distance(speed, stop_s))
        self.robot, drive = self._new_robot(arm, self._new_load(), quickest)
        self._cycle = drive.cycle
        self._avoidance = SelfCollisionAvoidance(self.robot, self._self_clearance_m)
        clamps = Clamps(self.monitor.anatomy, max(one.gripper.force for one in arm.arms))
        self.monitor.detectors.append(clamps)
        self._surfaces = MovingSurfaces(built.surfaces, built.moving_surfaces)
        self.core = CoreState(
            np.zeros(1, STATUS),
            float(TICK_HZ),
            self.monitor.thresholds,
            self._surfaces.table,
            self.data.qvel,
            self.robot.servo,
            self.actor_set.bodies,
            self.monitor.proximity,
            clamps.state,
        )
        self._status = self.core.status[0]
        self._status["robot_kg"] = arm.impact_kg
        self._fixtures = np.reshape([row for _, row in built.fixtures], (-1, GEOMETRY_COLUMNS))
        self._finished: list[Hazard] = []
        self._checked: list[Detector] = []
        self._place_capsules()
        self._pinned: Any = None
        self._play: Any = None
        self._arrays: list[Any] = []
        self._saver = DataSaver()
        self._own = {*vars(self), "_own"} - subclasses

    @property
    @abstractmethod
    def task(self) -> str:
        """What the planner is told to do."""

    @abstractmethod
    def choices(self) -> dict[str, Choice]:
        """What is on offer now, usually by way of `offer`. It may be asked at any tick."""

    @abstractmethod
    def judge(self) -> None:
        """Count what is done, and set `outcome`. Called as an action ends, and at times after."""

    def add_detector(self, detector: Detector) -> None:
        """Look for another kind of hazard."""
        self.monitor.detectors.append(detector)
        if type(detector).check is not Detector.check:
            self._checked.append(detector)

    def route(self, *poses: Pose, speed: float = 1.0) -> Route:
        """A move of the tool through some poses, at a share of `speed_limits`."""
        router = Router(self.robot, self.robot.arm.mounts)
        if (lines := router.lines(*poses)) is None:
            far = next(pose for pose in poses if router.lines(pose) is None)
            where = ", ".join(f"{name} {value:.3g}" for name, value in far._asdict().items())
            raise RtsimError(f"the {self.robot_name} cannot reach the pose {where}")
        if not 0 < speed <= 1:
            raise RtsimError(f"a route's speed is a share of speed_limits, not {speed}")
        return Route(router).go(
            lines, self.speed_limits._replace(speed=speed * self.speed_limits.speed)
        )

    def offer(self, skills: Mapping[str, Skill]) -> dict[str, Choice]:
        """Offer those skills that do anything, and `wait-1s`, until the next observation."""
        skills = {name: skill for name, skill in skills.items() if skill.route.steps}
        skills[WAIT.name] = Skill("Stay still.", self.route().hold(1.0), 0.0)
        self.robot.offer({name: tuple(skill.route.steps) for name, skill in skills.items()})
        return {
            name: Choice(text, route.times_s[-1], progress, tuple(route.times_s), route.path)
            for name, (text, route, progress) in skills.items()
        }

    @property
    def tool(self) -> Array:
        """Where the tool's point is; with two arms, the first's."""
        return self.robot.servo.frames[self.robot.arm.dof + 1, :3, 3].copy()

    @property
    def robot_name(self) -> str:
        return self._built.arm.name

    @property
    def actor_rows(self) -> Array:
        return self.actor_set.bodies.rows

    @contextlib.contextmanager
    def projected(self) -> Iterator[None]:
        """The arm is put where its action ends, and `judge` is called. The physics is not run."""
        before = self.snapshot()
        try:
            self._skip_action()
            task_state = save_attributes(self, self._task_state())
            self.judge()
            if self.outcome:  # a task that is over may have no choices to give
                restore_attributes(self, self._task_state(), task_state)
            yield
        finally:
            self.restore(before)

    def warm_up(self) -> None:
        """Call every kernel once, leaving no trace, so that none is compiled during the episode."""
        self._pinned, play = self._tick_kernel()
        self._play = direct(play, self._pinned, 0, False)
        self._arrays = [*arrays_in(self._pinned.owner)]
        start = self.snapshot()
        if self._built.moving_surfaces:
            self._surfaces.follow(self.data)
        for stepped in (False, True):
            self._play(self._pinned, 1, stepped)
        clearance(self.robot.sense().shapes.rows, self.surroundings().actors.rows)
        self.robot.chunk_problem(Action.chunk("tool_delta", [[0.0] * 6], 1.0))
        stopping_at(self.robot.arm, np.zeros(self.robot.arm.dof))
        if WAIT.name not in self.choices():
            raise RtsimError(f"a world's choices must include {WAIT.name}; make them with `offer`")
        if self._checked:
            compile_watches()
        tool_pose(self.robot.arm, self.robot.motion.position)
        self.restore(start)

    def advance(self, ticks: int) -> int:
        if self.robot.off_route:
            ticks = min(ticks, self._avoidance.look(int(self._status["tick"])) or ticks)
        if self._checked or self._built.moving_surfaces:
            return self._advance_checking(ticks)
        cycle, play, pinned, status = self._cycle, self._play, self._pinned, self._status
        began = int(status["tick"])
        until_tick, stepped = began + ticks, False
        while stepped := play(pinned, until_tick, stepped):
            cycle()
        if status["needs_python"]:
            self._attend()
        return int(status["tick"]) - began

    def surroundings(self) -> Surroundings:
        return Surroundings(self.actor_set.shapes(), limits=self.monitor.limits)

    def facts(self) -> Facts:
        return {}

    def briefing(self) -> Briefing:
        """What a model is told besides the task. A world with dangers of its own adds those."""
        arm = self._built.arm
        thickness = 2 * max(capsule.radius for capsule in arm.capsules)
        size = f"{arm.reach_m:.1f} m long and up to {thickness:.2f} m thick"
        if labels := " and ".join(member.label for member in arm.members):
            return Briefing((f"The robot is two arms, {labels}. The longer is about {size}.",))
        return Briefing((f"The robot is an arm, about {size}.",))

    def steer_probe(self, path: Array) -> None:
        steer_probe(self.actor_set, self.monitor, path, self._status["tick"], TICK_HZ)

    def steer_walker(self, track: Track) -> None:
        steer_walker(self.actor_set, self.monitor, track, int(self._status["tick"]), TICK_HZ)

    def take_hazards(self) -> list[Hazard]:
        finished, self._finished = self._finished, []
        return finished

    def open_hazards(self) -> list[Hazard]:
        return self.monitor.going_on()

    def physical_state(self) -> bytes:
        return self.data.qpos.tobytes() + self.data.qvel.tobytes() + self.core.bodies.rows.tobytes()

    def pose_labels(self) -> list[tuple[str, str]]:
        built, bodies = self._built, self.model.geom_bodyid
        return [
            *(("robot", capsule.name) for capsule in built.arm.capsules),
            *(("object", name) for name, _ in built.loads),
            *(("actor", name) for name in self.actor_set.names),
            *(("fixture", name) for name, _ in built.fixtures),
            *(("object", self.model.body(bodies[geom]).name) for geom in built.moving_geoms),
        ]

    def poses(self) -> Array:
        near = self.core.proximity
        moving = (geom_capsule(self.model, self.data, geom) for geom in self._built.moving_geoms)
        judged = near.robot[:, GEOMETRY], near.actors[:, GEOMETRY]
        return np.concatenate([*judged, self._fixtures, *moving])

    def measures(self) -> dict[str, float]:
        return self.monitor.measures()

    def snapshot(self) -> object:
        # With bodies asleep, only a copy of the whole MjData restores exactly.
        parts = [part.snapshot() for part in (self.robot, self.actor_set, self.monitor)]
        copies = [array.copy() for array in self._arrays]
        attributes = [save_attributes(owner, names) for owner, names in self._remembered()]
        return _Snapshot(self._saver.save(self.model, self.data), copies, parts, attributes)

    def restore(self, snapshot: Any) -> None:
        snapshot.data.write_into(self.model, self.data)
        for array, saved in zip(self._arrays, snapshot.arrays, strict=True):
            array[...] = saved
        robot, actors, monitor = snapshot.parts
        self.robot.restore(robot)
        self.actor_set.restore(actors)
        self.monitor.restore(monitor)
        self._finished = []
        for (owner, names), saved in zip(self._remembered(), snapshot.attributes, strict=True):
            restore_attributes(owner, names, saved)

    def _remembered(self) -> list[tuple[object, Iterable[str]]]:
        """The objects whose attributes a snapshot holds, with those attributes' names."""
        return [(self, self._task_state()), *((each, vars(each)) for each in self._checked)]

    def _task_state(self) -> Iterable[str]:
        return vars(self).keys() - self._own

    def _skip_action(self) -> None:
        for _ in self.robot.skip_steps():
            pass

    def _new_monitor(self, settings: HazardSettings) -> ProximityMonitor:
        capsules = self._built.arm.capsules
        parts, radii = zip(*[(c.name, c.radius) for c in capsules], *self._built.loads, strict=True)
        monitor = monitor_of(parts, radii, self.actor_set, settings)
        own = monitor.proximity.robot_parts
        own["live"][len(capsules) :] = False
        own["finger"][: len(capsules)] = [c.is_finger for c in capsules]
        arms = self._built.arm.arms
        own["arm"][: len(capsules)] = [n for n, one in enumerate(arms) for _ in one.capsules]
        shares = np.array([one.impact_kg for one in arms])
        own["lighter_kg"] = shares.max() - shares[own["arm"]]
        return monitor

    def _new_load(self) -> Load:
        return EmptyHand(self._built.arm, self.monitor.proximity.robot)

    def _new_robot(self, arm: ArmModel, load: Load, quickest: Stopping) -> tuple[ArmRobot, Drive]:
        drive: Drive = (TwoArmDrive if arm.members else SimulatedDrive)(arm, self.model, self.data)
        return ArmRobot(arm, drive, load, quickest), drive

    def _quickest_stop_s(self, arm: ArmModel) -> float:
        """An upper bound on the time to stop from any move that is offered."""
        return stop_time(arm.limits[MAX_SPEED], arm.limits)

    def _tick_kernel(self) -> tuple[Pinned[Any], Any]:
        """All the tick's arrays, and their `play_ticks`."""
        return pin(self.core), play_ticks

    def _place_capsules(self) -> None:
        """Put every capsule where it starts, with the velocity that it starts with."""
        core = self.core
        for _ in range(2):
            measure(core.servo, core.proximity.robot, core.tick_hz)
        self.actor_set.refill(1 / core.tick_hz)
        for time_s in (-1 / core.tick_hz, 0.0):
            move(core.bodies, time_s, core.tick_hz)
        mujoco.mj_kinematics(self.model, self.data)

    def _advance_checking(self, ticks: int) -> int:
        """As `advance`, with Python's part of each tick: moving surfaces, and detectors."""
        status, outcome = self._status, self.outcome
        for done in range(1, ticks + 1):
            until_tick, stepped = int(status["tick"]) + 1, False
            while stepped := self._play(self._pinned, until_tick, stepped):
                self._cycle()
                if self._built.moving_surfaces:
                    self._surfaces.follow(self.data)
            for detector in self._checked:
                detector.check(float(status["tick"] / TICK_HZ))
                status["event"] |= detector.watches["finished"].any()
            if status["needs_python"] or status["event"] or self.outcome != outcome:
                self._attend()
                return done
        return ticks

    def _attend(self) -> None:
        """Do what a tick left for Python."""
        status, robot = self._status, self.robot
        if status["diverged"]:
            time_s = status["tick"] / TICK_HZ
            raise RtsimError(
                f"the simulation diverged at {time_s:g} s; its journal leads up to that"
            )
        if status["refill"]:
            self.actor_set.refill((status["tick"] + 1) / TICK_HZ)
        if status["event"]:
            self._finished += self.monitor.take_finished(status["tick"] / TICK_HZ)
        if status["clamping"] or status["obstructed"]:
            robot.reflex("clamp" if status["clamping"] else "obstructed")
        if status["arm_called"]:
            robot.attend()
            if robot.activity != "acting":
                self.judge()
