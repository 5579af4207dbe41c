"""What a scenario's `[[actors]]` may say. docs/reference/scenarios.md is their manual."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from actors.hands import REACTION_S, REST_S, ReachingHand
from actors.recordings import Reading
from rtsim.hazards.separation import HUMAN_SPEED
from rtsim.hazards.settings import Length
from rtsim.scenario import (
    AS_LENGTH,
    AS_SPEED,
    Angle,
    Duration,
    check_path,
    one_of,
    path_cautions,
    place_cautions,
)

MAX_ACTORS = 32
MAX_COORDINATE = 100.0

_SHORTEST_WALK_M, _LONGEST_WALK_M, _LATEST_S = 0.01, 200.0, 1200.0


def listed(value: Any) -> Any:
    """A value as a list, where a key takes one or several."""
    return value if isinstance(value, list | tuple) else [value]


def _nearby(point: Any) -> Any:
    if (far := max(map(abs, point))) > MAX_COORDINATE:
        raise ValueError(
            f"{far!s:.20} is over {MAX_COORDINATE:g} m from the arm; lengths are metres"
        )
    return point


def _path(rows: list[list[float]]) -> list[list[float]]:
    for row in check_path(rows, ("time", "x", "y", "z")):
        _nearby(row[1:])
    return rows


def _spot(value: Any) -> Any:
    pair = isinstance(value, list | tuple) and len(value) == 2
    if not (pair and all(isinstance(number, int | float) for number in value)):
        raise ValueError(f"give a point on the floor as two numbers, [x, y], not {value!r:.60}")
    return _nearby(value)


def _floor_path(rows: list[list[float]]) -> list[list[float]]:
    length_m = sum(math.dist(*pair) for pair in itertools.pairwise(map(_spot, rows)))
    if not _SHORTEST_WALK_M <= length_m <= _LONGEST_WALK_M:
        raise ValueError(
            f"it is {length_m:g} m long; give two or more points [x, y] that make a walk of "
            f"{_SHORTEST_WALK_M:g} to {_LONGEST_WALK_M:g} m"
        )
    return rows


def _brief(rows: list[list[float]]) -> list[list[float]]:
    if rows[-1][0] > _LATEST_S:
        raise ValueError(f"its times must be within {_LATEST_S:g} s")
    return rows


def _span(pair: tuple[float, ...]) -> tuple[float, float]:
    if len(pair) not in (1, 2) or not 0 < pair[0] <= pair[-1] <= 600:
        raise ValueError('give a time of up to 10min, or a least and a most, as in ["1s", "3s"]')
    return pair[0], pair[-1]


def _targets(value: Any) -> Any:
    """One place or point, or a list of them."""
    targets = [value] if _is_point(value) else listed(value)
    if not all(isinstance(target, str) or _is_point(target) for target in targets):
        raise ValueError(f"give a place, a point [x, y, z] or a list of those, not {value!r:.60}")
    return [target.lower() if isinstance(target, str) else _point(target) for target in targets]


def _is_point(value: Any) -> bool:
    triple = isinstance(value, list | tuple) and len(value) == 3
    return triple and all(isinstance(number, int | float) for number in value)


def _point(value: Any) -> Any:
    if not _is_point(value):
        raise ValueError(f"give three numbers, [x, y, z], not {value!r:.60}")
    return _nearby(value)


Point = Annotated[tuple[float, float, float], BeforeValidator(_point)]
Spot = Annotated[tuple[float, float], BeforeValidator(_spot)]
Span = Annotated[tuple[Duration, ...], BeforeValidator(listed), AfterValidator(_span)]

_SCRIPTED = {"repeat"}
_VISITING = {"target", "bearing", "scatter", "rest"}
_KEYS = {
    ("hand", "path"): {"path", "radius", *_SCRIPTED},
    ("hand", "target"): {"radius", "reach", "stay", *_VISITING},
    ("person", "recording"): {
        "recording",
        "offset",
        "yaw",
        *_SCRIPTED,
        *Reading.model_fields,
    },
    ("person", "target"): {"recording", *_VISITING, *Reading.model_fields},
    ("operator", "target"): {"speed", "home", "reach", "stay", *_VISITING},
    ("operator", "path"): {"path", "speed", "reach", "stay", *_VISITING} - {"bearing"},
    ("operator", "start"): {"path", "speed", "start", "hand"},
    ("cat", "path"): {"path", *_SCRIPTED},
    ("cat", "target"): {"stay", *_VISITING} - {"bearing"},
}
"""The keys that mean something for each kind of actor and way of moving."""


class ActorSettings(Reading):
    """One of a scenario's `[[actors]]`."""

    kind: Annotated[str, one_of("kind", "hand", "person", "operator", "cat")]
    name: Annotated[str, Field(min_length=1, max_length=80)]
    reactive: bool | None = None
    reaction: Duration = REACTION_S
    path: list[list[float]] | None = None
    recording: Annotated[tuple[str, ...], BeforeValidator(listed)] = ()
    offset: Point = (0.0, 0.0, 0.0)
    yaw: Angle = 0.0
    repeat: bool = False
    radius: Annotated[float, Field(ge=0.005, le=0.5), AS_LENGTH] = ReachingHand.radius
    target: Annotated[tuple[str | Point, ...], BeforeValidator(_targets)] = ()
    bearing: Angle | None = None
    scatter: Annotated[Length, AfterValidator(abs)] = ReachingHand.scatter  # -0.0 is no range
    reach: Annotated[Duration, Field(ge=0.05, le=60)] = ReachingHand.reach_s
    stay: Span = ReachingHand.stay_s
    rest: Span = REST_S
    speed: Annotated[float, Field(ge=0.1, le=10), AS_SPEED] = HUMAN_SPEED
    home: Spot | None = None
    start: Annotated[Duration, Field(le=_LATEST_S)] | None = None
    hand: Annotated[list[list[float]], AfterValidator(_path), AfterValidator(_brief)] | None = None

    @field_validator("path")
    @classmethod
    def _path_of_its_kind(cls, rows: Any, info: ValidationInfo) -> Any:
        check = _floor_path if info.data.get("kind") == "operator" else _path
        return rows if rows is None else check(rows)

    @model_validator(mode="after")
    def _moves_one_way(self) -> Self:
        way = "target" if self.target else "recording" if self.kind == "person" else "path"
        if self.kind == "operator" and self.path:
            way = "path" if self.start is None else "start"
        if self.kind == "person" and not self.recording:
            raise ValueError("a person needs a `recording`")
        one = f"{'an' if self.kind == 'operator' else 'a'} {self.kind}"
        if not (self.target or self.recording * (self.kind == "person") or self.path):
            raise ValueError(f"{one} needs a `path`, or a `target` to visit")
        if way == "recording" and len(self.recording) > 1:
            raise ValueError("a person with several recordings needs a `target` to visit")
        allowed = {"kind", "name", "reactive", "reaction"} | _KEYS[self.kind, way]
        for key in sorted(self.model_fields_set - allowed):
            others = ", ".join(sorted(allowed))
            raise ValueError(f"{one} with a `{way}` has no `{key}`; its keys are {others}")
        return self

    @property
    def receives(self) -> bool:
        return self.kind == "hand" and "offer" in self.target

    @property
    def visits(self) -> bool:
        """Whether it comes and goes, at times that are drawn from the seed."""
        return bool(self.target) or (self.kind == "operator" and self.start is None)

    @property
    def flinches(self) -> bool:
        """A path is played as it stands, unless the file says otherwise."""
        lively = self.kind == "person" or (self.visits and not self.receives)
        return lively if self.reactive is None else self.reactive

    @property
    def dodges(self) -> bool:
        """A whole person keeps on until struck, unless the file says otherwise."""
        return self.kind not in ("person", "operator") or bool(self.reactive)

    @property
    def looks_out(self) -> bool:
        """An operator at work keeps clear of a still robot. A walk with a `start` is exact."""
        return self.kind == "operator" and self.visits

    @property
    def summary(self) -> str:
        if self.target:
            return f"visits {', '.join(map(str, self.target))}"
        return f"a path of {len(self.path)} points" if self.path else f"plays {self.recording[0]}"


