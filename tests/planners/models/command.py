"""Running `rtsim bench` as a user does."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest

import rtsim
from benchmarks.stand_ins.model_server import KEYS
from rtsim.camera.gl import find_backend
from rtsim.errors import RtsimError
from tests.rtsim.in_process import invoke
from tests.rtsim.rig import command

SCENARIO = """
world = "tabletop"
task = "pick-place"
decisions = {decisions}

[[actors]]
kind = "person"
name = "worker"
recording = ["pick-place-4.csv"]
target = ["blocks"]
"""


@dataclass
class Ran:
    status: int
    output: str
    folder: Path

    @property
    def episodes(self):
        return rtsim.load_run(self.folder).episodes

    @property
    def decisions(self):
        run = rtsim.load_run(self.folder)
        cells = run.episodes.select("episode", "planner", "mode")
        return run.decisions.join(cells, on="episode").sort("episode", "decision")

    def of(self, planner):
        return self.decisions.filter(pl.col("planner") == planner)


def bench(folder, *options, decisions=2, report=False, apart=False):
    """Fails if a key is in what the command printed or wrote. `apart` gives it its own process."""
    options += () if report else ("--no-report",)
    scenario, out = folder / "short.toml", folder / "run"
    scenario.write_text(SCENARIO.format(decisions=decisions))
    words = "bench", "--scenario", scenario, "--out", out, "--jobs", "1", *options
    done = command(*words, timeout=900) if apart else invoke(*words)
    output = done.stdout + done.stderr
    written = [file.read_bytes() for file in out.rglob("*") if file.is_file()]
    # The tables are compressed, so a key would not show in their bytes.
    written += [pl.read_parquet(file).write_json().encode() for file in out.glob("*.parquet")]
    for key in KEYS.values():
        assert key not in output
        assert not any(key.encode() in data for data in written)
    assert "Traceback" not in output
    return Ran(done.returncode, " ".join(output.split()), out)


def need_gl():
    try:
        find_backend()
    except (RtsimError, rtsim.InputError) as error:
        pytest.skip(f"pictures need a GL back end: {error}")
