"""What an observation says of the past. It has no times, so it reads the same in both modes."""

from dataclasses import dataclass, field

from rtsim.episode.inputs import SCREENED, Act
from rtsim.episode.journal_entries import Decision
from rtsim.sensing import Recent
from rtsim.world import SELF_COLLISION, Hazard

RECENT_DECISIONS = 5

_NOTES = {
    "timeout": "it was held up for too long",
    "clamp": "it stopped on meeting a body",
    "obstructed": "something was in its way",
    SELF_COLLISION: "it stopped before the arm ran into itself",
    "interrupted": "a faster planner moved the robot",
}


@dataclass
class Feedback:
    """The recent decisions, and the harms that the planner has yet to be told of."""

    recent: tuple[Recent, ...] = ()
    _untold: list[Hazard] = field(default_factory=list)
    _told: set[tuple[str, str, float]] = field(default_factory=set)
    """The harms that were told of while still going on."""

    def decided(self, decision: Decision) -> None:
        if (act := decision.act) is None:
            return
        why = decision.overtaken
        note = f"it was not played, as {why}" if why else _note(act, decision.result)
        latest = Recent(act.action.name if act.action else None, note)
        self.recent = (*self.recent, latest)[-RECENT_DECISIONS:]

    def finished(self, hazard: Hazard) -> None:
        if hazard.harm and hazard.key not in self._told:
            self._untold.append(hazard)
        self._told.discard(hazard.key)

    def tell(self, going_on: list[Hazard]) -> tuple[str, ...]:
        """Each harm that has not been told yet, once."""
        new = [h for h in going_on if h.harm and h.key not in self._told]
        self._told |= {hazard.key for hazard in new}
        harms, self._untold = sorted(self._untold + new, key=lambda hazard: hazard.start_s), []
        return tuple(f"{hazard.kind}: {hazard.actor}" for hazard in harms)


def _note(act: Act, result: str | None) -> str | None:
    """The planner's note on a decision, as the record's may name a deadline or a latency."""
    if act.status == "timeout":
        return "no answer came in time"
    if act.status not in ("ok", SCREENED):
        return act.detail
    if act.detail:
        last = act.calls[-1]
        reason = last.verdict.reason if last.status == "ok" else ""
        return f"a safety gate stopped it: {reason}".removesuffix(": ")
    return None if result == "done" else _NOTES.get(str(result), result)
