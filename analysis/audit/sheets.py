"""An audit's tables."""

from collections.abc import Callable, Sequence

from analysis.audit.contents import OUTCOMES, length, moment
from analysis.audit.what_if import WhatIf
from analysis.formatting import number, seconds, whole
from analysis.sheets.sheet import Column, Sheet, filled
from rtsim.record.audit import Stop, Timed


def stops_sheet(stops: Sequence[Stop]) -> Sheet | None:
    """Each demand for a stop, and what followed it."""
    if not stops:
        return None

    def time(key: str, label: str, of: Callable[[Stop], Timed | None]) -> list[Column]:
        times = [of(stop) for stop in stops]
        resolutions_s = [each.resolution_s if each else None for each in times]
        values_s = [each.value_s if each else None for each in times]
        return [
            Column(f"{key}_s", label, _milliseconds, values_s),
            Column(f"{key}_resolution_s", "±", _milliseconds, resolutions_s, part=True),
        ]

    columns = [
        Column("time_s", "at", moment, [stop.time_s for stop in stops]),
        Column("speed_m_s", "speed, m/s", number, [stop.speed_m_s for stop in stops]),
        *time("signalling", "entry to signal", lambda stop: stop.signalling),
        *time("reaction", "reaction", lambda stop: stop.reaction),
        Column("reaction_m", "travel", length, [s.reaction_m for s in stops], part=True),
        *time("stopping", "stopping", lambda stop: stop.stopping),
        Column("stopping_m", "travel", length, [s.stopping_m for s in stops], part=True),
    ]
    names = {"from": [s.cause for s in stops], "the robot": [OUTCOMES[s.outcome] for s in stops]}
    note = (
        "Reaction is from the signal or the entry until braking began, and stopping from then "
        "until the robot was at rest. Speed and travel are of its fastest point."
    )
    return Sheet("stops", "Each stop", names, filled(columns), [note])


def what_if_sheet(what_if: WhatIf) -> Sheet:
    """Each gate's figures over the encounters that were played again."""
    gates = what_if.gates
    columns = [
        Column(key, label, show, [getattr(gate, key) for gate in gates])
        for key, label, show in (
            ("encounters", "encounters", whole),
            ("by_robot", "contacts by the robot", whole),
            ("injuries_by_robot", "injuries by the robot", whole),
            ("breaches", "breaches", whole),
            ("into_robot", "a person ran into the arm", whole),
            ("least_gap_m", "least clearance", length),
            ("behind_s", "behind the log, mean", seconds),
        )
    ]
    names = {"gate": [gate.gate for gate in gates], "latency": [gate.latency for gate in gates]}
    return Sheet("what-if", "What if", names, columns, what_if.notes)


def _milliseconds(time_s: float) -> str:
    return f"{time_s * 1e3:,.0f} ms" if time_s >= 0.01 else f"{time_s * 1e3:.1f} ms"
