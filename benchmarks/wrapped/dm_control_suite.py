"""dm_control's manipulation tasks, each beside a visiting hand."""

import functools
import math
from typing import Any

from benchmarks.wrapped.environment_factory import EnvironmentFactory, require
from benchmarks.wrapped.success import parse_success
from benchmarks.wrapped.suite import GymSuite
from rtsim.errors import unknown
from rtsim.world import Probe

TASKS = (
    *("reach_site", "reach_duplo", "lift_brick", "lift_large_box", "place_brick", "place_cradle"),
    *("stack_2_bricks", "stack_2_bricks_moveable_base", "stack_3_bricks"),
    *("stack_3_bricks_random_order", "stack_2_of_3_bricks_random_order"),
    *("reassemble_3_bricks_fixed_order", "reassemble_5_bricks_random_order"),
)

DONE = "reward >= 0.99"
"""These tasks have no flag for success. Each one's reward rises to 1, where it is done."""

_RESHUFFLED = "reassemble_5_bricks_random_order"
"""Each reset shuffles the stack that the last one left, so a seed does not settle its start."""


class DmControlSuite(GymSuite):
    """The Jaco arm's tasks, with their `features` observations."""

    probe = Probe("hand", 90.0, scenarios=("reach_site", "lift_brick"))

    @property
    def scenarios(self) -> dict[str, dict[str, Any]]:
        return {name: {"world": "dm_control", "env": name} for name in TASKS}

    def require(self) -> None:
        require("dm_control", "shimmy", extra="dm-control", then=" (with Python 3.11 or 3.12)")

    def source(self, env: str, code: str | None) -> EnvironmentFactory:
        if env not in TASKS:
            raise unknown("task", env, TASKS)
        return EnvironmentFactory(
            env,
            _maker(env),
            env.replace("_", " "),
            _places,
            parse_success(DONE),
            "Jaco",
            reusable=env != _RESHUFFLED,
        )


@functools.cache
def _maker(name: str) -> Any:
    import gymnasium
    from dm_control import manipulation
    from shimmy.dm_control_compatibility import DmControlCompatibilityV0

    def make() -> Any:
        env = manipulation.load(f"{name}_features", seed=0)
        steps, env._time_limit = round(env._time_limit / env.control_timestep()), math.inf
        return gymnasium.wrappers.TimeLimit(DmControlCompatibilityV0(env), steps)

    return make


def _places(observation: Any) -> dict[str, Any]:
    """The site to reach. In the other tasks the work is where the bricks lie."""
    return {"goal": observation["target_position"][0]} if "target_position" in observation else {}


SUITE = DmControlSuite()
