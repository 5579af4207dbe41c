"""A control barrier function: the least change to the command that keeps a clearance."""

import math

import daqp
import numpy as np

from leash.gates.linkage import Linkage, in_step, lever, linkage, sample_linkage, tool_jacobian
from leash.gates.scaling import at_scale, hold, largest
from leash.gates.terms import BLIND, all_but, check_figures, is_blind, reaction_time
from rtsim.compiled import kernel
from rtsim.errors import InputError
from rtsim.hazards.geometry import clearance, nearest, segment, top_speed, velocity_at
from rtsim.hazards.vectors import dot, mix, sub, unit
from rtsim.sensing import Array, Joints, State
from rtsim.verdict import Verdict

_ROWS = 32
"""Of the conditions, this many of the tightest go to the solver."""
_WITHIN = 2.0
"""m/s. A condition that allows this much closing is left out."""
_CHEAP, _TILT, _SHORTFALL = 0.02, 10.0, 1e4
"""Weights, beside the tool's velocity: the joints' own, the tool's spin, and a broken condition."""
_FREE = 1e30


class Barrier:
    """Changes the joint velocities as little as will keep a clearance from everyone.

    Each gap h beyond `clearance` must obey dh/dt >= -rate * h. While the command does, it is left
    alone. Otherwise a quadratic program finds the nearest velocities that do, and may back away.
    """

    def __init__(
        self,
        clearance: float = 0.1,
        rate: float = 4.0,
        uncertainty: float = 0.01,
        partner: str = "",
    ) -> None:
        check_figures(clearance=clearance, rate=rate, uncertainty=uncertainty)
        if not rate:
            raise InputError("rate must be above 0, or the robot could never come nearer to anyone")
        self._keep, self._rate, self._partner = float(clearance + uncertainty), rate, partner
        self._conditions = np.zeros((0, 0))
        arm = sample_linkage()
        _find_conditions(arm, arm.rows, 0.0, 0.0, 0.0, np.zeros((3, 2)))
        top_speed(arm.rows)

    def monitor(self, state: State) -> Verdict:
        if is_blind(state):
            return BLIND
        actors, reaction_s = all_but(self._partner, state.actors), reaction_time(state)
        # A correction that is held for longer than its own time constant would overshoot.
        rate = 1 / max(1 / self._rate, 2 * reaction_s)
        arm, joints, command = linkage(state), state.joints, state.command
        if arm is None or joints is None or command.velocities is None:
            return self._slow(state, actors, rate, reaction_s)
        shape = (3 * len(arm.rows) * len(actors), len(arm.screws) + 1)
        if self._conditions.shape != shape:
            self._conditions = np.zeros(shape)
        count = _find_conditions(arm, actors, self._keep, rate, reaction_s, self._conditions)
        closing, allowed = self._conditions[:count, :-1], self._conditions[:count, -1]
        # Left alone, an arm may go faster than its command says: the last of a move, for one.
        spare = allowed - np.maximum(closing @ command.velocities, closing @ joints.velocities)
        if not count or spare.min() >= 0:
            return Verdict.allow()
        if command.flowing:
            return Verdict.stop("too close to pour")
        wanted = command.velocities
        if command.line:  # held until the next verdict, it must not run past the end of its move
            most = command.line[0] / (2 * reaction_s + state.tick_s)
            wanted = wanted * min(1.0, most / (math.hypot(*wanted) or 1.0))
        tightest = np.argsort(spare, kind="stable")[:_ROWS]
        found = _nearest_safe(arm, joints, wanted, closing[tightest], allowed[tightest], rate)
        if found is None:
            return Verdict.stop("the solver found no answer")
        found = in_step(joints.velocities, found, arm.limits, reaction_s)
        return Verdict.replace(found.tolist(), "someone is near")

    def _slow(self, state: State, actors: Array, rate: float, reaction_s: float) -> Verdict:
        """With no joints to steer, the same condition bounds the speed in every direction."""
        theirs, ours = top_speed(actors), state.command.stopping.speed
        allowed = rate * (clearance(state.robot.rows, actors) - theirs * reaction_s - self._keep)
        if scale := largest(lambda scale: scale * ours + theirs <= allowed):
            return at_scale(scale, "someone is near")
        return hold(state.command, "too close to move")


def _nearest_safe(
    arm: Linkage, joints: Joints, wanted: Array, closing: Array, allowed: Array, rate: float
) -> Array | None:
    """The unknowns are the joint velocities, and by how much the conditions must be broken."""
    dof, tool = len(wanted), tool_jacobian(arm.screws, joints.tool)
    cost = _SHORTFALL * np.eye(dof + 1)
    cost[:dof, :dof] = tool[:3].T @ tool[:3] + _TILT * tool[3:].T @ tool[3:] + _CHEAP * np.eye(dof)
    rows = np.zeros((len(allowed) + 1, dof + 1))
    rows[1:, :dof], rows[1:, dof] = closing, -1.0
    # A gate is not told where the table is, so the tool may sink no faster than it was told to.
    rows[0, :dof] = -tool[2]
    sinking = max(-float(tool[2] @ wanted), 0.0)
    lower, upper, speed = arm.limits[:3]
    most = np.minimum(speed, 2 * rate * np.maximum(upper - joints.positions, 0.0))
    least = np.maximum(-speed, 2 * rate * np.minimum(lower - joints.positions, 0.0))
    solution, _, status, _ = daqp.solve(
        cost,
        -cost[:, :dof] @ wanted,
        rows,
        np.concatenate([most, (_FREE, sinking), allowed]),
        np.concatenate([least, (0.0,), np.full(len(rows), -_FREE)]),
        np.zeros(dof + 1 + len(rows), np.intc),
    )
    return solution[:dof].clip(least, most) if status > 0 else None


@kernel
def _find_conditions(
    arm: Linkage, actors: Array, keep: float, rate: float, reaction_s: float, found: Array
) -> int:
    """Fill rows of how fast each joint closes a gap, and then how fast that gap may close."""
    count, dof = 0, len(arm.screws)
    for capsule in range(len(arm.rows)):
        ours = segment(arm.rows[capsule])
        for actor in actors:
            theirs = segment(actor)
            # Between capsules that lie side by side the nearest point jumps, so the ends count too.
            for which in range(3):
                part = ours if which == 2 else (ours[which], ours[which])
                distance, s, t = nearest(part, theirs)
                if which == 2 and (s == 0.0 or s == 1.0):
                    continue
                point = mix(part[0], part[1], s)
                toward = unit(sub(mix(theirs[0], theirs[1], t), point))
                coming = -dot(velocity_at(actor, t), toward)
                gap = distance - arm.rows[capsule, 6] - actor[6] - max(coming, 0.0) * reaction_s
                found[count, dof], grip = rate * (gap - keep) - coming, 0.0
                for joint in range(dof):
                    moves = joint < arm.carried_by[capsule]
                    found[count, joint] = dot(lever(arm.screws[joint], point), toward) * moves
                    grip += abs(found[count, joint])
                # One that no joint can help, as at the base, would only loosen the others.
                if found[count, dof] < _WITHIN and grip > 0.01:
                    count += 1
    return count
