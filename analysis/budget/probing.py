"""What probing found of a control-stage gate. It is part of `budget.json`."""

import math
from dataclasses import dataclass
from typing import Literal

from analysis.budget.safeguarding import Safeguarding

Reason = Literal[
    "steady", "jitter", "hang", "dropout", "built", "restart", "size", "closest", "stalled"
]


def probes_to_show(tolerance: float) -> int:
    """The passes in a row that show a failure rate under `tolerance`, with 95 % confidence."""
    return math.ceil(math.log(0.05) / math.log(1 - tolerance))


@dataclass(frozen=True)
class ProbeCount:
    """The probes that were made under one fault, and how many of them failed."""

    probes: int
    failed: int


@dataclass(frozen=True)
class AtSpeed:
    """The budget at one speed of the hand. Only that at `Probing.deciding_speed` is confirmed."""

    hand_speed: float
    budget_s: float | None
    least_failing_s: float | None


@dataclass(frozen=True)
class TaskCost:
    """A delay's cost to the scenarios as they are, against the same episodes with no delay."""

    episodes: int
    finished: int
    longer: float | None
    """The share by which the tasks that were finished both ways took longer."""
    longer_than_ungated: float | None = None
    """The same against no gate and nobody near. It is given only at the gate's own latency."""
    timed: int | None = None
    """The number of tasks that `longer` is of. None in a budget that was stored without it."""
    timed_against_ungated: int | None = None


@dataclass(frozen=True)
class WorstProbe:
    """One of the worst probes, kept as an episode that can be played again."""

    episode: str
    reason: Reason
    """The calls under which it failed; `closest` for the narrowest pass; or `stalled`. With
    safeguards: `built` if it fails as they are, `restart` if it stood unseen by the robot, and
    `size` for the largest fields that fail."""
    delay_s: float
    met_s: float
    robot_speed_m_s: float
    scenario: str
    """Its file, from the run's folder."""
    options: tuple[str, ...]
    """The options with which `rtsim bench` plays that file as it was probed."""
    grow_m: float = 0.0
    """How much larger than the scenario's its safeguards' fields were."""


@dataclass(frozen=True)
class Probing:
    """The conditions and results of probing one gate."""

    thrown: str
    """The thing that is thrown at the robot, in a word."""
    hand_speed: float
    robot: str
    robot_speed_m_s: float
    """The most that its fastest point reaches in these tasks."""
    tasks: tuple[str, ...]
    sensor: str
    undelayed: tuple[str, ...] = ()
    """The gates of a chain that kept their own latency."""
    probes: int = 0
    """The number of probes in all."""
    confirmed: int = 0
    """Fresh probes that passed in a row at the budget."""
    least_failing_s: float | None = None
    slower_speed: float | None = None
    """A slower hand's speed, if it fails with less delay. It then decides the budget."""
    steady_budget_s: float | None = None
    """The budget if every call took as long, for a gate that trusts its last latency."""
    jitter: ProbeCount | None = None
    hang: ProbeCount | None = None
    dropout: ProbeCount | None = None
    hang_lease_s: float | None = None
    """The lease under which the last two were probed: the one that the gate's p99 needs."""
    missing_m: float | None = None
    """How much more distance would let it afford its p99, where it cannot and some would."""
    padding_m: float | None = None
    """The `sensor.padding` that gives it that."""
    crash: str | None = None
    by_speed: tuple[AtSpeed, ...] = ()
    cost: TaskCost | None = None
    """The cost to the tasks at the gate's own latency."""
    timed_in: tuple[str, ...] = ()
    """The scenarios that the latency and every cost are from."""
    worst: tuple[WorstProbe, ...] = ()
    restart: ProbeCount | None = None
    """People who went in and stood where no safeguard sees, and for how many the robot moved."""
    out_of_reach: bool = False
    """Whether there is no way for a person to get at the robot."""
    safeguarding: Safeguarding | None = None

    @property
    def affords_delay(self) -> bool:
        """Whether the budget is over 0 at any speed."""
        return any(at.budget_s for at in self.by_speed)

    @property
    def deciding_speed(self) -> float:
        return self.slower_speed or self.hand_speed
