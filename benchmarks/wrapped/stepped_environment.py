"""A Gymnasium environment whose `step` is run one physics step at a time.

`step` runs in a greenlet, which gives way whenever it asks MuJoCo for physics steps, and goes on
once they have been taken. So all of its own code runs, in its own order, and need not be changed.
"""

import contextlib
import functools
import operator
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import mujoco
import numpy as np
from greenlet import getcurrent, greenlet
from numpy.typing import NDArray

from benchmarks.wrapped.success import StepResult
from rtsim.errors import InputError, RtsimError
from rtsim.sensing import Array

_SEARCH_DEPTH = 5
_RIGID = 0.9999
"""The impedance of added friction. With MuJoCo's usual one, a joint creeps under any load."""
_NOT_REPEATABLE = (
    "the same seed and actions do not give the same motion, so episodes could be neither matched "
    "nor replayed; have `reset(seed=...)` set all its state, and draw from `self.np_random`"
)


class Push(NamedTuple):
    """A physics step with forces from outside, as rows of `xfrc_applied`."""

    forces: Array


class Brakes(NamedTuple):
    """Dry friction that is added to each joint, and the constraints that are let go meanwhile."""

    friction: Array
    released: list[int]


class StepInput(NamedTuple):
    """What one of an environment's steps is given."""

    action: NDArray[Any]
    brakes: Brakes | None = None
    stretch: int = 1
    """How many times over each `mj_step` is taken."""


_TICK, _CUT = "tick", "cut"
_Call: TypeAlias = StepInput | Push | str
"""The start of a step, a physics step with or without a push, or the cutting of a step."""


class History(NamedTuple):
    """All that was done to an environment since its reset, and the positions that it led to."""

    calls: tuple[_Call, ...]
    qpos: bytes


def _gives_way(data: Any) -> bool:
    # No frame may hold its own greenlet, or one that is left unfinished would never be freed.
    return getattr(getcurrent(), "data", None) is data


def _serve(step: Callable[[Any], Any], action: NDArray[Any]) -> None:
    """Call `step` for each action, in one greenlet, since a new one costs as much as a tick."""
    while True:
        returned = step(action)
        action = getcurrent().parent.switch(None, returned)


@functools.cache
def intercept_physics() -> None:
    """Have a wrapped `step` hand over MuJoCo's steps. Anywhere else they are as they were."""
    step, second_half = mujoco.mj_step, mujoco.mj_step2

    def mj_step(m: Any, d: Any, nstep: int = 1) -> None:
        if nstep > 0 and _gives_way(d):
            getcurrent().parent.switch(step, nstep)
        else:
            step(m, d, nstep)

    def mj_step2(m: Any, d: Any) -> None:
        if _gives_way(d):
            getcurrent().parent.switch(second_half, 1)
        else:
            second_half(m, d)

    mujoco.mj_step, mujoco.mj_step2 = mj_step, mj_step2
    # MuJoCo would write its warnings to a file in the working folder. Divergence is caught here.
    mujoco.set_mju_user_warning(lambda _message: None)


