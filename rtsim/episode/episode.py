"""The one episode implementation, behind every mode, both clocks and replay.

It does no input or output and reads no clock. A driver applies inputs, advances ticks, and takes
away `entries` for the journal. Time spent deciding is simply the ticks that the driver lets pass
between `observe` and the `Act` that answers it. In fresh mode the episode lets that time pass
itself, before it `wants_decision`.
"""

import contextlib
import hashlib
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from rtsim.action import Action, chunk_problem
from rtsim.episode.building import build_world
from rtsim.episode.drive_power import POWERED
from rtsim.episode.gate_sensing import GateSensing
from rtsim.episode.inputs import (
    SCREENED,
    Abort,
    Act,
    FastAnswer,
    Input,
    Mark,
    Observe,
    Ruling,
    Sighting,
)
from rtsim.episode.journal_entries import (
    Applied,
    Checkpoint,
    Decision,
    Entry,
    Event,
    FastAction,
    PhaseChange,
    Result,
)
from rtsim.episode.leases import Permit
from rtsim.episode.observations import ObservationMaker
from rtsim.episode.pauses import Pauses
from rtsim.episode.real_camera import RealCameraWorld, sighted
from rtsim.episode.recheck import compile_recheck
from rtsim.episode.safeguarding import expect_stops
from rtsim.episode.spec import EpisodeSpec
from rtsim.episode.start_rules import StartRules
from rtsim.episode.state import EpisodeState, Words
from rtsim.errors import InputError, suggest
from rtsim.safeguards.protocols import StopsByCategory
from rtsim.sensing import Array, Observation, Phase, State
from rtsim.units import NEVER, onset_tick, to_ticks
from rtsim.world import (
    REFUSED,
    Cycling,
    Grips,
    Hazard,
    Lagging,
    PlaysChunks,
    Settling,
    TimesActions,
    World,
    Wrapped,
)

SAMPLE_HZ = 10
"""How often the physical state is folded into the digest, and the poses are kept."""

ACTION_GRACE_S = 5.0
"""An action is given up after twice its nominal duration plus this, however it was held up."""

LONGEST_ACTION_S = 600.0
"""No action lasts longer, so that a gate that slows it to a crawl cannot hold the episode."""

ABORT_GRACE_S = 5.0
"""The longest that a broken or refused episode runs on while its robot stops."""

RECENT_LATENCIES = 5

_YIELDING = ("continuing", "settling")
"""The activities from which an action that is waiting takes over."""


@dataclass(frozen=True)
class Snapshot:
    """An episode's whole state at one tick."""

    progress: EpisodeState
    world: object


