"""The limit that the loop is held against: sleep, spin the last 200 µs, and do nothing else."""

import time

import numpy as np

from rtsim.loop.clock import SPIN_S
from rtsim.sensing import Array


def bare_lateness_s(ticks: int, period_s: float) -> Array:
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
