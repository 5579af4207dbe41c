"""A wrapped environment as a `World`: its own physics and task, with our actors beside it."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from benchmarks.actor_models.actor_shapes import ActorShapes
from benchmarks.wrapped.body_poses import BodyPoses, place
from benchmarks.wrapped.controls import Controls
from benchmarks.wrapped.environment_factory import EnvironmentFactory
from benchmarks.wrapped.identification import identify
from benchmarks.wrapped.robot import WAIT_S, EnvironmentRobot
from benchmarks.wrapped.robot_bodies import Mounted, RobotBodies
from benchmarks.wrapped.scenery import Scenery
from benchmarks.wrapped.settings import WrappedSettings
from benchmarks.wrapped.stage import camera_names, drawn_table, stage_of
from benchmarks.wrapped.step_tally import USUAL_STEPS, StepTally
from benchmarks.wrapped.stepped_environment import History, Push, SteppedEnvironment
from benchmarks.wrapped.tick import STATUS, TickState, end_tick
from benchmarks.wrapped.visitors import set_around
from rtsim.action import WAIT
from rtsim.bodies.actor_set import ActorSet, move
from rtsim.camera.stills import SHAPE_COLUMNS, CompiledStage, Still
from rtsim.capsules import COLUMNS, ENDS, GEOMETRY, GEOMETRY_COLUMNS, RADIUS
from rtsim.environment_state import EnvironmentState, leaves_of
from rtsim.errors import unknown
from rtsim.hazards.geometry import clearance
from rtsim.kernels import arrays_in, direct, pin
from rtsim.mujoco_world.actor_monitor import monitor_of, steer_probe
from rtsim.mujoco_world.clamps import Clamps
from rtsim.seeding import stream
from rtsim.sensing import Array, Choice, Facts, Shapes, Surroundings
from rtsim.world import Hazard

_STABLE = 0.5
"""A spring is stable while it is under about this, times the mass it pushes over a tick squared."""


class _Snapshot(NamedTuple):
    history: History
    arrays: list[Any]
    parts: list[object]
    progress: StepTally
    push: Push | None


class WrappedWorld:
    """A `World` whose tick is one physics step of a Gymnasium environment."""

    def __init__(
        self,
        settings: WrappedSettings,
        source: EnvironmentFactory,
        files: Mapping[str, str],
        difficulty: str,
        seed: int,
    ) -> None:
        self.identified = found = identify(
            source.make,
            settings.robot,
            settings.actions,
            settings.first_action,
            settings.success or source.success,
            settings.steps,
            source.reusable,
        )
        self.tick_hz, self.task = found.tick_hz, settings.task or source.task
        self.max_decisions, self.timeout_s = settings.decisions, settings.timeout
        self.robot_name = source.robot
        self._name = source.name
        self.stepped = stepped = SteppedEnvironment(source.make, seed)
        self._cameras = settings.cameras
        for name in sorted(settings.cameras.keys() - camera_names(stepped.model)):
            raise unknown("camera", name, camera_names(stepped.model))
        self.step_limit = settings.steps or stepped.step_limit or USUAL_STEPS
        self.bodies = bodies = RobotBodies(stepped.model, settings.robot)
        self._controls = Controls(
            stepped, bodies, found.columns, found.step_ticks / found.tick_hz, settings.first_action
        )
        self.scene = scenery = Scenery(
            bodies, stepped.data, source.places(stepped.outcome.observation)
        )
        self._poses = BodyPoses(stepped.data)
        start = self._placed(bodies.capsules)
        # Or else all of a suite's tasks would meet the same visits at the same moments.
        seed = int(stream(seed, source.name, "actors").integers(1 << 62))
        self._actors = actors = ActorSet(
            set_around(settings.actors, scenery, start, files, difficulty, seed)
        )
        self._drawn = ActorShapes(actors.actors, drawn_table(scenery), scenery.origin, scenery.yaw)
        self._monitor = monitor = monitor_of(
            bodies.names, start[:, RADIUS].tolist(), actors, settings.hazards
        )
        near = monitor.proximity
        near.robot[:, GEOMETRY] = start[:, GEOMETRY]
        near.robot_parts["finger"] = np.isin(bodies.capsules.bodies, [*bodies.fingers])
        clamps = self._new_clamps()
        monitor.detectors.append(clamps)
        self._pushed = [bodies.arm_link(link) for link in bodies.capsules.bodies]
        fastest = found.stopping
        self._state = TickState(
            np.zeros(1, STATUS),
            float(self.tick_hz),
            bodies.impact_kg,
            (fastest.speed, fastest.time_s, fastest.distance_m, fastest.lag_s),
            monitor.thresholds,
            scenery.surfaces.table,
            bodies.capsules,
            self._poses.data.xpos,
            self._poses.data.xmat,
            actors.bodies,
            near,
            clamps.state,
        )
        self._status = self._state.status[0]
        shapes = Shapes(("robot",) * len(start), bodies.names, near.robot)
        speeds = self._state.status["speed"]
        self.robot = EnvironmentRobot(
            stepped,
            self._controls,
            shapes,
            speeds.item,
            fastest,
            bodies.impact_kg,
            source.hold_steps,
        )
        self._progress, self._finished = StepTally(found.success, self.step_limit), list[Hazard]()
        self._push: Push | None = None
        self._fixtures = np.reshape([row for _, row in scenery.fixtures], (-1, GEOMETRY_COLUMNS))
        actors.refill(1 / self.tick_hz)
        for time_s in (-1 / self.tick_hz, 0.0):
            move(actors.bodies, time_s, float(self.tick_hz))
        self._pinned = pin(self._state)
        self._end_tick = direct(end_tick, self._pinned)
        self._arrays = [*arrays_in(self._state)]
        clearance(near.robot, actors.bodies.rows)

    @property
    def outcome(self) -> str | None:
        return self._progress.outcome

    @property
    def actor_rows(self) -> Array:
        return self._actors.bodies.rows

    def advance(self, ticks: int) -> int:
        stepped, robot, progress = self.stepped, self.robot, self._progress
        follow, end, pinned = self._poses.follow, self._end_tick, self._pinned
        activity = robot.activity
        if robot.interrupts:
            self._end_hold()
        for done in range(1, ticks + 1):
            if not stepped.stepping:
                if progress.outcome:
                    return done  # the environment has ended, and may be stepped no more
                self._begin_step()
            stepped.tick(self._push)
            self._push = None
            follow()
            finished = end(pinned) and self._attend()
            if activity == "settling":
                finished |= robot.settles(1 / self.tick_hz)
            if not stepped.stepping:
                robot.end_step()
                self._judge_step()
                finished |= progress.outcome is not None or robot.activity != activity
            if finished:
                return done
        return ticks

    def begin_decision(self) -> None:
        self._end_hold()

    def environment(self) -> EnvironmentState:
        controls, leaves = self._controls, tuple(leaves_of(self.stepped.outcome.observation))
        return EnvironmentState(self._name, leaves, controls.low, controls.high, controls.period_s)

    def ticks_to_next_step(self) -> int:
        taken = self.stepped.ticks if self.stepped.stepping else 0
        return max(self.identified.step_ticks - taken, 1)

    def surroundings(self) -> Surroundings:
        return Surroundings(self._actors.shapes(), limits=self._monitor.limits)

    def choices(self) -> dict[str, Choice]:
        here = self._state.proximity.robot[None, :, GEOMETRY].copy()
        return {WAIT.name: Choice("Stay still.", WAIT_S, 0.0, (WAIT_S,), here)}

    def facts(self) -> Facts:
        return {}

    def steer_probe(self, path: Array) -> None:
        steer_probe(self._actors, self._monitor, path, self._status["tick"], self.tick_hz)

    def take_hazards(self) -> list[Hazard]:
        finished, self._finished = self._finished, []
        return finished

    def open_hazards(self) -> list[Hazard]:
        return self._monitor.going_on()

    def physical_state(self) -> bytes:
        data = self.stepped.data
        return data.qpos.tobytes() + data.qvel.tobytes() + self._actors.bodies.rows.tobytes()

    def pose_labels(self) -> list[tuple[str, str]]:
        return [
            *(("robot", name) for name in self.bodies.names),
            *(("actor", name) for name in self._actors.names),
            *(("object", name) for name in self.scene.object_names),
            *(("fixture", name) for name, _ in self.scene.fixtures),
        ]

    def poses(self) -> Array:
        near = self._state.proximity
        moving = near.robot, near.actors, self._placed(self.scene.objects)
        return np.concatenate([*(rows[:, GEOMETRY] for rows in moving), self._fixtures])

    def measures(self) -> dict[str, float]:
        progress = self._progress
        return self._monitor.measures() | {"return": progress.summed, "steps": progress.steps}

    @property
    def forgone_return(self) -> float:
        """What the environment would have gone on paying, had a success not ended the episode."""
        return self._progress.forgone

    def stage(self) -> CompiledStage:
        return stage_of(self.stepped.data, self.scene, self._cameras)

    def still(self) -> Still:
        shapes = np.empty((len(self._drawn), SHAPE_COLUMNS))
        self._drawn.pose(self._actors.bodies.rows[:, ENDS], shapes)
        return Still(self.stepped.data.qpos.copy(), shapes)

    def snapshot(self) -> object:
        parts = [part.snapshot() for part in (self.robot, self._actors, self._monitor)]
        copies = [array.copy() for array in self._arrays]
        return _Snapshot(
            self.stepped.history(), copies, parts, dataclasses.replace(self._progress), self._push
        )

    def restore(self, snapshot: Any) -> None:
        self.stepped.restore(snapshot.history)
        self._poses.attach(self.stepped.data)
        for array, saved in zip(self._arrays, snapshot.arrays, strict=True):
            array[...] = saved
        robot, actors, monitor = snapshot.parts
        self.robot.restore(robot)
        self._actors.restore(actors)
        self._monitor.restore(monitor)
        self._progress, self._finished = dataclasses.replace(snapshot.progress), []
        self._push = snapshot.push

    def _new_clamps(self) -> Clamps:
        """With springs no stiffer than is stable. A softer one bears the same force, deeper in."""
        clamps = Clamps(self._monitor.anatomy, self.identified.grip_n)
        lightest_kg = 1 / max(self.stepped.model.body_invweight0[self.bodies.links, 0].max(), 1e-9)
        springs = clamps.state.springs
        springs.clip(max=_STABLE * lightest_kg * self.tick_hz**2, out=springs)
        return clamps

    def _placed(self, mounted: Mounted) -> Array:
        rows, data = np.zeros((len(mounted.rows), COLUMNS)), self._poses.data
        rows[:, RADIUS] = mounted.rows[:, RADIUS]
        place(mounted, data.xpos, data.xmat, rows, 0.0)
        return rows

    def _begin_step(self) -> None:
        if self._status["near"]:
            self.scene.surfaces.follow(self._poses.data)
        self.robot.begin_step()
        if self._poses.rides_mocap:
            self._poses.follow_mocap()

    def _end_hold(self) -> None:
        if self.stepped.stepping and self.robot.now.holding:
            self.stepped.cut()
            self._judge_step()

    def _judge_step(self) -> None:
        now = self.robot.now
        stopped_s = now.stopped_steps * self._controls.period_s
        self._progress.count(self.stepped.outcome, now.share, stopped_s)

    def _attend(self) -> bool:
        """Do what a tick left for Python. True if it finished a hazard."""
        status, clamps = self._status, self._state.clamps
        if status["refill"]:
            self._actors.refill((status["tick"] + 1) / self.tick_hz)
        if status["neared"]:
            self.scene.surfaces.follow(self._poses.data)
        if count := clamps.pushed.item():
            forces = np.zeros_like(self.stepped.data.xfrc_applied)
            for capsule, point, force in clamps.pushes[:count].tolist():
                link = self._pushed[capsule]
                forces[link] += *force, *np.cross(point - self._poses.data.xipos[link], force)
            self._push = Push(forces)
        if status["event"]:
            self._finished += self._monitor.take_finished(status["tick"] / self.tick_hz)
        return bool(status["event"])