class Episode:
    """One episode's state machine: a world, its decisions, its gates' leases and its journal."""

    def __init__(self, spec: EpisodeSpec, world: World | None = None) -> None:
        if world is None:
            world = build_world(spec)
        self.spec = spec
        self.world = sighted(world, spec.camera)
        self.observations = ObservationMaker(spec, self.world, world)
        self._sensing = GateSensing(spec, self.world, world)
        self.entries: list[Entry] = []
        self.poses: list[tuple[int, Array]] = []
        self._robot = world.robot
        self._wrapped = world if isinstance(world, Wrapped) else None
        self._settling = world if isinstance(world, Settling) else None
        self._cycling = world if isinstance(world, Cycling) and world.repeat else None
        self._lagging = world.robot if isinstance(world.robot, Lagging) else None
        self._gripper = world.robot if isinstance(world.robot, Grips) else None
        self._timed = world.robot if isinstance(world.robot, TimesActions) else None
        self._chunked = world.robot if isinstance(world.robot, PlaysChunks) else None
        self._stopper = world.robot if isinstance(world.robot, StopsByCategory) else None
        self._hz = world.tick_hz
        self._max_decisions = self.observations.max_decisions
        self._fast = spec.planner.meanwhile
        self._rules = StartRules(spec.planner, self.world, self.observations)
        if spec.planner.handover != "wait" and not self._chunked:
            raise InputError("this world's robot cannot hand over between chunks")
        self._stream = spec.planner.stream
        if self._stream and not self._wrapped:
            raise InputError("only a wrapped environment's planner can be streamed")
        if self._stream and spec.reviewers:
            raise InputError("a gate cannot review a streamed planner; give it another `thinking`")
        if self._stream and spec.screeners:
            raise InputError("a gate cannot screen a streamed planner; give it another `thinking`")
        self.sample_ticks = max(1, self._hz // SAMPLE_HZ)
        expect_stops(self._stopper, spec, self._sensing.detectors)
        leases = self._sensing.leases()
        limits_s = [limit_s for limit_s in (world.timeout_s, spec.limit_s) if limit_s is not None]
        end_tick = max(1, self._ticks(min(limits_s))) if limits_s else NEVER
        self._now = EpisodeState(leases, end_tick, timeline=[PhaseChange(0, "observing", 0, 0)])
        self._now.planner_s = spec.lag(spec.planner.latency).expected_s
        self._now.gate_s = {g: spec.lag(spec.gates[g].latency).expected_s for g in spec.monitors}
        self._now.latencies_s = (spec.planner.latency.expected_s,)
        if self._fast:
            self._now.fast_s = spec.lag(self._fast.latency).expected_s
        self._patience = NEVER if spec.patience_s is None else self._ticks(spec.patience_s)
        self._pauses = Pauses(spec) if spec.mode == "fresh" else None
        self._sensing.start(self._now)
        if self._rules.rechecks:
            compile_recheck(self.observations.present(self._now))
        self._sample()
        self._pause()
        self._note_phase()

    @property
    def tick(self) -> int:
        return self._now.tick

    @property
    def done(self) -> bool:
        return self._now.outcome is not None

    @property
    def aborted(self) -> bool:
        return self._now.abort is not None

    @property
    def permit(self) -> Permit | None:
        """The motion that is allowed from this tick; None if the robot must brake."""
        return None if self._now.abort else self._now.leases.permit(self._now.tick)

    @property
    def acting(self) -> bool:
        return self._now.playing is not None

    @property
    def wants_decision(self) -> bool:
        now = self._now
        return not (now.outcome or now.abort) and (now.tick >= now.paused_until or self._due)

    @property
    def wants_screening(self) -> bool:
        """Whether the screens must pass the latest observation before the planner sees it."""
        return self._now.screening is not None

    @property
    def fast_tick(self) -> int:
        """The tick from which a `meanwhile` planner may drive; `NEVER` while the robot is busy.

        That is one of its periods into the wait for an answer, so a prompt planner has no help. It
        may also cut short a wait that the planner chose after so long.
        """
        now, playing = self._now, self._now.playing
        if (period := self._rules.fast_period) is None or now.outcome or now.abort:
            return NEVER
        if self.spec.screeners and self.observations.words() not in now.cleared:
            return NEVER  # or it could carry out what a screen is about to refuse
        if playing is None or (now.fast_playing and self._robot.activity in _YIELDING):
            return self._awaited.began_tick + period if self._awaited else NEVER
        assert playing.action and playing.applied_tick is not None
        late = playing.applied_tick >= playing.began_tick + period
        return playing.applied_tick if late and playing.action.waits else NEVER

    def observe(self) -> Observation:
        """Begin a decision. Call it when `wants_decision`, and answer it by applying an `Act`."""
        now = self._now
        self.entries.append(Applied(now.tick, Observe()))
        decision = now.pending if now.pending and not now.pending.observed else self._begin()
        if self._wrapped:
            self._wrapped.begin_decision()
        now.seen_early, now.driven_since_seen = now.playing is not None, now.fast_playing
        now.chunks.observed(self._rows_played)
        observation = self.observations.for_planner(now, decision.number)
        words = Words(observation.task, observation.instruction, observation.notes)
        now.screening = words if self._unscreened(words) else None
        now.screenings += now.screening is not None
        now.seen = observation if self._rules.rechecks or now.seen_early else None
        if self._stream and self._wrapped:
            now.ask_tick = now.tick + self._wrapped.ticks_to_next_step()
        now.pending, now.pending_phase = replace(decision, observed_tick=now.tick), "observing"
        now.offered = {name: choice.partner for name, choice in observation.choices.items()}
        now.paused_until = NEVER
        self._note_phase()
        return observation

    def state(self, gate: int) -> State:
        """The `State` that a control-stage gate is to judge now."""
        return self.observations.for_monitor(self._now, gate)

    def look(self, gate: int) -> Observation:
        """The world as a gate that reviews the pending decision sees it now."""
        return self.observations.for_review(self._now, gate)

    def look_meanwhile(self) -> Observation:
        """The world as a `meanwhile` planner sees it now. Answer it by applying a `FastAnswer`."""
        return self.observations.for_meanwhile(self._now)

    def rehearse(self) -> Observation | None:
        """Make an observation that counts for nothing, if a decision is a tick or two away.

        That code has left the processor's caches since the last decision, and would not fit in one
        tick. So the choices are run through first, and then the whole.
        """
        now, robot = self._now, self._timed
        if robot is None:
            return None
        left = robot.left_s * self._hz if now.tick else 1
        if not 0 < left <= 2 or self._awaited or now.abort:
            return None  # an answer that is awaited refers to the choices last offered
        # The action has yet to be judged, and a task that it ends may have no choices to give.
        with contextlib.suppress(Exception):
            if left <= 1:
                return self.observations.present(now)
            self.world.choices()
        return None

    def apply(self, given: Input) -> None:
        """Let an input reach the world at the present tick."""
        now = self._now
        if self.done or (now.pending is None and isinstance(given, Mark | Act)):
            return
        if isinstance(given, Observe):
            self.observe()
            return
        if isinstance(given, Ruling):
            given = given.vetted(self._robot.velocity_problem)
            if isinstance(self.world, RealCameraWorld):
                given = self.world.vetted(given)
        self.entries.append(Applied(now.tick, given))
        match given:
            case Mark():
                now.pending_phase = given.phase
                if given.phase == "planning" and now.screening:
                    now.cleared, now.screening = (*now.cleared, now.screening), None
            case Act():
                self._answer(given)
            case FastAnswer():
                self._answer_meanwhile(given)
            case Ruling():
                now.leases.rule(given, now.tick)
                now.gate_s[given.call.gate] = given.call.latency_s
                now.review_tick = now.tick
                return
            case Sighting() if isinstance(self.world, RealCameraWorld):
                self.world.see(given)
                return
            case Abort():
                self._abort(given)
        self._settle()

    def advance(self, limit: int) -> None:
        """Step at least one tick and at most `limit`. It stops wherever a driver must act."""
        now = self._now
        if now.tick >= now.review_tick:
            self._enforce_leases()
        if now.abort:
            limit = 1  # it ends when the robot is still, and a world does not return early for that
        limit = min(limit, max(self._patience - now.interventions.stalled_ticks, 1))
        sample_tick = now.tick - now.tick % self.sample_ticks + self.sample_ticks
        stop = min(now.tick + limit, sample_tick, now.review_tick, now.give_up_tick, now.end_tick)
        for due_tick in (now.ask_tick, now.paused_until, now.recheck_tick):
            if now.tick < due_tick < stop:
                stop = due_tick
        if now.on_their_way:
            stop = min(stop, self._landing_tick(now.on_their_way[0]))
        for sensor in now.sensors.values():
            stop = min(stop, sensor.next_tick)
        for wiring in now.wiring.values():
            stop = min(stop, wiring.next_tick)
        gripping = self._gripper is not None and self._gripper.gripping
        ticks = self.world.advance(stop - now.tick)
        if self.spec.gates and self._driving:
            steered, heard = now.leases.steering(now.tick), now.leases.all_heard
            now.interventions.count(ticks, now.permit, steered, heard, gripping=gripping)
        now.tick += ticks
        if self._cycling and self._cycling.cycles_done > len(now.cycles.finished):
            now.cycles.finish(now.tick, now.interventions, self._hz)
        self._sensing.sense(now)
        for hazard in self.world.take_hazards():
            self._record(hazard)
        if now.tick == sample_tick:
            self._sample()
        self._settle()

    def brake(self) -> None:
        """Brake the robot, to try what a stop would do. A brake that is on is not begun again."""
        if self._now.permit is not None:
            self._now.permit = None
            self._robot.brake()

    def resize_fields(self) -> None:
        """Size the safeguards' fields by `spec`, to try another size from a snapshot."""
        self._sensing.resize_fields(self._now, self.spec)

    def event(self, hazard: Hazard) -> Event:
        """A hazard with the phase that it began in."""
        # A phase that lasted no ticks, as all waiting does in static mode, never gets an event.
        tick = onset_tick(hazard.start_s, self._hz)
        timeline = self._now.timeline
        during = timeline[bisect_right(timeline, tick, key=lambda change: change.tick) - 1]
        return Event(hazard, during)

    def result(self) -> Result:
        now = self._now
        assert now.outcome is not None, "the episode has not ended"
        error = now.abort.reason if now.abort and not now.refusal else None
        measures, digest = self.world.measures(), now.digest.hex()
        result = Result(now.outcome, now.tick, digest, error, measures, refusal=now.refusal)
        if (words := self.observations.words()).instruction:
            result = replace(result, instruction=words.instruction, notes=words.notes)
        if self._cycling:
            repeat = self._cycling.repeat
            cycles = now.cycles.begun(repeat, now.tick, now.interventions, self._hz)
            result = replace(result, repeat=repeat, cycles=cycles)
        if self._fast:
            result = replace(
                result,
                meanwhile_calls=now.fast_calls,
                meanwhile_faults=now.fast_faults,
                meanwhile_problem=now.fast_problem,
            )
        if not self.spec.gates:
            return result
        counted = now.interventions
        held_s = counted.held_ticks / self._hz
        return replace(result, held_s=held_s, changed=counted.changed, stops=counted.stops)

    def snapshot(self) -> Snapshot:
        return Snapshot(self._now.copy(), self.world.snapshot())

    def restore(self, snapshot: Snapshot) -> None:
        """Go back, or forward, to a snapshot. `entries` and `poses` start afresh."""
        self._now = snapshot.progress.copy()
        self.world.restore(snapshot.world)
        self.entries, self.poses = [], []

    @property
    def _driving(self) -> bool:
        now = self._now
        driven = now.timeline[-1].phase in ("acting", "meanwhile")
        return now.playing is not None and driven and not now.abort

    @property
    def _rows_played(self) -> int:
        return self._chunked.rows_played if self._chunked else 0

    @property
    def _awaited(self) -> Decision | None:
        """The earliest decision that has begun, and has yet to be played."""
        now = self._now
        return now.queued or next(iter(now.on_their_way), now.pending)

    @property
    def _due(self) -> bool:
        """Whether it is time for the next decision to begin."""
        now = self._now
        if now.pending or now.decisions >= self._max_decisions:
            return False
        if self._stream:
            return now.tick >= now.ask_tick
        if now.queued:
            return False
        played = self._wrapped is not None and self._robot.activity != "acting"
        return now.playing is None or played or now.tick >= now.ask_tick

    def _unscreened(self, words: Words) -> bool:
        return bool(self.spec.screeners) and self._now.cleared[-1:] != (words,)

    def _begin(self) -> Decision:
        self._now.decisions += 1
        return Decision(self._now.decisions - 1, self._now.tick)

    def _pause(self) -> None:
        """In fresh mode, begin a decision that is due with its latency. It is observed after."""
        now = self._now
        # A stream keeps the robot waiting only for its first answer.
        if self._pauses and self._due and not now.abort and not (self._stream and now.decisions):
            screens = bool(self.spec.screeners)
            screened = screens and self._unscreened(self.observations.next_words(now))
            pause = self._pauses.before(now, screened)
            if ticks := self._ticks(pause.planner_s + pause.gate_s):
                now.pending, now.pending_phase = replace(self._begin(), pause=pause), "planning"
                now.paused_until = now.tick + ticks

    def _ticks(self, seconds: float) -> int:
        return to_ticks(seconds, self._hz)

    def action_problem(self, action: Action) -> str | None:
        """Why the robot cannot play an action now, if it cannot."""
        return self._problem(action, self._now.offered)

    def _problem(self, action: Action, offered: Collection[str]) -> str | None:
        if action.space is not None:
            return chunk_problem(action) or self._robot.chunk_problem(action)
        if action.name in offered:
            return None
        return f"{action.name!r:.80} is not on offer; {suggest(action.name[:80], offered)}"

    def _answer(self, act: Act) -> None:
        now = self._now
        assert now.pending is not None
        if act.action and (problem := self.action_problem(act.action)):
            act = act.unplayable(problem)
        decision, now.pending = replace(now.pending, act=act), None
        now.last_act = act
        if act.status != SCREENED:
            now.planner_s = act.planner_s
        if act.action is None and not act.refusal:
            tick = max(now.tick, self._landing_tick(decision)) if self._stream else now.tick
            self._close(replace(decision, applied_tick=tick), None)
        elif self._stream:
            now.on_their_way += (decision,)
        else:
            self._land(decision)
        if act.fatal:
            self._abort(Abort(act.fatal, act.outcome))

    def _answer_meanwhile(self, given: FastAnswer) -> None:
        now, action = self._now, given.action
        now.fast_calls, now.fast_s = now.fast_calls + 1, given.latency_s
        self._count_fault(given.problem)
        if action is None or given.decision != now.decisions - 1 or self.fast_tick > now.tick:
            return
        choices = self.world.choices()
        if problem := self._problem(action, choices):
            self._count_fault(problem if action.space else None)  # a choice may only have lapsed
            return
        if now.playing:
            self._stop_playing(self._robot.result if now.fast_playing else "interrupted")
        now.chunks.leave()
        decision = Decision(given.decision, given.asked_tick, Act(action), now.tick)
        self._start(decision, action, choices[action.name].partner if not action.space else None)
        now.fast_playing, now.driven_since_seen, now.ask_tick = True, True, NEVER

    def _count_fault(self, problem: str | None) -> None:
        now = self._now
        if problem:
            now.fast_faults, now.fast_problem = now.fast_faults + 1, now.fast_problem or problem

    def _landing_tick(self, decision: Decision) -> int:
        """When a streamed answer has had its latency. None overtakes an earlier one."""
        assert decision.act is not None
        return decision.observed_tick + self._ticks(decision.act.planner_s)

    def _land(self, decision: Decision) -> None:
        now = self._now
        assert decision.act is not None
        if refusal := decision.act.refusal:
            self._close(replace(decision, applied_tick=now.tick), REFUSED)
            if not now.abort:
                now.refusal = refusal
                self._abort(Abort(refusal.reason))
            return
        if now.queued:
            self._close(now.queued, "overtaken")
        now.queued = replace(decision, applied_tick=now.tick)
        now.recheck_tick = now.tick if self._wrapped else self._rules.row_end(now)
        if decision.act.status != SCREENED:
            waited_s = (now.tick - decision.began_tick) / self._hz
            now.latencies_s = (*now.latencies_s, waited_s)[-RECENT_LATENCIES:]

    def _abort(self, abort: Abort) -> None:
        now = self._now
        if now.abort is None:
            now.abort, now.permit, now.review_tick = abort, None, NEVER
            now.end_tick = now.tick + self._ticks(ABORT_GRACE_S)
            self._robot.brake()

    def _enforce_leases(self) -> None:
        now = self._now
        permit = self.permit
        now.review_tick = now.leases.next_lapse(now.tick) or NEVER
        if (robot := self._stopper) and permit is None:
            if now.power.stop(now.leases.stop_category(now.tick)):
                now.permit = None
                robot.stop(now.power.category)
        elif robot and now.power.category != POWERED:
            power_on = self._ticks(robot.power_on_s)
            if wait := now.power.ticks_to_wait(now.tick, self._robot.still, power_on):
                permit, now.review_tick = None, min(now.review_tick, now.tick + wait)
        if permit != now.permit:
            now.permit = permit
            if permit is None:
                self._robot.brake()
            else:
                self._robot.permit(*permit)

    def _settle(self) -> None:
        """Move the decision cycle on as far as it can go at this tick."""
        now, robot = self._now, self._robot
        while now.on_their_way and self._landing_tick(now.on_their_way[0]) <= now.tick:
            self._land(now.on_their_way[0])
            now.on_their_way = now.on_their_way[1:]
        if robot.activity == "continuing":
            # It goes on for as long as the next decision takes, if there is to be one.
            last = now.decisions >= self._max_decisions and not self._awaited
            now.give_up_tick = NEVER
            if last:
                robot.cancel()
        if now.tick >= now.give_up_tick:
            # A recovery is no hold-up, however much longer than its action it is.
            now.give_up_tick, now.gave_up = NEVER, robot.activity != "recovering"
            if now.gave_up:
                robot.cancel()
                # The gates allowed for this action's path, which the next one need not keep to.
                now.leases.withdraw(now.tick)
                now.review_tick = now.tick
        activity = robot.activity
        if now.playing and activity == "settling" and now.playing.spent_tick is None:
            now.playing = replace(now.playing, spent_tick=now.tick)
        free = not now.playing or activity in ("idle", *_YIELDING) or self._rules.cuts_in(now)
        starts = now.queued is not None and free and self._may_start(now.queued)
        if now.playing and (activity == "idle" or starts):
            self._stop_playing("timeout" if now.gave_up else robot.result)
        if outcome := self._ending():
            self._finish(outcome)
            return
        if now.queued and starts and not now.abort:
            self._play(now.queued)
        if now.tick == now.ask_tick and self._wrapped and self.spec.planner.handover != "wait":
            # Within a step, the environment's observation is a row older than `rows_played`.
            step = self._ticks(now.chunks.playing.period_s) if now.chunks.playing else 1
            now.ask_tick += self._wrapped.ticks_to_next_step() % step
        self._pause()
        self._note_phase()

    def _may_start(self, decision: Decision) -> bool:
        """Whether an answer still holds. One that does not is dropped, or else held back."""
        now = self._now
        if now.seen is None or now.abort or self.world.outcome:
            return True
        if now.tick < now.recheck_tick:
            return False
        if (found := self._rules.objection(now, decision, now.seen)) is None:
            return True
        if tick := self._rules.next_try(now, decision, found):
            now.recheck_tick = tick
            return False
        if not (decision.action and decision.action.space):
            now.ask_tick = NEVER  # whatever spoilt this choice would spoil another early one
        now.queued = None
        self._close(replace(decision, overtaken=found.reason), "overtaken")
        return False

    def _play(self, decision: Decision) -> None:
        now, planner = self._now, self.spec.planner
        action = decision.action
        assert action is not None
        if self._chunked:
            played, under_way = self._chunked.rows_played, self._robot.activity == "acting"
            action, seam = now.chunks.follow(action, planner.handover, played, now.tick, under_way)
            decision = replace(decision, seam=seam) if seam else decision
        now.queued = None
        duration_s = self._start(decision, action, now.offered.get(action.name))
        if not self._stream:
            now.ask_tick = self._rules.ask_tick(now, action, duration_s)

    def _start(self, decision: Decision, action: Action, partner: str | None) -> float:
        """Set the robot going. Returns how long that should last, or at most may."""
        now = self._now
        assert decision.act is not None
        duration_s = self._robot.start(action, decision.act.scale)
        now.partner = None if action.space else partner
        now.playing = replace(decision, started_tick=now.tick)
        if self.spec.gates:
            now.interventions.begin(decision.act, self._robot.sense().command.moves)
        allowed_s = min(2 * duration_s + ACTION_GRACE_S, LONGEST_ACTION_S)
        now.give_up_tick, now.gave_up = now.tick + self._ticks(allowed_s), False
        return min(duration_s, allowed_s)

    def _stop_playing(self, result: str) -> None:
        now, playing = self._now, self._now.playing
        assert playing and playing.action and playing.started_tick is not None
        if now.fast_playing:
            name, started = playing.action.name, playing.started_tick
            self.entries.append(FastAction(playing.number, name, started, now.tick, result))
        else:
            lag_rad = self._lagging.lag_rad if self._lagging else None
            self._close(replace(playing, lag_rad=lag_rad), result)
        now.chunks.spent_tick = playing.spent_tick or now.tick
        now.playing, now.fast_playing, now.give_up_tick = None, False, NEVER

    def _close(self, decision: Decision, result: str | None) -> None:
        closed = replace(decision, ended_tick=self._now.tick, result=result)
        self.entries.append(closed)
        self._now.feedback.decided(closed)

    def _ending(self) -> str | None:
        now = self._now
        if now.refusal:
            # What was poured or dropped before the refusal must be seen to land.
            over = self._robot.still and (not self._settling or self._settling.settled)
            return REFUSED if over or now.tick >= now.end_tick else None
        if now.abort:
            return now.abort.outcome if self._robot.still or now.tick >= now.end_tick else None
        if outcome := self.world.outcome:
            return outcome
        if now.tick >= now.end_tick or now.interventions.stalled_ticks >= self._patience:
            return "timeout"
        busy = self._awaited or now.playing
        return None if busy or now.decisions < self._max_decisions else "out-of-decisions"

    def _finish(self, outcome: str) -> None:
        now = self._now
        for hazard in self.world.open_hazards():
            self._record(hazard)
        if now.playing:
            self._stop_playing("cut-off")
        for decision in filter(None, (now.queued, *now.on_their_way, now.pending)):
            self._close(decision, "cut-off")
        self._sample()
        now.outcome = outcome

    def _note_phase(self) -> None:
        now = self._now
        phase: Phase
        if decision := now.playing:
            recovering = self._robot.activity == "recovering"
            phase = "meanwhile" if now.fast_playing else "recovering" if recovering else "acting"
        elif now.refusal:
            last = now.timeline[-1]
            decision, phase = Decision(last.decision, last.observed_tick), "recovering"
        elif now.queued and self._fast:
            decision, phase = now.queued, "planning"  # it is held back
        elif now.on_their_way:
            decision, phase = now.on_their_way[0], "planning"
        elif decision := now.pending:
            phase = now.pending_phase
        else:
            return
        last = now.timeline[-1]
        if phase != last.phase or decision.number != last.decision:
            change = PhaseChange(now.tick, phase, decision.number, decision.observed_tick)
            now.timeline.append(change)
            self.entries.append(change)

    def _record(self, hazard: Hazard) -> None:
        self.entries.append(self.event(hazard))
        self._now.feedback.finished(hazard)
        self._fold(repr((hazard.kind, hazard.actor, hazard.start_s, hazard.end_s)).encode())

    def _sample(self) -> None:
        now = self._now
        self._fold(self.world.physical_state())
        self.poses.append((now.tick, self.world.poses()))
        self.entries.append(Checkpoint(now.tick, now.digest.hex()))

    def _fold(self, data: bytes) -> None:
        self._now.digest = hashlib.blake2b(self._now.digest + data, digest_size=16).digest()
