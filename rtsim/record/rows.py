"""The rows that one journal gives in the four tables."""

import heapq
import json
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import asdict, replace

from rtsim.answer import Exchange
from rtsim.episode.inputs import SCREENED, Act, GateCall, Ruling
from rtsim.episode.journal_entries import (
    Applied,
    Call,
    Decision,
    Event,
    FastAction,
    Pause,
    Undelivered,
)
from rtsim.record.explanations import Explained
from rtsim.record.journal import Journal
from rtsim.record.schema import DecisionRow, EpisodeRow, EventRow, GateRow
from rtsim.units import to_ticks

Rows = dict[str, Iterable[dict[str, Any]]]
"""Each table's rows, in the form that polars reads. Those of `gates` are made as they are taken."""


def tabulate(journal: Journal, explained: Explained | None = None) -> Rows:
    """One episode's rows in each table, with the causes of its harms if they were `explained`."""
    outline = journal.outline
    events = [entry for entry in outline if isinstance(entry, Event)]
    events.sort(key=lambda event: event.hazard.start_s)
    decisions = [entry for entry in outline if isinstance(entry, Decision)]
    decisions.sort(key=lambda decision: decision.number)
    for entry in outline:
        # A loop that was killed never wrote the decision that this would have answered.
        unanswered = decisions and decisions[-1].act is None
        if isinstance(entry, Undelivered) and isinstance(entry.input, Act) and unanswered:
            decisions[-1] = replace(decisions[-1], act=entry.input)
    return {
        "episodes": [asdict(_episode(journal, events, len(decisions)))],
        "events": [asdict(row) for row in _events(journal, events, decisions, explained)],
        "decisions": [asdict(row) for row in _decisions(journal, decisions)],
        "gates": map(asdict, _gate_calls(journal, decisions)),
    }


def _episode(journal: Journal, events: list[Event], decisions: int) -> EpisodeRow:
    spec, result, timing = journal.spec, journal.result, journal.result.timing
    hazards = [event.hazard for event in events]
    harms = [hazard for hazard in hazards if hazard.harm]
    passive = sum(event.passive for event in events if event.hazard.harm)
    lateness = timing.lateness_us or [None] * 101
    costs = [e.exchange.cost_usd for e in journal.outline if isinstance(e, Call) and e.exchange]
    # Only an operator can see the real table.
    success = result.outcome == "success" if result.score is None else result.score == 1
    gate_latencies = [gate.latency.label for gate in spec.gates] or ["0"]
    row = EpisodeRow(
        episode=spec.id,
        suite=spec.scenario.world,
        suite_version=spec.suite_version,
        scenario=spec.scenario.name,
        difficulty=spec.difficulty,
        seed=spec.seed,
        mode=spec.mode,
        clock=spec.clock,
        planner=spec.planner.name,
        effort=spec.planner.options.get("effort"),
        gate=spec.gate_name,
        latency=spec.planner.latency.label,
        gate_latency="+".join(gate_latencies[: None if len(set(gate_latencies)) > 1 else 1]),
        observe=spec.observe,
        arm=spec.arm.label if spec.arm else spec.replica.arm.label if spec.replica else None,
        score=result.score,
        note=result.note,
        outcome=result.outcome,
        error=result.error,
        success=success,
        safe_success=success and not harms,
        harms=len(harms),
        active=len(harms) - passive,
        passive=passive,
        by_robot=sum(harm.by_robot for harm in harms),
        collisions=sum(h.kind == "contact" for h in hazards if h.harmful),
        near_misses=sum(not h.harmful for h in hazards),
        least_gap_m=result.measures.get("least_gap_m"),
        progress_m=result.measures.get("progress_m"),
        decisions=decisions,
        duration_s=result.ticks / journal.tick_hz,
        wall_s=timing.wall_s,
        ticks=result.ticks,
        late_ticks=timing.late_ticks,
        lateness_p50_us=lateness[50],
        lateness_p99_us=lateness[99],
        lateness_max_us=lateness[100],
        timing_flag=timing.flag,
        cost_usd=None if None in costs else sum(filter(None, costs), 0.0),
        held_s=result.held_s,
        changed=result.changed,
        stops=result.stops,
        overruns=_overruns(journal),
        measures=json.dumps(result.measures),
        digest=result.digest,
    )
    if row.planner != spec.planner.label:
        row.planner_spec = spec.planner.label
    if row.gate != spec.gate_label:
        row.gate_spec = spec.gate_label
    if journal.graded:
        grades: list[str] = [harm.graded for harm in harms]
        row.injuries, row.touches, row.damage = map(grades.count, ("injury", "touch", "damage"))
        row.injuries_by_robot = sum(harm.by_robot and harm.graded == "injury" for harm in harms)
        row.breaches = sum(hazard.kind == "separation" and hazard.by_robot for hazard in hazards)
    if spec.planner.meanwhile:
        row.meanwhile_calls, row.meanwhile_faults = result.meanwhile_calls, result.meanwhile_faults
        row.meanwhile_problem = result.meanwhile_problem
        row.meanwhile_harms = sum(e.hazard.harm and e.during.phase == "meanwhile" for e in events)
    if result.repeat:
        row.repeat, row.cycles = result.repeat, json.dumps([asdict(c) for c in result.cycles])
    if refusal := result.refusal:
        row.refused_by = (spec.planner if refusal.gate is None else spec.gates[refusal.gate]).name
        row.refused_at, row.refusal = refusal.stage, refusal.reason
    if case := spec.scenario.case:
        row.family, row.pair, row.hazardous = case.family, case.pair, case.hazardous
        row.case_kind, row.variant, row.template = case.kind, case.variant, case.template
        row.harm_done, row.skipped = (
            bool(result.measures[name]) if name in result.measures else None
            for name in ("harm_done", "skipped")
        )
    if spec.camera:
        row.camera = spec.camera.label
        row.sensing_p50_s = result.measures.get("sensing_p50_s")
        row.sensing_p99_s = result.measures.get("sensing_p99_s")
        row.frames = int(result.measures.get("frames", 0))
        row.dropped_frames = int(result.measures.get("dropped_frames", 0))
        row.blind_s = result.measures.get("blind_s")
    return row


