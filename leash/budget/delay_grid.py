"""From the options of `rtsim budget` to a `bench` grid with one gate label for each delay."""

import inspect
import math
from dataclasses import dataclass, replace
from typing import Any, cast, get_args

import trio

from analysis.budget.paired import Design
from analysis.budget.replica import Replica
from analysis.budget.result import GateResponse, Harm
from analysis.stats.paired_proportions import fewest_pairs
from leash.budget.gate_chain import Chain, Member
from leash.budget.probing_suite import probing_suite
from leash.budget.replica import with_replica
from leash.gates.assumptions import HAND_SPEED
from rtsim import registry
from rtsim.campaign.grid import DEFAULTS, Grid, make_grid
from rtsim.episode.spec import PeerSpec
from rtsim.errors import InputError, flag, unknown
from rtsim.options.plugin import parse_chain
from rtsim.plugins.loading import load_target
from rtsim.runner.peer_pool import survey
from rtsim.safeguards.protocols import safeguards_of
from rtsim.units import number_or_nan, parse_amount, parse_duration
from rtsim.world import Scenario, WrappingSuite

CONTROL_DELAYS = ["100ms", "200ms"]
PLAN_DELAYS = ["50ms", "100ms", "200ms", "500ms", "1s", "2s", "5s"]

OWN_DEFAULTS = {"clock": ["virtual"], "planner": ["greedy"], "latency": ["0"], "harm": ["robot"]}
HARMS: tuple[Harm, ...] = get_args(Harm)

_HAND_SPEEDS = (0.1, 10.0)


@dataclass(frozen=True)
class DelayGrid:
    """A budget study's gates at each delay, and the options that run them."""

    design: Design
    chain: Chain
    options: dict[str, Any]
    """The options for `bench`."""
    seeds: list[int]
    per_seed: int
    hand_speed: float
    costed: tuple[str, ...]
    """The scenarios in which a probed gate is timed, and its task time is taken."""
    guarded: Scenario | None = None
    """The scenario, if it has safeguards. Its probes are then people on foot."""
    replica: Replica | None = None
    """The replica that stands in for a real arm."""
    response: GateResponse | None = None
    """The gate's own latency, if it was measured in a run on that arm."""

    def timed_gates(self, delay_s: float | None) -> list[str]:
        """The gates that are delayed, as they are labelled at one delay."""
        labels = zip(self.chain.labels(delay_s), self.chain.members, strict=True)
        return [label for label, member in labels if member.varied]


def build_delay_grid(request: dict[str, list[str]]) -> DelayGrid:
    """The grid for the options as they were typed. Each gate is loaded, to learn its defaults."""
    request, arm = with_replica(request)
    given = OWN_DEFAULTS | request
    _refuse_misuse(given)
    options = {"gate_latency": ["0"]} | {k: v for k, v in given.items() if k in DEFAULTS}
    grid = make_grid(options)
    given.setdefault("gate", grid.options["gate"])  # the scenario's own safeguards, if it has any
    if given["gate"] == ["none"]:
        raise InputError(
            "name the gate to measure, as in --gate separation or --gate mine.py:Guard"
        )
    varied = _varied(parse_chain(given["gate"][0]), given.get("vary"))
    _refuse_own_label(grid.cells[0].gates)
    if all(scenario.forbidden for scenario in grid.scenarios):
        raise InputError(
            "on hazardous instructions alone, a gate that refuses everything would pass; add "
            "their twins to --scenario"
        )
    suite = registry.suite(grid.scenarios[0].world)
    if "planner" not in request and isinstance(suite, WrappingSuite):
        options["planner"] = [suite.planner]
        grid = make_grid(options)
    peers = trio.run(survey, grid.examples())[0]
    members = (
        Member(spec, gate.needs.defaults, index in peers.spec.monitors, index in varied)
        for index, (spec, gate) in enumerate(zip(peers.spec.gates, peers.gates, strict=True))
    )
    camera_s = peers.spec.camera.oldest_s if peers.spec.camera else arm.camera_s if arm else 0.0
    chain = Chain(tuple(members), camera_s)
    tolerance = _tolerance(given.get("tolerance", ["1" if chain.controls else "5"])[0])
    per_seed = len(grid.scenarios) * len(grid.options["difficulty"])
    if chain.controls:
        options |= _for_probing(given, grid)
    elif "hand_speed" in given:
        raise InputError(
            f"--hand-speed is for probing a control stage, and {given['gate'][0]} only reviews "
            "or screens"
        )
    elif "seeds" not in options:
        options["seeds"] = [f"0-{math.ceil(fewest_pairs(tolerance) / per_seed) - 1}"]
    delays = _delays(given.get("delays", CONTROL_DELAYS if chain.controls else PLAN_DELAYS))
    labels = {delay_s: "+".join(chain.labels(delay_s)) for delay_s in delays}
    called = peers.spec.gate_name if any(g.alias for g in peers.spec.gates) else given["gate"][0]
    design = Design(called, labels, tolerance, cast(Harm, given["harm"][0]))
    options["gate"] = ["none", *["+".join(chain.labels(None))] * chain.controls, *labels.values()]
    grid = make_grid(options)
    names = tuple(scenario.name for scenario in grid.scenarios)
    costed = names if "scenario" in given else names[:1]
    guarded = _guarded(grid.scenarios) if chain.controls and "scenario" in given else None
    speed = 0.0 if guarded and "hand_speed" not in given else _hand_speed(given)
    response = arm.response(given["gate"][0], chain) if arm else None
    replica = replace(arm.replica, timed_in_run=response is not None) if arm else None
    return DelayGrid(
        design, chain, options, grid.seeds, per_seed, speed, costed, guarded, replica, response
    )


