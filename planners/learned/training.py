"""`rtsim train` for the small policy: its folder, its checkpoints, and what it records."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from planners.learned import policy
from planners.learned.dataset import Dataset, read_datasets
from planners.learned.policy import Card, Policy
from planners.learned.settings import TrainingSettings
from planners.learned.transitions import Transitions, transitions
from rtsim.errors import InputError, RtsimError, flag, how_to_install
from rtsim.sensing import Array

if TYPE_CHECKING:
    from planners.learned.learner import Learner

CHECKPOINT = "checkpoint.safetensors"
CHECKPOINT_STEPS = 250

Report = Callable[[int, int, float], None]
"""Told the steps done, the steps in all, and the latest loss."""


class _Checkpoint(msgspec.Struct, frozen=True):
    card: Card
    steps: int


def train(
    datasets: Sequence[Path],
    out: Path,
    given: dict[str, Any],
    resume: bool = False,
    report: Report = lambda done, total, loss: None,
) -> Policy:
    """Train a policy into `out`. Resumed training supplies the settings that are not `given`."""
    state, earlier = _earlier(out, resume)
    settings = TrainingSettings(**(earlier.card.settings if earlier else {}) | given)
    dataset = read_datasets(datasets)
    data = transitions(dataset, settings)
    steps = settings.steps_for(len(data.usable))
    card = _card(dataset, data, replace(settings, steps=steps))
    if earlier:
        _refuse_changes(earlier.card, card, out)
    if earlier and earlier.steps == steps:
        return policy.load_policy(out)
    with _learner(data, settings) as learner, _writing(out):
        if earlier:
            learner.restore(state)
        for done in range(earlier.steps + 1 if earlier else 1, steps + 1):
            if not np.isfinite(loss := learner.step(done - 1)):
                raise RtsimError(f"the loss is {loss} at step {done}; try other settings or data")
            if done % CHECKPOINT_STEPS == 0 and done < steps:
                policy.write_arrays(out / CHECKPOINT, learner.state(), _Checkpoint(card, done))
            report(done, steps, loss)
        trained = Policy(card, learner.weights())
        policy.save_policy(out / policy.FILE, trained)
        (out / CHECKPOINT).unlink(missing_ok=True)
    return trained


def advantages(dataset: Dataset, seed: int, steps: int | None = None) -> Array:
    """How much less each row's action is worth than the best on offer. NaN if it has none."""
    # Tuning weighs an example by the exponential of this, so the penalties must be mild.
    settings = TrainingSettings(
        "rl", seed, steps, caution=0.6, lawfulness=3, failure=20, impatience=2
    )
    data = transitions(dataset, settings)
    with _learner(data, settings) as learner:
        for number in range(learner.steps):
            learner.step(number)
    parts = np.array_split(data.features, 1 + len(data.features) // 4096)
    values = np.concatenate([policy.score(learner.weights(), part) for part in parts])
    taken = values[np.arange(len(values)), data.actions]
    best = values.max(axis=1, where=data.offered, initial=-np.inf)
    return np.where(data.actions >= 0, taken - best, np.nan).astype(np.float64)


@contextlib.contextmanager
def _learner(data: Transitions, settings: TrainingSettings) -> Iterator["Learner"]:
    if find_spec("torch") is None:
        raise InputError(f"training needs an extra; {how_to_install('learn')}")
    import torch

    from planners.learned.learner import Learner

    # Sums depend on how they are split among threads, and a network this small gains little.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield Learner(data, settings)
    finally:
        torch.set_num_threads(threads)


@contextlib.contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        out.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise RtsimError(
            f"could not write to {out}: {error.strerror}; mend that, then go on with --resume"
        ) from None


def _earlier(out: Path, resume: bool) -> tuple[policy.Weights, _Checkpoint | None]:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; give --out a new folder")
    if resume and (out / policy.FILE).exists():
        card = policy.load_policy(out).card
        return {}, _Checkpoint(card, card.settings["steps"])
    if resume and (out / CHECKPOINT).exists():
        return policy.read_arrays(out / CHECKPOINT, _Checkpoint)
    if out.exists() and any(not file.name.startswith(".") for file in out.iterdir()):
        way = "" if resume else "add --resume to go on with its training, or "
        raise InputError(f"{out} is not empty; {way}give --out a new folder")
    return {}, None


def _card(dataset: Dataset, data: Transitions, settings: TrainingSettings) -> Card:
    digest = hashlib.sha256()
    for array in (data.features, data.offered, data.actions, data.rewards, data.discounts):
        digest.update(np.ascontiguousarray(array).data)
    counts = dataset.table["planner"].gather(data.usable).value_counts().sort("planner")
    return Card(
        rtsim=metadata.version("rtsim"),
        world=dataset.world,
        actions=dataset.actions,
        settings=asdict(settings),
        data=dict(counts.iter_rows()),
        data_hash=digest.hexdigest()[:16],
    )


def _refuse_changes(was: Card, now: Card, out: Path) -> None:
    changes = [
        f"{flag(name)} was {then} and is now {now.settings[name]}"
        for name, then in was.settings.items()
        if now.settings[name] != then
    ]
    changes += ["the data have changed"] * (was.data_hash != now.data_hash)
    if changes:
        raise InputError(f"cannot resume {out}: {changes[0]}. Use a new --out for another policy")
