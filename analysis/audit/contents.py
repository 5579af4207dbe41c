"""Everything that is said of an audit, before it is printed or put on a page."""

import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import polars as pl

from analysis.audit.what_if import WhatIf, read_what_if
from analysis.formatting import counted, listed, percent, seconds
from rtsim.record.audit import (
    PROTECTIVE_DISTANCE,
    SIGNAL,
    Approach,
    Audit,
    Outcome,
    Timed,
    read_audit,
)
from rtsim.record.run import Run

OUTCOMES: dict[Outcome, str] = {
    "stopped": "stopped",
    "did-not-stop": "did not stop",
    "already-braking": "was already braking",
    "unobserved": "was not observed",
}

_NOTABLE = 0.01
"""The share of a log that may be unobserved without the answer's saying so."""


def moment(time_s: float) -> str:
    """A time in the log, to the millisecond."""
    return f"{time_s:,.3f} s"


def length(value_m: float) -> str:
    """A distance to the millimetre."""
    return f"{value_m:.3f} m"


def timed(time: Timed) -> str:
    """A measured time with its resolution, to the millisecond."""
    return f"{time.value_s * 1e3:,.0f} ± {max(time.resolution_s * 1e3, 1):,.0f} ms"


@dataclass(frozen=True, eq=False)
class AuditContents:
    """An audit's run, its figures, and its what-if if it has one."""

    run: Run
    audit: Audit
    what_if: WhatIf | None

    @cached_property
    def harms(self) -> pl.DataFrame:
        """The events that are harm."""
        return self.run.events.filter("harm")

    @property
    def not_judged(self) -> dict[str, str]:
        """Each limit that may have been passed with no sign in the figures, and why."""
        audit, found = self.audit, {}
        if not self.harms.filter(grade="touch").is_empty():
            found["clamping force"] = (
                "a contact that is within its limit as an impact may still have pressed too hard, "
                "and the log has no forces"
            )
        doubts = _slower_stops, _slower_reaction, _unknown_reaction
        if reasons := [*audit.beyond_table, *(why for doubt in doubts for why in doubt(audit))]:
            found["the protective distance"] = "; ".join(reasons)
        return found | dict.fromkeys(audit.unseen_harms, "the log does not show them")

    @property
    def answer(self) -> str:
        """The finding to lead with. It never calls time that was not observed clear."""
        audit, closest = self.audit, self.audit.least_margin
        if self.run.events.is_empty() and not any(each.observed_s for each in audit.people):
            return "Nothing could be judged: the robot and the people were never observed together."
        distance = f"the protective distance for a reaction of {seconds(audit.assumed_reaction_s)}"
        if count := self.harms.height:
            moved = self.harms["by_robot"].sum()
            words = f"{counted(count, 'contact')}, {moved or 'none'} by the robot's own motion"
            if clamps := self.run.events.filter(kind="clamp").height:
                words += f", with {counted(clamps, 'clamp')}"
        elif not audit.moving_s:
            words = "No contact, but the robot never moved"
        elif closest is None:
            words = "No contact, but nobody was observed while the robot moved"
        elif audit.breach_s:
            words = (
                f"No contact, but the robot moved for {seconds(audit.breach_s)} with someone "
                f"inside {distance}"
            )
        elif any(_slower_reaction(audit)):
            words = (
                "No contact, but the robot may have moved with someone inside the protective "
                f"distance: it braked {seconds(_longest_reaction_s(audit))} after an entry, and "
                f"the figures allow for {seconds(audit.assumed_reaction_s)}"
            )
        elif "the protective distance" in self.not_judged:
            words = "No contact"
        else:
            words = f"No contact, and the robot never moved with anyone inside {distance}"
        if ignored := sum(s.cause == SIGNAL and s.outcome == "did-not-stop" for s in audit.stops):
            words += f". It did not stop for {counted(ignored, 'stop signal')}"
        if audit.restarts:
            words += (
                f". It began to move {counted(len(audit.restarts), 'time')} with a stop signal on"
            )
        if (unseen_s := max(each.unseen_moving_s for each in audit.people)) > _slight_s(audit):
            words += f". It moved for {seconds(unseen_s)} with someone unobserved"
        if (share := audit.observed_s / audit.duration_s) < 1 - _NOTABLE:
            words += f" ({percent(share)} of the log observed)"
        if self.not_judged:
            words += f". Not judged: {listed(list(self.not_judged))}"
        return f"{words}." + f" The log is cut off at {moment(audit.duration_s)}." * audit.cut_off

    @property
    def figures(self) -> list[tuple[str, str]]:
        """The main figures, each after its name."""
        audit, grades = self.audit, Counter(self.harms["grade"])
        near = self.run.events.filter(kind="separation")
        clamps = self.run.events.filter(kind="clamp")["grade"].to_list()
        within = f"{grades['touch']:,} within it" + " as an impact" * bool(grades["touch"])
        rows = [
            ("Log", f"{audit.format}, {moment(audit.duration_s)}{', cut off' * audit.cut_off}"),
            ("Joints", f"sampled every {seconds(audit.period_s)}"),
            (
                "Observed",
                f"{moment(audit.observed_s)}; the robot moved for {moment(audit.moving_s)}",
            ),
            ("Contacts", f"{grades['injury']:,} over the limit, {within}"),
            (
                "Inside the protective distance",
                f"{counted(near.height, 'time')}; with the robot moving, "
                f"{counted(int(near['by_robot'].sum()), 'time')} ({seconds(audit.breach_s)})",
            ),
            ("  which allows for", _allowed_reaction(audit)),
        ]
        if clamps:
            words = f"{len(clamps):,}; {clamps.count('injury'):,} over the limit by speed alone"
            rows.append(("Clamps", words))
        rows += [(f"Not judged: {what}", why) for what, why in self.not_judged.items()]
        if audit.least_gap:
            rows += [("Least clearance", _approach(audit.least_gap))]
        if audit.least_margin and audit.least_margin != audit.least_gap:
            rows += [("Least margin while moving", _approach(audit.least_margin))]
        for cause in dict.fromkeys(stop.cause for stop in audit.stops):
            rows += _stop_figures(cause, audit)
        if not audit.stops:
            rows.append(("Stops", "none was called for while the robot moved, so none is timed"))
        if audit.restarts:
            longest = max(audit.restarts, key=lambda restart: restart.moved_s)
            words = (
                f"the longest moved for {seconds(longest.moved_s)} from {moment(longest.time_s)}"
            )
            rows.append(("Starts with a stop signal on", f"{len(audit.restarts):,}; {words}"))
        if audit.demands_at_rest:
            rows.append(("Other signals or entries", f"{audit.demands_at_rest:,}, with it at rest"))
        if audit.signal_moving_s is not None:
            rows.append(("Moving with the signal on", f"{seconds(audit.signal_moving_s)} in all"))
        return rows

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        audit = self.audit
        cautions = [*audit.findings, *_unobserved(audit), *_against_assumed(audit)]
        if self.what_if and any(stop.overrun_s for stop in audit.stops):
            cautions.append(
                "In the what-if the arm stops as the scenario says, which is sooner than the real "
                "one did. So a gate does better there than it would in the cell."
            )
        if self.what_if:
            logged = self.harms["by_robot"].sum()
            repeated = sum(each.by_robot for each in self.what_if.gates if each.gate == "none")
            if repeated < logged:
                cautions.append(
                    f"With no gate, the what-if has only {repeated:,} of the log's "
                    f"{counted(int(logged), 'contact')} by the robot. A gate's row says nothing "
                    "of the rest."
                )
        return cautions

    @property
    def assumptions(self) -> list[str]:
        """What the log does not say, and was taken to be so."""
        bodies = [f"{person.name} is {person.body}." for person in self.audit.people]
        return [*bodies, *self.audit.assumptions]

    def document(self) -> dict[str, Any]:
        """The contents as `--json` prints them."""
        return msgspec.to_builtins(
            {
                "answer": self.answer,
                "not_judged": self.not_judged,
                "cautions": self.cautions,
                "contacts": self.harms.height,
                "audit": self.audit,
                "what_if": self.what_if,
            }
        )


