"""Reading a journal: msgpack entries, one after another, from a `Header` to a `Result`."""

from dataclasses import dataclass
from pathlib import Path

import msgpack

from rtsim.episode.entries import Entry, Header, Result
from rtsim.episode.spec import EpisodeSpec
from rtsim.errors import InputError
from rtsim.wire.codec import MalformedError, decode


@dataclass(frozen=True)
class Journal:
    spec: EpisodeSpec
    tick_hz: int
    entries: list[Entry]
    result: Result


def read_journal(path: Path) -> Journal | None:
    """None if it was cut short, as that of a running or killed episode is."""
    data = path.read_bytes()
    entries: list[Entry] = []
    framer = msgpack.Unpacker(max_buffer_size=max(1, len(data)))
    framer.feed(data)
    start = 0
    try:
        while start < len(data):
            framer.skip()
            entries.append(decode(data[start : framer.tell()], Entry))
            start = framer.tell()
    except msgpack.OutOfData:
        return None
    except (ValueError, MalformedError) as error:
        if not data[start:].strip(b"\0"):
            return None  # a power cut can leave the end of a file as zeros
        raise InputError(
            f"{path} is damaged at byte {start} ({error}); delete it, and --resume runs it again"
        ) from None
    if len(entries) < 2 or not isinstance(last := entries[-1], Result):
        return None
    if not isinstance(header := entries[0], Header) or header.tick_hz <= 0:
        raise InputError(f"{path} does not start as a journal does")
    return Journal(header.spec, header.tick_hz, entries[1:-1], last)