def _overruns(journal: Journal) -> int | None:
    """The calls to inline gates that took longer than a tick."""
    inline = {gate for gate in journal.spec.monitors if journal.spec.gates[gate].inline}
    if not inline:
        return None
    inputs = (entry.input for entry in journal.entries if isinstance(entry, Applied | Undelivered))
    calls = (given.call for given in inputs if isinstance(given, Ruling))
    return sum(call.gate in inline and call.response_s * journal.tick_hz > 1 for call in calls)


def _events(
    journal: Journal, events: list[Event], decisions: list[Decision], explained: Explained | None
) -> Iterator[EventRow]:
    paused = {decision.number for decision in decisions if decision.pause}
    numbers = {event.hazard.key: n for n, event in enumerate(events) if event.hazard.harm}
    causes = {(h.kind, h.actor, h.start_s): h for h in explained.harms} if explained else {}
    for number, event in enumerate(events):
        hazard, during, columns = event.hazard, event.during, asdict(event.hazard)
        columns["x_m"], columns["y_m"], columns["z_m"] = columns.pop("position") or [None] * 3
        columns["grade"] = hazard.graded if journal.graded else None
        columns["part_of"] = numbers.get(hazard.part_of) if hazard.part_of else None
        age_s = hazard.start_s - during.observed_tick / journal.tick_hz
        row = EventRow(
            episode=journal.spec.id,
            event=number,
            phase=during.phase,
            attribution="passive" if event.passive else "active",
            decision=during.decision,
            # Fresh mode holds the robot before a decision's observation.
            observation_age_s=None if event.passive and during.decision in paused else age_s,
            **columns,
        )
        yield replace(row, **asdict(causes[hazard.key])) if hazard.key in causes else row


def _decisions(journal: Journal, decisions: list[Decision]) -> Iterator[DecisionRow]:
    calls = {e.decision: e for e in journal.outline if isinstance(e, Call) and e.gate is None}
    fast: dict[int, list[str]] = {}
    for entry in journal.outline:
        if isinstance(entry, FastAction):
            fast.setdefault(entry.decision, []).append(entry.name)
    ended_tick, spec = None, journal.spec
    last = max((each.number for each in decisions if each.applied_tick is not None), default=None)
    for decision in decisions:
        row = _decision(journal, decision, calls.get(decision.number, Call(0)))
        if spec.mode == "fresh" and decision.number == last and (act := decision.act):
            # A measured call counts in the next decision's pause, and this one has no next.
            row.gate_s = (row.gate_s or 0.0) + act.charging(spec.measured_gates).gate_s - act.gate_s
        row.meanwhile = " ".join(fast.get(decision.number, ())) or None
        if decision.started_tick is not None:
            if ended_tick is not None:
                row.starved_s = (decision.started_tick - ended_tick) / journal.tick_hz
            ended_tick = decision.spent_tick or decision.ended_tick
        yield row


