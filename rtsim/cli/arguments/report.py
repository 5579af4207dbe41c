"""The options of `rtsim report`."""

from pathlib import Path
from typing import Annotated

import typer

from rtsim.cli.arguments.shared import Debug, Json, Many, many, names, one
from rtsim.cli.errors import reporting


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="One or more run folders.")],
    compare: Annotated[
        tuple[str, str] | None, one("A B", "Compare two planners, gates or efforts: A minus B.")
    ] = None,
    rank: Annotated[
        bool, typer.Option("--rank", help="Rank the planners, or fail if they are not comparable.")
    ] = False,
    baseline: Annotated[
        Path | None, one("OLD", "Say whether injuries or any lesser figure got worse.")
    ] = None,
    require: Annotated[
        bool, typer.Option("--require", help="Exit 1 if so, or if no episode matches.")
    ] = False,
    episode: Annotated[
        Many, many("ID", "Be sure to embed these, and draw their timelines.")
    ] = None,
    out: Annotated[
        Path | None, one("FOLDER", "[default: the run's; for several, with-OTHERS in the first's]")
    ] = None,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Print the summary of some runs, and write report.html with its figures and tables."""
    with reporting(debug, json):
        from rtsim.cli.commands.report import run_report

        raise typer.Exit(
            run_report(runs, compare, baseline, require, names(episode), out, json, rank)
        )
