"""What a maker's arm must offer: an entry point in the group `rtsim.arms` names a `Driver`.

Limits, safety checks, the journal, replay and mixed reality all lie above it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

import msgspec

if TYPE_CHECKING:
    from rtsim.arm.model import ArmModel

Joints = tuple[float, ...]


class Taper(msgspec.Struct, frozen=True):
    """Speed limits near a joint's ends: at `d` from one, `sqrt(2 deceleration d) - offset`."""

    lower: Joints
    upper: Joints
    deceleration: Joints
    offset: Joints


class Rating(msgspec.Struct, frozen=True):
    """The maker's limits on each joint, in radians and seconds. No scenario can raise them."""

    lower: Joints
    upper: Joints
    speed: Joints
    acceleration: Joints
    jerk: Joints
    taper: Taper | None = None


class Reading(NamedTuple):
    """An arm's measured state in one control cycle."""

    period_s: float
    """The time since the last reading, by the arm's own clock."""
    positions: Sequence[float]
    velocities: Sequence[float]
    following: tuple[Sequence[float], Sequence[float]] | None = None
    """The velocities and accelerations that the arm has gone on to by itself, if it has missed a
    command and guessed. The next command continues from those."""


class Hand(Protocol):
    """A parallel gripper, made with its arm's address in a process of its own. Calls may block.

    A class attribute `force_range_n` may give the least and the most force that it can hold with.
    The least is then the default.
    """

    def __init__(self, address: str) -> None: ...

    def width(self) -> float: ...

    def open(self, width_m: float, speed_m_s: float) -> None:
        """Go to a width and hold nothing. It is also how the fingers narrow with nothing there."""

    def close(self, width_m: float, speed_m_s: float, force_n: float) -> None:
        """Close, and hold whatever is there. Finding nothing is not a failure.

        It is not called again until `open` has let go.
        """


class Driver(ABC):
    """A maker's arm, made with the address after the colon and any settings as keyword strings.

    Making one connects, and moves nothing. Any exception is a fault, which ends the run. The arm
    must stop by itself when commands cease, since nothing else can act once this process is dead.
    Import the maker's library in `__init__`, so that the class loads without it.
    """

    cycle_s: ClassVar[float] = 0.001
    """The arm's control period, which must be a whole number of the world's ticks."""
    watchdog_s: ClassVar[float] = 0.1
    """The longest that the arm goes on once commands cease. Gates allow for it after each lease."""
    rating: ClassVar[Rating | None] = None
    """The maker's limits. With none, the limits are those of the scenario's `[robot]`."""
    hand: ClassVar[type[Hand] | None] = None

    @abstractmethod
    def __init__(self, address: str) -> None: ...

    def check_model(self, arm: "ArmModel") -> None:  # noqa: B027
        """Raise `InputError` if the scenario's arm, which has as many joints, is not this one."""

    def prepare(self) -> None:  # noqa: B027
        """Do the slow part of `start`, before the episode's clock runs. A shadow run never does."""

    @abstractmethod
    def read(self) -> Reading:
        """Wait for the next cycle, or take the newest if it has begun. It works before `start`."""

    @abstractmethod
    def start(self) -> None:
        """Take control. Each `read` is then answered by one `write`."""

    @abstractmethod
    def write(self, velocities: list[float]) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Give control up, and leave the arm standing. Only after a fault may it be moving."""

    def close(self) -> None:  # noqa: B027
        """Undo whatever of `prepare` is left. It comes last, even after a fault."""
