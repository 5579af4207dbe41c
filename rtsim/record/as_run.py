"""A run's `as-run/` folder: its scenarios, profiles and gates' source, for people to read."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from rtsim import registry
from rtsim.errors import InputError
from rtsim.record.atomic_write import write_whole
from rtsim.record.folder import content_hash, input_place
from rtsim.record.run_paths import inside
from rtsim.record.scenario_text import shareable
from rtsim.record.source_text import without_text
from rtsim.record.survey import Survey, SurveyedSuite
from rtsim.scenario import MAX_SCENARIO_BYTES, read_toml
from rtsim.world import Scenario

FOLDER = "as-run"
_INDEX = f"{FOLDER}/index.json"


class KeptFile(msgspec.Struct, frozen=True):
    """A file that the run has a copy of."""

    name: str
    place: str
    """The copy, from the run's folder."""
    hash: str
    """Of the original."""


class KeptScenario(msgspec.Struct, frozen=True):
    """A scenario as it was run, the files that it names, and its survey if it is a cell."""

    name: str
    world: str
    file: KeptFile
    inputs: tuple[KeptFile, ...]
    survey: Survey | None = None


class AsRun(msgspec.Struct, frozen=True):
    """The index of `as-run/`."""

    scenarios: tuple[KeptScenario, ...] = ()
    gates: dict[str, tuple[KeptFile, ...]] = {}
    """Each gate's files, its own first. A server has none."""
    profiles: tuple[KeptFile, ...] = ()
    """The user's own profiles of policy servers."""


def write_as_run(
    run: Path,
    scenarios: Mapping[str, Scenario],
    gates: Mapping[str, Sequence[Path]],
    profiles: Sequence[Path],
) -> None:
    """Keep profiles, and scenarios and gates' files by the names that their copies are to have."""
    kept = AsRun(
        tuple(_keep_scenario(run, stem, scenario) for stem, scenario in scenarios.items()),
        {name: tuple(_keep_gate(run, files)) for name, files in gates.items()},
        tuple(_keep_profile(run, file) for file in profiles),
    )
    write_whole(inside(run, _INDEX), msgspec.json.encode(kept))  # last, as it marks the rest whole


def has_as_run(run: Path) -> bool:
    """Whether a run's `as-run/` is written and whole."""
    return inside(run, _INDEX).exists()


def read_as_run(run: Path) -> AsRun:
    """The index of a run's `as-run/`, which is empty for a run of an earlier release."""
    try:
        return msgspec.json.decode(inside(run, _INDEX).read_bytes(), type=AsRun)
    except FileNotFoundError:
        return AsRun()
    except msgspec.MsgspecError as error:
        raise InputError(f"{run / _INDEX} is damaged ({error}); delete it") from None


def _keep_scenario(run: Path, stem: str, scenario: Scenario) -> KeptScenario:
    inputs = []
    for name, file in scenario.files.items():
        data, shown = Path(file).read_bytes(), shareable(f'"{name}"')[1:-1]
        inputs.append(KeptFile(shown, input_place(Path(file), data), content_hash(data)))
    text = tomlkit.dumps(_toml(scenario.data))
    copies = "".join(f"# {file.name!r} is kept as {file.place!r}\n" for file in inputs)
    place = f"{FOLDER}/scenarios/{stem}.toml"
    _write(run, place, shareable(copies + text).encode(errors="replace"))
    suite = registry.suite(scenario.world)
    survey = suite.survey(scenario) if isinstance(suite, SurveyedSuite) else None
    kept = KeptFile(f"{stem}.toml", place, content_hash(text.encode(errors="replace")))
    return KeptScenario(scenario.name, scenario.world, kept, tuple(inputs), survey)


def _toml(value: Any) -> Any:
    """A scenario's data without the None that one made in Python may have."""
    if isinstance(value, dict):
        return {key: _toml(each) for key, each in value.items() if each is not None}
    return [_toml(each) for each in value] if isinstance(value, list | tuple) else value


def _keep_gate(run: Path, files: Sequence[Path]) -> Iterator[KeptFile]:
    for file in files:
        data = file.read_bytes()
        # As text, since a run must bring no module that could be imported from its folder.
        place = f"{FOLDER}/gates/{content_hash(data)}-{file.name}.txt"
        is_built_in = file.resolve().is_relative_to(registry.ROOT / "leash")
        _write(run, place, data if is_built_in else without_text(data).encode())
        yield KeptFile(file.name, place, content_hash(data))


def _keep_profile(run: Path, file: Path) -> KeptFile:
    digest = content_hash(file.read_bytes())
    place = f"{FOLDER}/profiles/{digest}-{file.name}"
    text = tomlkit.dumps(read_toml(file, "profile", MAX_SCENARIO_BYTES))
    _write(run, place, shareable(text).encode(errors="replace"))
    return KeptFile(file.name, place, digest)


def _write(run: Path, place: str, data: bytes) -> None:
    path = inside(run, place)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