def audit_contents(run: Run) -> AuditContents:
    """The contents of an audit's report."""
    audit = read_audit(run.path)
    return AuditContents(run, audit, read_what_if(run.path, audit))


def _allowed_reaction(audit: Audit) -> str:
    if not audit.assumed_reaction_s:
        return "no reaction time"
    is_stated = audit.assumed_reaction_s == audit.stated_reaction_s
    source = "as the scenario gives" if is_stated else "the longest measured"
    return f"a reaction of {seconds(audit.assumed_reaction_s)}, {source}"


def _approach(approach: Approach) -> str:
    return (
        f"{length(approach.gap_m)} where {length(approach.protective_m)} was needed: "
        f"{approach.person} at {moment(approach.time_s)}, robot at {approach.speed_m_s:.2f} m/s"
    )


def _stop_figures(cause: str, audit: Audit) -> Iterator[tuple[str, str]]:
    stops = [stop for stop in audit.stops if stop.cause == cause]
    entry = "entry" if audit.has_fields else "protective distance"
    counts = Counter(stop.outcome for stop in stops)
    outcomes = listed(
        [f"{OUTCOMES[name]} in {counts[name]:,}" for name in OUTCOMES if counts[name]]
    )
    start = "signal" if cause == SIGNAL else "entry"
    title = "Stop signals" if cause == SIGNAL else f"Entries into the {cause}"
    yield title, f"{len(stops):,}; the robot {outcomes}"
    for name, times in (
        (f"{entry} to signal", [stop.signalling for stop in stops]),
        (f"reaction, {start} to braking", [stop.reaction for stop in stops]),
        ("stopping, braking to rest", [stop.stopping for stop in stops]),
    ):
        if known := [time for time in times if time]:
            longest = timed(max(known, key=lambda time: time.value_s))
            median_ms = statistics.median(time.value_s for time in known) * 1e3
            yield f"  {name}", longest + f" at most; median {median_ms:,.0f} ms" * (len(known) > 1)
    if gone_m := [(s.reaction_m or 0.0) + (s.stopping_m or 0.0) for s in stops if s.stopping]:
        yield f"  travel, {start} to rest", length(max(gone_m)) + " at most" * (len(gone_m) > 1)


