"""`rtsim doctor`: a list of checks, each of which says what it found and how to mend it.

No check uses the network, but that of an arm which is named. To add one, write a generator of
results and put it in `CHECKS`.
"""

import importlib
import os
import platform
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from rich.console import Console
from rich.table import Table

from rtsim import registry
from rtsim.camera import gl
from rtsim.cli.commands.doctor import devices
from rtsim.cli.commands.doctor.result import CheckResult
from rtsim.cli.output.terminal import plain, print_json
from rtsim.errors import InputError, how_to_install
from rtsim.process.cores import cores, cores_to_keep_awake
from rtsim.process.priority import realtime_priority

SAMPLE_TICKS = 1000
TOLERABLE_LATE_SHARE = 0.01

_LIBRARIES = (
    "msgspec",
    "mujoco",
    "numba",
    "numpy",
    "polars",
    "pydantic",
    "pyzmq",
    "ruckig",
    "trio",
)
_EXTRAS = {"anthropic": "the planners fable, sonnet and anthropic:MODEL"}
_KEYS = {
    "OPENAI_API_KEY": "luna, sol, astra and openai:MODEL",
    "ANTHROPIC_API_KEY": "fable, sonnet and anthropic:MODEL",
    "OPENROUTER_API_KEY": "gemini, deepseek, grok, inkling and openrouter:MODEL",
    "GROOT_API_TOKEN": "a GR00T server that asks for a token",
}
_STYLES = {"ok": "green", "absent": "dim", "warning": "yellow", "broken": "bold red"}


Check = Callable[[], Iterator[CheckResult]]


def versions() -> Iterator[CheckResult]:
    """Check that the main libraries import, and give their versions."""
    python = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    yield CheckResult("rtsim", "ok", f"{metadata.version('rtsim')}, {python}")
    working = []
    for name in _LIBRARIES:
        try:
            with gl.without_gl():  # a bad MUJOCO_GL stops MuJoCo's import; `graphics` judges it
                importlib.import_module("zmq" if name == "pyzmq" else name)
            working.append(f"{name} {metadata.version(name)}")
        except Exception as error:
            remedy = f"pip install --force-reinstall {name}"
            yield CheckResult(name, "broken", f"it cannot be imported: {error}", remedy)
    yield CheckResult("libraries", "ok", ", ".join(working))


def packages() -> Iterator[CheckResult]:
    """Check that no file of the user's hides one of rtsim's packages."""
    try:
        registry.refuse_shadows()
    except InputError as error:
        yield CheckResult("packages", "broken", str(error), "rename it, or take it off PYTHONPATH")
        return
    here = Path.cwd()
    files = [
        str(file)
        for name in ("rtsim", *registry.PACKAGES)
        for file in (here / f"{name}.py", here / name / "__init__.py")
        if file.is_file() and here != registry.ROOT
    ]
    if files:
        found = f"{', '.join(files)} would hide rtsim's own from a script in this folder"
        remedy = "rename it, or start Python with -P; the rtsim command is not affected"
        yield CheckResult("packages", "warning", found, remedy)
    else:
        yield CheckResult("packages", "ok", "no file hides any of rtsim's")


def kernel_cache() -> Iterator[CheckResult]:
    """Check that compiled kernels can be cached."""
    from rtsim.kernels.cache import SUFFIX, cache_folder

    if (folder := cache_folder()) is None:
        found = "no folder can be written, so every process compiles anew"
        yield CheckResult("kernel cache", "warning", found, "set RTSIM_CACHE to a folder of yours")
    elif kernels := sum(file.stat().st_size > 0 for file in folder.glob(f"*{SUFFIX}")):
        yield CheckResult("kernel cache", "ok", f"{kernels} kernels in {folder}")
    else:
        yield CheckResult("kernel cache", "ok", f"{folder} is empty, so the first run will compile")


def graphics() -> Iterator[CheckResult]:
    """Check which GL back ends can draw."""
    problems = gl.try_backends()
    working = [name for name, problem in problems.items() if problem is None]
    if working:
        yield CheckResult("pictures", "ok", f"drawn with {working[0]}")
    else:
        remedy = "unset MUJOCO_GL, so that all are tried" if os.environ.get("MUJOCO_GL") else None
        remedy = remedy or gl.REMEDIES.get(sys.platform, "install a driver with OpenGL")
        found = "no GL back end works, so only runs without cameras will"
        yield CheckResult("pictures", "warning", found, remedy)
    for name, problem in problems.items():
        yield CheckResult(f"GL {name}", "absent" if problem else "ok", problem or "it draws")


def extras() -> Iterator[CheckResult]:
    """Check whether the providers' extras are installed."""
    for name, use in _EXTRAS.items():
        try:
            yield CheckResult(f"extra {name}", "ok", metadata.version(name))
        except metadata.PackageNotFoundError:
            remedy = f"for {use}, {how_to_install(name)}"
            yield CheckResult(f"extra {name}", "absent", "not installed", remedy)


