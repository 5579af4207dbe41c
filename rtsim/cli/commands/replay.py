"""The options of `rtsim replay`."""

from typing import Annotated

import typer

from rtsim.cli.failing import reporting
from rtsim.cli.options import Debug, Json, Many, RunFolder, many
from rtsim.errors import InputError


def replay(
    run: RunFolder,
    verify: Annotated[bool, typer.Option("--verify", help="Compare the digests.")] = False,
    episode: Annotated[Many, many("ID", "Only these episodes. [default: all]")] = None,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Simulate a run again from its journals, with no planner or gate."""
    with reporting(debug, json):
        from rtsim.cli.replay import run_verify

        if not verify:
            raise InputError("say what to do with the replay: --verify")
        raise typer.Exit(run_verify(run, episode or [], json))
