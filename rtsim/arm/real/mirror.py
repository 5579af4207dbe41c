"""A real arm in a simulated scene.

The joints are the real arm's. A twin of it follows them in MuJoCo, and its fingers hold the scene's
props, which the real ones cannot feel.
"""

import hashlib
from typing import Any

import mujoco
import numpy as np

from rtsim.arm.model import ArmModel
from rtsim.arm.real.samples import Source
from rtsim.world import Pacer


class Mirror:
    """A `Drive` that is a pure function of its source's samples."""

    pacer: Pacer | None = None  # whoever holds the link paces the loop, and a replay is not paced

    def __init__(self, arm: ArmModel, model: Any, data: Any, source: Source) -> None:
        dof = self._dof = arm.dof
        self._model, self._data, self._source = model, data, source
        self._twin = data.qpos[: dof + 2], data.qvel[: dof + 2], data.ctrl[: 2 * dof + 2]
        self.positions, self.velocities = data.qpos[: dof + 2].copy(), np.zeros(dof + 2)
        self.setpoints = np.concatenate([self.positions, np.zeros(dof)])
        self.pushes = np.zeros(dof)
        self.sample, self.tick = source.first, 0
        self.seal = self.sample.tobytes()
        """A hash of every sample and setpoint so far, so that the digest misses none."""
        self.cycle = self._cycle

    def _cycle(self) -> None:
        dof, (qpos, qvel, ctrl) = self._dof, self._twin
        self.sample = sample = self._source.sample(self.tick)
        self.tick += 1
        sealed = self.seal + sample.tobytes() + self.setpoints.tobytes()
        self.seal = hashlib.blake2b(sealed, digest_size=16).digest()
        ctrl[:dof] = self.positions[:dof] = sample["positions"]
        ctrl[dof + 2 :] = self.velocities[:dof] = sample["velocities"]
        ctrl[dof : dof + 2] = self.setpoints[dof : dof + 2]
        mujoco.mj_step(self._model, self._data)
        self.positions[dof:], self.velocities[dof:] = qpos[dof:], qvel[dof:]
