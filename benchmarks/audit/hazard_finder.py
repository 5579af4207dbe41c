"""The predicates of a simulated tick, run over logged samples with no physics step."""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import numpy as np

from benchmarks.audit.cell import AuditedCell
from benchmarks.audit.motion import LoggedMotion
from benchmarks.audit.people import Person
from rtsim.arm.drive import Drive
from rtsim.arm.servo import Servo, measure, new_servo, present_stop
from rtsim.arm.simulated import opened
from rtsim.arm.trajectory import resting_plan
from rtsim.bodies.surfaces import Table
from rtsim.capsules import AT_A, COLUMNS, RADIUS
from rtsim.hazards.geometry import move_to
from rtsim.hazards.monitor import ProximityMonitor
from rtsim.hazards.proximity import (
    CONTACT,
    CUT,
    SEPARATION,
    STILL,
    Proximity,
    Thresholds,
    forget_gaps,
    moment,
    robot_speed,
    scan,
)
from rtsim.hazards.vectors import read
from rtsim.hazards.watches import finish
from rtsim.kernels import entry_kernel, kernel
from rtsim.mujoco_world.clamps import Clamps, ClampState, find_clamps
from rtsim.sensing import Array, Shapes
from rtsim.world import Hazard

JUDGED = np.dtype(
    [
        ("speed", "f8"),  # of the robot's fastest point
        ("protective", "f8"),
        ("gap", "f8"),  # to the nearest person; infinite if nobody is seen
        ("person", "i8"),
        ("inside", "?"),  # a near miss is going on
        ("touch", "f8"),  # the severity of a new contact, where 1 is the limit; or -1
    ],
    align=True,
)

_AWAY_M = 1e5
"""Where a capsule is put while it is not seen."""
_IMPACT_S = 1.0
"""A contact counts as a bad moment for this long, so that a lasting one is one encounter."""
_FIRST_STEP_S = 1e-6
"""The length that is given to the step that leads to the first sample after a gap."""


class _Samples(NamedTuple):
    times_s: Array
    steps_s: Array
    positions: Array
    velocities: Array
    points: Array
    judged: Any


class HazardFinder:
    """Finds the hazards between a cell's arm and some people, in blocks of consecutive samples."""

    def __init__(self, cell: AuditedCell, people: Sequence[Person]) -> None:
        arm, self._kg, self._added_s = cell.arm, cell.impact_kg, 0.0
        bones = [(person, bone) for person in people for bone in person.figure.bones]
        robot, actors = np.zeros((len(arm.capsules), COLUMNS)), np.zeros((len(bones), COLUMNS))
        robot[:, RADIUS] = [capsule.radius for capsule in arm.capsules]
        actors[:, RADIUS], actors[:, AT_A] = [bone.radius for _, bone in bones], _AWAY_M
        self.monitor = ProximityMonitor(
            Shapes(("robot",) * len(robot), tuple(c.name for c in arm.capsules), robot),
            Shapes(tuple(p.name for p, _ in bones), tuple(b.region for _, b in bones), actors),
            cell.settings.hazards,
            own_tick=True,
        )
        cell.mark_blades(self.monitor)
        clamps = Clamps(self.monitor.anatomy, 0.0)
        # How far a tracked body is in a capsule says nothing of how hard it is pressed.
        clamps.state.springs[:] = 0.0
        self.monitor.detectors.append(clamps)
        self._clamping = clamps.state, cell.surfaces
        counts = [len(person.figure.points) for person in people]
        firsts = np.repeat(np.cumsum([0, *counts[:-1]]), [len(p.figure.bones) for p in people])
        self.bones = np.array([(bone.a, bone.b) for _, bone in bones]) + firsts[:, None]
        """Each actor capsule's two points, among those of all the people."""
        rest = np.zeros(arm.dof)
        state = opened(arm, rest)
        drive = SimpleNamespace(
            positions=state, velocities=0 * state, setpoints=0 * state, pushes=rest.copy()
        )
        self._servo = new_servo(arm, resting_plan(rest), cast(Drive, drive))
        cell.stops().write(self._servo.curves, arm.limits)
        self._servo.curves.expected[[device.category for device in cell.safeguards]] = True

    def allow_for(self, reaction_s: float, added_stopping_s: float) -> None:
        """Have the protective distance allow for this reaction, and for so much longer a stop."""
        self.monitor.thresholds = self.monitor.thresholds._replace(reaction_s=reaction_s)
        self._added_s = added_stopping_s

    def find(self, motion: LoggedMotion, points: Array) -> tuple[Any, list[Hazard]]:
        """A `JUDGED` row for each sample, and the hazards that these samples finish."""
        judged, monitor = np.zeros(len(points), JUDGED), self.monitor
        samples = _Samples(*motion[:4], points, judged)
        state = self._servo, monitor.proximity, self.bones, monitor.thresholds, self._kg
        hazards, done = [], 0
        while done < len(judged):
            done = _find(*state, *self._clamping, self._added_s, samples, done)
            hazards += monitor.take_finished(float(motion.times_s[max(done - 1, 0)]))
        return judged, hazards

    def speeds(self, motion: LoggedMotion) -> tuple[Array, Array]:
        """At each sample, the speed of the fastest point and the time that a stop should take."""
        speeds, stops_s = np.empty((2, len(motion.times_s)))
        near = self.monitor.proximity
        _trace(self._servo, near, motion.positions, motion.velocities, speeds, stops_s)
        return speeds, stops_s


