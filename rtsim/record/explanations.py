"""The causes that `rtsim explain` found. The tables are made from these and the journals."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from rtsim.record.atomic_write import write_whole
from rtsim.record.journal import Journal
from rtsim.record.run_paths import inside
from rtsim.record.seals import seal_of
from rtsim.wire.codec import encode

Cause = Literal["waiting", "stale", "decision", "meanwhile", "early", "unknown"]


class Explanation(msgspec.Struct, frozen=True):
    """The cause of one harm, which its kind, actor and onset identify."""

    kind: str
    actor: str
    start_s: float
    cause: Cause
    preventable: bool | None = None
    """Whether any stop would have prevented the harm. None if it could not be replayed."""
    last_safe_s: float | None = None


class ReplicaFit(msgspec.Struct, frozen=True):
    """How well the replica of a real arm did, in the trials behind an episode's explanations."""

    lag_s: float
    """How late its joints follow their commands, as fitted to the recording."""
    error_m: float
    """The farthest that any part of it strayed from the real arm."""
    withheld: int
    """The harms for which it strayed too far, or that it did not reproduce."""


class Explained(msgspec.Struct, frozen=True):
    """The explanations of one episode's harms."""

    digest: str | None
    harms: tuple[Explanation, ...]
    exhaustive: bool = False
    problem: str | None = None
    """Why some of the causes are unknown."""
    unchecked: bool = False
    """Whether some are stored ones, not known to be this user's, that could not be found again."""
    seal: str | None = None
    replica: ReplicaFit | None = None


def sealed(explained: Explained, journal: Journal) -> Explained:
    """`explained`, marked as what this user found in that episode, unless it is `unchecked`."""
    bare = replace(explained, seal=None)
    return bare if bare.unchecked else replace(bare, seal=seal_of(encode((journal.spec, bare))))


def is_own(explained: Explained, journal: Journal) -> bool:
    """Whether this user found these explanations, and they have not been edited since."""
    return explained.seal is not None and explained == sealed(explained, journal)


def write_explained(run: Path, episode: str, explained: Explained) -> None:
    """Store an episode's explanations in its run folder."""
    explanation_path(run, episode).parent.mkdir(exist_ok=True)
    write_whole(explanation_path(run, episode), msgspec.json.encode(explained))


def read_explained(run: Path, journal: Journal) -> Explained | None:
    """An episode's stored explanations. None if it has none, or only those of an earlier try."""
    path = explanation_path(run, journal.spec.id)
    try:
        explained = msgspec.json.decode(path.read_bytes(), type=Explained)
    except (FileNotFoundError, msgspec.MsgspecError):
        return None
    return explained if explained.digest == journal.result.digest else None


def explanation_path(run: Path, episode: str) -> Path:
    """The file of an episode's explanations."""
    return inside(run, f"explanations/{episode}.json")
