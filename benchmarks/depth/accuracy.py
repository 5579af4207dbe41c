"""How well the camera's pipeline matches MuJoCo's truth: `python -m benchmarks.depth.accuracy`."""

import argparse
import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hardware.depth.calibrate import facing
from hardware.depth.calibration import Calibration
from hardware.depth.capsule_fit import gaps
from hardware.realsense.camera import RealSense
from rtsim.arm.solids import inverted, placed
from rtsim.camera.device import Found
from rtsim.camera.gl import find_backend
from rtsim.sensing import Array

os.environ.setdefault("MUJOCO_GL", find_backend())

from benchmarks.depth.filmed_tabletop import (
    Errors,
    TrueFrame,
    calibrated,
    episode_of,
    errors,
    film_of,
    moments,
    pose_error,
    skin_of,
)
from benchmarks.speed_result import Measurement
from benchmarks.stand_ins.depth_camera import BASELINE_M, D435, spoiled
from benchmarks.stand_ins.realsense_recording import recording
from rtsim.capsules import END_B, RADIUS
from rtsim.episode.inputs import Sighting
from rtsim.world import Scenario

POSES = [
    facing(np.array(eye), np.array(target))
    for eye, target in (
        ((1.35, -0.75, 0.95), (0.3, 0.0, 0.3)),
        ((0.5, 1.3, 1.2), (0.35, 0.0, 0.25)),
        ((1.6, 0.2, 0.7), (0.2, 0.0, 0.35)),
    )
]

_TASKS = ("pick-place", "pour", "knife")
_APART_M = 0.1
"""A hand that is nearer the arm's capsules than this may be partly in its mask."""
_IN_SIGHT = 0.9


class Judged(NamedTuple):
    """One frame's truth, and what the pipeline found in it."""

    moment: TrueFrame
    found: Found
    in_sight: bool
    """Whether the hand is in plain view, and clear of the arm's mask."""


def alone(task: str) -> Scenario:
    """A task's scenario with nobody in it."""
    return Scenario(task, "tabletop", {"world": "tabletop", "task": task})


def visited(task: str) -> Scenario:
    """A task's scenario in which a hand and its forearm come to the table and go, over and over."""
    targets = [[0.55, -0.35, 0.12], [0.62, 0.1, 0.2], [0.5, 0.4, 0.12]]
    hand = {"kind": "hand", "name": "hand", "target": targets, "rest": ["0.1s", "0.2s"]}
    return Scenario(task, "tabletop", alone(task).data | {"actors": [hand]})


def filmed(
    scenario: Scenario, seed: int, pose: Array, seconds: float, folder: Path
) -> list[tuple[TrueFrame, bool]]:
    """Record an episode with Franka's meshes. With each moment: is the hand in sight?"""
    episode, random = episode_of(scenario, seed), np.random.default_rng(seed)
    film, truths = film_of(episode, pose), []
    with recording(folder / "filmed.db3", D435, colour=False) as write:
        for number, moment in enumerate(moments(episode, seconds)):
            truth = film.depth(moment.still)
            write(number, moment.time_s, spoiled(truth, random), None)
            truths.append((moment, _in_sight(moment, truth, pose)))
    return truths


def playing(
    calibration: Calibration, folder: Path, fenced: str = "all"
) -> contextlib.closing[RealSense]:
    """A camera that plays the recording in `folder`. By default, only what it sees counts."""
    calibration.save(folder / "camera.cal")
    camera = RealSense(str(folder / "filmed.db3"), str(folder / "camera.cal"), fenced)
    camera.begin()
    return contextlib.closing(camera)


def judged(
    scenario: Scenario,
    seed: int,
    pose: Array,
    calibration: Calibration,
    seconds: float,
    folder: Path,
) -> Iterator[Judged]:
    """Film an episode, play it through the pipeline, and yield each frame's result."""
    truths = filmed(scenario, seed, pose, seconds, folder)
    with playing(calibration, folder) as camera:
        for moment, in_sight in truths:
            exposed_s = camera.take(60.0)
            assert exposed_s is not None and abs(exposed_s - moment.time_s) < 1e-5
            yield Judged(moment, camera.find(moment.known), in_sight)


def _errors(frame: Judged) -> Errors:
    if not len(frame.found.rows):
        return Errors(np.inf, np.inf, np.inf)
    return errors(frame.found.rows, frame.moment, frame.moment.actors.parts.index("hand"))


def _spare_m(frame: Judged) -> float:
    """How far inside the shapes that a gate is given the true hand is; negative if it is not."""
    actors, found = frame.moment.actors, frame.found
    given = Sighting(0, found.frame, found.rows.astype(np.float32), margin_m=found.margin_m).grown
    skin = skin_of(actors.rows[actors.parts.index("hand")])
    return -float(gaps(skin, given.astype(float)).min(axis=1, initial=np.inf).max())


