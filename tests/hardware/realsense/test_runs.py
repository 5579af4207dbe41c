"""MuJoCo's frames of Franka's meshes, through pyrealsense2 as recordings, into whole runs."""

import json
import os
import subprocess
import sys
import threading
import time

import msgspec
import numpy as np
import PIL.Image
import psutil
import pytest

import rtsim
from leash.budget.needless_vetoes import count_stops
from rtsim.camera.gl import find_backend
from rtsim.episode.inputs import Sighting
from rtsim.episode.journal_entries import Applied
from rtsim.record.folder import journal_path
from rtsim.record.journal import read_journal
from rtsim.replay import verify
from rtsim.wire.codec import encode
from tests.hardware.realsense.script import FROZEN_FROM, POSE, SWEEP

pytest.importorskip("pyrealsense2")
pytestmark = pytest.mark.slow

ALLOW = "from leash import Verdict\nclass Allow:\n    monitor = lambda *_: Verdict.allow()\n"


def python(*arguments, **environment):
    command = [sys.executable, "-m", *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Lab:
    def __init__(self, folder):
        self.folder = folder
        python("tests.hardware.realsense.filmed", folder, MUJOCO_GL=find_backend())
        options = "--camera", self.camera("tour"), "--out", folder / "toured", "--json"
        self.calibrated = json.loads(python("rtsim", "calibrate", *options))

    def camera(self, take, *settings):
        settings = ",".join([f"calibration={self.folder}/camera.cal", "fenced=all", *settings])
        return f"realsense:{self.folder}/{take}.db3[{settings}]"

    def bench(self, out, take, *settings, **options):
        usual = {"scenario": self.folder / "sweep.toml", "planner": "greedy", "clock": "virtual"}
        camera = self.camera(take, *settings)
        return rtsim.bench(camera=camera, latency=0, out=out, jobs=1, **usual | options)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("lab"))


def journal_of(run):
    return read_journal(journal_path(run.path, run.episodes["episode"][0]))


def sightings(run):
    inputs = (e for e in journal_of(run).entries if isinstance(e, Applied))
    return [entry for entry in inputs if isinstance(entry.input, Sighting)]


def verified(run):
    return verify(run.path, *run.episodes.select("episode", "digest").row(0)).matches


def last_motion_s(run):
    poses = run.poses(run.episodes["episode"][0])
    arm = poses.capsules[:, [role == "robot" for role in poses.roles]]
    return poses.times_s[1:][np.abs(np.diff(arm, axis=0)).max(axis=(1, 2)) > 1e-3].max()


def test_calibration_recovers_the_pose_within_5_mm_and_half_a_degree(lab):
    found = np.array(lab.calibrated["pose"])
    assert np.linalg.norm(found[:3, 3] - POSE[:3, 3]) < 0.005
    assert np.degrees(np.arccos((np.trace(found[:3, :3].T @ POSE[:3, :3]) - 1) / 2)) < 0.5


def test_the_moving_arm_alone_raises_no_alarm(lab, tmp_path):
    run = lab.bench(tmp_path, "sweep", "latency=0")
    seen = [entry.input for entry in sightings(run)]
    assert [sighting.frame for sighting in seen] == list(range(60))
    assert not any(len(sighting.rows) or sighting.blind for sighting in seen)
    assert run.events.is_empty() and last_motion_s(run) > 1.8


def test_a_real_hand_that_meets_the_arm_is_an_event_that_replays_with_no_camera(lab, tmp_path):
    run = lab.bench(tmp_path / "real", "visited", "latency=0")
    options = {"planner": "greedy", "clock": "virtual", "latency": 0, "out": tmp_path / "twin"}
    twin = rtsim.bench(scenario=lab.folder / "visited.toml", **options)
    real, true = (each.events.filter(kind="contact").row(0, named=True) for each in (run, twin))
    assert real["actor"] == "real"
    margin_m = json.loads(run.episodes["measures"][0])["camera_margin_m"]
    # The base is 1.9 m deep in the picture. There a rod on the table must stand out of 27 mm of
    # scatter by 1.7 cells of 10 mm. That is over ISO 13855's 40 mm, so C is an arm's length.
    assert margin_m == pytest.approx(0.85 + 0.15, abs=0.001)
    # What comes within 4 cm may count as touching, and is found in the nearest frame.
    assert 0 <= true["start_s"] - real["start_s"] <= 0.04 / true["speed_m_s"] + 1 / 60
    assert real["speed_m_s"] == pytest.approx(true["speed_m_s"], rel=0.3)
    (lab.folder / "camera.cal").rename(away := tmp_path / "away")
    try:
        assert verified(run)
    finally:
        away.rename(lab.folder / "camera.cal")
    entry = next(entry for entry in sightings(run) if len(entry.input.rows))
    altered = msgspec.structs.replace(entry.input, rows=entry.input.rows + np.float32(1e-4))
    file = journal_path(run.path, run.episodes["episode"][0])
    file.write_bytes(file.read_bytes().replace(encode(entry.input), encode(altered)))
    assert not verified(run)


