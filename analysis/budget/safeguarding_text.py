"""The sizes of a cell's protective fields, in words and as tables."""

import math
from collections.abc import Iterator

from analysis.budget.safeguarding import FieldSize, Safeguarding
from analysis.formatting import duration

TERM_COLUMNS = ("term", "value", "is", "from")
SOURCES = {
    "standard": "ISO 13855",
    "scenario": "given in the scenario",
    "measured": "measured in simulation",
    "assumed": "assumed",
    "sum": "worked out from the above",
}
"""The words for each `Source`, in the terminal and on the sheet."""

_SIZE = {
    "radius": "a radius of {:.2f} m",
    "margin": "a margin of {:+.2f} m all round its polygon",
    "distance": "{:.2f} m from where the robot goes",
}


def answer(size: FieldSize) -> str:
    """The size to use, in one sentence."""
    if size.needed_m is None:
        return f"No size of {size.name} is enough: {_flaw(size)}."
    needs = f"{size.name} needs {'to be ' * (size.measure == 'distance')}"
    needs += _SIZE[size.measure].format(_rounded_up(size.needed_m))
    it = "it" if size.measure == "margin" else f"at {size.built_m:.2f} m, it"
    if not size.suffices:
        return f"{needs}: {it} is {'too near' if size.measure == 'distance' else 'too small'}."
    for at in size.by_delay:
        if at.needed_m is None or at.needed_m > size.built_m:
            return f"{needs}: {it} will do, but not with a gate as slow as {duration(at.delay_s)}."
    return f"{needs}: {it} will do."


def sentences(found: Safeguarding) -> Iterator[str]:
    """Each field's size, and what it rests on."""
    for size in found.sizes:
        yield answer(size)
        if grounds := [*_grounds(size, found.confirmed)]:
            yield f"With the gate's latency at {duration(found.delay_s)}, {'; '.join(grounds)}."
        if later := size.by_delay:
            each = (f"{figure(size, at.needed_m)} at {duration(at.delay_s)}" for at in later)
            yield f"With a slower gate, by the formula and fewer probes: {', '.join(each)}."
    if len(found.sizes) > 1:
        yield "The probes grow all the fields together, so the weakest sets their figure for each."
    yield from (f"Apart from the fields' sizes, {way}." for way in found.ways_past)
    yield from found.cautions


def terms_table(size: FieldSize) -> list[tuple[str, ...]]:
    """The formula's terms, as rows under `TERM_COLUMNS`."""
    return [(t.symbol, quantity(t.value, t.unit), t.meaning, SOURCES[t.source]) for t in size.terms]


def _flaw(size: FieldSize) -> str:
    if size.nearest:
        return (
            f"someone can come to ({size.nearest[0]:g}, {size.nearest[1]:g}) undetected, too near "
            "to the robot. Close that side, or move or add a device"
        )
    return "a person meets a moving robot however large it is"


def _grounds(size: FieldSize, confirmed: int) -> Iterator[str]:
    if size.formula_m is not None:
        yield f"ISO 13855's formula gives {figure(size, size.formula_m)}"
    if size.probed_m is not None:
        fails = (
            "" if size.failing_m is None else f", and one fails at {figure(size, size.failing_m)}"
        )
        yield f"{confirmed:,} fresh probes pass at {figure(size, size.probed_m)}{fails}"
    if size.hang_m is not None:
        yield f"a hang of the gate needs {figure(size, size.hang_m)}"


def figure(size: FieldSize, metres: float | None) -> str:
    """One of a field's sizes, rounded up."""
    if metres is None:
        return "no size"
    return f"{_rounded_up(metres):{'+' * (size.measure == 'margin')}.2f} m"


def _rounded_up(metres: float) -> float:
    return math.ceil(round(100 * metres, 6)) / 100


def quantity(value: float, unit: str) -> str:
    """A term's value, with its unit."""
    return f"{value:.3g} m/s" if unit == "m/s" else f"{value:.3f} {unit}"
