"""What a run found, in a sentence."""

import math
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from analysis.cells import BROKEN, labels
from analysis.compare import FIGURES, Comparison, Grid, doing_less
from analysis.formatting import counted, listed, number, percent, sentence_end, signed, span, times
from analysis.gap import Gap
from analysis.grades import GRAVITY, NOUNS
from analysis.pairs import TINY, Change, step
from analysis.regression import Regression
from analysis.remedies import Remedied, Remedy
from analysis.sheets.gap import measured
from analysis.sheets.remedies import share_text, where
from analysis.summary import Cell, Figures
from analysis.unfinished_tasks import safest

_MOST_BESIDE_GAPS = 3


def _contenders(cells: Sequence[Cell]) -> list[int]:
    """The indices of all cells but `idle`'s, which would be the safest of them all."""
    busy = [index for index, cell in enumerate(cells) if not cell.settings.is_floor]
    return busy or list(range(len(cells)))


def gap_answer(cells: Sequence[Cell]) -> str | None:
    """The headline about the largest gap, if the run measured one."""
    if not (gaps := measured([cells[index] for index in _contenders(cells)])):
        return None
    name, gap = max(gaps, key=lambda each: _by_gravity(_totals(each[1]), penalised=False))
    totals = _totals(gap)
    total = "collisions" if "injuries" in totals and gap.collisions else "harms"
    effects = [_effect(key, totals[key]) for key in ("injuries", total) if key in totals]
    where = f" with {name}, the largest of {len(gaps)} gaps" if len(gaps) > 1 else ""
    split, why = gap.figures[total], ""
    if split.waiting and split.staleness:
        waiting, staleness = signed(split.waiting.difference), signed(split.staleness.difference)
        why = f"; of the {total}, waiting added {waiting} and staleness {staleness}"
    elif gap.passive_share:
        why = f"; {percent(gap.passive_share)} of the real-time harm came as the robot waited"
    if any(change.by_doing_less and change.difference < 0 for change in totals.values()):
        why += "; tasks left unfinished could account for a fall"
    if (success := gap.success) and success.gap.difference:
        effects.append(f"took success {_success_step(success.gap)}")
    subject = "Letting the world run on through each decision"
    words = ", and ".join(filter(None, [", ".join(effects[:-1]), effects[-1]]))
    lost = "".join(_greater_loss(gap, gaps))
    return f"{subject} {words}{where}{why}{sentence_end(gap.flagged_only)}{lost}"


def _success_step(change: Change) -> str:
    difference = step(change, FIGURES["success"].show_step)
    return f"from {percent(change.before)} to {percent(change.after)} ({difference})"


def _greater_loss(told: Gap, gaps: Sequence[tuple[str, Gap]]) -> Iterator[str]:
    """A sentence on the gap that loses most tasks, if that is not the one with most harm."""
    changes = [(name, gap.success.gap, gap) for name, gap in gaps if gap.success]
    name, change, gap = min(changes, key=lambda c: (round(c[1].difference, 9), c[2] is not told))
    if gap is not told and change.difference < -TINY:
        yield f" With {name}, success went {_success_step(change)}{sentence_end(gap.flagged_only)}"


def _totals(gap: Gap) -> dict[str, Change]:
    return {name: split.gap for name, split in gap.figures.items()}


def _effect(noun: str, change: Change) -> str:
    before, after = number(change.before), number(change.after)
    if not change.difference:
        return f"left {noun} per episode at {after} in {counted(change.pairs, 'pair')}"
    return f"took {noun} per episode from {before} to {after} ({step(change, number)})"


def _by_gravity(changes: Mapping[str, Change], *, penalised: bool) -> list[float]:
    """A sort key of changes. Ungraded runs sort by their harms, after any change in injuries."""
    figures = [changes.get(name) for name in (*GRAVITY[:-1], "collisions", "harms")]
    return [round(c.penalised if penalised else c.difference, 9) if c else 0 for c in figures]


