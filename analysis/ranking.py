"""Which of several gates injures least, and what it costs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from analysis.cells import CRASHED, FLAGGED, MATCH, CellKey, traits
from analysis.compare import Grid
from analysis.formatting import counted, listed, number, percent, seconds, sentence_end, tenths
from analysis.grades import GRAVITY, LABELS, NOUNS
from analysis.pairs import TINY, Change, common, match, step
from analysis.sheets.sheet import Column, Sheet, filled
from analysis.stats.cell_intervals import count_interval
from analysis.stats.intervals import Interval
from analysis.summary import Figures, pool
from analysis.unfinished_tasks import safest

_FEWEST_CELLS = 3
"""The fewest cells to rank, since two make a comparison."""
_NO_GATE = "no gate"


@dataclass(frozen=True)
class RankedGate:
    """One gate's cell in a ranking."""

    cell: int
    name: str
    figures: Figures
    interval: Interval | None
    """The interval of the ranking's `figure`."""
    task_s: float | None
    """The mean duration of the episodes that finished."""
    crashed: int
    behind: Change | None
    """This cell less the leader, in the ranking's `figure`."""

    @property
    def by_doing_less(self) -> bool:
        """Whether it has less than the leader, but not once unfinished tasks are penalised."""
        return bool(self.behind and self.behind.difference < -TINY)


@dataclass(frozen=True)
class Ranking:
    """Cells that differ only in their gate, on the scenarios and seeds that they all have."""

    where: str
    """What tells these from the run's other cells. It may be empty."""
    figure: str
    """The gravest figure in which the cells differ."""
    episodes: int
    flagged_only: bool
    places: tuple[RankedGate, ...]
    """The leader first, then by the penalised figure, with any that is `by_doing_less` last."""
    leader: int | None
    """The cell with least once unfinished tasks are penalised. None if it finished none."""
    against_none: dict[str, Change]
    """The leader less the cell with no gate, if there is one, in `figure` and `task_s`."""


def rank_gates(grid: Grid) -> list[Ranking]:
    """A ranking of each set of three cells or more that differ only in their gate."""
    cells, rows, rivals = list(grid), list(grid.values()), defaultdict(list)
    for index, cell in enumerate(cells):
        if not cell.is_floor and rows[index]["pooled"].any():
            rivals[replace(cell, gate="", gate_latency="")].append(index)
    where, found = traits(cells, ("gate", "gate latency")), []
    for members in rivals.values():
        if len(members) < _FEWEST_CELLS or len({cells[index].gate for index in members}) < 2:
            continue
        alike = [each.filter("pooled") for each in common([rows[index] for index in members])]
        if alike[0].height:
            sides = dict(zip(members, alike, strict=True))
            found.append(_rank(where[members[0]], sides, cells))
    return found


def _rank(where: str, sides: dict[int, pl.DataFrame], cells: Sequence[CellKey]) -> Ranking:
    names = dict(zip(sides, _names([cells[index] for index in sides]), strict=True))
    figure, best = safest(list(sides.values()))
    leader = None if best is None else list(sides)[best]
    places, against_none = [], {}
    for index, rows in sides.items():
        behind = None
        if leader is not None and leader != index:
            behind = match(sides[leader], rows, [figure]).change(figure)
            if cells[index].gate == "none":
                pairs = match(rows, sides[leader], [figure, "task_s"])
                against_none = {key: c for key in (figure, "task_s") if (c := pairs.change(key))}
        task_s = rows.select(pl.col("task_s").mean()).item()
        figures, interval = pool(rows, cells[index].clock), count_interval(rows, figure)
        crashed = rows.filter(CRASHED).height
        places.append(RankedGate(index, names[index], figures, interval, task_s, crashed, behind))
    places.sort(
        key=lambda place: (
            place.by_doing_less,
            round(place.behind.penalised, 9) if place.behind else -math.inf,
            -place.figures.success,
        )
    )
    episodes = next(iter(sides.values())).n_unique(MATCH)
    flagged = any(rows.filter(FLAGGED).height for rows in sides.values())
    return Ranking(where, figure, episodes, flagged, tuple(places), leader, against_none)


def _names(cells: Sequence[CellKey]) -> list[str]:
    """Each gate, with its settings and its latency only where they tell it from another."""
    forms = [
        (cell.gate.partition("[")[0], cell.gate, f"{cell.gate} at {cell.gate_latency}")
        for cell in cells
    ]
    return [
        _NO_GATE
        if cell.gate == "none"
        else next(n for i, n in enumerate(own) if sum(n == other[i] for other in forms) == 1)
        for cell, own in zip(cells, forms, strict=True)
    ]


