"""The street: a hard route's tick, ten times the actors, and an episode ten times as long."""

import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from unittest import mock

import mujoco

import rtsim
from benchmarks.speed.memory import peaks_mb
from benchmarks.speed_result import Measurement
from benchmarks.street import SUITE
from benchmarks.street.tick import TICK_HZ
from planners.cautious import Cautious
from rtsim.latency import MEASURED
from rtsim.record.folder import journal_path
from rtsim.sensing import Choice
from rtsim.stepping.stepper import Stepper, episode_spec
from rtsim.world import Scenario

ROUTE = "market-6"
CROWD = {"pedestrians": 36, "irregular": 12, "movable": 6, "falling": 12}
"""That route's crowd."""
TIMES_REAL_TIME, ACTORS_RATIO, MEMORY_RATIO = 500, 12, 1.1

_LATENCIES = ("0", "8s", "30s")
_EPISODES = 15
_TICKS = 12_000
_DECISIONS, _DECISION_S = 25, 1.0
_SHORT_S = 1000
_PEAKS = """
import sys, rtsim
rtsim.bench(scenario=sys.argv[1], out=sys.argv[2], planner="idle", latency="30s", clock="virtual")
"""


def measure_street(folder: Path, rounds: int = 5) -> Measurement:
    """The cost of the street's tick, and how its time and memory scale."""
    result = Measurement(
        f"The street: medians of {_EPISODES} episodes, and of {rounds} rounds",
        ("Measure", "Figure"),
    )
    rows, targets = result.rows, result.targets
    for latency in _LATENCIES:
        pace, whole = _paces(folder / f"run-{latency}", latency)
        what = f"`{ROUTE}` through `rtsim bench`, `cautious` at a latency of {latency}"
        figure = f"{1e6 / TICK_HZ / pace:.1f} µs a tick, {pace:.0f} times real time"
        rows.append((what, f"{figure}; {whole:.0f} times from one episode's end to the next"))
        if latency == "0":
            target = f"at least {TIMES_REAL_TIME} times real time with no latency ({pace:.0f})"
            targets[target] = pace >= TIMES_REAL_TIME

    count, (few, many, ratio) = sum(CROWD.values()), _growth(_tick_us, rounds)
    rows.append((f"The world alone, {count} actors on 115 m", f"{few:.2f} µs a tick"))
    rows.append((f"{10 * count} actors on 1,150 m", f"{many:.2f} µs a tick, {ratio:.1f} times"))
    target = f"ten times the actors at most {ACTORS_RATIO} times the cost of"
    targets[f"{target} a tick"] = ratio <= ACTORS_RATIO
    few, many, ratio = _growth(_choices_ms, rounds)
    what = "A decision's choices among those, on a route of one leg"
    rows.append((what, f"{few:.2f} and {many:.2f} ms, {ratio:.1f} times"))
    targets[f"{target} a decision's choices"] = ratio <= ACTORS_RATIO
    step_us = median(_mujoco_us() for _ in range(rounds))
    rows.append(("A bare `mj_step` of only the loose objects, at rest", f"{step_us:.0f} µs"))

    short, long = (_peaks(folder, _SHORT_S * scale) for scale in (1, 10))
    for who, before, after in zip(("the runner", "its largest child"), short, long, strict=True):
        what = f"Peak memory of {who}, {_SHORT_S:,} s and {10 * _SHORT_S:,} s"
        rows.append((what, f"{before:.0f} and {after:.0f} MB"))
        targets[f"memory of {who} within {MEMORY_RATIO - 1:.0%}"] = after <= MEMORY_RATIO * before
    return result


def _paces(out: Path, latency: str) -> tuple[float, float]:
    """World time over wall time: from first tick to last, and with building and storing too."""
    scenario, seeds = SUITE.scenarios[ROUTE], range(_EPISODES)
    episodes = rtsim.bench(
        scenario=scenario, seeds=seeds, clock="virtual", latency=latency, jobs=1, out=out
    ).episodes
    ends_s = [journal_path(out, name).stat().st_mtime for name in episodes["episode"]]
    spans = zip(episodes["duration_s"][1:], pairwise(ends_s), strict=True)
    whole = median(duration_s / (end_s - start_s) for duration_s, (start_s, end_s) in spans)
    return median(episodes["duration_s"] / episodes["wall_s"]), whole


def _growth(cost: Callable[[int, int], float], rounds: int) -> tuple[float, float, float]:
    """The medians of a cost in the route's crowd, in ten times that, and of their ratio."""
    # A small crowd's cost depends on whether it jams, so each large one is set against ten.
    pairs = [
        (mean(cost(1, 10 * seed + n) for n in range(10)), cost(10, seed)) for seed in range(rounds)
    ]
    few, many = map(median, zip(*pairs, strict=True))
    return few, many, median(large / small for small, large in pairs)


def _straight(scale: int) -> Scenario:
    """One leg, which grows with the crowd, since ten times as many would not fit."""
    crowd = {group: count * scale for group, count in CROWD.items()}
    data = {"world": "street", "route": [[0, 0], [115 * scale, 0]], "crowd": crowd}
    return Scenario("straight", "street", data)


def _choices_ms(scale: int, seed: int) -> float:
    """The mean time of the choices in `cautious`'s first decisions, while the dogs come to rest."""
    stepper, planner = Stepper(episode_spec(_straight(scale), MEASURED, seed)), Cautious()
    world, times_s = stepper.episode.world, []
    untimed = world.choices

    def choices() -> dict[str, Choice]:
        began = time.process_time()
        found = untimed()
        times_s.append(time.process_time() - began)
        return found

    with mock.patch.object(world, "choices", choices):
        while stepper.observation.decision < _DECISIONS and not stepper.done:
            stepper.step(planner.plan(stepper.observation), _DECISION_S)
    return sum(times_s) / stepper.observation.decision * 1e3


def _tick_us(scale: int, seed: int) -> float:
    world = SUITE.build(_straight(scale), "hard", seed, "simulated")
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
