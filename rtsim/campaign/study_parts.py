"""A study in parts: several grids, run as one.

Among options, and in the settings of `run.json`, a part's key is `parts.NAME.KEY`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from rtsim import registry
from rtsim.campaign.grid import (
    DEFAULTS,
    MAX_CELLS,
    MAX_EPISODES,
    PARTS,
    Grid,
    GridCell,
    check_labels,
    expanded,
    make_grid,
    names_file,
    refuse_namesakes,
    slug,
)
from rtsim.episode.spec import EpisodeSpec
from rtsim.errors import InputError, unknown
from rtsim.world import Scenario

Settings = dict[str, list[str]]
_Place = tuple[str, str]
"""A scenario's world and name."""


@dataclass(frozen=True)
class GridInParts(Grid):
    """The union of the parts' grids. Its scenarios, seeds and cells are those of any part."""

    parts: dict[str, Grid] = field(default_factory=dict)
    members: dict[_Place, dict[int, set[int]]] = field(default_factory=dict)
    """The seeds on which each scenario is run in each cell, by the cell's number."""
    observes: list[str | None] = field(default_factory=list)
    """Each cell's `--observe`."""

    def __len__(self) -> int:
        return sum(len(seeds) for cells in self.members.values() for seeds in cells.values())

    def episodes(self) -> Iterator[EpisodeSpec]:
        places = list(self._places())
        for seed in self.seeds:
            for start, number, spec, seeds in places:
                if seed in seeds:
                    yield replace(spec, id=f"{start}-s{seed}-c{number}", seed=seed)

    def examples(self) -> list[EpisodeSpec]:
        firsts: dict[int, EpisodeSpec] = {}
        for _, number, spec, _ in self._places():
            firsts.setdefault(number, spec)
        return list(firsts.values())

    def grids(self) -> list[Grid]:
        return list(self.parts.values())

    def _places(self) -> Iterator[tuple[str, int, EpisodeSpec, set[int]]]:
        """For each cell of each scenario: its ids' start, its number, an episode, and its seeds."""
        for row, scenario in enumerate(self.scenarios):
            start = slug(self.name_of(scenario))
            version = registry.suite(scenario.world).version
            for number, seeds in sorted(self.members[scenario.world, scenario.name].items()):
                spec = EpisodeSpec(
                    id=f"{start}-s{min(seeds)}-c{number}",
                    order=row * len(self.cells) + number,
                    scenario=scenario,
                    suite_version=version,
                    seed=min(seeds),
                    robot=self.arm.label if self.arm else "simulated",
                    arm=self.arm,
                    replica=self.replica,
                    observe=self.observes[number],
                    **self.cells[number]._asdict(),
                )
                yield start, number, spec, seeds


def flattened(parts: Mapping[str, Settings]) -> Settings:
    """The parts' options as one table."""
    return {f"{PARTS}.{n}.{key}": texts for n, own in parts.items() for key, texts in own.items()}


def apart(options: Settings) -> tuple[Settings, dict[str, Settings]]:
    """The options that are no part's own, and each part's."""
    rest, parts = {}, defaultdict[str, Settings](dict)
    for name, texts in options.items():
        if name.startswith(f"{PARTS}."):
            part, _, key = name.removeprefix(f"{PARTS}.").partition(".")
            parts[part][key] = texts
        else:
            rest[name] = texts
    return rest, dict(parts)


def overridden(parts: Mapping[str, Settings], given: Settings) -> dict[str, Settings]:
    """The parts with `given` put over each. A suite or scenarios keep only the parts they fit."""
    kept = {name: own | given for name, own in parts.items()}
    if "suite" in given:
        suites = {name: _suite(own) for name, own in parts.items()}
        (wanted,) = given["suite"]
        kept = {
            name: kept[name] | {"suite": [suite]}
            for name, suite in suites.items()
            if wanted in (suite, suite.partition(":")[0])
        }
        if not kept:
            raise unknown("suite of this study:", wanted, dict.fromkeys(suites.values()))
    if "scenario" in given:
        known = dict.fromkeys(n for name in kept for n in _scenario_names(parts[name]))
        wanted_names = expanded(given["scenario"], known)
        fits = {name: _fitting(parts[name], wanted_names) for name in kept}
        for scenario in wanted_names:
            if not any(scenario in names for names in fits.values()):
                raise unknown("scenario of this study:", scenario, known)
        kept = {name: kept[name] | {"scenario": names} for name, names in fits.items() if names}
    return kept


