"""A run: every episode of a grid, on as many stations as there are jobs, into one folder."""

import contextlib
import math
import os
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import trio

from rtsim.episode.entries import Result
from rtsim.episode.spec import EpisodeSpec
from rtsim.errors import InputError, RtsimError
from rtsim.record.folder import RunFolder, new_folder_name, read_info, versions
from rtsim.record.recorder import Recorder
from rtsim.record.tables import write_tables
from rtsim.runner.attended import AttendedStation
from rtsim.runner.awake import cores_to_keep_awake
from rtsim.runner.child import Child, socket_folder
from rtsim.runner.grid import DEFAULTS, Grid, as_typed, flag, make_grid, parse_seeds
from rtsim.runner.racing import first, tasks
from rtsim.runner.schedule import Schedule
from rtsim.runner.station import Station
from rtsim.viewing.live import live_window

MAX_JOBS = 256

_RESULT_LIBRARIES = ("rtsim", "mujoco", "numba", "numpy", "ruckig")
"""Those whose version can change a digest."""


@dataclass(frozen=True)
class Steering:
    """What lets a study run a grid in stages, and leave parts of it out."""

    select: Callable[[EpisodeSpec], EpisodeSpec | None] = lambda spec: spec
    """The episode as it is to be run, or None to leave it. It is asked shortly beforehand."""
    ended: Callable[[EpisodeSpec, Result], None] = lambda spec, result: None
    notes: dict[str, object] = field(default_factory=dict)
    """For `run.json`."""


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
    max_cost: float | None = None,
    progress: Progress | None = None,
    steering: Steering | None = None,
    view: bool = False,
    yes: bool = False,
) -> Path:
    check_jobs(jobs)
    if max_cost is not None and not 0 < max_cost < math.inf:
        raise InputError(f"--max-cost must be more than 0 dollars, not {max_cost}")
    given = None if out is None else Path(out).expanduser()
    grid, path = plan_grid(options, given, resume), given or new_folder_name()
    if grid.arm and (jobs or 1) > 1:
        raise InputError("one arm runs one episode at a time; leave out --jobs")
    folder = RunFolder(path)
    campaign = _Campaign(grid, folder, resume, max_cost, progress, steering or Steering())
    try:
        with contextlib.closing(folder):
            folder.refuse_if_taken(resume)
            try:
                interrupted = trio.run(campaign.run, jobs or grid.default_jobs(), view, yes)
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


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}")


def plan_grid(options: dict[str, Any], out: Path | None, resume: bool) -> Grid:
    """The grid that the options give. A run that is resumed supplies those left out."""
    given = as_typed(options)
    if resume and out is None:
        raise InputError("--resume needs the run's folder; give it with --out")
    try:
        holds_run = out is not None and (out / "run.json").exists()
    except OSError as error:
        raise InputError(f"cannot use {out}: {error.strerror}; choose another --out") from None
    if out is None or not (resume and holds_run):
        if resume and not given:
            raise InputError(f"{out} holds no run to resume")
        return make_grid(given)
    earlier = read_info(out)
    grid = make_grid(earlier["settings"] | given)
    _refuse_changes(earlier, grid, out)
    return grid


def _refuse_changes(earlier: dict[str, Any], grid: Grid, path: Path) -> None:
    problem = None
    for name, version in versions().items():
        if name in _RESULT_LIBRARIES and (then := earlier["versions"][name]) != version:
            problem = f"{name} was {then} and is now {version}"
    contents = grid.contents()
    for name, was in earlier["contents"].items():
        if contents.get(name) != was:
            problem = f"{name} has changed"
    for name, was in (DEFAULTS | earlier["settings"]).items():
        if name == "seeds":
            if missing := sorted(set(parse_seeds(was)) - set(grid.seeds)):
                problem = f"--seeds may add seeds, but it leaves out {missing[0]}"
        elif (now := grid.options[name]) != was:
            problem = f"{flag(name)} was {','.join(was) or 'not given'} and is now {','.join(now)}"
    if problem:
        raise InputError(f"cannot resume {path}: {problem}. Use a new --out for a different run")


class _Campaign:
    def __init__(
        self,
        grid: Grid,
        folder: RunFolder,
        resume: bool,
        cap: float | None,
        progress: Progress | None,
        steering: Steering,
    ) -> None:
        self._grid, self._folder, self._resume, self._progress = grid, folder, resume, progress
        self._cap, self._steering = cap, steering

    async def run(self, jobs: int, view: bool, yes: bool) -> bool:
        """Returns whether it was interrupted."""
        with _signals() as signals, socket_folder() as sockets:
            async with live_window(sockets, view) as window, tasks() as nursery:
                stations = [Station(nursery, sockets) for _ in range(min(jobs, len(self._grid)))]
                if self._grid.arm:
                    stations = [AttendedStation(nursery, sockets, self._folder, yes)]
                stations[0].window = window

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
            for peer, terms in (await stations[0].prepare(spec)).members():
                estimate = peer.needs.estimate
                if self._cap is not None and estimate and estimate.cost_usd is None:
                    raise InputError(
                        f"--max-cost needs the price of {terms.label}, which is unknown; "
                        "give it in dollars a million tokens: "
                        f"'{terms.target}[price_in=1,price_out=5]'"
                    )
        folder.claim(
            self._resume, grid.options, grid.contents(), grid.scenarios, self._steering.notes
        )
        # A resumed run keeps its cap unless it is given a new one.
        info, results = read_info(folder.path), folder.results()
        cap = self._cap or info.get("max_cost")
        # Running the broken ones again selects for luck, so what they were is kept.
        broken = {
            name: (result.error or "").partition("\n")[0]
            for name, result in results.items()
            if result.broken
        }
        again = {spec.id: broken[spec.id] for spec in self._episodes() if spec.id in broken}
        # A run that is killed cannot say so, and would pass for a whole one.
        stopped = "it was interrupted, or is still going"
        folder.note(max_cost=cap, stopped=stopped, retried=info.get("retried", {}) | again)
        finished = results.keys() - broken.keys()
        if self._progress:
            wanted = [spec.id in finished for spec in self._episodes()]
            self._progress.begin(folder.path, sum(wanted), len(wanted))
        schedule = Schedule(self._episodes(), finished, folder.ledger, cap)
        async with tasks() as nursery:
            for station in stations:
                nursery.start_soon(self._serve, station, schedule)
        ledger = folder.ledger
        folder.note(cost_usd=ledger.total, estimated_usd=ledger.estimated, stopped=schedule.stopped)
        return False

    def _episodes(self) -> Iterator[EpisodeSpec]:
        return filter(None, map(self._steering.select, self._grid.episodes()))

    async def _serve(self, station: Station, schedule: Schedule) -> None:
        while spec := await schedule.next():
            if self._progress:
                self._progress.started(spec)
            with contextlib.closing(Recorder(self._folder, spec)) as recorder:
                result = await station.run(spec, recorder)
                with trio.CancelScope(shield=True):
                    await trio.to_thread.run_sync(recorder.finish, result)
            self._steering.ended(spec, result)
            schedule.ended(spec, result)
            if self._progress:
                self._progress.finished(spec, result)


def _signals() -> contextlib.AbstractContextManager[Any]:
    if threading.current_thread() is not threading.main_thread():
        return contextlib.nullcontext()
    return trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM)
