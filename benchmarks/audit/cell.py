"""What an audit takes from a scenario: the arm, its stops, the fields and the thresholds."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from benchmarks.audit.carried_loads import grasped, with_loads
from benchmarks.tabletop import SUITE, safeguards
from benchmarks.tabletop.scene.fixtures import fixtures
from benchmarks.tabletop.scene.layout import Item, Layout
from benchmarks.tabletop.scene.workcell import Workcell, merged
from benchmarks.tabletop.workcell.loading import find_cell, kept_cell
from benchmarks.tabletop.workcell_settings import CellSettings, WaypointSettings, read_settings
from rtsim.arm.kinematics import sweep
from rtsim.arm.model import ArmModel
from rtsim.arm.stops import StopModel
from rtsim.bodies.surfaces import Table
from rtsim.capsules import GEOMETRY_COLUMNS
from rtsim.errors import InputError, suggest
from rtsim.hazards.monitor import ProximityMonitor
from rtsim.hazards.proximity import CONTACT, CUT
from rtsim.mujoco_world.outlines import Outline, top_edges
from rtsim.safeguards.device import Coverage, Safeguard, StopFacts
from rtsim.scenario import MAX_SCENARIO_BYTES, explain, folded, read_toml
from rtsim.sensing import Array

_SIMULATED = ("task", "actors", "repeat", "payload", "timeout", "decisions")
"""The keys whose place the log takes."""
_LOADS = {"task", "payload"}


@dataclass(frozen=True, eq=False)
class AuditedCell:
    """A scenario with no task and no actors."""

    file: Path
    settings: CellSettings
    workcell: Workcell
    files: Mapping[str, str]
    """Where to read each file that it names."""
    loads: tuple[Item, ...] = ()
    """What the scenario's task grasps. The arm has their capsules."""

    @property
    def arm(self) -> ArmModel:
        return self.workcell.arm

    @property
    def layout(self) -> Layout:
        return self.workcell.furnished

    @property
    def load_kg(self) -> float:
        """The heaviest payload that the scenario names, and the heaviest of `loads`."""
        return self.settings.payload + max((item.prop.full_kg for item in self.loads), default=0.0)

    @property
    def impact_kg(self) -> float:
        """The mass behind an impact."""
        return self.arm.impact_kg + self.load_kg

    @property
    def safeguards(self) -> tuple[Safeguard, ...]:
        return safeguards.described(self.settings, self.layout)

    @property
    def outlines(self) -> list[Outline]:
        """The scenario's own scene and fences. The built-in table is no part of a real cell."""
        return fixtures(self.layout, ()) if self.layout.fixed else top_edges(self.layout.fences)

    @property
    def surfaces(self) -> Table:
        """What of those a person can be clamped against."""
        table = self.layout.table
        return table if self.layout.fixed else table._replace(back=math.inf, front=-math.inf)

    def table_covers(self, extension: float) -> bool:
        """Whether any stopping table has rows for each of its joints at this extension, in %."""
        try:
            safeguards.stops_of(self.settings, self.arm, self.layout, self.files, extension)
        except InputError:
            return False
        return True

    def stops(self) -> StopModel:
        """How the arm is taken to stop."""
        return safeguards.stops_of(self.settings, self.arm, self.layout, self.files)

    def stop_facts(self) -> StopFacts:
        """Where the figures of those stops come from."""
        return safeguards.stop_facts(self.settings, self.workcell, self.files)

    def coverage(self, grow_m: float) -> tuple[Coverage, ...]:
        """What each safeguard sees of its fields, if those are grown by so much."""
        return safeguards.covered(self.settings, self.workcell, grow_m)

    def mark_blades(self, monitor: ProximityMonitor) -> None:
        """Tell a monitor of this arm which of its capsules are sharp."""
        marks = (merged(capsule.marks, self.settings.objects) for capsule in self.arm.capsules)
        monitor.proximity.robot_parts["channel"] = [CUT if m.sharp else CONTACT for m in marks]

    def capsules_at(self, positions: Array) -> Array:
        """The arm's capsules at each row of joint positions, with any gripper wide open."""
        arm = self.arm
        capsules = np.empty((len(positions), len(arm.capsules), GEOMETRY_COLUMNS))
        openings = np.array([member.gripper.opening for member in arm.arms], float)
        for index, q in enumerate(positions):
            sweep(arm.chain, arm.mounts, openings, q, q, capsules[index : index + 1])
        return capsules

    def pose_of(self, frame: str) -> Array:
        """Where a log's frame is: at the robot's fixed link of that name, or else at its origin."""
        return self.arm.arms[0].fixed_frames.get(frame, np.eye(4))

    def joints_in(self, logged: Sequence[str]) -> list[str]:
        """The log's name for each of the arm's joints: its own, or the one that ends in it."""
        return [
            _logged_name(joint.name or f"joint{number}", arm.label, logged)
            for arm in self.arm.arms
            for number, joint in enumerate(arm.joints, start=1)
        ]


