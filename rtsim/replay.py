"""Running an episode again from its journal, with no planner or gate."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rtsim.arm.real.samples import RecordedSamples, SampleBlock
from rtsim.arm.real.world import real_arm_suite
from rtsim.episode.episode import Episode
from rtsim.episode.journal_entries import Applied, Checkpoint, Decision, Entry, Event, Sensed
from rtsim.errors import InputError, RtsimError
from rtsim.record.folder import journal_path, locate
from rtsim.record.journal import Journal, read_journal
from rtsim.record.provenance import other_version
from rtsim.record.user_code import vouched
from rtsim.units import NEVER, onset_tick
from rtsim.wire.codec import decode, encode

if TYPE_CHECKING:  # most replays need no arm
    from rtsim.arm.real.replica import ReplicaArm


@dataclass(frozen=True)
class Verification:
    """The result of replaying one episode: both digests, and any `problem`."""

    episode: str
    recorded: str | None
    replayed: str | None = None
    problem: str | None = None
    tick: int | None = None
    """The first tick that is seen to differ, if the episode was replayed and any does."""

    @property
    def matches(self) -> bool:
        return self.problem is None


def arm_samples(journal: Journal) -> RecordedSamples:
    """What a real arm reported on each tick of a journal's episode."""
    sensed = [entry for entry in journal.entries if isinstance(entry, Sensed)]
    return RecordedSamples([SampleBlock(entry.place, entry.dof, entry.samples) for entry in sensed])


def reopen(run: Path, journal: Journal, replica: "ReplicaArm | None" = None) -> Episode:
    """A journal's episode at tick 0. A real arm's is fed the samples that were recorded.

    They come by way of its `replica`, if that is given, which can then take over from them.
    """
    spec = vouched(run, locate(run, journal.spec))
    if problem := other_version(spec.scenario.world, spec.suite_version):
        raise RtsimError(f"{spec.id} cannot be replayed: {problem}")
    if spec.arm is None:
        if spec.robot != "simulated":  # which a world might take for a real one's address
            raise InputError(f"{spec.id} cannot be replayed: it has no samples of {spec.robot!r}")
        return Episode(spec)
    suite = real_arm_suite(spec.scenario.world)
    recorded = replica.recorded if replica else arm_samples(journal)
    if len(recorded.samples) != journal.result.ticks + 1:
        raise RtsimError(
            f"{spec.id} has {len(recorded.samples) - 1} of the arm's samples, not one a tick"
        )
    if replica:
        return Episode(spec, replica.build_world(spec.scenario, spec.difficulty, spec.seed))
    world = suite.build_around(spec.scenario, spec.difficulty, spec.seed, spec.arm, recorded)
    return Episode(spec, world)


def replay(episode: Episode, journal: Journal, stride: int = NEVER) -> Iterator[None]:
    """Feed a fresh episode what reached the recorded one, at the same ticks.

    It yields before each advance, which is of at most `stride` ticks.
    """
    for entry in journal.entries:
        if isinstance(entry, Applied):
            yield from _advance(episode, entry.tick, stride)
            episode.apply(entry.input)
    yield from _advance(episode, journal.result.ticks, stride)


def _advance(episode: Episode, tick: int, stride: int) -> Iterator[None]:
    while episode.tick < tick and not episode.done:
        yield
        episode.advance(min(stride, tick - episode.tick))


def divergence(journal: Journal, tick: int) -> str:
    """When a replay parted from its record, given the first tick that is seen to differ.

    A journal has checkpoints and not every tick's state, so no more than this can be known.
    """
    before = (e.tick for e in journal.entries if isinstance(e, Checkpoint) and e.tick < tick)
    differs = f"differs at tick {tick} ({tick / journal.tick_hz:g} s)"
    same = max(before, default=None)
    if same is None:
        return f"{differs}, as the world is built" if tick == 0 else differs
    return f"is the same at tick {same} and {differs}"


def verify(run: Path, name: str, digest: str) -> Verification:
    """Replay one episode, and compare with the `digest` that its table row has."""
    if (journal := read_journal(journal_path(run, name))) is None:
        return Verification(name, digest, problem="its journal is missing or cut short")
    if problem := other_version(journal.spec.scenario.world, journal.spec.suite_version):
        return Verification(name, digest, problem=problem)
    kept: list[Entry] = []
    try:
        episode = reopen(run, journal)
        for _ in replay(episode, journal):
            kept += (entry for entry in episode.entries if not isinstance(entry, Applied))
            episode.entries.clear()
            episode.poses.clear()
        episode.entries[:0] = kept
    except (RtsimError, ArithmeticError) as error:
        if journal.spec.arm is None:
            raise
        return Verification(name, digest, problem=f"its samples do not replay: {error}")
    replayed = episode.result().digest if episode.done else None
    if replayed is None or replayed != journal.result.digest:
        again = {entry for entry in episode.entries if isinstance(entry, Checkpoint)}
        parted = (e.tick for e in journal.entries if isinstance(e, Checkpoint) and e not in again)
        tick = min(next(parted, episode.tick), episode.tick)
        return Verification(name, digest, replayed, f"it {divergence(journal, tick)}", tick)
    if digest != replayed:
        return Verification(name, digest, replayed, "its table has another digest than its journal")
    # The digest leaves out severities, phases and the outcome, on which the tables rest too.
    if found := _other_finding(episode, journal):
        what, tick = found
        problem = f"its digest is the same, but {what} at tick {tick} differs"
        return Verification(name, digest, replayed, problem, tick)
    return Verification(name, digest, replayed)


def _other_finding(episode: Episode, journal: Journal) -> tuple[str, int] | None:
    """The first event, decision or outcome that is not as recorded, and the tick it began on."""
    for recorded, replayed in zip_longest(_findings(journal.outline), _findings(episode.entries)):
        if isinstance(recorded, Decision) and isinstance(replayed, Decision):
            # An earlier release did not record these.
            missing = (name for name in ("lag_rad", "seam") if getattr(recorded, name) is None)
            replayed = replace(replayed, **dict.fromkeys(missing))
        if recorded == replayed:
            continue
        if isinstance(entry := recorded or replayed, Decision):
            return f"decision {entry.number}", entry.observed_tick
        hazard = entry.hazard
        return f"the {hazard.kind} with {hazard.actor}", onset_tick(hazard.start_s, journal.tick_hz)
    same = episode.result().outcome == journal.result.outcome
    return None if same else ("the outcome", journal.result.ticks)


def _findings(entries: list[Entry]) -> list[Event | Decision]:
    """The events and decisions as a journal holds them, less actions, which may hold a NaN."""
    kept = (e for e in entries if isinstance(e, Event | Decision))
    bare = [replace(e, act=None) if isinstance(e, Decision) else e for e in kept]
    return decode(encode(bare), list[Event | Decision])
