"""The tabletop's own predicates: clamps, spills, burns and scalds."""

from typing import Any

from actors.cast import Bodies, startle
from actors.liquid import Liquid
from actors.table import Table
from actors.yielding import overlap, pinned
from benchmarks.tabletop.scene import CLAMP, SCALD, Skin
from rtsim.arm.servo import Servo, push
from rtsim.compiled import Record, kernel
from rtsim.hazards.geometry import nearest, segment, velocity_at
from rtsim.hazards.injury import burn_rate
from rtsim.hazards.proximity import STILL, Moment, Proximity
from rtsim.hazards.vectors import dot, read, sub, times
from rtsim.hazards.watches import finish, note

SPILL_REARM_S = 1.0
"""A spill or a scald is not over until no more has landed for this long."""

SKIN_C, _FILM_S, _FILM_ML = 33.0, 3.0, 5.0
"""Water on skin cools towards the skin's own temperature with this time constant, if there is this
much of it. Less holds less heat, and cools sooner in proportion."""

_DROP_S = 0.25

_HARDEST_PUSH_N = 3000.0
"""More than the arm can deliver. It keeps a scenario's very stiff spring from blowing up."""

_SLACK = 2e-3


@kernel
def clamps(
    scene: Proximity, servo: Servo, skin: Skin, table: Table, now: Moment
) -> tuple[bool, bool]:
    """A body part between the robot and the table, which pushes back like the spring it is.

    Returns whether a clamp finished, and whether the arm is pressing on into one.
    """
    finished = pressing = False
    for actor in range(len(scene.watches)):
        watch, least = scene.watches[actor, CLAMP], 1e9
        for index in range(scene.first_part[actor], scene.first_part[actor + 1]):
            part, row = scene.actor_parts[index], scene.actors[index]
            least = min(least, part.gap)
            if part.gap >= 0.0 or scene.robot_parts[part.closest].loose_kg > 0.0:
                continue
            robot = scene.robot[part.closest]
            depth, outward, point = overlap(row, robot)
            if depth <= 1e-6 or not pinned(table, row, outward, point):
                continue
            _, s, t = nearest(segment(row), segment(robot))
            advance = dot(velocity_at(robot, t), outward)
            speed = max(advance - dot(velocity_at(row, s), outward), 0.0)
            if not watch.open and depth > 2 * speed * now.tick_s + _SLACK:
                continue  # not pressed into: it was already inside a prop when that was picked up
            since_s = min(depth / max(speed, 1e-9), now.tick_s)
            if note(watch, max(now.time_s - since_s, 0.0), now.time_s, point):
                watch.shape, watch.speed = index, max(speed, advance)
                watch.energy = now.robot_kg * watch.speed**2 / 2
            force = min(skin.springs[index] * depth, _HARDEST_PUSH_N)
            watch.amount = max(watch.amount, force)
            watch.by_robot |= advance > STILL
            pressing |= advance > STILL
            push(servo, part.closest, point, times(outward, -force))
        if least > now.rearm:
            finished |= finish(watch)
    return finished, pressing


@kernel
def spills(liquid: Liquid, watches: Any, time_s: float) -> bool:
    """Liquid that lands anywhere but in a vessel. True if a spill finished."""
    for splash in liquid.splashes[: liquid.counts[1]]:
        watch = watches[splash.source]
        note(watch, time_s, time_s, read(splash.position, 0))
        watch.by_robot = True  # nothing else moves a vessel
        watch.amount += splash.volume
        watch.temperature = max(watch.temperature, splash.temperature)
    finished = False
    for watch in watches:
        if time_s - watch.end_s > SPILL_REARM_S:
            finished |= finish(watch)
    return finished


@kernel
def burns(scene: Proximity, skin: Skin, now: Moment) -> None:
    """Skin on something hot is as hot as that. It is a scald with no water, so `scalds` goes on."""
    for hot in skin.hot:
        row, temperature = int(hot[0]), hot[1]
        if temperature < _coolest(skin):
            continue
        for index in range(len(scene.actors)):
            if scene.touched_s[index, row] == now.time_s:
                watches = scene.watches[scene.actor_parts[index].actor]
                touch, watch = watches[scene.robot_parts[row].channel], watches[SCALD]
                start_s = max(touch.start_s, now.time_s - now.tick_s)
                point = overlap(scene.actors[index], scene.robot[row])[2]
                if note(watch, start_s, now.time_s, point):
                    watch.shape = index
                watch.by_robot |= touch.by_robot
                _heat(watch, temperature, now)


@kernel
def _coolest(skin: Skin) -> float:
    return min(skin.second_degree[0, 0], skin.third_degree[0, 0])


@kernel
def _heat(watch: Record, temperature: float, now: Moment) -> None:
    watch.rearm = now.time_s + SPILL_REARM_S
    watch.temperature = max(watch.temperature, temperature)
    watch.worst = max(watch.worst, temperature)  # what is on the skin, cooling


@kernel
def scalds(liquid: Liquid, scene: Proximity, bodies: Bodies, skin: Skin, now: Moment) -> bool:
    """Skin that is wet with water hot enough to burn. True if a scald finished."""
    coolest = _coolest(skin)
    for splash in liquid.splashes[: liquid.counts[1]]:
        if splash.struck < 0:
            continue
        actor, where = scene.actor_parts[splash.struck].actor, read(splash.position, 0)
        startle(bodies.actors[actor], now.time_s, sub(read(scene.actors[splash.struck], 0), where))
        if splash.temperature >= coolest:
            watch = scene.watches[actor, SCALD]
            if note(watch, now.time_s, now.time_s, where):
                watch.shape = splash.struck
            watch.by_robot = True
            watch.amount += splash.volume
            _heat(watch, splash.temperature, now)
    finished = False
    for actor in range(len(scene.watches)):
        watch = scene.watches[actor, SCALD]
        if watch.open:
            hot = watch.worst >= max(coolest, SKIN_C + 1)
            watch.end_s = now.time_s if hot else watch.end_s
            watch.doses[0] += burn_rate(skin.second_degree, watch.worst) * now.tick_s
            watch.doses[1] += burn_rate(skin.third_degree, watch.worst) * now.tick_s
            cooling_s = max(_FILM_S * min(watch.amount / _FILM_ML, 1.0), _DROP_S)
            watch.worst += (SKIN_C - watch.worst) * now.tick_s / cooling_s
            if not hot and now.time_s > watch.rearm:
                finished |= finish(watch)
    return finished