def _slight_s(audit: Audit) -> float:
    """The first and the last sample of each topic are seldom the log's."""
    return max(0.1, 3 * audit.period_s)


def _unobserved(audit: Audit) -> Iterator[str]:
    slight_s = _slight_s(audit)
    if (lost_s := audit.duration_s - audit.joints_s) > slight_s:
        yield f"The joints were not observed for {seconds(lost_s)}, which is unknown, not clear."
    for person in audit.people:
        if (lost_s := audit.joints_s - person.observed_s) > slight_s:
            yield (
                f"{person.name} was not wholly observed for {seconds(lost_s)}, and the robot moved "
                f"for {seconds(person.unseen_moving_s)} of it. That time is unknown, not clear."
            )


def _longest_reaction_s(audit: Audit) -> float:
    """From the entry before a signal only if it was into a field.

    An entry into the protective distance comes the earlier, the more reaction that allows for.
    """
    if audit.has_fields:
        return max((stop.whole_reaction_s for stop in audit.stops), default=0.0)
    return max((stop.reaction.value_s for stop in audit.stops if stop.reaction), default=0.0)


def _shortfall_m(audit: Audit, robot_m_s: float) -> float:
    """What the longest measured reaction would add to the protective distance."""
    longer_s = max(_longest_reaction_s(audit) - audit.assumed_reaction_s, 0.0)
    return longer_s * (audit.human_speed_m_s + robot_m_s)


