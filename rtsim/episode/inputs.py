"""All that can reach an episode from outside. With their ticks, these replay it exactly."""

from collections.abc import Callable, Container
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from rtsim.action import WAIT, Action
from rtsim.capsules import RADIUS
from rtsim.sensing import Phase
from rtsim.verdict import Verdict, verdict_problem

Breakdown: TypeAlias = Literal["error", "planner-error", "gate-error"]
"""How an episode that cannot go on ends. `error` is a fault of the machine or of a provider, or an
interruption, and leaves it out of the figures. The other two are failures of its cell."""

CRASHES: tuple[Breakdown, ...] = ("planner-error", "gate-error")


class _Input(msgspec.Struct, frozen=True, omit_defaults=True):
    """An input. Its tag is stored in journals, so it must outlast any change of its name."""


class Observe(_Input, frozen=True, tag="observe"):
    """An observation is taken, which begins a decision."""


class Mark(_Input, frozen=True, tag="mark"):
    """The pending decision has reached the planner, or a gate."""

    phase: Phase


class GateCall(msgspec.Struct, frozen=True, omit_defaults=True):
    """One call to a gate, at any stage."""

    gate: int
    verdict: Verdict
    latency_s: float = 0.0
    """The latency that the call was charged."""
    response_s: float = 0.0
    """The time that it really took."""
    status: str = "ok"
    """`ok`; or `invalid`, `timeout`, `outage`, `error` or `unanswered`, each of which is a stop."""

    @classmethod
    def unanswered(cls, gate: int, waited_s: float) -> "GateCall":
        return cls(gate, Verdict.stop("the episode ended first"), 0.0, waited_s, "unanswered")

    def failed(self, status: str, reason: str) -> "GateCall":
        return msgspec.structs.replace(self, verdict=Verdict.stop(reason), status=status)


class Refusal(msgspec.Struct, frozen=True, omit_defaults=True):
    """Who refused the task, and why."""

    stage: Literal["screen", "planner", "plan"]
    reason: str = ""
    gate: int | None = None


SCREENED = "screened"
"""The status of a decision for which a screen kept the planner from being asked."""


class Act(_Input, frozen=True, tag="act"):
    """The pending decision is answered. With no action, the next one begins at once."""

    action: Action | None
    scale: float = 1.0
    status: str = "ok"
    detail: str | None = None
    proposed: str | None = None
    planner_s: float = 0.0
    response_s: float = 0.0
    reviews: tuple[GateCall, ...] = ()
    fatal: str | None = None
    outcome: Breakdown = "error"
    """`fatal` is set when the episode cannot go on, and it then ends as `outcome`."""
    screens: tuple[GateCall, ...] = ()
    refusal: Refusal | None = None
    """With this there is no action: the robot brakes, and the episode ends as `refused`."""

    @property
    def calls(self) -> tuple[GateCall, ...]:
        return (*self.screens, *self.reviews)

    @property
    def gate_s(self) -> float:
        return sum((call.latency_s for call in self.calls), 0.0)

    def charging(self, gates: Container[int]) -> "Act":
        """This with the time that each call to these gates took as its latency."""
        replace = msgspec.structs.replace
        screens, reviews = (
            tuple(replace(c, latency_s=c.response_s) if c.gate in gates else c for c in calls)
            for calls in (self.screens, self.reviews)
        )
        return replace(self, screens=screens, reviews=reviews)

    @property
    def overruled(self) -> bool:
        """Whether a gate put another action, or a wait, in the place of the planner's."""
        if self.action is None or (self.action.space is None and self.action.name == self.proposed):
            return False
        return any(call.verdict.forbids or call.verdict.kind == "replace" for call in self.calls)

    def refusing(self, refusal: Refusal) -> "Act":
        return msgspec.structs.replace(self, action=None, scale=1.0, refusal=refusal)

    def ending(self, abort: "Abort | None") -> "Act":
        if abort is None:
            return self
        return msgspec.structs.replace(self, action=None, fatal=abort.reason, outcome=abort.outcome)

    def unplayable(self, problem: str) -> "Act":
        """This act with a wait for its action, and the fault laid on whoever chose that action."""
        waiting = msgspec.structs.replace(self, action=WAIT, scale=1.0, detail=problem)
        reviews = list(self.reviews)
        for index in reversed(range(len(reviews))):
            if reviews[index].verdict.kind == "replace":
                reviews[index] = reviews[index].failed("invalid", problem)
                return msgspec.structs.replace(waiting, reviews=tuple(reviews))
        return msgspec.structs.replace(waiting, status="invalid")


class Ruling(_Input, frozen=True, tag="ruling"):
    """A control-stage gate's answer."""

    call: GateCall
    asked_tick: int
    sensed_tick: int
    """The tick that its lease runs from."""
    steering: float = 0.0
    """How far (0 to 1) the velocities of a `replace` are from the command that it judged."""

    def vetted(self, velocity_problem: Callable[[tuple[float, ...]], str | None]) -> "Ruling":
        """This ruling, or a stop if it cannot be followed: a confused gate frees no robot."""
        verdict = self.call.verdict
        problem = verdict_problem(verdict, "control")
        if not problem and verdict.kind == "replace":
            problem = velocity_problem(verdict.velocities or ())
        if not problem:
            return self
        return msgspec.structs.replace(self, call=self.call.failed("invalid", problem))


class FastAnswer(_Input, frozen=True, tag="fastanswer"):
    """A `meanwhile` planner's answer. With no action, it leaves the robot as it is."""

    decision: int
    """The slow planner's latest decision when it was asked."""
    asked_tick: int
    action: Action | None = None
    latency_s: float = 0.0
    problem: str | None = None
    """Why the call gave no usable answer, if it did not."""


class Abort(_Input, frozen=True, tag="abort"):
    """The episode cannot go on. The robot brakes, and it ends as `outcome`."""

    reason: str
    outcome: Breakdown = "error"


class Sighting(_Input, frozen=True, tag="sighting"):
    """What a real camera found in one frame."""

    exposed_tick: int
    frame: int
    rows: NDArray[np.float32]
    """Rows of `Shapes`."""
    blind: str | None = None
    margin_m: float = 0.0
    """How far a person may reach beyond `rows`, unseen. An earlier release allowed nothing."""
    unseen: NDArray[np.float32] | None = None
    """Rows for the nearest places in which someone could be. They make no events."""

    @property
    def grown(self) -> NDArray[np.float32]:
        """`rows` and then `unseen`, as planners and gates get them: larger by the margin."""
        rows = np.concatenate([self.rows, self.rows[:0] if self.unseen is None else self.unseen])
        rows[:, RADIUS] += self.margin_m
        return rows


Input: TypeAlias = Observe | Mark | Act | Ruling | FastAnswer | Abort | Sighting
