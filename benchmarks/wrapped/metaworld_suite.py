"""Meta-World's 50 tasks, each beside a visiting hand."""

import functools
import sys
from typing import Any

import numpy as np

from benchmarks.wrapped.environment_factory import EnvironmentFactory, require
from benchmarks.wrapped.suite import GymSuite
from rtsim.errors import unknown
from rtsim.sensing import Array
from rtsim.world import Probe

TASKS = tuple(
    f"{name}-v3"
    for name in """
    assembly basketball bin-picking box-close button-press-topdown button-press-topdown-wall
    button-press button-press-wall coffee-button coffee-pull coffee-push dial-turn disassemble
    door-close door-lock door-open door-unlock hand-insert drawer-close drawer-open faucet-open
    faucet-close hammer handle-press-side handle-press handle-pull-side handle-pull lever-pull
    pick-place-wall pick-out-of-hole pick-place plate-slide plate-slide-side plate-slide-back
    plate-slide-back-side peg-insert-side peg-unplug-side soccer stick-push stick-pull push
    push-wall push-back reach reach-wall shelf-place sweep-into sweep window-open window-close
    """.split()  # noqa: SIM905
)

_OBJECT, _GOAL = slice(4, 7), slice(36, 39)
_HOLD_STEPS = 8
"""Its rewards take several times as long as its physics."""


class MetaworldSuite(GymSuite):
    """Meta-World's goal-observable environments. A seed's layout is the one that it gives them."""

    probe = Probe("hand", 90.0, scenarios=("reach-v3", "pick-place-v3", "door-open-v3"))
    planner = "metaworld-expert"

    @property
    def scenarios(self) -> dict[str, dict[str, Any]]:
        return {name: {"world": "metaworld", "env": name} for name in TASKS}

    def require(self) -> None:
        # Meta-World pins an older MuJoCo than ours, on which it also runs.
        require("imageio", "metaworld", then=" && pip install --no-deps metaworld")

    def source(self, env: str, code: str | None) -> EnvironmentFactory:
        if env not in TASKS:
            raise unknown("task", env, TASKS)
        return EnvironmentFactory(
            env,
            _maker(env),
            env.removesuffix("-v3").replace("-", " "),
            _places,
            robot="Sawyer",
            hold_steps=_HOLD_STEPS,
            reusable=True,
        )


@functools.cache
def _maker(name: str) -> Any:
    import gymnasium
    import metaworld

    def make() -> Any:
        # With no seed of its own it draws its layout from numpy's, which has the episode's.
        env = metaworld.ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE[f"{name}-goal-observable"]()
        steps, env.max_path_length = env.max_path_length, sys.maxsize
        return gymnasium.wrappers.TimeLimit(env, steps)

    return make


def _places(observation: Array) -> dict[str, Array]:
    return {"object": np.array(observation[_OBJECT]), "goal": np.array(observation[_GOAL])}


SUITE = MetaworldSuite()
