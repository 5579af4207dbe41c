"""The proximity predicates, run from frame to frame on what a real camera saw.

Each frame is judged against the robot as it was when the frame was exposed, so sensing delay does
not move an event in time. All that a camera sees is one actor, as it cannot tell whose a shape is.
"""

import numpy as np

from rtsim.camera.device import Presence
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

_KINDS = {CONTACT: "contact", CUT: "cut", SEPARATION: "separation"}


class Touches:
    def __init__(self, region: Region) -> None:
        self._region = region
        self._watches = np.zeros((1, len(_KINDS)), WATCH)
        self._time_s = 0.0
        self._touched_s = np.zeros(0)
        """Of each of the robot's capsules. What leans on one brings no new impact."""

    def judge(self, time_s: float, present: Presence, rows: Array) -> list[Hazard]:
        """Take the next frame, and return the hazards that it finishes."""
        robot, region = present.robot.rows, self._region
        robot_parts = np.zeros(len(robot), ROBOT_PART)
        robot_parts["live"], robot_parts["meant_for"] = True, -1
        robot_parts["channel"] = np.where(present.sharp, CUT, CONTACT)
        parts = np.zeros(len(rows), ACTOR_PART)
        parts["mass"], parts["limit"] = region.mass_kg, region.energy_j or 1.0
        parts["gap"] = -np.inf  # no capsule is the same one as in the frame before
        if len(self._touched_s) != len(robot):
            self._touched_s = np.full(len(robot), -1.0)
        touched_s = np.tile(self._touched_s, (len(rows), 1))
        scene = Proximity(
            robot, robot_parts, rows, parts, np.array([0, len(rows)]), self._watches, touched_s
        )
        sweep_s, self._time_s = min(max(time_s - self._time_s, 1e-6), LONGEST_SWEEP_S), time_s
        terms = present.robot_kg, present.protective_m, present.rearm_m
        ended = scan(scene, Moment(time_s, sweep_s, top_speed(robot), *terms))
        self._touched_s = touched_s.max(axis=0, initial=-1.0)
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
            clearance_m=None if hit else max(float(watch["worst"]), 0.0),
        )
