"""A safeguard and its fields, as plain data. Lengths are in metres and in the world's frame."""

import math
from typing import Any, Literal, Self, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import replace

from rtsim.sensing import Array

Spot: TypeAlias = tuple[float, float]
"""A place as seen from above."""
Ring: TypeAlias = tuple[Spot, ...]
"""A closed outline. One that lies inside another is a hole in it, and runs the other way."""

ARM_REACH_M = 0.85
"""ISO 13855's allowance for an arm that reaches ahead of whatever is detected."""
_FINEST_M, _HAND_M = 0.014, 0.04


def reach_through_m(resolution_m: float) -> float:
    """ISO 13855's C for a device that detects nothing thinner than `resolution_m`."""
    return max(8 * (resolution_m - _FINEST_M), 0.0) if resolution_m <= _HAND_M else ARM_REACH_M


class Field(msgspec.Struct, frozen=True):
    """All that is within `margin_m` of a point, a line or a polygon, as seen from above."""

    points: tuple[Spot, ...]
    margin_m: float = 0.0
    """A circle's radius. If it is negative, a polygon is shrunk by so much."""

    def distance(self, spots: Any) -> Array:
        """The distance to the field from each row's x and y; negative inside it."""
        xy = np.asarray(spots, float)[..., :2]
        if len(self.points) == 1:
            return np.hypot(*np.moveaxis(xy - self.points[0], -1, 0)) - self.margin_m
        corners = np.array(self.points)
        sides, offsets = np.roll(corners, -1, axis=0) - corners, xy[..., None, :] - corners
        along = ((offsets * sides).sum(axis=-1) / (sides**2).sum(axis=-1)).clip(0, 1)
        nearest = np.sqrt(((offsets - along[..., None] * sides) ** 2).sum(axis=-1).min(axis=-1))
        x, y = offsets[..., 0], offsets[..., 1]
        spans = (y >= 0) != (np.roll(y, -1, axis=-1) >= 0)
        crossed = spans & ((sides[:, 0] * y > sides[:, 1] * x) == (sides[:, 1] > 0))
        inside = (crossed.sum(axis=-1) % 2 == 1) & (len(corners) > 2)
        return np.where(inside, -nearest, nearest) - self.margin_m

    def farthest(self, spot: Spot) -> float:
        """The distance from a place to the field's farthest point."""
        return max(math.dist(spot, point) for point in self.points) + self.margin_m

    def grown(self, by_m: float) -> Self:
        """The field, so much larger all round."""
        return replace(self, margin_m=self.margin_m + by_m)


class Dropouts(msgspec.Struct, frozen=True, omit_defaults=True):
    """When a device does not work: at given times, or at times drawn from the seed."""

    times_s: tuple[tuple[float, float], ...] = ()
    """The start and the end of each."""
    every_s: float | None = None
    """The mean time from the end of one to the start of the next."""
    lasts_s: float = 0.0


class Safeguard(msgspec.Struct, frozen=True, kw_only=True):
    """One of a scenario's `[[safeguards]]`."""

    name: str
    kind: Literal["scanner", "curtain", "camera"]
    position: tuple[float, float, float]
    """A scanner's or a camera's eye; the start of a curtain's lowest beam."""
    floor_m: float
    """The floor's z."""
    protective: Field
    """A curtain's is the line between its ends."""
    warning: Field | None = None
    slow_m_s: float = 0.25
    """The speed that the robot may have while the warning field is entered."""
    resolution_m: float
    response_s: float
    tolerance_m: float = 0.0
    """The maker's supplement for errors of measurement. Only the formula for its size has it."""
    category: int = 1
    restart_s: float | None = None
    """The restart delay; None for a restart interlock."""
    reset_s: float = 2.0
    """With an interlock: the time from when all are outside until it is reset."""
    heights_m: tuple[float, float] | None = None
    """A curtain's lowest and highest beam, above the floor."""
    range_m: float = 0.0
    heading_rad: float = 0.0
    pitch_rad: float = 0.0
    """How far a camera looks down."""
    angles_rad: tuple[float, ...] = ()
    """A scanner's arc; a camera's width and height."""
    dropouts: Dropouts = Dropouts()
    given: tuple[str, ...] = ()
    """The keys that its scenario gives. The rest are defaults."""

    @property
    def height_m(self) -> float:
        """The height of `position` above the floor."""
        return self.position[2] - self.floor_m

    @property
    def intrusion_m(self) -> float:
        """ISO 13855's C: how far a part of the body can pass before anyone is detected."""
        if self.kind == "scanner":
            return max(1.2 - 0.4 * self.height_m, ARM_REACH_M)
        return reach_through_m(self.resolution_m)

    @property
    def outward(self) -> Spot:
        """A curtain's normal, pointing away from the robot's base at the origin."""
        (x, y), (to_x, to_y) = self.protective.points
        length = math.copysign(math.hypot(to_x - x, to_y - y), x * to_y - y * to_x)
        return (to_y - y) / length, (x - to_x) / length

    def grown(self, by_m: float) -> Self:
        """With its fields so much larger all round; or for a curtain, so much farther out."""
        if self.kind != "curtain":
            warning = self.warning and self.warning.grown(by_m)
            return replace(self, protective=self.protective.grown(by_m), warning=warning)
        out_x, out_y = self.outward
        ends = tuple((x + by_m * out_x, y + by_m * out_y) for x, y in self.protective.points)
        return replace(self, position=(*ends[0], self.position[2]), protective=Field(ends))


class Coverage(msgspec.Struct, frozen=True, kw_only=True):
    """What a safeguard watches of its fields, as seen from above, with the cell as it starts."""

    safeguard: Safeguard
    protective: tuple[Ring, ...]
    """The part of the protective field that it sees. A curtain's is its two ends."""
    warning: tuple[Ring, ...] = ()
    shadow: tuple[Ring, ...] = ()
    """The rest of the protective field: hidden, or outside the device's angle or range."""
    protective_m2: float = 0.0
    shadow_m2: float = 0.0
    cautions: tuple[str, ...] = ()
    """What an assessor would ask about, in sentences."""


class StopFacts(msgspec.Struct, frozen=True):
    """Where the figures of a robot's stops come from."""

    sources: dict[int, str]
    """For each stop category: `computed` from the joints' limits, `assumed`, `maker` or
    `measured`."""
    file: str | None
    """The stopping table, if there is one."""
    power_on_s: float
    brake_delay_s: float
    untabled: dict[int, tuple[str, ...]] = msgspec.field(default_factory=dict)
    """For each category of a table: the joints that have no rows, and brake at their limits."""
