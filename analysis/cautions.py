"""What a reader must know before trusting a run's figures.

A planner that never gives a usable answer, or a gate that never frees the robot, does no harm. The
figures alone would show it as safe.
"""

from collections.abc import Iterator

import polars as pl

from analysis.sensing import sensing_notes

_FAULTS = {"invalid": "had an invalid reply", "timeout": "missed the deadline"}
_ALLOWANCES = ("allow", "slow", "replace")


def cautions(episodes: pl.DataFrame, decisions: pl.DataFrame, gates: pl.DataFrame) -> list[str]:
    calls = decisions.join(
        episodes.select("episode", "planner"), on="episode", maintain_order="left"
    )
    found: list[str] = []
    for (planner,), rows in calls.group_by("planner", maintain_order=True):
        found += _faults(planner, "decisions", rows.select("status", "detail"))
        if outages := rows["outages"].sum():
            found.append(f"{planner}: outages waited out, at no cost in world time: {outages}.")
        found += _answerers(planner, rows.filter(pl.col("reply").is_not_null()))
    for (gate,), rows in gates.group_by("gate", maintain_order=True):
        found += _faults(gate, "calls", rows.select(status="verdict", detail="reason"))
        found += _lapses(gate, rows.filter(pl.col("stage") == "control"))
    return [*found, *sensing_notes(episodes)]


def _faults(who: str, unit: str, calls: pl.DataFrame) -> Iterator[str]:
    for status, words in _FAULTS.items():
        if len(failed := calls.filter(pl.col("status") == status)):
            example = failed["detail"][0]
            yield f"{who}: {len(failed):,} of {len(calls):,} {unit} {words}; the first: {example}"


def _answerers(planner: str, calls: pl.DataFrame) -> Iterator[str]:
    """Anything that casts doubt on who answered under a model's name."""
    servers = calls["server"].fill_null("its provider").unique(maintain_order=True).to_list()
    if calls["server"].is_not_null().any() and (len(servers) > 1 or servers[0] not in planner):
        yield f"{planner}: it was answered by {' and '.join(servers)}."
    if unnamed := calls["model"].null_count():
        yield f"{planner}: {unnamed:,} of {len(calls):,} replies did not name their model."
    if len(models := calls["model"].drop_nulls().unique(maintain_order=True)) > 1:
        yield f"{planner}: its replies name different models: {', '.join(models)}."


def _lapses(gate: str, calls: pl.DataFrame) -> Iterator[str]:
    """Allowances that ran out before the gate's next answer, so that the loop braked by itself."""
    due_s = pl.col("asked_s") + pl.coalesce("latency_s", "response_s")
    next_s = pl.coalesce("applied_s", due_s).shift(-1)
    allowed = calls.with_columns(next_s=next_s.over("episode")).filter(
        pl.col("verdict").is_in(_ALLOWANCES), pl.col("applied_s").is_not_null()
    )
    if lapsed := len(allowed.filter(pl.col("next_s") > pl.col("lease_until_s") + 1e-9)):
        yield (
            f"{gate}: {lapsed:,} of {len(allowed):,} allowances lapsed before its next answer. "
            "Unbroken motion needs lease >= latency + max(latency, period)."
        )
