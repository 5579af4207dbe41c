"""Parse the values of `--latency` and `--gate-latency`."""

import os
from pathlib import Path

from rtsim.errors import InputError
from rtsim.latency import MEASURED, Latency
from rtsim.options.latency_file import read_trace
from rtsim.units import number_or_nan, parse_duration

MAX_SIGMA = 3.0

_SLOW_CALLS = [int(call) for call in "000010000001100000001000001000"]
"""Jitter: one call in five is slow, after runs of quick ones of several lengths."""


def parse_latency(text: str, role: str = "planner") -> Latency:
    """The latency that `text` describes. `role` says whose calls `trace:RUN` takes."""
    form, _, rest = text.partition(":")
    if text == MEASURED.label:
        return MEASURED
    if form == "trace":
        return Latency(text, trace=_trace(rest, role))
    if form == "jitter":
        peak_s = parse_duration(rest)
        return Latency(text, trace=tuple(peak_s * slow for slow in _SLOW_CALLS))
    if form == "lognormal":
        median, _, sigma = rest.partition(":")
        spread = number_or_nan(sigma)
        if not 0 <= spread <= MAX_SIGMA:
            raise InputError(
                f"{text!r} needs a median and a sigma of 0 to {MAX_SIGMA:g}: lognormal:5s:0.4"
            )
        return Latency(text, parse_duration(median), spread)
    if rest:
        raise InputError(
            f"{text!r} is not a latency; write 200ms, lognormal:5s:0.4, jitter:90ms or trace:FILE"
        )
    return Latency(text, parse_duration(text))


def _trace(source: str, role: str) -> tuple[float, ...]:
    """The latencies of `FILE`, `FILE#UNIT`, `RUN`, `RUN#NAME#measured` or `LOG#TOPIC`.

    A path may have a `#` too.
    """
    ends = [len(source), *(at for at in reversed(range(len(source))) if source[at] == "#")]
    end = next((end for end in ends if _exists(source[:end])), None)
    if end is None:
        raise InputError(f"latency trace {source} does not exist")
    path, option = Path(source[:end]).expanduser(), source[end + 1 :]
    from rtsim.logs.bags.bag import is_bag  # only a trace pays for this import

    if is_bag(path) and not (path / "run.json").exists():
        from rtsim.options.latency_log import logged_latencies  # rosbags is slow to import

        return logged_latencies(path, option)
    if path.is_dir():
        from rtsim.options.latency_run import run_latencies  # polars is slow to import

        return run_latencies(path, role, option)
    return read_trace(path, option)


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111 - these never raise
