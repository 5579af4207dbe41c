"""Read a BVH file, and work out where each joint of its skeleton is in each frame.

The libraries for this format multiply through BLAS, whose last bits differ between processors, and
a run must replay on another one. So the arithmetic here is that of `rtsim.arithmetic`.
"""

import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from actors.recordings.frame_rows import HEADER_ROWS
from actors.recordings.options import Reading
from actors.recordings.raw_recording import (
    MAX_BODIES,
    MAX_DISTANCE_M,
    MAX_POSITIONS,
    RATES_HZ,
    Floats,
    RawRecording,
    distinct_labels,
)
from actors.recordings.rows import whole_rows
from actors.recordings.units import per_metre
from rtsim.arithmetic import on_circle
from rtsim.delimited import Row, TextTable, quote
from rtsim.errors import InputError

CHAIN_M = (1.2, 3.0)
"""The bounds on a skeleton's longest chain of bones, which in an adult is about 2 m."""

_FEW_JOINTS = 8
"""So few are not a whole person, and say nothing of the unit."""
_CHANNEL = re.compile(r"[xyz](position|rotation)")
_WORD = re.compile(r"[{}:]|[^\s{}:]+")
_LIKELY_UNITS = {"m": "metres", "mm": "millimetres", "25.4mm": "inches"}


@dataclass
class _Joint:
    name: str
    parent: int | None
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)
    channels: list[tuple[str, int]] = field(default_factory=list)
    """Each channel's name in lower case, and its column."""


class _Words:
    """The words of the rows above the frames, which the format lets break anywhere."""

    def __init__(self, table: TextTable, rows: Iterator[Row]) -> None:
        self.table, self.line = table, 1
        self._words = ((r.line, word) for r in rows for word in _WORD.findall(" ".join(r.cells)))

    def next(self) -> str:
        if (found := next(self._words, None)) is None:
            raise InputError(f"{self.table.name} ends before its frames; export it again")
        self.line, word = found
        return word

    def expect(self, *words: str) -> None:
        for word in words:
            if (found := self.next()).upper() != word.upper():
                raise self.error(f"expected {word!r} but found {quote(found)}; export it again")

    def name(self) -> str:
        return " ".join(iter(self.next, "{"))

    def number(self, what: str) -> float:
        return self.table.number(self.next(), self.line, what)

    def error(self, message: str) -> InputError:
        return self.table.error(self.line, message)


def is_bvh(table: TextTable) -> bool:
    """Whether a text begins as a BVH file does."""
    firsts = [row.cells[0].upper() for row in islice(_spaced(table).rows(), HEADER_ROWS)]
    return "HIERARCHY" in firsts and "ROOT" in firsts


def read_bvh(table: TextTable, reading: Reading) -> RawRecording:
    """Read a BVH file's joints. It states no unit or axis; centimetres with y up are usual."""
    table = _spaced(table)
    rows = table.rows()
    next(row for row in rows if row.cells[0].upper() == "HIERARCHY")
    words = _Words(table, rows)
    joints = _joints(words)
    words.expect("Frames", ":")
    words.number("the count of frames")
    words.expect("Frame", "Time", ":")
    frame_time = words.next()
    rate_hz = reading.rate or _rate(words, frame_time)
    units = reading.units or "cm"
    if not (reading.units or reading.trust):
        _check_size(table, joints)
    with np.errstate(all="ignore"):  # what overflows is refused
        metres = _places(joints, _motion(table, rows, joints)) / per_metre(units)
    if not (np.abs(metres) <= MAX_DISTANCE_M).all():
        raise InputError(
            f"{table.name} puts a joint over {MAX_DISTANCE_M:g} m away; check its units"
        )
    labels = distinct_labels([joint.name for joint in joints])
    tracks = dict(zip(labels, metres, strict=True))
    frames = metres.shape[1]
    return RawRecording(
        table.name, "BVH", units, rate_hz, frames, tracks, up="y", bones=tuple(labels)
    )


def _spaced(table: TextTable) -> TextTable:
    return replace(table, delimiter=" ")


def _joints(words: _Words) -> list[_Joint]:
    """The hierarchy, each parent before its children. The tips that end its chains are left out."""
    joints: list[_Joint] = []
    inside: list[int] = []
    columns = 0
    while (word := words.next().upper()) != "MOTION" or inside or not joints:
        if word == ("JOINT" if inside else "ROOT"):
            if len(joints) == MAX_BODIES:
                raise words.error(f"it has over {MAX_BODIES:,} joints; export fewer")
            joints.append(_Joint(words.name(), inside[-1] if inside else None, _offset(words)))
            inside.append(len(joints) - 1)
        elif word == "CHANNELS" and inside and not joints[inside[-1]].channels:
            names = _channels(words)
            joints[inside[-1]].channels = [(n, columns + i) for i, n in enumerate(names)]
            columns += len(names)
        elif word == "END" and inside:
            words.name()
            _offset(words)
            words.expect("}")
        elif word == "}" and inside:
            inside.pop()
        else:
            raise words.error(f"{quote(word)} is out of place in the hierarchy; export it again")
    return joints


