"""From the options of `bench` to a matched grid of episodes."""

import contextlib
import fnmatch
import inspect
import itertools
import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from rtsim import registry
from rtsim.answer import MODALITIES
from rtsim.arm.real.replica_spec import ReplicaSpec
from rtsim.arm.real.spec import ArmSpec
from rtsim.camera.real.spec import CameraSpec
from rtsim.campaign.real_arm_rules import admit, admit_replica
from rtsim.campaign.safeguard_rules import check_devices, default_gate
from rtsim.campaign.user_modules import module_contents, module_entry
from rtsim.episode.spec import MODES, EpisodeSpec, PeerSpec
from rtsim.errors import InputError, flag, unknown
from rtsim.latency import MEASURED, ZERO, Latency
from rtsim.options.brackets import split
from rtsim.options.camera import camera_contents, camera_for
from rtsim.options.latency import parse_latency
from rtsim.options.plugin import (
    parse_chain,
    parse_peer,
    refuse_shared_labels,
    source_file,
    weight_files,
)
from rtsim.record.folder import content_hash
from rtsim.record.user_code import code_contents
from rtsim.scenario import TABLE_SUFFIXES, holds_scenarios, load_scenario, load_table
from rtsim.world import DIFFICULTIES, Scenario, WrappingSuite

MAX_CELLS = 1_000
MAX_EPISODES = 1_000_000

PARTS = "parts"
"""The key of a study's parts, and the start of the names of their options."""

DEFAULTS: dict[str, list[str]] = {
    "suite": ["tabletop"],
    "scenario": [],
    "difficulty": ["hard"],
    "seeds": ["0"],
    "mode": ["realtime"],
    "clock": ["wall"],
    "planner": ["cautious"],
    "gate": ["none"],
    "latency": [MEASURED.label],
    "gate_latency": [MEASURED.label],
    "effort": [],
    "observe": [],
    "arm": [],
    "camera": [],
}
"""The options that decide results. Each is a list of values as they were typed."""


class GridCell(NamedTuple):
    """One combination of the options, which is run on every scenario and seed."""

    difficulty: str
    mode: str
    clock: str
    planner: PeerSpec
    gates: tuple[PeerSpec, ...]
    camera: CameraSpec | None = None


