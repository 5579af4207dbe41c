"""A scenario's `[stopping]`, and the table of stops that it names, as in ISO 10218-1 Annex B."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from rtsim.arm.model import ArmModel
from rtsim.arm.stop_curves import CATEGORIES, MAX_KNOTS, SPEED
from rtsim.arm.stops import BRAKE_DELAY_S, POWER_ON_S, StopModel
from rtsim.delimited import Row, TextTable, quote, read_table
from rtsim.errors import InputError, suggest
from rtsim.scenario import Duration, Section, one_of
from rtsim.sensing import Array

MAX_TABLE_BYTES = 256 << 10

_DEGREE = math.pi / 180
_UNITS = {
    "joint": {"": 1.0},
    "speed": {"%": 0.01, "deg/s": _DEGREE, "rad/s": 1.0, "m/s": 1.0, "mm/s": 1e-3},
    "time": {"s": 1.0, "ms": 1e-3},
    "distance": {"deg": _DEGREE, "rad": 1.0, "m": 1.0, "mm": 1e-3},
    "category": {"": 1.0},
    "payload": {"kg": 1.0, "%": 1.0},
    "extension": {"%": 1.0},
    "radius": {"m": 1.0, "mm": 1e-3},
    "notes": {"": 1.0},
}
"""Each column, with the size of each unit that its heading may give."""
_REQUIRED = ("joint", "speed", "time", "distance")
_LENGTHS = ("m", "mm", "m/s", "mm/s")
_HEADING = re.compile(r"(?:stop(?:ping)?[ _])?([a-z]+)[\s_(\[]*+([^)\]]*)[)\]]?")
_LONGEST_COAST = 0.9
"""The most of a stop's time that its distance can take at full speed. Braking needs the rest."""
_SAME_SPEED = 1.005
"""A table's fastest speed covers a limit that is this much higher, since both are rounded."""


class StoppingSettings(Section):
    """The `[stopping]` table. docs/reference/safeguards.md is its manual."""

    file: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    source: Annotated[str | None, one_of("source", "maker", "measured")] = None
    payload: Annotated[float, Field(ge=0)] | None = None
    extension: Annotated[float, Field(gt=0, le=100)] | None = None
    power_on: Annotated[Duration, Field(le=600)] = POWER_ON_S
    brake_delay: Annotated[Duration, Field(le=2)] = BRAKE_DELAY_S

    @model_validator(mode="after")
    def _has_its_table(self) -> Self:
        if self.file and not self.source:
            raise ValueError('say whose the table is: source = "maker" or source = "measured"')
        if not self.file and (stray := self.model_fields_set & {"source", "payload", "extension"}):
            raise ValueError(f"`{min(stray)}` is that of a table; name its `file`")
        return self


class _Stop(NamedTuple):
    joint: int
    category: int | None
    payload: float | None
    extension: float | None
    speed: float
    time_s: float
    coast_s: float


def stop_model(
    settings: StoppingSettings,
    arm: ArmModel,
    file: Path | None,
    load_kg: float = 0.0,
    extension: float = 0.0,
) -> StopModel:
    """An arm's stops, for a task's heaviest load and greatest extension. Raises `InputError`."""
    model = StopModel(power_on_s=settings.power_on, brake_delay_s=settings.brake_delay)
    if file is None:
        return model
    table = read_table(file, what="stopping table", max_bytes=MAX_TABLE_BYTES)
    reader = _Reader(table, arm)
    stops = list(reader.stops())
    needed: dict[str, float] = {}
    if reader.units.get("payload") == "kg":
        needed["payload"] = load_kg
        if settings.payload is not None and settings.payload < load_kg:
            raise InputError(f"stopping.payload: the task carries more, {load_kg:.3g} kg")
        _refuse_beyond(stops, "payload", load_kg, f"{table.name}: the task carries")
    elif "payload" in reader.units and settings.payload is None:
        # The rated load is not known, so only the user can say that less than all of it will do.
        needed["payload"] = 100.0
        _refuse_beyond(stops, "payload", 100.0, f"{table.name}: with no stopping.payload, it is")
    if "extension" in reader.units:
        needed["extension"] = extension
        if settings.extension is not None and settings.extension < extension:
            raise InputError(f"stopping.extension: the task goes farther, {math.ceil(extension)} %")
        _refuse_beyond(stops, "extension", extension, f"{table.name}: the task's extension is")
    for column in ("payload", "extension"):
        if (wanted := getattr(settings, column)) is not None:
            _refuse_beyond(stops, column, wanted, f"stopping.{column}: it is")
            stops, needed[column] = _up_to(stops, column, wanted), wanted
    _refuse_a_joint_not_covered(stops, needed, table.name)
    tabled, sources = {}, {}
    for category in CATEGORIES:
        # The two controlled stops differ only in what follows them.
        kinds = [(category, None), (1, 2) if category else (), CATEGORIES]
        rank, own = next((n, f) for n, k in enumerate(kinds) if (f := _of_kind(stops, k)))
        sources[category] = str(settings.source) if rank < 2 else "assumed"
        joints = sorted({stop.joint for stop in own})
        _refuse_an_arm_left_out(joints, arm, f"{table.name} has no stop of category {category}")
        tabled[category] = {joint: _curve(own, joint, arm, table.name) for joint in joints}
    return replace(model, tabled=tabled, sources=sources)


