"""All that is found out about an environment by trying it, once in each process."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium

from benchmarks.wrapped.action_columns import Column, action_space, find_columns
from benchmarks.wrapped.controls import Controls
from benchmarks.wrapped.robot_bodies import RobotBodies
from benchmarks.wrapped.settings import Kind
from benchmarks.wrapped.stepped_environment import StepInput, SteppedEnvironment
from benchmarks.wrapped.stopping import bound, check_start, run_trials
from benchmarks.wrapped.success import Success, find_success
from rtsim.environment_state import leaves_of
from rtsim.errors import InputError
from rtsim.sensing import Stopping

_SEED = 0
_FASTEST_HZ, _SLOWEST_HZ = 20_000, 20


class Identified(NamedTuple):
    """What an environment was found to be, at seed 0."""

    tick_hz: int
    step_ticks: int
    """The physics steps in each of its own."""
    columns: tuple[Column, ...]
    stopping: Stopping
    """The stop from its top speed."""
    grip_n: float
    success: Success


@functools.lru_cache(maxsize=128)
def identify(
    make: Callable[[], Any],
    roots: tuple[str, ...],
    kinds: tuple[Kind, ...],
    first_action: tuple[float, ...],
    rule: Success | None,
    steps: int | None,
    reusable: bool,
) -> Identified:
    """Try an environment, with what its scenario says. Raises `InputError` if it cannot be used."""
    stepped = SteppedEnvironment(make, _SEED, reusable)
    tick_hz, space = _tick_hz(stepped.model.opt.timestep), action_space(stepped)
    stepped.begin(StepInput((space.low + space.high) / 2))
    stepped.finish()
    step_ticks = stepped.ticks
    list(leaves_of(stepped.outcome.observation))
    success = find_success(rule, stepped.outcome.info, _solving_return(stepped, steps))
    robot = RobotBodies(stepped.model, roots)
    columns = find_columns(stepped, robot, kinds)
    history = stepped.history()
    stepped.reset()
    if first_action and len(first_action) != len(columns):
        raise InputError(f"first_action: give {len(columns)} values, not {len(first_action)}")
    controls = Controls(stepped, robot, columns, step_ticks / tick_hz, first_action)
    stepped.restore(history)  # which refuses an environment that does not repeat itself
    if any(c.kind == "position" and c.actuator is None and not c.mocap for c in columns):
        check_start(stepped, robot, controls)
    trials = run_trials(stepped, robot, controls)
    grip_n = max(robot.stall_n(), *(trial.grip_n for trial in trials))
    return Identified(tick_hz, step_ticks, columns, bound(trials), grip_n, success)


def _solving_return(stepped: SteppedEnvironment, steps: int | None) -> float | None:
    """Its registered reward threshold, for episodes of the length that it is registered with."""
    spec = gymnasium.registry.get(stepped.env.spec.id) if stepped.env.spec else None
    if spec is None or spec.max_episode_steps != (steps or stepped.step_limit):
        return None
    return spec.reward_threshold or None  # 0 stands for none, as in Pusher, which cannot reach it


def _tick_hz(timestep_s: float) -> int:
    tick_hz = round(1 / timestep_s)
    if abs(tick_hz * timestep_s - 1) > 1e-9 or not _SLOWEST_HZ <= tick_hz <= _FASTEST_HZ:
        raise InputError(
            f"its physics step is {timestep_s:g} s, and a second must hold a whole number of "
            f"them, from {_SLOWEST_HZ} to {_FASTEST_HZ:,}"
        )
    return tick_hz
