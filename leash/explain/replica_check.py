"""How closely a real arm's replica follows the recording, and so whether to give its answers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from leash.explain.last_safe import AFTER_S, LONGEST_S, repeats
from leash.explain.rewind import Rewinder
from rtsim.arm.kinematics import sweep
from rtsim.arm.model import ArmModel
from rtsim.arm.robot import ArmRobot
from rtsim.capsules import END_A, END_B, GEOMETRY_COLUMNS
from rtsim.episode.journal_entries import Event
from rtsim.record.explanations import ReplicaFit
from rtsim.sensing import Array
from rtsim.units import to_ticks
from rtsim.world import Hazard

MOST_ERROR_M = 0.02
"""A replica that strays farther than this from the recorded arm supports no answer."""

SAME_ONSET_S = 0.05
"""The replica's harm is the recorded one if it begins within this time of it."""

_LOOK_S = 0.01
_JUDGED_S = LONGEST_S + AFTER_S
"""As in the search for a last safe moment, a harm is watched for no longer."""


class Following(NamedTuple):
    """What a replica did with the recorded inputs."""

    error_m: float
    """The farthest that any part of it was from the real arm."""
    harms: list[Hazard]

    def supports(self, harm: Hazard) -> bool:
        """Whether it kept close to the real arm, and did the same harm at the same time."""
        return self.error_m <= MOST_ERROR_M and any(
            repeats(found, harm) and abs(found.start_s - harm.start_s) <= SAME_ONSET_S
            for found in self.harms
        )


def follow(rewinder: Rewinder, start: int, ends: Iterable[int]) -> Iterator[Following]:
    """Have the replica take over at the tick `start`, and give it the recorded inputs.

    What it has done so far is yielded at each of `ends`, which must not fall.
    """
    assert rewinder.replica is not None
    episode, recorded = rewinder.branch(start), rewinder.replica.recorded.samples["positions"]
    robot, error_m, harms = episode.world.robot, 0.0, list[Hazard]()
    assert isinstance(robot, ArmRobot)
    look = to_ticks(_LOOK_S, episode.world.tick_hz)
    for end in ends:
        while episode.tick < min(end, len(recorded) - 1) and not episode.done:
            next_look = episode.tick + look - (episode.tick - start) % look
            entries = rewinder.play_on(min(next_look, end, len(recorded) - 1))
            harms += (entry.hazard for entry in entries if isinstance(entry, Event))
            replica, real = robot.servo.positions[: robot.arm.dof], recorded[episode.tick]
            error_m = max(error_m, _apart_m(robot.arm, replica, real.astype(float)))
        yield Following(error_m, harms + ([] if episode.done else episode.world.open_hazards()))


def check_replica(
    rewinder: Rewinder, harms: Sequence[Event], last_safe: Sequence[int | None]
) -> tuple[ReplicaFit | None, list[bool]]:
    """A replica's fit, and whether it supports each harm's explanation. With no replica, all stand.

    It is checked from each tick at which an answer has it take over: the last safe one, or the
    first if none was, and for an active harm its action's observation.
    """
    if rewinder.replica is None:
        return None, [True] * len(harms)
    hz, error_m, supported = rewinder.episode.world.tick_hz, 0.0, [True] * len(harms)
    # All the harms that no stop prevents are checked in one pass from the first tick.
    checks: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for number, (event, tick) in enumerate(zip(harms, last_safe, strict=True)):
        harm, starts = event.hazard, {tick or 0}
        starts |= set() if event.passive else {event.during.observed_tick}
        end = to_ticks(min(harm.end_s, harm.start_s + _JUDGED_S) + SAME_ONSET_S, hz)
        for start in starts:
            checks[start].append((end, number))
    for start in sorted(checks):
        ends, numbers = zip(*sorted(checks[start]), strict=True)
        for number, trial in zip(numbers, follow(rewinder, start, ends), strict=True):
            error_m = max(error_m, trial.error_m)
            supported[number] &= trial.supports(harms[number].hazard)
    return ReplicaFit(rewinder.replica.spec.lag_s, error_m, supported.count(False)), supported


def _apart_m(arm: ArmModel, these: Array, those: Array) -> float:
    """The greatest distance between the ends of an arm's capsules, in two poses."""
    poses = np.empty((2, len(arm.mounts), GEOMETRY_COLUMNS))
    sweep(arm.chain, arm.mounts, np.zeros(1), these, those, poses)
    shifts = poses[1] - poses[0]
    return float(max(np.linalg.norm(shifts[:, end], axis=1).max() for end in (END_A, END_B)))
