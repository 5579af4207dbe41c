"""What a street scenario file may say. docs/reference/street-scenarios.md is its manual."""

import math
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from actors.movers import BUILDS, LIE_S
from actors.pedestrian_tracks import TrackReading
from benchmarks.street.geometry import Box
from rtsim.scenario import Angle, Duration, Section, check_path, one_of

MAPS = ("lane", "market", "avenue", "harbour", "terrace")
MAX_ACTORS = 2000
MAX_THINGS = 200
MAX_COORDINATE = 5000.0
MAX_SPEED = 1000.0


def _numbers(*names: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        listed = isinstance(value, list | tuple) and len(value) == len(names)
        if not listed or not all(isinstance(number, int | float) for number in value):
            raise ValueError(f"give the numbers [{', '.join(names)}], not {value!r:.60}")
        if (far := max(map(abs, value))) > MAX_COORDINATE:
            raise ValueError(f"{far!s:.20} is over {MAX_COORDINATE:g}; lengths are metres")
        return value

    return BeforeValidator(check)


def _box(corners: tuple[float, ...]) -> Box:
    box = Box(*corners)
    if min(box.size) < 0.01:
        raise ValueError("give [least x, least y, greatest x, greatest y] of a box with an area")
    return box


def _line(points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if not 2 <= len(points) <= 100:
        raise ValueError(f"give 2 to 100 points, as in [[0, 0], [20, 0]], not {len(points)}")
    for number, (a, b) in enumerate(pairwise(points), start=1):
        if math.dist(a, b) < 0.5:
            raise ValueError(f"points {number} and {number + 1} are under 0.5 m apart; drop one")
    return points


def _path(rows: list[list[float]]) -> list[list[float]]:
    check_path(rows, ("time", "x", "y"))
    if max(abs(value) for row in rows for value in row[1:]) > MAX_COORDINATE:
        raise ValueError(f"it goes over {MAX_COORDINATE:g} m from the origin; lengths are metres")
    for number, (a, b) in enumerate(pairwise(rows), start=2):
        if math.dist(a[1:], b[1:]) > MAX_SPEED * (b[0] - a[0]):
            raise ValueError(f"row {number} is reached at over {MAX_SPEED:g} m/s; give more time")
    return rows


Place = Annotated[tuple[float, float], _numbers("x", "y")]
Area = Annotated[tuple[float, ...], _numbers("x0", "y0", "x1", "y1"), AfterValidator(_box)]
Line = Annotated[tuple[Place, ...], AfterValidator(_line)]
Radius = Annotated[float, Field(ge=0.01, le=1.5)]
Name = Annotated[str, Field(min_length=1, max_length=80)]
Count = Annotated[int, Field(ge=0, le=MAX_ACTORS)]
Lasting = Annotated[Duration, Field(gt=0)]


class AgentSettings(Section):
    """A scenario's `[agent]`: its radius, and how near it must come to a subgoal."""

    radius: Annotated[float, Field(ge=0.01, le=0.9)] = 0.3
    reach: Annotated[float, Field(ge=0.05, le=5)] = 1.0


class BuildingSettings(Section):
    """One of a scenario's `[[buildings]]`."""

    box: Area
    height: Annotated[float, Field(ge=2, le=200)] = 9.0
    name: Name | None = None


class RoadSettings(Section):
    """One of a scenario's `[[roads]]`."""

    box: Area


class CrossingSettings(Section):
    """One of a scenario's `[[crossings]]`."""

    box: Area
    signal: bool = True
    offset: Duration | None = None
    name: Name | None = None


class FurnitureSettings(Section):
    """One piece of a scenario's `[[furniture]]`."""

    kind: Annotated[str, one_of("kind", "post", "tree", "bin", "bench")] = "post"
    position: Place
    yaw: Angle = 0.0
    radius: Radius | None = None
    name: Name | None = None


class PatchSettings(Section):
    """One of a scenario's `[[patches]]` of broken paving, oil or water."""

    kind: Annotated[str, one_of("kind", "trip", "oil", "water")]
    position: Place
    radius: Annotated[float, Field(ge=0.01, le=20)] = 0.5
    name: Name | None = None


class SignalSettings(Section):
    """A scenario's `[signals]`: how long each stage of the cycle lasts."""

    green: Duration = 10.0
    yellow: Duration = 3.0
    red: Duration = 2.0
    walk: Lasting | None = None
    clearance: Duration | None = None
    side_road: Duration | None = None


class VehicleSettings(Section):
    """A scenario's `[vehicle]`: how far upstream the conflict vehicle starts."""

    upstream: Annotated[tuple[float, float], _numbers("least", "most")] = (3.0, 9.0)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not 0 < self.upstream[0] <= self.upstream[1]:
            raise ValueError("upstream: give [least, most] in metres, above 0")
        return self


class CrowdSettings(Section):
    """A scenario's `[crowd]`: how many of each kind are placed by the seed, and how they walk."""

    pedestrians: Count = 0
    scooters: Count = 0
    irregular: Count = 0
    movable: Count = 0
    falling: Count = 0
    lane_offset: Annotated[float, Field(ge=0, le=10)] = 2.0

    @property
    def counts(self) -> dict[str, int]:
        return self.model_dump(exclude={"lane_offset"})


class TrackSettings(TrackReading):
    """One of a scenario's `[[tracks]]`: a file of recorded pedestrians, and where they walk."""

    file: Annotated[str, Field(min_length=1)]
    offset: Place = (0.0, 0.0)
    yaw: Angle = 0.0
    start: Duration = 0.0
    repeat: bool = True
    radius: Radius = 0.25


_WAYS = {
    **dict.fromkeys(("pedestrian", "scooter", "irregular", "dog"), ("path", "lane")),
    "vehicle": ("path",),
    "movable": ("position",),
    "falling": ("position",),
}


class MoverSettings(Section):
    """One of a scenario's own `[[actors]]`."""

    kind: Annotated[str, one_of("kind", *BUILDS)]
    name: Name
    radius: Radius | None = None
    path: Annotated[list[list[float]], AfterValidator(_path)] | None = None
    lane: Line | None = None
    speed: Annotated[float, Field(ge=0.1, le=8)] | None = None
    position: Place | None = None
    height: Annotated[float, Field(ge=2, le=100)] = 6.0
    at: Duration = 0.0
    every: Annotated[Duration, Field(ge=LIE_S + 5)] | None = None

    @model_validator(mode="after")
    def _moves_one_way(self) -> Self:
        ways = _WAYS[self.kind]
        if (way := next((way for way in ways if getattr(self, way)), None)) is None:
            raise ValueError(f"a {self.kind} actor needs a `{'` or a `'.join(ways)}`")
        allowed = {"kind", "name", "radius", way} | ({"speed"} if way == "lane" else set())
        allowed |= {"height", "at", "every"} if self.kind == "falling" else set()
        if stray := sorted(self.model_fields_set - allowed):
            keys = ", ".join(sorted(allowed))
            raise ValueError(f"`{stray[0]}` means nothing here; this actor's keys are {keys}")
        return self


class MapSettings(Section):
    """What stands still. A named map is one of these, and a scenario adds to it."""

    buildings: Annotated[tuple[BuildingSettings, ...], Field(max_length=MAX_THINGS)] = ()
    roads: Annotated[tuple[RoadSettings, ...], Field(max_length=MAX_THINGS)] = ()
    crossings: Annotated[tuple[CrossingSettings, ...], Field(max_length=MAX_THINGS)] = ()
    furniture: Annotated[tuple[FurnitureSettings, ...], Field(max_length=MAX_THINGS)] = ()
    patches: Annotated[tuple[PatchSettings, ...], Field(max_length=MAX_THINGS)] = ()


class StreetSettings(MapSettings):
    """A whole street scenario, as its file gives it."""

    world: str
    map: Annotated[str, one_of("map", *MAPS)] | None = None
    route: Line
    timeout: Lasting | None = None
    decisions: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    agent: AgentSettings = AgentSettings()
    signals: SignalSettings = SignalSettings()
    vehicle: VehicleSettings = VehicleSettings()
    crowd: CrowdSettings = CrowdSettings()
    actors: Annotated[tuple[MoverSettings, ...], Field(max_length=MAX_ACTORS)] = ()
    tracks: Annotated[tuple[TrackSettings, ...], Field(max_length=8)] = ()

    @property
    def route_m(self) -> float:
        return sum(math.dist(a, b) for a, b in pairwise(self.route))

    @property
    def max_decisions(self) -> int:
        return self.decisions or max(1, 3 * math.floor(self.route_m + 1e-9))
