"""Who would pass the robot, for each of its choices, if everyone went on as they are going."""

import numpy as np

from planners.ground_plan import FAR, GroundPlan, Points, cross, flat
from rtsim.sensing import Array, Shapes

PHASES = ("acting", "standing")
"""While the action plays, and while the answer after it is awaited."""
MEASURES = ("gap", "steady", "steady_in_lane", "erratic", "erratic_in_lane", "erratic_about")
"""The least gap, and soft counts of those who would touch, or be about."""

ERRATIC = ("irregular", "dog")


class PassingActors:
    """The actors round the robot, each going straight on or along its pavement."""

    def __init__(self, actors: Shapes, here: Array, radius: float, ground: GroundPlan) -> None:
        a, axes = actors.a - here, actors.b - actors.a
        share = np.clip(-np.vecdot(a, axes) / np.maximum(np.vecdot(axes, axes), 1e-12), 0, 1)
        self._places, self._reach = a + share[:, None] * axes, actors.radius + radius
        velocities = (actors.velocity_a + actors.velocity_b) / 2
        self._erratic = np.array([part in ERRATIC for part in actors.parts], bool)
        # A swerve does not last, so a second forecast has people go along their pavement, and
        # those who zig-zag at about 1 m/s.
        lanes, along = velocities.copy(), ground.along(flat(self._places))
        if along is not None:
            speeds = (flat(velocities) / along).real
            laned = along * np.where(self._erratic, np.tanh(4 * speeds), speeds)
            lanes[:, 0], lanes[:, 1] = laned.real, laned.imag
        self._velocities = np.array([velocities, lanes])
        vehicles = np.array([part == "vehicle" for part in actors.parts], bool)
        self._vehicles = flat(a[vehicles]), flat(axes[vehicles])
        self.has_vehicle = bool(vehicles.any())
        self.nearby = int((np.linalg.norm(self._places, axis=1) < FAR).sum())

    def vehicle_gap(self, ends: Points) -> Array:
        """The distance from each end to the line that a vehicle will drive along."""
        fronts, axes = self._vehicles
        return np.abs(cross(np.sign(axes), ends[:, None] - fronts)).min(axis=1, initial=4.0)

    def passing(self, ends: Array, durations_s: Array, delay_s: float) -> dict[str, Array]:
        """A value for each choice, by phase and measure, as in `acting_gap`."""
        still = np.zeros_like(ends)
        starts_s = delay_s + np.array([0 * durations_s, durations_s])
        spans_s = np.array([durations_s, np.full_like(durations_s, delay_s)])[..., None]
        places = np.array([still, ends])[:, :, None]
        paces = np.array([ends / np.maximum(durations_s, 1e-3)[:, None], still])[:, :, None]
        # Forecast x phase x choice x actor x coordinate.
        velocities = self._velocities[:, None, None]
        apart = self._places + velocities * starts_s[..., None, None] - places
        closing = velocities - paces
        squared, dot = np.vecdot(closing, closing), np.vecdot(apart, closing)
        nearest_s = np.clip(-dot / np.maximum(squared, 1e-9), 0, spans_s)
        least = np.vecdot(apart, apart) + nearest_s * (2 * dot + nearest_s * squared)
        straight, laned = np.sqrt(np.maximum(least, 0)) - self._reach
        steady, erratic = ~self._erratic, self._erratic
        found = (
            straight.min(axis=2, initial=2.0),
            _count(straight[..., steady], 0.0, 0.2),
            _count(laned[..., steady], 0.0, 0.25),
            _count(straight[..., erratic], 0.0, 0.6),
            _count(laned[..., erratic], 0.3, 0.6),
            _count(laned[..., erratic], 1.8, 0.8),
        )
        return {
            f"{phase}_{measure}": values[index]
            for index, phase in enumerate(PHASES)
            for measure, values in zip(MEASURES, found, strict=True)
        }


def _count(gaps: Array, within: float, blur: float) -> Array:
    return (1 - np.tanh((gaps - within) / blur)).sum(axis=2) / 2
