"""A budget as sentences and as a table, for the terminal and the report alike."""

from typing import NamedTuple

from analysis.budget import paired_text, probing_text, safeguarding_text
from analysis.budget.result import Budget
from analysis.formatting import duration
from rtsim.options.brackets import split
from rtsim.redaction import mask_addresses


class BudgetTable(NamedTuple):
    """A budget's table of delays, as text."""

    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    legend: str


def answer(budget: Budget, who: str) -> str:
    """A budget in one sentence, whose subject is `who`."""
    if budget.replica:
        who = f"{who}, on the simulated replica of the {budget.replica.driver} arm,"
    if budget.flaw == "crashes":
        return f"{who} has no budget: it crashed, and so ended at least one episode."
    if budget.probing and budget.probing.safeguarding and not budget.flaw:
        who = f"{who.removesuffix(',')}, by the probes alone,"  # the formula may allow less
    if budget.probing:
        return probing_text.answer(budget, budget.probing, who)
    return paired_text.answer(budget, who, budget.tolerance)


def budget_sentences(budget: Budget) -> list[str]:
    """A budget in words: the answer first, then what stands beside it."""
    said, probing = [answer(budget, budget.gate)], budget.probing
    if budget.replica:
        said += budget.replica.sentences()
    if probing:
        said += probing_text.evidence(budget, probing)
    if probing and probing.safeguarding:
        said += safeguarding_text.sentences(probing.safeguarding)
    if budget.lease_s:
        said.append(f"At its budget the lease was lengthened to {duration(budget.lease_s)}.")
    if own := budget.latency:
        figures = f"{duration(own.p50_s)} at p50, {duration(own.p99_s)} at p99"
        # `split` refuses an address with a user, which an earlier release may have stored.
        chain = len(split(mask_addresses(budget.gate), "+")) > 1
        who = f"Its slowest gate that was delayed, {own.gate.partition('[')[0]}," if chain else "It"
        said.append(
            f"{who} answers in {figures} and {duration(own.worst_s)} at worst, "
            f"over {own.calls:,} calls at the {own.stage} stage."
        )
        if budget.headroom_s is not None:
            said.append(_headroom(budget, budget.headroom_s, own.p99_s))
    if probing:
        said += probing_text.consequences(budget, probing)
    if budget.broken:
        said.append(f"Episodes that broke, and are left out: {budget.broken}.")
    if budget.crashed:
        said.append(f"Episodes that their planner or gate ended, as failures: {budget.crashed}.")
    if budget.flagged:
        said.append(f"Episodes whose timing was flagged, and are left out: {budget.flagged}.")
    return said


def budget_table(budget: Budget) -> BudgetTable:
    """A budget's table, with a row for each delay."""
    if probing := budget.probing:
        legend = probing_text.legend(budget, probing)
        return BudgetTable(probing_text.COLUMNS, probing_text.table(budget), legend)
    return BudgetTable(paired_text.COLUMNS, paired_text.table(budget), paired_text.legend(budget))


def _headroom(budget: Budget, headroom_s: float, p99_s: float) -> str:
    if headroom_s >= 0:
        return f"That leaves {duration(headroom_s)} of headroom at p99."
    if budget.limited_by == "range":
        return "Its p99 is longer than any delay that was tried; try longer --delays."
    if budget.limited_by == "evidence":
        return "Whether it can afford its p99 is not yet shown."
    over = f"Its p99 is {duration(-headroom_s)} over that budget"
    if not budget.probing and p99_s < next(v.delay_s for v in budget.levels if not v.passes):
        return f"{over}, but under the delay that failed; try --delays between the two."
    return f"{over}."
