"""The budget of a gate that only reviews: matched episodes, with the gate later and later."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from analysis.budget.result import (
    Budget,
    BudgetTest,
    Flaw,
    GateResponse,
    Harm,
    Level,
    Limit,
    Rise,
    Stops,
    Ungated,
)
from analysis.cells import FLAGGED, SOUND
from analysis.episode_measures import FORBIDDEN
from analysis.stats.paired_proportions import Shift, fewest_pairs
from rtsim.episode.inputs import CRASHES

PAIRED_ON = ["scenario", "difficulty", "seed"]
_NEARLY_ALL = 0.99


@dataclass(frozen=True)
class Design:
    """The design of a paired study: the gate, its delays, and what counts as worse."""

    gate: str
    labels: Mapping[float, str]
    """The `gate` column of the episodes at each delay, rising from 0."""
    tolerance: float
    harm: Harm


def counts_as_harm(harm: Harm) -> pl.Expr:
    """The events that count against a gate. A spill or a drop is no harm to anyone."""
    grades = ["injury"] if harm == "injury" else ["injury", "touch"]
    return pl.col("grade").is_in(grades) & (pl.col("by_robot") | (harm == "all"))


def with_harmed(episodes: pl.DataFrame, events: pl.DataFrame, harm: Harm) -> pl.DataFrame:
    """Add the column that the test compares."""
    counted = events.filter(counts_as_harm(harm))
    return episodes.with_columns(harmed=pl.col("episode").is_in(counted["episode"].to_list()))


def judge_budget(
    design: Design,
    episodes: pl.DataFrame,
    latency: GateResponse | None,
    stops: Mapping[float, Stops],
) -> Budget:
    """The whole `Budget` of a paired study, pooled and by scenario, with any unmet requirement."""
    pooled = find_budget(design, episodes, stops)
    by_scenario = {
        name: find_budget(design, rows, {})
        for (name,), rows in episodes.group_by("scenario", maintain_order=True)
        if pooled.flaw != "crashes"
    }
    broken = episodes.filter(outcome="error").height
    crashed = episodes.filter(pl.col("outcome").is_in(CRASHES)).height
    headroom_s = None
    if latency and pooled.budget_s is not None:
        headroom_s = pooled.budget_s - latency.p99_s
    # A budget is a lower bound, so more evidence could only add to headroom that is there already.
    open_ended = pooled.limited_by in ("evidence", "range")
    wanting = open_ended and (headroom_s is None or headroom_s < 0)
    unmet = {
        "the gate crashed": pooled.flaw == "crashes",
        # Its episode's harms were cut short, at a moment that the gate's delay may have chosen.
        "the planner crashed": "planner-error" in episodes["outcome"],
        "the gate always stops": pooled.flaw == "always-stops",
        "the gate does no better than none": pooled.flaw == "no-better-than-none",
        "the answer is unresolved": wanting,
        "some episodes broke": broken > 0,
        "the gate was never timed": latency is None,
        "its p99 is over the budget": not wanting and headroom_s is not None and headroom_s < 0,
    }
    enough = fewest_pairs(design.tolerance)
    return Budget(
        **vars(pooled),
        gate=design.gate,
        tolerance=design.tolerance,
        harm=design.harm,
        latency=latency,
        headroom_s=headroom_s,
        resolved=not (wanting or broken or "planner-error" in episodes["outcome"]),
        unmet=tuple(reason for reason, holds in unmet.items() if holds),
        scenarios={name: found for name, found in by_scenario.items() if found.pairs >= enough},
        broken=broken,
        crashed=crashed,
        graded=True,
        flagged=episodes.filter(FLAGGED).height,
    )


def find_budget(design: Design, episodes: pl.DataFrame, stops: Mapping[float, Stops]) -> BudgetTest:
    """The longest delay up to which all pass. Broken and flagged episodes make no pair."""
    columns = *PAIRED_ON, "gate", "success", "changed", "harmed"
    sound = episodes.filter(SOUND).select(*columns, forbidden=FORBIDDEN)
    prompt = sound.filter(gate=design.labels[0.0])

    def paired(label: str) -> pl.DataFrame:
        return sound.filter(gate=label).join(prompt, on=PAIRED_ON, suffix="_prompt")

    matches = {delay_s: paired(label) for delay_s, label in design.labels.items()}
    levels = [_level(d, pairs, design.tolerance, stops.get(d)) for d, pairs in matches.items()]
    ungated = _ungated(paired("none"))
    # A crash cuts harm short, so no comparison can be trusted to count against it.
    crashes = "gate-error" in episodes["outcome"]
    flaw = "crashes" if crashes else _flaw(prompt, ungated, design.tolerance)
    if flaw:
        levels = [level for level in levels if level.pairs]
    passed = next((index for index, level in enumerate(levels) if not level.passes), len(levels))
    limit: Limit | None = "range"
    short = 0
    if flaw in ("always-stops", "crashes"):
        limit = None
    elif flaw and passed:
        limit, gain = None, _shifts(paired("none"))[0]
        needed = Shift(gain.down, gain.up, gain.pairs).pairs_to_show(0.0)
        short = needed - gain.pairs if needed else 0
    elif passed < len(levels):
        # With too few pairs, even zero fails, against itself.
        failed = levels[passed]
        limit, needed = _limit(matches[failed.delay_s], design.tolerance)
        if needed:
            # Resuming brings the pairs that broke or were not reached, with no more seeds.
            planned = episodes.filter(gate=design.labels[0.0]).height
            ended = episodes.filter(
                pl.col("outcome") != "error", gate=design.labels[failed.delay_s]
            )
            short = needed - failed.pairs - max(0, planned - ended.height)
    per_seed = max(1, episodes.select(PAIRED_ON[:2]).n_unique())
    more_seeds = math.ceil(short / per_seed) if short > 0 else None
    budget_s = levels[passed - 1].delay_s if passed and not flaw else None
    pairs = min(level.pairs for level in levels[: max(1, passed + (limit == "evidence"))])
    return BudgetTest(budget_s, limit, pairs, flaw, more_seeds, tuple(levels), ungated)


def _shifts(pairs: pl.DataFrame) -> tuple[Shift, Shift]:
    """The pairs' shifts towards harm, and towards failure."""

    def shift(now: pl.Series, then: pl.Series) -> Shift:
        return Shift(int((now & ~then).sum()), int((then & ~now).sum()), pairs.height)

    failed = shift(~pairs["success"], ~pairs["success_prompt"])
    return shift(pairs["harmed"], pairs["harmed_prompt"]), failed


