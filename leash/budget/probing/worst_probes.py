"""The worst probes, recorded as ordinary episodes and written out as scenario files."""

import contextlib
import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tomlkit
from msgspec.structs import replace

from analysis.budget.probing import Reason, WorstProbe
from leash.budget.probing.prober import Prober, Thrown
from rtsim.episode.spec import EpisodeSpec
from rtsim.record.folder import RunFolder
from rtsim.record.recorder import Recorder
from rtsim.units import NEVER
from rtsim.wire.codec import encode
from rtsim.world import Scenario

SCENARIOS = "probes"
_AFTERMATH_S = 1.0


def keep(prober: Prober, worst: Mapping[Reason, Thrown], run: Path) -> tuple[WorstProbe, ...]:
    """Record each of the worst probes in the run, and write its scenario file."""
    kept = []
    for order, (reason, thrown) in enumerate(worst.items()):
        flight, was = thrown.flight, thrown.spec.scenario
        scenario = replace(was, data=prober.scenario_data(thrown))
        spec = replace(
            thrown.spec,
            id=f"probe-{reason}",
            order=order,
            scenario=scenario,
            limit_s=flight.met_s + _AFTERMATH_S,
        )
        _record(prober, thrown, spec, RunFolder(run))
        options = _options(spec)
        file = _write_scenario(scenario, run / SCENARIOS / reason, options)
        figures = thrown.setting.delay_s, flight.met_s, flight.speed_m_s
        place, grow_m = str(file.relative_to(run)), thrown.setting.grow_m
        kept.append(WorstProbe(spec.id, reason, *figures, place, options, grow_m))
    return tuple(kept)


def _record(prober: Prober, thrown: Thrown, spec: EpisodeSpec, folder: RunFolder) -> None:
    """Record a probe in a world that is built from its scenario, as a replay's will be."""
    folder.prepare([spec.scenario])
    driver = prober.driver(thrown.draw.task, spec, None)
    episode, entries = driver.episode, []
    while not episode.done:
        driver.serve()
        if not episode.done:
            entries += driver.advance(NEVER)
    ticks, poses = zip(*episode.poses, strict=True)
    with contextlib.closing(Recorder(folder, spec)) as recorder:
        recorder.begin(spec, episode.world.tick_hz, episode.world.pose_labels())
        encoded = b"".join(map(encode, entries + episode.entries))
        recorder.append(encoded, list(ticks), np.array(poses, np.float32))
        recorder.finish(episode.result())


def _options(spec: EpisodeSpec) -> tuple[str, ...]:
    return (
        *("--gate", spec.gate_label, "--planner", spec.planner.label),
        *("--latency", spec.planner.latency.label, "--seeds", str(spec.seed), "--clock", "virtual"),
        *(("--arm", spec.replica.arm.label) if spec.replica else ()),
    )


def _write_scenario(scenario: Scenario, folder: Path, options: tuple[str, ...]) -> Path:
    """Write a scenario under its own name, which seeds its noise, with each file that it names."""
    beside = {name: file for name, file in scenario.files.items() if name[0] not in "/~"}
    home = folder.joinpath(*["in"] * max((Path(n).parts.count("..") for n in beside), default=0))
    home.mkdir(parents=True, exist_ok=True)
    for name, file in beside.items():
        copy = Path(os.path.normpath(home / name))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    path = home / f"{scenario.name}.toml"
    command = shlex.join(["rtsim", "bench", "--scenario", str(path), *options])
    document = tomlkit.document().add(tomlkit.comment(" ".join(command.split())))
    document.add(tomlkit.comment("A least clearance of 0 means that the robot was met moving."))
    document.update(scenario.data)
    path.write_text(tomlkit.dumps(document), "utf-8")
    return path
