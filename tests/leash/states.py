"""States made by hand, of a robot that is one sphere and has no joints."""

import numpy as np
from msgspec.structs import replace

from rtsim.hazards.geometry import clearance
from rtsim.sensing import Command, Shapes, State, Stopping

AT_REST, FULL_SPEED = Stopping(0.0, 0.0, 0.0), Stopping(1.0, 0.2, 0.1)
RADIUS = 0.1


def spheres(*each):
    """From (part, centre, velocity)."""
    rows = np.array([[*at, *at, RADIUS, *v, *v] for _, at, v in each], float).reshape(-1, 13)
    return Shapes(("someone",) * len(each), tuple(part for part, _, _ in each), rows)


def ahead(gap, part="hand", speed=0.0):
    return part, (gap + 2 * RADIUS, 0, 0), (-speed, 0, 0)


def state(*actors, age_s=0.0, **fields):
    robot, around = spheres(("body", (0, 0, 0), (0, 0, 0))), spheres(*actors)
    given = {
        "time_s": 1.0,
        "sensed_s": 1.0 - age_s,
        "valid": True,
        "robot": robot,
        "actors": around,
        "clearance": clearance(robot.rows, around.rows),
        "command": Command("go", True, FULL_SPEED),
        "stopping": AT_REST,
        "joints": None,
        "latency_s": 0.0,
        "phase": "acting",
        "period_s": 0.01,
        "lease_s": 0.1,
    }
    return State(**given | fields)


def beside(sensed, place, velocity=(0, 0, 0)):
    """A state or an observation with one hand in it, and nobody else."""
    hand = spheres(("hand", place, velocity))
    return replace(sensed, actors=hand, clearance=clearance(sensed.robot.rows, hand.rows))
