"""`rtsim.bench`: the command, from Python."""

import os
from collections.abc import Iterable
from typing import TypeAlias

from rtsim.record.run import Run, load_run
from rtsim.runner.campaign import run_campaign
from rtsim.runner.grid import DEFAULTS

_Value: TypeAlias = str | float | os.PathLike[str]
_Values: TypeAlias = _Value | Iterable[_Value] | None


def bench(
    *,
    suite: str | None = None,
    scenario: _Values = None,
    difficulty: _Values = None,
    seeds: _Values = None,
    mode: _Values = None,
    clock: str | None = None,
    planner: _Values = None,
    gate: _Values = None,
    latency: _Values = None,
    gate_latency: _Values = None,
    effort: _Values = None,
    observe: str | None = None,
    camera: str | None = None,
    max_cost: float | None = None,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Run:
    """Run a grid of episodes, as `rtsim bench` does, and return the run.

    An option is written as on the command line, or as a list: `seeds="0-9"` or `seeds=range(10)`.
    A latency that is a number is in seconds. Bad options raise `InputError`. An episode that
    breaks does not raise: its `outcome` is `error`.
    """
    options = {name: value for name, value in locals().items() if name in DEFAULTS}
    return load_run(run_campaign(options, out=out, resume=resume, jobs=jobs, max_cost=max_cost))
