"""`rtsim doctor`'s checks for real devices. None of them moves anything."""

import os
import platform
import resource
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

from rtsim.cli.commands.doctor.result import CheckResult
from rtsim.errors import InputError, how_to_install
from rtsim.process.priority import keep_priority

LINK_CYCLES = 3000
TOLERABLE_SHARE = 0.01
"""The share of cycles that may be missed, or come over half a cycle late."""

_DRIVERS = {
    "pylibfranka": "--arm franka",
    "ur_rtde": "--arm ur",
    "pyrealsense2": "--camera realsense",
}
_HIGHEST_PRIORITY = 99


def drivers() -> Iterator[CheckResult]:
    """Check whether the arms' and the camera's drivers are installed."""
    for name, use in _DRIVERS.items():
        try:
            yield CheckResult(name, "ok", metadata.version(name))
        except metadata.PackageNotFoundError:
            remedy = f"for {use}, {how_to_install('hardware')} (the README says on which Pythons)"
            yield CheckResult(name, "absent", "not installed", remedy)


def kernel() -> Iterator[CheckResult]:
    """Check for a real-time kernel."""
    flag, name = Path("/sys/kernel/realtime"), "real-time kernel"
    if (flag.exists() and flag.read_text().strip() == "1") or "PREEMPT_RT" in platform.version():
        yield CheckResult(name, "ok", platform.release())
    else:
        remedy = "a Franka needs one; to try without, write 'franka:HOST[realtime=false]'"
        yield CheckResult(name, "absent", f"{platform.release()} is not PREEMPT_RT", remedy)


def arm_priority() -> Iterator[CheckResult]:
    """Check that the priority which a Franka's driver asks for is granted."""
    name = "priority for an arm"
    if not hasattr(os, "sched_setscheduler"):
        return
    put_back = keep_priority()
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(_HIGHEST_PRIORITY))
    except OSError:
        found = f"{_HIGHEST_PRIORITY} is refused; the limit is "
        found += str(resource.getrlimit(resource.RLIMIT_RTPRIO)[0])
        remedy = f"for a Franka, add 'USER - rtprio {_HIGHEST_PRIORITY}' to limits.conf"
        yield CheckResult(name, "absent", found, remedy)
    else:
        put_back()
        yield CheckResult(name, "ok", f"{_HIGHEST_PRIORITY} is granted")


def link_check(text: str) -> Callable[[], Iterator[CheckResult]]:
    """The check of an arm's connection. Raises `InputError` at once if `text` names no arm."""
    import numpy as np
    import trio

    from rtsim.arm.real.inspection import inspect_arm
    from rtsim.options.arm import parse_arm

    arm = parse_arm(text)

    def link() -> Iterator[CheckResult]:
        try:
            seen = trio.run(inspect_arm, arm, LINK_CYCLES)
        except InputError as error:
            yield CheckResult("arm", "broken", str(error))
            return
        angles = ", ".join(f"{angle:.2f}" for angle in seen.positions)
        yield CheckResult("arm", "ok", f"{arm.label} answers; its joints are at {angles} rad")
        gaps_s, cycle_s = np.array(seen.gaps_s), arm.cycle_s
        missed = int((np.rint(np.array(seen.periods_s) / cycle_s) - 1).clip(0).sum())
        late = int((gaps_s > 1.5 * cycle_s).sum())
        p50, p99, worst = np.percentile(gaps_s * 1e3, (50, 99, 100))
        found = (
            f"{LINK_CYCLES} readings, {p50:.2f} ms apart (p99 {p99:.2f}, worst {worst:.2f}); "
            f"{late} over half a cycle late, and {missed} cycles missed"
        )
        if max(late, missed) <= TOLERABLE_SHARE * LINK_CYCLES:
            yield CheckResult("arm link", "ok", found)
        else:
            remedy = "use a direct cable, a real-time kernel and the `performance` CPU governor"
            yield CheckResult("arm link", "warning", found, remedy)

    return link
