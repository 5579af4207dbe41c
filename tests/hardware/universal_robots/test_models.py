"""Telling whether a scenario's arm is the UR that answers."""

import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.tabletop.workcell.robots import read_robots
from hardware.universal_robots.driver import UniversalRobot
from hardware.universal_robots.models import MODELS, check_axes
from rtsim import InputError
from rtsim.arm.model_files.settings import RobotSettings
from rtsim.arm.model_files.sources import Sources
from tests.hardware.universal_robots.rig import START, UR5E, broken_limits
from tests.rtsim.arm.test_published_robots import URDFS


def arm_of(path: Path, **settings):
    rates = {"speed": 1, "acceleration": 5, "capsules": 1}
    robot = RobotSettings(file=str(path), tool="tool0", **rates | settings)
    return read_robots([robot], None, (), Sources(path.parent)).arm


def test_a_ur5e_is_only_that_wherever_its_base_and_tool_are(tmp_path):
    moved = UR5E.read_text().replace('euler="0 0 180"', 'pos="0.3 -1 0.8" euler="30 0 40"')
    (path := tmp_path / "arm.xml").write_text(moved)
    arm = arm_of(path, tool_offset=(0, 0.05, 0.2))
    check_axes(arm, 5)
    for other in MODELS.keys() - {5}:
        with pytest.raises(InputError, match=rf'is a UR{other}e?, .* ur_type = "ur{other}'):
            check_axes(arm, other)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('name="elbow"', 'name="elbow" axis="0 0 -1"', "joint 3 is 0 mm and 180 degrees"),
        ('"upper_arm" euler="90 0 0"', '"upper_arm" euler="90 0 90"', "joint 3 is 601 mm"),
        ('"upper_arm" euler="90 0 0"', '"upper_arm"', "joint 2 is 0 mm and 90 degrees"),
    ],
)
def test_a_joint_with_another_sense_zero_or_axis_is_refused(tmp_path, old, new, words):
    (path := tmp_path / "arm.xml").write_text(UR5E.read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        check_axes(arm_of(path), 5)


@pytest.mark.slow
def test_the_published_ur5_of_the_cb3_is_no_ur5e():
    with pytest.raises(InputError, match="joint 5 is 24 mm and 0 degrees"):
        check_axes(arm_of(URDFS / "ur_description/urdf/ur5_robot.urdf"), 5)


def test_the_checker_notices_each_limit():
    commands = {"positions": np.array([START + 2]), "velocities": np.full((1, 6), 0.3)}
    assert broken_limits(commands, 0.1) == ["position", "speed", "acceleration"]


def test_a_missing_library_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "dashboard_client", None)
    with pytest.raises(InputError, match=r'pip install -e "\.\[hardware\]"'):
        UniversalRobot("127.0.0.1")
