"""Run the measurements and print them as Markdown. Nothing else should be running."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.speed.cycle import measure_cycle
from benchmarks.speed.findings import Findings
from benchmarks.speed.gating import measure_inline, measure_round_trip
from benchmarks.speed.models import measure_models
from benchmarks.speed.overhead import measure_overhead
from benchmarks.speed.pacing import measure_drift, measure_pacing
from benchmarks.speed.report import measure_report
from benchmarks.speed.street import measure_street
from benchmarks.speed.throughput import measure_throughput
from benchmarks.speed.watching import measure_watching

MEASUREMENTS: dict[str, Callable[[Path], Findings]] = {
    "pacing": measure_pacing,
    "drift": measure_drift,
    "throughput": measure_throughput,
    "overhead": measure_overhead,
    "round-trip": measure_round_trip,
    "inline": measure_inline,
    "cycle": measure_cycle,
    "models": measure_models,
    "street": measure_street,
    "report": measure_report,
    "watching": measure_watching,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", action="append", choices=MEASUREMENTS, help="may be repeated")
    met = True
    for name in parser.parse_args().only or MEASUREMENTS:
        with tempfile.TemporaryDirectory() as folder:
            findings = MEASUREMENTS[name](Path(folder))
        print(findings.markdown(), flush=True)
        met &= all(findings.targets.values())
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
