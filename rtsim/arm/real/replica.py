"""The simulated replica of a real arm: a source of samples that answers to what it is sent.

It has the real arm's limits, rate limiter and cycle, and hears each setpoint a cycle late, as
`ArmConnection` has the real one do. Its joints then follow the velocities exactly, after a lag.
"""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rtsim import registry
from rtsim.arm.real.rate_limiter import RateLimiter
from rtsim.arm.real.replica_spec import LONGEST_LAG_S, ReplicaSpec
from rtsim.arm.real.samples import RecordedSamples, Sample, SampleBlock, field, sample_type
from rtsim.arm.real.world import RealArmWorld, real_arm_suite
from rtsim.errors import InputError
from rtsim.kernels import Pinned, direct, entry_kernel, pin
from rtsim.sensing import Array
from rtsim.world import Scenario

_ANGLES, _RATES, _LAST_ANGLES, _LAST_RATES, _COMMANDS = range(5)
"""The rows of the joints' state: two readings, and then the commands on their way, oldest first."""


@dataclass
class _Progress:
    due: bool = False
    """Whether the replica is to take over, at the recording's next reading."""
    simulated: bool = False
    phase: int = 0
    """The ticks of the present cycle that have had their samples."""
    grips: int = 0
    """The moves that the fingers have finished."""
    waited: int = 0
    """The ticks for which their next move has been asked for."""


class ReplicaArm:
    """A `SampleSource` that plays a recording until it is told to `take_over` from that."""

    def __init__(self, spec: ReplicaSpec, recorded: RecordedSamples) -> None:
        if not (spec.arm.cycle_s >= 1e-4 and 0 <= spec.lag_s <= LONGEST_LAG_S):
            raise InputError(f"{spec.arm.label} has a cycle or a lag that no arm has")
        self.spec, self.recorded, self._cycle_s = spec, recorded, spec.arm.cycle_s
        self._dof = dof = len(recorded.first["positions"])
        self._now = _Progress()
        self._joints = np.zeros((_COMMANDS + 1 + round(spec.lag_s / self._cycle_s), dof))
        self._sent, self._heard = np.zeros((2, dof)), np.zeros(2 * dof + 2)
        self._bytes = memoryview(bytearray(recorded.first.tobytes()))
        self._gripped_m = field(self._bytes, dof, "gripped_m")
        self._period_s = field(self._bytes, dof, "period_s")
        self._grip_ticks: dict[int, int] = {}
        """How long each move of the real fingers took. The replica's take as long, or no time."""

    @property
    def first(self) -> Sample:
        return self.recorded.first

    def build_world(self, scenario: Scenario, difficulty: str, seed: int) -> RealArmWorld:
        """The world around this arm, whose setpoints it follows from then on."""
        around, dof = real_arm_suite(scenario.world), self._dof
        world = around.build_around(scenario, difficulty, seed, self.spec.arm, self)
        self._request, self._setpoints = world.robot.request, world.robot.servo.setpoints
        self._heard[:] = self._setpoints
        self._cycle_ticks = max(1, round(self._cycle_s * world.tick_hz))
        self._rate_limiter = RateLimiter(world.bounds, self._cycle_s)
        self._sent = self._rate_limiter.sent
        self._followed = self._joints[_ANGLES], self._heard[:dof], self._heard[dof + 2 :]
        fields = (field(self._bytes, dof, name) for name in ("positions", "velocities", "sent"))
        self._pinned = pin((self._joints, self._sent, *map(np.asarray, fields)))
        self._move = direct(_move, self._pinned, 0.0)
        self._report = direct(_report, self._pinned, 0.0)
        return world

    def take_over(self) -> None:
        """Simulate the arm from the coming tick on, or once the cycle that is under way is over."""
        self._now.due = True

    def sample(self, tick: int) -> bytes:
        now, asked_m, gripped_m = self._now, self._request.opening_m, self._gripped_m[0]
        if now.due and not now.simulated:
            at_an_end = tick in (0, len(self.recorded.samples) - 1)
            if at_an_end or self._period_s[0] > 0:
                self._start_from(tick)
        now.waited += asked_m != gripped_m
        if now.simulated:
            self._simulate()
            if now.waited >= self._grip_ticks.get(now.grips, 0):
                self._gripped_m[0] = asked_m
        else:
            self._bytes[:] = self.recorded.sample(tick)
        if self._gripped_m[0] != gripped_m:
            if not now.simulated:
                self._grip_ticks[now.grips] = now.waited
            now.grips, now.waited = now.grips + 1, 0
        self._heard[:] = self._setpoints
        return bytes(self._bytes)

    def snapshot(self) -> object:
        """All its state, which the robot keeps with its own."""
        arrays = self._joints.copy(), self._sent.copy(), self._heard.copy()
        return copy.copy(self._now), *arrays, bytes(self._bytes)

    def restore(self, snapshot: Any) -> None:
        """Go back, or forward, to a `snapshot`."""
        now, self._joints[:], self._sent[:], self._heard[:], self._bytes[:] = snapshot
        self._now = copy.copy(now)

    def _start_from(self, tick: int) -> None:
        """Take up the recorded arm's pose and speed, and the commands that it had yet to follow."""
        samples, joints = self.recorded.samples, self._joints
        latest, sent = samples[tick], samples["sent"]
        joints[_ANGLES], joints[_RATES] = latest["positions"], latest["velocities"]
        ages = np.arange(len(joints) - _COMMANDS)[::-1] * self._cycle_ticks
        joints[_COMMANDS:] = sent[np.maximum(tick - ages, 0)]
        period_s = max(float(latest["period_s"]), self._cycle_s)
        self._sent[0] = sent[tick]
        self._sent[1] = (self._sent[0] - sent[max(tick - 1, 0)]) / period_s
        self._now.simulated = True

    def _simulate(self) -> None:
        now = self._now
        if now.phase == 0:
            self._move(self._pinned, self._cycle_s)
            self._rate_limiter.follow(*self._followed, self._cycle_s, self._request.free)
        self._report(self._pinned, (now.phase + 1) / self._cycle_ticks)
        now.phase = (now.phase + 1) % self._cycle_ticks
        self._period_s[0] = 0.0 if now.phase else self._cycle_s