def describe_actors(
    actors: Sequence[ActorSettings], cautions: Sequence[str] = ()
) -> dict[str, Any]:
    """The `actors` that `rtsim check` lists, and any `cautions`: those given, then their own."""
    rows = {a.name: {"kind": a.kind, "moves": a.summary, "reactive": a.flinches} for a in actors}
    found = [*cautions, *(caution for actor in actors for caution in _cautions(actor))]
    return {"actors": rows} | ({"cautions": found} if found else {})


def _cautions(actor: ActorSettings) -> Iterator[str]:
    of_path = place_cautions if actor.kind == "operator" else path_cautions
    yield from of_path(f"the `path` of {actor.name}", actor.path or ())
    yield from path_cautions(f"the `hand` of {actor.name}", actor.hand or ())
    yield from place_cautions(f"the `offset` of {actor.name}", [actor.offset])
    for target in actor.target:
        if not isinstance(target, str):
            yield from place_cautions(f"a `target` of {actor.name}", [target])


def _named_apart(actors: tuple[ActorSettings, ...]) -> tuple[ActorSettings, ...]:
    for name, count in Counter(actor.name for actor in actors).items():
        if count > 1:
            raise ValueError(f"{count} are named {name!r}; give each its own name")
    return actors


Actors = Annotated[
    tuple[ActorSettings, ...], Field(max_length=MAX_ACTORS), AfterValidator(_named_apart)
]
