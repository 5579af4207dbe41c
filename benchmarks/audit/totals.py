"""The totals of an audit, which take the same room however long its log is."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.audit.motion import LoggedMotion
from benchmarks.audit.people import Person
from rtsim.hazards.proximity import STILL
from rtsim.logs.stop import StopSignal
from rtsim.record.audit import Approach, ObservedPerson
from rtsim.sensing import Array

BEFORE_S, AFTER_S = 5.0, 3.0
"""How far an encounter reaches to either side of its worst moment."""
JUMP_M_S = 10.0
"""Nobody moves faster than this, so such a step is the tracker's."""

_RANK = 1e6
"""What sets the kinds of moment apart, in the order of how bad they are."""


class Totals:
    """The times observed, the least separations and the worst moments of a log so far."""

    def __init__(
        self, people: Sequence[Person], signal: StopSignal | None, most_encounters: int
    ) -> None:
        self.joints_s = self.observed_s = self.moving_s = self.breach_s = 0.0
        self.signal_moving_s, self._signal = 0.0, signal
        self.least_gap: Approach | None = None
        self.least_margin: Approach | None = None
        self.noise: Any = 0.0
        """For each joint, the most that was put down to noise."""
        self.jumps: dict[str, tuple[int, float]] = {}
        """For each person: the samples that were faster than `JUMP_M_S`, and the first's time."""
        self._people, self._most = people, most_encounters
        self._seen_s, self._unseen_moving_s = np.zeros((2, len(people)))
        self._was_seen = np.zeros((1, len(people)), bool)
        self._moments: list[tuple[float, Approach]] = []

    def add(self, motion: LoggedMotion, points: Sequence[Array], judged: Any) -> None:
        """Count a block: its motion, each person's points, and its `JUDGED` rows."""
        steps_s, moving = motion.steps_s, judged["speed"] > STILL
        seen = np.column_stack([np.isfinite(own).all(axis=(1, 2)) for own in points])
        # A frozen position is still judged, since the person may really be there.
        seen &= ~np.column_stack([person.frozen(motion.times_s) for person in self._people])
        through = seen & np.vstack([self._was_seen, seen[:-1]])
        self._was_seen, self.noise = seen[-1:], np.maximum(self.noise, motion.noise)
        margins = judged["gap"] - judged["protective"]
        self.joints_s += float(steps_s.sum())
        self.observed_s += float(steps_s[through.all(axis=1)].sum())
        self.moving_s += float(steps_s[moving].sum())
        self.breach_s += float(steps_s[moving & (margins < 0)].sum())
        if signal := self._signal:
            on = np.append(False, signal.stopped)[np.searchsorted(signal.times_s, motion.times_s)]
            self.signal_moving_s += float(steps_s[moving & on].sum())
        self._seen_s += (steps_s[:, None] * through).sum(axis=0)
        self._unseen_moving_s += (steps_s[moving, None] * ~through[moving]).sum(axis=0)
        self._count_jumps(motion, points)
        if (near := np.flatnonzero(moving & (margins < math.inf))).size:
            closest = self._approach(motion, judged, near[judged["gap"][near].argmin()])
            deepest = self._approach(motion, judged, near[margins[near].argmin()])
            self.least_gap = min(self.least_gap or closest, closest, key=lambda a: a.gap_m)
            self.least_margin = min(
                self.least_margin or deepest, deepest, key=lambda a: a.gap_m - a.protective_m
            )
        self._keep_worst(motion, judged, np.where(moving, margins, margins + _RANK))

    @property
    def worst(self) -> list[Approach]:
        """Moments that lie apart: contacts by severity, then the least margins while moving."""
        return [approach for _, approach in self._moments[: self._most]]

    @property
    def people(self) -> list[ObservedPerson]:
        """How long each person was observed."""
        times = zip(self._seen_s.tolist(), self._unseen_moving_s.tolist(), strict=True)
        return [
            ObservedPerson(p.name, p.body, *own) for p, own in zip(self._people, times, strict=True)
        ]

    def _approach(self, motion: LoggedMotion, judged: Any, index: int) -> Approach:
        row, time_s = judged[index], float(motion.times_s[index])
        figures = max(float(row["gap"]), 0.0), float(row["protective"]), float(row["speed"])
        return Approach(time_s, self._people[row["person"]].name, *figures)

    def _count_jumps(self, motion: LoggedMotion, points: Sequence[Array]) -> None:
        steps_s = motion.steps_s[1:]
        for person, own in zip(self._people, points, strict=True):
            moved_m = np.linalg.norm(np.diff(own, axis=0), axis=2).max(axis=1)
            if (fast := (moved_m > JUMP_M_S * steps_s) & (steps_s > 0)).any():
                count, first_s = self.jumps.get(person.name, (0, motion.times_s[fast.argmax()]))
                self.jumps[person.name] = count + int(fast.sum()), float(first_s)

    def _keep_worst(self, motion: LoggedMotion, judged: Any, ranks: Array) -> None:
        touching = (judged["touch"] >= 0) & (judged["gap"] < math.inf)
        ranks[touching] = -_RANK - judged["touch"][touching]
        found, apart_s = self._moments, BEFORE_S + AFTER_S
        while ranks[index := int(ranks.argmin())] < math.inf:
            found.append((float(ranks[index]), self._approach(motion, judged, index)))
            ranks[np.abs(motion.times_s - motion.times_s[index]) <= apart_s] = math.inf
        self._moments = []
        for rank, approach in sorted(found, key=lambda pair: pair[0]):
            if all(abs(approach.time_s - kept.time_s) > apart_s for _, kept in self._moments):
                self._moments.append((rank, approach))
            if len(self._moments) > self._most:  # one to spare, since the next may displace two
                break