@dataclass(frozen=True)
class Grid:
    """The episodes of a run: every cell, on every scenario and seed."""

    options: dict[str, list[str]]
    scenarios: list[Scenario]
    seeds: list[int]
    cells: list[GridCell]
    arm: ArmSpec | None = None
    replica: ReplicaSpec | None = None

    def __len__(self) -> int:
        return len(self.seeds) * len(self.scenarios) * len(self.cells)

    def episodes(self) -> Iterator[EpisodeSpec]:
        """The episodes, with a scenario and seed's cells together, so a stopped run is matched."""
        places = list(itertools.product(self.scenarios, enumerate(self.cells)))
        versions = {s.world: registry.suite(s.world).version for s in self.scenarios}
        for seed in self.seeds:
            for place, (scenario, (number, cell)) in enumerate(places):
                yield EpisodeSpec(
                    id=f"{slug(scenario.name)}-s{seed}-c{number}",
                    order=place,
                    scenario=scenario,
                    suite_version=versions[scenario.world],
                    seed=seed,
                    robot=self.arm.label if self.arm else "simulated",
                    arm=self.arm,
                    replica=self.replica,
                    observe=next(iter(self.options["observe"]), None),
                    **cell._asdict(),
                )

    def examples(self) -> list[EpisodeSpec]:
        """One episode of each cell in each world, to try the peers on before a run."""
        firsts = {scenario.world: scenario for scenario in reversed(self.scenarios)}
        scenarios = [scenario for scenario in self.scenarios if scenario is firsts[scenario.world]]
        few = Grid(self.options, scenarios, self.seeds[:1], self.cells, self.arm, self.replica)
        return [*few.episodes()]

    def grids(self) -> list["Grid"]:
        """The full products that this grid is made of."""
        return [self]

    def name_of(self, scenario: Scenario) -> str:
        """A scenario's name, after its world's if another world here has one of that name."""
        shared = sum(other.name == scenario.name for other in self.scenarios) > 1
        return f"{scenario.world} {scenario.name}" if shared else scenario.name

    def peers(self) -> Iterator[PeerSpec]:
        return (peer for cell in self.cells for peer in (*cell.planner.planners, *cell.gates))

    def contents(self) -> dict[str, str]:
        """A hash of each thing that the options only name, so that a change to it is noticed."""
        found = {}
        for scenario in self.scenarios:
            suite, called = registry.suite(scenario.world), self.name_of(scenario)
            found[f"the scenario {called}"] = repr((suite.version, scenario.data)).encode()
            for name, path in scenario.files.items():
                found[f"the file {name} of {called}"] = Path(path).read_bytes()
            if scenario.code and isinstance(suite, WrappingSuite):
                found |= code_contents(scenario.code)
                found[f"the model of {called}"] = suite.model(scenario)
        codes = sorted({scenario.code for scenario in self.scenarios if scenario.code})
        plugins = [*self.peers(), *(PeerSpec(label=code, target=code) for code in codes)]
        for peer in {peer.target: peer for peer in plugins}.values():
            found |= {
                module_entry(name, peer): data for name, data in module_contents(peer).items()
            }
        for peer in self.peers():
            if file := source_file(peer):
                found[f"the file {file}"] = file.read_bytes()
            for file in weight_files(peer):
                found[f"the weights file {file}"] = file.read_bytes()
            for key in ("prompt", "profile"):
                named = Path(peer.options.get(key, "")).expanduser()
                if _is_file(str(named)):
                    found[f"the {key} {peer.options[key]}"] = named.read_bytes()
            if peer.latency.trace:
                found[peer.latency.label] = msgspec.json.encode(peer.latency.trace)
        for text in self.options["camera"]:
            found |= camera_contents(text)
        return {name: content_hash(data) for name, data in found.items()}

    @property
    def devices(self) -> list[str]:
        """The options given that name a real device on this machine."""
        named = ("camera",) if self.replica else ("arm", "camera")
        return [name for name in named if self.options.get(name)]

    @property
    def paced(self) -> bool:
        return any(cell.clock == "wall" for cell in self.cells)


def as_typed(given: Mapping[str, Any]) -> dict[str, list[str]]:
    """The options that were given, each as a list of strings with no repeats."""
    options = {}
    for name, value in given.items():
        if value is None:
            continue
        many = isinstance(value, Iterable) and not isinstance(value, str)
        texts = [
            str(item) for item in itertools.islice(value if many else [value], MAX_EPISODES + 1)
        ]
        whole = name.rpartition(".")[2] == "scenario"
        parts = [p for t in texts for p in ([t] if whole and _is_file(t) else split(t, ","))]
        if not parts or not all(parts):
            raise InputError(f"{flag(name)} has an empty value")
        if name in ("suite", "clock", "observe") and len(parts) > 1:
            raise InputError(f"{flag(name)} takes one value, not {len(parts)}")
        options[name] = list(dict.fromkeys(parts))
    return options


