"""A probed gate's budget, or why it has none, and what delay costs its tasks."""

from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.budget import safeguarding_text
from analysis.budget.probing import Probing
from analysis.budget.result import Budget, Level
from analysis.budget.safeguarding import FieldSize
from analysis.formatting import duration
from analysis.plots.style import BLUE, GREEN, GREY, INK, VERMILION


def draw_probing(figure: Figure, budget: Budget, probing: Probing) -> None:
    """Draw on `figure` those of a probed budget's panels that have something to show."""
    fields = probing.safeguarding.sizes if probing.safeguarding else ()
    sizes = [size for size in fields if size.needed_m is not None]
    probed = [level for level in budget.levels if level.probes and level.harmed is not None]
    panels: list[Callable[[Axes], None]] = []
    if probing.affords_delay:
        panels.append(lambda axes: _by_speed(axes, budget, probing))
    elif sizes:
        panels.append(lambda axes: _field_size(axes, max(sizes, key=lambda s: s.grow_m or 0.0)))
    elif probed:
        panels.append(lambda axes: _failures(axes, probed))
    if any(level.cost for level in budget.levels):
        panels.append(lambda axes: _task_time(axes, budget))
    figure.set_size_inches(6.4, 3.4 if panels else 0.9)
    for place, panel in enumerate(panels, start=1):
        panel(figure.add_subplot(1, len(panels), place))


def _field_size(axes: Axes, size: FieldSize) -> None:
    name = "".join(filter(str.isprintable, size.name))[:24]
    axes.set_title(f"The {size.measure} of {name}, m")
    axes.set_xlabel("As it is, and as each test needs it")
    each = {
        "as it\nis": size.built_m,
        "probes": size.probed_m,
        "a hung\ngate": size.hang_m,
        "ISO\n13855": size.formula_m,
    }
    known = {label: metres for label, metres in each.items() if metres is not None}
    colours = [GREEN if size.suffices else VERMILION, *[BLUE] * (len(known) - 1)]
    bars = axes.bar(list(known), list(known.values()), 0.6, color=colours)
    texts = [safeguarding_text.figure(size, metres).removesuffix(" m") for metres in known.values()]
    axes.bar_label(bars, texts, padding=3)
    axes.margins(y=0.25)


def _failures(axes: Axes, levels: Sequence[Level]) -> None:
    axes.set_title("Probes that fail, %")
    axes.set_xlabel("Delay, and the probes that were made")
    labels = [f"{duration(level.delay_s)}\nof {level.probes:,}" for level in levels]
    bars = axes.bar(labels, [100 * (level.harmed or 0.0) for level in levels], 0.6, color=VERMILION)
    axes.bar_label(bars, fmt="{:.3g}", padding=3)
    axes.set(xlim=(-1, len(levels)), ylim=(0, 115))


def _by_speed(axes: Axes, budget: Budget, probing: Probing) -> None:
    axes.set_title("Budget, ms")
    axes.set_xlabel(f"The {probing.thrown}'s speed, m/s")
    places = range(len(probing.by_speed))
    axes.set_xticks(places, [f"{at.hand_speed:g}" for at in probing.by_speed])
    heights = [1e3 * (at.budget_s or 0.0) for at in probing.by_speed]
    for place, at, height in zip(places, probing.by_speed, heights, strict=True):
        confirmed = at.hand_speed == probing.deciding_speed
        axes.bar(place, height, 0.6, color=BLUE, alpha=1.0 if confirmed else 0.4)
        label = f"{'≥ ' * (at.least_failing_s is None)}{height:.3g}"
        none = at.budget_s is None
        _label(axes, "no\nbudget" if none else label, place, height, VERMILION if none else INK)
    if budget.latency:
        p99_ms = 1e3 * budget.latency.p99_s
        axes.axhline(p99_ms, color=VERMILION, ls="--", lw=1.2, label=f"its p99, {p99_ms:.2g} ms")
        axes.legend(loc="upper right")
        heights.append(p99_ms)
    axes.set_ylim(0, 1.3 * max([*heights, 1.0]))


def _task_time(axes: Axes, budget: Budget) -> None:
    axes.set_title("Task time, % of that with no delay")
    axes.set_xlabel("Delay, and the tasks that were done")
    costs = {duration(level.delay_s): level.cost for level in budget.levels if level.cost}
    labels = [f"{delay}\n{cost.finished} of {cost.episodes}" for delay, cost in costs.items()]
    axes.set_xticks(range(len(costs)), labels)
    heights = [0.0 if cost.longer is None else 100 * (1 + cost.longer) for cost in costs.values()]
    axes.bar(range(len(costs)), heights, 0.6, color=GREEN)
    for place, height in enumerate(heights):
        _label(axes, f"{height:.0f}" if height else "none", place, height, INK if height else GREY)
    axes.set_ylim(0, 1.3 * max([*heights, 100.0]))


def _label(axes: Axes, text: str, x: float, y: float, colour: str) -> None:
    axes.annotate(
        text, (x, y), (0, 3 if y else 8), textcoords="offset points", ha="center", color=colour
    )
