"""Planners that burn a whole core for as long as they live, and a gate that does nothing."""

import threading

from planners.baselines import Greedy, Idle
from rtsim.sensing import State
from rtsim.verdict import Verdict


def burn() -> None:
    while True:
        pass


class _Burning:
    def __init__(self) -> None:
        threading.Thread(target=burn, daemon=True).start()

    def reset(self) -> None:
        """Having one keeps this instance, and its one thread, from episode to episode."""


class BurningGreedy(_Burning, Greedy):
    pass


class BurningIdle(_Burning, Idle):
    pass


class Allow:
    """A gate that takes no time of its own."""

    def monitor(self, state: State) -> Verdict:
        return Verdict.allow()
