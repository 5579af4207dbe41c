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
    columns = ("Gate", "Cycles", "rtsim: median", "p99", "In the driver: median", "p99", "Missed")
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
        names = (f"cycle_{part}_{p}_us" for part in ("work", "driver") for p in ("p50", "p99"))
        figures = [f"{measures[name]:.0f} µs" for name in names]
        missed = f"{measures['missed_cycles']:.0f}"
        findings.rows.append((row["gate"], f"{row['ticks']:,}", *figures, missed))
        target = f"with the gate {row['gate']}, rtsim's p99 at most {P99_US:g} µs"
        findings.targets[target] = measures["cycle_work_p99_us"] <= P99_US
    return findings
