"""A real arm's simulated replica, as a run records it."""

import msgspec

from rtsim.arm.real.spec import ArmSpec

LONGEST_LAG_S = 0.1


class ReplicaSpec(msgspec.Struct, frozen=True):
    """The arm that a replica stands for, and how late its joints follow their commands."""

    arm: ArmSpec
    lag_s: float = 0.0
    """It is taken to the nearest of the arm's cycles."""
