"""The separation formula's terms, and each field as it is against the field that is needed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from analysis.assessment.document import Block, Bullets, Heading, Paragraph, Table
from analysis.assessment.evidence import Evidence
from analysis.assessment.fields import field_outlines, kept_distance, shortfall_m
from analysis.budget import safeguarding_text
from analysis.budget.least_distance import CONTROLLER_LATENCY_S, least_distance
from analysis.budget.safeguarding import FieldSize, Term
from analysis.budget.safeguarding_text import SOURCES, figure, quantity
from analysis.budget.text import budget_sentences
from analysis.formatting import counted, seconds
from rtsim.episode.drive_power import POWERED
from rtsim.episode.spec import PeerSpec
from rtsim.hazards.separation import protective_distance
from rtsim.record.survey import Survey
from rtsim.safeguards.device import Safeguard
from rtsim.sensing import Array

_MEASURED, _SUM, _ASSUMED = SOURCES["measured"], SOURCES["sum"], SOURCES["assumed"]
_CONTROLLER = f"{_ASSUMED}: a safety controller's latency of {seconds(CONTROLLER_LATENCY_S)}"
_STOPS = {
    "computed": "the joints' limits",
    "assumed": "assumed brakes",
    "maker": "the maker's stopping table",
    "measured": "a table of measured stops",
}
_OTHER_STOP = "The gate's settings ask for a category of stop that only rtsim budget's probes try."
_TERM_HEADER, _TERM_WIDTHS = ("Term", "Meaning", "Value", "From"), (1, 6, 1.6, 6)


@dataclass(frozen=True, eq=False)
class Separation:
    """What a sheet says of one safeguard's size, or of a gate that has no fixed field."""

    finding: str
    blocks: Sequence[Block]
    needed: Sequence[Array] = ()
    """The outlines to draw."""
    fails: bool = False


def separations(evidence: Evidence, swept: Sequence[Array]) -> list[Separation]:
    """One for each safeguard that was in use; failing any, one for the gate."""
    probing, devices = evidence.budget and evidence.budget.probing, evidence.safeguards
    if probing and probing.safeguarding:
        named = {device.name: device for device in devices}
        found = probing.safeguarding
        return [_probed(evidence, named[each.name], each, found.delay_s) for each in found.sizes]
    if (zones := evidence.zones) and swept:
        return [_unprobed(evidence, zones, device, swept) for device in devices]
    return [_without_field(evidence)]


def separation_section(evidence: Evidence, found: Sequence[Separation]) -> Iterator[Block]:
    """The formulas and the sizes, and then all that a budget says."""
    yield Heading("The separation distance")
    for each in found:
        yield from each.blocks
    if budget := evidence.budget:
        yield Heading("The gate's budget, and the probes")
        yield Bullets(budget_sentences(budget))


def _probed(evidence: Evidence, device: Safeguard, size: FieldSize, delay_s: float) -> Separation:
    def shown(size_m: float | None, otherwise: str) -> str:
        return otherwise if size_m is None else figure(size, size_m)

    header = (
        *(f"{size.measure.capitalize()} as built", "Needed", "By the formula"),
        *("Probes pass at", "A probe fails at", "If the gate hangs"),
    )
    row = [f"{size.built_m:{'+' * (size.measure == 'margin')}.2f} m"]
    row += [figure(size, size_m) for size_m in (size.needed_m, size.formula_m, size.probed_m)]
    row += [shown(size.failing_m, "none failed")]
    row += [shown(size.hang_m, "no more" if size.needed_m is not None else "-")]
    answer = safeguarding_text.answer(size)
    passing_m = size.probed_m if size.hang_m is None else size.hang_m
    if not size.suffices and passing_m is not None and passing_m <= size.built_m:
        answer += " No probe fails at that size: it is the formula that is not met."
    latency = _latency_source(evidence) if delay_s > CONTROLLER_LATENCY_S else _CONTROLLER
    blocks: list[Block] = [
        Paragraph(f"{answer} ISO 13855's least distance is S = K T + C + Z."),
        Table(header, [row], [1] * len(header)),
        _terms(evidence, device, size.terms, latency, _MEASURED),
    ]
    needed = [] if size.grow_m is None else field_outlines(device.grown(size.grow_m))
    return Separation(answer, blocks, needed, not size.suffices)