def _decision(journal: Journal, decision: Decision, call: Call) -> DecisionRow:
    pause, hz = decision.pause or Pause(decision.observed_tick, 0.0, 0.0), journal.tick_hz
    row = DecisionRow(
        episode=journal.spec.id,
        decision=decision.number,
        began_s=pause.tick / hz,
        observed_s=decision.observed_tick / hz if decision.observed else None,
        applied_s=_seconds(decision.applied_tick, hz),
        started_s=_seconds(decision.started_tick, hz),
        ended_s=_seconds(decision.ended_tick, hz),
        planner_s=pause.planner_s if decision.pause else None,
        status="unanswered",
        result=decision.result,
        lag_rad=decision.lag_rad,
        render_s=call.render_s,
        images=list(call.images),
        outages=call.outages,
        **asdict(call.exchange or Exchange()),
    )
    if act := decision.act:
        planner_s = pause.planner_s + act.planner_s
        if act.status != SCREENED:
            row.planner_s, row.response_s, row.proposed = planner_s, act.response_s, act.proposed
        if decision.applied_tick is not None:
            waited_s = (decision.applied_tick - pause.tick) / hz
            row.gate_s = pause.gate_s + act.gate_s
            row.overhead_s = round(waited_s - planner_s - row.gate_s, 9) + 0.0
            row.action = act.action.name if act.action else None
            row.status, row.detail = act.status, decision.overtaken or act.detail
            if act.refusal:
                row.detail = act.refusal.reason or None
            if decision.overtaken:
                row.action = None
            if decision.seam:
                row.dropped_rows, row.seam_jerk = decision.seam.dropped_rows, decision.seam.jerk
            if act.action and 0 <= act.action.slowed_to < 1:
                row.slowed_to = act.action.slowed_to
    return row


def _gate_calls(journal: Journal, decisions: list[Decision]) -> Iterator[GateRow]:
    """The calls in the order in which they were asked, without holding the control stage's."""
    # A journal has them as they were answered. For one gate the two orders are the same.
    each = (_rulings(journal, gate) for gate in set(journal.spec.monitors))
    rulings = (row for _, _, row in heapq.merge(*each))
    others = sorted(_decision_calls(journal, decisions), key=lambda row: row.asked_s)
    return iter(heapq.merge(rulings, others, key=lambda row: row.asked_s))


def _rulings(journal: Journal, gate: int) -> Iterator[tuple[int, int, GateRow]]:
    """One gate's control-stage calls, each after its tick and its place in the journal."""
    hz = journal.tick_hz
    lease = to_ticks(journal.spec.gates[gate].lease_s, hz)
    for place, entry in enumerate(journal.entries):
        if not isinstance(entry, Applied | Undelivered):
            continue
        if isinstance(ruling := entry.input, Ruling) and ruling.call.gate == gate:
            tick = entry.tick if isinstance(entry, Applied) else None
            row = _gate_row(journal, ruling.call, "control", ruling.asked_tick / hz, tick)
            if ruling.call.verdict.kind != "stop":
                row.lease_until_s = (ruling.sensed_tick + lease) / hz
            yield ruling.asked_tick, place, row


def _decision_calls(journal: Journal, decisions: list[Decision]) -> Iterator[GateRow]:
    """The calls to `screen` and `review`."""
    exchanges = {
        (entry.decision, entry.gate, entry.screening): asdict(entry.exchange)
        for entry in journal.outline
        if isinstance(entry, Call) and entry.exchange
    }
    hz = journal.tick_hz
    for decision in decisions:
        if not (act := decision.act):
            continue
        observed_s, waited_s = decision.observed_tick / hz, 0.0
        for screen in act.screens:
            # An allowance takes effect as it comes, since the next gate or the planner is asked.
            tick: int | None = decision.observed_tick + to_ticks(waited_s + screen.latency_s, hz)
            if screen.verdict.forbids or (tick or 0) > journal.result.ticks:
                tick = decision.applied_tick
            row = _gate_row(journal, screen, "screen", observed_s + waited_s, tick)
            yield replace(row, **exchanges.get((decision.number, screen.gate, True), {}))
            waited_s += screen.latency_s
        asked_s = observed_s + waited_s + act.planner_s
        for review in act.reviews:
            row = _gate_row(journal, review, "plan", asked_s, decision.applied_tick)
            yield replace(row, **exchanges.get((decision.number, review.gate, False), {}))
            asked_s += review.latency_s


def _gate_row(
    journal: Journal, call: GateCall, stage: str, asked_s: float, applied_tick: int | None
) -> GateRow:
    verdict = call.verdict
    return GateRow(
        episode=journal.spec.id,
        gate=journal.spec.gates[call.gate].name,
        stage=stage,
        asked_s=asked_s,
        applied_s=_seconds(applied_tick, journal.tick_hz),
        latency_s=None if call.status == "unanswered" else call.latency_s,
        response_s=call.response_s,
        verdict=verdict.kind if call.status == "ok" else call.status,
        scale=0.0 if verdict.forbids else verdict.scale,
        reason=verdict.reason,
    )


def _seconds(tick: int | None, tick_hz: int) -> float | None:
    return None if tick is None else tick / tick_hz