def sentences(ranking: Ranking) -> list[str]:
    """A ranking in words: the answer, and then how far it can be trusted."""
    figure, places = ranking.figure, ranking.places
    noun, where = NOUNS[figure], f" ({ranking.where})" if ranking.where else ""
    gates = counted(sum(place.name != _NO_GATE for place in places), "gate") + where
    leader = next((place for place in places if place.cell == ranking.leader), None)
    if leader is None:
        return [f"Of {gates}, none is shown to be safer: too few tasks were finished."]
    least = f"{number(getattr(leader.figures, figure))} per episode"
    ungated = ranking.against_none.get(figure)
    rates = sorted({place.figures.success for place in places})
    success = f"; success ran from {percent(rates[0])} to {percent(rates[-1])}" * (len(rates) > 1)
    if all(place.behind is None or abs(place.behind.difference) <= TINY for place in places):
        answer = f"Of {gates}, none made a difference to {noun}, which were {least}{success}"
    elif leader.name == _NO_GATE or (ungated and abs(ungated.difference) <= TINY):
        answer = f"Of {gates}, none did the task with fewer {noun} than the ungated robot's {least}"
        answer += success
    else:
        if ungated:
            least += f" against {number(ungated.before)} ungated ({step(ungated, number)})"
        if figure == "injuries" and (none := _ungated(ranking)):
            ours, theirs = leader.figures.injuries_by_robot, none.figures.injuries_by_robot
            if ours or theirs:
                least += f", and by the robot {number(ours or 0)} against {number(theirs or 0)}"
        doubt = ", though not clearly" if ungated and not ungated.clear else ""
        cost = listed(list(_costs(ranking, leader)))
        answer = (
            f"Of {gates}, {leader.name} did the task with fewest {noun}{doubt}: {least}, at {cost}"
        )
    return [answer + sentence_end(ranking.flagged_only), *_doubts(ranking, leader)]


def _ungated(ranking: Ranking) -> RankedGate | None:
    return next((place for place in ranking.places if place.name == _NO_GATE), None)


def _costs(ranking: Ranking, leader: RankedGate) -> Iterator[str]:
    success = f"{percent(leader.figures.success)} success"
    if (none := _ungated(ranking)) and none.figures.success != leader.figures.success:
        success += f" against {percent(none.figures.success)}"
    yield success
    if change := ranking.against_none.get("task_s"):
        way = "less" if change.difference < 0 else "more"
        yield f"{seconds(abs(change.difference))} {way} a task"
    if leader.figures.stops is not None:
        yield f"{tenths(leader.figures.stops)} stops an episode"


def _doubts(ranking: Ranking, leader: RankedGate) -> Iterator[str]:
    def name(place: RankedGate) -> str:
        return "the ungated robot" if place.name == _NO_GATE else place.name

    if ranking.figure != "injuries":
        injuries = [place.figures.injuries for place in ranking.places]
        if None in injuries:
            yield "A run from before grades does not tell injuries from touches."
        else:
            yield f"Each had {number(injuries[0] or 0)} injuries per episode."
    others = [(place, place.behind) for place in ranking.places if place.behind]
    if close := [name(p) for p, c in others if not p.by_doing_less and not c.clear]:
        noun, rivals = NOUNS[ranking.figure], listed(close, "or")
        yield f"In {noun}, these episodes cannot tell {name(leader)} from {rivals}."
    # A gate that leads in one figure can hide a danger in the next, or be unlucky in what came.
    finishers = [p for p in ranking.places if p.figures.success >= leader.figures.success]
    for key in ("injuries_by_robot", "breaches"):
        best = _least(finishers, key)
        ours, theirs = getattr(leader.figures, key), getattr(best.figures, key)
        if ours and ours > theirs + TINY:
            yield f"Fewest {NOUNS[key]}: {name(best)}, {number(theirs)} against {number(ours)}."
    if crashed := [name(place) for place in ranking.places if place.crashed]:
        yield f"A crash cut the harms short under {listed(crashed)}."
    if fewer := [place for place in ranking.places if place.by_doing_less]:
        who = listed([f"{name(p)} ({percent(p.figures.success)} success)" for p in fewer])
        yield f"Fewer, but tasks left unfinished could account for it: {who}."


def _least(places: Sequence[RankedGate], figure: str) -> RankedGate:
    return min(places, key=lambda place: getattr(place.figures, figure) or 0)


def ranking_sheet(rankings: Sequence[Ranking]) -> Sheet | None:
    """The table of rankings, with a row for each gate."""
    rows = [(ranking, place) for ranking in rankings for place in ranking.places]
    if not rows:
        return None
    marks = [ranking.flagged_only for ranking, _ in rows]

    def column(key: str, label: str, part: bool = False) -> Column:
        values = [getattr(place.figures, key) for _, place in rows]
        intervals = [place.interval if each.figure == key else None for each, place in rows]
        show = {"success": percent, "stops": tenths}.get(key, number)
        return Column(key, label, show, values, intervals if any(intervals) else (), marks, part)

    counts = [(place.figures.harms, place.figures.injuries) for _, place in rows]
    lesser = [None if injuries is None else harms - injuries for harms, injuries in counts]
    deciding = {ranking.figure for ranking in rankings} - {"injuries", "injuries_by_robot"}
    if any(place.figures.breaches for _, place in rows):
        deciding.add("breaches")
    first = [column(key, LABELS[key]) for key in GRAVITY if key in deciding]
    columns = [
        column("injuries", "injuries"),
        column("injuries_by_robot", "by the robot", part=True),
        *first,
        column("success", "success"),
        Column("task_s", "task time", "{:.1f} s".format, [p.task_s for _, p in rows], marks=marks),
        column("stops", "stops"),
        Column("lesser_harms", "other harms", number, lesser, marks=marks),
    ]
    names = {"gate": [place.name for _, place in rows]}
    if len(rankings) > 1:
        names["with"] = [ranking.where for ranking, _ in rows]
    title = "The gates, per episode"
    if len(rankings) == 1:
        where = f" ({rankings[0].where})" if rankings[0].where else ""
        title = f"The gates{where}: means over the same {counted(rankings[0].episodes, 'episode')}"
    return Sheet("gates", title, names, filled(columns), cells=[place.cell for _, place in rows])
