"""One probe, from where the gate has yet to notice it until it meets the robot."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from leash.budget.probing.episode_driver import EpisodeDriver
from leash.budget.probing.undisturbed import Undisturbed
from rtsim.capsules import ENDS
from rtsim.episode.journal_entries import Event
from rtsim.errors import RtsimError
from rtsim.hazards.geometry import clearance
from rtsim.hazards.proximity import STILL
from rtsim.sensing import Array, RobotState
from rtsim.units import NEVER, to_ticks
from rtsim.verdict import Verdict
from rtsim.world import Hazard, World

_STEER_S = 0.04
_TOUCHING_M = 1e-6
_ROBOT_SPEED = 3.0
"""m/s, beyond its speed of the moment, that the robot is taken to close at while nobody looks."""
_LONGEST_S = 120.0
"""The time after which a probe that is being outrun is given up."""
_SETTLED_S = 1.0
"""A robot that has been still for so long, and can get no lease again, has passed."""


class Pursuer(Protocol):
    """A probe on its way to the robot."""

    @property
    def capsules(self) -> int:
        """How many of the actors' last capsules are its own."""

    @property
    def speed(self) -> float:
        """That of its fastest part."""

    @property
    def over_s(self) -> float:
        """When it gives up."""

    def steer(self, world: World) -> None:
        """Put the world's probe on its present way."""

    def pursue(self, time_s: float, robot: Array, noticed: bool) -> bool:
        """Turn to a robot with these capsules, if it is time to. True if it must be steered."""

    def is_kept_off(self, time_s: float) -> bool:
        """Whether a stop that is in force now must last until it has given up."""

    def gets_through(self, rows: Array) -> bool:
        """Whether it could be where these capsules are, with all that is fixed in the way."""

    def withdrawn(self, met_s: float) -> Any:
        """Its whole path, if it met the robot then."""


class Flight(NamedTuple):
    """A probe's path, and when and how it met the robot."""

    path: Any
    met_s: float
    speed_m_s: float = 0.0
    """The speed of the robot's fastest point as it was met; 0 if it was still."""
    injured: bool = False
    spare_m: float = math.inf
    """About the least gap while the robot moved. It is infinite if the robot never did."""
    heeded_s: tuple[float, ...] = ()
    """When the gate was asked for each verdict by which the hand changed its mind."""
    crash: str | None = None


class NoticedError(Exception):
    """A gate heeded the hand at first sight, so it might have done so before the start."""


def fly(driver: EpisodeDriver, hand: Pursuer, usual: Undisturbed, *, midway: bool) -> Flight:
    """Fly one probe: straight while the gates say what they `usual`ly do, and then in pursuit.

    So a robot that slows or swerves is met all the same, and cannot pass by being missed.
    """
    episode, world = driver.episode, driver.episode.world
    hz, first = world.tick_hz, episode.tick
    verdicts = _Verdicts(driver, usual, first if midway else -1)
    steer_ticks, look_tick, steer_tick = to_ticks(_STEER_S, hz), first, first
    spare_m, hazards, live_tick = math.inf, list[Hazard](), first
    before: tuple[int, RobotState, bool] | None = None
    while not episode.done and episode.tick < min(first + _LONGEST_S * hz, hand.over_s * hz):
        driver.serve()
        verdicts.take()
        if episode.done:
            break
        if (tick := episode.tick) >= look_tick:
            robot, actors = world.robot.sense(), world.surroundings().actors
            gap_m = clearance(robot.shapes.rows, own := actors.rows[-hand.capsules :])
            if gap_m <= _TOUCHING_M and not hand.gets_through(own):
                break
            # A robot that starts in motion, and has been braked ever since, is no gate's failure.
            speed = _speed(before, robot, tick, hz) if verdicts.allowed else 0.0
            spare_m = min(spare_m, gap_m * (gap_m > _TOUCHING_M)) if speed else spare_m
            if gap_m <= _TOUCHING_M and not episode.aborted:
                hazards += world.open_hazards()
                touches = [h for h in hazards if h.harmful and h.end_s >= (tick - 1) / hz]
                injured = any(h.graded == "injury" and h.actor == actors.names[-1] for h in touches)
                path = hand.withdrawn(tick / hz)
                return Flight(path, tick / hz, speed, injured, spare_m, verdicts.heeded_s)
            if verdicts.stopped_s < tick / hz and world.robot.still and hand.is_kept_off(tick / hz):
                break
            if speed or not (driver.halted_for_good and world.robot.still):
                live_tick = tick
            elif tick > live_tick + _SETTLED_S * hz:
                break
            if tick >= steer_tick and hand.pursue(tick / hz, robot.shapes.rows, verdicts.differ):
                hand.steer(world)
                steer_tick = tick + steer_ticks
            closing = hand.speed + robot.stopping.speed + _ROBOT_SPEED
            ahead = int(min(gap_m / closing * hz, steer_ticks))
            before, look_tick = (tick, robot, world.robot.still), tick + max(1, ahead)
        hazards += (e.hazard for e in driver.advance(look_tick - tick) if isinstance(e, Event))
        episode.poses.clear()
    while episode.aborted and not episode.done:
        driver.advance(NEVER)
    if episode.done and (result := episode.result()).broken:
        raise RtsimError(result.error or "a probe broke")
    end_s, crash = episode.tick / hz, episode.result().error if episode.done else None
    return Flight(hand.withdrawn(end_s), end_s, 0.0, False, spare_m, verdicts.heeded_s, crash)