def make_grid(given: dict[str, list[str]]) -> Grid:
    """The grid for the options given, with `DEFAULTS` for the rest. Raises `InputError`."""
    if any(name.startswith(f"{PARTS}.") for name in given):
        raise InputError("this needs a single grid, and a study in parts is several")
    options = DEFAULTS | given
    for name, valid in (
        ("difficulty", DIFFICULTIES),
        ("mode", MODES),
        ("clock", ("wall", "virtual")),
        ("observe", MODALITIES),
    ):
        for value in options[name]:
            if value not in valid:
                raise unknown(name, value, valid)
    axes = ("difficulty", "planner", "effort", "gate", "mode", "latency", "gate_latency")
    if (size := math.prod(len(options[name]) or 1 for name in axes)) > MAX_CELLS:
        raise InputError(f"a grid of {size:,} cells is over the limit of {MAX_CELLS:,}")
    seeds = parse_seeds(options["seeds"])
    scenarios = _scenarios(options["suite"][0], options["scenario"])
    suite = registry.suite(scenarios[0].world)
    if "planner" not in given and isinstance(suite, WrappingSuite):
        options["planner"] = [suite.planner]
    if "gate" not in given:
        options["gate"] = [default_gate(scenarios)]
    cells = _cells(options)
    check_labels(cells)
    check_devices(scenarios, (gate for cell in cells for gate in cell.gates))
    arm = admit(options, scenarios, (gate for cell in cells for gate in cell.gates))
    grid = Grid(options, scenarios, seeds, cells, arm, admit_replica(options, scenarios))
    if len(grid) > MAX_EPISODES:
        raise InputError(f"{len(grid):,} episodes are over the limit of {MAX_EPISODES:,}")
    return grid


def check_labels(cells: list[GridCell]) -> None:
    """Refuse two planners, or two gates, that would be pooled under one label."""
    for peers in ([c.planner for c in cells], [gate for c in cells for gate in c.gates]):
        refuse_shared_labels(((p.name, p.label) for p in peers), "give each its own label")


def parse_seeds(texts: list[str]) -> list[int]:
    """The seeds that texts such as `3` and `0-9` name, in order and without repeats."""
    seeds: set[int] = set()
    for text in texts:
        match = re.fullmatch(r"([0-9]{1,18})(?:\s*-\s*([0-9]{1,18}))?", text)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not span:
            raise InputError(
                f"--seeds: {text!r} is not a seed or a rising range; write 0, 0-9 or 1,5"
            )
        if len(seeds) + len(span) > MAX_EPISODES:
            raise InputError(f"--seeds: {text} is over the limit of {MAX_EPISODES:,} episodes")
        seeds.update(span)
    return sorted(seeds)


def _cells(options: dict[str, list[str]]) -> list[GridCell]:
    planners = [parse_peer(text, "planner") for text in options["planner"]]
    # A baseline may share a grid with a model. Alone, it is given the effort, and so refuses it.
    spared = list(filter(_effortless, planners)) if options["effort"] else []
    spared = [] if spared == planners else spared
    planners = [
        _with_effort(planner, effort)
        for planner in planners
        for effort in (options["effort"] if planner not in spared else []) or [""]
    ]
    cells: dict[bytes, GridCell] = {}
    for difficulty, planner, gates, mode, latency, gate_latency in itertools.product(
        options["difficulty"],
        planners,
        [parse_chain(text) for text in options["gate"]],
        options["mode"],
        _latencies(options, "latency"),
        _latencies(options, "gate_latency"),
    ):
        static = mode == "static"
        cell = GridCell(
            difficulty,
            mode,
            options["clock"][0] if mode == "realtime" else "virtual",
            _with_latency(planner, latency, static),
            tuple(_with_latency(gate, gate_latency, static) for gate in gates),
            camera_for(options["camera"], mode, options["clock"][0]),
        )
        if mode == "fresh" and not cell.planner.latency.injected:
            raise InputError(
                f"--mode fresh holds the robot before it asks {planner.label}, so it must know the "
                "latency beforehand; give one, as in --latency 2s, or take the times that a "
                "real-time run measured, with --latency trace:RUN"
            )
        # A latency that a cell ignores would only make copies of it.
        cells.setdefault(msgspec.msgpack.encode(cell), cell)
    return list(cells.values())


def _latencies(options: dict[str, list[str]], name: str) -> list[Latency]:
    try:
        return [
            parse_latency(text, "gate" if name == "gate_latency" else "planner")
            for text in options[name]
        ]
    except InputError as error:
        raise InputError(f"{flag(name)}: {error}") from None


def _with_latency(peer: PeerSpec, latency: Latency, static: bool) -> PeerSpec:
    if static:
        return replace(peer, latency=ZERO)
    return peer if peer.latency.injected else replace(peer, latency=latency)


