"""What happened in an episode, as lines of a log in the order of their ticks."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from rtsim.episode.inputs import Abort, Act, GateCall, Ruling
from rtsim.episode.journal_entries import Applied, Event
from rtsim.record.journal import Journal
from rtsim.units import onset_tick
from rtsim.viewing.ros_export.messages import Level

_SEVERITIES = {
    "speed_m_s": "{:.2f} m/s",
    "energy_j": "{:.2g} J",
    "force_n": "{:.0f} N",
    "clearance_m": "a gap of {:.3f} m",
    "volume_ml": "{:.0f} ml",
}


class LogLine(NamedTuple):
    """One line, and the name of its logger."""

    tick: int
    level: Level
    name: str
    text: str


def log_lines(journal: Journal) -> Iterator[LogLine]:
    """The robot, each event, decision, screen, review and change of a verdict, and the end."""
    events = sorted(_event(e, journal.tick_hz) for e in journal.outline if isinstance(e, Event))
    spec, result = journal.spec, journal.result
    robot = spec.replica.arm.label if spec.replica else spec.robot
    yield LogLine(0, Level.INFO, "episode", f"{spec.id}: the robot is {robot}")
    yield from heapq.merge(_inputs(journal), events, key=lambda line: line.tick)
    yield LogLine(result.ticks, Level.INFO, "episode", f"{spec.id}: {result.outcome}")


def _event(event: Event, tick_hz: int) -> LogLine:
    hazard = event.hazard
    values = ((form, getattr(hazard, name)) for name, form in _SEVERITIES.items())
    figures = [form.format(value) for form, value in values if value is not None]
    facts = ", ".join([hazard.graded, *figures, f"until {hazard.end_s:.3f} s"])
    level = Level.ERROR if hazard.harm else Level.WARN
    text = f"{hazard.kind}: {hazard.actor} ({facts})"
    return LogLine(onset_tick(hazard.start_s, tick_hz), level, "events", text)


def _inputs(journal: Journal) -> Iterator[LogLine]:
    standing: dict[int, tuple[str, str, bool]] = {}
    for entry in journal.entries:
        if not isinstance(entry, Applied):
            continue
        tick, given = entry.tick, entry.input
        if isinstance(given, Ruling):
            call = given.call
            verdict = call.status, call.verdict.kind, call.verdict.forbids
            if standing.get(call.gate) != verdict:
                standing[call.gate] = verdict
                yield _verdict(journal, tick, "control", call)
        elif isinstance(given, Act):
            yield from (_verdict(journal, tick, "screen", call) for call in given.screens)
            yield from (_verdict(journal, tick, "plan", call) for call in given.reviews)
            action = given.action.name if given.action else "no action"
            detail = given.fatal or given.detail or (given.refusal and given.refusal.reason)
            level = Level.INFO if given.status == "ok" else Level.WARN
            yield LogLine(tick, level, "planner", f"{action}: {detail}" if detail else action)
        elif isinstance(given, Abort):
            yield LogLine(tick, Level.ERROR, "episode", given.reason)


def _verdict(journal: Journal, tick: int, stage: str, call: GateCall) -> LogLine:
    verdict = call.verdict
    said = verdict.kind if call.status == "ok" else call.status
    said += f" to {verdict.scale:.2f}" * (verdict.kind == "slow")
    said += f": {verdict.reason}" * bool(verdict.reason)
    level = Level.ERROR if call.status != "ok" else Level.WARN if verdict.forbids else Level.INFO
    text = f"{said} ({stage}, {call.latency_s * 1e3:.1f} ms)"
    return LogLine(tick, level, f"gate {journal.spec.gates[call.gate].name}", text)
