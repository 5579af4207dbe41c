"""The fixed surface that hands rest on, cats walk on and liquid lands on."""

from typing import NamedTuple

from rtsim.compiled import kernel
from rtsim.hazards.vectors import Vector


class Table(NamedTuple):
    """Its top is at z = 0."""

    back: float
    front: float
    half_width: float
    floor: float


@kernel
def over_table(table: Table, point: Vector) -> bool:
    return table.back <= point[0] <= table.front and abs(point[1]) <= table.half_width
