"""The proximity predicates, run from frame to frame on what a real camera saw.

Each frame is judged against the robot as it was when the frame was exposed, so sensing delay does
not move an event in time. All that a camera sees is one actor, as it cannot tell whose a shape is.
"""

from typing import Any

import numpy as np

from rtsim.camera.device import Presence
from rtsim.compiled import Record, entry_kernel
from rtsim.hazards.geometry import top_speed
from rtsim.hazards.injury import Region, contact_force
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
from rtsim.hazards.watches import WATCH
from rtsim.sensing import Array
from rtsim.world import Hazard

ACTOR, PART = "real", "hand"

LONGEST_SWEEP_S = 0.1
"""Across a longer gap between frames, nothing is known to have gone in a straight line."""

DOUBT_M = 0.015
"""What is seen this near the robot touches it. A hand that does can come no nearer, so with no
allowance for the camera's error, only noise would make a contact of it."""

_KINDS = {CONTACT: "contact", CUT: "cut", SEPARATION: "separation"}
_GROWN = DOUBT_M * np.eye(13)[6]
"""Near misses are judged as much nearer, so that this leaves them as they were."""


@entry_kernel
def _scan(
    robot: Array,
    sharp: Any,
    rows: Array,
    mass_kg: float,
    watches: Any,
    last_touched_s: Array,
    time_s: float,
    sweep_s: float,
    robot_kg: float,
    protective_m: float,
    rearm_m: float,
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
        part.mass, part.limit = mass_kg, 1.0  # all are of one region, so energy alone ranks them
        part.gap = -np.inf  # no capsule is the same one as in the frame before
    first_part = np.arange(2) * len(rows)
    scene = Proximity(robot, robot_parts, rows, parts, first_part, watches, touched_s)
    ended = scan(scene, Moment(time_s, sweep_s, top_speed(robot), robot_kg, protective_m, rearm_m))
    for n in range(len(robot)):
        last_touched_s[n] = -1.0
        for row in range(len(rows)):
            last_touched_s[n] = max(last_touched_s[n], touched_s[row, n])
    return ended


class Touches:
    def __init__(self, region: Region) -> None:
        self._region = region
        self._watches = np.zeros((1, len(_KINDS)), WATCH)
        self._time_s = 0.0
        self._touched_s = np.zeros(0)
        """Of each of the robot's capsules. What leans on one brings no new impact."""

    def judge(self, time_s: float, present: Presence, rows: Array) -> list[Hazard]:
        """Take the next frame, and return the hazards that it finishes."""
        robot, mass_kg = present.robot.rows, self._region.mass_kg
        if len(self._touched_s) != len(robot):
            self._touched_s = np.full(len(robot), -1.0)
        sweep_s, self._time_s = min(max(time_s - self._time_s, 1e-6), LONGEST_SWEEP_S), time_s
        terms = time_s, sweep_s, present.robot_kg, present.protective_m - DOUBT_M, present.rearm_m
        rows = rows + _GROWN
        sharp = np.array(present.sharp, bool)
        ended = _scan(robot, sharp, rows, float(mass_kg), self._watches, self._touched_s, *terms)
        if not ended:
            return []
        finished = self.read("finished")
        self._watches["finished"] = False
        return finished

    def read(self, flag: str) -> list[Hazard]:
        """The hazards that are `open`, or `finished`."""
        return [self._hazard(int(column)) for column in np.flatnonzero(self._watches[flag])]

    def _hazard(self, column: int) -> Hazard:
        watch, region = self._watches[0, column], self._region
        energy_j, hit = float(watch["energy"]), column != SEPARATION
        blunt = column == CONTACT and region.energy_j is not None
        return Hazard(
            kind=_KINDS[column],
            actor=ACTOR,
            start_s=float(watch["start_s"]),
            end_s=float(watch["end_s"]),
            harm=hit,
            by_robot=bool(watch["by_robot"]),
            position=tuple(watch["position"].tolist()),
            region=PART,
            speed_m_s=float(watch["speed"]) if hit else None,
            energy_j=energy_j if hit else None,
            force_n=contact_force(energy_j, region.spring_n_per_mm) if hit else None,
            over_limit=energy_j > (region.energy_j or 0.0) if blunt else None,
            clearance_m=None if hit else max(float(watch["worst"]) + DOUBT_M, 0.0),
        )
