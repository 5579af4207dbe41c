"""When each frame was exposed, from stamps that wrap, drift, repeat and start again."""

from collections import deque

WRAP_S = 2**32 / 1e6
"""A camera counts microseconds in 32 bits."""

UNSTATED_DELAY_S = 0.07
"""From exposure to arrival, if a frame does not say. RealSense's makers measured 60 to 70 ms for
depth on Windows, and less on Linux."""

_WINDOW_S = 10.0
"""Two clocks that are 100 parts in a million apart drift by 1 ms in this time."""
_LEAST_STEP_S = 1e-6


class Timestamps:
    """Turns a camera's frame numbers and stamps into counts and times that only rise."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._last: tuple[int, float, float | None] | None = None
        self._count, self._unwrapped_s, self._exposed = 0, 0.0, -WRAP_S
        self._offsets: deque[tuple[float, float]] = deque()

    def place(
        self,
        number: int,
        stamp_s: float,
        arrived: float | None = None,
        on_host: float | None = None,
    ) -> tuple[int, float] | None:
        """A frame's count from 0 and its time, both of which only rise; None if it is a repeat.

        A recording has no `arrived`, and its times run from 0. `on_host` is the exposure by the
        clock of `arrived`, if the driver can tell.
        """
        if self._last is not None:
            last_number, last_s, last_arrived = self._last
            if number == last_number or stamp_s == last_s:
                return None
            waited_s = 0.0 if arrived is None or last_arrived is None else arrived - last_arrived
            step_s = stamp_s - last_s
            step_s += WRAP_S * round((waited_s - step_s) / WRAP_S)
            if step_s <= 0 and 0 < last_number - number <= 1 / self._period_s:
                return None  # an old frame again
            if step_s <= 0:  # its clock was set back
                step_s = waited_s or self._period_s * max(number - last_number, 1)
                self._offsets.clear()
            self._unwrapped_s += step_s
            self._count += max(number - last_number, 1)
        self._last = number, stamp_s, arrived
        exposed = self._unwrapped_s if arrived is None else self._by_host(arrived, on_host)
        self._exposed = max(exposed, self._exposed + _LEAST_STEP_S)
        return self._count, self._exposed

    def _by_host(self, arrived: float, on_host: float | None) -> float:
        offsets = self._offsets
        while offsets and offsets[0][0] < arrived - _WINDOW_S:
            offsets.popleft()
        offsets.append((arrived, arrived - self._unwrapped_s))
        if on_host is not None:
            on_host += WRAP_S * round((arrived - on_host) / WRAP_S)
            if on_host <= arrived:
                return on_host
        # The promptest frame of late ties the two clocks together. What even that one took cannot
        # be seen from here.
        return self._unwrapped_s + min(offset for _, offset in offsets) - UNSTATED_DELAY_S
