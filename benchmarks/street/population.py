"""Who is on the street: a scenario's own actors, its replayed tracks, and a seeded crowd."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from actors.movers import BUILDS, Mover, fall_keys, keep_right, on_ground, weave
from actors.pedestrian_tracks import PedestrianTracks, TrackReading, read_tracks
from benchmarks.street.geometry import Point, Ray
from benchmarks.street.layout import StreetLayout
from benchmarks.street.maps import PAVEMENT
from benchmarks.street.settings import MAX_ACTORS, MoverSettings, StreetSettings, TrackSettings
from rtsim.arithmetic import product
from rtsim.errors import InputError, suggest
from rtsim.scenario import scenario_file
from rtsim.seeding import stream
from rtsim.sensing import Array

SHARES = {"easy": 0.6, "medium": 0.8, "hard": 1.0}
SHIPPED = Path(__file__).parent / "tracks"
CONFLICT_VEHICLE = "conflict vehicle"

_LANES = (0.4, 1.0)
"""How far to the right of the pavement's middle a pedestrian or a scooter keeps."""
_DOG_EVERY = 5
_FALL_EVERY_S = (20, 40)
_FALL_HEIGHT = 6.0
_SPACING, _HEAD_START = 0.2, 2.0
"""At the start, the least gap between two bodies, and between one and the agent."""
_GANGWAY = 1.2
_SHORTEST_STRETCH = 6.0
_TRIES = 200


def find_tracks(name: str, folder: Path) -> Path:
    """A tracks file: beside the scenario if it is there, or else among the built-in ones."""
    shipped = [file.name for file in sorted(SHIPPED.glob("*-obsmat.txt"))]
    try:
        file = folder / Path(name.replace("\\", "/")).expanduser()
        found = file.exists()
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot look for {name!r:.80}: {error!s:.80}") from None
    if not found and name not in shipped:
        raise InputError(f"there is no file {file}; of those built in, {suggest(name, shipped)}")
    return file if found else SHIPPED / name


def load_tracks(file: Path, reading: TrackReading) -> PedestrianTracks:
    """A file's tracks, read again only if it has changed."""
    return _read(file, reading, file.stat().st_mtime_ns)


@functools.lru_cache(maxsize=8)
def _read(file: Path, reading: TrackReading, _modified: int) -> PedestrianTracks:
    return read_tracks(file, reading)


def make_movers(
    settings: StreetSettings,
    layout: StreetLayout,
    files: Mapping[str, str],
    difficulty: str,
    seed: int,
) -> list[Mover]:
    """An episode's movers, the conflict vehicle last. Easier ones are a subset of harder ones."""
    movers = [_own(actor, seed) for actor in settings.actors]
    # Streams are named for the route, so that no two routes of a seed share their luck.
    counts, name = settings.crowd.model_dump(), repr(settings.route)
    replayed = [
        list(_replayed(given, number, scenario_file(files, given.file, SHIPPED)))
        for number, given in enumerate(settings.tracks, start=1)
    ]
    if (total := len(movers) + sum(counts.values()) + sum(map(len, replayed))) > MAX_ACTORS:
        raise InputError(f"{total:,} actors are over the limit of {MAX_ACTORS:,}")
    placer = _Placer(layout, movers)
    classes = [
        [placer.place(group, number, stream(seed, name, group, number)) for number in range(count)]
        for group, count in counts.items()
    ]
    everyone = [*movers, *(mover for members in (*classes, *replayed) for mover in members)]
    names = Counter([*layout.names, CONFLICT_VEHICLE, *(mover.name for mover in everyone)])
    if (commonest := names.most_common(1)[0])[1] > 1:
        raise InputError(
            f"{commonest[1]} things are named {commonest[0]!r}; give each its own name"
        )
    for number, members in enumerate((*classes, *replayed)):
        order = stream(seed, name, "difficulty", number).permutation(len(members))
        movers += [members[i] for i in sorted(order[: round(SHARES[difficulty] * len(members))])]
    return [*movers, Mover(CONFLICT_VEHICLE, "vehicle", BUILDS["vehicle"].radius, transient=True)]


def posts(layout: StreetLayout) -> Array:
    """The furniture, as discs for the crowd to steer round."""
    rows = [
        (*place, thing.shape.radius)
        for thing in layout.solids
        if thing.kind == "furniture"
        for place in np.unique(np.linspace(thing.shape[:2], thing.shape[2:4], 7), axis=0)
    ]
    return np.array(rows).reshape(-1, 3)


def _own(actor: MoverSettings, seed: int) -> Mover:
    usual, place = BUILDS[actor.kind], actor.position or (0.0, 0.0)
    mover = Mover(actor.name, actor.kind, actor.radius or usual.radius, place)
    if actor.path:
        return replace(mover, keys=on_ground(np.array(actor.path)), place=_point(actor.path[0][1:]))
    if actor.lane:
        random = stream(seed, "lane", actor.name)
        pieces = _round(mover, np.array(actor.lane), actor.speed or usual.speed, random)
        return replace(mover, pieces=pieces, place=_point(pieces[0]))
    if actor.kind == "falling":
        return _dropped(mover, actor.height, actor.at, actor.every or 0.0)
    return mover


