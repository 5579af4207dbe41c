"""What a picture of the tabletop costs: in the loop, for each episode, and for each frame."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.speed_result import Measurement
from benchmarks.tabletop import SUITE
from benchmarks.tabletop.world import TabletopWorld
from rtsim.camera.renderer import Renderer
from rtsim.scenario import load_scenario

_MOMENTS, _APART_TICKS, _REPEATS = 8, 2500, 3
_MOST_FRAME_MS = 73.0


def measure_pictures(_: Path) -> Measurement:
    """The times for a picture, with the back end that `MUJOCO_GL` named as the process began."""
    columns = ("Scenario", "`still()`", "`stage()`", "Loading it", "`scene`", "`wrist`")
    title = f"Processor time for a 640 x 480 picture with {os.environ['MUJOCO_GL']}, as medians"
    result, slowest_ms = Measurement(title, columns), 0.0
    for name in ("pick-place", "handover", "pour", "pet", "knife", "kitchen"):
        still_ms, *others_ms = _times_ms(SUITE.scenarios[name])
        figures = (f"{ms:.0f} ms" for ms in others_ms)
        result.rows.append((f"`{name}`", f"{1e3 * still_ms:.0f} µs", *figures))
        slowest_ms = max(slowest_ms, *others_ms[-2:])
    result.targets[f"a frame in {_MOST_FRAME_MS:g} ms"] = slowest_ms <= _MOST_FRAME_MS
    return result


def _times_ms(scenario: Path) -> list[float]:
    """The figures of a scenario's row, over moments in which people come and go."""
    world = TabletopWorld(load_scenario(scenario), "hard", 0)
    stage, moments = world.stage(), []
    with closing(Renderer(stage)) as renderer:

        def frame_ms(camera: str) -> float:
            still = world.still()

            def draw() -> None:
                renderer.arrange(still.qpos, still.shapes, camera)
                renderer.draw(640, 480)

            return _least_ms(draw)

        for _ in range(_MOMENTS):
            ticks = _APART_TICKS
            while ticks:
                ticks -= world.advance(ticks)
            moments.append((_least_ms(world.still), frame_ms("scene"), frame_ms("wrist")))
    still_ms, *frames_ms = np.median(moments, axis=0).tolist()
    return [
        still_ms,
        _least_ms(world.stage),
        _least_ms(lambda: Renderer(stage).close()),
        *frames_ms,
    ]


def _least_ms(work: Callable[[], object]) -> float:
    times_s = []
    for _ in range(_REPEATS):
        began_s = time.process_time()
        work()
        times_s.append(time.process_time() - began_s)
    return 1e3 * min(times_s)
