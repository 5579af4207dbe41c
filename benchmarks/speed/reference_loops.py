"""The loops that ours is held against. Each does nothing on a tick, and returns how late it was."""

import time
from typing import Literal

import numpy as np
import trio

from rtsim.errors import RtsimError, how_to_install
from rtsim.loop.clock import SPIN_S
from rtsim.sensing import Array


def bare_lateness_s(ticks: int, period_s: float) -> Array:
    """The lateness of the barest loop, which sleeps and then spins the last 200 µs."""
    now, lateness = time.perf_counter, np.empty(ticks)
    zero = now()
    for tick in range(ticks):
        deadline = zero + tick * period_s
        if (sleep_s := deadline - SPIN_S - now()) > 0:
            time.sleep(sleep_s)
        while (late_s := now() - deadline) < 0:
            pass
        lateness[tick] = late_s
    return lateness


def trio_lateness_s(ticks: int, period_s: float) -> Array:
    """The lateness of a loop that is paced by `trio.sleep_until`."""
    lateness = np.empty(ticks)

    async def loop() -> None:
        zero = trio.current_time()
        for tick in range(ticks):
            deadline = zero + tick * period_s
            await trio.sleep_until(deadline)
            lateness[tick] = trio.current_time() - deadline

    trio.run(loop)
    return lateness


def rtgym_lateness_s(moment: Literal["acting", "observing"], ticks: int, period_s: float) -> Array:
    """rtgym's lateness at one of the two moments that it paces: a step's action or observation."""
    try:
        from gymnasium import spaces
        from rtgym import DEFAULT_CONFIG_DICT, RealTimeGymInterface
        from rtgym.envs import RealTimeEnvTS
    except ImportError:
        raise RtsimError(f"this measurement needs rtgym; {how_to_install('speed')}") from None
    lateness_s: dict[str, list[float]] = {"acting": [], "observing": []}

    def note(name: str) -> None:
        # Its own deadline, which is private. A step acts before it moves that on.
        lateness_s[name].append(time.perf_counter() - environment._RealTimeEnvTS__t_end)

    class Nothing(RealTimeGymInterface):  # type: ignore[misc]
        def get_obs_rew_terminated_info(self) -> tuple[list[int], float, bool, dict[str, object]]:
            note("observing")
            return [0], 0.0, False, {}

        def send_control(self, control: int) -> None:
            note("acting")

        def reset(self, seed: object, options: object) -> tuple[list[int], dict[str, object]]:
            return [0], {}

        def get_observation_space(self) -> object:
            return spaces.Tuple([spaces.Discrete(1)])

        def get_action_space(self) -> object:
            return spaces.Discrete(1)

        def get_default_action(self) -> int:
            return 0

    settings = {
        "interface": Nothing,
        "time_step_duration": period_s,
        "start_obs_capture": period_s,
        # By default it forgives itself a delay of over a period. This has it catch up as we do.
        "time_step_timeout_factor": float("inf"),
        "act_in_obs": False,
    }
    # The prompter of its two kinds: the other starts a thread for each step, before it acts.
    environment = RealTimeEnvTS(DEFAULT_CONFIG_DICT | settings)
    environment.reset()
    for _ in range(ticks - 1):
        environment.step(0)
    environment.stop()
    environment.__del__()  # nothing else ends its thread
    return np.array(lateness_s[moment])
