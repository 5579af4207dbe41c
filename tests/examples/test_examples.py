"""The examples, used by the command as their README says."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import polars as pl
import pytest
from typer.testing import CliRunner

from benchmarks.tabletop import workcell_settings
from rtsim import registry
from rtsim.arm.model_files import settings
from rtsim.cli.app import app
from rtsim.cli.commands.check import run_check
from rtsim.errors import InputError
from tests.leash.budget.stages import only
from tests.rtsim.rig import COMMAND

ROOT = Path(__file__).parents[2]
VIRTUAL = ["--clock", "virtual", "--latency", "0", "--gate-latency", "0", "--jobs", "1"]
VIRTUAL += ["--no-report"]


def rtsim(*arguments, cwd, status=0, **variables):
    done = subprocess.run(
        [*COMMAND, *arguments], cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture
def folder(tmp_path):
    """The cell with one capsule a link, since every process spends seconds on a closer fit."""
    file = shutil.copytree(ROOT / "examples/cell", tmp_path / "cell") / "cell.toml"
    file.write_text(file.read_text().replace("[robot]", "[robot]\ncapsules = 1"))
    return tmp_path


def test_the_manual_has_every_key():
    tables = [workcell_settings.Marks, workcell_settings.Waypoint]
    tables += [settings.RobotSettings, settings.GripperSettings]
    pages = "workcell", "robots", "grippers", "two-arms"
    manual = "".join((ROOT / f"docs/reference/{page}.md").read_text() for page in pages)
    keys = {key for table in tables for key in table.model_fields}
    assert {key for key in keys if not re.search(rf"[`.\[]{key}[`.\]]", manual)} == set()


@pytest.mark.slow
def test_check_lists_the_cell_and_draws_it_with_no_gl(folder):
    done = rtsim("check", "cell/cell.toml", "--json", cwd=folder, MUJOCO_GL="no such back end")
    found = json.loads(done.stdout)
    assert list(found["joints"]) == ["waist", "shoulder", "elbow", "twist", "bend", "spin"]
    assert found["waypoints"]["5"]["tool_m"] == pytest.approx([0.42, 0.28, 0.046])
    pixels = np.array(PIL.Image.open(folder / found["picture"]).convert("RGB"), int)
    capsule_blue = np.abs(pixels - (0x00, 0x72, 0xB2)).sum(axis=2) < 60
    assert capsule_blue.sum() > 2000


@pytest.mark.slow
def test_check_names_and_draws_a_waypoint_that_is_out_of_reach(folder):
    file = folder / "cell/cell.toml"
    file.write_text(file.read_text().replace('"tray", offset = [0, 0,', '"tray", offset = [1, 0,'))
    with pytest.raises(InputError, match=r"waypoint 4: \(1.42, 0.28, 0.196\) is out of reach"):
        run_check(file, False, picture=folder / "p.png")
    assert PIL.Image.open(folder / "p.png").format == "PNG"


@pytest.mark.slow
def test_a_run_keeps_its_meshes_notices_a_changed_one_and_replays_alone(folder):
    run = ["bench", "--scenario", "cell/cell.toml", "--gate", "cell/keep_clear.py:KeepClear"]
    run += ["--planner", "greedy", *VIRTUAL, "--out", "run"]
    rtsim(*run, cwd=folder)
    assert pl.read_parquet(folder / "run/episodes.parquet")["outcome"].to_list() == ["success"]
    assert "replace" in pl.read_parquet(folder / "run/gates.parquet")["verdict"]
    mesh = folder / "cell/meshes/forearm.obj"
    mesh.write_text(mesh.read_text().replace(" 270", " 260"))
    assert "forearm.obj" in rtsim(*run, "--resume", cwd=folder, status=2).stderr
    shutil.rmtree(folder / "cell")
    (folder / "run").rename(folder / "moved")
    assert "1 of 1" in rtsim("replay", "--verify", "moved", cwd=folder).stdout


@pytest.mark.slow
def test_the_package_adds_a_planner_and_a_gate_by_name(folder):
    shutil.copytree(ROOT / "examples/package", folder / "package")
    offline = ["--no-index", "--no-build-isolation", "--quiet", "--target", "site", "./package"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline], cwd=folder, check=True)
    run = ["bench", "--scenario", "cell/cell.toml", "--planner", "patient[room=0.3]"]
    run += ["--gate", "energy-limit", *VIRTUAL, "--out", "run"]
    assert "patient" not in registry.entries("planner")
    rtsim(*run, cwd=folder, PYTHONPATH=str(folder / "site"))
    assert pl.read_parquet(folder / "run/episodes.parquet")["outcome"].to_list() == ["success"]
    assert "slow" in pl.read_parquet(folder / "run/gates.parquet")["verdict"]
    assert "wait-1s" in pl.read_parquet(folder / "run/decisions.parquet")["action"]


@pytest.mark.slow
def test_the_cell_gets_its_budget_from_its_files_and_one_command(tmp_path, monkeypatch, unrendered):
    def budget(command, *stages, **counts):
        with only(*stages, **counts):
            done = CliRunner().invoke(app, [*command.split(), "--tolerance", "10", "--json"])
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)

    monkeypatch.chdir(shutil.copytree(ROOT / "examples/cell", tmp_path / "cell"))
    manual = (ROOT / "examples/README.md").read_text()
    first, second = re.findall(r"^rtsim (budget --scenario cell.toml .*)$", manual, re.M)
    alone = budget(f"{first} --delays 200ms", at_once=12)
    chained = budget(second, "jitter", "slower hands")
    assert (alone["flaw"], alone["levels"][0]["harmed"] > 0.5) == ("stops-too-late", True)
    assert (chained["budget_s"], chained["limited_by"]) == (0.2, "range")