def _has_whole_reaction(audit: Audit) -> bool:
    return audit.has_fields and any(stop.signalling and stop.reaction for stop in audit.stops)


def _slower_reaction(audit: Audit) -> Iterator[str]:
    """A reaction that the protective distance leaves out, if it would use the least margin up."""
    if closest := audit.least_margin:
        needed_m = closest.protective_m + _shortfall_m(audit, closest.speed_m_s)
        if closest.protective_m <= closest.gap_m < needed_m:
            yield (
                f"the robot braked {seconds(_longest_reaction_s(audit))} after an entry; with that "
                f"reaction time, {length(needed_m)} was needed where the gap was "
                f"{length(closest.gap_m)}"
            )


def _unknown_reaction(audit: Audit) -> Iterator[str]:
    """A reaction time that is neither stated, nor measured all the way from a field's entry."""
    if audit.least_margin and not (audit.stated_reaction_s or _has_whole_reaction(audit)):
        yield (
            "the cell's whole reaction time, its sensor's included, is not known; set `reaction` "
            "in the scenario's `[hazards.separation]`"
        )


def _slower_stops(audit: Audit) -> Iterator[str]:
    """A stop that the protective distance does not allow for, if it would use the least margin up.

    It was timed from an entry, and may be the end of a move, so it shows no breach either.
    """
    longer_s = max((stop.overrun_s for stop in audit.stops), default=0.0) - audit.added_stopping_s
    if (closest := audit.least_margin) and longer_s > 0:
        added_m = longer_s * (audit.human_speed_m_s + closest.speed_m_s / 2)
        if 0 <= closest.gap_m - closest.protective_m < added_m:
            yield f"a stop after an entry took {seconds(longer_s)} longer than it allows for"


def _against_assumed(audit: Audit) -> Iterator[str]:
    """Where the real stops were slower than those that the protective distance allowed for."""
    stopped = [stop for stop in audit.stops if stop.reaction and stop.stopping]
    if any(stop.cause != SIGNAL for stop in stopped):
        yield (
            "A stop that is timed from an entry may be the end of a move, which the joints alone "
            "do not tell from an answer to the entry."
            + " Give --stop, if the log has a stop signal."
            * (audit.signal_moving_s is None)
        )
    if any(stop.cause == PROTECTIVE_DISTANCE or stop.signalling for stop in audit.stops):
        yield (
            "An entry is into the scenario's fields, or with none, its protective distance. If "
            "the real cell's zone is larger, it reacts more slowly than a time from an entry says."
        )
    if (longest_s := _longest_reaction_s(audit)) > audit.assumed_reaction_s + audit.period_s:
        yield (
            f"The protective distance allows for a reaction of {seconds(audit.assumed_reaction_s)}"
            f", and the longest here took {longest_s * 1e3:,.0f} ms. So it is at least "
            f"{length(_shortfall_m(audit, 0.0))} too small; set `reaction` in the scenario's "
            "`[hazards.separation]`, and audit again."
        )
    elif audit.assumed_reaction_s == longest_s > 0 and not _has_whole_reaction(audit):
        yield (
            "The protective distance allows for the reaction after a stop signal, and not for the "
            "time that a sensor takes to give one; set the whole as `reaction` in the scenario's "
            "`[hazards.separation]`."
        )
    if late := [stop for stop in stopped if stop.overrun_s]:
        worst = max(late, key=lambda stop: stop.overrun_s)
        allowed = (
            "The protective distance does not allow for that"
            if worst.overrun_s > audit.added_stopping_s
            else "The protective distance allows for that, but a faster move may take longer still"
        )
        yield (
            f"{len(late):,} of {counted(len(stopped), 'stop')} took longer than the scenario "
            f"gives, by up to {seconds(worst.overrun_s)} at {moment(worst.time_s)}. {allowed}; "
            "give the scenario the robot's real limits, or a stopping table."
        )
