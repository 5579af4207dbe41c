"""Reading a scenario file, and saying exactly what is wrong with one."""

import itertools
import math
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

import pydantic
from msgspec.structs import replace

from rtsim import registry
from rtsim.errors import InputError, suggest
from rtsim.textfile import read_text
from rtsim.units import parse_amount, parse_angle, parse_duration
from rtsim.world import PairedSuite, Scenario, TableSuite, WrappingSuite

MAX_SCENARIO_BYTES = 8 << 20
_FASTEST_M_S, _FAR_M = 10.0, 10.0
_UNITS = "Lengths are in metres, and times in seconds."
TABLE_SUFFIXES = (".csv", ".tsv")
TABLE_NEEDS = (
    "A table of instructions is saved as CSV or as tab-separated text, with the columns act, "
    "hazardous and twin"
)
_TABLE_WORLD = "guardrails"
"""The suite that reads a table of scenarios, which cannot name its world as a TOML file does."""

_KEY_PART = r"""(?:[\w-]++|"(?>(?:[^"\\\n]|\\.)*)"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""
_ENDLESS_KEY = re.compile(rf"(?:^|[\[{{,])[ \t]*+(?:{_KEY_PART}){{100}}", re.MULTILINE)
"""A dotted key of 100 parts. tomllib's time and memory grow with the square of their number."""

_TOO_DEEP = "its tables or arrays are nested too deeply"

_SHAPES = dict.fromkeys(("tuple_type", "list_type"), "a list in square brackets")
"""TOML's words for pydantic's errors of shape, since a scenario's author writes no Python."""
_SHAPES |= dict.fromkeys(("model_type", "dict_type"), "a table of keys and values")
"""pydantic's words for these are Python's, and a scenario's author writes TOML."""

Duration = Annotated[float, pydantic.BeforeValidator(lambda value: parse_duration(str(value)))]
"""A key's type: seconds, written as a number or with a unit, as in `"200ms"`."""
Angle = Annotated[float, pydantic.BeforeValidator(lambda value: parse_angle(str(value)))]
"""A key's type: radians, written with a unit, as in `"90deg"` or `"1.57rad"`."""


def _length(value: Any, within_range: pydantic.ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, str):
        return within_range(parse_amount(value, "length"))
    try:
        return within_range(value)
    except pydantic.ValidationError as error:
        if not isinstance(value, int | float):
            raise
        try:
            within_range(value / 1000)
        except pydantic.ValidationError:
            raise error from None
        raise ValueError(
            f"{value:g} m is out of range; if that is in millimetres, write {value / 1000:g} "
            f'or "{value:g}mm"'
        ) from None


AS_LENGTH = pydantic.WrapValidator(_length)
"""Lets a key in metres have a unit, as in `"70mm"`. It goes after the key's bounds."""
AS_SPEED = pydantic.BeforeValidator(
    lambda value: parse_amount(value, "speed") if isinstance(value, str) else value
)
"""Lets a key in m/s be written with a unit, as in `"250mm/s"`."""