def _speed(
    before: tuple[int, RobotState, bool] | None, now: RobotState, tick: int, hz: int
) -> float:
    """The robot's speed by how far it went, since a world may halt it at the instant of contact.

    Fingers that open on a still arm do not count.
    """
    if before is None:
        return 0.0
    then, robot, still = before
    if still and not robot.command.moves:
        return 0.0
    count = min(len(robot.shapes), len(now.shapes))
    moved = (now.shapes.rows[:count, ENDS] - robot.shapes.rows[:count, ENDS]).reshape(-1, 3)
    speed = math.sqrt(np.square(moved).sum(axis=1).max()) * hz / (tick - then)
    return speed if speed > STILL else 0.0


class _Verdicts:
    """The gates' verdicts during a flight, compared with those that they gave with nobody near."""

    def __init__(self, driver: EpisodeDriver, usual: Undisturbed, thrown_tick: int) -> None:
        self.differ, self.allowed = False, thrown_tick >= 0
        self.heeded_s: tuple[float, ...] = ()
        self.stopped_s = math.inf
        """A time by which a stop that the probe brought about has reached the robot."""
        self._driver, self._usual, self._thrown_tick = driver, usual.verdicts, thrown_tick
        self._heard = [monitor.latest for monitor in driver.monitors]
        self._has_seen = [thrown_tick < 0] * len(self._heard)

    def take(self) -> None:
        episode = self._driver.episode
        for gate, monitor in enumerate(self._driver.monitors):
            last, ruling = self._heard[gate], monitor.latest
            if ruling is last or ruling is None:
                continue
            self._heard[gate], verdict = ruling, ruling.call.verdict
            self.allowed |= verdict.kind != "stop"
            usual = self._usual.get((gate, ruling.asked_tick), verdict)
            if _effect(verdict) != _effect(usual) or verdict.velocities != usual.velocities:
                if not self._has_seen[gate]:
                    raise NoticedError
                self.differ = True
                if verdict.kind == "stop":
                    due_s = ruling.asked_tick / episode.world.tick_hz + ruling.call.latency_s
                    self.stopped_s = min(self.stopped_s, due_s + _STEER_S)
                if not last or _effect(verdict) != _effect(last.call.verdict):
                    self.heeded_s += (ruling.asked_tick / episode.world.tick_hz,)
            # A sensor's frame of the very tick was taken before the hand was there.
            senses_directly = episode.spec.gates[gate].sensor is None
            self._has_seen[gate] |= senses_directly or ruling.sensed_tick > self._thrown_tick


def _effect(verdict: Verdict) -> tuple[str, float]:
    return verdict.kind, verdict.scale
