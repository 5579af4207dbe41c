"""People, played from motion-capture recordings."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from actors.figures import PERSON, Figure
from actors.recordings import Recording
from actors.tracks import Sketch, Track, yawed
from rtsim.errors import InputError
from rtsim.sensing import Array

_HANDS = [PERSON.points.index("left_hand"), PERSON.points.index("right_hand")]
_STEP_BACK = 0.7
_WALK_S = 1.8


def as_track(recording: Recording, name: str) -> Track:
    if absent := [point for point in PERSON.points if point not in recording.bodies]:
        found = ", ".join(recording.bodies)
        raise InputError(f"a person needs {', '.join(absent)}, but {name} has only {found}")
    if recording.frames < 2:
        raise InputError(f"{name} has one frame; a person needs at least two")
    points = np.stack([recording.bodies[point].positions for point in PERSON.points], axis=1)
    return Track(np.arange(recording.frames) / recording.rate_hz, points)


def placed(track: Track, yaw: float, offset: Array) -> Track:
    """Turned about the recording's own origin, then moved."""
    return Track(track.times_s, yawed(track.points, yaw) + offset)


@dataclass(frozen=True, eq=False)
class RecordedVisitor:
    """Each visit is one of the recordings, placed so that its farthest reach is over a target."""

    recordings: tuple[Track, ...]
    targets: Array
    bearing: float
    scatter: float

    @property
    def figure(self) -> Figure:
        return PERSON

    @cached_property
    def home(self) -> Array:
        yaw, offset = self._placing(0, self.targets.mean(axis=0), self.bearing)
        back = yawed(np.array([_STEP_BACK, 0.0, 0.0]), self.bearing)
        return yawed(self.recordings[0].points[0], yaw) + offset + back

    def visit(self, sketch: Sketch, random: np.random.Generator) -> tuple[float, float]:
        which = int(random.integers(len(self.recordings)))
        target = self.targets[random.integers(len(self.targets))]
        target = target + random.uniform(-self.scatter, self.scatter, 3)
        bearing = self.bearing + random.uniform(-0.3, 0.3)
        track = placed(self.recordings[which], *self._placing(which, target, bearing))
        began_s = sketch.reach(track.points[0], _WALK_S).time_s
        sketch.then(track.times_s[1:], track.points[1:]).reach(self.home, _WALK_S)
        return began_s, began_s + track.duration_s

    @cached_property
    def _reaches(self) -> list[tuple[float, Array]]:
        """Of each recording: the way it faces, and where a hand gets farthest that way."""
        reaches = []
        for track in self.recordings:
            hips = track.points[:, 0, :2] - track.points[0, 0, :2]
            forward = hips[np.linalg.norm(hips, axis=1).argmax()]
            hands = track.points[:, _HANDS].reshape(-1, 3)
            reaches.append(
                (math.atan2(forward[1], forward[0]), hands[(hands[:, :2] @ forward).argmax()])
            )
        return reaches

    def _placing(self, which: int, target: Array, bearing: float) -> tuple[float, Array]:
        facing, farthest = self._reaches[which]
        yaw = bearing + math.pi - facing
        return yaw, (target - yawed(farthest, yaw)) * (1, 1, 0)  # heights stay as recorded
