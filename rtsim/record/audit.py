"""`audit.json`: what `rtsim audit` found in a real cell's log, besides the run's events.

Times are in seconds from the log's first message. docs/reference/audit.md defines each figure.
"""

from pathlib import Path
from typing import Any, Literal

import msgspec

from rtsim.errors import InputError
from rtsim.record.folder import read_info

AUDIT_FILE, WHAT_IF_FOLDER = "audit.json", "what-if"

SIGNAL, PROTECTIVE_DISTANCE = "stop signal", "protective distance"
"""Two causes of a `Stop`. Any other is a safeguard's field."""

Outcome = Literal["stopped", "did-not-stop", "already-braking", "unobserved"]


class Approach(msgspec.Struct, frozen=True):
    """One sample's separation between the robot and a person."""

    time_s: float
    person: str
    gap_m: float
    protective_m: float
    speed_m_s: float
    """Of the robot's fastest point."""


class Timed(msgspec.Struct, frozen=True):
    """A measured time, and how far from it the true one may be."""

    value_s: float
    resolution_s: float


class Stop(msgspec.Struct, frozen=True, kw_only=True):
    """A demand for a stop while the robot moved, and what followed."""

    time_s: float
    cause: str
    outcome: Outcome
    speed_m_s: float
    """At the demand; or for one that `stopped`, as the braking began."""
    signalling: Timed | None = None
    """For a signal: the time to it from the entry that came before it, if one did."""
    reaction: Timed | None = None
    """From the demand until the braking began."""
    stopping: Timed | None = None
    """From then until standstill."""
    reaction_m: float | None = None
    stopping_m: float | None = None
    """How far the fastest point went in each of those times."""
    assumed_stopping_s: float | None = None
    """The stopping time that the scenario gives for that motion."""

    @property
    def whole_reaction_s(self) -> float:
        """Until the braking began, from any entry before the signal; 0 if it did not stop."""
        before_s = self.signalling.value_s if self.signalling else 0.0
        return before_s + self.reaction.value_s if self.reaction else 0.0

    @property
    def overrun_s(self) -> float:
        """How much longer it took than the scenario gives; 0 if that is within its resolution."""
        if self.stopping is None or self.assumed_stopping_s is None:
            return 0.0
        longer_s = self.stopping.value_s - self.assumed_stopping_s
        return longer_s if longer_s > self.stopping.resolution_s else 0.0


class Restart(msgspec.Struct, frozen=True):
    """A start from rest while the stop signal was on."""

    time_s: float
    moved_s: float
    """How long the robot then moved with that signal still on."""


class Encounter(msgspec.Struct, frozen=True):
    """The stretch of a log around one of its worst moments. The run keeps its poses."""

    start_s: float
    end_s: float
    worst: Approach
    motion: list[tuple[float, float, str]]
    """The spans in which the robot was `moving` or `still`, or all was not observed."""
    signal: list[tuple[float, float]]
    """The spans in which the stop signal was on."""


class ObservedPerson(msgspec.Struct, frozen=True):
    """A person in a log: the body that was assumed, and the time for which they were judged."""

    name: str
    body: str
    observed_s: float
    unseen_moving_s: float
    """The time for which the robot moved, and not all of this person was seen."""


class Audit(msgspec.Struct, frozen=True, kw_only=True):
    """The figures of one log."""

    log: str
    """Its name, with no folder."""
    format: str
    cell: str
    duration_s: float
    cut_off: bool
    period_s: float
    """The usual time between samples of the joints."""
    joints_s: float
    """The time for which the joints were observed."""
    observed_s: float
    """The time for which they and all the people were."""
    moving_s: float
    breach_s: float
    """The time for which the robot moved with someone inside the protective distance."""
    people: list[ObservedPerson]
    least_gap: Approach | None
    least_margin: Approach | None
    """While the robot moved: the least gap, and the least gap less the protective distance."""
    signal_moving_s: float | None
    """The time for which the robot moved with the stop signal on. None if there is no signal."""
    has_fields: bool = False
    """Whether entries are into the fields of safeguards, and not the protective distance."""
    stops: list[Stop]
    restarts: list[Restart] = []
    demands_at_rest: int
    assumed_reaction_s: float
    """In the protective distance: the scenario's, or the longest with a signal if that is more.

    That is counted from the entry before the signal, if it was into a field.
    """
    stated_reaction_s: float = 0.0
    """The scenario's, or 0 if it gives none."""
    added_stopping_s: float = 0.0
    """What the stops after signals add to the scenario's stopping times in that distance."""
    human_speed_m_s: float
    encounters: list[Encounter]
    """The worst first."""
    findings: list[str]
    """What is wrong with the log: its clocks, gaps, order and end."""
    assumptions: list[str]
    beyond_table: list[str] = []
    """How the log leaves the stopping table's range. The protective distance is then too small."""
    unseen_harms: list[str] = []
    """The kinds of harm that the cell could do, and that no log shows."""


def is_audit(info: dict[str, Any]) -> bool:
    """Whether a `run.json` is that of an audit."""
    return "audit" in info


def read_audit(run: Path) -> Audit:
    """An audit's figures. Raises `InputError` if they are missing or damaged."""
    try:
        return msgspec.json.decode((run / AUDIT_FILE).read_bytes(), type=Audit)
    except (OSError, msgspec.MsgspecError) as error:
        raise InputError(
            f"{run / AUDIT_FILE} cannot be read ({error}); audit the log again"
        ) from None


def refuse_audit(run: Path, verb: str) -> None:
    """Raise `InputError` if a run is an audit, since only a simulated one can be `verb`."""
    if is_audit(read_info(run)):
        raise InputError(
            f"{run} is an audit of a real cell's log, so it cannot be {verb}: nothing in it was "
            "simulated. Its own report plays its worst encounters. With --gate, rtsim audit also "
            f"simulates those, as an ordinary run in {run / WHAT_IF_FOLDER}"
        )
