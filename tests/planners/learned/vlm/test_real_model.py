"""A LoRA step on a real model, by the commands. `.ci/local-model` fetches it and runs this."""

import json
import math
import os
from pathlib import Path

import polars as pl
import pytest

import rtsim
from benchmarks.stand_ins.model_server import offline_environment
from planners.learned.dataset import read_datasets, write_dataset
from planners.learned.vlm.examples import Examples
from planners.learned.vlm.manifest import read_manifest
from planners.learned.vlm.prompt_columns import IMAGES, prompt_column
from tests.planners.learned.vlm.rig import load_plainly, plain_probability
from tests.rtsim.in_process import invoke
from tests.rtsim.rig import command

HOME = os.environ.get("RTSIM_LOCAL_MODEL")

# A first decision has one picture and a later one up to five, each of which takes seconds.
SCENARIO = """
world = "street"
map = "lane"
route = [[38, 26], [38, 4]]
decisions = 2

[crowd]
pedestrians = 4
irregular = 4
"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not HOME, reason="needs a local model; run .ci/local-model"),
]


@pytest.fixture
def offline(monkeypatch):
    for name in os.environ.keys() - offline_environment().keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def succeeds(done):
    assert done.returncode == 0, done.stderr


def test_the_loss_falls_and_the_adapter_plays(tmp_path, offline):
    base = str(Path(HOME).resolve() / "SmolVLM-256M-Instruct")
    data, adapter = tmp_path / "shown.parquet", tmp_path / "adapter"
    (scenario := tmp_path / "walk.toml").write_text(SCENARIO)
    common = "--scenario", scenario, "--latency=3s", "--jobs=1"
    succeeds(invoke("collect", *common, "--planner=greedy", "--images", "--prompts", "--out", data))
    # A step on an example takes many seconds, so it learns only from the first decision.
    first_only = pl.when(decision=0).then("action")
    both = read_datasets([data], [prompt_column("image"), IMAGES])
    write_dataset(data, both.table.with_columns(first_only), both.parts[0])
    options = "--method=bc", "--observe=image", "--device=cpu", "--epochs=1"
    succeeds(command("train", data, *options, "--base", base, "--out", adapter, timeout=1800))
    (loss,) = read_manifest(adapter).losses

    planner = f"--planner=learned:{adapter}[device=cpu,warmup=false]"
    out = tmp_path / "run"
    succeeds(invoke("bench", *common, planner, "--clock=virtual", "--no-report", "--out", out))
    run = rtsim.load_run(out)
    calls = run.decisions.sort("decision")
    assert run.episodes["outcome"].to_list() == ["out-of-decisions"]
    assert calls["status"].to_list() == ["ok"] * 2

    example, (model, processor) = Examples([data], "image")[0], load_plainly(base, adapter)
    tuned = plain_probability(model, processor, *example)
    with model.disable_adapter():
        untuned = plain_probability(model, processor, *example)
    played = json.loads(calls["reply"][0])["probabilities"][example.action]
    print(f"{loss=} {untuned=} {tuned=} {played=} {calls['input_tokens'].to_list()}")
    assert loss == pytest.approx(-math.log(untuned), rel=1e-3)
    assert played == pytest.approx(tuned, rel=1e-3) and played > 1.05 * untuned
