"""The options of `rtsim explain`."""

from typing import Annotated

import typer

from rtsim.cli.arguments.shared import Debug, Json, Many, RunFolder, many, names, one
from rtsim.cli.errors import reporting


def explain(
    run: RunFolder,
    episode: Annotated[Many, many("ID", "Only these episodes. [default: all]")] = None,
    gate: Annotated[Many, many("GATE", "Rerun these gates of a run that is not your own.")] = None,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="Try a stop at every tick, which is slow.")
    ] = False,
    jobs: Annotated[int | None, one("N", "Episodes at once. [default: one a core]")] = None,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Find each harm's cause, and its last safe moment.

    That is the last at which a stop would have prevented it.
    """
    with reporting(debug, json):
        from rtsim.cli.commands.explain import run_explain

        run_explain(run, names(episode), gate or [], exhaustive, jobs, json)
