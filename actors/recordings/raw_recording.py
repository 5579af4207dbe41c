"""A recording as its file has it, before its bodies are named, turned upright and cleaned."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 64 * 2**20
MAX_POSITIONS = 4_000_000  # Frames times bodies. Skipped frame numbers cost memory but no bytes.
MAX_BODIES = 1000
MAX_DISTANCE_M = 10_000.0  # From the origin. Beyond it lie only placeholders, such as 3.4e38.
RATES_HZ = (1.0, 10_000.0)

_PLACEHOLDERS = (0, -1, *(sign * (10**digits - 1) for digits in range(3, 9) for sign in (1, -1)))

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class RawRecording:
    """The tracks of one file in metres, under the file's own labels."""

    name: str
    """The file's name, for messages."""
    form: str
    units: str
    rate_hz: float
    frames: int
    tracks: dict[str, Floats]
    """By label: [samples, 3] in metres, along the file's own axes, with NaN where unseen."""
    times_s: dict[str, Floats] = field(default_factory=dict)
    """The times of each track's samples, if they are not one to a frame."""
    up: str | None = "z"
    """The axis that is up in files of its form, or None if their writers differ."""
    bones: tuple[str, ...] = ()
    """The labels that are a skeleton's bones, and not markers or rigid bodies."""


def hide_placeholders(points: Floats) -> Floats:
    """`points` with NaN where x, y and z are all 0, -1 or a row of nines, as for a hidden body."""
    alike = (points == points[..., :1]).all(axis=-1)
    return np.where((alike & np.isin(points[..., 0], _PLACEHOLDERS))[..., None], np.nan, points)


def label_of(text: str) -> str:
    """`Anna:Right Hand` as `anna:right_hand`."""
    names = (name.strip().removeprefix("global angle").strip() for name in text.lower().split(":"))
    return ":".join(re.sub(r"[\s-]+", "_", name) for name in names)


def distinct_labels(texts: list[str]) -> list[str]:
    """Labels for `texts`. One that is empty, or like another, is told apart by its number."""
    labels = [label_of(text) for text in texts]
    uses = Counter(labels)
    return [
        label if short(label) and uses[label] == 1 else f"{label}#{number}"
        for number, label in enumerate(labels, start=1)
    ]


def short(label: str) -> str:
    """A label without its subject's name."""
    return label.rpartition(":")[2]


def spelling(name: str) -> str:
    """What `RightHand`, `right hand` and `right_hand` have in common."""
    return re.sub(r"[\s_.-]+", "", unicodedata.normalize("NFC", name).lower())
