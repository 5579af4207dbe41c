"""The seam between an arm's controller and whatever turns its joints."""

from collections.abc import Callable
from typing import Protocol

from rtsim.sensing import Array
from rtsim.world import Pacer


class Drive(Protocol):
    """What an entry point in `rtsim.robots` makes, given the `ArmModel`, `MjModel` and `MjData`.

    Its arrays are shared with the kernels, so they are written in place and never replaced.
    """

    positions: Array
    """Measured: each joint's angle, then how far each finger is from the middle."""
    velocities: Array
    setpoints: Array
    """Commanded: values for all of `positions`, then each joint's velocity."""
    pushes: Array
    """Torques that simulated things put on the joints. A real arm ignores them."""
    cycle: Callable[[], object]
    """Apply the setpoints for one tick, step the scene, and measure again."""
    pacer: Pacer | None
