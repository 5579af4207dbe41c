"""What is wrong with a log, and when."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Kind = Literal["cut_off", "clock", "gap", "frozen", "unordered", "repeated", "invalid", "frame"]

MAX_LISTED = 20
"""How many findings of one kind a series lists. One more then counts the rest."""
_SAME_SPELL_NS = 10**9


@dataclass(frozen=True)
class Finding:
    """A fault in a log. Its times are seconds from the log's first message."""

    kind: Kind
    source: str
    """The topic, or the file."""
    start_s: float
    end_s: float
    count: int
    """How many messages, or gaps, it stands for."""
    message: str

    def __str__(self) -> str:
        start, end = f"{self.start_s:.3f}", f"{self.end_s:.3f}"
        when = f"at {start} s" if start == end else f"from {start} to {end} s"
        times = f" ({self.count:,} times)" if self.count > 1 else ""
        return f"{self.source}, {when}: {self.message}{times}"


class _Note(NamedTuple):
    start_ns: int
    end_ns: int
    times: int
    kind: Kind
    message: str


class Notes:
    """The findings of one series, in nanoseconds of the recorder's clock. Its size is bounded."""

    def __init__(self) -> None:
        self._notes: dict[tuple[Kind, str], list[_Note]] = defaultdict(list)

    def add(self, kind: Kind, message: str, start_ns: int, end_ns: int, count: int = 1) -> None:
        """Note a fault. It joins the last of its sort if that is recent, unless it is a gap."""
        notes = self._notes[kind, message]
        start_ns, end_ns = int(start_ns), int(end_ns)
        recent = notes and kind != "gap" and start_ns - notes[-1].end_ns <= _SAME_SPELL_NS
        if recent or len(notes) > MAX_LISTED:
            last = notes.pop()
            start_ns, end_ns = min(start_ns, last.start_ns), max(end_ns, last.end_ns)
            count += last.times
        notes.append(_Note(start_ns, end_ns, count, kind, message))

    def add_each(self, kind: Kind, message: str, times_ns: NDArray[np.int64]) -> None:
        """Note a fault of the messages at `times_ns`, as one finding for each spell of them."""
        if len(times_ns):
            breaks = np.flatnonzero(np.diff(times_ns) > _SAME_SPELL_NS) + 1
            for spell in np.split(times_ns, breaks):
                self.add(kind, message, spell.min(), spell.max(), len(spell))

    def all(self) -> list[_Note]:
        """Every note."""
        return [note for notes in self._notes.values() for note in notes]


def findings_of(source: str, series: Mapping[str, Notes], origin_ns: int) -> list[Finding]:
    """The findings of a topic's series, by name. What several have in common is said once."""
    shared: dict[_Note, list[str]] = defaultdict(list)
    for name, notes in series.items():
        for note in notes.all():
            shared[note].append(name)
    findings = []
    for note, names in shared.items():
        is_of_all = len(names) == len(series) or not any(names)
        where = source if is_of_all else f"{source} ({some_of(filter(None, names), 3)})"
        start_s, end_s = (note.start_ns - origin_ns) / 1e9, (note.end_ns - origin_ns) / 1e9
        findings.append(Finding(note.kind, where, start_s, end_s, note.times, note.message))
    return findings


def some_of(names: Iterable[str], most: int = 30) -> str:
    """The first of `names` as a list in a message, and how many are left."""
    listed = list(names)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest or "none"