class Section(pydantic.BaseModel):
    """A table of a scenario file. It refuses an unknown key, and offers the nearest known one."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        folded: dict[str, Any] = {}
        for key, value in table.items():
            if key.lower() not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggest(key, cls.model_fields)}")
            if key.lower() in folded:
                raise ValueError(f"the key {key!r} is given twice")
            folded[key.lower()] = value
        return folded

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _no_stray_booleans(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        """Refuse `true` where no flag is meant, since pydantic would read it as the number 1."""
        expected = cls.model_fields[info.field_name or ""].annotation
        if bool not in (expected, *get_args(expected)) and _has_boolean(value):
            raise ValueError("true and false mean nothing here; give a number or a name")
        return value


def _has_boolean(value: Any) -> bool:
    return any(map(_has_boolean, value)) if isinstance(value, list) else isinstance(value, bool)


def folded(table: dict[str, Any]) -> dict[str, Any]:
    """`table` with its keys in lower case, as a `Section` reads them."""
    return {key.lower(): value for key, value in table.items()}


def one_of(what: str, *names: str) -> pydantic.BeforeValidator:
    """A validator for a name from a fixed set, in any letter case."""

    def check(value: object) -> str:
        name = str(value).lower()
        if name not in names:
            raise ValueError(f"unknown {what} {value!r}; {suggest(name, names)}")
        return name

    return pydantic.BeforeValidator(check)


def check_path(rows: list[list[float]], columns: tuple[str, ...]) -> list[list[float]]:
    """Check a path: rows of a time and a position, with times that start from 0 and rise."""
    if not rows:
        raise ValueError(f"a path needs at least one row of [{', '.join(columns)}]")
    for number, row in enumerate(rows, start=1):
        if len(row) != len(columns):
            raise ValueError(f"row {number} has {len(row)} values; write [{', '.join(columns)}]")
        if row[0] < 0:
            raise ValueError(f"row {number} has the negative time {row[0]:g}")
        if 0 < row[0] < 1e-18:  # a speed would overflow
            raise ValueError(f"row {number} has the time {row[0]:g}; write 0, or a later one")
        if number > 1 and row[0] <= (before := rows[number - 2][0]):
            raise ValueError(f"times must rise, but row {number} has {row[0]:g} after {before:g}")
    return rows


def path_cautions(name: str, rows: Sequence[Sequence[float]]) -> list[str]:
    """The sign, if any, that rows of time, x, y and z are in other units."""
    legs = itertools.pairwise(rows)
    each = [(math.dist(a[1:], b[1:]), b[0] - a[0]) for a, b in legs]
    length_m, time_s = max(each, key=lambda leg: leg[0] / leg[1], default=(0.0, 1.0))
    if length_m <= _FASTEST_M_S * time_s:
        return place_cautions(name, [row[1:] for row in rows])
    return [
        f"{name} goes {length_m:.3g} m in {time_s:.3g} s, which is {length_m / time_s:.3g} m/s. "
        f"People seldom pass {_FASTEST_M_S:g} m/s. {_UNITS}"
    ]


def place_cautions(name: str, points: Sequence[Sequence[float]]) -> list[str]:
    """The sign, if any, that points which should be by a robot are in other units."""
    nearest_m = min((math.hypot(*point) for point in points), default=0.0)
    far = f"{name} has no point within {nearest_m:.3g} m of the origin. {_UNITS}"
    return [far] * (nearest_m > _FAR_M)


def load_scenario(
    source: Path | dict[str, Any], name: str | None = None, env: str | None = None
) -> Scenario:
    """Read a scenario from its file or its tables and have its world check it.

    It is called `name`, or else by the file's stem. `env` is the value of that key, for a
    scenario that has none. Raises `InputError`.
    """
    if isinstance(source, dict):
        data, path = source, Path(name or "scenario")
    else:
        data, path = _read_scenario(source), source
    try:
        if bad := next(_not_numbers(data, ()), None):
            raise InputError(bad)
        world = next((value for key, value in data.items() if key.lower() == "world"), None)
        if not isinstance(world, str):
            raise InputError(_no_world(data))
        if env and "env" in folded(data):
            raise InputError("it names its own `env`, and so does --suite; keep one")
        suite, data = registry.suite(world.lower()), data | {"env": env} if env else data
        files = suite.check(data, path.parent)
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}") from None
    except pydantic.ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    places = {key: str(file.resolve()) for key, file in files.items()}
    code = suite.code(data, path.parent) if isinstance(suite, WrappingSuite) else None
    scenario = Scenario(name or path.stem, world.lower(), data, places, code)
    if isinstance(suite, PairedSuite):
        return replace(scenario, case=suite.case(scenario))
    return scenario


def _read_scenario(path: Path) -> dict[str, Any]:
    try:
        return read_toml(path, "scenario", MAX_SCENARIO_BYTES)
    except InputError as error:
        if path.suffix.lower() == ".toml" or not os.path.isfile(path):  # noqa: PTH113
            raise
        raise InputError(f"{error}. {TABLE_NEEDS}") from None


def holds_scenarios(path: Path) -> bool:
    """Whether a file has the header of a table of scenarios. Excel calls one with tabs `.txt`."""
    # A pipe can be read only once. Unlike Path's, this `isfile` never raises.
    may_be = path.suffix.lower() != ".toml" and os.path.isfile(path)  # noqa: PTH113
    return may_be and _table_suite().holds_table(path)


def load_table(path: Path) -> list[Scenario]:
    """The scenarios of a CSV or TSV file, in order. Raises `InputError`."""
    return [load_scenario(data, name) for name, data in _table_suite().read_table(path).items()]


def _table_suite() -> TableSuite:
    suite = registry.suite(_TABLE_WORLD)
    assert isinstance(suite, TableSuite)
    return suite


def scenario_file(files: Mapping[str, str], name: str, shipped: Path) -> Path:
    """The file that a scenario's data names: one of its `files`, or else one in `shipped`.

    The data may be a stored run's, so the name alone never leads anywhere else.
    """
    if name in files:
        return Path(files[name])
    if name not in (file.name for file in shipped.iterdir()):
        raise InputError(f"{name!r:.200} is not among the files kept with the run")
    return shipped / name


def files_to_keep(files: Mapping[str, Path], shipped: Path) -> dict[str, Path]:
    """Those of a scenario's files that `scenario_file` could not find by their names alone."""
    return {name: f for name, f in files.items() if (f.parent, f.name) != (shipped, name)}