def _in_view(frame: Judged, pose: Array) -> bool:
    """Whether the hand's middle is within the depth picture, hidden or not."""
    actors = frame.moment.actors
    centre = placed(inverted(pose), actors.rows[None, actors.parts.index("hand"), END_B])
    _, columns, shown = D435.lens.pixels(centre)
    return bool(shown[0] and columns[0] > D435.lens.fx * BASELINE_M / centre[0, 2])


def _spread(values: Array) -> str:
    """The median, the 95th percentile and the worst."""
    spread = np.quantile(values, (0.5, 0.95, 1), method="inverted_cdf") if len(values) else ()
    return " / ".join(f"{value:.2g}" for value in spread)


def _in_sight(moment: TrueFrame, truth: Array, pose: Array) -> bool:
    if "hand" not in moment.actors.parts:
        return False
    hand = moment.actors.rows[moment.actors.parts.index("hand")]
    centre = placed(inverted(pose), hand[None, END_B])
    ring = np.linspace(0, 2 * np.pi, 24)
    rim = centre + 0.7 * hand[RADIUS] * np.stack([np.cos(ring), np.sin(ring), 0 * ring], axis=1)
    rows, columns, shown = D435.lens.pixels(rim)
    seen = shown & (np.abs(truth[rows, columns] - centre[0, 2]) < 2 * hand[RADIUS])
    whole = 2 * rim - centre  # and not cut off by the picture's edge, or the band beside it
    _, columns, shown = D435.lens.pixels(whole)
    seen &= (shown & (columns > D435.lens.fx * BASELINE_M / abs(centre[0, 2]))).all()
    known = np.concatenate([moment.known.robot, moment.known.objects])
    clear = gaps(hand[None, END_B], known).min() > hand[RADIUS] + _APART_M
    return seen.mean() > _IN_SIGHT and clear


def main() -> int:
    """Print the accuracy table. The exit status is 1 if a target is missed."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.depth.accuracy")
    parser.add_argument("--quick", action="store_true", help="one pose, and fewer frames")
    tasks, seconds = (_TASKS[:1], 3.0) if parser.parse_args().quick else (_TASKS, 10.0)
    columns = ("Camera", "Calibration", "Alarms, arm alone", "Hand in sight", "Surface, cm")
    more = ("Clearance, cm", "Velocity, m/s", "Hand partly hidden", "Clearance, cm")
    result = Measurement("Depth", (*columns, *more, "Margin, cm", "Least to spare, cm"))
    met, judged_frames = np.ones(4, bool), 0
    with tempfile.TemporaryDirectory() as name:
        for seed, (pose, task) in enumerate(zip(POSES, tasks, strict=False)):
            filming = seed, pose, calibrated(pose, seed, alone(task)), seconds, Path(name)
            apart_m, turned_deg = pose_error(filming[2].pose, pose)
            empty = [each.found for each in judged(alone(task), *filming)]
            alarms = sum(bool(len(found.rows) or found.blind) for found in empty)
            frames = list(judged(visited(task), *filming))
            wrong = np.abs([_errors(f) for f in frames if f.in_sight]).reshape(-1, 3)
            in_view = [f for f in frames if _in_view(f, pose)]
            hidden = [_errors(f).clearance_m for f in in_view if not f.in_sight]
            spare_m = min(map(_spare_m, in_view), default=-np.inf)
            close = wrong[:, :2].max(initial=0.0) <= 0.03
            met &= apart_m <= 0.005 and turned_deg <= 0.5, not alarms, close, spare_m >= 0
            judged_frames += len(wrong)
            result.rows.append(
                (
                    ", ".join(f"{value:g}" for value in pose[:3, 3]),
                    f"{apart_m * 1e3:.1f} mm, {turned_deg:.2f}°",
                    f"{alarms} of {len(empty)}",
                    str(len(wrong)),
                    *map(_spread, (wrong * (100, 100, 1)).T),
                    str(len(hidden)),
                    _spread(100 * np.abs(hidden)),
                    f"{100 * max(f.found.margin_m for f in in_view):.0f}",
                    f"{100 * spare_m:.0f}",
                )
            )
    met[2] &= judged_frames > 0
    targets = "the pose within 5 mm and 0.5°", "no alarm at the arm alone", "the hand within 3 cm"
    covered = "the hand, hidden or not, inside what a gate is given"
    result.targets = dict(zip((*targets, covered), met.tolist(), strict=True))
    print(result.markdown())
    return 0 if met.all() else 1


if __name__ == "__main__":
    sys.exit(main())