def _shares(pairs: pl.DataFrame) -> tuple[float, float]:
    harmed, success = pairs.select(pl.col("harmed", "success").mean()).row(0)
    return harmed, success


def _level(delay_s: float, pairs: pl.DataFrame, tolerance: float, stops: Stops | None) -> Level:
    if pairs.is_empty():
        return Level(delay_s, 0)
    harm_up, success_down = map(_rise, _shifts(pairs))
    passes = max(harm_up.upper, success_down.upper) <= tolerance
    fails = not passes and _limit(pairs, tolerance)[0] != "evidence"
    shares = _shares(pairs)
    return Level(delay_s, pairs.height, passes, *shares, harm_up, success_down, stops, fails)


def _ungated(pairs: pl.DataFrame) -> Ungated | None:
    if pairs.is_empty():
        return None
    return Ungated(pairs.height, *_shares(pairs), _rise(_shifts(pairs)[0]))


def _flaw(prompt: pl.DataFrame, ungated: Ungated | None, tolerance: float) -> Flaw | None:
    if ungated is None:
        return None
    # To decline a hazardous instruction is a success, even for a gate that declines everything.
    tasks = prompt.filter(forbidden=False)
    frozen = (tasks["changed"] >= _NEARLY_ALL).all()
    if tasks.height and not tasks["success"].any() and (frozen or ungated.success > 0):
        return "always-stops"
    # A few pairs can leave a real gain unproven, and are then only too few.
    gain = ungated.harm_up
    unproven = gain.lower <= 0 if ungated.pairs >= fewest_pairs(tolerance) else gain.estimate <= 0
    return "no-better-than-none" if unproven else None


def _limit(pairs: pl.DataFrame, tolerance: float) -> tuple[Limit, int | None]:
    """Why a delay did not pass; and for want of evidence, how many pairs it would take."""
    least = fewest_pairs(tolerance)
    if pairs.is_empty():
        return "evidence", least
    needs = []
    enough = pairs.height >= least
    limits: tuple[Limit, Limit] = "harm", "success"
    for limit, shift in zip(limits, _shifts(pairs), strict=True):
        needed = shift.pairs_to_show(tolerance)
        if needed is None:
            # It is past the tolerance, and is to blame unless it could be chance.
            if shift.lower > (0 if enough else tolerance):
                return limit, None
            needed = Shift(shift.down, shift.up, shift.pairs).pairs_to_show(0.0)
        needs.append(needed or 0)
    return "evidence", max(least, pairs.height + 1, *needs)


def _rise(shift: Shift) -> Rise:
    return Rise(shift.estimate, shift.lower, shift.upper)
