"""The search against a formula: `python -m benchmarks.leash.closed_form`.

Head on and at constant speeds, a gate that stops at the distance D is just in time with the delay d
when D = (v_h + v_r) 2d + v_h T_s + S_s. The arm goes out and back at one speed, and its stop
is measured by braking it.

With `fields`, it compares the sizes that are found for safeguards with those worked by hand.
"""

import contextlib
import itertools
import math
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from benchmarks.leash import turntable
from benchmarks.leash.probe_setup import chain_of, prober_of, task_of, threshold
from leash.budget.probing.episode_driver import Task
from leash.budget.probing.prober import Setting
from leash.budget.probing.study import ProbingRequest, probe_gate
from rtsim.action import Action
from rtsim.episode.episode import Episode
from rtsim.episode.inputs import Act
from rtsim.hazards.proximity import STILL
from rtsim.process.cores import cores
from rtsim.world import Scenario

DISTANCES_M, HAND_SPEEDS, FRESH = (0.4, 0.6, 0.8, 1.0, 1.2), (1.0, 1.6, 2.0), 2000
ROUND_TRIPS = 3

_SPEED, _ROW_S, _RAMP_ROWS, _CRUISE_ROWS = 0.25, 0.02, 15, 45


def strokes() -> Task:
    """A task whose tool gathers speed gently, and goes straight out and back, leading the arm."""

    def stroke(way: int) -> Act:
        ramp = [math.sin(math.pi / 2 * row / _RAMP_ROWS) ** 2 for row in range(_RAMP_ROWS)]
        shares = [*ramp, *[1.0] * _CRUISE_ROWS, *reversed(ramp)]
        rows = [[way * _SPEED * _ROW_S * share, 0, 0, 0, 0, 0] for share in shares]
        return Act(Action.chunk("tool_delta", rows, _ROW_S))

    acts = tuple(map(stroke, (1, -1) * ROUND_TRIPS))
    return task_of(Scenario("strokes", "tabletop", {"world": "tabletop", "task": "knife"}), 0, acts)


def measure_stop(task: Task) -> tuple[float, float, float]:
    """v_r, T_s and S_s, from wherever in a stroke the stop takes longest."""
    episode, stops = Episode(task.spec), []
    robot, hz = episode.world.robot, episode.world.tick_hz
    episode.observe()
    episode.apply(task.acts[0])
    while not episode.wants_decision:
        episode.advance(round(_ROW_S / 2 * hz))  # within a row it may still be gathering speed
        start, moment, stop_ticks = robot.sense().shapes, episode.snapshot(), 0
        episode.brake()
        for tick in range(1, hz // 2):
            episode.advance(1)
            if robot.sense().stopping.speed > STILL:  # the servos spring back a little
                stop_ticks = tick
        stops.append((stop_ticks / hz, math.dist(start.b[-1], robot.sense().shapes.b[-1])))
        episode.restore(moment)
    return _SPEED, *max(stops)


def compare(distance_m: float, hand_speed: float) -> tuple[str, bool]:
    """The table's row for one distance and hand speed, and whether search and formula agree."""
    task, gate = strokes(), threshold(distance_m)
    speed, stop_s, stop_m = measure_stop(task)
    exact_s = (distance_m - hand_speed * stop_s - stop_m) / (2 * (hand_speed + speed))
    with tempfile.TemporaryDirectory() as folder:
        request = ProbingRequest(
            chain_of(gate), (task,), (0, 0.5), hand_speed, 0.01, "robot", 0, Path(folder)
        )
        tested, probing = probe_gate(request)
    budget_s, least_s = tested.budget_s or 0.0, probing.least_failing_s or math.inf
    with contextlib.ExitStack() as exits:
        other = task._replace(spec=replace(task.spec, seed=1))  # which draws other probes
        prober = prober_of(gate, (other,), exits)
        failed = sum(prober.fresh(Setting(budget_s, hand_speed)).failed for _ in range(FRESH))
    times = " | ".join(f"{1e3 * time_s:.0f}" for time_s in (exact_s, least_s, budget_s))
    row = f"| {distance_m} | {hand_speed} | {times} | {least_s / exact_s - 1:+.1%} | {failed} |"
    return row, abs(least_s / exact_s - 1) <= 0.1 and budget_s <= exact_s and failed <= FRESH / 100


def compare_field(kind: str, response_s: float) -> tuple[str, bool]:
    """The row for one safeguard round the turntable, and whether all its sizes agree."""
    walked_m = 1.6 * (response_s + 0.02 + turntable.STOP_S)
    if kind == "scanner":
        tables, bare_m = turntable.scanner(3.0, response_s), walked_m + 0.85 + turntable.REACH_M
        standard_m = walked_m + 1.08 + 0.1 + turntable.REACH_M
    else:
        tables, bare_m, standard_m = turntable.curtain(1.8, response_s), walked_m, walked_m + 0.128
    found = turntable.probe_cell(tables, 0.01).safeguarding
    assert found
    (size,) = found.sizes
    sizes_m = bare_m, size.failing_m, size.probed_m, standard_m, size.formula_m, size.needed_m
    known_m = [math.nan if each is None else each for each in sizes_m]
    row = f"| {kind} | {1e3 * response_s:.0f} | {' | '.join(f'{m:.2f}' for m in known_m)} |"
    bare_m, failing_m, probed_m, standard_m, formula_m, needed_m = known_m
    near = abs(failing_m - bare_m) <= 0.1 and abs(formula_m - standard_m) <= 0.04
    return row, near and needed_m >= max(probed_m, formula_m)


def compare_fields() -> int:
    """Print the safeguards' table, and return the exit status."""
    print("| Device | Response, ms | By hand | Fails | Passes | ISO by hand | ISO | To use |")
    print("|---" * 8 + "|")
    met = True
    for kind, response_s in (("scanner", 0.08), ("scanner", 0.3), ("curtain", 0.02)):
        row, agrees = compare_field(kind, response_s)
        print(row, flush=True)
        met &= agrees
    return 0 if met else 1


def main() -> int:
    """Print the table. The exit status is 1 if any search disagrees with the formula."""
    if sys.argv[1:] == ["fields"]:
        return compare_fields()
    print(f"| D, m | v_h | Formula, ms | Least failing | Budget | Off by | Of {FRESH:,}, fail |")
    print("|---" * 7 + "|")
    cases, met = itertools.product(DISTANCES_M, HAND_SPEEDS), True
    with ProcessPoolExecutor(cores()) as pool:
        for row, agrees in pool.map(compare, *zip(*cases, strict=True)):
            print(row, flush=True)
            met &= agrees
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
