"""Franka's limits, typed afresh from its documents, and applied by finite differences."""

import numpy as np

LOWER = np.array([-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159])
UPPER = np.array([2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159])
SPEED = np.array([2.62, 2.62, 2.62, 2.62, 5.26, 4.18, 5.26])
ACCELERATION, JERK, CYCLE_S = 10.0, 5000.0, 0.001

_OFFSET = np.array([0.30, 0.20, 0.20, 0.30, 0.35, 0.35, 0.35])
_GAIN = np.array([12.0, 5.17, 7.00, 8.00, 34.0, 11.0, 34.0])
_TOP = np.array([2.7501, 1.7918, 2.9065, -0.1458, 2.8101, 4.5205, 3.0196])
_BOTTOM = np.array([-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.54092, -3.0196])


def broken_limits(velocities, positions, share=1.0):
    """Which limits a stream of commands breaks. It begins at rest, with one a cycle."""
    v, q = np.asarray(velocities, float), np.asarray(positions, float)
    a = np.diff(v, axis=0, prepend=0) / CYCLE_S
    j = np.diff(a, axis=0, prepend=0) / CYCLE_S
    up = (np.sqrt(_GAIN * (_TOP - q).clip(0)) - _OFFSET).clip(0)
    down = (np.sqrt(_GAIN * (q - _BOTTOM).clip(0)) - _OFFSET).clip(0)
    kept = {
        "position": (q >= LOWER) & (q <= UPPER),
        "speed": np.abs(v) <= SPEED * share,
        "speed near an end": (v <= up) & (v >= -down),
        "acceleration": np.abs(a) <= ACCELERATION,
        "jerk": np.abs(j) <= JERK,
    }
    return [name for name, within in kept.items() if not within.all()]
