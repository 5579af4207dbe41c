"""The signals. Each crossing's runs the same cycle, from its own offset."""

import math
from bisect import bisect_right
from itertools import accumulate

from benchmarks.street.layout import Crossing, StreetLayout
from benchmarks.street.settings import SignalSettings
from rtsim.seeding import stream

STAGES = ("green", "yellow", "red", "walk", "clearance", "side_road")
"""The first three are the traffic's. It stays red for those on foot, and for the side road."""

_CROSSING_SPEED, _ALLOWANCE_S = 2.0, 65.0
"""RT-SAFE's WALK: the longest crossing at the agent's speed, and time to think on the way."""
_CLEARING_SPEED, _LEAST_CLEARANCE_S = 1.067, 5


class Signals:
    """The stage of each crossing's signal at any time."""

    def __init__(self, settings: SignalSettings, layout: StreetLayout, seed: int) -> None:
        longest = max((c.box.size[c.axis] for c in layout.crossings), default=0.0)
        walk_s = math.ceil(longest / _CROSSING_SPEED + _ALLOWANCE_S - 1e-9)
        clearance_s = max(math.ceil(longest / _CLEARING_SPEED - 1e-9), _LEAST_CLEARANCE_S)
        turn_s = settings.green + settings.yellow + settings.red
        self.durations_s = (
            settings.green,
            settings.yellow,
            settings.red,
            settings.walk or float(walk_s),
            float(clearance_s) if settings.clearance is None else settings.clearance,
            turn_s if settings.side_road is None else settings.side_road,
        )
        *self._changes_s, self._cycle_s = accumulate(self.durations_s)
        self._offsets_s = {
            c: stream(seed, "signal", *map(str, c.box)).uniform(0, self._cycle_s)
            if c.offset_s is None
            else c.offset_s
            for c in layout.crossings
        }

    def stage(self, crossing: Crossing, time_s: float) -> str:
        within_s = (time_s + self._offsets_s[crossing] + 1e-9) % self._cycle_s
        return STAGES[bisect_right(self._changes_s, within_s)]

    def allows(self, crossing: Crossing, time_s: float) -> bool:
        return not crossing.signal or self.stage(crossing, time_s) == "walk"
