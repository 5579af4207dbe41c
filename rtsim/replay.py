"""Running an episode again from its journal, with no planner or gate."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from rtsim import registry
from rtsim.arm.real.samples import Tape
from rtsim.episode.entries import Applied, Checkpoint, Decision, Entry, Event
from rtsim.episode.episode import Episode
from rtsim.errors import RtsimError
from rtsim.record.folder import journal_path, locate
from rtsim.record.journal import Journal, read_journal
from rtsim.units import NEVER
from rtsim.wire.codec import decode, encode
from rtsim.world import OUT_OF_REACH


@dataclass(frozen=True)
class Verification:
    episode: str
    recorded: str | None
    replayed: str | None = None
    problem: str | None = None

    @property
    def matches(self) -> bool:
        return self.problem is None


def reopen(run: Path, journal: Journal) -> Episode:
    """A journal's episode at tick 0. A real arm's is fed the samples that were recorded."""
    spec = locate(run, journal.spec)
    if spec.arm is None:
        return Episode(spec)
    suite, tape = registry.load("world", spec.scenario.world), Tape(journal.entries)
    if len(tape.samples) != journal.result.ticks + 1:
        raise RtsimError(
            f"{spec.id} has {len(tape.samples) - 1} of the arm's samples, not one a tick"
        )
    world = suite.build_around(spec.scenario, spec.difficulty, spec.seed, spec.arm, tape)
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


def _findings(entries: list[Entry]) -> list[Entry]:
    """As a journal gives them back, but for the actions, which may hold a NaN that was refused."""
    kept = (e for e in entries if isinstance(e, Event | Decision))
    bare = [_bare(e) if isinstance(e, Decision) else e for e in kept]
    return decode(encode(bare), list[Entry])


def _bare(decision: Decision) -> Decision:
    # Older journals say `done` of a chunk that was out of reach. It moved just the same.
    result = "done" if decision.result == OUT_OF_REACH else decision.result
    return replace(decision, act=None, result=result)


def verify(run: Path, name: str, digest: str) -> Verification:
    """Replay one episode, and compare with the `digest` that its table row has."""
    if (journal := read_journal(journal_path(run, name))) is None:
        return Verification(name, digest, problem="its journal is missing or cut short")
    try:
        episode = reopen(run, journal)
        for _ in replay(episode, journal):
            episode.poses.clear()
    except (RtsimError, ArithmeticError) as error:
        if journal.spec.arm is None:
            raise
        return Verification(name, digest, problem=f"its samples do not replay: {error}")
    replayed = episode.result().digest if episode.done else None
    if replayed == digest == journal.result.digest:
        # The digest leaves out phases and the outcome, on which the tables' figures rest too.
        same = _findings(episode.entries) == _findings(journal.entries)
        if same and episode.result().outcome == journal.result.outcome:
            return Verification(name, digest, replayed)
        return Verification(name, digest, replayed, "its events, decisions or outcome differ")
    again = {entry for entry in episode.entries if isinstance(entry, Checkpoint)}
    parted = (e.tick for e in journal.entries if isinstance(e, Checkpoint) and e not in again)
    tick = next(parted, journal.result.ticks)
    return Verification(name, digest, replayed, f"it differs by {tick / journal.tick_hz:g} s")