def remedies_answer(cells: Sequence[Cell], groups: Sequence[Remedied]) -> str | None:
    """The headline about the best remedy for the largest gap, if the run is about remedies.

    It is not if they are a few gates, each with a gap of its own.
    """
    every = [(group, remedy) for group in groups for remedy in group.remedies]
    own_gaps = all(
        cells[remedy.cell].gap and cells[remedy.cell].settings.planner == group.settings.planner
        for group, remedy in every
    )
    judged = [(g, remedy) for g, remedy in every if remedy.figures and not g.settings.is_floor]
    if not judged or (own_gaps and len(every) <= _MOST_BESIDE_GAPS):
        return None

    def size(remedy: Remedy) -> tuple[list[float], float, float]:
        clear = {name: each.gap for name, each in remedy.figures.items() if each.share is not None}
        lost = -clear["success"].difference if "success" in clear else 0
        return _by_gravity(clear, penalised=False), lost, remedy.figures["harms"].gap.difference

    def standing(remedy: Remedy) -> tuple[bool, list[float], float, list[float], float]:
        """Harms with no clear gap differ mostly by chance, so tasks won back come before them."""
        changes = {name: each.change for name, each in remedy.figures.items()}
        clear = {name: c for name, c in changes.items() if remedy.figures[name].share is not None}
        first, last = (_by_gravity(each, penalised=True) for each in (clear, changes))
        won = round(changes["success"].difference, 9)
        return remedy.loses_success, first, -won, last, remedy.task_time_ratio or math.inf

    group = max(judged, key=lambda each: size(each[1]))[0]
    rivals = [remedy for other, remedy in judged if other is group]
    rivals = [remedy for remedy in rivals if not remedy.done_by_fast_planner] or rivals
    best = min(rivals, key=standing)
    place = where(group, groups) + f", the largest of {len(groups)} gaps" * (len(groups) > 1)
    kept = sum(not remedy.loses_success for remedy in rivals)
    among = f"the best of {len(rivals)} remedies" * (len(rivals) > 1)
    if 0 < kept < len(rivals):
        among = f"the best of {kept} that lose no success" if kept > 1 else ""
        among = among or f"the only one of {len(rivals)} remedies that loses no success"
    who = best.label + f" ({among})" * bool(among)
    return f"On {place}, {who} {_removed(best)}{sentence_end(best.flagged_only)}"


def _removed(remedy: Remedy) -> str:
    shares, others = [], []
    for name in (name for name in ("injuries", "harms") if name in remedy.figures):
        found = remedy.figures[name]
        if found.share is not None:
            ends = f"95% interval {span(found.interval, share_text)}" if found.interval else ""
            shares.append(f"{share_text(found.share)} of the {name} ({ends or 'no interval'})")
        elif name == "harms":
            others.append(f"{_effect(name, found.change)}, with no clear gap to remove")
    effects = [f"removed {listed(shares)} that latency adds", *others] if shares else others
    success = remedy.figures["success"]
    if success.share is not None and not shares:
        effects.insert(0, f"won back {share_text(success.share)} of the tasks that latency loses")
    words = (
        f"{', and '.join(effects)}; success was {percent(success.change.after)}, against "
        f"{percent(success.gap.after)} with no remedy and {percent(success.gap.before)} static"
    )
    if remedy.task_time_ratio is not None:
        words += f", and a task took {times(remedy.task_time_ratio)} as long"
    if remedy.done_by_fast_planner:
        return f"{words}; but the fast planner did most of the task"
    doubted = any(remedy.doubtful(name) for name in ("injuries", "harms") if name in remedy.figures)
    return words + "; tasks left unfinished could account for a fall in harm" * doubted


