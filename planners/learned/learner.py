"""One step of behaviour cloning, or of conservative Q-learning. Only this file needs PyTorch.

The RL is CQL (Kumar, Zhou, Tucker and Levine, 2020) over double Q-learning, with each step's
discount raised to the seconds that it took.
"""

import math
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from planners.learned.features import CHOICE, SCENE
from planners.learned.policy import Weights, score, shapes
from planners.learned.settings import TrainingSettings
from planners.learned.transitions import Transitions
from rtsim.seeding import stream

VALUE_UNIT = 10.0
"""The reward that is worth one unit of the network's output while it trains."""

_FOLLOWING = 0.02
"""How far the target network moves towards the trained one at each step."""
_FREE, _FREE_PACE = ("out_direct", "out_bias"), 4
_MOMENTS = ("exp_avg", "exp_avg_sq", "step")


class Learner:
    """A policy in training. A step's number fixes its batch and rate, so `state` resumes it."""

    def __init__(self, data: Transitions, settings: TrainingSettings) -> None:
        self._data, self._settings = data, settings
        self.steps = settings.steps_for(len(data.usable))
        self._features, self._offered = map(torch.from_numpy, (data.features, data.offered))
        self._weights = {
            name: torch.tensor(_initial(name, shape, settings.seed), requires_grad=True)
            for name, shape in shapes(data.offered.shape[1]).items()
        }
        # A feature that the data never show would keep its random weights, and add noise in use.
        shown = data.features[:, len(SCENE) :].any(axis=0).reshape(-1, len(CHOICE)).any(axis=0)
        self._weights["choice"].data[torch.from_numpy(~shown)] = 0.0
        self._target = {name: array.detach().clone() for name, array in self._weights.items()}
        # The direct, linear part is left free, so that what is rare but plain, such as the cost of
        # a red light, is not decayed away with the noise.
        free = [self._weights[name] for name in _FREE]
        held = [array for name, array in self._weights.items() if name not in _FREE]
        groups: list[dict[str, Any]] = [{"params": held}, {"params": free, "weight_decay": 0.0}]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=settings.decay, fused=True)

    def step(self, number: int) -> float:
        """Take one step, and return its batch's loss."""
        data, settings = self._data, self._settings
        rows = stream(settings.seed, "batch", number).choice(data.usable, settings.batch)
        actions = torch.from_numpy(data.actions[rows])
        if settings.method == "bc":
            loss = functional.cross_entropy(self._scores(rows), actions)
        else:
            taken = score(self._weights, self._features[rows], actions)
            # This term scores every action, which costs many times more, so it gets fewer rows.
            few = -(-len(rows) // 8)
            values = VALUE_UNIT * self._scores(rows[:few])
            doubt = functional.cross_entropy(values, actions[:few]) / VALUE_UNIT
            loss = functional.mse_loss(taken, self._targets(rows)) + settings.conservatism * doubt
        rate = settings.learning_rate * (1 + math.cos(math.pi * number / self.steps)) / 2
        for group, pace in zip(self._optimiser.param_groups, (1, _FREE_PACE), strict=True):
            group["lr"] = pace * rate
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self._optimiser.step()
        for name, array in self._target.items():
            array.lerp_(self._weights[name].detach(), _FOLLOWING)
        return loss.item()

    def weights(self) -> Weights:
        """The policy's weights. After RL they give values in the reward's own units."""
        unit = VALUE_UNIT if self._settings.method == "rl" else 1.0
        return {
            name: array.detach().numpy() * np.float32(unit if name.startswith("out") else 1)
            for name, array in self._weights.items()
        }

    def state(self) -> Weights:
        arrays = {}
        for name, array in self._weights.items():
            moments = {moment: self._optimiser.state[array][moment] for moment in _MOMENTS}
            for part, value in {"weights": array, "target": self._target[name], **moments}.items():
                arrays[f"{part}.{name}"] = value.detach().numpy().copy()
        return arrays

    def restore(self, state: Weights) -> None:
        for name, array in self._weights.items():
            array.data = torch.tensor(state[f"weights.{name}"])
            self._target[name] = torch.tensor(state[f"target.{name}"])
            self._optimiser.state[array] = {m: torch.tensor(state[f"{m}.{name}"]) for m in _MOMENTS}

    def _scores(self, rows: np.ndarray) -> torch.Tensor:
        scores = score(self._weights, self._features[rows])
        return scores.masked_fill(~self._offered[rows], -math.inf)

    @torch.no_grad()
    def _targets(self, rows: np.ndarray) -> torch.Tensor:
        data = self._data
        following = np.where(data.discounts[rows] > 0, rows + 1, rows)
        best = self._scores(following).argmax(1)
        values = score(self._target, self._features[following], best)
        rewards, discounts = map(torch.from_numpy, (data.rewards[rows], data.discounts[rows]))
        return rewards / VALUE_UNIT + discounts * values


def _initial(name: str, shape: tuple[int, ...], seed: int) -> np.ndarray:
    spread = 0.1 if name in ("scene", "choice", "hidden", "out") else 0.0
    return stream(seed, "initial", name).normal(0.0, spread, shape).astype(np.float32)
