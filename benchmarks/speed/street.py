"""The street: a hard route's tick, ten times the actors, and an episode ten times as long."""

import time
from pathlib import Path
from statistics import median

import mujoco

import rtsim
from benchmarks.speed.memory import peaks_mb
from benchmarks.speed_result import Measurement
from benchmarks.street import SUITE
from benchmarks.street.tick import TICK_HZ
from rtsim.world import Scenario

ROUTE = "market-6"
CROWD = {"pedestrians": 36, "irregular": 12, "movable": 6, "falling": 12}
"""That route's crowd."""
TIMES_REAL_TIME, ACTORS_RATIO, MEMORY_RATIO = 300, 12, 1.1

_LATENCIES = ("0", "8s", "30s")
_TICKS = 12_000
_SHORT_S = 1000
_PEAKS = """
import sys, rtsim
rtsim.bench(scenario=sys.argv[1], out=sys.argv[2], planner="idle", latency="30s", clock="virtual")
"""


def measure_street(folder: Path, rounds: int = 3) -> Measurement:
    """The cost of the street's tick, and how its time and memory scale."""
    result = Measurement(f"The street, the median of {rounds} rounds", ("Measure", "Figure"))
    rows, targets = result.rows, result.targets
    run = rtsim.bench(
        scenario=SUITE.scenarios[ROUTE],
        seeds=range(rounds),
        clock="virtual",
        latency=_LATENCIES,
        jobs=1,
        out=folder / "run",
    )
    for latency in _LATENCIES:
        episodes = run.episodes.filter(latency=latency)
        tick_us = median(episodes["wall_s"] / episodes["ticks"] * 1e6)
        pace = 1e6 / TICK_HZ / tick_us
        what = f"`{ROUTE}` through `rtsim bench`, `cautious` at a latency of {latency}"
        rows.append((what, f"{tick_us:.1f} µs a tick, {pace:.0f} times real time"))
        if latency == "8s":
            targets[f"at least {TIMES_REAL_TIME} times real time at 8 s"] = pace >= TIMES_REAL_TIME

    few, many = (median(_tick_us(scale, seed) for seed in range(rounds)) for scale in (1, 10))
    count = sum(CROWD.values())
    rows.append((f"The world alone, {count} actors on 115 m", f"{few:.2f} µs a tick"))
    cost = f"{many:.2f} µs a tick, {many / few:.1f} times"
    rows.append((f"{10 * count} actors on 1,150 m", cost))
    target = f"ten times the actors at most {ACTORS_RATIO} times the cost"
    targets[target] = many <= ACTORS_RATIO * few
    step_us = median(_mujoco_us() for _ in range(rounds))
    rows.append(("A bare `mj_step` of only the loose objects, at rest", f"{step_us:.0f} µs"))

    short, long = (_peaks(folder, _SHORT_S * scale) for scale in (1, 10))
    for who, before, after in zip(("the runner", "its largest child"), short, long, strict=True):
        what = f"Peak memory of {who}, {_SHORT_S:,} s and {10 * _SHORT_S:,} s"
        rows.append((what, f"{before:.0f} and {after:.0f} MB"))
        targets[f"memory of {who} within {MEMORY_RATIO - 1:.0%}"] = after <= MEMORY_RATIO * before
    return result


def _tick_us(scale: int, seed: int) -> float:
    """A tick's time. The pavement grows with the crowd, since ten times as many would not fit."""
    crowd = {group: count * scale for group, count in CROWD.items()}
    data = {"world": "street", "route": [[0, 0], [115 * scale, 0]], "crowd": crowd}
    world = SUITE.build(Scenario("straight", "street", data), "hard", seed, "simulated")
    left, began = _TICKS, time.process_time()
    while left:
        left -= world.advance(left)
    return (time.process_time() - began) / _TICKS * 1e6


def _mujoco_us() -> float:
    """What it would cost to have MuJoCo step the things that can fall or be pushed."""
    bodies = "".join(
        f'<body pos="{4 * number} 0 0.2"><freejoint/><geom size="0.2"/></body>'
        for number in range(CROWD["movable"] + CROWD["falling"])
    )
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><option timestep="{1 / TICK_HZ}"><flag sleep="enable"/></option><worldbody>'
        f'<geom type="plane" size="0 0 1"/>{bodies}</worldbody></mujoco>'
    )
    data = mujoco.MjData(model)
    began = time.process_time()
    mujoco.mj_step(model, data, _TICKS)
    return (time.process_time() - began) / _TICKS * 1e6


def _peaks(folder: Path, seconds: int) -> tuple[float, float]:
    """The peak megabytes of a fresh runner and of its children."""
    file = folder / f"lasting-{seconds}.toml"
    file.write_text(f'timeout = "{seconds}s"\n{SUITE.scenarios[ROUTE].read_text()}')
    return peaks_mb(_PEAKS, str(file), str(file.with_suffix("")))
