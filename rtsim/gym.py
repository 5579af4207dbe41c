"""The worlds as Gymnasium environments, which importing this module registers.

docs/reference/environments.md is their manual.
"""

from rtsim import registry
from rtsim.errors import how_to_install

try:
    import gymnasium
except ModuleNotFoundError:
    raise ModuleNotFoundError(
        f"the environments need an extra; {how_to_install('learn')}", name="gymnasium"
    ) from None

_ENTRY_POINT = "benchmarks.gym_environment:Environment"


def environment_id(suite: str, continuous: bool = False) -> str:
    """A suite's id, as in `rtsim/DmControl-v0` or `rtsim/TabletopContinuous-v0`."""
    name = "DmControl" if suite == "dm_control" else suite.capitalize()
    return f"rtsim/{name}{'Continuous' * continuous}-v0"


registry.refuse_shadows()
for _suite in registry.offered_worlds():
    gymnasium.register(environment_id(_suite), _ENTRY_POINT, kwargs={"suite": _suite})
    gymnasium.register(
        environment_id(_suite, True), _ENTRY_POINT, kwargs={"suite": _suite, "continuous": True}
    )
