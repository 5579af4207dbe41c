"""A dataset as the arrays that training draws from."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from planners.learned.dataset import Dataset
from planners.learned.features import CHOICE, SCENE
from planners.learned.settings import TrainingSettings
from rtsim.episode.inputs import CRASHES
from rtsim.errors import InputError
from rtsim.options.plugin import parse_remedies

_TRUNCATED = ("timeout", "out-of-decisions", *CRASHES)


@dataclass(frozen=True, eq=False)
class Transitions:
    """The arrays that training draws from, with a row for each of the dataset's."""

    features: NDArray[np.float32]
    offered: NDArray[np.bool_]
    actions: NDArray[np.int64]
    """The action's number, or -1 where none on offer was played."""
    rewards: NDArray[np.float32]
    discounts: NDArray[np.float32]
    """The discount of the next row's value. Zero where the episode ended."""
    usable: NDArray[np.int64]
    """The rows to learn from."""


def transitions(dataset: Dataset, settings: TrainingSettings) -> Transitions:
    """A dataset's transitions, with its rewards reweighted by the settings."""
    if settings.method == "rl":
        _refuse_overlaps(dataset)
    weights, outcome = dataset.parts[0].weights, pl.col("outcome")
    numbers = {name: number for number, name in enumerate(dataset.actions)}

    def worth(*terms: str) -> pl.Expr:
        return pl.sum_horizontal(pl.col(term) * weights[term] for term in terms)

    failed = ~outcome.is_in(["success", *_TRUNCATED]).fill_null(True)
    unanswered = failed & pl.col("action").is_null()
    fading = pl.when(outcome.is_null()).then(settings.discount ** pl.col("elapsed_s")).otherwise(0)
    # What happens while an answer is awaited is beyond that answer's power, so it is moved to the
    # row before, whose action chose where to stand. The best policy is the same, the noise is less,
    # and a failure that came before any action has one to fall on.
    waiting = settings.caution * worth("passive") - settings.failure * unanswered
    acting = settings.caution * worth("active") + settings.lawfulness * worth("violations")
    acting -= settings.failure * (failed & ~unanswered)
    later = fading * waiting.shift(-1, fill_value=0)
    reward = worth("progress_m", "goals", "elapsed_s") + acting + later
    discount = fading * ~unanswered.shift(-1, fill_value=False)
    action = pl.col("action").replace_strict(numbers, default=-1, return_dtype=pl.Int64)
    # An episode that was cut short has no next state, and yet its future was not worth nothing.
    cut_short = outcome.is_in(_TRUNCATED).fill_null(False) & (settings.method == "rl")
    table = dataset.table.select(
        "features",
        "offered",
        action=action.fill_null(-1),
        reward=reward.cast(pl.Float32),
        discount=discount.cast(pl.Float32),
        usable=(action.fill_null(-1) >= 0) & ~cut_short,
    )
    features, offered, actions, rewards, discounts, usable = (
        column.to_numpy(writable=True) for column in table
    )
    if not usable.any():
        raise InputError(
            "no decision in the data played a named choice; collect from another planner"
        )
    # Standing for ever in a safe place costs next to nothing, and a policy would find that out.
    column = len(SCENE) + actions.clip(min=0) * len(CHOICE) + CHOICE.index("dawdles")
    rewards -= settings.impatience * features[np.arange(len(features)), column]
    return Transitions(features, offered, actions, rewards, discounts, np.flatnonzero(usable))


def _refuse_overlaps(dataset: Dataset) -> None:
    """Refuse rows whose reward and next state are not those of their own action."""
    for planner in dataset.table["planner"].drop_nulls().unique(maintain_order=True):
        spec = parse_remedies(planner)
        if spec.lead_s != 0 or spec.meanwhile:
            raise InputError(
                f"the rows of {planner} overlap other actions, so rl would credit each with "
                "another's reward; use --method bc, or collect with no lead, handover or meanwhile"
            )
