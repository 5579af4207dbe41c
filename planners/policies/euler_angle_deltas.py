"""Steps of the tool that turn by Euler angles, about the fixed x, y and z in that order."""

import numpy as np

from rtsim.sensing import Array

_TURN = slice(3, 6)


def from_euler(steps: Array) -> Array:
    """The same steps, with rotation vectors."""
    from scipy.spatial.transform import Rotation  # it is slow to import, and few policies need it

    steps = np.array(steps, float)
    steps[:, _TURN] = Rotation.from_euler("xyz", steps[:, _TURN]).as_rotvec()
    return steps


def to_euler(steps: Array) -> Array:
    """The inverse of `from_euler`."""
    from scipy.spatial.transform import Rotation

    steps = np.array(steps, float)
    steps[:, _TURN] = Rotation.from_rotvec(steps[:, _TURN]).as_euler("xyz")
    return steps
