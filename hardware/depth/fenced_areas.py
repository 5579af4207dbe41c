"""A camera's setting `fenced`: the parts of the floor that its user says nobody can be in."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from rtsim.errors import InputError
from rtsim.sensing import Array

_BOUND = re.compile(r"([xy])([<>])([-+]?(?:\d+\.?\d*|\.\d+))")
_FARTHEST_M = 20.0


class FencedArea(NamedTuple):
    """A rectangle in the arm's frame, as seen from above. It may have no end on any side."""

    least_x: float = -math.inf
    most_x: float = math.inf
    least_y: float = -math.inf
    most_y: float = math.inf

    def holds(self, x: Array, y: Array) -> Any:
        """Whether each point is in it."""
        return (self.least_x < x) & (x < self.most_x) & (self.least_y < y) & (y < self.most_y)


def parse_fenced(text: str) -> tuple[FencedArea, ...]:
    """The areas of `all`, or of bounds such as `x<-0.4 x>0.9&y<0`. Raises `InputError`."""
    if text.strip().lower() == "all":
        return (FencedArea(),)
    return tuple(map(_area, re.sub(r"\s*([<>&])\s*", r"\1", text.lower()).split()))


def _area(text: str) -> FencedArea:
    limits = np.reshape(FencedArea(), (2, 2))
    for bound in text.split("&"):
        if not (found := _BOUND.fullmatch(bound)) or abs(float(found[3])) > _FARTHEST_M:
            raise InputError(
                f"fenced: {bound!r:.40} is no bound in metres; write areas such as x<-0.4 or "
                "x>0.9&y<0 with spaces between them, or all"
            )
        own, value = limits["xy".index(found[1])], float(found[3])
        own[:] = (max(own[0], value), own[1]) if found[2] == ">" else (own[0], min(own[1], value))
    if (limits[:, 0] >= limits[:, 1]).any():
        raise InputError(f"fenced: no place is in {text!r:.80}; put a space between two areas")
    return FencedArea(*limits.ravel().tolist())
