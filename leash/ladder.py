"""From the options of `rtsim budget` to a `bench` grid with one rung for each delay."""

import math
from dataclasses import dataclass
from typing import Any

import trio

from analysis.budget import Design, Harm
from analysis.tango import ample_pairs
from rtsim.episode.spec import PeerSpec
from rtsim.errors import InputError, unknown
from rtsim.plugins.naming import parse_chain, with_settings
from rtsim.runner.crew import survey
from rtsim.runner.grid import DEFAULTS, flag, make_grid
from rtsim.units import parse_duration

CONTROL_DELAYS = ["2ms", "10ms", "20ms", "50ms", "100ms", "200ms", "500ms"]
PLAN_DELAYS = ["50ms", "100ms", "200ms", "500ms", "1s", "2s", "5s"]

OWN_DEFAULTS = {
    "clock": ["virtual"],
    "planner": ["greedy"],
    "latency": ["0"],
    "tolerance": ["5"],
    "harm": ["robot"],
}

_SLACK_S = 0.03
"""Added to a lease that has to grow, for rounding to ticks and for the wall clock's jitter."""


@dataclass(frozen=True)
class Ladder:
    design: Design
    options: dict[str, Any]
    """For `bench`."""
    timed_gates: tuple[str, ...]
    """The gates that are delayed, as they are labelled on the first rung."""
    seeds: list[int]
    per_seed: int


def build_ladder(request: dict[str, list[str]]) -> Ladder:
    """`request` holds the options as they were typed. Each gate is loaded, to learn its terms."""
    given = OWN_DEFAULTS | request
    _refuse_misuse(given)
    tolerance, text = _tolerance(given["tolerance"][0]), given["gate"][0]
    harm: Harm = "all" if given["harm"] == ["all"] else "robot"
    options = {"gate_latency": ["0"]} | {k: v for k, v in given.items() if k in DEFAULTS}
    typed = parse_chain(text)
    varied = _varied(typed, given.get("vary"))
    grid = make_grid(options)
    team = trio.run(survey, grid.examples())[0]
    per_seed = len(grid.scenarios) * len(grid.options["difficulty"])
    if "seeds" not in options:
        options["seeds"] = [f"0-{math.ceil(ample_pairs(tolerance) / per_seed) - 1}"]
    controls = any(index in team.spec.monitors for index in varied)
    delays = _delays(given.get("delays", CONTROL_DELAYS if controls else PLAN_DELAYS))
    labels, seen_s = {}, team.spec.camera.oldest_s if team.spec.camera else 0.0
    for delay_s in delays:
        labels[delay_s] = [
            _delayed(terms, delay_s, index in team.spec.monitors, seen_s)
            if index in varied
            else terms.label
            for index, terms in enumerate(team.spec.gates)
        ]
    leashing = [team.spec.gates[index] for index in varied if index in team.spec.monitors]
    leases = {
        d: max((_grown_lease(terms, d, seen_s) for terms in leashing), default=0.0) for d in delays
    }
    chains = {delay_s: "+".join(chain) for delay_s, chain in labels.items()}
    design = Design(text, chains, tolerance, harm, leases)
    options["gate"] = ["none", *design.labels.values()]
    timed = tuple(labels[0.0][index] for index in varied)
    return Ladder(design, options, timed, make_grid(options).seeds, per_seed)


def _refuse_misuse(given: dict[str, list[str]]) -> None:
    if given.get("gate", ["none"]) == ["none"]:
        raise InputError(
            "name the gate to measure, as in --gate separation or --gate mine.py:Guard"
        )
    for name in (
        "gate",
        "planner",
        "effort",
        "latency",
        "gate_latency",
        "tolerance",
        "harm",
        "vary",
    ):
        if len(values := given.get(name, [])) > 1:
            raise InputError(
                f"a budget is for one {flag(name)}, not {len(values)}; run it for each"
            )
    if given.get("mode", ["realtime"]) != ["realtime"]:
        raise InputError("a budget is measured in --mode realtime, where delays cost time")
    if given["harm"][0] not in ("robot", "all"):
        raise unknown("--harm", given["harm"][0], ("robot", "all"))
    if "gate_latency" in given and "vary" not in given:
        raise InputError(
            "--gate-latency is for the gates of a chain that --vary leaves alone; "
            "give the delays to try with --delays"
        )


def _tolerance(text: str) -> float:
    """Points, as in `5` or `5%`; a bare number under 1 is a share, as in `0.05`."""
    number = text.removesuffix("%")
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    share = value if value < 1 and number == text else value / 100
    if not 0.001 <= share <= 0.5:
        raise InputError(f"--tolerance {text} is not from 0.1 to 50 points; write 5, 5% or 0.05")
    return share


def _varied(chain: tuple[PeerSpec, ...], vary: list[str] | None) -> list[int]:
    places = list(range(len(chain)))
    if vary:
        by_label = [index for index in places if chain[index].label == vary[0]]
        places = by_label or [index for index in places if chain[index].target == vary[0]]
        if not places:
            raise unknown("gate to vary", vary[0], [gate.target for gate in chain])
        if len(places) > 1:
            raise InputError(f"--vary {vary[0]} names {len(places)} gates; add its brackets")
    for gate in (chain[index] for index in places):
        if "latency" in gate.given:
            raise InputError(
                f"{gate.label} fixes the latency that is to be varied; use --delays, "
                "or name another gate of the chain with --vary"
            )
    return places


def _delays(texts: list[str]) -> list[float]:
    try:
        delays = sorted({0.0, *(round(parse_duration(text), 6) for text in texts)})
    except InputError as error:
        raise InputError(f"--delays: {error}") from None
    if len(delays) < 2:
        raise InputError("--delays needs one above 0, as in 10ms,50ms,200ms")
    return delays


def _delayed(terms: PeerSpec, delay_s: float, monitors: bool, seen_s: float) -> str:
    settings = {"latency": _written(delay_s)}
    if monitors and (lease_s := _grown_lease(terms, delay_s, seen_s)):
        settings["lease"] = _written(lease_s)
    return with_settings(terms.label, **settings)


def _grown_lease(terms: PeerSpec, delay_s: float, seen_s: float) -> float:
    """Zero where its own lease stands."""
    age_s = seen_s
    if sensor := terms.sensor:
        age_s += sensor.delay_s + (1 / sensor.rate_hz if sensor.rate_hz else terms.period_s)
    needed_s = round(age_s + delay_s + max(delay_s, terms.period_s) + _SLACK_S, 6)
    return needed_s if "lease" not in terms.given and needed_s > terms.lease_s else 0.0


def _written(seconds: float) -> str:
    return f"{seconds * 1e3:.3f}".rstrip("0").rstrip(".") + "ms"