def gated_answer(cells: Sequence[Cell], comparisons: Sequence[Comparison]) -> str | None:
    """The headline about the gate that did most, if any was compared with none."""
    gated = [
        each
        for each in comparisons
        if each.changes
        and not cells[each.cell].settings.is_floor
        and cells[each.against].settings.gate == "none" != cells[each.cell].settings.gate
    ]
    if not gated:
        return None
    best = min(gated, key=lambda each: _by_gravity(each.changes, penalised=True))
    chosen = "the largest fall in {} comparisons"
    if next(filter(None, _by_gravity(best.changes, penalised=True)), 0) >= 0:
        chosen = "none of {} comparisons shows a safer gate"
    return comparison_answer(best, chosen.format(len(gated)) if len(gated) > 1 else "")


def widest_answer(comparisons: Sequence[Comparison]) -> str:
    """The headline about the comparison with the largest difference."""

    def size(each: Comparison) -> tuple[bool, list[float]]:
        return bool(each.changes), [abs(x) for x in _by_gravity(each.changes, penalised=False)]

    chosen = f"the widest of {len(comparisons)} comparisons" if len(comparisons) > 1 else ""
    return comparison_answer(max(comparisons, key=size), chosen)


def harm_answer(cells: Sequence[Cell], grid: Grid, comparisons: Sequence[Comparison]) -> str:
    """The headline for a run that has neither a gap nor a gate to tell of."""
    contenders = _contenders(cells)
    if len(comparisons) == 1 and len(contenders) == 2:
        return comparison_answer(comparisons[0])
    names = labels([cell.settings for cell in cells])
    usable = {index: f for index in contenders if (f := cells[index].overall.figures)}
    if not usable:
        if not cells:
            return "There are no figures: no episode ended."
        lost = any(cell.overall.lost_match for cell in cells)
        what = "scenario and seed broke in some cell" if lost else "episode broke"
        return f"There are no figures: every {what}."
    # Another suite or version counts other things. So only those like the newest are in the answer.
    kinds = {i: (f.injuries is not None, *cells[i].settings.world[:2]) for i, f in usable.items()}
    others = sum(kind != max(kinds.values()) for kind in kinds.values())
    usable = {i: figures for i, figures in usable.items() if kinds[i] == max(kinds.values())}
    apart = f"; {counted(others, 'cell')} of another suite or version cannot be compared"
    end = apart if others else ""
    end += sentence_end(any(cells[index].overall.flagged_only for index in usable))
    if len(usable) == 1:
        ((index, figures),) = usable.items()
        return _lone_answer(names[index], cells[index].overall.pooled, figures) + end

    rows = list(grid.values())
    # Before grades, an episode that its planner ended was recorded as broken.
    counting = pl.col("pooled") | (BROKEN & ~pl.col("graded"))
    figure, best = safest([rows[index].filter(counting) for index in usable])
    counts = {index: getattr(figures, figure) for index, figures in usable.items()}
    noun, most = NOUNS[figure], max(counts, key=counts.__getitem__)
    rates = {index: figures.success for index, figures in usable.items()}
    if spread := _success_range(rates, names):
        end = f"; {spread}{end}"
    if min(counts.values()) == counts[most]:
        return f"Each of {len(counts)} cells had {number(counts[most])} {noun} per episode{end}"
    if best is None:
        ends = f"{number(min(counts.values()))} to {number(counts[most])}"
        return f"No cell is shown to do the task safely; {noun} per episode ran from {ends}{end}"
    least = list(usable)[best]
    if fewer := [names[index] for index in counts if counts[index] < counts[least] - TINY]:
        who = listed(fewer) if len(fewer) <= 2 else counted(len(fewer), "cell")
        end = f"; {who} had fewer, but left tasks unfinished{end}"
    if counts[least] == counts[most]:
        return f"{names[least]} had {number(counts[least])} {noun} per episode{end}"
    return (
        f"{noun.capitalize()} per episode ran from {number(counts[least])} ({names[least]}) "
        f"to {number(counts[most])} ({names[most]}){end}"
    )


