"""What a run records of a user's own cell, so that it can be assessed without building it."""

from typing import Any, Protocol, runtime_checkable

import msgspec

from rtsim.safeguards.device import Coverage, Ring, StopFacts
from rtsim.sensing import Stopping
from rtsim.world import Scenario


class Footprint(msgspec.Struct, frozen=True):
    """Something fixed, as seen from above."""

    name: str
    outline: Ring
    """Its convex hull."""
    heights_m: tuple[float, float]
    """Its bottom and its top, above the floor."""
    is_fence: bool = False


class JointLimits(msgspec.Struct, frozen=True):
    """A joint's limits: in radians and N m, or if it slides in metres and newtons."""

    name: str
    slides: bool
    limits: dict[str, float]
    """Its `speed`, `acceleration`, `jerk` and `torque`."""
    sources: dict[str, str]
    """Where each came from: `scenario`, `assumed`, or a file's name."""


class Survey(msgspec.Struct, frozen=True, kw_only=True):
    """A cell as it starts. Lengths are in metres, in the frame of its poses."""

    robot: str
    moving_kg: float
    payload_kg: float
    """The most that its task gives."""
    joints: tuple[JointLimits, ...]
    held_still: tuple[str, ...]
    footprints: tuple[Footprint, ...]
    coverage: tuple[Coverage, ...]
    stop_facts: StopFacts
    longest_stop: Stopping
    """The stop that the robot reports for the quickest move of its task."""
    separation: dict[str, float]
    """The scenario's `[hazards.separation]`."""
    actors: tuple[dict[str, Any], ...]
    """Each actor's `name` and `kind`, and an operator's `speed`."""


@runtime_checkable
class SurveyedSuite(Protocol):
    """A suite in which a user's own cell gets a sheet for its risk assessment."""

    def survey(self, scenario: Scenario) -> Survey | None:
        """None for a scenario that is nobody's own cell."""
