"""An episode in this process, with live gates and with a planner's recorded actions."""

from collections.abc import Sequence
from typing import NamedTuple

from rtsim.action import WAIT
from rtsim.episode.episode import Episode, Snapshot
from rtsim.episode.inputs import Act, Mark
from rtsim.episode.journal_entries import Decision, Entry
from rtsim.episode.spec import EpisodeSpec
from rtsim.errors import RtsimError
from rtsim.loop.clock import VirtualClock
from rtsim.loop.gate_monitor import Monitor
from rtsim.loop.polled_peer import Answering
from rtsim.plugins.faults import crash
from rtsim.plugins.protocol import VERSION, Request
from rtsim.units import NEVER, to_ticks
from rtsim.world import World


class Task(NamedTuple):
    """A scenario and seed with nobody near, and what the planner did there with no gate."""

    spec: EpisodeSpec
    acts: tuple[Act, ...]


class DriverSnapshot(NamedTuple):
    """An `EpisodeDriver`'s state at one tick, without the gates' own."""

    tick: int
    episode: Snapshot
    monitors: list[Monitor]
    played: int
    answer: tuple[int, Act] | None


class EpisodeDriver:
    """A driver that serves an episode as the loop does on the virtual clock."""

    def __init__(
        self,
        spec: EpisodeSpec,
        acts: Sequence[Act],
        gates: Sequence[Answering],
        world: World | None,
    ) -> None:
        self.episode = episode = Episode(spec, world)
        self.monitors = [Monitor(n, episode, VirtualClock(), gate) for n, gate in enumerate(gates)]
        self._acts, self._gates = acts, gates
        self._played = self._read = 0
        self._answer: tuple[int, Act] | None = None
        self._reset_gates()

    @property
    def over(self) -> bool:
        """Whether the episode has ended, or the planner's actions have."""
        return self.episode.done or self._played > len(self._acts)

    @property
    def halted_for_good(self) -> bool:
        """Whether every gate has hung, and a lease has lapsed."""
        hung = all(monitor.next_tick == NEVER for monitor in self.monitors)
        return hung and self.episode.permit is None

    def serve(self) -> None:
        """Do all that is due on this tick."""
        episode = self.episode
        self._deliver()
        while episode.wants_decision:
            self._take_back()
            episode.observe()
            episode.apply(Mark("planning"))
            act = self._acts[self._played] if self._played < len(self._acts) else Act(WAIT)
            self._played += 1
            held_s = 0.0 if episode.spec.planner.stream else act.planner_s
            self._answer = episode.tick + to_ticks(held_s, episode.world.tick_hz), act
            self._deliver()

    def advance(self, limit: int) -> list[Entry]:
        """Step until something is due, by at most `limit` ticks. Returns the new entries."""
        episode = self.episode
        due = min((monitor.next_tick for monitor in self.monitors), default=NEVER)
        if self._answer:
            due = min(due, self._answer[0])
        episode.advance(max(1, min(limit, due - episode.tick)))
        self._take_back()
        entries, episode.entries, self._read = episode.entries, [], 0
        return entries

    def checkpoint(self) -> DriverSnapshot:
        self._take_back()
        monitors = [monitor.copy() for monitor in self.monitors]
        snapshot = self.episode.snapshot()
        return DriverSnapshot(self.episode.tick, snapshot, monitors, self._played, self._answer)

    def restore(self, checkpoint: DriverSnapshot) -> None:
        """Go back to a snapshot. A gate's own state cannot be kept, so each starts afresh."""
        self.episode.restore(checkpoint.episode)
        self.monitors = [monitor.copy() for monitor in checkpoint.monitors]
        self._played, self._answer, self._read = checkpoint.played, checkpoint.answer, 0
        self._reset_gates()

    def _take_back(self) -> None:
        """An action that a gate held up is tried again, as is an early answer that it spoilt."""
        entries = self.episode.entries
        ended = (entry for entry in entries[self._read :] if isinstance(entry, Decision))
        self._played -= sum(bool(each.result == "timeout" or each.overtaken) for each in ended)
        self._read = len(entries)

    def _deliver(self) -> None:
        if self._answer and self._answer[0] <= self.episode.tick:
            self.episode.apply(self._answer[1])
            self._answer = None
        for monitor in self.monitors:
            monitor.serve()

    def _reset_gates(self) -> None:
        spec = self.episode.spec
        for gate, gate_spec in zip(self._gates, spec.gates, strict=True):
            reply = gate.answer(
                Request(VERSION, 0, "reset", gate_spec.deadline_s, episode=spec.info)
            )
            if reply and reply.outage:
                raise RtsimError(
                    f"the service behind {gate_spec.label} failed: {reply.outage.message}"
                )
            if problem := reply.failure if reply else f"no reply within {gate_spec.deadline_s:g} s":
                reason = f"the gate {gate_spec.label} failed in `reset`: {problem}"
                self.episode.apply(crash("gate", reason))