def find_scenario(text: str) -> Path:
    """The file that `--scenario` names, which may be a built-in scenario's."""
    file = SUITE.scenarios.get(text) or Path(text).expanduser()
    if file.suffix.lower() != ".toml":
        raise InputError(
            f"--scenario takes a .toml file, not {text!r:.200}; to make one from a robot's "
            "description, run: rtsim check ROBOTFILE"
        )
    return file


def load_cell(file: Path) -> AuditedCell:
    """The cell of a scenario file, which needs no task. Raises `InputError`."""
    data = read_toml(file, "scenario", MAX_SCENARIO_BYTES)
    try:
        settings, workcell, loads = _open(data, lambda each: find_cell(each, file.parent))
        files = dict(workcell.files) | safeguards.check(settings, workcell, file.parent)
    except pydantic.ValidationError as error:
        raise InputError(f"{file}: {explain(error)}") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    places = {key: str(at.resolve()) for key, at in files.items()}
    return AuditedCell(file, settings, workcell, places, loads)


def reopen_cell(file: Path, files: Mapping[str, str]) -> AuditedCell:
    """A cell that was checked, from a run's copies of its files."""
    data = read_toml(file, "scenario", MAX_SCENARIO_BYTES)
    settings, workcell, loads = _open(data, lambda each: kept_cell(each, files))
    return AuditedCell(file, settings, workcell, files, loads)


def _open(
    written: dict[str, Any], workcell_of: Callable[[CellSettings], Workcell]
) -> tuple[CellSettings, Workcell, tuple[Item, ...]]:
    data = {"world": "tabletop"} | folded(written)
    if str(data["world"]).lower() != "tabletop":
        raise InputError(f'only the world "tabletop" can be audited, not {data["world"]!r:.60}')
    # With a task of any kind, the scenario's own checks see its payloads.
    whole = read_settings({"task": [{"joints": [0]}]} | data) if data.keys() & _LOADS else None
    kept = {key: value for key, value in data.items() if key not in _SIMULATED}
    settings = WaypointSettings.model_validate(kept | {"task": []})
    settings = settings.model_copy(update={"payload": whole.most_payload_kg if whole else 0.0})
    if not (whole and any(waypoint.grasp for waypoint in whole.waypoints)):
        return settings, workcell_of(settings), ()
    working = workcell_of(whole)
    return settings, with_loads(workcell_of(settings), settings, working), grasped(working)


def _logged_name(joint: str, arm: str, logged: Sequence[str]) -> str:
    joint = joint.removeprefix(f"{arm}/")
    if joint in logged and not arm:
        return joint
    endings = f"_{joint}", f"/{joint}"
    found = [name for name in logged if name == joint or name.endswith(endings)]
    # A Franka has `finger_joint1` beside its `joint1`.
    found = [name for name in found if "finger" not in name.removesuffix(joint)]
    if len(found := [name for name in found if arm in name]) == 1:
        return found[0]
    whose = f"{joint!r} with the arm's name {arm!r} in it" if arm else repr(joint)
    if found:
        raise InputError(
            f"the joint {whose} could be {' or '.join(map(repr, found[:4]))} in the log; name the "
            "topic of one arm with --joints, or give the robot's joints the log's names"
        )
    raise InputError(f"the log has no joint {whose}; {suggest(joint, logged)}")
