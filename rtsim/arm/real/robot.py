"""What a `Robot` does differently when its arm is real."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from rtsim.action import Action
from rtsim.arm.model import ArmModel
from rtsim.arm.real.fence import Fence
from rtsim.arm.real.mirror import Mirror
from rtsim.arm.real.samples import Wish
from rtsim.arm.robot import ArmRobot
from rtsim.arm.senses import Load
from rtsim.arm.steps import Grip, Row, Step
from rtsim.episode.spec import ArmSpec
from rtsim.sensing import Stopping

MAX_CHUNK_ROWS = 100
"""A chunk is checked and planned between two of the arm's cycles, and the arm does not wait."""

_SAME_OPENING_M = 0.002


@dataclass
class _Care:
    halted: bool = False
    fenced: bool = False
    gripping: bool = False


class RealRobot(ArmRobot):
    def __init__(
        self, arm: ArmModel, mirror: Mirror, load: Load, fastest_skill: Stopping, terms: ArmSpec
    ) -> None:
        super().__init__(arm, mirror, load, fastest_skill)
        self.fence = Fence(arm, terms, self.motion.plan.command)
        self.wish = Wish(mirror.gripped_m[0])
        self._mirror, self._shadow, self._care = mirror, terms.shadow, _Care()

    @property
    def fenced(self) -> bool:
        """Whether it has been stopped for good at the edge of the workspace."""
        return self._care.fenced

    def chunk_problem(self, action: Action) -> str | None:
        if (rows := len(action.targets)) > MAX_CHUNK_ROWS:
            return f"a chunk for a real arm has at most {MAX_CHUNK_ROWS} rows, not {rows}"
        return super().chunk_problem(action)

    def permit(self, scale: float, velocities: tuple[float, ...] | None) -> None:
        if not self._care.halted:
            super().permit(scale, velocities)

    def brake(self) -> None:
        if not self._care.halted:
            super().brake()

    def reflex(self, result: str) -> None:
        if not (self._care.halted or (self._shadow and result == "obstructed")):
            super().reflex(result)

    def watch(self) -> None:
        """Call after every tick."""
        care, mirror, wish = self._care, self._mirror, self.wish
        if not care.halted:
            care.fenced = self.fence.crossed()
            if care.fenced or mirror.halted[0]:
                self._halt()
        wish.free, wish.leased = self._scale() > 0, not self._now.braked
        step = self._now.steps[0] if self._now.steps else None
        # Only a step's own opening is asked for. A brake's is wherever the twin's fingers are.
        if (
            isinstance(step, Grip | Row)
            and step.opening is not None
            and self._unasked(step.opening)
        ):
            letting_go = wish.leased and step.opening > wish.opening_m
            if wish.free or letting_go:
                wish.opening_m = float(np.float32(step.opening))
        gripping = wish.opening_m != mirror.gripped_m[0]
        if care.gripping != gripping:
            care.gripping, self._registers["poked"] = gripping, True
        if self._shadow and self.activity == "idle" and self.motion.still:
            # The arm was sent nothing, so the next action starts from where it really is.
            here = self.servo.positions[: self.arm.dof].clip(*self.arm.limits[:2])
            self.motion.position[:] = self.motion.plan.pieces[:, -1, 1] = here

    def snapshot(self) -> Any:
        mirror = self._mirror
        own = copy.copy(self._care), vars(self.wish).copy()
        return super().snapshot(), own, (bytes(mirror.bytes), mirror.tick, mirror.seal)

    def restore(self, snapshot: Any) -> None:
        playing, (care, wished), mirrored = snapshot
        vars(self.wish).update(wished)  # in place, since the link reads it
        super().restore(playing)
        self._care, mirror = copy.copy(care), self._mirror
        mirror.bytes[:], mirror.tick, mirror.seal = mirrored

    def _halt(self) -> None:
        """Brake for good. No pour is tipped back, since nothing real is in the kettle."""
        now, self._care.halted = self._now, True
        now.braked, now.velocities, now.righting = True, None, None
        self.motion.brake()
        self._replan()

    def _unasked(self, opening_m: float) -> bool:
        return abs(opening_m - self.wish.opening_m) > _SAME_OPENING_M

    def _complete(self, step: Step) -> bool:
        if isinstance(step, Grip) and (self._care.gripping or self._unasked(step.opening)):
            return False  # the real fingers are slower than the twin's
        return super()._complete(step)
