"""Running an episode again from its journal, with no planner or gate."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rtsim.episode.entries import Applied, Checkpoint
from rtsim.episode.episode import Episode
from rtsim.record.folder import journal_path, locate
from rtsim.record.journal import Journal, read_journal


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
        return Verification(name, digest, replayed)
    again = {entry for entry in episode.entries if isinstance(entry, Checkpoint)}
    parted = (e.tick for e in journal.entries if isinstance(e, Checkpoint) and e not in again)
    tick = next(parted, journal.result.ticks)
    return Verification(name, digest, replayed, f"it differs by {tick / journal.tick_hz:g} s")