def keys() -> Iterator[CheckResult]:
    """Check which providers' keys are set, without trying them."""
    for name, use in _KEYS.items():
        if os.environ.get(name, "").strip():
            yield CheckResult(name, "ok", "set, and not tried")
        else:
            yield CheckResult(name, "absent", "not set", f"set it for {use}")


def scheduling() -> Iterator[CheckResult]:
    """Check the cores, real-time priority, and whether idle cores are kept awake."""
    if (usable := cores()) > 1:
        yield CheckResult("cores", "ok", str(usable))
    else:
        found = "1, which the loop and the planner must share"
        yield CheckResult("cores", "warning", found, "use two, or --clock virtual with a --latency")
    yield _priority()
    if awake := cores_to_keep_awake():
        yield CheckResult("idle cores", "ok", f"{len(awake)} are kept awake in a wall-clock run")
    elif hasattr(os, "SCHED_IDLE"):
        remedy = "if ticks are late on a virtual machine, set RTSIM_KEEP_AWAKE=1"
        yield CheckResult("idle cores", "absent", "left to halt", remedy)


def lateness() -> Iterator[CheckResult]:
    """Time the ticks of an empty loop, on the clock and with the aids that a run would have."""
    import trio

    from rtsim.episode.journal_entries import Timing
    from rtsim.loop.clock import LATE_SHARE_OF_PERIOD, WallClock
    from rtsim.process.child import socket_folder
    from rtsim.process.keep_awake import cores_kept_awake

    def pace() -> Timing:
        clock = WallClock(1000)
        with realtime_priority():
            clock.start()
            for tick in range(1, SAMPLE_TICKS + 1):
                clock.pace(tick, 1, lambda wait_s: time.sleep(wait_s) if wait_s else None)
        return clock.timing()

    async def sample() -> Timing:
        with socket_folder() as folder:
            async with cores_kept_awake(folder, True):
                await trio.sleep(0.3)  # their start is not part of the sample
                return pace()

    timing = trio.run(sample)
    late, percentiles_us = timing.late_ticks, timing.lateness_us
    found = (
        f"{late} of {SAMPLE_TICKS} ticks over {LATE_SHARE_OF_PERIOD * 1000:g} us late; "
        f"median {percentiles_us[50]:.0f} us, p99 {percentiles_us[99]:.0f} us"
    )
    if late <= TOLERABLE_LATE_SHARE * SAMPLE_TICKS:
        yield CheckResult("1 kHz loop", "ok", found)
    else:
        remedy = "close other work, allow real-time priority, or use --clock virtual"
        yield CheckResult("1 kHz loop", "warning", found, remedy)


def camera() -> Iterator[CheckResult]:
    """Check for a RealSense camera."""
    from hardware.realsense.diagnostics import diagnose

    return (CheckResult("camera", *diagnosis) for diagnosis in diagnose())


CHECKS: list[Check] = [
    versions,
    packages,
    kernel_cache,
    graphics,
    extras,
    keys,
    scheduling,
    lateness,
    devices.drivers,
    devices.kernel,
    devices.arm_priority,
    camera,
]


def run_doctor(as_json: bool, arm: str | None = None) -> int:
    """Print the result of every check, and return 1 if anything is broken."""
    checks = CHECKS if arm is None else [*CHECKS, devices.link_check(arm)]
    results = [result for check in checks for result in _attempt(check)]
    healthy = all(result.status != "broken" for result in results)
    if as_json:
        print_json({"ok": healthy, "checks": [asdict(result) for result in results]})
        return 0 if healthy else 1
    table = Table(box=None, show_header=False, pad_edge=False)
    for wraps in (False, False, True):
        table.add_column(no_wrap=not wraps, overflow="fold")
    for result in results:
        status = f"[{_STYLES[result.status]}]{result.status}"
        text = "\n".join(filter(None, (result.found, result.remedy)))
        table.add_row(status, plain(result.name), plain(text))
    console = Console(highlight=False)
    console.print(table)
    console.print("\nrtsim can run here." if healthy else "\nMend what is broken first.")
    return 0 if healthy else 1


def _attempt(check: Check) -> Iterator[CheckResult]:
    """A check's results, with its failure as one more, so that it cannot hide the other checks."""
    try:
        yield from check()
    except Exception as error:
        name = check.__name__.replace("_", " ")
        yield CheckResult(name, "broken", f"the check failed: {error!r}", "reinstall rtsim")


def _priority() -> CheckResult:
    name = "real-time priority"
    if not hasattr(os, "sched_setscheduler"):
        return CheckResult(name, "absent", "this system does not offer it")
    with realtime_priority():
        if os.sched_getparam(0).sched_priority > 0:
            return CheckResult(name, "ok", "granted")
    if os.environ.get("RTSIM_REALTIME") == "0":
        return CheckResult(name, "absent", "turned off", "unset RTSIM_REALTIME")
    remedy = "add 'USER - rtprio 1' to /etc/security/limits.conf; in Docker, --ulimit rtprio=1"
    return CheckResult(name, "absent", "not granted, so a busy planner can delay a tick", remedy)