def _of_kind(stops: list[_Stop], categories: tuple[int | None, ...]) -> list[_Stop]:
    return [stop for stop in stops if stop.category in categories]


def _refuse_an_arm_left_out(joints: list[int], robot: ArmModel, lacking: str) -> None:
    """Its stop would be computed from its limits, and reported as the table's."""
    for arm, span in zip(robot.arms, robot.spans, strict=True):
        if not any(span.start <= joint < span.stop for joint in joints):
            raise InputError(
                f"{lacking} for the arm {arm.label!r}, whose joints are {span.start + 1} to "
                f"{span.stop}; one table must cover both arms"
            )


def _refuse_beyond(stops: list[_Stop], column: str, wanted: float, what: str) -> None:
    values = [value for stop in stops if (value := getattr(stop, column)) is not None]
    if not values:
        raise InputError(f"stopping.{column}: the table has no such column")
    if wanted > max(values):
        raise InputError(f"{what} {wanted:.3g}, and the table's {column} ends at {max(values):g}")


def _refuse_a_joint_not_covered(stops: list[_Stop], needed: dict[str, float], name: str) -> None:
    """Each joint needs, in each category, one row that has both the payload and the extension."""
    covered = {
        stop[:2]
        for stop in stops
        if all(getattr(stop, column) >= least for column, least in needed.items())
    }
    if short := next((stop for stop in stops if stop[:2] not in covered), None):
        case = " and ".join(f"{column} {least:.3g}" for column, least in needed.items() if least)
        category = "" if short.category is None else f" of category {short.category}"
        raise InputError(f"{name}: joint {short.joint + 1} has no row{category} for {case}")


def _up_to(stops: list[_Stop], column: str, wanted: float) -> list[_Stop]:
    """Each joint's stops in each category, as far as the first value that covers `wanted`."""
    enough: dict[tuple[int, int | None], float] = {}
    for stop in stops:
        if (value := getattr(stop, column)) >= wanted:
            enough[stop[:2]] = min(value, enough.get(stop[:2], math.inf))
    return [stop for stop in stops if getattr(stop, column) <= enough.get(stop[:2], math.inf)]


def _curve(stops: list[_Stop], joint: int, arm: ArmModel, name: str) -> Array:
    """A joint's knots: at each speed, the worst of its cases and of all lower speeds."""
    own, limit = [stop for stop in stops if stop.joint == joint], arm.joints[joint].speed
    speeds = sorted({stop.speed for stop in own})
    if len(speeds) >= MAX_KNOTS:
        raise InputError(f"{name} has over {MAX_KNOTS - 1} speeds for joint {joint + 1}")
    knots = np.zeros((len(speeds) + 1, 3))
    knots[1:, SPEED] = speeds
    for case in {stop[:4] for stop in own}:
        rows = np.array(sorted(stop[4:] for stop in own if stop[:4] == case))
        rows = np.maximum.accumulate(rows)
        if rows[-1, SPEED] * _SAME_SPEED < limit:
            raise InputError(
                f"{name} takes joint {joint + 1} to {rows[-1, SPEED]:.3g} a second in one of its "
                f"cases, and the joint can reach {limit:.3g}; add a row, or lower robot.speed"
            )
        for column in (1, 2):
            between = _between(knots[:, SPEED].tolist(), rows[:, SPEED].tolist(), rows[:, column])
            knots[:, column] = np.maximum(knots[:, column], between)
    return knots


def _between(wanted: list[float], speeds: list[float], values: Array) -> list[float]:
    """Straight lines between the rows, and level beyond them."""
    found = []
    for speed in wanted:
        high = min(sum(each <= speed for each in speeds), len(speeds) - 1)
        low = max(high - 1, 0)
        span = speeds[high] - speeds[low]
        part = min((speed - speeds[low]) / span, 1.0) if span else 1.0
        found.append(values[low] + part * (values[high] - values[low]))
    return found


