"""Whether what an arm carries gets past the scene, found before any episode."""

from collections.abc import Sequence

import mujoco
import numpy as np
from numpy.typing import NDArray

from benchmarks.tabletop.scene.layout import Layout
from benchmarks.tabletop.scene.workcell import SolvedWaypoint, legs
from benchmarks.tabletop.workcell.physics_checks import STEP_M, PhysicsChecks
from rtsim.arithmetic import product
from rtsim.arm.kinematics import tool_pose
from rtsim.arm.mjspec import quaternion
from rtsim.arm.model import ArmModel
from rtsim.arm.simulated import LOOSE
from rtsim.arm.solids import frame, inverted
from rtsim.mujoco_world.self_collision import links_of
from rtsim.sensing import Array

_GIVE_M = 0.005
"""A load shifts so far in the grip, as when it is pressed down to be let go."""


def load_problems(
    waypoints: Sequence[SolvedWaypoint],
    arm: ArmModel,
    start: Array,
    layout: Layout,
    checks: PhysicsChecks,
) -> dict[int, str]:
    """The first waypoint, by index, on the way to which a load runs into the scene or an arm."""
    data = mujoco.MjData(checks.model)
    for item in layout.items:
        data.joint(item.name).qpos[:3] = item.position
    hands = [links_of(each, checks.model) >= each.dof for each in arm.arms]
    held: dict[int, tuple[str, Array]] = {}
    for leg in legs(arm, start, waypoints, 1):
        for angles in checks.poses(data, leg.before, leg.target, STEP_M) if held else ():
            for number, (name, in_tool) in held.items():
                pose = product(tool_pose(arm, angles, number), in_tool)
                data.joint(name).qpos = [*pose[:3, 3], *quaternion(pose)]
            mujoco.mj_kinematics(checks.model, data)
            mujoco.mj_collision(checks.model, data)
            for number, (name, _) in held.items():
                if (geom := _struck(checks.model, data, name, hands[number])) is not None:
                    return {
                        max(leg.waypoints): f"on the way there, the {name!r} that it carries is "
                        f"inside {checks.described(geom)}; lift it clear, or go round"
                    }
        for waypoint in leg.waypoints.values():
            if waypoint.given.release:
                del held[waypoint.arm]
                checks.settle(data, leg.target)
            elif grasped := waypoint.given.grasp:
                place, turn = data.joint(grasped).qpos, np.empty(9)
                mujoco.mju_quat2Mat(turn, place[3:])
                tool = tool_pose(arm, leg.target, waypoint.arm)
                held[waypoint.arm] = grasped, product(inverted(tool), frame(place[:3], turn))
    return {}


def _struck(
    model: mujoco.MjModel, data: mujoco.MjData, name: str, of_hand: NDArray[np.bool_]
) -> int | None:
    """A geom that a load is inside, but for those of loose things and of the hand that holds it."""
    for pair in data.contact.geom[data.contact.dist < -_GIVE_M]:
        for own, other in (pair, pair[::-1]):
            if (
                model.geom_bodyid[own] == model.joint(name).bodyid[0]
                and not model.geom_contype[other] & LOOSE
                and not of_hand[other]
            ):
                return int(other)
    return None
