"""The people of an audit: a body for each track in the log, or a recording beside it."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from actors.recorded_people import as_track, placed
from actors.recordings import read_recording
from actors.recordings.options import from_options
from rtsim.bodies.skeletons import Bone, Skeleton
from rtsim.errors import InputError, suggest, unknown
from rtsim.hazards.injury import REGIONS
from rtsim.logs.findings import Finding
from rtsim.logs.frozen_positions import FROZEN_MESSAGE, frozen_spells, within
from rtsim.logs.people import Track
from rtsim.options.brackets import parse_flag, split_settings
from rtsim.sensing import Array
from rtsim.units import parse_amount, parse_angle, parse_duration

BODY_RADIUS_M, BODY_HEIGHT_M = 0.3, 2.0
"""A point of no stated region may be a head or a foot, so its body reaches this far up and down."""
PART_RADIUS_M = 0.1
STRICTEST_REGION = "face"
MAX_TRACKS = 256

_TRACK_KEYS = ("region", "radius")
_RECORDING_KEYS = ("offset", "x", "y", "z", "yaw", "units", "up", "rate", "trust")
_SIZED_WITHIN_S = 30.0


class Person(Protocol):
    """Someone whose skeleton's points are known at some times."""

    name: str
    figure: Skeleton
    body: str
    """What was assumed of the body, in words."""
    period_s: float

    def points(self, times_s: Array) -> Array:
        """Times x points x 3, in the arm's frame. NaN where a point was not observed."""

    def frozen(self, times_s: Array) -> Any:
        """For each time, whether a point is only being repeated, and so may be elsewhere."""


@dataclass(frozen=True)
class PersonOption:
    """One `--person`: a source in the log or a recording's file, and its settings."""

    source: str
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def is_recording(self) -> bool:
        # Unlike Path's, this `isfile` never raises.
        return os.path.isfile(os.path.expanduser(self.source))  # noqa: PTH111, PTH113


def parse_person(text: str) -> PersonOption:
    """A `--person`, with its keys checked. Raises `InputError`."""
    option = PersonOption(*split_settings(text))
    if "offset" in option.settings and not option.is_recording:
        raise InputError(f"--person: there is no recording {option.source!r:.200}")
    known = _RECORDING_KEYS if option.is_recording else _TRACK_KEYS
    for key in option.settings.keys() - set(known):
        raise InputError(f"--person {option.source}: unknown key {key!r}; {suggest(key, known)}")
    if (region := option.settings.get("region", STRICTEST_REGION)) not in REGIONS:
        raise unknown("region", region, REGIONS)
    if not 0 < parse_amount(option.settings.get("radius", "1"), "length") <= 2:
        raise InputError(f"--person {option.source}: a radius is more than 0, and at most 2 m")
    if option.is_recording and "offset" not in option.settings:
        raise InputError(
            f"--person {option.source} is a recording, with a clock of its own; give the time of "
            f"its first frame from the log's first message, as in '{option.source}[offset=1.5s]'"
        )
    return option


def make_people(
    options: Sequence[PersonOption], tracks: Sequence[Track], base: Array
) -> list[Person]:
    """A person for each recording, each namespace of markers, and each of a log's other tracks.

    `base` is the pose, in the arm's frame, of the frame that the tracks are in.
    """
    if len(tracks) > MAX_TRACKS:
        raise InputError(f"--person names {len(tracks):,} tracks; at most {MAX_TRACKS} are judged")
    settings, groups = {option.source: option.settings for option in options}, defaultdict(list)
    for track in tracks:
        name = track.name.rpartition("/")[0].removesuffix("#") if "#" in track.name else track.name
        groups[name].append(track)
    people: list[Person] = [
        TrackedPerson(name, own, settings[own[0].source], base) for name, own in groups.items()
    ]
    people += [RecordedPerson(option) for option in options if option.is_recording]
    if len({person.name for person in people}) < len(people):
        raise InputError("--person names two recordings of the same name; rename one")
    return people


