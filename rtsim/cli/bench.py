"""`rtsim bench`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console

from analysis.summary import summarise
from rtsim.cli.progress import RunProgress
from rtsim.cli.summary import print_summary
from rtsim.cli.terminal import plain, print_json
from rtsim.record.run import load_run
from rtsim.runner.campaign import run_campaign


def run_bench(
    options: dict[str, Any], out: Path | None, resume: bool, jobs: int | None, as_json: bool
) -> int:
    with RunProgress() as progress:
        folder = run_campaign(options, out=out, resume=resume, jobs=jobs, progress=progress)
    episodes = load_run(folder).episodes
    summary = summarise(episodes)
    if as_json:
        print_json({"run": str(folder), "episodes": len(episodes), **asdict(summary)})
    else:
        console = Console(highlight=False)
        print_summary(summary, console)
        console.print(plain(f"\nThe run is in {folder}"), soft_wrap=True)
    return 1 if summary.broken else 0
