"""What a scenario's `[[safeguards]]` may say. docs/reference/safeguards.md is their manual."""

import itertools
import math
import re
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, model_validator
from pydantic import Field as Bounds

from rtsim.safeguards.device import Dropouts, Field, Safeguard, Spot
from rtsim.scenario import AS_LENGTH, AS_SPEED, Angle, Duration, Section, one_of
from rtsim.units import parse_amount, parse_duration

MAX_SAFEGUARDS = 8
EVERY_DEVICE = "all"
"""As a gate's `sensor.device`, all the devices together."""

_MOST_CORNERS = 64
_SHORTEST_CURTAIN_M = 0.25
_INTERLOCK = "interlock"


def _restart(value: Any) -> float | None:
    if str(value).lower() == _INTERLOCK:
        return None
    if not re.search(r"\d", str(value)):
        raise ValueError(f'write "{_INTERLOCK}", or a delay such as "2s"; not {value!r:.40}')
    return parse_duration(str(value))


def _field(value: Any) -> Any:
    """A radius as it is, and a polygon without any corner that repeats the one before."""
    if not isinstance(value, list | tuple):
        radius = parse_amount(value, "length") if isinstance(value, str) else value
        if not (isinstance(radius, int | float) and 0 < radius <= 50):
            raise ValueError(
                f'give a radius of up to 50 m, as in "900mm", or a polygon; not {value!r:.60}'
            )
        return radius
    if len(value) > _MOST_CORNERS or not all(map(_is_spot, value)):
        raise ValueError(f"a polygon is 3 to {_MOST_CORNERS} corners of [x, y], each within 50 m")
    corners = [spot for n, spot in enumerate(value) if math.dist(spot, value[n - 1]) > 1e-6]
    sides = list(zip(corners, corners[1:] + corners[:1], strict=True))
    for (a, b), (c, d) in itertools.combinations(sides, 2):
        if _area(a, b, c) * _area(a, b, d) < 0 and _area(c, d, a) * _area(c, d, b) < 0:
            raise ValueError("the polygon crosses itself; list its corners in order round it")
    if abs(sum(_area((0, 0), a, b) for a, b in sides)) < 1e-4:
        raise ValueError("the polygon has no area; give at least 3 corners that are not in line")
    return corners


def _is_spot(value: Any) -> bool:
    pair = isinstance(value, list | tuple) and len(value) == 2
    return pair and all(isinstance(each, int | float) and abs(each) <= 50 for each in value)


def _area(a: Spot, b: Spot, c: Spot) -> float:
    """A triangle's area, which is negative if it runs clockwise."""
    return ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2


def _name(name: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,39}", name) or name == EVERY_DEVICE:
        raise ValueError(f"write up to 40 letters, digits, spaces, _ and -; and not {EVERY_DEVICE}")
    return name


class DropoutSettings(Section):
    """A safeguard's `dropouts`: a list of `[start, end]`, or a table of `every` and `lasts`."""

    times: Annotated[tuple[tuple[Duration, Duration], ...], Bounds(max_length=1000)] = ()
    every: Annotated[Duration, Bounds(ge=0.1)] | None = None
    lasts: Annotated[Duration, Bounds(ge=0.01)] = 1.0

    @model_validator(mode="after")
    def _says_when(self) -> Self:
        if ("times" in self.model_fields_set) == (self.every is not None):
            raise ValueError('give times, as in [["3s", "4s"]], or { every = "30s", lasts = "1s" }')
        if any(end - start < 0.01 - 1e-9 for start, end in self.times):
            raise ValueError("each is [start, end], and lasts at least 10ms")
        return self


_Metres = Annotated[float, Bounds(ge=-50, le=50), AS_LENGTH]
_Height = Annotated[float, Bounds(gt=0, le=10), AS_LENGTH]
_Field = Annotated[float | tuple[Spot, ...], BeforeValidator(_field)]
_View = Annotated[Angle, Bounds(ge=0.01, lt=math.pi)]
_AS_TIMES = BeforeValidator(lambda value: {"times": value} if isinstance(value, list) else value)

_EVERY_KIND = {"kind", "name", "resolution", "response", "tolerance", "category", "dropouts"}
_EVERY_KIND |= {"restart", "reset"}
_WITH_FIELDS = {"position", "height", "protective", "warning", "centre", "slow", "range"}
_KEYS = {
    "scanner": {*_WITH_FIELDS, "heading", "angle"},
    "curtain": {"ends", "heights"},
    "camera": {*_WITH_FIELDS, "look_at", "angles"},
}
_REQUIRED = {"scanner": ("position", "protective"), "curtain": ("ends",)}
_REQUIRED["camera"] = _REQUIRED["scanner"]
_DEFAULTS = {
    "scanner": {
        "resolution": 0.07,
        "response": 0.08,
        "tolerance": 0.1,
        "height": 0.3,
        "range": 9.0,
    },
    "curtain": {"resolution": 0.03, "response": 0.02, "tolerance": 0.0},
    "camera": {"resolution": 0.07, "response": 0.1, "tolerance": 0.1, "height": 3.0, "range": 5.0},
}


