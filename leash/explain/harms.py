"""`rtsim explain`: each harm's cause and last safe moment."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from leash.explain.causes import early_choices, harms_with_no_latency, prompt_decisions
from leash.explain.last_safe import last_safe_ticks, repeats
from leash.explain.recorded_gates import GateGoneError, RecordedGate, check_named
from leash.explain.replica_check import check_replica
from leash.explain.rewind import Rewinder
from rtsim.campaign.process_pool import each_episode
from rtsim.episode.journal_entries import Decision, Event
from rtsim.errors import InputError, RtsimError
from rtsim.record.explanations import (
    Cause,
    Explained,
    Explanation,
    is_own,
    read_explained,
    sealed,
    write_explained,
)
from rtsim.record.folder import RunFolder, journal_path, journal_paths
from rtsim.record.journal import Journal, read_journal
from rtsim.record.provenance import other_version
from rtsim.record.run import load_run
from rtsim.record.tables import write_tables
from rtsim.replay import verify
from rtsim.world import Hazard

NO_REPLAY = "the record does not replay"
"""How a problem begins that may lie with the machine."""

_OF_THE_RECORD: tuple[Cause, ...] = ("waiting", "early")
"""The causes for which nothing is tried, and so no replica is needed."""


def explain_run(
    run: Path,
    episodes: Sequence[str],
    jobs: int,
    exhaustive: bool = False,
    gates: Sequence[str] = (),
) -> Iterator[tuple[str, Explained]]:
    """Yield each episode as it is stored. However it ends, the tables get what was found."""
    check_named(run, gates)
    if not episodes:
        return
    with contextlib.closing(RunFolder(run)) as folder:
        folder.lock()
        # The tables are made afresh from the journals, and would lose an episode that has none.
        whole = {journal.spec.id for journal in map(read_journal, journal_paths(run)) if journal}
        if lost := sorted(set(load_run(run).episodes["episode"]) - whole):
            raise _no_journal(lost[0])
        try:
            work = functools.partial(explain_episode, run, exhaustive=exhaustive, gates=gates)
            for episode, explained in each_episode(work, episodes, jobs):
                write_explained(run, episode, explained)
                yield episode, explained
        finally:
            write_tables(run)


def explain_episode(
    run: Path, episode: str, *, exhaustive: bool = False, gates: Sequence[str] = ()
) -> Explained:
    """The cause and last safe moment of each harm in an episode, reusing what this user found.

    `gates` are those that the user has named, which are rerun whoever made the run.
    """
    if (journal := read_journal(journal_path(run, episode))) is None:
        raise _no_journal(episode)
    earlier = read_explained(run, journal)
    own = earlier is not None and is_own(earlier, journal)
    if earlier and own and not earlier.problem and earlier.exhaustive >= exhaustive:
        return earlier
    exhaustive = exhaustive or bool(earlier and earlier.exhaustive)
    events = [e for e in journal.outline if isinstance(e, Event) and e.hazard.harm]
    events.sort(key=lambda event: event.hazard.start_s)
    spec, digest = journal.spec, journal.result.digest
    problem: str | None = None
    try:
        if digest is None:
            problem = "the run broke before the record was whole"
        elif spec.arm and spec.arm.shadow:
            problem = "the arm was only shadowed, so no stop or other action would have moved it"
        elif reason := other_version(spec.scenario.world, spec.suite_version):
            problem = f"the record cannot be replayed: {reason}"
        elif not (rewinder := Rewinder(run, journal)).faithful:
            problem = f"{NO_REPLAY}: {verify(run, episode, digest).problem}"
    except (RtsimError, ArithmeticError, OSError) as error:
        problem = f"the record cannot be replayed: {error}"
    if problem:
        found = [_explanation(e, "waiting" if e.passive else "unknown") for e in events]
        # What was found when it could be replayed is not thrown away.
        kept = earlier or Explained(digest, tuple(found), exhaustive)
        unchecked = not own and kept.harms != tuple(found)
        return sealed(replace(kept, problem=problem, unchecked=unchecked), journal)
    causes, problem = _causes(run, rewinder, journal, events, gates)
    found = []
    harmful = [e.hazard for e in journal.outline if isinstance(e, Event) and e.hazard.harmful]
    ticks = last_safe_ticks(rewinder, [event.hazard for event in events], harmful, exhaustive)
    stored = {(h.kind, h.actor, h.start_s): h.cause for h in earlier.harms} if earlier else {}
    fit, supported = check_replica(rewinder, events, ticks)
    for event, cause, tick, sound in zip(events, causes, ticks, supported, strict=True):
        if not sound:
            found.append(_explanation(event, cause if cause in _OF_THE_RECORD else "unknown"))
            continue
        last_safe_s = None if tick is None else tick / journal.tick_hz
        if cause == "meanwhile" and (tick is None or tick < event.during.tick):
            cause = "waiting"  # no stop in the fast planner's action would have spared it
        if cause == "unknown":
            cause = stored.get((event.hazard.kind, event.hazard.actor, event.hazard.start_s), cause)
        found.append(_explanation(event, cause, tick is not None, last_safe_s))
    unchecked = not own and any(
        cause == "unknown" != harm.cause for cause, harm in zip(causes, found, strict=True)
    )
    if not unchecked and all(harm.cause != "unknown" for harm in found):
        problem = None
    return sealed(
        Explained(digest, tuple(found), exhaustive, problem, unchecked, replica=fit), journal
    )


def _no_journal(episode: str) -> InputError:
    return InputError(f"the journal of {episode} is missing or cut short; use --resume")


def _causes(
    run: Path, rewinder: Rewinder, journal: Journal, events: list[Event], named: Sequence[str]
) -> tuple[list[Cause], str | None]:
    decisions = {e.number: e for e in journal.outline if isinstance(e, Decision)}
    spec, prompt, problem = journal.spec, prompt_decisions(journal), None
    causes: list[Cause] = []
    early = early_choices(journal)
    with contextlib.ExitStack() as exits:

        @functools.cache
        def gates() -> dict[int, RecordedGate]:
            return {n: RecordedGate(run, spec.gates[n], named, exits) for n in spec.monitors}

        @functools.cache
        def recurring(number: int) -> list[Hazard]:
            return harms_with_no_latency(rewinder, decisions[number], gates())

        for event in events:
            number = event.during.decision
            cause: Cause = "unknown"
            if event.passive:
                cause = "waiting"
            elif event.during.phase == "meanwhile":
                cause = "meanwhile"
            elif number in early:
                cause = "early"
            elif number in prompt:
                cause = "decision"
            elif problem is None:
                try:
                    again = any(repeats(found, event.hazard) for found in recurring(number))
                    cause = "decision" if again else "stale"
                except GateGoneError as error:
                    problem = str(error)
            causes.append(cause)
    return causes, problem


def _explanation(
    event: Event, cause: Cause, preventable: bool | None = None, last_safe_s: float | None = None
) -> Explanation:
    hazard = event.hazard
    return Explanation(hazard.kind, hazard.actor, hazard.start_s, cause, preventable, last_safe_s)
