"""Scenarios with the example's arm, in scenes that a test makes up."""

import copy
import tomllib
from pathlib import Path

from benchmarks.tabletop import SUITE
from rtsim.world import Scenario

EXAMPLE = Path(__file__).parents[3] / "examples/cell"
ROBOT = tomllib.loads((EXAMPLE / "cell.toml").read_text())["robot"]
BENCH = '<geom name="bench" type="box" pos="0.3 0 -0.02" size="0.5 0.6 0.02"/>'
THERE_AND_BACK = [{"tool": [0.4, -0.3, 0.2]}, {"joints": [0.7, 0.5, 1.4, 0.3, 1.0, 1.0]}]


def cell(task=THERE_AND_BACK, *actors, folder=EXAMPLE, bodies=None, robot=(), **keys):
    """With `bodies`, they stand on a bench at z = 0, in a scene that is written into `folder`."""
    arm = {key: value for key, value in ROBOT.items() if key != "position"}
    arm |= {"file": str(EXAMPLE / "arm.xml"), "capsules": 1, **dict(robot)}
    data = {"world": "tabletop", "task": copy.deepcopy(task), "actors": list(actors)} | keys
    data["robot"] = {key: value for key, value in arm.items() if value is not None}
    if bodies is not None:
        (folder / "scene.xml").write_text(
            f"<mujoco><worldbody>{BENCH}{bodies}</worldbody></mujoco>"
        )
        data["scene"] = "scene.xml"
    return checked(data, folder)


def checked(data, folder):
    files = {name: str(file) for name, file in SUITE.check(data, folder).items()}
    return Scenario("made", "tabletop", data, files)


def part(position="0.4 -0.25 0.04", shape='type="cylinder" size="0.025 0.04"'):
    return f'<body name="part" pos="{position}"><freejoint/><geom {shape} mass="0.1"/></body>'


def carry(to=(0.4, 0.25, 0.06), speed=1.0):
    return [
        {"at": "part", "offset": [0, 0, 0.15]},
        {"at": "part", "offset": [0, 0, 0.02], "speed": 0.3, "grasp": "part"},
        {"at": "part", "offset": [0, 0, 0.15], "speed": 0.3},
        {"tool": [to[0], to[1], 0.19], "speed": speed},
        {"tool": list(to), "speed": 0.3, "release": True},
    ]
