"""How an actor gives way to a robot that it touches, and when it cannot."""

from actors.cast import Bodies, startle
from actors.table import Table, over_table
from rtsim.compiled import kernel
from rtsim.hazards.geometry import nearest, segment
from rtsim.hazards.proximity import Proximity, can_touch
from rtsim.hazards.vectors import Vector, add, mix, read, sub, times, unit, write
from rtsim.sensing import Array

_PASSES = 6
_RESTING = 1e-3
_NO_SLIP = -0.7
"""Pressed more squarely down than this (about 45 degrees), a part on the table cannot slide out."""

_DODGE_M, _DODGE_SPEED = 0.12, 0.1


@kernel
def overlap(row: Array, robot: Array) -> tuple[float, Vector, Vector]:
    """How deep an actor's capsule is in the robot's, the way out, and where on the robot."""
    p, q = segment(row), segment(robot)
    distance, s, t = nearest(p, q)
    on_robot = mix(q[0], q[1], t)
    outward = unit(sub(mix(p[0], p[1], s), on_robot))
    return row[6] + robot[6] - distance, outward, add(on_robot, times(outward, robot[6]))


@kernel
def pinned(table: Table, row: Array, outward: Vector, point: Vector) -> bool:
    """Whether a capsule that the robot presses at `point` is held there by the table."""
    beneath = point[2] + outward[2] * row[6] - row[6]
    return (
        outward[2] < _NO_SLIP
        and over_table(table, point)
        and abs(beneath) < row[6]
        and beneath < _RESTING
    )


@kernel
def give_way(bodies: Bodies, scene: Proximity, table: Table, tick_hz: float) -> None:
    """Push every limb that is inside the robot out of it, but not into the table."""
    for actor in range(len(bodies.actors)):
        first, last = bodies.first_bone[actor], bodies.first_bone[actor + 1]
        least = 1.0
        for index in range(first, last):
            least = min(least, scene.actor_parts[index].gap)
        for _ in range(_PASSES if least < 0.0 else 0):
            moved = False
            for index in range(first, last):
                moved |= _push_out(bodies, scene, table, index, tick_hz)
            if not moved:
                break


@kernel
def react(bodies: Bodies, scene: Proximity, time_s: float, robot_speed: float) -> None:
    """Startle whoever touches the robot, or finds it moving close by."""
    alarming = _DODGE_M if robot_speed > _DODGE_SPEED else 0.0
    for index in range(len(bodies.bones)):
        part = scene.actor_parts[index]
        if part.gap <= alarming:
            _, outward, _ = overlap(bodies.rows[index], scene.robot[part.closest])
            startle(bodies.actors[part.actor], time_s, outward)


@kernel
def _push_out(bodies: Bodies, scene: Proximity, table: Table, index: int, tick_hz: float) -> bool:
    row, bone, moved = bodies.rows[index], bodies.bones[index], False
    for other in range(len(scene.robot)):
        if not can_touch(scene.robot_parts[other], bone.actor):
            continue
        depth, outward, point = overlap(row, scene.robot[other])
        if depth <= 1e-9 or pinned(table, row, outward, point):
            continue
        step = times(outward, depth)
        if over_table(table, point):
            step = (step[0], step[1], max(step[2], -_room_below(bodies, index)))
        _shift(bodies, scene, bone.actor, bone.limbs[0], step, depth, tick_hz)
        if bone.limbs[1] != bone.limbs[0]:
            _shift(bodies, scene, bone.actor, bone.limbs[1], step, depth, tick_hz)
        moved = True
    return moved


@kernel
def _room_below(bodies: Bodies, index: int) -> float:
    """How far the limb of a capsule can go down before any of it meets the table."""
    bone, room = bodies.bones[index], 1e9
    for other in range(bodies.first_bone[bone.actor], bodies.first_bone[bone.actor + 1]):
        if bodies.bones[other].limbs[1] == bone.limbs[1]:
            row = bodies.rows[other]
            room = min(room, min(row[2], row[5]) - row[6])
    return max(room, 0.0)


@kernel
def _shift(
    bodies: Bodies,
    scene: Proximity,
    actor: int,
    limb: int,
    step: Vector,
    far: float,
    tick_hz: float,
) -> None:
    given = bodies.actors[actor].given
    write(given, 3 * limb, add(read(given, 3 * limb), step))
    for index in range(bodies.first_bone[actor], bodies.first_bone[actor + 1]):
        row = bodies.rows[index]
        for end in range(2):
            if bodies.bones[index].limbs[end] == limb:
                write(row, 3 * end, add(read(row, 3 * end), step))
                write(row, 7 + 3 * end, add(read(row, 7 + 3 * end), times(step, tick_hz)))
                scene.actor_parts[index].gap -= far  # so that it is still a lower bound
