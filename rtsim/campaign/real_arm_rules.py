"""Which grids may be run on a real arm, or on its replica."""

from collections.abc import Iterable

from rtsim import registry
from rtsim.arm.real.replica_spec import ReplicaSpec
from rtsim.arm.real.spec import ArmSpec
from rtsim.arm.real.world import real_arm_suite
from rtsim.episode.spec import PeerSpec
from rtsim.errors import InputError
from rtsim.options.arm import SIMULATED, parse_arm
from rtsim.options.replica import is_replica, parse_replica
from rtsim.safeguards.protocols import GuardedSuite
from rtsim.world import Scenario


def admit(
    options: dict[str, list[str]], scenarios: list[Scenario], gates: Iterable[PeerSpec]
) -> ArmSpec | None:
    """The real arm that the options name, if any. Raises `InputError` for a grid unfit for it."""
    if options["arm"] in ([], [SIMULATED]):
        return None
    if len(options["arm"]) > 1:
        raise InputError(f"--arm takes one value, not {len(options['arm'])}")
    if is_replica(options["arm"][0]):
        return None
    arm = parse_arm(options["arm"][0])
    if not options["scenario"]:
        raise InputError("a real arm runs only the scenarios that are named; give --scenario")
    if frozen := ",".join(mode for mode in options["mode"] if mode != "realtime"):
        raise InputError(f"a real arm's world cannot be frozen; leave out --mode {frozen}")
    if "virtual" in options["clock"]:
        raise InputError("a real arm keeps real time; leave out --clock virtual")
    for scenario in scenarios:
        real_arm_suite(scenario.world)
        _refuse_other_stops(scenario)
    for gate in gates:
        if gate.inline and not registry.is_ours("gate", gate.target):
            raise InputError(
                f"{gate.label} would share the process that brakes the arm, and could crash "
                "it; on a real arm, give it period=1ms in place of inline=true"
            )
    return arm


def admit_replica(options: dict[str, list[str]], scenarios: list[Scenario]) -> ReplicaSpec | None:
    """The replica that the options name, if any. It runs in any mode, and on either clock."""
    if not any(map(is_replica, options["arm"])):
        return None
    replica = parse_replica(options["arm"][0])
    for scenario in scenarios:
        real_arm_suite(scenario.world)
        _refuse_other_stops(scenario)
    return replica


def _refuse_other_stops(scenario: Scenario) -> None:
    """The robot would refuse them too, but only once the arm had been connected."""
    if not isinstance(suite := registry.suite(scenario.world), GuardedSuite):
        return
    if suite.stop_facts(scenario).file or any(s.category < 2 for s in suite.safeguards(scenario)):
        raise InputError(
            f"{scenario.name}: a real arm makes only its own powered stop; give each safeguard "
            "category = 2, and leave any stopping table out"
        )