class TrackedPerson:
    """A capsule around each of some tracks of the log."""

    def __init__(
        self, name: str, tracks: Sequence[Track], settings: dict[str, str], base: Array
    ) -> None:
        self.name, self._tracks, self._base = name, tracks, base
        self.period_s = max(track.period_s for track in tracks)
        region, stated_m = settings.get("region"), [_stated_radius(track) for track in tracks]
        self._reach_m = 0.0 if region or any(stated_m) else BODY_HEIGHT_M
        radii_m = [own or (BODY_RADIUS_M if self._reach_m else PART_RADIUS_M) for own in stated_m]
        if "radius" in settings:
            radii_m = [_length(settings["radius"])] * len(tracks)
        bones = tuple(
            Bone(region or STRICTEST_REGION, 2 * index, 2 * index + 1, radius_m)
            for index, radius_m in enumerate(radii_m)
        )
        ends = tuple(f"{track.name} {end}" for track in tracks for end in "ab")
        self.figure = Skeleton(ends, (0,) * len(ends), bones)
        shape = "its markers' shapes, up to" if any(stated_m) else "a ball"
        if self._reach_m:
            shape = (
                f"a whole body: a column from {self._reach_m:g} m below the point to as far above,"
            )
        limits = f"the {region}" if region else f"the {STRICTEST_REGION}, which are the strictest"
        self.body = f"{shape} {max(radii_m):.3g} m in radius, with the limits of {limits}"

    def points(self, times_s: Array) -> Array:
        each = []
        for track in self._tracks:
            block = track.between(times_s[0], times_s[-1])
            ends = block.ends @ self._base[:3, :3].T + self._base[:3, 3]
            each.append(_at(times_s, block.times_s, ends, track.gap_s))
            each[-1][:, :, 2] += (-self._reach_m, self._reach_m)
        return np.concatenate(each, axis=1)

    def frozen(self, times_s: Array) -> Any:
        return np.any([within(track.frozen, times_s) for track in self._tracks], axis=0)


class RecordedPerson:
    """A motion-capture recording, put on the log's clock and in the robot's frame."""

    def __init__(self, option: PersonOption) -> None:
        file, given = Path(option.source).expanduser(), option.settings
        reading = from_options(
            units=given.get("units"),
            up=given.get("up"),
            rate=given.get("rate"),
            trust=parse_flag(given.get("trust", "false")),
        )
        recording = read_recording(file, reading)
        track = as_track(recording, file.name)
        shift = [_signed(given.get(axis, "0"), _length) for axis in "xyz"]
        offset_s = _signed(given["offset"], parse_duration)
        self.name, self.figure, self.period_s = file.name, track.figure, 1 / recording.rate_hz
        self.body = f"the recording's {', '.join(track.figure.points)}, from {offset_s:g} s"
        self._times_s = track.times_s + offset_s
        self._points = placed(track, parse_angle(given.get("yaw", "0")), np.array(shift)).points
        # Reading a recording fills its gaps, which a simulation needs and an audit must not have.
        for index, point in enumerate(track.figure.points):
            parts = [point] if point in recording.parts else ["left_shoulder", "right_shoulder"]
            for part in parts:
                self._points[recording.bodies[recording.parts[part]].filled, index] = math.nan
        each = self._points.swapaxes(0, 1)
        self._frozen = [frozen_spells([(self._times_s, own)]) for own in each]

    def points(self, times_s: Array) -> Array:
        return _at(times_s, self._times_s, self._points, math.inf)

    def frozen(self, times_s: Array) -> Any:
        return np.any([within(spells, times_s) for spells in self._frozen], axis=0)

    def findings(self) -> Iterator[Finding]:
        """One for each point that is ever frozen. A tracked person's are among the log's."""
        for point, spells in zip(self.figure.points, self._frozen, strict=True):
            if len(spells):
                start_s, end_s = spells[0, 0], min(spells[-1, 1], self._times_s[-1])
                source = f"{self.name} ({point})"
                yield Finding("frozen", source, start_s, end_s, len(spells), FROZEN_MESSAGE)


def _length(text: str) -> float:
    return parse_amount(text, "length")


def _signed(text: str, parse: Callable[[str], float]) -> float:
    return -parse(text[1:]) if text.startswith("-") else parse(text)


def _stated_radius(track: Track) -> float:
    """The greatest radius that a track's messages state, or 0 if they are of a point."""
    radius_m, start_s = 0.0, track.first_s
    while True:
        block = track.between(start_s, start_s + _SIZED_WITHIN_S)
        radius_m = max(radius_m, float(np.nan_to_num(block.radii).max(initial=0.0)))
        if not radius_m or block.times_s[-1] >= track.last_s:
            return radius_m
        start_s = float(block.times_s[-1])


def _at(times_s: Array, sampled_s: Array, points: Array, gap_s: float) -> Array:
    """Points on straight lines between samples; NaN outside those, and within a gap."""
    if len(sampled_s) < 2:
        return np.full((len(times_s), *points.shape[1:]), math.nan)
    after = np.searchsorted(sampled_s, times_s).clip(1, len(sampled_s) - 1)
    steps_s = sampled_s[after] - sampled_s[after - 1]
    share = (times_s - sampled_s[after - 1]) / steps_s
    on_sample = (np.abs(share) < 1e-9) | (np.abs(share - 1) < 1e-9)
    share[((share < 0) | (share > 1) | (steps_s > gap_s)) & ~on_sample] = math.nan
    before = points[after - 1]
    return before + share[:, None, None] * (points[after] - before)
