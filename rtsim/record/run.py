"""A stored run, opened for reading."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from rtsim.errors import InputError
from rtsim.record.folder import poses_path, read_info
from rtsim.record.poses import Poses, read_poses
from rtsim.record.run_paths import refuse_links
from rtsim.record.tables import read_tables
from rtsim.record.unknown_episode import unknown_episode


class _OnUse:
    """A field that may be given as a query, which is run when it is first read."""

    def __get__(self, run: "Run | None", _: object = None) -> pl.DataFrame:
        if run is None:
            raise AttributeError  # which tells `dataclass` that it has no default
        if isinstance(table := vars(run)["_gates"], pl.LazyFrame):
            table = vars(run)["_gates"] = table.collect().rechunk()
        return table

    def __set__(self, run: "Run", table: pl.DataFrame | pl.LazyFrame) -> None:
        vars(run)["_gates"] = table


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A run's four tables, which join on `episode`. docs/reference/runs.md has their columns."""

    path: Path
    info: dict[str, Any]
    """The contents of `run.json`."""
    episodes: pl.DataFrame
    events: pl.DataFrame
    decisions: pl.DataFrame
    gates: _OnUse = _OnUse()
    """The table of every gate call. It stays compressed until it is asked for."""

    def __repr__(self) -> str:
        return f"Run(path={self.path!r})"

    def scan_gates(self) -> pl.LazyFrame:
        """`gates` as a query, for a run with more calls than memory would hold."""
        return vars(self)["_gates"].lazy()

    def poses(self, episode: str) -> Poses:
        """An episode's poses: where everything was, ten times a second."""
        if episode not in self.episodes["episode"]:
            raise unknown_episode(episode, self.episodes["episode"])
        if not (path := poses_path(self.path, episode)).exists():
            raise InputError(f"{episode} has no poses: it broke before its first tick")
        return read_poses(path)


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a run folder. One that was cut short gives the episodes that finished."""
    folder = Path(path).expanduser()
    info = read_info(folder)
    refuse_links(folder)
    return Run(folder, info, *read_tables(folder))
