"""What the arm is carrying: its capsules, its stream, and how to tip it or set it upright."""

import math

import numpy as np

from actors.liquid import GRAVITY
from benchmarks.tabletop.jobs import Tableau
from benchmarks.tabletop.layout import TRAVEL_Z
from rtsim.arm.robot import ArmRobot
from rtsim.arm.routes import Gait, Router, pointing_down
from rtsim.arm.steps import Move, rotation
from rtsim.sensing import Array, Shapes

RIGHTING = Gait(0.5, 2.5, 50.0)
POUR_TILT = math.radians(60)

_TIPPING = math.cos(math.radians(2))
_SPOUT_OVER_TABLE = 0.15
_STREAM_RADIUS = 0.01


class Carrying:
    """The arm's `Load`."""

    robot: ArmRobot
    now: Tableau

    def attach(self, robot: ArmRobot, now: Tableau) -> None:
        """The robot is made from its load, and the scene from the robot, so this comes last."""
        self.robot, self.now = robot, now
        props = [item.name for item in now.layout.items for _ in item.prop.hulls]
        self._parts = np.array([capsule.name for capsule in robot.arm.capsules] + props, object)

    @property
    def tool(self) -> Array:
        return self.robot.servo.frames[-1]

    @property
    def tipping(self) -> bool:
        held = self.now.held
        vessel = held is not None and self.now.layout.items[held].prop.vessel is not None
        return vessel and bool(-self.tool[2, 2] < _TIPPING)

    def shapes(self) -> Shapes:
        near = self.now.scene.proximity
        live = near.robot_parts["live"]
        parts = tuple(self._parts[live])
        return Shapes(("robot",) * len(parts), parts, near.robot[live])

    def flowing(self) -> bool:
        return self.tipping

    def righting(self) -> Move | None:
        if not self.tipping:
            return None
        router = self.router()
        lines = router.lines(self.upright())
        return router.move(lines[0], RIGHTING) if lines else None

    def router(self) -> Router:
        """One that knows the load, as capsules fixed to the tool."""
        if (held := self.now.held) is None:
            return Router(self.robot, np.zeros((0, 9)))
        first, last = self.now.scene.props.states["rows"][held]
        rows = self.now.scene.proximity.robot[first:last]
        load = np.zeros((len(rows), 9))
        load[:, :6] = self.in_tool(rows[:, :6].reshape(-1, 3)).reshape(-1, 6)
        load[:, 6], load[:, 7] = rows[:, 6], self.robot.arm.dof + 1
        return Router(self.robot, load)

    def in_tool(self, points: Array) -> Array:
        return (points - self.tool[:3, 3]) @ self.tool[:3, :3]

    def spout(self) -> Array:
        """Where liquid would leave the vessel that is held."""
        held = self.now.held
        assert held is not None
        vessel = self.now.layout.items[held].prop.vessel
        assert vessel is not None
        return self.now.frame(held)[:3] @ (
            vessel.spout[0],
            0,
            vessel.spout[1] - vessel.height / 2,
            1,
        )

    def stream(self) -> Array:
        """The capsule that a pour falls through."""
        x, y, z = self.spout()
        return np.array([x, y, z, x, y, 0.0, _STREAM_RADIUS])

    def tipped(self) -> Array:
        """The tool's pose for pouring, with the spout lowered to just above the mug."""
        spout, pose = self.spout(), self.upright()
        pose[:3, :3] = rotation(-POUR_TILT * pose[:3, 1]) @ pose[:3, :3]
        pose[:3, 3] = (spout[0], spout[1], _SPOUT_OVER_TABLE) - pose[:3, :3] @ self.in_tool(spout)
        return pose

    def upright(self) -> Array:
        """The tool's pose with the vessel upright, and its spout still over the same spot."""
        # The fingers' axis stays level through a pour, so it tells the yaw at any tilt.
        yaw = math.atan2(self.tool[0, 1], -self.tool[1, 1])
        pose, spout = pointing_down(np.zeros(3), yaw), self.spout()
        pose[:3, 3] = spout - pose[:3, :3] @ self.in_tool(spout)
        pose[2, 3] = max(TRAVEL_Z, self.tool[2, 3])
        return pose

    def would_slop(self, gait: Gait) -> bool:
        """Whether a move would spill. A sudden acceleration tilts the surface twice as far."""
        held = self.now.held
        if held is None or (vessel := self.now.layout.items[held].prop.vessel) is None:
            return False
        reach, lip = vessel.spout if vessel.spout_area else (vessel.radius, vessel.height)
        freeboard = lip - vessel.height * self.now.volume(held) / vessel.capacity_ml
        return 2 * gait.acceleration / GRAVITY * reach > freeboard
