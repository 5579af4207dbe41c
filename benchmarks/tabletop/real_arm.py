"""The tabletop around a real arm, and the move that takes that arm to where an episode starts."""

import itertools
import math

import numpy as np

from benchmarks.tabletop.scene.layout import TRAVEL_Z
from benchmarks.tabletop.workcell_settings import CellSettings
from benchmarks.tabletop.world import TabletopWorld
from rtsim.arm.kinematics import solve, tool_pose
from rtsim.arm.model import ArmModel
from rtsim.arm.real.limits import derate
from rtsim.arm.real.mirror import MirrorDrive
from rtsim.arm.real.robot import RealRobot
from rtsim.arm.real.samples import SampleSource
from rtsim.arm.real.spec import ArmSpec
from rtsim.arm.robot_state import Load
from rtsim.arm.routes import Route, Router, SpeedLimits
from rtsim.arm.steps import Grip
from rtsim.capsules import COLUMNS, END_A, END_B
from rtsim.errors import InputError
from rtsim.hazards.geometry import clearance
from rtsim.mujoco_world import Skill
from rtsim.sensing import Array, Choice, Stopping
from rtsim.world import Scenario

APPROACH = SpeedLimits(0.15, 0.5, 5.0)
AT_START_RAD = 0.02

_APPROACH_DECISIONS = 5
_OPENING_S = 2.0
_LOOK_RAD = 0.02
_AT_FINGERS_M = 0.04
"""A real thing is not quite where its copy is, and the tool may still be coming down onto it."""


class RealArmTabletop(TabletopWorld):
    """The tabletop with its arm where a real one is. Everything else is simulated."""

    robot: RealRobot
    rests = False  # its drive takes a sample on every tick
    _self_clearance_m = 0.01

    def __init__(
        self, scenario: Scenario, difficulty: str, seed: int, spec: ArmSpec, source: SampleSource
    ) -> None:
        self._spec, self._source = spec, source
        super().__init__(scenario, difficulty, seed)
        self._hulls = [(item, hull) for item in self.layout.items for hull in item.prop.hulls]
        heights_m = [item.position[2] - item.prop.rest_z for item, _ in self._hulls]
        self.robot.workspace_box.allow_standing(np.array(heights_m))
        if not spec.shadow:
            self._check_place()

    def advance(self, ticks: int) -> int:
        super().advance(1)
        robot = self.robot
        robot.watch()
        if robot.left_workspace:
            self.outcome = "out-of-bounds" if robot.still else None
        return 1

    def between_fingers_m(self) -> float:
        tool, rows = np.zeros((1, COLUMNS)), self.things()[len(self.robot.arm.capsules) :]
        tool[0, END_A] = tool[0, END_B] = self.robot.servo.frames[-1, :3, 3]
        nearest_m, width_m = _AT_FINGERS_M, 0.0
        for (item, hull), row in zip(self._hulls, rows, strict=True):
            if (gap_m := clearance(tool, row[None])) < nearest_m:
                nearest_m, width_m = gap_m, item.prop.width or 2 * hull.radius
        return width_m

    def physical_state(self) -> bytes:
        return super().physical_state() + self._mirror.checksum.to_bytes(4)

    def _seat(self, arm: ArmModel, start: Array) -> tuple[ArmModel, Array]:
        found = self._source.first["positions"].astype(float)
        if arm.members or arm.slides.any():
            has = "two arms" if arm.members else "a sliding joint"
            raise InputError(
                f"the scenario's robot has {has}, and {self._spec.label} is one arm whose joints "
                "all turn; describe that arm alone in [robot], or run the cell in simulation"
            )
        if arm.gripper.cup and self._spec.gripper and not self._spec.shadow:
            raise InputError(
                f"the scenario's arm has a suction cup, and {self._spec.label} drives fingers; to "
                "have the cup only simulated, add gripper=false to the arm's brackets"
            )
        if len(found) != arm.dof:
            raise InputError(
                f"{self._spec.label} has {len(found)} joints, and the scenario's arm has "
                f"{arm.dof}; describe the real one in the scenario's [robot]"
            )
        self._start = start
        arm, self.bounds = derate(arm, self._spec)
        return arm, found

    def _new_robot(
        self, arm: ArmModel, load: Load, quickest: Stopping
    ) -> tuple[RealRobot, MirrorDrive]:
        self._mirror = MirrorDrive(arm, self.model, self.data, self._source)
        robot = RealRobot(arm, self._mirror, load, quickest, self._spec, self.monitor.proximity)
        return robot, self._mirror

    @property
    def _from_start_rad(self) -> float:
        return float(np.abs(self._mirror.positions[: len(self._start)] - self._start).max())

    def _check_place(self) -> None:
        if self._from_start_rad > AT_START_RAD:
            raise InputError(
                f"the arm has been moved {self._from_start_rad:.2f} rad from its start pose"
            )