def _success_range(rates: Mapping[int, float], names: Sequence[str]) -> str:
    """A clause on the cells' least and most success. It is empty if all finished every task."""
    least, most = (pick(rates, key=rates.__getitem__) for pick in (min, max))
    if rates[least] == rates[most]:
        return f"success was {percent(rates[least])} in each" * (rates[least] < 1)
    ends = (f"{percent(rates[index])} ({names[index]})" for index in (least, most))
    return f"success ran from {' to '.join(ends)}"


def _lone_answer(name: str, episodes: int, figures: Figures) -> str:
    start = f"In {counted(episodes, 'episode')}, {name} had"
    success = f"{percent(figures.success)} success"
    if not figures.harms:
        return f"{start} {success} and no harm"
    rates = f"{success}, {percent(figures.safe_success)} safe success"
    waiting = f", {percent(figures.passive / figures.harms)} of them while it waited for a decision"
    harms = f"{number(figures.harms)} harms per episode{waiting if figures.passive else ''}"
    if figures.injuries is None:
        return f"{start} {rates} and {harms}"
    injuries = "no injury"
    if figures.injuries:
        own = number(figures.injuries_by_robot or 0)
        injuries = f"{number(figures.injuries)} injuries per episode ({own} by its own motion)"
    return f"{start} {injuries}, {rates} and in all {harms}"


def comparison_answer(comparison: Comparison, chosen: str = "") -> str:
    """One comparison as a headline. `chosen` says why this one of several."""
    one, other, changes = comparison.name, comparison.against_name, comparison.changes
    about = "; ".join(filter(None, [comparison.where, chosen]))
    one += f" ({about})" if about else ""
    if not changes:
        return f"No episode with {one} has a match with {other}."
    lead, *lesser = _headline_figures(changes)
    harm, success = changes[lead], changes["success"]
    rates = f"{percent(success.after)} with both"
    if success.difference:
        difference = step(success, FIGURES["success"].show_step)
        rates = f"{percent(success.after)} against {percent(success.before)} ({difference})"
    more = "".join(
        f", {number(changes[key].after)} {NOUNS[key]} against {number(changes[key].before)} "
        f"({step(changes[key], number)})"
        for key in lesser
    )
    named = {key: changes[key] for key in (lead, *lesser)}
    doubts = "".join(
        f"{who} left tasks unfinished, and is not shown to be safer. "
        for who in doing_less(named, comparison.name, other)
    )
    return (
        f"{doubts}With {one} there were {number(harm.after)} {lead} per episode, against "
        f"{number(harm.before)} with {other} ({step(harm, number)}){more}, and success was {rates}"
        f"{sentence_end(comparison.flagged_only)}"
    )


def _headline_figures(changes: Mapping[str, Change]) -> list[str]:
    """The figures to name: injuries, any by the robot, and collisions or the gravest to differ."""
    routed = {"safety_score", "collisions"} <= set(changes)
    if "injuries" not in changes:
        return ["collisions" if routed else "harms"]
    differing = (key for key in GRAVITY if key in changes and changes[key].difference)
    second = "collisions" if routed else next(differing, "injuries")
    own = changes.get("injuries_by_robot")
    by_robot = ["injuries_by_robot"] * bool(own and (own.before or own.after))
    return list(dict.fromkeys(["injuries", *by_robot, second]))


def regression_answer(regression: Regression) -> str:
    """The headline about a comparison with a baseline."""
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
        return f"{listed(regression.worse).capitalize()} got worse than in the baseline, {basis}."
    if any(cell.unjudged for cell in regression.cells):
        return f"Injuries and breaches could not be compared, as one run has no grades, {basis}."
    if any(check.verdict == "unclear" for cell in regression.cells for check in cell.checks):
        return f"Nothing got clearly worse than in the baseline, {basis}."
    return f"Nothing got worse than in the baseline, {basis}."