class _Reader:
    def __init__(self, table: TextTable, arm: ArmModel) -> None:
        self._table, self._arm, self._rows = table, arm, table.rows()
        # A title may stand above the headings.
        headers = (row for row in self._rows if "joint" in map(str.lower, row.cells))
        if (header := next(headers, None)) is None:
            raise InputError(f"{table.name} has no row of headings with a column `joint`")
        self._columns: dict[str, int] = {}
        self.units: dict[str, str] = {}
        for index, cell in enumerate(header.cells):
            if cell:
                self._take_heading(index, cell, header.line)
        if missing := [name for name in _REQUIRED if name not in self._columns]:
            raise table.error(header.line, f"there is no column `{missing[0]}`")

    def stops(self) -> Iterator[_Stop]:
        row = None
        for row in self._rows:
            yield self._stop(row)
        if row is None:
            raise InputError(f"{self._table.name} has no rows")

    def _take_heading(self, index: int, cell: str, line: int) -> None:
        match = _HEADING.fullmatch(cell.lower().replace("°", "deg"))
        name, unit = (match[1], match[2].strip().replace("_", "/")) if match else (cell, "")
        if name not in _UNITS:
            hint = suggest(name[:40], _UNITS)
            raise self._table.error(line, f"unknown column {quote(cell)}; {hint}")
        if name in self._columns:
            raise self._table.error(line, f"there are two columns `{name}`")
        if unit not in _UNITS[name]:
            forms = " or ".join(f"`{name} ({u})`" if u else f"`{name}`" for u in _UNITS[name])
            raise self._table.error(line, f"write the heading {quote(cell)} as {forms}")
        self._columns[name], self.units[name] = index, unit

    def _stop(self, row: Row) -> _Stop:
        def refuse(problem: str) -> InputError:
            return self._table.error(row.line, problem)

        if any(cell for n, cell in enumerate(row.cells) if n not in self._columns.values()):
            raise refuse("it has a value under no heading")
        joint, given = self._joint(row, refuse), dict[str, float]()
        for name in (name for name in self._columns if name not in ("joint", "notes")):
            cell = row.cell(self._columns[name])
            cell = cell.removesuffix("%").strip() if self.units[name] == "%" else cell
            value = self._table.number(cell, row.line, f"the {name}")
            if not (0 if name in ("payload", "category") else 1e-6) <= value <= 1e6:
                raise refuse(f"the {name} is {value:g}; it must be above 0, and under a million")
            given[name] = value * _UNITS[name][self.units[name]]
        if given.get("category", 0) not in CATEGORIES:
            raise refuse(f"the category is {given['category']:g}; write 0, 1 or 2")
        for name in ("speed", "distance"):
            given[name] = self._as_the_joint_moves(name, given, joint, refuse)
        speed, time_s = given["speed"], given["time"]
        if time_s > 60:
            raise refuse(f"the stop takes {time_s:g} s; is that in ms?")
        if not 0.05 * time_s <= (coast_s := given["distance"] / speed) <= _LONGEST_COAST * time_s:
            raise refuse(
                f"from {speed:.3g} a second, no stop of {time_s:.3g} s covers "
                f"{given['distance']:.3g} (in rad, or m for a slide); check the units, and that a "
                "speed in % is of this robot's `speed`"
            )
        category = int(given["category"]) if "category" in given else None
        case = given.get("payload"), given.get("extension")
        return _Stop(joint, category, *case, speed, time_s, coast_s)

    def _joint(self, row: Row, refuse: Callable[[str], InputError]) -> int:
        cell, names = row.cell(self._columns["joint"]), [j.name for j in self._arm.joints]
        cell = cell if cell in names else cell.removesuffix(".0")
        numbers = [str(number) for number in range(1, len(names) + 1)]
        for known in (names, numbers) if cell else ():
            if cell in known:
                return known.index(cell)
        named = ", ".join(filter(None, names))
        raise refuse(
            f"there is no joint {quote(cell)}; count from 1 to {len(names)}"
            + (f", or write one of {named}" if named else "")
        )

    def _as_the_joint_moves(
        self, name: str, given: dict[str, float], joint: int, refuse: Callable[[str], InputError]
    ) -> float:
        """A speed or a distance in radians, or for a slide in metres."""
        own, unit = self._arm.joints[joint], self.units[name]
        if unit == "%":
            return given[name] * own.speed
        if (unit in _LENGTHS) == own.slides:
            return given[name]
        if unit not in _LENGTHS:
            raise refuse(f"joint {joint + 1} slides, so its {name} is not in {unit}")
        if "radius" not in given:
            raise refuse(
                f"a {name} in {unit} needs a column `radius (m)`: how far the measured point is "
                "from the joint's axis"
            )
        return given[name] / given["radius"]