def _unprobed(
    evidence: Evidence, zones: PeerSpec, device: Safeguard, swept: Sequence[Array]
) -> Separation:
    """The formula with a stop from the joints' top speeds, laid off in straight lines."""
    survey = evidence.survey
    if not _is_surveyed(survey, device.category):
        words = f"The size of {device.name} was not checked. {_OTHER_STOP}"
        return Separation(words, [Paragraph(words)])
    control_s, latency = zones.period_s + CONTROLLER_LATENCY_S, _CONTROLLER
    if (took_s := _control_s(evidence) or 0.0) > control_s + 1e-9:
        control_s, latency = took_s, _latency_source(evidence)
    control_s += zones.sensor.delay_s if zones.sensor else 0.0
    least = least_distance(device, control_s, _stop_s(survey), evidence.top_z)
    name, devices, needed = device.name, evidence.safeguards, list[Array]()
    short_m: float | None
    if device.kind == "curtain":
        short_m = least.distance_m - float(device.protective.distance(np.concatenate(swept)).min())
    else:
        needed = kept_distance(swept, least.distance_m, survey.footprints, devices)
        short_m = shortfall_m(devices, needed)
    needs = f"{name} must detect people {least.distance_m:.2f} m from the swept area"
    if short_m is None:
        answer = f"{needs}. No straight way in is open, so its size was not checked."
    elif short_m > 0:
        answer = f"{needs}, and falls {math.ceil(short_m * 100) / 100:.2f} m short of that."
    else:
        spare = f"{math.floor(-short_m * 100) / 100:.2f} m"
        answer = f"{needs}. Along straight lines, shadows aside, it has {spare} to spare."
    if evidence.is_partial:
        answer += " The robot did not finish its task, so it may sweep more than is drawn."
    caveat = (
        "The stop is from the joints' top speeds, which the task may not reach. This does not "
        "allow for shadows, for ways round or over a fence, or for how far a stop carries the "
        "robot out of the swept area. rtsim budget does, and measures the task's stops."
    )
    blocks: list[Block] = [
        Paragraph(f"{answer} ISO 13855's least distance is S = K T + C + Z."),
        _terms(evidence, device, least.terms, latency, "computed"),
        Paragraph(caveat, "note"),
    ]
    return Separation(answer, blocks, needed, (short_m or 0) > 0)


def _is_surveyed(survey: Survey, category: int | None) -> bool:
    """Whether the survey's longest stop allows for one of this category, if a gate has set any."""
    return category in (None, POWERED, *(each.safeguard.category for each in survey.coverage))


def _stop_s(survey: Survey) -> float:
    """The longest stop from the joints' top speeds, by a stopping table or else by their limits."""
    limits = [] if survey.stop_facts.file else [joint.limits for joint in survey.joints]
    times_s = (x["speed"] / x["acceleration"] + x["acceleration"] / x["jerk"] for x in limits)
    return max([survey.longest_stop.time_s, *times_s])


def _terms(
    evidence: Evidence, device: Safeguard, terms: Sequence[Term], latency: str, stop_was: str
) -> Table:
    def source(term: Term) -> str:
        if term.symbol == "t_c":
            return latency
        if term.symbol == "t_s":
            return f"{stop_was}, from {_stop_source(evidence, device.category)}"
        return SOURCES[term.source]

    rows = [
        [term.symbol, term.meaning, quantity(term.value, term.unit), source(term)] for term in terms
    ]
    return Table(_TERM_HEADER, rows, _TERM_WIDTHS)


def _latency_source(evidence: Evidence) -> str:
    if evidence.budget or evidence.cell.settings.gate_latency == "measured":
        return f"{_MEASURED}, on the run's computer"
    return f"{_ASSUMED}: the latency that the run was given"


