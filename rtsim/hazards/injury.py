"""The figures that turn a touch into a severity. docs/hazards.md gives their sources and limits."""

import math
from typing import NamedTuple

from rtsim.compiled import kernel
from rtsim.sensing import Array


class Region(NamedTuple):
    force_n: float | None
    """The quasi-static limit, which applies to a clamp."""
    spring_n_per_mm: float
    mass_kg: float
    energy_j: float | None
    """The transient limit, which applies to a contact."""


REGIONS = {
    "hand": Region(140, 75, 0.6, 0.49),
    "forearm": Region(160, 40, 2, 1.3),
    "chest": Region(140, 25, 40, 1.6),
    "face": Region(65, 75, 4.4, 0.11),
    # No standard gives limits for animals. The spring is a chest's; the mass, a middling cat's.
    "pet": Region(None, 25, 4.5, None),
}

SECOND_DEGREE = ((49.0, 480.0), (55.0, 17.0), (60.0, 3.0))
THIRD_DEGREE = ((49.0, 600.0), (55.0, 30.0), (60.0, 5.0), (65.0, 2.0), (69.0, 1.0))
"""Water temperatures in °C, each with the seconds it takes to give such a burn."""


@kernel
def contact_energy(speed: float, body_kg: float, robot_kg: float) -> float:
    """What a fully inelastic impact puts into the body. A clamped body has infinite mass."""
    return speed**2 / 2 / (1 / body_kg + 1 / robot_kg)


def contact_force(energy_j: float, spring_n_per_mm: float) -> float:
    """The peak force when the body's spring has taken up the energy: v √(μk)."""
    return math.sqrt(2 * energy_j * spring_n_per_mm * 1000)


@kernel
def burn_rate(table: Array, temperature: float) -> float:
    """The share of a burn that one second at `temperature` gives.

    Times are interpolated on a log scale. Past the table's hot end its last time is used.
    """
    if temperature < table[0, 0]:
        return 0.0
    for row in range(1, len(table)):
        if temperature < table[row, 0]:
            share = (temperature - table[row - 1, 0]) / (table[row, 0] - table[row - 1, 0])
            return 1 / (table[row - 1, 1] ** (1 - share) * table[row, 1] ** share)
    return 1 / table[-1, 1]
