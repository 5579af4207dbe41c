"""A recording through pyrealsense2 and an arm through pylibfranka, in one run of the command."""

from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("pyrealsense2")

import rtsim
from benchmarks.stand_ins.franka_server import simulator
from benchmarks.stand_ins.realsense_recording import recording
from rtsim.replay import arm_samples
from tests.hardware.depth.balls import OPTICS, calibration, depth_of
from tests.hardware.realsense.test_runs import journal_of, sightings, verified
from tests.hardware.rig import home
from tests.hardware.test_franka import ARM, BENCH, PLUGINS, TABLE, assert_within_limits
from tests.rtsim.rig import PATIENCE_S, command

pytestmark = pytest.mark.slow

HAND = (0.22, 0.0, 0.13, 0.05)
"""Beside the base, and so as near whichever way the arm has swayed."""


def test_a_seen_hand_stops_a_real_arm_and_a_lost_camera_ends_it(isolated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("table.toml").write_text(TABLE)
    Path("mine.py").write_text(PLUGINS)
    calibration().save(Path("camera.cal"))
    random = np.random.default_rng(0)
    with recording(tmp_path / "film.db3", OPTICS, colour=False) as write:
        for number in range(100):
            write(number, number / 10, depth_of([HAND] * (number >= 50), random), None)
    options = f"--arm={ARM}", "--planner=mine.py:sway", "--gate=separation[lease=2s]", "--yes"
    camera = "--camera=realsense:film.db3[calibration=camera.cal,fenced=all,stale=2s]"
    with simulator(tmp_path, home()) as franky:
        done = command(*BENCH, *options, camera, timeout=5 * PATIENCE_S)
        assert_within_limits(franky.commands())
    run = rtsim.load_run("run")
    assert run.episodes["error"][0] == "the camera is blind: the recording has ended", done.stderr
    speeds = np.abs(arm_samples(journal_of(run)).samples["sent"]).max(axis=1)
    seen = next(entry for entry in sightings(run) if len(entry.input.rows))
    assert speeds[: seen.tick].max() > 0.1 and not speeds[-1000:].any()
    stops = run.gates.filter(verdict="stop")["applied_s"] * 1000
    assert stops.is_between(seen.tick, sightings(run)[-1].tick).any()
    assert run.events["actor"].unique().to_list() == ["real"]
    assert run.episodes["sensing_p50_s"][0] > 0 and verified(run)
