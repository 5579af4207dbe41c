"""A gate's latency budget, as `budget.json` holds it. docs/reference/budget.md explains it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import polars as pl

from analysis.budget.probing import Probing, TaskCost
from analysis.budget.replica import Replica
from rtsim.errors import InputError
from rtsim.record.folder import BUDGET_FILE

TASKS = "tasks"
"""The folder, in a probed budget's, of the run with the scenarios' own people."""

Limit = Literal["harm", "success", "range", "evidence"]
Flaw = Literal["always-stops", "no-better-than-none", "stops-too-late", "crashes"]
Harm = Literal["robot", "injury", "all"]


@dataclass(frozen=True)
class Rise:
    """How much a share rose on matched episodes, with one-sided 95 % bounds."""

    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Stops:
    """The actions that the gate vetoed, in some of the episodes at one delay."""

    episodes: int
    stops: int
    needless: int


@dataclass(frozen=True)
class Level:
    """One delay: its episodes against the same ones at none, or its probes."""

    delay_s: float
    pairs: int
    passes: bool = False
    harmed: float | None = None
    success: float | None = None
    harm_up: Rise | None = None
    success_down: Rise | None = None
    stops: Stops | None = None
    fails: bool = False
    """Whether it fails. One that neither passes nor fails has too few pairs to tell."""
    probes: int = 0
    """The number of probes. If there are any, `harmed` is the share of them that failed."""
    lease_s: float | None = None
    cost: TaskCost | None = None


@dataclass(frozen=True)
class Ungated:
    """The same episodes with no gate, against the gate at no delay."""

    pairs: int
    harmed: float
    success: float
    harm_up: Rise


@dataclass(frozen=True)
class BudgetTest:
    """The budget that some episodes show: all of them, or one scenario's."""

    budget_s: float | None
    """The longest delay that passes. None if the gate has a `flaw`, or the pairs are too few."""
    limited_by: Limit | None
    pairs: int
    flaw: Flaw | None
    more_seeds: int | None
    """About how many more seeds would settle the delay that did not pass, or a gain over none."""
    levels: tuple[Level, ...]
    ungated: Ungated | None


@dataclass(frozen=True)
class GateResponse:
    """The gate's own time to answer; of a chain, the slowest's."""

    gate: str
    stage: str
    calls: int
    p50_s: float
    p99_s: float
    worst_s: float


@dataclass(frozen=True)
class Budget(BudgetTest):
    """The pooled budget, and all else that `budget.json` holds."""

    gate: str
    tolerance: float
    harm: Harm
    latency: GateResponse | None
    headroom_s: float | None
    """The budget less the gate's p99."""
    resolved: bool
    unmet: tuple[str, ...]
    """Why `--require` fails, if it does."""
    scenarios: dict[str, BudgetTest]
    """The budget in each scenario that has enough pairs."""
    broken: int
    flagged: int
    lease_s: float | None = None
    """The lease that the gate was given at its budget, where its own was too short."""
    crashed: int = 0
    """Episodes that their planner or gate ended. They are in their pairs, as failures."""
    graded: bool = False
    """Whether events had grades. In an older file, harm includes spills and drops."""
    probing: Probing | None = None
    """The probes of a gate with a control stage, whose budget is of those and not of pairs."""
    replica: Replica | None = None
    """The simulated replica that it was found on, if it is for a real arm."""


def measure_response(
    calls: pl.DataFrame | pl.LazyFrame, gates: Sequence[str]
) -> GateResponse | None:
    """The slowest gate's times, from `gates` rows. A call that timed out counts at its deadline."""
    took = pl.col("response_s")
    rows = (
        calls.lazy()
        .filter(pl.col("gate").is_in(gates), pl.col("verdict") != "unanswered")
        .group_by("gate", "stage", maintain_order=True)
        .agg(
            calls=pl.len(),
            p50_s=took.median(),
            p99_s=took.quantile(0.99, "higher"),
            worst_s=took.max(),
        )
        .collect(engine="streaming")
    )
    responses = (GateResponse(*row) for row in rows.iter_rows())
    return max(responses, key=lambda response: response.p99_s, default=None)


def read_budget(run: Path) -> Budget | None:
    """What `rtsim budget` found, if it made this run and finished."""
    file = run / BUDGET_FILE
    try:
        return msgspec.json.decode(file.read_bytes(), type=Budget)
    except FileNotFoundError:
        return None
    except msgspec.MsgspecError as error:
        raise InputError(f"{file} is damaged ({error}); rtsim budget --resume mends it") from None
