"""Planners that burn a whole core for as long as they live, between calls too."""

import threading

from planners.baselines import Greedy, Idle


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
