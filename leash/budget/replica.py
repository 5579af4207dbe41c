"""A budget for a real arm, which is found on its simulated replica. Nothing here reaches an arm."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from analysis.budget.replica import Replica
from analysis.budget.result import GateResponse, measure_response
from analysis.cells import BROKEN
from leash.budget.gate_chain import Chain
from leash.explain.replica_check import MOST_ERROR_M, follow
from leash.explain.rewind import Rewinder
from rtsim.arm.real.spec import ArmSpec
from rtsim.campaign.resuming import stored_options, unvouched
from rtsim.errors import InputError
from rtsim.options.arm import SIMULATED
from rtsim.options.plugin import parse_chain
from rtsim.options.replica import is_replica, parse_replica, replica_of
from rtsim.record.folder import journal_path
from rtsim.record.journal import Journal, read_journal
from rtsim.record.run import Run, load_run
from rtsim.record.seals import own_entries

CHECKED_EPISODES = 3
"""The longest episodes of a run, against which its replica is fitted and checked."""

_INHERITED = ("suite", "scenario", "gate")


@dataclass(frozen=True)
class ArmUnderStudy:
    """The replica that a budget is for, and the real arm's run that it was made from, if any."""

    replica: Replica
    run: Run | None = None
    camera_s: float = 0.0
    """The age that the frames of that run's camera reached."""

    def response(self, gate: str, chain: Chain) -> GateResponse | None:
        """The delayed gates' times in that run, if it called every one of them."""
        if self.run is None:
            return None
        named = zip(parse_chain(gate), chain.members, strict=True)
        names = [spec.name for spec, member in named if member.varied]
        calls = self.run.scan_gates().filter(*[pl.col("stage") == "control"] * chain.controls)
        called = all(measure_response(calls, [name]) for name in names)
        return measure_response(calls, names) if called else None


def with_replica(
    request: dict[str, list[str]],
) -> tuple[dict[str, list[str]], ArmUnderStudy | None]:
    """The options with a replica in the place of any real arm, and with what `--run` supplies."""
    arms = request.get("arm", [SIMULATED])
    if "run" in request:
        if "arm" in request:
            raise InputError("--run names its own arm; leave out --arm")
        return _from_run(request, load_run(Path(request["run"][0]).expanduser()))
    if arms == [SIMULATED]:
        return request, None
    if len(arms) > 1:
        raise InputError(f"--arm takes one value, not {len(arms)}")
    label = arms[0] if is_replica(arms[0]) else replica_of(arms[0])
    return request | {"arm": [label]}, ArmUnderStudy(_described(label))


def _from_run(
    request: dict[str, list[str]], run: Run
) -> tuple[dict[str, list[str]], ArmUnderStudy]:
    whole = run.episodes.filter(~BROKEN, pl.col("digest").is_not_null())
    longest = whole.sort("ticks", descending=True, maintain_order=True)["episode"]
    found = (read_journal(journal_path(run.path, name)) for name in longest[:CHECKED_EPISODES])
    journals = [journal for journal in found if journal and journal.spec.arm]
    if not journals or (arm := journals[0].spec.arm) is None:
        raise InputError(
            f"{run.path} has no whole episode on a real arm; leave out --run, or give --arm"
        )
    request = _inherited(run, request) | request
    fits = [] if arm.shadow else [_fit(run, journal) for journal in journals]
    lag_s = max((lag_s for lag_s, _ in fits), default=0.0)
    error_m = max((error_m for _, error_m in fits), default=None)
    _refuse_other_arm(label := replica_of(arm.label, lag_s), arm)
    camera = journals[0].spec.camera
    replica = _described(label, run.path.resolve().name, error_m)
    return request | {"arm": [label]}, ArmUnderStudy(
        replica, run, camera.oldest_s if camera else 0.0
    )


def _inherited(run: Run, request: dict[str, list[str]]) -> dict[str, list[str]]:
    """The run's scenarios and gate. Any that leads outside rtsim must be this user's, or named."""
    stored = stored_options(run.path, run.info, "settings")
    stored["gate"] = [gate for gate in stored.get("gate", []) if gate != "none"]
    options = {name: stored[name] for name in _INHERITED if stored.get(name)}
    if "settings" not in own_entries(run.path, run.info) and (
        again := " ".join(unvouched(options | request, request))
    ):
        raise InputError(
            f"{run.path} is someone else's, was edited, or is of an earlier release, and it names "
            f"code, files or addresses. If you trust them, give them again: {again}"
        )
    return options


def _fit(run: Run, journal: Journal) -> tuple[float, float]:
    """The lag of the arm in one episode, and how far its replica strays over the whole of that."""
    rewinder, name = Rewinder(run.path, journal), journal.spec.id
    if not (rewinder.faithful and rewinder.replica):
        raise InputError(f"{name} does not replay, so no replica can be checked against it")
    if (error_m := next(follow(rewinder, 0, [journal.result.ticks])).error_m) > MOST_ERROR_M:
        raise InputError(
            f"the arm's replica strays {error_m * 1e3:.0f} mm from the real arm's path in {name}, "
            f"and the limit is {MOST_ERROR_M * 1e3:g} mm, so its budget would not be the arm's"
        )
    return rewinder.replica.spec.lag_s, error_m


def _refuse_other_arm(label: str, recorded: ArmSpec) -> None:
    arm = parse_replica(label).arm
    if any(getattr(arm, n) != getattr(recorded, n) for n in ("rating", "cycle_s", "speed_share")):
        raise InputError(
            f"{recorded.label} had another speed cap, other limits or another cycle in that run "
            "than it has now; give --arm in place of --run"
        )


def _described(label: str, run: str | None = None, error_m: float | None = None) -> Replica:
    spec = parse_replica(label)
    cycle_s = spec.arm.cycle_s
    lag_s = round(round(spec.lag_s / cycle_s) * cycle_s, 6)
    return Replica(label, spec.arm.driver, spec.arm.speed_share, cycle_s, lag_s, run, error_m)
