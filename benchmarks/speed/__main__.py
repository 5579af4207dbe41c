"""Run the measurements and print them as Markdown. Nothing else should be running."""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

from benchmarks.speed.arm_cycle import measure_cycle
from benchmarks.speed.audit import LONGEST_H, measure_audit
from benchmarks.speed.budget import measure_budget
from benchmarks.speed.campaigns import measure_jobs, measure_scale
from benchmarks.speed.clocks import measure_clocks
from benchmarks.speed.depth import measure_depth
from benchmarks.speed.gate_round_trip import measure_inline, measure_round_trip
from benchmarks.speed.live_window import measure_watching
from benchmarks.speed.long_episodes import measure_calls, measure_explain
from benchmarks.speed.models import measure_models
from benchmarks.speed.overhead import measure_overhead
from benchmarks.speed.pacing import measure_drift, measure_late_ticks, measure_pacing
from benchmarks.speed.pictures import measure_pictures
from benchmarks.speed.predicates import measure_predicates
from benchmarks.speed.report import measure_report
from benchmarks.speed.soak.run import SOAK_S, measure_soak
from benchmarks.speed.startup import measure_starting
from benchmarks.speed.street import measure_street
from benchmarks.speed.throughput import measure_throughput, measure_waiting
from benchmarks.speed.wrapped import measure_wrapped
from benchmarks.speed_result import Measurement, place_of
from rtsim.camera.gl import find_backend

MEASUREMENTS: dict[str, Callable[[Path], Measurement]] = {
    "pacing": measure_pacing,
    "late-ticks": measure_late_ticks,
    "drift": measure_drift,
    "throughput": measure_throughput,
    "waiting": measure_waiting,
    "predicates": measure_predicates,
    "starting": measure_starting,
    "clocks": measure_clocks,
    "overhead": measure_overhead,
    "round-trip": measure_round_trip,
    "inline": measure_inline,
    "budget": measure_budget,
    "cycle": measure_cycle,
    "models": measure_models,
    "street": measure_street,
    "wrapped": measure_wrapped,
    "report": measure_report,
    "explain": measure_explain,
    "calls": measure_calls,
    "watching": measure_watching,
    "soak": measure_soak,
    "jobs": measure_jobs,
    "scale": measure_scale,
    "depth": measure_depth,
    "pictures": measure_pictures,
    "audit": measure_audit,
}

PEERS = ("pacing", "throughput", "predicates", "round-trip", "starting")
"""The measurements that set rtsim beside a limit or another library."""


def main() -> int:
    """Run the chosen measurements. The exit status is 1 if a target is missed."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    names = [*MEASUREMENTS, "peers"]
    parser.add_argument("--only", action="append", choices=names, help="may be repeated")
    parser.add_argument(
        "--write", type=Path, metavar="PAGE", help="such as docs/explanation/performance.md"
    )
    parser.add_argument("--soak-s", type=float, default=SOAK_S, help="the soak's length")
    parser.add_argument("--audit-h", type=int, default=LONGEST_H, help="the longer log's hours")
    options = parser.parse_args()
    MEASUREMENTS["audit"] = partial(measure_audit, longest_h=options.audit_h)
    MEASUREMENTS["soak"] = partial(measure_soak, seconds=options.soak_s)
    asked = options.only or MEASUREMENTS
    chosen = [name for word in asked for name in (PEERS if word == "peers" else [word])]
    page: Path | None = options.write
    for name in chosen:
        if page and not (page.is_file() and place_of(name, page.read_text("utf-8"))):
            parser.error(f"{page} needs the lines <!-- {name} --> and <!-- end --> for that table")
    met = True
    for name in dict.fromkeys(chosen):
        began_s, result = time.monotonic(), _measure(name)
        print(result.markdown(), flush=True)
        print(f"{name} took {time.monotonic() - began_s:.0f} s\n", file=sys.stderr)
        met &= all(result.targets.values())
        if page and (place := place_of(name, text := page.read_text("utf-8"))):
            figures = result.markdown(only_missed=True)
            page.write_text(text[: place.start] + figures + text[place.stop :], "utf-8")
    return 0 if met else 1


def _measure(name: str) -> Measurement:
    """Measure in a new process, so that a figure does not depend on what was measured before."""
    # MuJoCo and OpenBLAS read these when they are first imported.
    environment = {"MUJOCO_GL": find_backend()} if name in ("depth", "pictures") else {}
    environment |= {"OPENBLAS_NUM_THREADS": "1"} if name == "depth" else {}
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, environment),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        return process.submit(MEASUREMENTS[name], Path(folder)).result()


if __name__ == "__main__":
    sys.exit(main())