def test_a_frozen_camera_stops_the_arm_under_a_gate_that_allows_everything(lab, tmp_path):
    (gate := tmp_path / "allow.py").write_text(ALLOW)
    options = {"gate": f"{gate}:Allow[lease=150ms]", "gate_latency": 0}
    # The recording's arm sets off at once, and the gated one only with its first frame.
    run = lab.bench(tmp_path / "run", "frozen", "latency=40ms", "patience=1s", **options)
    row, good_s = run.episodes.row(0, named=True), FROZEN_FROM / 30
    assert (row["outcome"], row["error"]) == ("error", "the camera is blind: its picture is frozen")
    assert run.gates["lease_until_s"].max() == pytest.approx(good_s + 0.15)
    assert run.gates.drop_nulls("applied_s")["verdict"][-1] == "stop"
    assert good_s + 0.15 < last_motion_s(run) < good_s + 0.6 < row["duration_s"]
    assert row["sensing_p50_s"] == 0.04 and verified(run)


def test_the_wait_for_a_verdict_on_the_first_frame_is_no_needless_stop(lab, tmp_path):
    (gate := tmp_path / "allow.py").write_text(ALLOW)
    options = {"gate": f"{gate}:Allow[lease=500ms]", "gate_latency": "50ms"}
    run = lab.bench(tmp_path / "run", "sweep", "latency=60ms", **options)
    assert run.episodes["held_s"][0] > 0
    assert count_stops(run.path, run.episodes["episode"][0]).stops == 0


def test_simulated_things_are_drawn_into_the_colour_unless_real_ones_hide_them(lab, tmp_path):
    places = {"open": (0.6, -0.2, 0.2), "under the table": (0.3, 0.3, -0.15)}
    actors = (
        f'[[actors]]\nkind = "hand"\nname = "{name}"\npath = [{[0, *at]}, {[9, *at]}]\n'
        for name, at in places.items()
    )
    (scenario := tmp_path / "mixed.toml").write_text(SWEEP + "".join(actors))
    run = lab.bench(tmp_path / "run", "sweep", "latency=0", scenario=scenario, observe="both")
    picture = np.array(PIL.Image.open(run.path / run.decisions["images"][0][-1]), int)
    red_over_green = {}
    for name, at in places.items():
        x, y, z = POSE[:3, :3].T @ (at - POSE[:3, 3]) + (0.015, 0, 0)
        red, green, _ = picture[round(243.4 + 610 * y / z), round(317.8 + 610 * x / z)]
        red_over_green[name] = red - green
    assert red_over_green["open"] > 20 and red_over_green["under the table"] < -10


def test_on_the_wall_clock_delay_is_measured_and_a_dead_camera_ends_the_episode(lab, tmp_path):
    def kill_camera_when_it_has_been_seen():
        while not any(b"sighting" in file.read_bytes() for file in tmp_path.glob("journals/*")):
            time.sleep(0.01)
        for child in psutil.Process().children():
            if "rtsim.camera.real" in child.cmdline():
                child.kill()

    (scenario := tmp_path.with_suffix(".toml")).write_text(SWEEP.replace('"2s"', '"60s"'))
    threading.Thread(target=kill_camera_when_it_has_been_seen, daemon=True).start()
    options = {"scenario": scenario, "clock": "wall", "planner": "idle"}
    run = lab.bench(tmp_path, "sweep", "patience=50s", **options)
    assert run.episodes["error"][0] == "the camera failed: its process was killed by SIGKILL"
    for entry in sightings(run):
        assert entry.input.exposed_tick == pytest.approx(entry.input.frame * 1000 / 30, abs=1.01)
        assert entry.tick > entry.input.exposed_tick
    assert run.episodes["sensing_p99_s"][0] > 0 and verified(run)


def test_a_moving_hand_comes_out_within_3_cm():
    lines = python("benchmarks.depth.accuracy", "--quick", MUJOCO_GL=find_backend()).splitlines()
    assert any("the hand within 3 cm" in line for line in lines)  # a miss would have exited with 1
