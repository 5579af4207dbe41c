"""Bounds for a difference between paired shares, which fail no more often than they claim.

They invert Tango's score test (Statistics in Medicine, 1998). Alone that fails up to twice as
often with a few dozen pairs, so it is corrected for skewness and for the counts' being whole.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

RISK = 0.05
"""The chance that a bound, which is one-sided, fails."""

_Z = NormalDist().inv_cdf(1 - RISK)
_MOST_PAIRS = 10**7


@dataclass(frozen=True)
class Shift:
    """A change in a paired share: how many pairs went from no to yes, and how many back."""

    up: float
    down: float
    pairs: int

    @property
    def estimate(self) -> float:
        return (self.up - self.down) / self.pairs

    @property
    def upper(self) -> float:
        low, high = self.estimate, 1.0
        for _ in range(50):
            middle = (low + high) / 2
            low, high = (low, middle) if self._rules_out(middle) else (middle, high)
        return high

    @property
    def lower(self) -> float:
        return -Shift(self.down, self.up, self.pairs).upper

    def pairs_to_show(self, tolerance: float) -> int | None:
        """How many pairs would bring `upper` within `tolerance`, were they to go on like these."""

        def enough(pairs: int) -> bool:
            scale = pairs / self.pairs
            return Shift(self.up * scale, self.down * scale, pairs)._rules_out(tolerance)

        if not enough(_MOST_PAIRS):
            return None
        low, high = 0, _MOST_PAIRS
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if enough(middle) else (middle, high)
        return high

    def _rules_out(self, shift: float) -> bool:
        """Whether the test finds that the true shift is less than `shift`."""
        up, down, pairs = self.up, self.down, self.pairs
        if not up and (1 - shift) ** pairs <= RISK:  # exact: at least so large a share would go up
            return True
        # The likeliest share that go down, given the shift, is a root of this quadratic.
        linear = (2 * pairs - up + down) * shift - up - down
        constant = -down * shift * (1 - shift)
        share = (math.sqrt(max(linear**2 - 8 * pairs * constant, 0.0)) - linear) / (4 * pairs)
        differing = 2 * share + shift
        if (variance := differing - shift**2) <= 0:
            return False
        third_moment = shift * (1 - 3 * differing + 2 * shift**2)
        skewness = (_Z**2 - 1) / 6 * third_moment / variance
        # Half a step of `up - down`, which goes by ones if few pairs differ, and by twos if all do.
        continuity = (1 + differing**2) / 2
        shortfall = pairs * shift - (up - down)
        return shortfall >= _Z * math.sqrt(pairs * variance) + continuity - skewness


def fewest_pairs(tolerance: float) -> int:
    """The fewest pairs that, if they all agree, show a shift to be within `tolerance`."""
    return math.ceil(math.log(RISK) / math.log1p(-tolerance))
