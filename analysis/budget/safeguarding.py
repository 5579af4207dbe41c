"""What probing found of a cell's safeguards. It is part of `budget.json`."""

from dataclasses import dataclass
from typing import Literal

Source = Literal["standard", "scenario", "measured", "assumed", "sum"]
"""`measured` is in simulation."""


@dataclass(frozen=True)
class Term:
    """One term of the separation formula."""

    symbol: str
    meaning: str
    value: float
    unit: str
    source: Source


@dataclass(frozen=True)
class SizeAtDelay:
    """A field's size with another delay of the gate. Its probes are few, and do not confirm it."""

    delay_s: float
    formula_m: float | None
    needed_m: float | None


@dataclass(frozen=True)
class FieldSize:
    """How large one safeguard's protective field is, and how large it must be."""

    name: str
    kind: str
    measure: Literal["radius", "margin", "distance"]
    """What the sizes are: a circle's radius, a margin added all round a polygon, or a curtain's
    distance from where the robot goes."""
    built_m: float
    failing_m: float | None
    """The largest size at which a probe failed."""
    probed_m: float | None
    """The size at which the probes were confirmed to pass. None if they fail at every size."""
    hang_m: float | None
    """The size that passes when the gate hangs, if that is more than `probed_m`."""
    formula_m: float | None
    """The size by ISO 13855. None if no size keeps people far enough off."""
    needed_m: float | None
    """The size to use: the greatest of those three. None if no size will do."""
    terms: tuple[Term, ...]
    nearest: tuple[float, float] | None = None
    """If no size meets the formula: where someone can then stand, too near and undetected."""
    by_delay: tuple[SizeAtDelay, ...] = ()

    @property
    def grow_m(self) -> float | None:
        """What to give `Safeguard.grown` or `sensor.grow`, for a field of the size to use."""
        return None if self.needed_m is None else round(self.needed_m - self.built_m, 6)

    @property
    def suffices(self) -> bool:
        return self.grow_m is not None and self.grow_m <= 0


@dataclass(frozen=True)
class Safeguarding:
    """The sizes of a cell's protective fields, and the conditions that they hold for."""

    delay_s: float
    """The gate's latency that the sizes are for."""
    sizes: tuple[FieldSize, ...]
    confirmed: int
    """Fresh probes that passed in a row at `probed_m`."""
    cautions: tuple[str, ...] = ()
    """What is doubtful about how the devices are set up."""
    ways_past: tuple[str, ...] = ()
    """The ways over or under the guards, as clauses. Each fails `--require`."""
