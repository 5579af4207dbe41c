"""How a real arm's replica is written: `replica:franka[speed=25%,lag=4ms]`, with no address."""

from msgspec.structs import replace

from rtsim.arm.real.replica_spec import LONGEST_LAG_S, ReplicaSpec
from rtsim.errors import InputError
from rtsim.options.arm import parse_arm
from rtsim.options.brackets import split_settings, with_settings
from rtsim.units import parse_duration

PREFIX = "replica:"
_NO_ADDRESS = "replica"


def is_replica(text: str) -> bool:
    """Whether a value of `--arm` names a replica."""
    return text.startswith(PREFIX)


def replica_of(arm: str, lag_s: float = 0.0) -> str:
    """The replica of a real arm as that was typed. It keeps the settings, and drops the address."""
    target, pairs = split_settings(arm)
    pairs = {key: value for key, value in pairs.items() if key != "shadow"}
    pairs |= {"lag": f"{lag_s * 1e3:g}ms"} if lag_s else {}
    name = PREFIX + target.partition(":")[0].strip()
    return with_settings(name, **pairs) if pairs else name


def parse_replica(text: str) -> ReplicaSpec:
    """The replica that `--arm` names. This loads the driver's class, for its ratings alone."""
    name, pairs = split_settings(text.removeprefix(PREFIX))
    if ":" in name:
        raise InputError(f"a replica has no address; write --arm {replica_of(text[len(PREFIX) :])}")
    if "shadow" in pairs:
        raise InputError(
            "a replica is simulated, so there is nothing to shadow; leave out --shadow"
        )
    try:
        lag_s = parse_duration(pairs.pop("lag", "0"))
    except InputError as error:
        raise InputError(f"lag in {text!r}: {error}") from None
    if lag_s > LONGEST_LAG_S:
        raise InputError(f"lag in {text!r}: write at most {LONGEST_LAG_S * 1e3:g}ms")
    arm = parse_arm(with_settings(f"{name}:{_NO_ADDRESS}", **pairs))
    return ReplicaSpec(replace(arm, label=text, address=""), lag_s)
