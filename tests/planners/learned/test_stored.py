"""A policy and a dataset of the first version of the features. Never remake them."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from planners.learned.dataset import read_datasets
from planners.learned.features import CHOICE, SCENE
from planners.learned.planner import Learned
from planners.learned.policy import load_policy
from planners.learned.training import train
from tests.rtsim.stepping.test_stepper import stepper_of

STORED = Path(__file__).parent / "features-1"
POLICY, DATASET = STORED / "policy.safetensors", STORED / "dataset.parquet"


def test_the_dataset_opens_whole():
    stored, opened = pl.read_parquet(DATASET), read_datasets([DATASET]).table
    assert opened.drop("features").equals(stored.select(opened.drop("features").columns))
    then, now = (t["features"].to_numpy()[:, len(SCENE) :] for t in (stored, opened))
    then, now = then.reshape(-1, 16, 52), now.reshape(-1, 16, len(CHOICE))
    assert np.array_equal(now[..., :52], then) and not now[..., 52:].any()


def test_the_policy_chooses_as_it_did_when_it_played_that_dataset():
    policy, table = load_policy(POLICY), read_datasets([DATASET]).table
    noisy = table["features"].to_numpy().copy()
    added = np.append(np.zeros(len(SCENE), bool), np.tile(np.arange(len(CHOICE)) >= 52, 16))
    noisy[:, added] = np.random.default_rng(0).normal(size=(len(noisy), added.sum()))
    chosen = [policy.card.actions[number] for number in policy.scores(noisy).argmax(axis=1)]
    assert chosen == table["action"].to_list()


def test_the_policy_still_finishes_a_route():
    stepper, planner = stepper_of("lane-1"), Learned(f"learned:{POLICY}")
    while not stepper.done:
        step = stepper.step(planner.plan(stepper.observation))
    assert step.outcome == "success"


@pytest.mark.slow
def test_a_policy_trained_on_the_dataset_ignores_the_features_that_it_lacks(tmp_path):
    weights = train([DATASET], tmp_path / "policy", {"steps": 20}).weights
    assert weights["choice"][:52].any() and not weights["choice"][52:].any()
    assert not weights["out_direct"][52:].any()
