"""What a run did not test, worked out from what it did."""

import math
from collections.abc import Iterator

import numpy as np

from analysis.assessment.evidence import Evidence
from analysis.formatting import counted, listed
from rtsim.hazards.separation import HUMAN_SPEED
from rtsim.safeguards.protocols import ZONES

_NEAR_M = 3.0
_SECTORS = 24
_MOST_NAMED = 4

_NEVER = (
    "rtsim never tests: the reliability of any safety function (its performance level or SIL); "
    "crawling, climbing, or defeating a guard; reaching through or under a fence; the machine's "
    "own motion and process; ejected parts; teaching, maintenance and recovery from faults; wear "
    "of the brakes."
)


def untested(evidence: Evidence) -> list[str]:
    """The gaps in a sheet's evidence, in sentences."""
    parts = _probes, _people, _faults, _robot, _running
    return [*(sentence for part in parts for sentence in part(evidence)), _NEVER]


def _probes(evidence: Evidence) -> Iterator[str]:
    probing = evidence.budget and evidence.budget.probing
    if not probing:
        how = "rtsim budget sends them" if not evidence.budget else "this gate has no control stage"
        yield (
            "The worst moment and direction of approach. No probe was sent, so people came only "
            f"when the seeds brought them; {how}."
        )
    elif not probing.confirmed:
        yield "How often a probe fails. With the cell as it is, no series of fresh ones passed."


def _people(evidence: Evidence) -> Iterator[str]:
    actors = evidence.survey.actors
    if not actors:
        yield "The scenario has nobody in it, so its cycles were never disturbed."
        return
    probed = evidence.budget and evidence.budget.probing
    if not probed and (unseen := _unseen_bearings(evidence)):
        yield unseen
    if speeds := [actor["speed"] for actor in actors if "speed" in actor]:
        slow = f", which is under ISO 13855's {HUMAN_SPEED:g} m/s" * (max(speeds) < HUMAN_SPEED)
        yield f"An operator who goes faster than {max(speeds):g} m/s{slow}, or has another build."
    elif any(device.kind == "scanner" for device in evidence.safeguards):
        yield "Someone who walks: the scenario has no operator, and a scanner sees only legs."
    if len(actors) == 1:
        yield "Two people at once, one of whom stays inside while the other leaves."
    if evidence.gated and not evidence.episodes["stops"].sum():
        yield "A stop and a restart within the task: the gate never stopped the robot there."


def _unseen_bearings(evidence: Evidence) -> str | None:
    """The widest arc about the robot in which the drawn episodes had nobody."""
    spots = [p.capsules[:, np.array(p.roles) == "actor"] for p in evidence.poses.values()]
    if not spots:
        return None
    x, y, *_, radii = np.concatenate([each.reshape(-1, 7) for each in spots]).T
    near = (radii > 0) & (np.hypot(x, y) < _NEAR_M)
    if not near.any():
        return f"Any approach by the scenario's people: none came within {_NEAR_M:g} m of the base."
    taken = np.unique(np.floor(np.arctan2(y, x)[near] / math.tau * _SECTORS))
    gaps = np.diff(taken, append=taken[0] + _SECTORS) - 1
    if gaps.max() < 2:
        return None
    start, width = (taken[gaps.argmax()] + 1) * 360 / _SECTORS, gaps.max() * 360 / _SECTORS
    return (
        f"The scenario's people from other sides. In the episodes drawn, they came within "
        f"{_NEAR_M:g} m only in {360 - width:.0f}° of the circle round the origin, about the "
        f"bearing {(start + width / 2) % 360 - 180:.0f}° from +x."
    )


def _faults(evidence: Evidence) -> Iterator[str]:
    probing, gates = evidence.budget and evidence.budget.probing, evidence.gates
    if evidence.safeguards and not evidence.zones:
        yield "The safeguards' fields. They were not wired to this gate, and stopped nothing."
    if not evidence.gated:
        return
    drops = [d.dropouts.times_s or d.dropouts.every_s for d in evidence.safeguards]
    tried = {
        "a gate that hangs": (probing and probing.hang)
        or any(gate.fault.hang_s is not None for gate in gates),
        "a sensor that drops out": (probing and probing.dropout)
        or any(gate.fault.dropout_s is not None for gate in gates)
        or any(drops),
    }
    if faults := [fault for fault, was in tried.items() if not was]:
        yield f"Faults in the cell as it is: {listed(faults)}."
    if any(gate.target != ZONES and gate.sensor is None for gate in gates):
        yield "A real sensor. The gate was shown where everyone was, with no error or shadow."
    for coverage in evidence.survey.coverage if evidence.zones else ():
        if coverage.shadow_m2 >= 0.01:
            yield (
                f"Someone who is already in the shadow of {coverage.safeguard.name} "
                f"({coverage.shadow_m2:.1f} m²) as the robot starts"
                + ("." if probing and probing.restart else " or restarts.")
            )


def _robot(evidence: Evidence) -> Iterator[str]:
    survey = evidence.survey
    if not survey.stop_facts.file:
        yield "The real robot's stops. With no stopping table, they come from its limits."
    elif left := dict.fromkeys(j for each in survey.stop_facts.untabled.values() for j in each):
        yield f"The real stops of {listed([*left])}, for which the stopping table lacks rows."
    sources = [pair for joint in survey.joints for pair in joint.sources.items()]
    if assumed := sorted({limit for limit, source in sources if source == "assumed"}):
        yield f"The robot's true limits of {listed(assumed)}, which were assumed."
    most_kg = survey.payload_kg
    yield f"A payload over {most_kg:g} kg." if most_kg else "A payload: the task gives none."
    if held := survey.held_still:
        names = [f'"{name}"' for name in held[:_MOST_NAMED]]
        names += [f"{len(held) - _MOST_NAMED:,} more"] * (len(held) > _MOST_NAMED)
        yield (
            f"Any motion of the joint{'s' * (len(held) > 1)} named {listed(names)} in the cell's "
            "files, which the simulation kept fixed."
        )


def _running(evidence: Evidence) -> Iterator[str]:
    cycles, episodes, settings = evidence.cycles, evidence.episodes, evidence.cell.settings
    if cycles and cycles.finished < cycles.planned:
        left = counted(cycles.planned - cycles.finished, "cycle")
        yield f"All of the task: {left} of {cycles.planned} did not finish."
    if broke := evidence.played.height - episodes.height:
        yield f"{counted(broke, 'episode')} broke, and left no evidence."
    if stopped := evidence.run.info.get("stopped"):
        yield f"The rest of the run, which stopped short: {stopped}"
    seeds, time_s = counted(episodes["seed"].n_unique(), "seed"), episodes["duration_s"].sum()
    yield f"Rare events. The task was watched for {time_s:,.0f} s in all, on {seeds}."
    if evidence.gated and not evidence.budget and settings.gate_latency != "measured":
        yield f"The gate's own time to answer. It was given a latency of {settings.gate_latency}."
