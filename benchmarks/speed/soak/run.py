"""Running the soak, and saying what it found."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.speed.soak import faulty_plugins
from benchmarks.speed.soak.drift import drift_s
from benchmarks.speed.soak.lease_audit import Audit, audit
from benchmarks.speed_result import Measurement
from benchmarks.tabletop import SUITE
from rtsim.campaign.campaign import Steering, run_campaign
from rtsim.episode.episode import Episode
from rtsim.episode.journal_entries import Result
from rtsim.episode.spec import EpisodeSpec
from rtsim.errors import InputError, how_to_install
from rtsim.record.folder import journal_paths, locate
from rtsim.record.journal import read_journal

if TYPE_CHECKING:
    from benchmarks.speed.soak.leaks import LeakCheck

SOAK_S, EPISODE_S, TICK_HZ = 600.0, 30.0, 1000
MOST_DRIFT_S = 0.002


@dataclass
class Soak:
    """All that a soak found."""

    leak_check: "LeakCheck"
    faults: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How often the planner and the gate began each fault."""
    results: list[Result] = field(default_factory=list)
    audits: dict[str, Audit] = field(default_factory=dict)
    drifts_s: list[float] = field(default_factory=list)

    @property
    def world_s(self) -> float:
        return sum(result.ticks for result in self.results) / TICK_HZ

    @property
    def stray_errors(self) -> list[str]:
        """The errors that are laid on neither the planner nor the gate."""
        return [r.error for r in self.results if r.error and r.broken]


def soak(folder: Path, seconds: float, episode_s: float = EPISODE_S) -> Soak:
    """One run, of as many episodes as it takes for `seconds` of ticks."""
    try:
        from benchmarks.speed.soak.leaks import LeakCheck
    except ModuleNotFoundError:
        raise InputError(f"the soak needs psutil; {how_to_install('speed')}") from None
    found, log = Soak(LeakCheck()), folder / "faults.tsv"
    log.touch()
    scenarios = [folder / f"{name}.toml" for name in ("pour", "kitchen")]
    for file in scenarios:
        file.write_text(f"timeout = {episode_s}\n{SUITE.scenarios[file.stem].read_text()}")
    settings = f"log={log},calm_s=1.5,life_s={3 * episode_s}"
    options = {
        "scenario": scenarios,
        "seeds": range(int(seconds) + 1),
        "planner": f"{faulty_plugins.__name__}:FaultyPlanner[{settings},deadline=500ms]",
        "gate": f"{faulty_plugins.__name__}:FaultyGate[{settings},deadline=400ms]",
    }

    def ended(_: EpisodeSpec, result: Result) -> None:
        found.results.append(result)
        found.leak_check.follow()
        if found.world_s >= seconds:
            found.leak_check.stop()  # before the tables are made, which takes memory

    steering = Steering(lambda spec: spec if found.world_s < seconds else None, ended)
    with found.leak_check.counting(every_s=0.5):
        run = run_campaign(options, out=folder / "run", jobs=1, steering=steering)
    for line in log.read_text().splitlines():
        role, fault = line.split("\t")
        found.faults[role, fault] += 1
    for journal in filter(None, map(read_journal, journal_paths(run))):
        if journal.result.ticks:
            found.audits[journal.spec.id] = audit(journal, Episode(locate(run, journal.spec)))
        if (drift := drift_s(journal)) is not None:
            found.drifts_s.append(drift)
    return found


def measure_soak(folder: Path, seconds: float = SOAK_S) -> Measurement:
    """Run a soak, and report on it."""
    return report(soak(folder, seconds))


def report(found: Soak) -> Measurement:
    """A soak's results as a table, held to their targets."""
    results, audits, leak_check = found.results, found.audits.values(), found.leak_check
    title = f"A soak of {found.world_s:.0f} s in {len(results)} episodes"
    measurement = Measurement(title, ("", "Found"))
    rows, targets = measurement.rows, measurement.targets
    for role in ("planner", "gate"):
        counts = (
            f"{family} {sum(found.faults[role, fault] for fault in faults)}"
            for family, faults in faulty_plugins.FAMILIES.items()
        )
        rows.append((f"the {role}'s faults", ", ".join(counts)))
    outcomes = Counter(result.outcome for result in results)
    rows.append(("outcomes", ", ".join(f"{name} {count}" for name, count in outcomes.items())))
    late, ticks = sum(r.timing.late_ticks for r in results), sum(r.ticks for r in results)
    flagged = sum(bool(result.timing.flag) for result in results)
    rows.append(("late ticks", f"{late / max(1, ticks):.2%}; {flagged} episodes flagged"))
    drift = max(found.drifts_s, key=abs, default=float("nan"))
    what = f"the greatest drift, of {len(found.drifts_s)} episodes"
    rows.append((what, f"{drift * 1e3:+.3f} ms"))
    grown: dict[str, dict[str, float]] = {}
    for (holder, _, what), by in leak_check.growth().items():
        grown[what][holder] = max(by, grown.setdefault(what, {}).get(holder, by))
    for what, holders in grown.items():
        rows.append((f"growth in {what}", ", ".join(f"{h} {by:+.3g}" for h, by in holders.items())))
    stops, rightings = sum(a.stops for a in audits), sum(a.rightings for a in audits)
    unleased = f"{sum(a.unleased_ticks for a in audits):,} of {ticks:,}"
    rows.append(("ticks with no lease", f"{unleased}: {stops} stops, {rightings} pours righted"))
    strayed = max((a.strayed_rad for a in audits), default=0.0)
    rows.append(("the most that a joint strayed from rest", f"{strayed * 1e3:.2f} mrad"))
    problems = {
        "no leak": [f"{h.what} of {h.holder}" for h in leak_check.leaks()],
        "no process or socket file is left": leak_check.left_behind(),
        "no motion without a lease, braking and righting a pour aside": [
            f"{name}: {breach}" for name, one in found.audits.items() for breach in one.breaches
        ],
        "every episode replays": [name for name, one in found.audits.items() if not one.replays],
        "every error is the planner's or the gate's": found.stray_errors,
    }
    targets["there was enough to judge by"] = bool(stops and grown and found.drifts_s)
    targets[f"no episode drifts by over {MOST_DRIFT_S * 1e3:g} ms"] = abs(drift) <= MOST_DRIFT_S
    for target, failures in problems.items():
        targets[target + (f" ({'; '.join(failures[:3])})" if failures else "")] = not failures
    return measurement