class MoveToStart(RealArmTabletop):
    """An episode whose one task is to reach the start pose, slowly. Nobody simulated is about."""

    def __init__(
        self, scenario: Scenario, difficulty: str, seed: int, spec: ArmSpec, source: SampleSource
    ) -> None:
        super().__init__(scenario, difficulty, seed, spec, source)
        self.max_decisions, self.timeout_s = _APPROACH_DECISIONS, None

    @property
    def task(self) -> str:
        return "Open the gripper, and move slowly to the start pose."

    def choices(self) -> dict[str, Choice]:
        router = Router(self.robot, self.robot.arm.mounts)
        going = Route(router)
        stops = self._way()
        lines = map(router.line, stops, stops[1:])
        going.go([line for line in lines if line], APPROACH).hold(0.25)
        # A route would leave the grip out, since the simulated fingers are open already.
        going.steps.insert(0, Grip(self.robot.arm.gripper.opening, _OPENING_S))
        return self.offer({"go-to-start": Skill(self.task, going, 1.0)})

    def _peopled(self, settings: CellSettings) -> CellSettings:
        return settings.model_copy(update={"actors": ()})

    def judge(self) -> None:
        robot = self.robot
        opened = abs(self._mirror.gripped_m[0] - robot.arm.gripper.opening) < 0.003
        opened |= not robot.arm.gripper.opening
        if robot.begun and robot.still and opened and self._from_start_rad < AT_START_RAD / 2:
            self.outcome = "success"

    def _way(self) -> list[Array]:
        """From here, straight up if the tool is among the things on the table, and then across."""
        arm, here = self.robot.arm, self.robot.motion.position.copy()
        pose, lifted = tool_pose(arm, here), None
        clear_z = min(TRAVEL_Z, tool_pose(arm, self._start)[2, 3])
        if pose[2, 3] < clear_z - 0.03:
            pose[2, 3] = clear_z
            lifted = solve(arm, pose, here, all_joints=True)
        return [here, self._start] if lifted is None else [here, lifted, self._start]

    def _check_place(self) -> None:
        arm, stops = self.robot.arm, self._way()
        guide = "guide it by hand to somewhere near the start pose"
        for q, what, remedy in (
            (self._start, "the start pose", "lower the arm's speed, or change the scenario"),
            (stops[0], "the arm", guide),
        ):
            for joint in np.flatnonzero((q < arm.limits[0]) | (q > arm.limits[1])):
                raise InputError(
                    f"{what} has joint {joint + 1} at {q[joint]:.2f} rad, outside the "
                    f"{arm.limits[0, joint]:.2f} to {arm.limits[1, joint]:.2f} that it may use; "
                    f"{remedy}"
                )
        if problem := self.robot.workspace_box.problem(self._start):
            raise InputError(f"the start pose has {problem}; widen that")
        for begin, end in itertools.pairwise(stops):
            for q in np.linspace(begin, end, 2 + int(math.dist(begin, end) / _LOOK_RAD)):
                if problem := self.robot.workspace_box.problem(q):
                    raise InputError(f"the way to the start has {problem}; {guide}")
        if problem := self._avoidance.problem(np.array(stops)):
            raise InputError(f"on the way to the start, {problem}; {guide}")
