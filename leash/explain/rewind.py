"""A recorded episode that can be put back to any of its ticks, to try something else from there."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rtsim.arm.real.replica import ReplicaArm, fitted_lag_s
from rtsim.arm.real.replica_spec import ReplicaSpec
from rtsim.episode.episode import Episode, Snapshot
from rtsim.episode.inputs import Observe
from rtsim.episode.journal_entries import Applied, Entry
from rtsim.record.journal import InputReader, Journal
from rtsim.replay import arm_samples, reopen
from rtsim.units import NEVER

_CLOSEST_S = 1.0
_SPREAD, _RECENT = 16, 76
"""The most snapshots that are spread over the episode, and that lie near the ticks last sought."""


class _Bookmark(NamedTuple):
    place: int
    observations: int
    snapshot: Snapshot


class Rewinder:
    """An episode that is replayed once, keeping snapshots from which any tick is reached."""

    def __init__(self, run: Path, journal: Journal) -> None:
        self.replica = _replica_of(journal)
        """What stands in for a real arm, once the episode leaves its record."""
        self.episode = episode = reopen(run, journal, self.replica)
        self._inputs, self._observations = InputReader(journal), 0
        inputs = (entry for entry in journal.outline if isinstance(entry, Applied))
        self._observed = [entry.tick for entry in inputs if isinstance(entry.input, Observe)]
        self._closest = max(1, round(_CLOSEST_S * journal.tick_hz))
        self._spread = {-1: self._bookmark()}
        """Bookmarks by their ticks. The first is from before any input."""
        self._recent: dict[int, _Bookmark] = {}
        last = journal.result.ticks
        stride = max(self._closest, last // _SPREAD)
        for tick in range(stride, last, stride):
            self._run(tick)
            self._spread[tick] = self._bookmark()
        self._run(last)
        self.faithful = episode.done and episode.result().digest == journal.result.digest
        """Whether the replay was the recorded episode. On other versions it may not be."""

    def seek(self, tick: int) -> Episode:
        """The episode at `tick`, with all that reached it on that tick."""
        marks = self._spread | self._recent
        at = max(marked for marked in marks if marked <= tick)
        place, self._observations, snapshot = marks[at]
        self._inputs.seek(place)
        self.episode.restore(snapshot)
        # A search goes backwards, so snapshots are left along the last of the way.
        start = max(at, tick - _RECENT * self._closest) // self._closest + 1
        for at in range(start * self._closest, tick + 1, self._closest):
            self._run(at)
            self._recent[at] = self._bookmark()
            if len(self._recent) > _RECENT:
                del self._recent[max(self._recent, key=lambda marked: abs(marked - tick))]
        self._run(tick)
        return self.episode

    def branch(self, tick: int) -> Episode:
        """`seek`, to try something else from there. A real arm's replica takes over."""
        self.seek(tick)
        self._take_over()
        return self.episode

    def play_on(self, tick: int) -> list[Entry]:
        """Go on from a `branch` to `tick` with the recorded inputs, and return the new entries."""
        episode, inputs = self.episode, self._inputs
        while episode.tick < tick and not episode.done:
            episode.advance(min(tick, inputs.next_tick) - episode.tick)
            while inputs.next_tick <= episode.tick:
                episode.apply(inputs.take())
        entries, episode.entries, episode.poses = episode.entries, [], []
        return entries

    def to_observation(self, decision: int, stride: int, lead_in: int) -> Iterator[Episode]:
        """Leave the episode just after a decision's observation, with nothing decided yet.

        Through the last `lead_in` ticks of the way, it is yielded on each multiple of `stride`.
        """
        observed = self._observed[decision]
        start = max(0, observed - lead_in)
        self.seek(start - 1)
        for tick in range(start + -start % stride, observed, stride):
            self._run(tick)
            yield self.episode
        self._run(observed, decision + 1)
        self._take_over()

    def _take_over(self) -> None:
        if self.replica:
            self.replica.take_over()

    def _bookmark(self) -> _Bookmark:
        return _Bookmark(self._inputs.place, self._observations, self.episode.snapshot())

    def _run(self, tick: int, observations: int = NEVER) -> None:
        while self._observations < observations and self._inputs.next_tick <= tick:
            self._advance(self._inputs.next_tick)
            self.episode.apply(given := self._inputs.take())
            self._observations += isinstance(given, Observe)
        self._advance(tick)

    def _advance(self, tick: int) -> None:
        episode = self.episode
        while True:
            episode.entries.clear()
            episode.poses.clear()
            if episode.tick >= tick or episode.done:
                return
            episode.advance(tick - episode.tick)


def _replica_of(journal: Journal) -> ReplicaArm | None:
    if (arm := journal.spec.arm) is None:
        return None
    recorded = arm_samples(journal)
    lag_s = fitted_lag_s(recorded, arm.cycle_s, journal.tick_hz)
    return ReplicaArm(ReplicaSpec(arm, lag_s), recorded)
