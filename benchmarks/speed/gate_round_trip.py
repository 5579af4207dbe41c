"""What a control-stage gate costs on the wall clock: across processes, and inline."""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import polars as pl

import rtsim
from benchmarks.speed.echo import Kind, round_trips_s
from benchmarks.speed.pacing import PERIOD_S, RUN_S, cores_kept_awake, kitchen_for
from benchmarks.speed_result import Measurement
from rtsim.episode.episode import Episode
from rtsim.plugins.protocol import VERSION, Request
from rtsim.process.child import socket_folder
from rtsim.process.priority import realtime_priority
from rtsim.record.folder import journal_paths, locate
from rtsim.record.journal import read_journal
from rtsim.wire.codec import encode

MOST_RATIO, LEAST_PROMPT = 1.3, 0.99
INLINE_S, MOST_LATE = 15, 0.01


def measure_round_trip(folder: Path, rounds: int = 7) -> Measurement:
    """A gate's round trip against a bare echo, both with cores awake and real-time priority."""
    ours, coded, bare, prompt, request = [], [], [], [], None
    for _ in range(rounds):
        run = _gated(folder, "benchmarks.speed.synthetic_plugins:Allow[period=1ms]", RUN_S)
        calls = run.gates.filter(verdict="allow")
        ours.append(median(calls["response_s"]))
        on_time = pl.col("applied_s") - pl.col("asked_s") < 1.5 * PERIOD_S
        prompt.append(calls.select(on_time.mean()).item())
        request = request or _first_request(run.path)
        bare.append(median(_echoed("bytes", request)))
        coded.append(median(_echoed("state", request)))
    size = len(encode(request))
    title = f"A control-stage round trip of {size:,} bytes at 1 kHz, the median of {rounds} runs"
    result = Measurement(title, ("", "p50", "Range", "Times the echo", "Applied by the next tick"))

    def times_echo(runs: list[float]) -> float:
        return median(one / other for one, other in zip(runs, bare, strict=True))

    for name, runs, share in (
        ("bare echo", bare, ""),
        ("with the state encoded and decoded", coded, ""),
        ("rtsim", ours, f"{median(prompt):.2%}"),
    ):
        span = f"{min(runs) * 1e6:.0f} to {max(runs) * 1e6:.0f} µs"
        p50 = f"{median(runs) * 1e6:.0f} µs"
        result.rows.append((name, p50, span, f"{times_echo(runs):.2f}", share))
    ratio = times_echo(ours)
    result.targets[f"at most {MOST_RATIO} times the echo ({ratio:.2f})"] = ratio <= MOST_RATIO
    result.targets["99 % of verdicts apply by the next tick"] = median(prompt) >= LEAST_PROMPT
    return result


def measure_inline(folder: Path, rounds: int = 3) -> Measurement:
    """An inline gate's cost, beside the late ticks of the same episode with no gate."""
    columns = ("Gate", "Calls", "Corrections", "p50", "p99", "Overruns", "Late ticks", "Range")
    title = f"`barrier` inline, in {INLINE_S} s of `kitchen`: the median of {rounds} runs"
    result = Measurement(title, columns)
    runs: dict[str, list[rtsim.Run]] = {"none": [], "barrier[inline=true]": []}
    for _ in range(rounds):
        for gate, some in runs.items():
            some.append(_gated(folder, gate, INLINE_S))
    for gate, some in runs.items():
        some.sort(key=_late)
        run, figures = some[rounds // 2], [""] * 5
        if not run.gates.is_empty():
            took_us = run.gates["response_s"] * 1e6
            figures = [f"{len(took_us):,}", f"{run.gates.filter(verdict='replace').height:,}"]
            figures += [f"{took_us.quantile(share):.0f} µs" for share in (0.5, 0.99)]
            figures.append(str(run.episodes["overruns"].item()))
        span = f"{_late(some[0]):.2%} to {_late(some[-1]):.2%}"
        result.rows.append((f"`{gate}`", *figures, f"{_late(run):.2%}", span))
    episode = run.episodes.row(0, named=True)
    drift_ms = (episode["wall_s"] - episode["duration_s"]) * 1e3
    kept = len(run.gates) >= episode["ticks"] and abs(drift_ms) <= 2
    result.targets[f"it rules on every tick, with no drift ({drift_ms:+.1f} ms)"] = kept
    result.targets["at most 1 % of ticks are late"] = _late(run) <= MOST_LATE
    return result


def _late(run: rtsim.Run) -> float:
    return run.episodes["late_ticks"].item() / run.episodes["ticks"].item()


def _gated(folder: Path, gate: str, seconds: int) -> rtsim.Run:
    place = Path(tempfile.mkdtemp(dir=folder))
    run = rtsim.bench(
        scenario=kitchen_for(place, seconds), planner="greedy", gate=gate, out=place / "run"
    )
    if error := run.episodes["error"].item():
        raise rtsim.RtsimError(error)
    return run


def _first_request(run: Path) -> Request:
    journal = read_journal(journal_paths(run)[0])
    assert journal is not None
    state = Episode(locate(run, journal.spec)).state(0)
    return Request(VERSION, 1000, "monitor", 10.0, state=state)


def _echoed(kind: Kind, request: Request) -> list[float]:
    with socket_folder() as sockets, cores_kept_awake():
        address = f"ipc://{sockets}/echo"
        command = [sys.executable, "-m", "benchmarks.speed.echo", address, kind]
        with subprocess.Popen(command) as server:
            try:
                with realtime_priority():
                    return round_trips_s(address, kind, request, round(RUN_S / PERIOD_S), PERIOD_S)
            finally:
                server.kill()
