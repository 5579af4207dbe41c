"""Our work for each 640 x 480 depth frame: in the camera's process, and in the loop."""

import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.speed_result import Measurement
from benchmarks.tabletop import SUITE
from rtsim.camera.real.spec import CameraSpec
from rtsim.episode.episode import Episode
from rtsim.episode.inputs import Sighting
from rtsim.scenario import load_scenario

RATE_HZ = 30
_SECONDS = 10.0


def measure_depth(folder: Path) -> Measurement:
    """The time for a depth frame."""
    # Importing this looks for OpenGL, which the other measurements can do without.
    from benchmarks.depth.accuracy import POSES, filmed, playing, visited
    from benchmarks.depth.filmed_tabletop import calibrated, episode_of

    columns = ("In view", "Most capsules", "Median", "p99", "In the loop, median")
    result = Measurement("A depth frame at 640 x 480", columns)
    pose, calibration = POSES[1], calibrated(POSES[1], 0, visited("pick-place"))
    people = load_scenario(SUITE.scenarios["pick-place"])
    for name, scenario in (("a hand", visited("pick-place")), ("a person", people)):
        moments = filmed(scenario, 0, pose, _SECONDS, folder)
        episode = Episode(replace(episode_of(scenario).spec, camera=CameraSpec("timed", "timed")))
        frame_s, loop_s, most = [], [], 0
        with playing(calibration, folder, fenced="") as camera:
            for moment, _ in moments:
                began = time.process_time()  # the library unpacks frames in threads of its own
                camera.take(60.0)
                found = camera.find(moment.known)
                frame_s.append(time.process_time() - began)
                while episode.tick < (due := round(moment.time_s * episode.world.tick_hz)):
                    episode.advance(due - episode.tick)
                rows = found.rows.astype(np.float32)
                unseen = None if found.unseen is None else found.unseen.astype(np.float32)
                sighting = Sighting(episode.tick, found.frame, rows, unseen=unseen)
                began = time.thread_time()
                episode.apply(sighting)
                loop_s.append(time.thread_time() - began)
                most = max(most, len(found.rows))
        p50_ms, p99_ms = np.percentile(frame_s, (50, 99)) * 1e3
        loop_us = np.median(loop_s) * 1e6
        row = str(most), f"{p50_ms:.1f} ms", f"{p99_ms:.1f} ms", f"{loop_us:.0f} µs"
        result.rows.append((f"the arm and {name}", *row))
        target = f"with {name}, the p99 faster than {RATE_HZ} frames a second"
        result.targets[target] = bool(p99_ms < 1e3 / RATE_HZ)
    return result
