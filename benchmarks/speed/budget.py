"""How long a budget takes: the whole command, from its start to its report, on one core."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from analysis.budget.result import read_budget
from benchmarks.speed_result import Measurement
from rtsim.kernels.cache import cache_folder

MOST_S = 30


def measure_budget(folder: Path, rounds: int = 3) -> Measurement:
    """The time that `rtsim budget` takes for `separation`."""
    core = {max(os.sched_getaffinity(0))}
    times_s = []
    for number in range(rounds + 1):
        kernels, began, out = _kernels(), time.perf_counter(), folder / str(number)
        subprocess.run(
            [sys.executable, "-P", "-m", "rtsim", "budget", "--gate=separation", f"--out={out}"],
            check=True,
            capture_output=True,
            preexec_fn=lambda: os.sched_setaffinity(0, core),
        )
        if number or _kernels() <= kernels:  # the first run does not count if it compiled
            times_s.append(time.perf_counter() - began)
        if len(times_s) == rounds:
            break
    budget, took_s = read_budget(out), median(times_s)
    assert budget and budget.probing
    title = f"`rtsim budget --gate separation` on one core, the median of {rounds} runs"
    result = Measurement(title, ("Probes", "Time", "Range"))
    spread = f"{min(times_s):.1f} to {max(times_s):.1f} s"
    result.rows.append((str(budget.probing.probes), f"{took_s:.1f} s", spread))
    result.targets[f"under {MOST_S} s"] = took_s < MOST_S
    return result


def _kernels() -> set[Path]:
    return set(folder.iterdir()) if (folder := cache_folder()) else set()
