"""rtsim's work in each of a real arm's control cycles, through pylibfranka and franky-sim."""

import json
from pathlib import Path

import rtsim
from benchmarks.speed.findings import Findings
from benchmarks.speed.franky import HOST, simulator
from benchmarks.speed.isolation import loopback_only
from rtsim.arm.fr3 import FR3

P99_US = 300.0


def measure_cycle(folder: Path) -> Findings:
    columns = ("Gate", "Cycles", "Median", "p99", "Missed cycles")
    findings = Findings("Processor time per control cycle, in `pick-place`", columns)
    with loopback_only(), simulator(folder, FR3.posture):
        run = rtsim.bench(
            arm=f"franka:{HOST}[realtime=false,speed=30%]",
            scenario="pick-place",
            planner="greedy",
            gate="none,separation",
            yes=True,
            out=folder / "run",
        )
    for row in run.episodes.iter_rows(named=True):
        if row["error"]:
            raise rtsim.RtsimError(row["error"])
        measures = json.loads(row["measures"])
        p50, p99 = measures["cycle_work_p50_us"], measures["cycle_work_p99_us"]
        figures = f"{row['ticks']:,}", f"{p50:.0f} µs", f"{p99:.0f} µs"
        findings.rows.append((row["gate"], *figures, f"{measures['missed_cycles']:.0f}"))
        findings.targets[f"with the gate {row['gate']}, p99 at most {P99_US:g} µs"] = p99 <= P99_US
    return findings