def _offset(words: _Words) -> tuple[float, ...]:
    words.expect("OFFSET")
    return tuple(words.number("an offset") for _ in range(3))


def _channels(words: _Words) -> list[str]:
    if (count := words.number("the count of channels")) not in range(7):
        raise words.error(f"a joint has {count:g} channels; export it with up to 6")
    names = [words.next().lower() for _ in range(int(count))]
    if unknown := next((name for name in names if not _CHANNEL.fullmatch(name)), None):
        raise words.error(f"the channel {quote(unknown)} is neither a position nor a rotation")
    return names


def _rate(words: _Words, cell: str) -> float:
    step_s = words.table.number(cell, words.line, "the frame time")
    if not 1 / RATES_HZ[1] <= step_s <= 1 / RATES_HZ[0]:
        raise words.error(f"the frame time is {quote(cell)} s; state the real `rate`, in Hz")
    # 0.0333 is 30 Hz, written to four places.
    places = len(f"{step_s:.15f}".rstrip("0")) - 2
    whole_hz = round(1 / step_s)
    near = abs(1 / whole_hz - step_s) < min(1 / 10**places, step_s / 200)
    return float(whole_hz) if near else 1 / step_s


def _check_size(table: TextTable, joints: list[_Joint]) -> None:
    """Refuse a skeleton that is not of a person's size in centimetres."""
    longest, below = 0.0, [0.0] * len(joints)
    for index, joint in reversed(list(enumerate(joints))):
        if joint.parent is not None:
            chain = below[index] + math.hypot(*joint.offset)
            longest = max(longest, below[joint.parent] + chain)
            below[joint.parent] = max(below[joint.parent], chain)
    if len(joints) <= _FEW_JOINTS or not longest or CHAIN_M[0] <= longest / 100 <= CHAIN_M[1]:
        return
    fits = [u for u in _LIKELY_UNITS if CHAIN_M[0] <= longest / per_metre(u) <= CHAIN_M[1]]
    way_out = (
        f'It would fit {_LIKELY_UNITS[fits[0]]}: say units = "{fits[0]}"'
        if fits
        else f'Give the length of its unit: units = "{2000 / longest:.3g}mm" would make it 2 m'
    )
    raise InputError(
        f"{table.name}: read as centimetres, its longest chain of bones is {longest / 100:.3g} m, "
        f"where an adult's is about 2 m. {way_out}"
    )


def _motion(table: TextTable, rows: Iterator[Row], joints: list[_Joint]) -> Floats:
    """The channels' values, as [frames, channels]."""
    width = sum(len(joint.channels) for joint in joints)
    values, frames = array("d"), 0
    for frames, row in enumerate(whole_rows(table, rows, width, ()), start=1):
        if frames * len(joints) > MAX_POSITIONS:
            limit = f"the limit of {MAX_POSITIONS:,} positions (frames times joints)"
            raise table.error(row.line, f"this frame is past {limit}; split the recording")
        cells = row.cells[:width]
        values.extend(
            table.plain_numbers(cells) or [table.number(c, row.line, "a channel") for c in cells]
        )
    if not frames:
        raise InputError(f"{table.name} has a hierarchy but no frames; export it again")
    return np.reshape(values, (frames, width))


def _places(joints: list[_Joint], motion: Floats) -> Floats:
    """[joints, frames, 3] in the file's unit. A position channel stands in for its offset."""
    places = np.empty((len(joints), len(motion), 3))
    world = [np.broadcast_to(axis, places.shape[1:]) for axis in np.eye(3)]
    axes_of: list[list[Floats]] = []  # each joint's own x, y and z in each frame
    for index, joint in enumerate(joints):
        axes = world if joint.parent is None else axes_of[joint.parent]
        places[index] = 0.0 if joint.parent is None else places[joint.parent]
        moved = dict(joint.channels)
        for letter, offset, axis in zip("xyz", joint.offset, axes, strict=True):
            column = moved.get(f"{letter}position")
            places[index] += axis * (offset if column is None else motion[:, column, None])
        for name, column in joint.channels:
            if name.endswith("rotation"):
                axes = _turned(axes, "xyz".index(name[0]), motion[:, column])
        axes_of.append(axes)
    return places


def _turned(axes: list[Floats], about: int, degrees: Floats) -> list[Floats]:
    cos, sin = np.hsplit(on_circle(degrees * (math.pi / 180)), 2)
    u, v = (about + 1) % 3, (about + 2) % 3
    turned = list(axes)
    turned[u], turned[v] = cos * axes[u] + sin * axes[v], cos * axes[v] - sin * axes[u]
    return turned