def _stop_source(evidence: Evidence, category: int) -> str:
    source = evidence.survey.stop_facts.sources.get(category, "computed")
    guessed = any(j.sources["acceleration"] == "assumed" for j in evidence.survey.joints)
    limits = "assumed accelerations" if guessed else _STOPS["computed"]
    if source == "computed":
        return limits
    if untabled := evidence.survey.stop_facts.untabled.get(category):
        return f"{_STOPS[source]}, and {limits} for {counted(len(untabled), 'joint')} with no rows"
    return _STOPS[source]


def _control_s(evidence: Evidence) -> float | None:
    """The p99 of the time from one call of a gate until the next one's verdict took effect.

    Of several gates, it is the slowest's.
    """
    ours = pl.col("episode").is_in(evidence.episodes["episode"].to_list())
    calls = evidence.tasks.gates.filter(ours, stage="control")
    took_s = (pl.col("applied_s").shift(-1) - pl.col("asked_s")).over("episode", "gate")
    each = calls.with_columns(took_s=took_s).group_by("gate")
    p99s = each.agg(pl.col("took_s").quantile(0.99, "higher"))
    return p99s.select(pl.col("took_s").max()).collect().item()


def _without_field(evidence: Evidence) -> Separation:
    """ISO/TS 15066's distance, for a gate that watches people and keeps whatever it sees fit."""
    leases_s = [gate.lease_s for gate in evidence.monitors]
    if not leases_s:
        words = "Nothing watched the robot as it moved, so no separation distance was kept."
        return Separation(words, [Paragraph(f"{words} That takes a gate with a control stage.")])
    survey, probing = evidence.survey, evidence.budget and evidence.budget.probing
    if not all(_is_surveyed(survey, gate.stop_category) for gate in evidence.monitors):
        words = f"The gate has no fixed field, and no distance was worked out. {_OTHER_STOP}"
        return Separation(words, [Paragraph(words)])
    stop, apart = survey.longest_stop, survey.separation
    speed = probing.hand_speed if probing else apart["human_speed"]
    margin_m, stopping = apart["intrusion"] + apart["uncertainty"], _stop_source(evidence, 2)
    lease_s, stop_s, computed = max(leases_s), _stop_s(survey), f"computed, from {stopping}"
    go_s, lasts, whose = lease_s + evidence.watchdog_s, "the lease", "the gate's own"
    if evidence.watchdog_s:
        lasts, whose = f"{lasts} and the arm's watchdog", f"{whose}, and the arm's driver"
    distance_m = protective_distance(speed, go_s, stop.speed, stop_s, stop.distance_m, margin_m)
    terms = [
        ("v_h", "the person's speed", speed, "m/s", _ASSUMED),
        ("T_r", f"the longest that the robot goes on: {lasts}", go_s, "s", whose),
        ("v_r", "the speed of its quickest move", stop.speed, "m/s", "computed, from the task"),
        ("T_s", "the time to stop from the joints' top speeds", stop_s, "s", computed),
        ("S_s", "the distance to stop from that move", stop.distance_m, "m", computed),
        ("C", "the reach beyond what is detected", apart["intrusion"], "m", _ASSUMED),
        ("Z", "the uncertainty of both positions", apart["uncertainty"], "m", _ASSUMED),
        ("S", "v_h (T_r + T_s) + v_r T_r + S_s + C + Z", distance_m, "m", _SUM),
    ]
    if (control_s := _control_s(evidence)) is not None:
        within = "its period and latency, at p99, within that"
        terms.insert(2, ("", within, control_s, "s", _latency_source(evidence)))
    answer = (
        f"The gate has no fixed field. At full speed, with a lease of {seconds(lease_s)}, "
        f"ISO/TS 15066 asks for {distance_m:.2f} m between the robot and anyone."
    )
    rows = [
        [symbol, meaning, quantity(value, unit), how] for symbol, meaning, value, unit, how in terms
    ]
    caveat = "A slower robot needs less. rtsim cannot tell what distance the gate means to keep."
    return Separation(
        answer, [Paragraph(f"{answer} {caveat}"), Table(_TERM_HEADER, rows, _TERM_WIDTHS)]
    )