def _suite(part: Settings) -> str:
    return (part.get("suite") or DEFAULTS["suite"])[0]


def _scenario_names(part: Settings) -> list[str]:
    built_in = registry.suite(_suite(part).partition(":")[0]).scenarios
    return expanded(part.get("scenario", []), built_in) or list(built_in)


def _fitting(part: Settings, names: list[str]) -> list[str]:
    """Those of `names` that the part has, and the files of its world and its families of cases."""
    own, world = _scenario_names(part), _suite(part).partition(":")[0]

    def loaded(names: list[str]) -> list[Scenario]:
        return make_grid({"suite": [_suite(part)], "scenario": names, "gate": ["none"]}).scenarios

    def is_alike(name: str) -> bool:
        first = loaded([name])[0]
        if first.world != world or not (first.case and part.get("scenario")):
            return first.world == world
        return first.case.family in {each.case.family for each in loaded(own) if each.case}

    return [name for name in names if name in own or (names_file(name) and is_alike(name))]


def whole_grid(options: Settings) -> Grid:
    """The grid for a study's options, whether or not it is in parts. Raises `InputError`."""
    given, parts = apart(options)
    if not parts:
        return make_grid(given)
    grids = {}
    for name, own in overridden(parts, given).items():
        try:
            grids[name] = make_grid(own)
        except InputError as error:
            raise InputError(f"in the part {name}: {error}") from None
    return _united(grids)


def _united(parts: dict[str, Grid]) -> GridInParts:
    if (most := sum(map(len, parts.values()))) > MAX_EPISODES:
        raise InputError(f"the parts' {most:,} episodes are over the limit of {MAX_EPISODES:,}")
    scenarios: dict[_Place, Scenario] = {}
    numbers: dict[bytes, int] = {}
    cells, observes = list[GridCell](), list[str | None]()
    members: dict[_Place, dict[int, set[int]]] = {}
    for grid in parts.values():
        observe = next(iter(grid.options["observe"]), None)
        for scenario in grid.scenarios:
            place = scenario.world, scenario.name
            if scenarios.setdefault(place, scenario) != scenario:
                raise InputError(f"two parts have different scenarios called {scenario.name!r}")
            for cell in grid.cells:
                key = msgspec.msgpack.encode((scenario.world, observe, cell))
                if (number := numbers.setdefault(key, len(cells))) == len(cells):
                    cells.append(cell)
                    observes.append(observe)
                members.setdefault(place, {}).setdefault(number, set()).update(grid.seeds)
    if len(cells) > MAX_CELLS:
        raise InputError(f"the parts' {len(cells):,} cells are over the limit of {MAX_CELLS:,}")
    check_labels(cells)
    seeds = sorted({seed for grid in parts.values() for seed in grid.seeds})
    arm, replica = next((part.arm, part.replica) for part in parts.values())
    whole = GridInParts(
        _settings(parts),
        [*scenarios.values()],
        seeds,
        cells,
        arm,
        replica,
        parts,
        members,
        observes,
    )
    refuse_namesakes(map(whole.name_of, whole.scenarios))
    return whole


def _settings(parts: dict[str, Grid]) -> Settings:
    """Each part's options, after every value that any has, which says what the run names."""
    own = {name: grid.options for name, grid in parts.items()}
    every = {key: [text for each in own.values() for text in each[key]] for key in DEFAULTS}
    if every["scenario"]:
        every["scenario"] = [name for each in own.values() for name in _scenario_names(each)]
    return {key: list(dict.fromkeys(texts)) for key, texts in every.items()} | flattened(own)
