"""A real arm as a run records it: its driver, its address and its safety settings."""

import msgspec

from rtsim.arm.real.driver import Rating


class ArmSpec(msgspec.Struct, frozen=True, kw_only=True):
    """A real arm and its safety settings: all that a replay needs, but its samples."""

    label: str
    """The arm as the user typed it."""
    driver: str
    address: str
    options: dict[str, str] = {}
    """The settings that are the driver's own."""
    rating: Rating | None = None
    cycle_s: float = 0.001
    watchdog_s: float = 0.0
    """The driver's. A run that does not record it allowed for none."""
    speed_share: float = 0.15
    force_n: float = 20.0
    """The grip's force. A hand that states its range has the least of that instead."""
    x_m: tuple[float, float] = (-0.3, 0.85)
    """With `y_m` and `z_m`, the workspace box. A journal has all three, whether given or not."""
    y_m: tuple[float, float] = (-0.75, 0.75)
    z_m: tuple[float, float] = (0.0, 1.05)
    gripper: bool = True
    shadow: bool = False
    approach: bool = False
    """Whether the episode is only the move to the start pose."""
    journal: str | None = None
    """The journal that the runner is writing. Only a worker with an operator sets it, in the loop's
    copy, and without it the loop connects to nothing."""
