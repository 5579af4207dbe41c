"""A stored run, opened for reading."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from rtsim.errors import InputError, unknown
from rtsim.record.folder import poses_path, read_info
from rtsim.record.poses import Poses, read_poses
from rtsim.record.tables import read_tables


@dataclass(frozen=True, eq=False)
class Run:
    """The four tables join on `episode`. docs/runs.md describes their columns."""

    path: Path
    info: dict[str, Any] = field(repr=False)
    """The contents of `run.json`."""
    episodes: pl.DataFrame = field(repr=False)
    events: pl.DataFrame = field(repr=False)
    decisions: pl.DataFrame = field(repr=False)
    gates: pl.DataFrame = field(repr=False)

    def poses(self, episode: str) -> Poses:
        """Where everything was, ten times a second."""
        if episode not in self.episodes["episode"]:
            raise unknown("episode", episode, self.episodes["episode"].head(50))
        if not (path := poses_path(self.path, episode)).exists():
            raise InputError(f"{episode} has no poses: it broke before its first tick")
        return read_poses(path)


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a run folder. One that was cut short gives the episodes that finished."""
    folder = Path(path).expanduser()
    return Run(folder, read_info(folder), **read_tables(folder))
