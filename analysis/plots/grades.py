"""Harm by grade, injuries first: in each cell, and in the gap and its parts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from analysis.cells import labels
from analysis.grades import BY_GRADE, LABELS
from analysis.plots.elements import Drawing, first, legend, named, panels, shortfall
from analysis.plots.style import BLUE, GREY, INK, ORANGE, SKY, VERMILION
from analysis.sheets.gap import PARTS, grades_shown, measured
from analysis.stats.intervals import Interval
from analysis.summary import Cell

_MOST_ROWS = 24
_MOST_GAPS = 12
_PARTS = {
    "gap": (GREY, "the gap: real time less static"),
    "waiting": (ORANGE, "waiting: fresh less static"),
    "staleness": (SKY, "staleness: real time less fresh"),
}
_SCALES = "Each panel has its own scale. Lines are 95% intervals, where there is one."


def harm_by_grade(cells: Sequence[Cell]) -> Drawing | None:
    """The figure of each cell's harm, with a panel for each grade."""
    graded = [
        (name, cell, figures, cell.spread)
        for name, cell in zip(labels([cell.settings for cell in cells]), cells, strict=True)
        if (figures := cell.overall.figures) and figures.injuries is not None and cell.spread
    ]
    if len(graded) < 2 or not any(figures.harms for _, _, figures, _ in graded):
        return None
    rows, left = first(graded, _MOST_ROWS, "cells")
    means = {
        key: np.array([getattr(figures, key) for _, _, figures, _ in rows]) for key in BY_GRADE
    }
    keys = [key for key in BY_GRADE if key == "injuries" or means[key].any()]
    figure, grid = panels(len(keys), 4, 0.7 + 0.36 * len(rows), sharey=True)
    places = np.arange(len(rows))
    for axes, key in zip(grid, keys, strict=True):
        if key in ("injuries", "touches"):
            own = np.array([getattr(figures, f"{key}_by_robot") for _, _, figures, _ in rows])
            axes.barh(places, own, 0.7, color=VERMILION, label="by the robot's own motion")
            axes.barh(places, means[key] - own, 0.7, own, color=BLUE, label="came to the robot")
        else:
            axes.barh(places, means[key], 0.7, color=GREY)
        _whiskers(axes, places, [spread.grades[key] for *_, spread in rows])
        _finish(axes, LABELS[key], "per episode")
        axes.set_xlim(0, 1.03 * axes.dataLim.x1 or 1)
    grid[0].set_yticks(places, [named(name) + shortfall(cell) for name, cell, *_ in rows])
    grid[0].set_ylim(len(rows) - 0.5, -0.5)
    legend(figure)
    caption = f"{_SCALES} A cell that did not finish every task says how many it did.{left}"
    return Drawing("harm-by-grade", "Harm by grade", caption, figure)


def gap(cells: Sequence[Cell]) -> Drawing | None:
    """The figure of each gap and its parts, with a panel for each grade and for any lost tasks."""
    rows, left = first(measured(cells), _MOST_GAPS, "gaps")
    gaps = [each for _, each in rows]
    keys = [key for key in grades_shown(gaps) if key in BY_GRADE]
    if not keys or not any(each.figures["harms"].gap.after or each.sources for each in gaps):
        return None
    successes = ["success"] * any(each.success and each.success.gap.difference for each in gaps)
    keys += ["harms"] * (len(keys + successes) < 4) + successes
    parts = PARTS if any(each.fresh for each in gaps) else PARTS[:1]
    figure, grid = panels(len(keys), 4, 0.8 + (0.2 + 0.17 * len(parts)) * len(rows), sharey=True)
    height = 0.78 / len(parts)
    for axes, key in zip(grid, keys, strict=True):
        splits = [each.success if key == "success" else each.figures.get(key) for each in gaps]
        for number, part in enumerate(parts):
            changes = [getattr(split, part, None) for split in splits]
            places = np.arange(len(rows)) + height * (number - (len(parts) - 1) / 2)
            look: dict[str, Any] = dict(zip(("color", "label"), _PARTS[part], strict=True))
            axes.barh(places, [c.difference if c else np.nan for c in changes], height, **look)
            _whiskers(axes, places, [change and change.interval for change in changes])
        axes.axvline(0, color=INK, linewidth=0.8)
        _finish(axes, "successes" if key == "success" else LABELS[key], "added per episode")
        if not axes.dataLim.width:
            axes.set_xlim(-1, 1)
    grid[0].set_yticks(range(len(rows)), [named(name, 24) * (len(rows) > 1) for name, _ in rows])
    grid[0].set_ylim(len(rows) - 0.5, -0.5)
    legend(figure)
    caption = f"On matched episodes{', so the two parts add up to the gap' * (len(parts) > 1)}."
    return Drawing("gap", "The gap by grade", f"{caption} {_SCALES}{left}", figure)


def _whiskers(axes: Axes, places: np.ndarray, intervals: Sequence[Interval | None]) -> None:
    for place, interval in zip(places, intervals, strict=True):
        if interval:
            axes.plot([interval.low, interval.high], [place, place], color=INK, linewidth=1)


def _finish(axes: Axes, title: str, unit: str) -> None:
    axes.set(title=title, xlabel=unit)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.tick_params("y", length=0)
    axes.grid(axis="x")
