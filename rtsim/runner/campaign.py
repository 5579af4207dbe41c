"""A run: every episode of a grid, on as many stations as there are jobs, into one folder."""

import contextlib
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import trio

from rtsim.episode.entries import Result
from rtsim.episode.spec import EpisodeSpec
from rtsim.errors import InputError, RtsimError
from rtsim.record.folder import RunFolder, new_folder_name, read_info, versions
from rtsim.record.recorder import Recorder
from rtsim.record.tables import write_tables
from rtsim.runner.awake import cores_to_keep_awake
from rtsim.runner.child import Child
from rtsim.runner.grid import Grid, as_typed, flag, make_grid, parse_seeds
from rtsim.runner.racing import first, tasks
from rtsim.runner.station import Station

MAX_JOBS = 256

_RESULT_LIBRARIES = ("rtsim", "mujoco", "numba", "numpy", "ruckig")
"""Those whose version can change a digest."""


class Progress(Protocol):
    def begin(self, folder: Path, done: int, total: int) -> None: ...

    def started(self, spec: EpisodeSpec) -> None: ...

    def finished(self, spec: EpisodeSpec, result: Result) -> None: ...


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM. The finished episodes are in `folder`, if any had begun."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder


def run_campaign(
    options: dict[str, Any],
    *,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Path:
    if resume and out is None:
        raise InputError("--resume needs the run's folder; give it with --out")
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}")
    path = Path(out).expanduser() if out is not None else new_folder_name()
    given = as_typed(options)
    try:
        holds_run = (path / "run.json").exists()
    except OSError as error:
        raise InputError(f"cannot use {path}: {error.strerror}; choose another --out") from None
    earlier = read_info(path) if resume and holds_run else None
    if resume and earlier is None and not given:
        raise InputError(f"{path} holds no run to resume")
    grid = make_grid(earlier["settings"] | given if earlier else given)
    if earlier:
        _refuse_changes(earlier, grid, path)
    folder = RunFolder(path)
    campaign = _Campaign(grid, folder, resume, progress)
    try:
        with contextlib.closing(folder):
            folder.refuse_if_taken(resume)
            try:
                interrupted = trio.run(campaign.run, jobs or grid.default_jobs())
            finally:
                if folder.claimed:
                    write_tables(path)
    except KeyboardInterrupt:
        interrupted = True
    except OSError as error:
        raise RtsimError(
            f"could not write to {path}: {error.strerror or error}. Finished episodes are kept; "
            "mend that, then go on with --resume"
        ) from None
    if interrupted:
        raise Interrupted(path if folder.claimed else None)
    return path


def _refuse_changes(earlier: dict[str, Any], grid: Grid, path: Path) -> None:
    problem = None
    for name, version in versions().items():
        if name in _RESULT_LIBRARIES and (then := earlier["versions"][name]) != version:
            problem = f"{name} was {then} and is now {version}"
    contents = grid.contents()
    for name, was in earlier["contents"].items():
        if contents.get(name) != was:
            problem = f"{name} has changed"
    for name, was in earlier["settings"].items():
        if name == "seeds":
            if missing := sorted(set(parse_seeds(was)) - set(grid.seeds)):
                problem = f"--seeds may add seeds, but it leaves out {missing[0]}"
        elif (now := grid.options[name]) != was:
            problem = f"{flag(name)} was {','.join(was) or 'not given'} and is now {','.join(now)}"
    if problem:
        raise InputError(f"cannot resume {path}: {problem}. Use a new --out for a different run")


class _Campaign:
    def __init__(
        self, grid: Grid, folder: RunFolder, resume: bool, progress: Progress | None
    ) -> None:
        self._grid, self._folder, self._resume, self._progress = grid, folder, resume, progress

    async def run(self, jobs: int) -> bool:
        """Returns whether it was interrupted."""
        with _signals() as signals, _socket_folder() as sockets:
            async with tasks() as nursery:
                stations = [Station(nursery, sockets) for _ in range(min(jobs, len(self._grid)))]

                timed = any(cell.clock == "wall" for cell in self._grid.cells)
                spinners = {core: Child(sockets) for core in cores_to_keep_awake() if timed}

                async def interruption() -> bool:
                    if signals is None:
                        await trio.sleep_forever()
                    await anext(signals)
                    return True

                try:
                    for core, spinner in spinners.items():
                        await spinner.start("rtsim.runner.awake", str(core))
                    interrupted = await first(lambda: self._work(stations), interruption)
                finally:
                    for station in stations:
                        await station.close()
                    for spinner in spinners.values():
                        await spinner.close()
        return interrupted

    async def _work(self, stations: list[Station]) -> bool:
        grid, folder = self._grid, self._folder
        # Every planner and gate is loaded before anything is written, so a bad one costs nothing.
        for spec, _ in zip(grid.episodes(), grid.cells, strict=False):
            await stations[0].prepare(spec)
        folder.claim(self._resume, grid.options, grid.contents(), grid.scenarios)
        finished = folder.finished()
        if self._progress:
            self._progress.begin(folder.path, len(finished), len(grid))
        remaining = (spec for spec in grid.episodes() if spec.id not in finished)
        async with tasks() as nursery:
            for station in stations:
                nursery.start_soon(self._serve, station, remaining)
        return False

    async def _serve(self, station: Station, remaining: Iterator[EpisodeSpec]) -> None:
        for spec in remaining:
            if self._progress:
                self._progress.started(spec)
            with contextlib.closing(Recorder(self._folder, spec)) as recorder:
                result = await station.run(spec, recorder)
                with trio.CancelScope(shield=True):
                    await trio.to_thread.run_sync(recorder.finish, result)
            if self._progress:
                self._progress.finished(spec, result)


def _signals() -> contextlib.AbstractContextManager[Any]:
    if threading.current_thread() is not threading.main_thread():
        return contextlib.nullcontext()
    return trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def _socket_folder() -> Iterator[Path]:
    """A private folder whose path is short: a socket's may have only about 100 bytes."""
    parent = tempfile.gettempdir()
    with tempfile.TemporaryDirectory(
        prefix="rtsim-", dir=parent if len(os.fsencode(parent)) < 70 else "/tmp"
    ) as folder:
        yield Path(folder)