class SteppedEnvironment:
    """One seed of an environment. `begin` a step with an action, and `tick` until it has returned.

    Its time limit is lifted, since the steps in which a robot waits are none of its task's.
    """

    def __init__(
        self, make: Callable[[], gymnasium.Env[Any, Any]], seed: int, reusable: bool = False
    ) -> None:
        intercept_physics()
        self._make, self._seed, self._reusable = make, seed, reusable
        self._make_anew()
        self._start()

    def reset(self) -> None:
        """Start again. Unless it is `reusable` it is made anew, as some keep state over `reset`."""
        if not self._reusable:
            self.env.close()
            self._make_anew()
        self._start()

    def _make_anew(self) -> None:
        with _seeded(self._seed):
            self.env: gymnasium.Env[Any, Any] = self._make()
        if not isinstance(self.env, gymnasium.Env):
            raise InputError(f"it gave a {type(self.env).__name__}, not a Gymnasium environment")
        self.step_limit = _lift_time_limits(self.env)

    def _start(self) -> None:
        with _seeded(self._seed):
            observation, info = self.env.reset(seed=self._seed)
        self._unbraked: list[tuple[Any, Any, Any]] = []
        """The arrays that the brakes have changed: each with those rows, and what they held."""
        self.outcome = StepResult(observation, info=info)
        """What the latest step returned."""
        self.data = _find_data(self.env)
        self.model = self.data.model
        self._tick_s, self._time_s = self.model.opt.timestep, self.data.time
        self._server = greenlet(functools.partial(_serve, self.env.step))
        self._server.data = self.data
        self.stepping = False
        self.ticks = 0
        """The physics steps that the present or the latest step has taken."""
        self._calls: list[_Call] = []

    def begin(self, given: StepInput) -> None:
        """Call `step`, and run it as far as its first physics step."""
        self._calls.append(given)
        if brakes := given.brakes:
            model, data = self.model, self.data
            joints = brakes.friction > 0
            changed: list[tuple[Any, Any]] = [
                (model.dof_frictionloss, joints),
                (model.dof_solimp, joints),
            ]
            changed += [(data.eq_active, brakes.released)]
            self._unbraked = [(array, rows, array[rows]) for array, rows in changed]
            model.dof_frictionloss += brakes.friction
            model.dof_solimp[joints, :2] = _RIGID
            data.eq_active[brakes.released] = False
        self._stretch, self.ticks, self.stepping = given.stretch, 0, True
        self._resume(given.action.copy())
        if not self.stepping:
            raise InputError(
                "its `step` called neither `mujoco.mj_step` nor `mujoco.mj_step2` on its MjData"
            )

    def tick(self, push: Push | None = None) -> None:
        """Take one physics step. After a step's last, `step` returns, and `stepping` is false."""
        self._calls.append(push or _TICK)
        if push is None:
            self._physics(self.model, self.data)
        else:
            own = self.data.xfrc_applied.copy()
            self.data.xfrc_applied += push.forces
            self._physics(self.model, self.data)
            self.data.xfrc_applied = own
        self.ticks += 1
        self._owed -= 1
        if not self._owed:
            self._resume()

    def cut(self) -> None:
        """Have `step` return now, without the physics steps that are left of it."""
        self._calls.append(_CUT)
        while self.stepping:
            self._resume()

    def finish(self) -> None:
        """Take all the physics steps that are left of the step."""
        while self.stepping:
            self.tick()

    def history(self) -> History:
        return History(tuple(self._calls), self.data.qpos.tobytes())

    def restore(self, history: History) -> None:
        """Play a history again, which is the only way to all the state that Python may hold."""
        done = self._calls
        if len(done) > len(history.calls) or not all(map(operator.is_, done, history.calls)):
            self.reset()
        for call in history.calls[len(self._calls) :]:
            if isinstance(call, StepInput):
                self.begin(call)
            elif isinstance(call, Push):
                self.tick(call)
            elif call is _CUT:
                self.cut()
            else:
                self.tick()
        if self.data.qpos.tobytes() != history.qpos:
            raise InputError(_NOT_REPEATABLE)

    def _resume(self, action: NDArray[Any] | None = None) -> None:
        """Run the environment's code until it asks for physics steps, or returns."""
        self._physics, returned = self._server.switch(action)
        if self._physics:
            self._owed = returned * self._stretch
            return
        self.stepping = False
        while self._unbraked:
            array, rows, was = self._unbraked.pop()
            array[rows] = was
        if not (isinstance(returned, tuple) and len(returned) == len(StepResult._fields)):
            raise InputError("its `step` must return Gymnasium's five values")
        expected_s = self._time_s + self.ticks * self._tick_s
        self.outcome, self._time_s = StepResult(*returned), self.data.time
        # MuJoCo starts again from time 0 when its physics blows up.
        if self.ticks and abs(self._time_s - expected_s) > self._tick_s / 2:
            raise RtsimError("the environment's physics diverged, or its `step` reset it")


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the global generators for a while, since many environments are laid out by them."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % (1 << 32))
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _lift_time_limits(env: Any) -> int | None:
    """Returns the least of them, in steps."""
    limits = []
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            limits.append(env._max_episode_steps)
            env._max_episode_steps = sys.maxsize
        env = env.env
    return min(limits, default=None)


def _find_data(env: gymnasium.Env[Any, Any]) -> Any:
    """The `MjData` that the fewest attributes lead to."""
    level, seen = [env.unwrapped], set()
    for _ in range(_SEARCH_DEPTH):
        seen |= set(map(id, level))
        values = [v for owner in level for v in getattr(owner, "__dict__", {}).values()]
        for value in values:
            if isinstance(value, mujoco.MjData):
                return value
        level = [v for v in values if id(v) not in seen and not isinstance(v, type(sys) | type)]
    raise InputError("it does not run on MuJoCo: no attribute of it holds a `mujoco.MjData`")