@kernel
def _place_arm(servo: Servo, near: Proximity, q: Array, velocities: Array, step_s: float) -> float:
    """Put the arm's capsules at `q`, with these velocities. Gives its fastest point's speed."""
    for back_s in (step_s, 0.0):
        for joint in range(len(q)):
            servo.positions[joint] = q[joint] - velocities[joint] * back_s
            servo.velocities[joint] = velocities[joint]
        measure(servo, near.robot, 1 / step_s)
    return robot_speed(near)


@kernel
def _place_people(near: Proximity, bones: Any, points: Array, step_s: float, joined: bool) -> None:
    """Nothing is swept from where it was last seen, so a capsule that appears has no velocity."""
    for index in range(len(bones)):
        row, a, b = near.actors[index], points[bones[index, 0]], points[bones[index, 1]]
        axis, follows = (read(a, 0), read(b, 0)), joined and row[AT_A] != _AWAY_M
        if math.isnan(a[0] + a[1] + a[2] + b[0] + b[1] + b[2]):
            axis, follows = ((_AWAY_M, 0.0, 0.0), (_AWAY_M, 0.0, 0.0)), False
        move_to(row, axis, 1 / step_s if follows else 0.0)


@entry_kernel
def _trace(
    servo: Servo, near: Proximity, q: Array, velocities: Array, speeds: Array, stops_s: Array
) -> None:
    for index in range(len(q)):
        speeds[index] = _place_arm(servo, near, q[index], velocities[index], _FIRST_STEP_S)
        stops_s[index] = present_stop(servo, speeds[index])[0]


@entry_kernel
def _find(
    servo: Servo,
    near: Proximity,
    bones: Any,
    thresholds: Thresholds,
    robot_kg: float,
    clamps: ClampState,
    surfaces: Table,
    added_stopping_s: float,
    samples: _Samples,
    first: int,
) -> int:
    """Judge samples from `first` until an event finishes, and return the next to be judged."""
    for index in range(first, len(samples.times_s)):
        time_s, joined = samples.times_s[index], samples.steps_s[index] > 0.0
        step_s = samples.steps_s[index] if joined else _FIRST_STEP_S
        if not joined and _finish_all(near, clamps):
            return index
        speed = _place_arm(servo, near, samples.positions[index], samples.velocities[index], step_s)
        _place_people(near, bones, samples.points[index], step_s, joined)
        stop_s, stop_m = present_stop(servo, speed)
        if speed > STILL:
            stop_s, stop_m = stop_s + added_stopping_s, stop_m + speed * added_stopping_s / 2
        now = moment(thresholds, time_s, step_s, robot_kg, speed, stop_s, stop_m)
        forget_gaps(near)  # so that every clearance is exact
        finished = scan(near, now)
        finished |= find_clamps(near, clamps, surfaces, now)[0]
        row = samples.judged[index]
        row.speed, row.protective, row.gap, row.touch = speed, now.protective, math.inf, -1.0
        for part in near.actor_parts:
            if part.clearance < min(row.gap, _AWAY_M / 2):
                row.gap, row.person = part.clearance, part.actor
        for watches in near.watches:
            row.inside |= watches[SEPARATION].open
            for channel in (CONTACT, CUT):
                if watches[channel].open and time_s - watches[channel].start_s < _IMPACT_S:
                    row.touch = max(row.touch, watches[channel].worst)
        if finished:
            return index + 1
    return len(samples.times_s)


@kernel
def _finish_all(near: Proximity, clamps: ClampState) -> bool:
    """End every event, since none may span a gap. True if there was one."""
    finished = False
    for watches in near.watches:
        for channel in range(len(watches)):
            finished |= finish(watches[channel])
    for watch in clamps.watches:
        finished |= finish(watch)
    return finished
