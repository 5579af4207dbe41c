"""The proximity predicates, run from frame to frame on what a real camera saw.

Each frame is judged against the robot as it was when the frame was exposed, so sensing delay does
not move an event in time. All that a camera sees is one actor, as it cannot tell whose a shape is.
"""

import math
from typing import Any

import numpy as np

from rtsim.camera.device import Presence
from rtsim.capsules import COLUMNS, RADIUS
from rtsim.hazards.contacts import Anatomy, contact_detectors
from rtsim.hazards.detector import Detector, HazardLog
from rtsim.hazards.geometry import top_speed
from rtsim.hazards.injury import Region
from rtsim.hazards.proximity import (
    ACTOR_PART,
    CONTACT,
    CUT,
    ROBOT_PART,
    SEPARATION,
    Moment,
    Proximity,
    scan,
)
from rtsim.hazards.watches import new_watches
from rtsim.kernels import Record, entry_kernel
from rtsim.sensing import Array
from rtsim.world import Hazard

ACTOR, PART = "real", "hand"
UNSEEN = "unseen"
"""The name under which planners and gates get the places that the camera cannot clear."""

LONGEST_SWEEP_S = 0.1
"""Across a longer gap between frames, nothing is known to have gone in a straight line."""

DOUBT_M = 0.015
"""What is seen this near the robot touches it. A hand that does can come no nearer, so with no
allowance for the camera's error, only noise would make a contact of it."""

_GROWN = DOUBT_M * np.eye(COLUMNS)[RADIUS]
"""Near misses are judged as much nearer, so that this leaves them as they were."""


@entry_kernel
def _scan(
    robot: Array,
    sharp: Any,
    rows: Array,
    mass_kg: float,
    limit_j: float,
    watches: Any,
    last_touched_s: Array,
    least_gap: Array,
    time_s: float,
    sweep_s: float,
    robot_kg: float,
    protective_m: float,
    rearm_m: float,
    cut_speed: float,
) -> bool:
    """The scene is made in here, since this runs inside a real arm's cycle."""
    robot_parts, parts = np.zeros(len(robot), ROBOT_PART), np.zeros(len(rows), ACTOR_PART)
    touched_s = np.empty((len(rows), len(robot)))
    for n in range(len(robot)):
        robot_parts[n].live, robot_parts[n].meant_for = True, -1
        robot_parts[n].channel = CUT if sharp[n] else CONTACT
        touched_s[:, n] = last_touched_s[n]
    part: Record
    for part in parts:
        part.mass, part.limit = mass_kg, limit_j
        part.gap = -np.inf  # no capsule is the same one as in the frame before
    first_part, reacting = np.arange(2) * len(rows), np.zeros((len(rows), 6))
    scene = Proximity(
        robot, robot_parts, rows, reacting, parts, first_part, watches, touched_s, least_gap
    )
    now = Moment(time_s, sweep_s, top_speed(robot), robot_kg, protective_m, rearm_m, cut_speed)
    ended = scan(scene, now)
    for n in range(len(robot)):
        last_touched_s[n] = -1.0
        for row in range(len(rows)):
            last_touched_s[n] = max(last_touched_s[n], touched_s[row, n])
    return ended


class SightedHazards(HazardLog):
    """The contacts, cuts and near misses of what a real camera sees, all of one body region."""

    def __init__(self, region: Region) -> None:
        self._region, self._watches = region, new_watches(1, SEPARATION + 1)
        super().__init__(self._new_detectors())
        self._time_s = 0.0
        self._touched_s = np.zeros(0)
        """Of each of the robot's capsules. What leans on one brings no new impact."""
        self._least_gap = np.full(1, math.inf)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's detectors must be views of the copy's own watches."""
        vars(self).update(state)
        self.detectors = self._new_detectors()

    def _new_detectors(self) -> list[Detector]:
        anatomy = Anatomy([ACTOR], [PART], {PART: self._region})
        return contact_detectors(self._watches, anatomy, DOUBT_M)

    @property
    def least_gap_m(self) -> float:
        """The least clearance while the robot moved. It is 0 once that has touched anything."""
        least = self._least_gap.item()
        return least + DOUBT_M if least else 0.0

    def judge(self, time_s: float, present: Presence, rows: Array) -> list[Hazard]:
        """Take the next frame, and return the hazards that it finishes."""
        robot, region = present.robot.rows, self._region
        if len(self._touched_s) != len(robot):
            self._touched_s = np.full(len(robot), -1.0)
        sweep_s, self._time_s = min(max(time_s - self._time_s, 1e-6), LONGEST_SWEEP_S), time_s
        ended = _scan(
            robot,
            np.array(present.sharp, bool),
            rows + _GROWN,
            float(region.mass_kg),
            float(region.energy_j),
            self._watches,
            self._touched_s,
            self._least_gap,
            time_s,
            sweep_s,
            present.robot_kg,
            present.protective_m - DOUBT_M,
            present.rearm_m,
            present.cut_speed,
        )
        return self.take_finished(time_s) if ended else []