def replica_world(
    spec: ReplicaSpec, scenario: Scenario, difficulty: str, seed: int
) -> RealArmWorld:
    """A world whose arm is simulated from its first tick, at rest in the scenario's start pose."""
    plain = registry.suite(scenario.world).build(scenario, difficulty, seed, "simulated")
    joints = plain.robot.sense().joints
    if joints is None:
        raise InputError(f"the world {scenario.world} has no place for an arm")
    first = np.zeros(1, sample_type(dof := len(joints.positions)))
    first["positions"], first["width_m"] = joints.positions, math.nan
    arm = ReplicaArm(spec, RecordedSamples([SampleBlock(0, dof, first.tobytes())]))
    arm.take_over()
    world = arm.build_world(scenario, difficulty, seed)
    if problem := world.robot.workspace_box.problem(joints.positions):
        raise InputError(f"the start pose has {problem}; widen that")
    return world


def fitted_lag_s(recorded: RecordedSamples, cycle_s: float, tick_hz: int) -> float:
    """The whole cycles by which a real arm's motion best matches the velocities that it was sent.

    That is by least squares, and is 0 for an arm that never moved.
    """
    samples, cycle = recorded.samples, max(1, round(cycle_s * tick_hz))
    moved = np.diff(samples["positions"].astype(float), axis=0) * tick_hz
    lags = range(0, round(LONGEST_LAG_S * tick_hz) + 1, cycle)
    sent = np.pad(samples["sent"][:-1], ((lags[-1], 0), (0, 0)))
    errors = [np.square(moved - sent[lags[-1] - lag :][: len(moved)]).sum() for lag in lags]
    return lags[int(np.argmin(errors))] / tick_hz


@entry_kernel
def _move(pinned: Pinned[tuple[Array, ...]], cycle_s: float) -> None:
    """Follow the oldest command for one cycle, which gives the next reading."""
    joints = pinned.value[0]
    for joint in range(joints.shape[1]):
        joints[_LAST_ANGLES, joint] = joints[_ANGLES, joint]
        joints[_LAST_RATES, joint] = joints[_RATES, joint]
        joints[_RATES, joint] = joints[_COMMANDS, joint]
        joints[_ANGLES, joint] += joints[_RATES, joint] * cycle_s
        for row in range(_COMMANDS, len(joints) - 1):
            joints[row, joint] = joints[row + 1, joint]


@entry_kernel
def _report(pinned: Pinned[tuple[Array, ...]], share: float) -> None:
    """Fill in the sample at a share of the cycle. At its end, the new command sets off."""
    joints, command, positions, velocities, sent = pinned.value
    for joint in range(joints.shape[1]):
        angle, rate = joints[_LAST_ANGLES, joint], joints[_LAST_RATES, joint]
        positions[joint] = angle + share * (joints[_ANGLES, joint] - angle)
        velocities[joint] = rate + share * (joints[_RATES, joint] - rate)
        if share == 1.0:
            joints[-1, joint] = command[0, joint]
            sent[joint] = command[0, joint]
