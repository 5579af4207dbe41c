"""Where a wrapped environment comes from."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple

from benchmarks.wrapped.success import Success
from rtsim.errors import InputError, how_to_install
from rtsim.sensing import Array


def _no_places(_observation: Any) -> dict[str, Array]:
    return {}


class EnvironmentFactory(NamedTuple):
    """A way to make an environment, and what is known of it that it cannot say itself."""

    name: str
    make: Callable[[], Any]
    """The same object each time, since what is found out about it is kept under that."""
    task: str
    places: Callable[[Any], Mapping[str, Array]] = _no_places
    """Where its task is done, by name, from its first observation."""
    success: Success | None = None
    robot: str = "robot"
    hold_steps: int = 1
    """How many steps of a hold may be taken as one. More than 1 spares the environment's own code,
    and is sound only if that moves nothing, and its robot is held by targets that stay."""
    reusable: bool = False
    """Whether its own `reset` leaves it as a new one would be. Then one serves for all the trials
    that identify it."""


def require(*packages: str, extra: str = "gym", then: str = "") -> None:
    """Raise `InputError` if one is missing. `then` follows the command that installs `extra`."""
    if missing := [name for name in ("gymnasium", "greenlet", *packages) if not find_spec(name)]:
        raise InputError(f"it needs {' and '.join(missing)}; {how_to_install(extra)}{then}")
