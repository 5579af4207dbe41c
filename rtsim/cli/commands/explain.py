"""`rtsim explain`."""

import statistics
from pathlib import Path
from typing import Any, get_args

import msgspec
import polars as pl
from rich.console import Console
from rich.table import Table

from analysis.formatting import no_later
from leash.explain.harms import NO_REPLAY, explain_run
from leash.explain.replica_check import MOST_ERROR_M
from rtsim.campaign.jobs import check_jobs
from rtsim.campaign.process_pool import interruptible
from rtsim.cli.commands.report import refresh_page
from rtsim.cli.output.progress import Bar
from rtsim.cli.output.terminal import plain, print_json
from rtsim.errors import InputError, RtsimError
from rtsim.options.brackets import split
from rtsim.process.cores import cores
from rtsim.record.audit import refuse_audit
from rtsim.record.explanations import Cause, ReplicaFit
from rtsim.record.provenance import comparison
from rtsim.record.run import load_run
from rtsim.record.unknown_episode import unknown_episode

_ROWS, _MOST_DIVERGENCES = 40, 5
_COLUMNS = ("episode", "kind", "actor", "start_s", "cause", "preventable", "last_safe_s")


def run_explain(
    folder: Path,
    wanted: list[str],
    gates: list[str],
    exhaustive: bool,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Find, store and print the cause and the last safe stop of each harm in a run."""
    check_jobs(jobs)
    refuse_audit(folder.expanduser(), "explained")
    run = load_run(folder)
    known = run.episodes["episode"].to_list()
    if not known:
        raise InputError(f"{folder} has no finished episode to explain")
    names = set(wanted or known)
    for name in sorted(names - set(known)):
        raise unknown_episode(name, known)
    chosen = pl.col("harm") & pl.col("episode").is_in(names)
    harmed = run.events.filter(chosen)["episode"].unique(maintain_order=True).to_list()
    named = [gate for text in gates for gate in split(text, ",")]
    problems: dict[str, list[str]] = {}
    unchecked, replicas = 0, dict[str, ReplicaFit]()
    try:
        with interruptible(), Bar("explaining", len(harmed)) as bar:
            for name, found in explain_run(run.path, harmed, jobs or cores(), exhaustive, named):
                if found.problem:
                    problems.setdefault(found.problem, []).append(name)
                unchecked += found.unchecked
                replicas |= {name: found.replica} if found.replica else {}
                bar.advance()
    except OSError as error:
        raise RtsimError(f"could not write to {folder}: {error.strerror or error}") from None
    run = load_run(folder)
    harms = run.events.filter(chosen).select(_COLUMNS)
    causes = {cause: int((harms["cause"] == cause).sum()) for cause in get_args(Cause)}
    cautions = _of_replicas([*replicas.values()]) + _cautions(problems, run.info)
    if unchecked:
        cautions.append(
            f"In {unchecked} of the episodes, what could not be worked out again is shown as the "
            "run had it stored. That is not known to be your own finding, and is unchecked."
        )
    page = refresh_page(run, wanted) if harmed else None
    if as_json:
        about = {"run": str(folder), "causes": causes, "cautions": cautions}
        print_json(about | {"harms": harms.to_dicts(), "replicas": msgspec.to_builtins(replicas)})
        return
    console = Console(highlight=False)
    if harms.is_empty():
        console.print("There was no harm to explain.")
        return
    table = Table("episode", "harm", "at", "cause", "last safe stop", box=None, pad_edge=False)
    for row in harms.head(_ROWS).iter_rows(named=True):
        what, at = f"{row['kind']}: {row['actor']}", f"{row['start_s']:.3f} s"
        table.add_row(plain(row["episode"]), plain(what), at, row["cause"], _last_safe(row))
    console.print(table)
    lines = [f"... and {len(harms) - _ROWS} more"] * (len(harms) > _ROWS)
    counted = ", ".join(f"{count} {cause}" for cause, count in causes.items() if count)
    lines += ["", f"Causes: {counted}.", *_stops(harms), *cautions]
    lines.append(
        f"They are in {run.path / 'events.parquet'}, and {page or 'rtsim report'} shows them."
    )
    console.print(plain("\n".join(lines)), soft_wrap=True)


def _of_replicas(fits: list[ReplicaFit]) -> list[str]:
    if not fits:
        return []
    error_m, lag_s = max(fit.error_m for fit in fits), max(fit.lag_s for fit in fits)
    lag = f"a lag of up to {lag_s * 1e3:g} ms" if lag_s else "no lag"
    lines = [
        "Stops and reruns were tried on the real arm's simulated replica, which follows its "
        f"commands with {lag}. Given the recorded inputs, it kept within {error_m * 1e3:.1f} mm of "
        "the arm."
    ]
    if withheld := sum(fit.withheld for fit in fits):
        lines.append(
            f"For {withheld} of the harms the replica's answers are withheld, since it did not "
            f"reproduce the harm, or strayed by over {MOST_ERROR_M * 1e3:g} mm."
        )
    return lines


def _cautions(problems: dict[str, list[str]], info: dict[str, Any]) -> list[str]:
    lines, parted = [], []
    for text, names in problems.items():
        if text.startswith(NO_REPLAY):
            parted += [f"In {name}, {text}." for name in names]
        else:
            lines.append(f"In {len(names)} of the episodes, {text}.")
    if len(parted) > _MOST_DIVERGENCES:
        lines.append(f"{len(parted)} episodes do not replay; rtsim replay --verify lists them.")
    return [*lines, *sorted(parted)[:_MOST_DIVERGENCES], comparison(info)] if parted else lines


def _last_safe(row: dict[str, Any]) -> str:
    if row["preventable"]:
        lead_ms = (row["start_s"] - row["last_safe_s"]) * 1e3
        return f"{no_later(row['last_safe_s']):.3f} s, {lead_ms:,.0f} ms before"
    return "unknown" if row["preventable"] is None else "none would have helped"


def _stops(harms: pl.DataFrame) -> list[str]:
    judged = harms.drop_nulls("preventable")
    if judged.is_empty():
        return []
    leads_s = (judged["start_s"] - judged["last_safe_s"]).drop_nulls()
    text = f"A stop would have prevented {len(leads_s)} of {len(judged)}"
    if leads_s.is_empty():
        return [f"{text}."]
    lead_ms = 1e3 * statistics.median(leads_s)
    return [f"{text}; the last chance was a median of {lead_ms:,.0f} ms before."]
