"""Thinned-out poses, from which an episode can be drawn without running it."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rtsim.sensing import Array


@dataclass(frozen=True)
class Poses:
    times_s: Array
    roles: tuple[str, ...]
    """Of each capsule: `robot`, `actor`, `object` or `fixture`."""
    names: tuple[str, ...]
    capsules: Array
    """Times x capsules x (a, b, radius), to the millimetre."""


def pack_poses(poses: Poses) -> bytes:
    # Most things are still most of the time, so steps compress far better than positions.
    steps_mm = np.diff(np.rint(poses.capsules * 1000).astype(np.int32), axis=0, prepend=np.int32(0))
    packed = io.BytesIO()
    np.savez_compressed(
        packed, times_s=poses.times_s, roles=poses.roles, names=poses.names, steps_mm=steps_mm
    )
    return packed.getvalue()


def read_poses(path: Path) -> Poses:
    with np.load(path, allow_pickle=False) as stored:
        roles, names = tuple(stored["roles"].tolist()), tuple(stored["names"].tolist())
        return Poses(stored["times_s"], roles, names, np.cumsum(stored["steps_mm"], axis=0) / 1000)
