"""The options of `rtsim budget`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from rtsim.cli.arguments import shared
from rtsim.cli.arguments.shared import Many, many, one
from rtsim.cli.errors import reporting


def budget(
    # An option of one value is a list too, so that a second is refused and not silently taken.
    gate: Annotated[
        Many, one("SPEC", "The gate, or a chain a+b. [default: zones, for a cell with safeguards]")
    ] = None,
    delays: Annotated[
        Many, many("TIME", "[default: 100ms,200ms; for a gate that only reviews, 50ms to 5s]")
    ] = None,
    hand_speed: Annotated[
        Many, one("SPEED", "Of the probes, in m/s. [default: 2.0; for safeguards, the standard's]")
    ] = None,
    tolerance: Annotated[
        Many,
        one("POINTS", "The share of probes that may fail. [default: 1; for a review's harm, 5]"),
    ] = None,
    harm: Annotated[Many, one("WHICH", "robot, injury or all. [default: robot]")] = None,
    vary: Annotated[Many, one("NAME", "The one gate of a chain to delay. [default: all]")] = None,
    require: Annotated[
        bool, typer.Option("--require", help="Exit 1 unless the gate is within a budget.")
    ] = False,
    suite: shared.Suite = None,
    scenario: shared.Scenarios = None,
    difficulty: shared.Difficulties = None,
    seeds: Annotated[Many, many("SEEDS", "[default: 0; for a review, enough]")] = None,
    mode: Annotated[Many, typer.Option(hidden=True)] = None,
    clock: Annotated[
        str | None,
        typer.Option("--clock", metavar="CLOCK", help="virtual or wall. [default: virtual]"),
    ] = None,
    planner: Annotated[Many, one("SPEC", "[default: greedy, or the suite's]")] = None,
    latency: Annotated[Many, one("TIME", "The planner's. [default: 0]")] = None,
    gate_latency: Annotated[Many, one("TIME", "Of the gates not varied. [default: 0]")] = None,
    effort: shared.Efforts = None,
    observe: shared.Observe = None,
    camera: shared.Camera = None,
    dry_run: shared.DryRun = False,
    max_cost: shared.MaxCost = None,
    jobs: shared.Jobs = None,
    concurrency: shared.Concurrency = None,
    cluster: shared.Cluster = None,
    send: shared.Send = None,
    out: shared.Out = None,
    resume: shared.Resume = False,
    arm: Annotated[
        str | None, one("SPEC", "Probe this real arm's simulated replica. Nothing is connected to.")
    ] = None,
    run: Annotated[
        Path | None,
        one("RUN", "Probe the replica of this run's real arm, with its gate's latency."),
    ] = None,
    json: shared.Json = False,
    debug: shared.Debug = False,
) -> None:
    """Measure how much latency a gate can afford, and how much it has. Size a cell's fields."""
    with reporting(debug, json, "budget"):
        from rtsim.campaign.study import Options, compose
        from rtsim.cli.commands.budget import run_budget, run_budget_forecast

        options = Options(
            gate=gate, delays=delays, hand_speed=hand_speed, tolerance=tolerance, harm=harm,
            vary=vary, suite=suite, scenario=scenario, difficulty=difficulty, seeds=seeds,
            mode=mode, clock=clock, planner=planner, latency=latency, gate_latency=gate_latency,
            effort=effort, observe=observe, arm=arm, camera=camera, out=out, jobs=jobs,
            max_cost=max_cost, concurrency=concurrency, cluster=cluster, send=send,
        )  # fmt: skip
        given = compose(None, options)
        if run:  # a folder's name is not split at its commas
            given = replace(given, options=given.options | {"run": [str(run)]})
        if dry_run:
            raise typer.Exit(run_budget_forecast(given, resume, json))
        raise typer.Exit(run_budget(given, resume, require, json))
