"""People's tracks, in the robot's base frame."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rtsim.errors import InputError
from rtsim.logs.findings import Notes, some_of
from rtsim.logs.frozen_positions import FROZEN_MESSAGE, frozen_spells
from rtsim.logs.samples import Floats, Times
from rtsim.logs.series import Series, Spool
from rtsim.logs.transforms import Tree

_WIDTH = 7  # Two ends and a radius.


@dataclass(frozen=True)
class TrackBlock:
    """A capsule over time. A point is a capsule whose ends are the same."""

    times_s: Floats
    ends: Floats
    """Both ends at each time, in metres, with the shape (times, 2, 3)."""
    radii: Floats
    """NaN unless a marker states its size."""


class Track:
    """One point or shape of a person. `logged` is its series in the tracker's own frame."""

    def __init__(self, name: str, source: str, series: Series, logged: Series) -> None:
        self.name = name
        self.source = source
        """The entry of `Selection.people` that it came from."""
        self.series = series
        self.first_s = float(series.seconds(series.first_ns))
        self.last_s = float(series.seconds(series.last_ns))
        self.period_s = series.period_s
        self.gap_s = series.gap_s
        """A longer step between two samples is a gap."""
        blocks = ((logged.seconds(times_ns), rows[:, :6]) for times_ns, rows in logged.blocks())
        self.frozen = frozen_spells(blocks, self.gap_s)
        """The start and the end of each spell in which its position is only repeated."""
        for spell in self.frozen.clip(max=self.last_s).tolist():
            start_ns, end_ns = map(series.nanoseconds, spell)
            series.notes.add("frozen", FROZEN_MESSAGE, start_ns, end_ns)

    def between(self, start_s: float, end_s: float) -> TrackBlock:
        """The samples from `start_s` to `end_s`, with the one before and the one after."""
        series = self.series
        times_ns, values = series.around(series.nanoseconds(start_s), series.nanoseconds(end_s))
        return TrackBlock(series.seconds(times_ns), values[:, :6].reshape(-1, 2, 3), values[:, 6])


def in_base(
    spool: Spool, logged: Series, frames: Mapping[int, str], tree: Tree, base: str, name: str
) -> Series:
    """A person's series with each sample carried from its own frame into `base`."""
    placed = Series(spool, _WIDTH, logged.notes)
    for times_ns, values in logged.blocks():
        for number in np.unique(values[:, 7]):
            own = values[:, 7] == number
            chain = tree.chain(frames[int(number)], base, name)
            ends = chain.carry(times_ns[own], values[own, :6].reshape(-1, 2, 3))
            values[own, :6] = ends.reshape(-1, 6)
        _append_known(placed, times_ns, values[:, :_WIDTH])
    return placed


def frame_origin(spool: Spool, tree: Tree, frame: str, base: str) -> Series:
    """The origin of `frame` in `base`, at each sample of the nearest transform that moves."""
    if frame not in tree.frames:
        known = some_of(tree.frames)
        raise InputError(f"the log's transforms have no frame {frame!r}; they have {known}")
    chain = tree.chain(frame, base, f"tf:{frame}")
    sampled = (link for link in chain.up + chain.down if not link.is_static)
    moving = min(sampled, key=lambda link: link.is_constant, default=None)
    if moving is None:
        raise InputError(f"the frame {frame!r} is fixed in {base!r}, so it tracks no person")
    placed = Series(spool, _WIDTH, Notes())
    for times_ns, _ in moving.series.blocks():
        values = np.full((len(times_ns), _WIDTH), np.nan)
        values[:, :6] = chain.carry(times_ns, np.zeros((len(times_ns), 2, 3))).reshape(-1, 6)
        _append_known(placed, times_ns, values)
    return placed


def _append_known(placed: Series, times_ns: Times, values: Floats) -> None:
    known = np.isfinite(values[:, :6]).all(axis=1)
    message = "a transform to the base frame is not known at this time, so a sample is left out"
    placed.notes.add_each("frame", message, times_ns[~known])
    placed.append(times_ns[known], values[known])
