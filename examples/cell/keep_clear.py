"""A filter in the style of a control barrier function.

For each pair of a robot's capsule and an actor's, h is the gap less a margin. The robot may close
it no faster than `rate` times h, less what the actor is closing. The answer is the joint velocities
nearest to those that were asked for that keep every such bound.
"""

import numpy as np
from numpy import ndarray

from leash import Verdict
from rtsim import State


class KeepClear:
    def __init__(self, margin: float = 0.08, rate: float = 4.0) -> None:
        self.margin, self.rate = margin, rate

    def monitor(self, state: State) -> Verdict:
        if not state.valid:
            return Verdict.stop("blind")
        robot, actors, joints = state.robot, state.actors, state.joints
        ahead = (state.time_s - state.sensed_s) * actors.velocity_a
        points, towards, distances = nearest(robot.a, robot.b, actors.a + ahead, actors.b + ahead)
        h = distances - robot.radius[:, None] - actors.radius - self.margin
        coming = -(towards * actors.velocity_a).sum(axis=2)
        # Never below zero: standing still is always allowed, so the arm does not flee into things.
        bounds = (self.rate * h - coming.clip(0)).clip(0)
        pairs = np.argwhere(bounds < state.command.stopping.speed)
        if not len(pairs) or not state.command.moves:
            return Verdict.allow()

        # Each pair's speed of approach is linear in the joint velocities: rows @ v <= bounds.
        rows = np.array([towards[i, j] @ joints.jacobian(points[i, j], i) for i, j in pairs])
        bounds = bounds[tuple(pairs.T)]
        velocities = project(state.command.velocities, rows, bounds)
        velocities /= max(1.0, 1.001 * (np.abs(velocities) / joints.limits[2]).max())
        return Verdict.replace(velocities, "someone is near")


def project(wanted: ndarray, rows: ndarray, bounds: ndarray) -> ndarray:
    """Hildreth's method for the nearest point that keeps the bounds. With none in time, a stop."""
    velocities, multipliers = wanted.copy(), np.zeros(len(rows))
    lengths = (rows**2).sum(axis=1) + 1e-9
    for _ in range(50):
        excess = rows @ velocities - bounds
        if excess.max() < 2e-3:
            return velocities
        steps = np.maximum(excess / lengths, -multipliers)
        k = (steps**2 * lengths).argmax()
        multipliers[k] += steps[k]
        velocities -= steps[k] * rows[k]
    return np.zeros_like(wanted)


def nearest(a: ndarray, b: ndarray, c: ndarray, d: ndarray) -> tuple[ndarray, ...]:
    """For each of a-b and each of c-d: the nearest point of a-b, the way on, and how far it is."""
    u, v, w = (b - a)[:, None], (d - c)[None], a[:, None] - c[None]
    uu, vv, uv, uw, vw = ((x * y).sum(axis=2) for x, y in ((u, u), (v, v), (u, v), (u, w), (v, w)))
    s = ((uv * vw - vv * uw) / (uu * vv - uv**2 + 1e-12)).clip(0, 1)
    t = ((uv * s + vw) / (vv + 1e-12)).clip(0, 1)
    s = ((uv * t - uw) / (uu + 1e-12)).clip(0, 1)
    way = t[..., None] * v - s[..., None] * u - w
    distances = np.linalg.norm(way, axis=2)
    return a[:, None] + s[..., None] * u, way / (distances[..., None] + 1e-12), distances
