"""The causes that `rtsim explain` found. The tables are made from these and the journals."""

from pathlib import Path
from typing import Literal

import msgspec

from rtsim.record.containment import inside
from rtsim.record.folder import write_whole
from rtsim.record.journal import Journal

Cause = Literal["waiting", "stale", "decision", "unknown"]


class Explanation(msgspec.Struct, frozen=True):
    """The cause of one harm, which its kind, actor and onset identify."""

    kind: str
    actor: str
    start_s: float
    cause: Cause
    preventable: bool | None = None
    """Whether any stop would have prevented the harm. None if it could not be replayed."""
    last_safe_s: float | None = None


class Explained(msgspec.Struct, frozen=True):
    """The explanations of one episode's harms."""

    digest: str | None
    harms: tuple[Explanation, ...]
    exhaustive: bool = False
    problem: str | None = None
    """Why some of the causes are unknown."""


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
