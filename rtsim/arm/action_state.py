"""Where an arm has got to in its action, and what its gates allow."""

from dataclasses import dataclass, field

from rtsim.arm.steps import Move, Step
from rtsim.sensing import Array
from rtsim.world import Activity

_STEADY_LOOP = 3.5
"""A loop that is a verdict late and holds each for as long overshoots little at this time constant,
in verdicts."""


@dataclass
class ActionState:
    """The part of an `ArmRobot`'s state that is not in arrays."""

    action: str | None = None
    begun: int = 0
    steps: tuple[Step, ...] = ()
    """The steps that are left of the action. The first is under way."""
    rows_done: int = 0
    activity: Activity = "idle"
    result: str = "done"
    short: bool = False
    """Whether a chunk that had to wait was out of reach from where it then began."""
    lag_rad: float | None = None
    """The farthest that a joint's command has been from a row of the chunk, as that row ended."""
    gated: bool = False
    """Whether a gate has had a hand in the action, so that a lag is no longer the arm's own."""
    own_scale: float = 1.0
    scale: float = 1.0
    velocities: Array | None = None
    intervals_s: tuple[float, float] = (0.0, 0.0)
    """How long the last two sets of a gate's velocities were kept."""
    braked: bool = False
    category: int = 2
    """The lowest category of any stop since the last permit."""
    righting: Move | None = None
    chunked: bool = False
    """Whether the latest action is a chunk."""
    off_route: bool = False
    """Whether a chunk or a gate has steered it since it last reached the target of a skill."""
    avoiding: bool = False
    """Whether it is braking so as not to run into itself. That goes on until it is still."""
    offers: dict[str, tuple[Step, ...]] = field(default_factory=dict)

    def homing_s(self, step: Move) -> float:
        """The time constant of a move under a gate's velocities, long enough not to swing."""
        return step.homing_s and max(step.homing_s, _STEADY_LOOP * min(self.intervals_s))
