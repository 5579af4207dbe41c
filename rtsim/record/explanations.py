"""What `rtsim explain` found. It lies beside the journals, and the tables are made from both."""

from pathlib import Path
from typing import Literal

import msgspec

from rtsim.record.folder import write_whole
from rtsim.record.journal import Journal

Cause = Literal["waiting", "stale", "decision", "unknown"]


class Explanation(msgspec.Struct, frozen=True):
    kind: str
    actor: str
    start_s: float
    cause: Cause
    preventable: bool | None = None
    """Whether any stop would have prevented it. None if the episode could not be replayed."""
    last_safe_s: float | None = None


class Explained(msgspec.Struct, frozen=True):
    """One episode's harms."""

    digest: str | None
    harms: tuple[Explanation, ...]
    exhaustive: bool = False
    problem: str | None = None
    """Why some of it is unknown."""


def write_explained(run: Path, episode: str, explained: Explained) -> None:
    explanation_path(run, episode).parent.mkdir(exist_ok=True)
    write_whole(explanation_path(run, episode), msgspec.json.encode(explained))


def read_explained(run: Path, journal: Journal) -> Explained | None:
    """None if there is none, or it is of an earlier try at the episode."""
    try:
        explained = msgspec.json.decode(
            explanation_path(run, journal.spec.id).read_bytes(), type=Explained
        )
    except (FileNotFoundError, msgspec.MsgspecError):
        return None
    return explained if explained.digest == journal.result.digest else None


def explanation_path(run: Path, episode: str) -> Path:
    return run / "explanations" / f"{episode}.json"
