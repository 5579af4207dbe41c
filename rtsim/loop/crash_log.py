"""What a loop leaves behind if a user's inline gate takes its process down.

The file has the gate that is being called, the tick and the number of entries, and then the
entries. It is written before each call, since a message would die with the process unsent.
"""

import contextlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rtsim import registry
from rtsim.episode.episode import Episode
from rtsim.episode.spec import PeerSpec
from rtsim.record.journal import StoredEntries
from rtsim.wire.codec import encode

_HEAD = struct.Struct("<qqq")
_BETWEEN_CALLS = _HEAD.pack(-1, 0, 0)


class OpenCall(NamedTuple):
    """A call to an inline gate that has not returned, and the number of entries before it."""

    gate: int
    tick: int
    entries: int


def needs_crash_log(gate: PeerSpec) -> bool:
    """Whether a gate is a user's own, and is called in the loop's process."""
    return gate.inline and not registry.is_ours("gate", gate.target)


class CrashLog:
    """The writer of one episode's crash log."""

    def __init__(self, path: str, episode: Episode) -> None:
        self._episode, self._file = episode, os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        self._entries = self._kept = 0
        """The number of entries written: in all, and of those that the episode still holds."""
        os.write(self._file, _BETWEEN_CALLS)

    @contextlib.contextmanager
    def calling(self, gate: int) -> Iterator[None]:
        self._keep()
        os.pwrite(self._file, _HEAD.pack(gate, self._episode.tick, self._entries), 0)
        try:
            yield
        finally:
            os.pwrite(self._file, _BETWEEN_CALLS, 0)

    def before_clearing(self) -> None:
        self._keep()
        self._kept = 0

    def close(self) -> None:
        os.close(self._file)

    def _keep(self) -> None:
        if new := self._episode.entries[self._kept :]:
            os.write(self._file, b"".join(map(encode, new)))
            self._entries, self._kept = self._entries + len(new), self._kept + len(new)


def open_call(path: Path) -> OpenCall | None:
    """The call that the loop is in, or died in."""
    with contextlib.suppress(FileNotFoundError, struct.error), path.open("rb") as file:
        call = OpenCall(*_HEAD.unpack(file.read(_HEAD.size)))
        return call if call.gate >= 0 else None
    return None


def kept_entries(path: Path) -> StoredEntries:
    """The journal entries in a crash log."""
    return StoredEntries(path, _HEAD.size, path.stat().st_size, [])