def _round(mover: Mover, line: Array, speed: float, random: np.random.Generator) -> Array:
    room = PAVEMENT / 2 - mover.radius
    if mover.kind == "irregular":
        return weave(line, speed, room, random, darts=mover.figure == "dog")
    return keep_right(line, min(random.uniform(*_LANES), room), speed, room)


def _dropped(mover: Mover, height: float, at_s: float, every_s: float) -> Mover:
    keys = fall_keys(mover.place, height, mover.radius)
    return replace(mover, keys=keys, delay_s=at_s, period_s=every_s, transient=True)


def _replayed(given: TrackSettings, number: int, file: Path) -> Iterator[Mover]:
    tracks = load_tracks(file, given.reading)
    cos, sin = math.cos(given.yaw), math.sin(given.yaw)
    for person, rows in tracks.people.items():
        places = product(rows[:, 1:], np.array([[cos, sin], [-sin, cos]])) + given.offset
        yield Mover(
            f"person-{person}" if number == 1 else f"person-{person} of tracks {number}",
            "pedestrian",
            given.radius,
            keys=on_ground(np.column_stack([rows[:, 0], places])),
            delay_s=-given.start,
            # The pause has everyone leave before they come again, so nobody is swept back.
            period_s=tracks.duration_s + 1.0 if given.repeat else 0.0,
            transient=True,
        )


class _Placer:
    """Puts each of a crowd somewhere free on the route's pavements."""

    def __init__(self, layout: StreetLayout, movers: list[Mover]) -> None:
        self._layout, self._stretches = layout, _stretches(layout)
        self._left: list[Point] = []
        self._taken = np.array(
            [(*layout.route[0], layout.radius + _HEAD_START)]
            + [(*mover.place, mover.radius) for mover in movers]
        )

    def place(self, group: str, number: int, random: np.random.Generator) -> Mover:
        figure = group.removesuffix("s")
        if figure == "irregular" and number % _DOG_EVERY == _DOG_EVERY - 1:
            figure = "dog"
        bare = Mover(f"{figure}-{number + 1}", figure, BUILDS[figure].radius)
        for _ in range(_TRIES if self._stretches else 0):
            mover = self._anywhere(bare, random)
            gaps = np.hypot(*(self._taken[:, :2] - mover.place).T) - self._taken[:, 2]
            room = mover.radius + _SPACING
            clear = figure != "movable" or self._leaves_a_way(mover)
            if clear and gaps.min() > room and not self._layout.blocked(mover.place, room):
                self._left += [mover.place] if figure == "movable" else []
                self._taken = np.vstack([self._taken, (*mover.place, mover.radius)])
                return mover
        raise InputError(f"crowd.{group}: the route's pavement has no room for more than {number}")

    def _leaves_a_way(self, mover: Mover) -> bool:
        """Whether a movable object neither walls the pavement off nor stands on a subgoal."""
        beside = self._layout.near(mover.place, mover.radius + _GANGWAY)
        others = (*self._left, *self._layout.route)
        apart = all(math.dist(mover.place, at) > mover.radius + 2 * _GANGWAY for at in others)
        return apart and all(thing.kind == "building" for thing in beside)

    def _anywhere(self, mover: Mover, random: np.random.Generator) -> Mover:
        line = self._stretches[_by_length([_length(line) for line in self._stretches], random)]
        if speed := BUILDS[mover.figure].speed:
            pieces = _round(mover, line, speed, random)
            first = _by_length(np.hypot(*(pieces[:, 2:4] - pieces[:, :2]).T).tolist(), random)
            pieces = np.roll(pieces, -first, axis=0)
            place = pieces[0, :2] + random.random() * (pieces[0, 2:4] - pieces[0, :2])
            return replace(mover, pieces=pieces, place=_point(place))
        leg = _by_length([math.dist(a, b) for a, b in pairwise(line)], random)
        a, (dx, dy) = line[leg], line[leg + 1] - line[leg]
        room = PAVEMENT / 2 - mover.radius - _SPACING
        aside, along = random.uniform(-1, 1) * room / math.hypot(dx, dy), random.random()
        x, y = a[0] + along * dx + aside * dy, a[1] + along * dy - aside * dx
        mover = replace(mover, place=(x, y))
        if mover.figure == "movable":
            return mover
        # Tenths of a second keep every key on a tick.
        every = int(10 * random.uniform(*_FALL_EVERY_S))
        return _dropped(mover, _FALL_HEIGHT, int(every * random.random()) / 10, every / 10)


def _stretches(layout: StreetLayout) -> list[Array]:
    """The runs of the route's legs that meet no road and no building."""
    runs = [[layout.route[0]]]
    for a, b in pairwise(layout.route):
        ray, length = Ray.through(a, b), math.dist(a, b)
        walled = any(
            (span := box.span(ray)) and span[0] < length and span[1] > 0
            for box, _ in layout.buildings
        )
        if walled or layout.zones(ray, length, None):
            runs.append([])
        runs[-1].append(b)
    return [line for line in map(np.array, runs) if _length(line) >= _SHORTEST_STRETCH]


def _length(line: Array) -> float:
    return float(np.hypot(*np.diff(line, axis=0).T).sum())


def _by_length(lengths: list[float], random: np.random.Generator) -> int:
    return int(np.searchsorted(np.cumsum(lengths), random.random() * sum(lengths)))


def _point(values: Array | list[float]) -> Point:
    return float(values[0]), float(values[1])
