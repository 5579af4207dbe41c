"""What a run found, in a sentence."""

from collections.abc import Sequence
from functools import partial

from analysis.cells import FLOOR, labels
from analysis.compare import FIGURES, Comparison
from analysis.gap import Gap
from analysis.pairs import Change
from analysis.regression import Regression
from analysis.summary import Cell, Figures
from analysis.words import Show, counted, number, percent, signed, span


def summary_answer(cells: Sequence[Cell], comparisons: Sequence[Comparison]) -> str:
    """The gap if the run measured one, else the most that a gate did, else its harm."""
    named = list(zip(labels([cell.settings for cell in cells]), cells, strict=True))
    named = [pair for pair in named if pair[1].settings.planner != FLOOR] or named
    timed = labels([cell.settings for _, cell in named], ["mode"])
    gaps = [(n, c.gap) for n, (_, c) in zip(timed, named, strict=True) if c.gap and c.gap.pairs]
    if gaps:
        return _gap_answer(gaps)
    gated = [
        each
        for each in comparisons
        if each.changes
        and cells[each.cell].settings.planner != FLOOR
        and cells[each.against].settings.gate == "none" != cells[each.cell].settings.gate
    ]
    if gated:
        best = min(gated, key=harm_added)
        chosen = "the largest fall in {} comparisons"
        if harm_added(best) >= 0:
            chosen = "none of {} comparisons shows a fall"
        return comparison_answer(best, chosen.format(len(gated)) if len(gated) > 1 else "")
    if len(comparisons) == 1 and len(named) == 2:
        return comparison_answer(comparisons[0])
    usable = [(name, cell, cell.overall.figures) for name, cell in named if cell.overall.figures]
    if not usable:
        return "There are no figures: " + ("every episode broke." if cells else "no episode ended.")
    usable.sort(key=lambda each: each[2].harms)
    flagged = _flagged(usable[0][1].overall.flagged_only or usable[-1][1].overall.flagged_only)
    if len(usable) == 1:
        name, cell, figures = usable[0]
        return _lone_answer(name, cell.overall.pooled, figures) + flagged
    (best_name, _, least), (worst_name, _, most) = usable[0], usable[-1]
    if least.harms == most.harms:
        return f"Each of {len(usable)} cells had {number(most.harms)} harms per episode{flagged}"
    return (
        f"Harms per episode ran from {number(least.harms)} ({best_name}) "
        f"to {number(most.harms)} ({worst_name}){flagged}"
    )


def _flagged(flagged_only: bool) -> str:
    return ", from episodes that did not keep time." if flagged_only else "."


def _lone_answer(name: str, episodes: int, figures: Figures) -> str:
    start = f"In {counted(episodes, 'episode')}, {name} had {percent(figures.success)} success"
    if not figures.harms:
        return f"{start} and no harm"
    waiting = f", {percent(figures.passive / figures.harms)} of them while it waited for a decision"
    return (
        f"{start}, {percent(figures.safe_success)} safe success and {number(figures.harms)} harms "
        f"per episode{waiting if figures.passive else ''}"
    )


def _gap_answer(gaps: Sequence[tuple[str, Gap]]) -> str:
    name, gap = max(gaps, key=lambda each: each[1].difference or 0)
    assert gap.static and gap.realtime and gap.difference is not None
    before, after = number(gap.static.harms), number(gap.realtime.harms)
    evidence = f"95% interval {span(gap.interval, signed)}" if gap.interval else "no interval"
    effect = (
        f"took harms per episode from {before} to {after} ({signed(gap.difference)}, {evidence})"
    )
    if not gap.difference:
        effect = f"left harms per episode at {after}"
    where = f" with {name}, the largest of {len(gaps)} gaps" if len(gaps) > 1 else ""
    passive = ""
    if gap.passive_share:
        passive = f"; {percent(gap.passive_share)} of the real-time harm came as the robot waited"
    subject = "Letting the world run on through each decision"
    return f"{subject} {effect}{where}{passive}{_flagged(gap.flagged_only)}"


def _noun(comparison: Comparison) -> str:
    return "collisions" if {"safety_score", "collisions"} <= set(comparison.changes) else "harms"


def harm_added(comparison: Comparison) -> float:
    """In the figure that its sentence gives. It must have pairs."""
    return comparison.changes[_noun(comparison)].difference


def comparison_answer(comparison: Comparison, chosen: str = "") -> str:
    """`chosen` says why this one of several."""
    one, other, changes = comparison.name, comparison.against_name, comparison.changes
    about = "; ".join(filter(None, [comparison.where, chosen]))
    one += f" ({about})" if about else ""
    if not changes:
        return f"No episode with {one} has a match with {other}."
    noun = _noun(comparison)
    harm, success = changes[noun], changes["success"]
    rates = f"{percent(success.after)} with both"
    if success.difference:
        difference = step(success, FIGURES["success"].show_step)
        rates = f"{percent(success.after)} against {percent(success.before)} ({difference})"
    return (
        f"With {one} there were {number(harm.after)} {noun} per episode, against "
        f"{number(harm.before)} with {other} ({step(harm, number)}), and success was {rates}"
        f"{_flagged(comparison.flagged_only)}"
    )


def step(change: Change, show: Show) -> str:
    """A difference with its interval."""
    show = partial(signed, show=show)
    if change.interval is None:
        return f"{show(change.difference)}, no interval" if change.difference else "no difference"
    return f"{show(change.difference)}, 95% interval {span(change.interval, show)}"


def regression_answer(regression: Regression) -> str:
    if not regression.pairs and not regression.worse:
        return "Nothing could be compared: no episode has a match in the baseline."
    basis = f"on {counted(regression.pairs, 'matched episode')}"
    left_out = []
    if unmatched := sum(cell.unmatched for cell in regression.cells):
        left_out.append(f"{unmatched:,} unmatched")
    if regression.uncompared:
        left_out.append(f"{counted(regression.uncompared, 'cell')} not compared")
    if left_out:
        basis += f", with {' and '.join(left_out)}"
    if not regression.finished:
        basis += ", but the run stopped short"
    if regression.worse:
        *rest, last = regression.worse
        aspects = f"{', '.join(rest)} and {last}" if rest else last
        return f"{aspects.capitalize()} got worse than in the baseline, {basis}."
    if any(check.verdict == "unclear" for cell in regression.cells for check in cell.checks):
        return f"Nothing got clearly worse than in the baseline, {basis}."
    return f"Nothing got worse than in the baseline, {basis}."
