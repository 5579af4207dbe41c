"""Whether a cell's stopping table covers the motion in a log."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.audit.cell import AuditedCell
from benchmarks.audit.motion import LoggedMotion
from benchmarks.tabletop.workcell.arm_extension import Extension
from rtsim.arm.stop_curves import SPEED

_APART_M = 0.005
"""Of poses that are nearer to each other than this, one stands for all."""
_SAME_SPEED = 1.05
"""A logged speed has the noise of its samples and of their stamps."""


class TableRange:
    """The greatest extension and joint speeds of a log so far, to hold against a table's rows."""

    def __init__(self, cell: AuditedCell) -> None:
        self._cell, self._fastest = cell, np.zeros(cell.arm.dof)
        self._extension = None if cell.table_covers(100.0) else Extension(cell.arm)

    def follow(self, motion: LoggedMotion, moving: Any) -> None:
        """Take in a block, of which these samples are in motion."""
        if not moving.any():
            return
        self._fastest = np.maximum(self._fastest, np.abs(motion.velocities[moving]).max(axis=0))
        if self._extension:
            poses = motion.positions[moving]
            steps_m = np.abs(np.diff(poses, axis=0, prepend=poses[:1])) @ self._cell.arm.levers
            self._extension.add(poses[np.unique(steps_m.cumsum() // _APART_M, True)[1]])

    def beyond(self) -> Iterator[str]:
        """Each way in which the log leaves the table's range, as a clause."""
        if self._extension and not self._cell.table_covers(percent := self._extension.percent()):
            yield (
                f"the arm moved at an extension of {math.ceil(percent)} %, which the stopping "
                "table does not cover"
            )
        tabled = self._cell.stops().tabled.values()
        for index, (joint, speed) in enumerate(
            zip(self._cell.arm.joints, self._fastest, strict=True)
        ):
            most = min((own[index][-1, SPEED] for own in tabled if index in own), default=math.inf)
            if speed > most * _SAME_SPEED:
                yield (
                    f"joint {index + 1} moved at {speed:.3g} {joint.unit}/s, and the stopping "
                    f"table ends at {most:.3g}"
                )
