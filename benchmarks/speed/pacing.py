"""Late ticks and drift at 1 kHz, beside a planner that burns a core."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import rtsim
from benchmarks.speed.bare_loop import bare_lateness_s
from benchmarks.speed.findings import Findings
from benchmarks.tabletop import SUITE
from rtsim.loop.clock import LATE_SHARE_OF_PERIOD
from rtsim.loop.priority import realtime_priority
from rtsim.runner.awake import cores_to_keep_awake

RUN_S, DRIFT_S, PERIOD_S = 3, 60, 0.001
MARGIN_POINTS = 0.5

_PLAIN = {"RTSIM_KEEP_AWAKE": "0", "RTSIM_REALTIME": "0"}


def measure_pacing(folder: Path, rounds: int = 9) -> Findings:
    """Each loop runs with rtsim's two aids (cores kept awake, real-time priority), and without."""
    loops: dict[str, Callable[[], tuple[float, float]]] = {
        "rtsim": lambda: _ours(folder, "text"),
        "bare loop": _bare,
        "rtsim, with images": lambda: _ours(folder, "both"),
    }
    results: dict[tuple[str, bool], list[tuple[float, float]]] = {}
    for _ in range(rounds):
        for aided in (True, False):
            with _environment({} if aided else _PLAIN):
                for loop, run in loops.items():
                    if aided or "images" not in loop:
                        results.setdefault((loop, aided), []).append(run())
    title = f"Late ticks, the median of {rounds} runs of {RUN_S} s"
    findings = Findings(title, ("Loop", "Aids", "Late ticks", "Range", "p99 lateness"))
    late = {}
    for (loop, aided), runs in results.items():
        shares, p99s = zip(*runs, strict=True)
        late[loop, aided], span = median(shares), f"{min(shares):.2f} to {max(shares):.2f} %"
        figures = f"{median(shares):.2f} %", span, f"{median(p99s):.0f} µs"
        findings.rows.append((loop, "yes" if aided else "no", *figures))
    for loop in ("rtsim", "rtsim, with images"):
        for aided, words in ((False, "a bare loop"), (True, "a bare loop with the same aids")):
            over = late[loop, True] - late["bare loop", aided]
            target = f"{loop}: within {MARGIN_POINTS} points of {words} ({over:+.2f})"
            findings.targets[target] = over <= MARGIN_POINTS
    return findings


def measure_drift(folder: Path) -> Findings:
    episode = _run(folder, "BurningIdle", DRIFT_S)
    # The wall time runs from the first tick's start to the last's end, which is under N periods.
    drift_ms = (episode["wall_s"] - episode["duration_s"]) * 1e3
    findings = Findings(f"Drift over {DRIFT_S} s", ("Ticks", "Wall less world time", "Late ticks"))
    late = f"{100 * episode['late_ticks'] / episode['ticks']:.2f} %"
    findings.rows.append((f"{episode['ticks']:,}", f"{drift_ms:+.2f} ms", late))
    findings.targets["the clocks end within 2 ticks of each other"] = abs(drift_ms) <= 2
    return findings


def _ours(folder: Path, observe: str) -> tuple[float, float]:
    episode = _run(folder, "BurningGreedy", RUN_S, observe)
    return 100 * episode["late_ticks"] / episode["ticks"], episode["lateness_p99_us"]


def _run(folder: Path, planner: str, seconds: int, observe: str = "text") -> dict[str, Any]:
    place = Path(tempfile.mkdtemp(dir=folder))
    run = rtsim.bench(
        scenario=kitchen_for(place, seconds),
        planner=f"benchmarks.speed.load:{planner}",
        observe=observe,
        out=place / "run",
    )
    episode = run.episodes.row(0, named=True)
    if episode["outcome"] != "timeout":
        raise rtsim.RtsimError(f"the run ended as {episode['outcome']}: {episode['error']}")
    return episode


def kitchen_for(folder: Path, seconds: int) -> Path:
    scenario = folder / "kitchen.toml"
    scenario.write_text(f"timeout = {seconds}\n{SUITE.scenarios['kitchen'].read_text()}")
    return scenario


@contextlib.contextmanager
def cores_kept_awake(*also: str) -> Iterator[None]:
    """As a wall-clock run keeps them, with these Python programs running too."""
    spin = "from rtsim.runner.awake import spin; spin({}, 0)"
    with contextlib.ExitStack() as stack:
        for program in (*also, *map(spin.format, cores_to_keep_awake())):
            process = subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE)
            stack.enter_context(process)
            stack.callback(process.kill)
        time.sleep(1.0)  # for them to start
        yield


def _bare() -> tuple[float, float]:
    with cores_kept_awake("while True: pass"), realtime_priority():
        lateness_s = bare_lateness_s(round(RUN_S / PERIOD_S), PERIOD_S)
    late = lateness_s > LATE_SHARE_OF_PERIOD * PERIOD_S
    return 100 * float(late.mean()), float(np.percentile(lateness_s, 99)) * 1e6


@contextlib.contextmanager
def _environment(changes: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(changes)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
