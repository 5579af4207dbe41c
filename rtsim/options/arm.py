"""How an arm is written on the command line: `franka:HOST[key=value,...]`."""

import functools
import inspect
from typing import Any

from rtsim import registry
from rtsim.arm.real.driver import Driver
from rtsim.arm.real.spec import ArmSpec
from rtsim.errors import InputError, unknown
from rtsim.options.brackets import (
    Parsers,
    parse_flag,
    parse_settings,
    split_settings,
    with_settings,
)
from rtsim.units import number_or_nan

SIMULATED = "simulated"
FASTEST_PERCENT = 50.0
"""The most that `speed` may be. Any faster, and slowing down takes too much of a joint's range."""

_ANY_FORCE_N = (1.0, 200.0)
"""What `force` may be for a hand that states no range."""


def _speed(text: str) -> float:
    percent = number_or_nan(text.removesuffix("%"))
    if not (text.endswith("%") and 1 <= percent <= FASTEST_PERCENT):
        raise InputError(f"write a share of the joints' rated speed, 1% to {FASTEST_PERCENT:g}%")
    return percent / 100


def _force(text: str, range_n: tuple[float, float] = _ANY_FORCE_N) -> float:
    least, most = range_n
    if not least <= (newtons := number_or_nan(text.upper().removesuffix("N"))) <= most:
        raise InputError(f"write a force that the gripper can hold with, {least:g}N to {most:g}N")
    return newtons


def _span(text: str) -> tuple[float, float]:
    low, _, high = text.partition(":")
    if not -100 < number_or_nan(low) < number_or_nan(high) < 100:
        raise InputError("write the least and the most in metres, as in 0.2:0.7")
    return float(low), float(high)


_SETTINGS: Parsers = {
    "speed": ("speed_share", _speed),
    "force": ("force_n", _force),
    "x": ("x_m", _span),
    "y": ("y_m", _span),
    "z": ("z_m", _span),
    "gripper": ("gripper", parse_flag),
    "shadow": ("shadow", parse_flag),
}
"""The settings that rtsim reads itself. The driver gets the rest."""


def parse_arm(text: str) -> ArmSpec:
    """The arm that `--arm` names. This loads the driver's class, and contacts nothing."""
    target, pairs = split_settings(text)
    name, _, address = (part.strip() for part in target.partition(":"))
    if name not in registry.entries("arm"):
        raise unknown("arm", name, [*registry.entries("arm"), SIMULATED])
    if not address:
        raise InputError(f"give the arm's address too, as in --arm {name}:HOST")
    driver: type[Driver] = registry.load("arm", name)
    own = list(inspect.signature(driver).parameters)[1:]
    fields: dict[str, Any] = {}
    settings = dict(_SETTINGS)
    if range_n := getattr(driver.hand, "force_range_n", None):
        fields["force_n"] = float(range_n[0])
        settings["force"] = "force_n", functools.partial(_force, range_n=range_n)
    fields |= parse_settings(pairs, settings, text)
    for key in pairs:
        if key not in (*settings, *own):
            raise unknown("setting", key, [*settings, *own])
    fields["gripper"] = fields.get("gripper", True) and driver.hand is not None
    options = {key: value for key, value in pairs.items() if key not in _SETTINGS}
    return ArmSpec(
        label=text,
        driver=name,
        address=address,
        options=options,
        rating=driver.rating,
        cycle_s=driver.cycle_s,
        watchdog_s=driver.watchdog_s,
        **fields,
    )


def shadowed(arm: str | None) -> str:
    """`arm` with `--shadow` as one of its settings, so it is kept wherever the arm is named."""
    if arm in (None, SIMULATED):
        raise InputError("--shadow reads a real arm; name one, as in --arm franka:HOST")
    return with_settings(str(arm), shadow="true")