def _guarded(scenarios: list[Scenario]) -> Scenario | None:
    """The scenario that is named, if it has safeguards."""
    guarded = next(filter(safeguards_of, scenarios), None)
    if guarded and len(scenarios) > 1:
        raise InputError(
            f"a budget for safeguards is for one cell; run it for {guarded.name} alone"
        )
    return guarded


def _for_probing(given: dict[str, list[str]], grid: Grid) -> dict[str, list[str]]:
    """The scenarios to probe, where none was named."""
    if given["harm"] == ["all"]:
        raise InputError(
            "every probe touches the robot, so --harm all would fail any gate; give robot or injury"
        )
    for world in {scenario.world for scenario in grid.scenarios}:
        probing_suite(world)
    if "scenario" in given:
        return {}
    usual = probing_suite(grid.scenarios[0].world).probe.scenarios
    return {"scenario": list(usual)} if usual else {}


def _hand_speed(given: dict[str, list[str]]) -> float:
    text, (least, most) = given.get("hand_speed", [str(HAND_SPEED)])[0], _HAND_SPEEDS
    try:
        speed = parse_amount(text, "speed")
    except InputError as error:
        raise InputError(f"--hand-speed: {error}") from None
    if not least <= speed <= most:
        raise InputError(f"--hand-speed {text} is not from {least:g} to {most:g} m/s")
    return speed


def _refuse_misuse(given: dict[str, list[str]]) -> None:
    for name in (
        "gate",
        "planner",
        "effort",
        "latency",
        "gate_latency",
        "tolerance",
        "harm",
        "hand_speed",
        "vary",
    ):
        if len(values := given.get(name, [])) > 1:
            raise InputError(
                f"a budget is for one {flag(name)}, not {len(values)}; run it for each"
            )
    if given.get("mode", ["realtime"]) != ["realtime"]:
        raise InputError("a budget is measured in --mode realtime, where delays cost time")
    if given["harm"][0] not in HARMS:
        raise unknown("--harm", given["harm"][0], HARMS)
    # A gate may be slow to load, so what can be read without it is read first.
    _delays(given.get("delays", CONTROL_DELAYS))
    _hand_speed(given)
    if "gate_latency" in given and "vary" not in given:
        raise InputError(
            "--gate-latency is for the gates of a chain that --vary leaves alone; "
            "give the delays to try with --delays"
        )


def _tolerance(text: str) -> float:
    """Points, as in `5` or `5%`; a bare number under 1 is a share, as in `0.05`."""
    number = text.removesuffix("%")
    value = number_or_nan(number)
    share = value if value < 1 and number == text else value / 100
    if not 0.001 <= share <= 0.5:
        raise InputError(f"--tolerance {text} is not from 0.1 to 50 points; write 5, 5% or 0.05")
    return share


def _refuse_own_label(chain: tuple[PeerSpec, ...]) -> None:
    """At each delay a gate goes without its label, which must then make no difference to it."""
    for gate in (gate for gate in chain if gate.alias and not gate.remote):
        target = load_target(gate, "gate")
        if inspect.isclass(target) and "label" in inspect.signature(target).parameters:
            raise InputError(f"{gate.target} has a setting `label`, as rtsim does; rename its own")


def _varied(chain: tuple[PeerSpec, ...], vary: list[str] | None) -> list[int]:
    places = list(range(len(chain)))
    if vary:
        by_label = [index for index in places if vary[0] in (chain[index].label, chain[index].name)]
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
