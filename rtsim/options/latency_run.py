"""A run's latencies, for `--latency trace:RUN`."""

import itertools
from pathlib import Path

import polars as pl

from rtsim.errors import InputError, unknown
from rtsim.latency import MEASURED
from rtsim.options.brackets import split
from rtsim.record.run import Run, load_run
from rtsim.redaction import mask_addresses
from rtsim.units import MAX_DURATION_S

_ANSWERED = ~pl.col("status").is_in(["outage", "error", "unanswered", "screened"])
_NO_LATENCY = r"^\s*[-+]?[0.]+\s*\p{L}*\s*$"
"""A label such as `0`, `0.0s` or `0 ms`."""


def run_latencies(path: Path, role: str, option: str) -> tuple[float, ...]:
    """The latencies of one planner's or gate's calls, in order. `option` is `NAME#measured`.

    They are its response times, unless the run injected a latency and measured none: then they are
    what was charged. `NAME` picks among several, and `measured` asks for response times regardless.
    A call that missed its deadline counts as that deadline. One lost to an outage or an error says
    nothing about speed, and is left out.
    """
    calls = _calls(load_run(path), role).filter(_ANSWERED)
    names = calls["who"].unique(maintain_order=True).to_list()
    name, _, last = option.rpartition("#")
    if not (measured := last == MEASURED.label and option not in names):
        name = option
    if not names:
        raise InputError(f"{path} has no answered {role} calls to take latencies from")
    if not name and len(names) > 1:
        example = f"trace:{path}#{names[0]}{'#measured' * measured}"
        raise InputError(f"{path} has {', '.join(names)}; pick one, as in '{example}'")
    if name and name not in names:
        raise unknown(f"{role} in {path}:", name, names)
    calls = calls.filter(pl.col("who") == (name or names[0]))
    timed = calls.filter(~pl.col("latency").str.contains(_NO_LATENCY))
    if measured or timed.is_empty() or MEASURED.label in timed["latency"]:
        return _durations(calls["response_s"], path, role)
    labels = timed["latency"].unique(maintain_order=True).to_list()
    charged = timed.drop_nulls("charged_s")["charged_s"]
    if len(labels) > 1 or charged.is_empty():
        source = f"trace:{path}{f'#{name}' * bool(name)}#measured"
        raise InputError(
            f"{path} did not measure its {role}'s latency, but gave it {', '.join(labels)}; give "
            f"that latency itself, or '{source}' for what the {role} really took"
        )
    return _durations(charged, path, role)


def _calls(run: Run, role: str) -> pl.DataFrame:
    """Each call's `who`, `status`, `response_s`, `charged_s`, and the label of its `latency`."""
    if role != "gate":
        who = pl.concat_str("planner", "effort", separator="@", ignore_nulls=True)
        joined = run.decisions.join(run.episodes, on="episode", maintain_order="left")
        return joined.select("response_s", "status", "latency", who=who, charged_s="planner_s")
    cells = run.episodes.select("episode", "mode", "gate_latency", chain="gate")
    calls = run.gates.join(cells, on="episode", how="left", maintain_order="left")
    labels = [
        {"chain": chain, "gate_latency": latencies, "gate": gate, "latency": latency}
        for chain, latencies in cells.select("chain", "gate_latency").unique().iter_rows()
        for gate, latency in _gate_latencies(chain, latencies).items()
    ]
    keys = ["chain", "gate_latency", "gate"]
    table = pl.DataFrame(labels, dict.fromkeys([*keys, "latency"], pl.String))
    # Fresh mode charges a gate's latency to the decision, and not to the call.
    charged_s = pl.when(pl.col("mode") != "fresh").then("latency_s")
    return calls.join(table, on=keys, how="left", maintain_order="left").select(
        "response_s", "latency", status="verdict", who="gate", charged_s=charged_s
    )


def _gate_latencies(chain: str, latencies: str) -> dict[str, str]:
    """The label of each gate's latency. A chain whose gates all have the same gives it once."""
    gates = split(mask_addresses(chain), "+")
    return dict(zip(gates, itertools.cycle(latencies.split("+"))))


def _durations(times: pl.Series, path: Path, role: str) -> tuple[float, ...]:
    times = times.cast(pl.Float64, strict=False)
    if not times.is_between(0, MAX_DURATION_S).fill_null(False).all():
        raise InputError(f"{path} is damaged: the time of a {role}'s call is not a duration")
    return tuple(times)