class SafeguardSettings(Section):
    """One of a scenario's `[[safeguards]]`."""

    kind: Annotated[str, one_of("kind", *_KEYS)]
    name: Annotated[str, AfterValidator(_name)] | None = None
    resolution: Annotated[float, Bounds(ge=0.01, le=1), AS_LENGTH] | None = None
    response: Annotated[Duration, Bounds(ge=0.001, le=5)] | None = None
    tolerance: Annotated[float, Bounds(ge=0, le=2), AS_LENGTH] | None = None
    category: Annotated[int, Bounds(ge=0, le=2)] = 1
    restart: Annotated[float | None, BeforeValidator(_restart)] = None
    reset: Duration = 2.0
    dropouts: Annotated[DropoutSettings | None, _AS_TIMES] = None
    position: Annotated[tuple[_Metres, ...], Bounds(min_length=2, max_length=3)] = ()
    height: _Height | None = None
    protective: _Field | None = None
    warning: _Field | None = None
    centre: tuple[_Metres, _Metres] | None = None
    slow: Annotated[float, Bounds(ge=0.01, le=10), AS_SPEED] = 0.25
    range: Annotated[float, Bounds(ge=0.1, le=50), AS_LENGTH] | None = None
    heading: Angle | None = None
    angle: Annotated[Angle, Bounds(ge=0.01, le=math.tau)] = math.radians(275)
    look_at: tuple[_Metres, _Metres, _Metres] | None = None
    angles: tuple[_View, _View] = (math.radians(90), math.radians(70))
    ends: tuple[tuple[_Metres, _Metres], tuple[_Metres, _Metres]] | None = None
    heights: tuple[_Height, _Height] = (0.3, 1.8)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        given, allowed = self.model_fields_set, _EVERY_KIND | _KEYS[self.kind]
        for key in sorted(given - allowed):
            keys = ", ".join(sorted(allowed))
            raise ValueError(f"a {self.kind} has no `{key}`; its keys are {keys}")
        for key in _REQUIRED[self.kind]:
            if key not in given:
                raise ValueError(f"a {self.kind} needs `{key}`")
        if len(self.position) == 3 and "height" in given:
            raise ValueError("give `position` as [x, y, z], or as [x, y] with a `height`; not both")
        if "reset" in given and self.restart is not None:
            raise ValueError(f'`reset` goes with restart = "{_INTERLOCK}", and not with a delay')
        if "slow" in given and self.warning is None:
            raise ValueError("`slow` is the speed in the `warning` field, and there is none")
        if self.ends:
            self._check_curtain(*self.ends)
        else:
            self._check_fields()
        return self

    def _check_curtain(self, start: Spot, end: Spot) -> None:
        if math.dist(start, end) < _SHORTEST_CURTAIN_M:
            raise ValueError(f"a curtain's `ends` are at least {_SHORTEST_CURTAIN_M:g} m apart")
        if 2 * abs(_area((0, 0), start, end)) < 0.01 * math.dist(start, end):
            raise ValueError("the curtain is in line with the robot's base, so it has no outside")
        if self.heights[0] >= self.heights[1]:
            raise ValueError("`heights` are those of the lowest beam and then the highest")

    def _check_fields(self) -> None:
        radii = [field for field in (self.protective, self.warning) if isinstance(field, float)]
        if self.centre and not radii:
            raise ValueError("`centre` is that of a field that is given as a radius")
        if len(radii) == 2 and radii[1] <= radii[0]:
            raise ValueError("the `warning` field's radius must be over the `protective` one's")

    def described(self, name: str, floor_m: float) -> Safeguard:
        """The device, in a scene whose floor has this z."""
        usual = _DEFAULTS[self.kind]
        if self.ends:
            position = (*self.ends[0], floor_m + self.heights[0])
            own: dict[str, Any] = {"protective": Field(self.ends), "heights_m": self.heights}
        else:
            x, y, z, *_ = (*self.position, floor_m + (self.height or usual["height"]))
            position, own = (x, y, z), self._with_fields(x, y, z)
        drops = self.dropouts
        return Safeguard(
            name=name,
            kind=self.kind,  # type: ignore[arg-type]
            position=position,
            floor_m=floor_m,
            resolution_m=self.resolution or usual["resolution"],
            response_s=self.response or usual["response"],
            tolerance_m=usual["tolerance"] if self.tolerance is None else self.tolerance,
            category=self.category,
            restart_s=self.restart,
            reset_s=self.reset,
            dropouts=Dropouts(drops.times, drops.every, drops.lasts) if drops else Dropouts(),
            given=tuple(sorted(self.model_fields_set)),
            **own,
        )

    def _with_fields(self, x: float, y: float, z: float) -> dict[str, Any]:
        protective, warning = (
            Field((self.centre or (x, y),), given)
            if isinstance(given, float)
            else Field(given or ())
            for given in (self.protective, self.warning)
        )
        own = {
            "protective": protective,
            "warning": warning if self.warning else None,
            "slow_m_s": self.slow,
            "range_m": self.range or _DEFAULTS[self.kind]["range"],
        }
        if self.kind == "scanner":
            heading = math.atan2(y, x) if self.heading is None else self.heading
            return own | {"heading_rad": heading, "angles_rad": (self.angle,)}
        to_x, to_y, to_z = self.look_at or (x, y, z - 1)
        pitch = math.atan2(z - to_z, math.hypot(to_x - x, to_y - y))
        heading = math.atan2(to_y - y, to_x - x)
        return own | {"heading_rad": heading, "pitch_rad": pitch, "angles_rad": self.angles}


def names_of(devices: tuple[SafeguardSettings, ...]) -> list[str]:
    """Each device's name: its own, or else its kind, with a number after the first."""
    counts, names = Counter[str](), []
    for device in devices:
        counts[device.kind] += 1
        number = counts[device.kind]
        names.append(device.name or (f"{device.kind}-{number}" if number > 1 else device.kind))
    return names


def _named_apart(devices: tuple[SafeguardSettings, ...]) -> tuple[SafeguardSettings, ...]:
    for name, count in Counter(names_of(devices)).items():
        if count > 1:
            raise ValueError(f"{count} are named {name!r}; give each its own name")
    return devices


Safeguards = Annotated[
    tuple[SafeguardSettings, ...], Bounds(max_length=MAX_SAFEGUARDS), AfterValidator(_named_apart)
]
