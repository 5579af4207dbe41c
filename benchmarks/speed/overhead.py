"""The delay that rtsim itself adds to a decision on the wall clock."""

from pathlib import Path

import numpy as np
import polars as pl

import rtsim
from benchmarks.speed.findings import Findings

MEDIAN_MS = 3.0


def measure_overhead(folder: Path) -> Findings:
    run = rtsim.bench(scenario="kitchen", latency="measured,200ms", out=folder / "overhead")
    decisions = run.decisions.join(run.episodes, on="episode").filter(pl.col("status") == "ok")
    findings = Findings(
        "`overhead_s` in `kitchen`", ("Latency", "Decisions", "Median", "p90", "Worst")
    )
    medians = []
    for (latency,), rows in decisions.group_by("latency", maintain_order=True):
        spread_ms = np.percentile(rows["overhead_s"].to_numpy() * 1e3, (50, 90, 100))
        findings.rows.append((latency, str(len(rows)), *(f"{ms:.1f} ms" for ms in spread_ms)))
        medians.append(spread_ms[0])
    findings.targets[f"the median at most {MEDIAN_MS:g} ms"] = bool(max(medians) <= MEDIAN_MS)
    return findings