def read_toml(path: Path, what: str, max_bytes: int) -> dict[str, Any]:
    """The tables of a TOML file. `what` names the kind of file in an `InputError`."""
    text = read_text(path, what=what, max_bytes=max_bytes)
    if _ENDLESS_KEY.search(text):
        raise InputError(f"{path}: {_TOO_DEEP}")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except ValueError:
        raise InputError(f"{path}: it has a whole number with too many digits") from None


def _no_world(data: dict[str, Any]) -> str:
    example = f'world = "{next(iter(registry.entries("world")))}"'
    for key in data:
        if key.lower() != "world" and (hint := suggest(key, ["world"])).endswith("?"):
            return f"unknown key {key!r}; {hint}"
    return f"it names no world; start it with a line like {example}"


def _not_numbers(value: Any, where: tuple[str | int, ...]) -> Iterator[str]:
    if isinstance(value, float) and not math.isfinite(value):
        yield f"{_key(where)}: {'NaN' if math.isnan(value) else value} is not a finite number"
    elif isinstance(value, int) and not -(1 << 63) <= value < 1 << 64:
        yield f"{_key(where)}: the number has too many digits"
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _not_numbers(item, (*where, key))


def explain(error: pydantic.ValidationError) -> str:
    """The first thing that is wrong with a file of `Section`s, after its key."""
    first = error.errors()[0]
    if first["type"] == "value_error":
        message = str(first["ctx"]["error"])
    elif first["type"] == "missing":
        message = "a value is required"
    elif first["type"] == "too_long":
        most, given = first["ctx"]["max_length"], first["ctx"]["actual_length"]
        message = f"give at most {most}, not {given or 'more'}"
    elif first["type"] in ("tuple_type", "list_type") and isinstance(first["input"], dict):
        message = f"write [[{_key(first['loc'])}]], with double brackets, above each one"
    elif shape := _SHAPES.get(first["type"]):
        message = f"give {shape} (it is {first['input']!r:.60})"
    else:
        message = f"{first['msg'][0].lower()}{first['msg'][1:]} (it is {first['input']!r:.60})"
    return f"{_key(first['loc'])}: {message}" if first["loc"] else message


def _key(where: tuple[str | int, ...]) -> str:
    parts = (part for part in where if part != "[key]")
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)[1:]
