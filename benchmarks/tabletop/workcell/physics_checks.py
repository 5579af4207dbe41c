"""Trying a workcell in its physics before any episode: what falls, hits, or is too weak."""

import math
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from actors.liquid import GRAVITY
from benchmarks.tabletop.scene.layout import Item, Layout
from benchmarks.tabletop.scene.physics import build_model
from rtsim.arithmetic import inner, product
from rtsim.arm.model import ArmModel
from rtsim.arm.simulated import FIXED, LOOSE, opened, prefix_of, servo_slots, slots
from rtsim.errors import InputError
from rtsim.mujoco_world.model import TICK_HZ
from rtsim.mujoco_world.self_collision import SelfCollision
from rtsim.sensing import Array

_SETTLING_S, _SETTLING_M, _SETTLING_RAD = 1.0, 0.03, 0.05
_GRAZE_M = 0.001
STEP_M = 0.01
"""The most that any part of an arm moves between two poses that are checked for collisions."""


class PhysicsChecks:
    """A workcell's MuJoCo model, for checking that its props rest and that its arm can move."""

    def __init__(self, arm: ArmModel, layout: Layout) -> None:
        self._arm, self._layout = arm, layout
        self.model = build_model(arm, layout)
        self.model.opt.enableflags = 0  # a sleeping body has no contacts
        self._data, self._slots = mujoco.MjData(self.model), slots(arm, self.model)
        self._members: dict[int, PhysicsChecks] = {}
        self._links = [SelfCollision(member, self.model) for member in arm.arms]

    def alone(self, arm: int) -> "PhysicsChecks":
        """The checks of one of the arms, with no other there."""
        if self._arm.members and arm not in self._members:
            self._members[arm] = PhysicsChecks(self._arm.members[arm], self._layout)
        return self._members.get(arm, self)

    def settled(self, start: Array) -> list[Item]:
        """The loose things, where they come to rest with the arm at `start`."""
        data, items = mujoco.MjData(self.model), []
        self.settle(data, start)
        for item in self._layout.items:
            pose = data.joint(item.name).qpos
            moved, turned = math.dist(pose[:3], item.position), 2 * math.acos(min(abs(pose[3]), 1))
            if not (moved < _SETTLING_M and turned < _SETTLING_RAD):
                raise InputError(
                    f"scene: {item.name!r} does not stay where it is put: it moves {moved:.2f} m "
                    f"and turns {math.degrees(turned):.0f}° in the first second; stand it on "
                    "something, or take its free joint away"
                )
            items.append(item._replace(position=pose[:3].copy()))
        return items

    def settle(self, data: Any, angles: Array) -> None:
        """Let the loose things in `data` come to rest, with the arm at `angles` and open."""
        servos = servo_slots(self._arm, self.model)[: len(self._slots)]
        data.qpos[self._slots] = data.ctrl[servos] = opened(self._arm, angles)
        mujoco.mj_step(self.model, data, round(_SETTLING_S * TICK_HZ) if self._layout.items else 1)

    def collision(self, start: Array, end: Array, *, with_itself: bool = True) -> str | None:
        """The first collision on the way, fingers open, with anything fixed or with an arm."""
        model, data = self.model, self._data
        for _ in self.poses(data, start, end, STEP_M):
            mujoco.mj_collision(model, data)
            for pair in data.contact.geom[data.contact.dist < -_GRAZE_M]:
                own, other = sorted(pair, key=lambda geom: model.geom_contype[geom] == FIXED)
                if not (model.geom_contype[pair] & LOOSE).any():
                    return f"{self._name(own)!r} is inside {self.described(other)}"
            for links in self._links if with_itself else ():
                if found := links.first(data):
                    one, other_one = map(self._name, found)
                    return f"the arm runs into itself: {one!r} is inside {other_one!r}"
        return None

    def described(self, geom: int) -> str:
        """A geom's name for a message, which says that a mesh collides as its hull."""
        hull = "the convex hull of " if self.model.geom_dataid[geom] >= 0 else ""
        return f"{hull}{self._name(geom)!r}"

    def check_strength(
        self, start: Array, end: Array, load_kg: float, tabled: Array | None = None
    ) -> None:
        """Refuse a joint too weak to brake at its stated acceleration, which stops depend on.

        `tabled` are the signed accelerations of one stop by a table, to try in place of the limits.
        """
        arm, model, data = self._arm, self.model, self._data
        jacobian, unit, column = np.empty((3, model.nv)), np.eye(model.nv), np.empty(model.nv)
        most: Any = 0.0
        for _ in self.poses(data, start, end, 10 * STEP_M):
            mujoco.mj_forward(model, data)
            mujoco.mj_jacBody(model, data, jacobian, None, model.body(f"{prefix_of(arm)}tool").id)
            weight = data.qfrc_bias + load_kg * GRAVITY * jacobian[2]
            needed, signed = np.abs(weight), weight
            for index, acceleration in enumerate(arm.limits[3] if tabled is None else tabled):
                mujoco.mj_mulM(model, data, column, unit[index])
                load = load_kg * product(jacobian[:, index], jacobian)
                needed += np.abs(column + load) * acceleration
                signed = signed + (column + load) * acceleration
            most = np.maximum(most, needed if tabled is None else np.abs(signed))
        carried = f", with {load_kg:g} kg at the tool," if load_kg else ""
        key = "robot.acceleration" if tabled is None else "stopping.file"
        for number, (joint, torque) in enumerate(zip(arm.joints, most, strict=False), start=1):
            if torque > joint.torque:
                name, unit_name = prefix_of(arm) + joint.name, "N" if joint.slides else "N m"
                raise InputError(
                    f"{key}: joint {name or number!r} has {joint.torque:.3g} {unit_name}, but "
                    f"needs {torque:.3g} to bear the arm's weight{carried} and brake at the "
                    "accelerations given; lower those, or raise robot.torque"
                )

    def poses(self, data: Any, start: Array, end: Array, step_m: float) -> Iterator[Array]:
        """Put the arm in `data` at each pose of a straight move, and give its joints' angles."""
        steps = math.ceil(inner(np.abs(end - start), self._arm.levers) / step_m)
        for angles in np.linspace(start, end, steps + 1):
            data.qpos[self._slots] = opened(self._arm, angles)
            mujoco.mj_kinematics(self.model, data)
            yield angles

    def _name(self, geom: int) -> str:
        return self.model.geom(geom).name.rsplit("#", 1)[0] or "a finger"
