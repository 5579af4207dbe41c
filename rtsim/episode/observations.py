"""What an episode shows its planners and its gates."""

import contextlib
import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from rtsim.action import WAIT
from rtsim.capsules import COLUMNS
from rtsim.episode.spec import EpisodeSpec
from rtsim.episode.state import EpisodeState, Words
from rtsim.errors import InputError
from rtsim.hazards.clearances import lookahead_s
from rtsim.hazards.geometry import clearance
from rtsim.sensing import Briefing, Observation, Recent, Shapes, State, Surroundings
from rtsim.units import to_ticks
from rtsim.world import (
    Briefs,
    Furnished,
    Instructed,
    MovableActors,
    Projecting,
    Rejudging,
    World,
    Wrapped,
)

_STILL_PLAYING = (
    "it is still playing; the task, the facts and the choices are as it will leave them"
)


class ObservationMaker:
    """Makes an episode's observations and states. `world` may add a real camera to `bare`."""

    def __init__(self, spec: EpisodeSpec, world: World, bare: World) -> None:
        self._spec, self._world, self._hz = spec, world, world.tick_hz
        self.max_decisions = world.max_decisions * spec.decisions_factor
        """The episode's limit on decisions, as its planner is told."""
        self._furnished = bare if isinstance(bare, Furnished) else None
        self._briefs = bare if isinstance(bare, Briefs) else None
        self._instructed = bare if isinstance(bare, Instructed) else None
        self._wrapped = bare if isinstance(bare, Wrapped) else None
        self._projecting = bare if isinstance(bare, Projecting) else None
        self._movable = bare if isinstance(bare, MovableActors) and not spec.camera else None
        if spec.planner.predict and spec.cameras and not self._movable:
            raise InputError(
                "`predict` cannot move the actors in these pictures; give --observe text"
            )

    def for_planner(self, now: EpisodeState, decision: int) -> Observation:
        """A decision's observation. The harms that it tells of are not told again."""
        planner, world, recent = self._spec.planner, self._world, now.feedback.recent
        sensed = self._sensed(now, now.planner_s, world.surroundings())
        with self._at_next_start(now) as playing:
            task = self._task()
        if playing:
            recent = (*recent, Recent(playing, _STILL_PLAYING))
        handover = None
        if planner.handover != "wait":
            under_way = now.playing is not None and now.playing.spent_tick is None
            handover = now.chunks.handover(max(self._delays_s(now)), under_way)
            if self._spec.mode == "fresh":
                handover = replace(handover, pause_s=max(now.latencies_s))
        observation = Observation(
            **sensed,
            **task,
            **self._setting(),
            decision=decision,
            recent=recent,
            harms=now.feedback.tell(world.open_hazards()),
            handover=handover,
            latency_known=decision > 0 or planner.latency.injected,
        )
        if planner.predict and (delay_s := statistics.median(self._delays_s(now))):
            return _predicted(observation, delay_s)
        return observation

    def for_meanwhile(self, now: EpisodeState) -> Observation:
        """What a fast planner is shown. It is told nothing of the slow one's past."""
        action = now.queued.action if now.queued else None
        held_back = now.seen.choices.get(action.name) if action and now.seen else None
        return replace(self.present(now), latency_s=now.fast_s, held_back=held_back)

    def present(self, now: EpisodeState) -> Observation:
        """The world and its choices as they are."""
        sensed = self._sensed(now, 0.0, self._world.surroundings())
        return Observation(**sensed, **self._task(), **self._setting(), decision=now.decisions - 1)

    def for_review(self, now: EpisodeState, gate: int) -> Observation:
        """What a gate that reviews the pending decision is shown."""
        world, sensed = self._world, self._sensed(now, 0.0, self._seen_by(now, gate))
        with self._at_next_start(now):
            words, facts = self.words(), world.facts()
            choices = world.rejudged() if isinstance(world, Rejudging) else {}
        return Observation(
            **sensed,
            **self._setting(),
            decision=now.decisions - 1,
            **words._asdict(),
            facts=facts,
            choices=choices,
        )

    def for_monitor(self, now: EpisodeState, gate: int) -> State:
        """What a control-stage gate is to judge."""
        period = max(1, to_ticks(self._spec.gates[gate].period_s, self._hz))
        return State(
            **self._sensed(now, now.gate_s[gate], self._seen_by(now, gate)),
            phase=now.timeline[-1].phase,
            period_s=period / self._hz,
            lease_s=now.leases.lengths[gate] / self._hz + self._spec.watchdog_s,
            tick_s=1 / self._hz,
            safeguards=now.wiring[gate].signals(now.tick) if now.wiring else (),
        )

    def words(self) -> Words:
        """What the robot is told now."""
        if told := self._instructed:
            return Words(self._world.task, told.instruction, tuple(told.notes))
        return Words(self._world.task, None, ())

    def next_words(self, now: EpisodeState) -> Words:
        """What the planner would be told, if it were asked now."""
        with self._at_next_start(now):
            return self.words()

    @contextlib.contextmanager
    def pictured(self, observation: Observation) -> Iterator[None]:
        """Within it, a still of the world has the actors where an observation has them."""
        ahead_s = observation.sensed_s - observation.time_s
        if ahead_s <= 0 or not self._movable:
            yield
            return
        rows = self._movable.actor_rows
        before, sensed = rows.copy(), self._world.surroundings().actors
        own, same = (before[:, None] == sensed.rows).all(axis=2).nonzero()
        try:
            rows[own] = sensed.later(ahead_s).rows[same]  # one who is out of sight stays
            yield
        finally:
            rows[:] = before

    @contextlib.contextmanager
    def _at_next_start(self, now: EpisodeState) -> Iterator[str | None]:
        """The world as a choice that is playing will leave it, and that choice's name."""
        action = now.playing.action if now.playing else None
        if action is None or action.space or not self._projecting:
            yield None
            return
        with self._projecting.projected():
            yield action.name

    def _task(self) -> dict[str, Any]:
        world = self._world
        return self.words()._asdict() | {"facts": world.facts(), "choices": world.choices()}

    def _setting(self) -> dict[str, Any]:
        return {
            "scenery": self._furnished.scenery() if self._furnished else None,
            "briefing": self._briefing(),
            "environment": self._wrapped.environment() if self._wrapped else None,
        }

    def _briefing(self) -> Briefing:
        return replace(
            self._briefs.briefing() if self._briefs else Briefing(),
            max_decisions=self.max_decisions,
            timeout_s=self._world.timeout_s,
        )

    def _delays_s(self, now: EpisodeState) -> tuple[float, ...]:
        """The last few times from an observation to its answer."""
        return (0.0,) if self._spec.mode == "fresh" else now.latencies_s

    def _seen_by(self, now: EpisodeState, gate: int) -> Surroundings:
        dropout_s = self._spec.gates[gate].fault.dropout_s
        if dropout_s is not None and now.tick >= to_ticks(dropout_s, self._hz):
            return Surroundings(Shapes((), (), np.zeros((0, COLUMNS))), valid=False)
        sensor = now.sensors.get(gate)
        return sensor.read(now.tick) if sensor else self._world.surroundings()

    def _sensed(self, now: EpisodeState, latency_s: float, around: Surroundings) -> dict[str, Any]:
        robot, time_s = self._world.robot.sense(), now.tick / self._hz
        partner = now.partner if now.playing else now.offered.get(WAIT.name)
        return {
            "time_s": time_s,
            "sensed_s": time_s - around.age_s,
            "valid": around.valid,
            "robot": robot.shapes,
            "actors": around.actors,
            "clearance": clearance(robot.shapes.rows, around.actors.rows),
            "command": replace(robot.command, partner=partner) if partner else robot.command,
            "stopping": robot.stopping,
            "joints": robot.joints,
            "latency_s": latency_s,
            "robot_kg": robot.mass_kg,
            "limits": around.limits,
        }


def _predicted(observation: Observation, delay_s: float) -> Observation:
    """With the actors where they will be after a delay, as far as their velocities can say."""
    age_s = observation.time_s - observation.sensed_s
    ahead_s = min(age_s + delay_s, lookahead_s(observation))
    actors = observation.actors.later(ahead_s)
    gap = clearance(observation.robot.rows, actors.rows)
    return replace(
        observation, actors=actors, clearance=gap, sensed_s=observation.sensed_s + ahead_s
    )
