"""Running an episode again from its journal, with no planner or gate."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from rtsim.episode.entries import Applied, Checkpoint, Decision, Entry, Event
from rtsim.episode.episode import Episode
from rtsim.record.folder import journal_path, locate
from rtsim.record.journal import Journal, read_journal
from rtsim.wire.codec import decode, encode


@dataclass(frozen=True)
class Verification:
    episode: str
    recorded: str | None
    replayed: str | None = None
    problem: str | None = None

    @property
    def matches(self) -> bool:
        return self.problem is None


def replay(episode: Episode, journal: Journal, stride: int = 1 << 30) -> Iterator[None]:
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
    bare = [replace(e, act=None) if isinstance(e, Decision) else e for e in kept]
    return decode(encode(bare), list[Entry])


def verify(run: Path, name: str, digest: str) -> Verification:
    """Replay one episode, and compare with the `digest` that its table row has."""
    path = journal_path(run, name)
    if not path.exists() or (journal := read_journal(path)) is None:
        return Verification(name, digest, problem="its journal is missing or cut short")
    episode = Episode(locate(run, journal.spec))
    for _ in replay(episode, journal):
        episode.poses.clear()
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
