"""Whether the virtual clock can be trusted: one study on both clocks, matched by seed."""

from pathlib import Path

import polars as pl

import rtsim
from analysis.pairs import MATCH, Change, match
from benchmarks.speed.findings import Findings

_STUDY = {"scenario": "pick-place", "planner": "greedy", "gate": "none,separation"}
_LATENCY = "lognormal:500ms:0.4"


def measure_clocks(folder: Path, seeds: int = 12) -> Findings:
    """The planner's latency is injected. The gate's is measured, so it differs on every call."""
    virtual, wall = (
        rtsim.bench(
            **_STUDY,  # type: ignore[arg-type]
            latency=_LATENCY,
            seeds=range(seeds),
            clock=clock,
            out=folder / clock,
        ).episodes.with_columns(
            pooled=pl.col("timing_flag").is_null() & (pl.col("outcome") != "error")
        )
        for clock in ("virtual", "wall")
    )
    columns = ("Gate", "Pairs", "Same digest", "An episode's", "Virtual", "Wall", "Difference")
    findings = Findings(f"`greedy` in `pick-place` at `{_LATENCY}`, on {seeds} seeds", columns)
    for gate in _STUDY["gate"].split(","):
        sides = virtual.filter(gate=gate, pooled=True), wall.filter(gate=gate, pooled=True)
        pairs = match(*sides, ["harms", "duration_s"])
        same = sides[0].join(sides[1], on=[*MATCH, "digest"]).height
        harms, duration = pairs.change("harms"), pairs.change("duration_s")
        if harms is None or duration is None:
            raise rtsim.RtsimError("no wall-clock episode kept time; try on a quiet machine")
        findings.rows.append((f"`{gate}`", str(harms.pairs), str(same), "harms", *_cells(harms)))
        findings.rows.append(("", "", "", "seconds", *_cells(duration)))
        bounds = harms.interval
        alike = bounds.low <= 0 <= bounds.high if bounds else harms.difference == 0
        findings.targets[f"no difference in harm is shown with `{gate}`"] = alike
    return findings


def _cells(change: Change) -> tuple[str, str, str]:
    difference = f"{change.difference:+.2f}"
    if change.interval:
        difference += f" ({change.interval.low:+.2f} to {change.interval.high:+.2f})"
    elif not change.rose and not change.fell:
        difference = "none in any pair"
    return f"{change.before:.2f}", f"{change.after:.2f}", difference