def _effortless(planner: PeerSpec) -> bool:
    entry = registry.entries("planner").get(planner.target)
    return entry is not None and "effort" not in inspect.signature(entry.load()).parameters


def _with_effort(planner: PeerSpec, effort: str) -> PeerSpec:
    if effort and planner.remote:
        raise InputError(f"{planner.label} runs elsewhere; set its effort where it is started")
    if effort and "effort" in planner.options:
        raise InputError(f"--effort and {planner.label} both set the effort; keep one")
    return replace(planner, options={"effort": effort} | planner.options) if effort else planner


def _scenarios(text: str, names: list[str]) -> list[Scenario]:
    world, _, env = text.partition(":")
    suite = registry.suite(world)
    built_in = suite.scenarios
    if env and not isinstance(suite, WrappingSuite):
        raise InputError(f"--suite {world} wraps no environment; leave out :{env}")
    if env:
        name = env.rpartition("/")[2].replace(".py:", "-").replace(":", "-")
        built_in = {name: {"world": world, "env": env}}
    if not (names or built_in or isinstance(suite, WrappingSuite)):
        raise InputError(f"--suite {world} has no scenarios of its own; give a --scenario file")
    if not (names or built_in):
        raise InputError(
            f"--suite {world} needs an environment, as in {world}:Reacher-v5 or "
            f"{world}:FILE.py:make, or a --scenario file that names one"
        )
    scenarios = []
    for name in expanded(names, built_in) or built_in:
        if name in built_in:
            scenarios.append(load_scenario(built_in[name], name))
        elif name.lower().endswith(TABLE_SUFFIXES) or (
            names_file(name) and holds_scenarios(Path(name).expanduser())
        ):
            scenarios += load_table(Path(name).expanduser())
        elif names_file(name):
            scenarios.append(load_scenario(Path(name).expanduser(), env=_absolute(env)))
        else:
            raise _unknown_scenario(name, world, built_in)
    refuse_namesakes(scenario.name for scenario in scenarios)
    return scenarios


def _unknown_scenario(name: str, world: str, built_in: Collection[str]) -> InputError:
    """The error for a name that a suite lacks. It names the suite of ours that has it, if any."""
    others = [other for other in registry.offered_worlds() if other != world]
    for other in others:
        if not registry.is_ours("world", other):
            continue  # another package's code runs only when it is asked for
        with contextlib.suppress(InputError, ImportError):  # its extra may not be installed
            if fnmatch.filter(registry.suite(other).scenarios, name):
                return InputError(
                    f"{name!r} is no scenario of {world}, but of {other}; give --suite {other}"
                )
    error = unknown("scenario", name, built_in)
    return InputError(f"{error} (in {world}; --suite takes {', '.join(others)} too)")


def refuse_namesakes(names: Iterable[str]) -> None:
    """Raise `InputError` if two scenarios would give their episodes the same ids."""
    name, count = Counter(slug(name).lower() for name in names).most_common(1)[0]
    if count > 1:
        raise InputError(f"two scenarios would both be called {name!r}; rename one file")


def expanded(names: list[str], known: Collection[str]) -> list[str]:
    """`names`, with each that has a `*` replaced by those of `known` that it matches, if any."""
    found = []
    for name in names:
        is_pattern = "*" in name and not names_file(name)
        found += (is_pattern and fnmatch.filter(known, name)) or [name]
    return list(dict.fromkeys(found))


def _absolute(code: str) -> str:
    file, _, name = code.rpartition(":")
    return f"{Path(file).expanduser().absolute()}:{name}" if file.endswith(".py") else code


def names_file(scenario: str) -> bool:
    """Whether a `--scenario` that is not built in stands for a file."""
    return scenario.lower().endswith((".toml", ".txt", *TABLE_SUFFIXES)) or _is_file(scenario)


def _is_file(text: str) -> bool:
    return os.path.isfile(text)  # noqa: PTH113 - unlike Path's, it never raises


def slug(name: str) -> str:
    """A scenario's name as its episodes' ids start."""
    return re.sub(r"[^\w-]+", "_", name)[:48]
