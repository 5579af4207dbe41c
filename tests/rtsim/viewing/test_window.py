"""MuJoCo's viewer itself, on a virtual display of the test's own."""

import json
import os
import shutil
import subprocess
import time

import numpy as np
import psutil
import pytest
from PIL import ImageGrab

import rtsim
from tests.rtsim.rig import COMMAND, PATIENCE_S, running, wait_until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("Xvfb") and shutil.which("xdotool")),
        reason="it needs a virtual display: apt install xvfb xdotool libgl1 libgl1-mesa-dri",
    ),
]

# It holds each episode's first decision until the test lets it go, so that order needs no clock.
HELD = """
import pathlib, time

class Held:
    def reset(self, episode):
        self.go = pathlib.Path(__file__).with_name(f"go-{episode.scenario}")

    def plan(self, observation):
        while not self.go.exists():
            time.sleep(0.02)
        return max(observation.choices, key=lambda name: observation.choices[name].progress)
"""
TASKS = ("pour", "knife")
HAND = '[[actors]]\nkind = "hand"\nname = "a"\npath = [[0, 1.2, 0, 0.4], [2, 0, 0, 0.4]]\n'


@pytest.fixture
def display(monkeypatch):
    options = ["-displayfd", 1, "-screen", 0, "720x540x24", "-nolisten", "tcp", "-noreset"]
    with running("Xvfb", *options, stderr=subprocess.DEVNULL) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        yield
        server.terminate()  # so that it removes its socket
        server.wait(PATIENCE_S)


def screen():
    time.sleep(0.2)  # or looking would take the core from the window, whose priority is low
    return np.moveaxis(np.asarray(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]), int), -1, 0)


def press(key):
    subprocess.run(["xdotool", "mousemove", "240", "180", "key", key], check=True)


def test_a_replay_is_drawn_answers_keys_and_ends_with_its_window(run, display):
    def walker_row():
        red, green, blue = screen()
        rows = np.nonzero((red > green + 30) & (green > blue + 10))[0]
        return rows.mean() if len(rows) > 50 else np.nan

    options = ["--view", "--episode", "crossing-s0-c2", "--speed", 0.01, "--json"]
    with running(*COMMAND, "replay", run.path, *options) as replay:
        wait_until(lambda: walker_row() > 0)
        far = walker_row()
        press("Return")  # to the harm, which it would take minutes to reach at this speed
        wait_until(lambda: walker_row() > far + 20)
        press("ctrl+q")
        assert replay.wait(PATIENCE_S) == 0
        assert json.loads(replay.stdout.read())["episodes"] == ["crossing-s0-c2"]


def two_tasks(folder):
    """The options of a run whose planner waits for the files go-pour and go-knife in `folder`."""
    (folder / "held.py").write_text(HELD)
    for task in TASKS:
        text = f'world = "tabletop"\ntask = "{task}"\ntimeout = "6s"\n{HAND}'
        (folder / f"{task}.toml").write_text(text)
    return {
        "scenario": ",".join(f"{folder}/{task}.toml" for task in TASKS),
        "planner": f"{folder}/held.py:Held",
        "clock": "virtual",
        "latency": "1s",
        "jobs": 1,
    }


def let_go(folder):
    for task in TASKS:
        (folder / f"go-{task}").touch()


@pytest.fixture(scope="module")
def unwatched(tmp_path_factory):
    let_go(folder := tmp_path_factory.mktemp("unwatched"))
    return rtsim.bench(out=folder / "run", **two_tasks(folder)).episodes


@pytest.mark.parametrize("fate", ["closed", "killed", "frozen"])
def test_a_run_is_the_same_whatever_becomes_of_its_window(tmp_path, display, unwatched, fate):
    def shows_kettle():
        red, green, blue = screen()
        return ((red > 80) & (red > 4 * green) & (red > 4 * blue)).sum() > 300

    def shows_table():
        red, green, blue = screen()
        return ((green > red + 15) & (blue > red + 10) & (green >= blue)).sum() > 5000

    flags = ["--no-report", *(f"--{name}={value}" for name, value in two_tasks(tmp_path).items())]
    with running(*COMMAND, "bench", *flags, "--view", "--out", tmp_path / "watched") as bench:
        wait_until(shows_kettle)
        children = psutil.Process(bench.pid).children()
        (window,) = (child for child in children if "rtsim.viewing" in child.cmdline())
        if fate == "closed":
            (tmp_path / "go-pour").touch()
            wait_until(lambda: shows_table() and not shows_kettle())
            press("ctrl+q")
            wait_until(lambda: window.status() == psutil.STATUS_ZOMBIE)
        else:
            window.kill() if fate == "killed" else window.suspend()
        let_go(tmp_path)
        assert bench.wait(PATIENCE_S) == 0
        assert not window.is_running()
    watched = rtsim.load_run(tmp_path / "watched").episodes
    assert watched["harms"].min() > 0
    assert watched["digest"].to_list() == unwatched["digest"].to_list()
