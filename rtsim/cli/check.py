"""`rtsim check`."""

from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from actors.pedestrians import holds_tracks, read_tracks
from actors.recordings import Reading, read_recording
from actors.recordings.describing import describe
from actors.recordings.loading import holds_recording
from rtsim import registry
from rtsim.cli.terminal import plain, print_json
from rtsim.scenario import load_scenario


def run_check(file: Path, as_json: bool, reading: Reading | None = None) -> None:
    if file.suffix.lower() == ".toml":
        found = _scenario(file)
    elif holds_tracks(file) and not holds_recording(file):
        found = {"kind": "tracks file", **read_tracks(file).describe()}
    else:
        found = _recording(file, reading)
    if as_json:
        print_json(found)
        return
    console = Console(highlight=False)
    console.print(plain(f"{file} is a valid {found.pop('kind')}."), soft_wrap=True)
    for key, value in found.items():
        if isinstance(value, dict) and value:
            console.print(_table(key, value))
        else:
            console.print(plain(f"{key}: {_shown(value)}"))


def _scenario(file: Path) -> dict[str, Any]:
    scenario = load_scenario(file)
    described = registry.load("world", scenario.world).describe(scenario)
    return {"kind": "scenario", "world": scenario.world, **described}


def _recording(file: Path, reading: Reading | None) -> dict[str, Any]:
    return {"kind": "recording", **describe(read_recording(file, reading))}


def _table(title: str, rows: dict[str, dict[str, Any]]) -> Table:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    table = Table(title, *columns, box=None, pad_edge=False)
    for name, row in rows.items():
        table.add_row(plain(name), *(plain(_shown(row.get(column))) for column in columns))
    return table


def _shown(value: object) -> str:
    if isinstance(value, list | dict):
        return ", ".join(map(_shown, value)) or "none"
    if value is None:
        return "-"
    return f"{value:.3g}" if isinstance(value, float) and value < 100 else str(value)
