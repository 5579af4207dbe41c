"""LoRA on a tiny model. All of it is slow, since importing transformers takes seconds."""

import json
import math
import shutil

import numpy as np
import polars as pl
import pytest
import safetensors.numpy

import rtsim
from planners.learned.dataset import read_datasets, write_dataset
from planners.learned.vlm.examples import Examples
from planners.learned.vlm.manifest import CHECKPOINT, MANIFEST, WEIGHTS, read_manifest
from planners.learned.vlm.planner import AdapterPlanner
from planners.learned.vlm.tuning import tune
from rtsim.errors import InputError, RtsimError
from rtsim.options.plugin import parse_peer, with_defaults
from rtsim.sensing import EpisodeInfo
from tests.planners.learned.vlm.rig import collect, load_plainly, plain_probability, write_walk
from tests.planners.learned.vlm.tiny import make_tiny
from tests.planners.models.observations import choice, observation

pytestmark = pytest.mark.slow

# Only on a CPU are scores exact and weights repeatable. test_cuda.py holds a GPU to a CPU.
QUICK = {"observe": "image", "batch": 2, "rank": 4, "learning_rate": 5e-3, "device": "cpu"}


@pytest.fixture(scope="module")
def adapter(tmp_path_factory, tiny, shown):
    out = tmp_path_factory.mktemp("adapter")
    tune([shown], out, base=str(tiny), steps=4, **QUICK)
    return out


def odds(planner, seen):
    planner.reset(EpisodeInfo("street", "walk", "hard", 0, "text"))
    return json.loads(planner.plan(seen).exchange.reply)["probabilities"]


def test_scores_are_those_of_reading_each_reply_whole(tiny, shown):
    from planners.learned.vlm.base_model import load_base
    from planners.learned.vlm.scorer import Scorer

    parts, offered, _ = Examples([shown], "both")[1]
    scorer, plain = Scorer(*load_base(str(tiny), "cpu")), load_plainly(tiny)
    scores = scorer.scores(parts, offered).log_probabilities
    assert sum(map(math.exp, scores.values())) == pytest.approx(1)
    for action in offered:
        taught = scorer.log_probability(parts, offered, action).item()
        assert scores[action] == pytest.approx(taught, abs=1e-4)
    for action in ("move-2m", "move-2m-left", "turn-right-60"):
        wanted = math.log(plain_probability(*plain, parts, offered, action))
        assert scores[action] == pytest.approx(wanted, abs=1e-4)
    swapped = scorer.scores([*parts[:-2], parts[1], parts[-1]], offered).log_probabilities
    assert swapped != pytest.approx(scores, abs=1e-4), "it does not look at the pictures"
    assert scorer.scores(parts, ["wait-1s"]).log_probabilities == {"wait-1s": 0}


def test_the_defaults_are_the_papers(tmp_path, tiny, walk):
    data = collect(tmp_path / "data.parquet", scenario=walk, images=False)
    reports = []
    made = tune([data], tmp_path / "out", base=str(tiny), report=lambda *r: reports.append(r))
    assert (made.recipe.batch, made.recipe.learning_rate) == (16, 1e-4)
    assert reports == [(step, 3, loss) for step, loss in enumerate(made.losses, 1)]
    assert made == read_manifest(tmp_path / "out") and made.steps == 3
    names = {file.name for file in (tmp_path / "out").iterdir()}
    assert names == {MANIFEST, WEIGHTS, CHECKPOINT, "adapter_config.json"}


def test_a_tuning_cut_short_resumes_to_the_same_weights(tmp_path, tiny, shown, adapter):
    def interrupt(done, total, loss):
        if done == 2:
            raise KeyboardInterrupt

    settings = dict(base=str(tiny), steps=4, **QUICK)
    with pytest.raises(KeyboardInterrupt):
        tune([shown], tmp_path, report=interrupt, **settings)
    with pytest.raises(InputError, match="has not finished"):
        AdapterPlanner(tmp_path)
    with pytest.raises(InputError, match="add --resume"):
        tune([shown], tmp_path, **settings)
    with pytest.raises(InputError, match="began with --seed 0, not 1"):
        tune([shown], tmp_path, resume=True, seed=1, **settings)
    with pytest.raises(InputError, match="other datasets"):
        tune([shown, shown], tmp_path, resume=True, **settings)
    done = []
    unsaved = {"base": str(tiny), "device": "cpu"}
    tune([shown], tmp_path, resume=True, report=lambda step, *_: done.append(step), **unsaved)
    assert done[0] > 1
    for name in (WEIGHTS, MANIFEST):
        assert (tmp_path / name).read_bytes() == (adapter / name).read_bytes()
    with pytest.raises(InputError, match="has had 4 steps"):
        tune([shown], tmp_path, resume=True, **settings | {"steps": 3})
    other = tune([shown], tmp_path / "other", seed=1, **settings | {"steps": 1})
    assert other.losses[0] != read_manifest(adapter).losses[0]


def test_a_steps_loss_is_its_batchs_mean_and_falls_at_the_default_rate(tmp_path, walk):
    tiny = make_tiny(tmp_path / "tiny", dropout=0.0)
    data, out = collect(tmp_path / "data.parquet", scenario=walk, images=False), tmp_path / "out"
    examples = Examples([data], None)

    def plain_loss(*adapter):
        plain = load_plainly(tiny, *adapter)
        return -np.mean([math.log(plain_probability(*plain, *examples[row])) for row in range(3)])

    losses = tune([data], out, base=str(tiny), device="cpu").losses
    after = plain_loss(out)
    assert losses[0] == pytest.approx(plain_loss(), abs=1e-4)
    assert losses[0] > losses[1] > losses[2] > after
    more = tune([data], out, base=str(tiny), epochs=4, resume=True, device="cpu")
    assert more.losses == (*losses, pytest.approx(after, abs=1e-4))


def test_rl_prefers_the_better_of_two_actions_that_cloning_takes_alike(tmp_path):
    tiny = make_tiny(tmp_path / "tiny", dropout=0.0)  # which is several times quicker
    data = collect(
        tmp_path / "data.parquet",
        scenario=write_walk(tmp_path, decisions=1),
        planner="greedy,idle",
        images=False,
    )
    # As if each had been the last decision, so that its worth is its own reward: 3.5 and -0.4.
    both = read_datasets([data], ["prompt_text"])
    write_dataset(data, both.table.with_columns(outcome=pl.lit("success")), both.parts[0])
    examples = Examples([data], None)
    assert [examples[0].action, examples[1].action] == ["move-4m", "wait-1s"]
    shares = {}
    for method, more in (("bc", {}), ("rl", {"critic_steps": 300})):
        out = tmp_path / method
        tune([data], out, base=str(tiny), method=method, steps=25, learning_rate=5e-3, **more)
        plain = load_plainly(tiny, out)
        shares[method] = [plain_probability(*plain, *examples[row]) for row in (0, 1)]
    assert shares["bc"] == pytest.approx([0.5, 0.5], abs=0.15)
    better, worse = safetensors.numpy.load_file(out / CHECKPOINT)["weights"]
    # The critic is conservative, which draws two actions that were taken alike somewhat together.
    assert 1 < math.log(better / worse) < 3.9 / 2
    assert examples.weights(np.array([0, -2 * math.log(3)])) == pytest.approx([1.5, 0.5])
    assert shares["rl"][0] > 0.7 and shares["rl"][1] < 0.25


def test_it_plays_an_episode_with_the_scores_that_it_was_left_with(tmp_path, tiny, walk, adapter):
    from planners.models.prompt import from_transcript

    options = {"scenario": walk, "latency": "3s", "clock": "virtual", "jobs": 1, "out": tmp_path}
    run = rtsim.bench(planner=f"learned:{adapter}[device=cpu]", **options)
    assert run.episodes.select("outcome", "observe").rows() == [("out-of-decisions", "image")]
    assert run.decisions["status"].to_list() == ["ok"] * 3
    tuned, base = load_plainly(tiny, adapter), load_plainly(tiny)
    call = run.decisions.filter(pl.col("decision") == 1).row(0, named=True)
    parts = from_transcript(call["prompt"], [(tmp_path / p).read_bytes() for p in call["images"]])
    shares = json.loads(call["reply"])["probabilities"]
    assert call["action"] == max(shares, key=shares.get)
    ours, untuned = (plain_probability(*m, parts, shares, "move-4m") for m in (tuned, base))
    assert shares["move-4m"] == pytest.approx(ours, rel=1e-3) and ours > 2 * untuned


def test_sampling_follows_the_scores_and_the_seed(adapter):
    seen = observation(choices={name: choice("") for name in ("move-1m", "move-2m", "move-4m")})
    planner = AdapterPlanner(adapter, sample=True)

    def draws(seed, count):
        planner.reset(EpisodeInfo("street", "walk", "hard", seed, "text"))
        return [planner.plan(seen).action for _ in range(count)]

    many = draws(0, 150)
    assert draws(0, 30) == many[:30] != draws(1, 30)
    for action, share in odds(planner, seen).items():
        assert many.count(action) / 150 == pytest.approx(share, abs=0.12)


def test_it_asks_for_a_call_before_the_first_tick(adapter):
    spec = parse_peer(f"learned:{adapter}", "planner")
    assert with_defaults(spec, AdapterPlanner(adapter).needs.defaults, "planner").warmup


@pytest.mark.parametrize("method", ["to", "forward"])
def test_a_full_gpu_is_one_message(tmp_path, monkeypatch, tiny, shown, adapter, method):
    import torch
    import transformers

    def overflow(*arguments, **options):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(transformers.Idefics3ForConditionalGeneration, method, overflow)
    with pytest.raises(RtsimError, match="ran out of memory"):
        tune([shown], tmp_path, base=str(tiny))
    with pytest.raises(RtsimError, match="ran out of memory"):
        odds(AdapterPlanner(adapter), observation())


def test_a_base_may_move_but_not_change(tmp_path, tiny, adapter):
    moved = shutil.copytree(tiny, tmp_path / "moved")
    wanted = odds(AdapterPlanner(adapter), observation())
    assert odds(AdapterPlanner(adapter, base=str(moved)), observation()) == wanted
    with pytest.raises(InputError, match="has other weights"):
        AdapterPlanner(adapter, base=str(make_tiny(tmp_path / "other", seed=1))).connect()


def test_an_adapter_that_learnt_from_an_earlier_prompt_says_so(tmp_path, adapter, capsys):
    AdapterPlanner(adapter).connect()
    assert "earlier prompt" not in capsys.readouterr().err
    file = shutil.copytree(adapter, tmp_path / "copy") / MANIFEST
    released = json.loads(file.read_text())
    example = released.pop("example_prompt")
    for earlier in ({}, {"example_prompt": example.replace("Its limits:", "")}):
        file.write_text(json.dumps(released | earlier))
        AdapterPlanner(file.parent).connect()
        assert "was tuned on an earlier prompt" in capsys.readouterr().err


def test_a_damaged_adapter_is_refused(tmp_path, adapter):
    folder = shutil.copytree(adapter, tmp_path / "copy")
    weights = safetensors.numpy.load_file(adapter / WEIGHTS)
    name = min(weights)
    for data, message in (
        ((adapter / WEIGHTS).read_bytes()[:-9], "could not read"),
        (safetensors.numpy.save({name: weights[name]}), "do not fit"),
        (safetensors.numpy.save(weights | {name: weights[name] * np.nan}), "NaN"),
    ):
        (folder / WEIGHTS).write_bytes(data)
        with pytest.raises(InputError, match=message):
            AdapterPlanner(folder).connect()
    for text, message in (("{", "damaged"), ('{"format": 2}', "another version")):
        (folder / MANIFEST).write_text(text)
        with pytest.raises(InputError, match=message):
            AdapterPlanner(folder)


def test_a_base_that_is_pickled_or_has_code_of_its_own_is_refused(tmp_path, tiny, shown):
    import torch

    pickled, coded = (shutil.copytree(tiny, tmp_path / name) for name in ("pickled", "coded"))
    (pickled / "model.safetensors").unlink()
    torch.save(load_plainly(tiny)[0].state_dict(), pickled / "pytorch_model.bin")
    (coded / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForImageTextToText": "own.Model"}
    (coded / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    for base in (pickled, coded):
        with pytest.raises(InputError, match="could not load the model"):
            tune([shown], tmp_path / "out", base=str(base))
    assert not (tmp_path / "ran").exists() and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"batch": 0}, "--batch cannot be 0"),
        ({"learning_rate": math.nan}, "--learning-rate cannot be nan"),
        ({"critic_steps": 9}, "cloning has no critic"),
        ({"epochs": 0}, "--epochs must be 1 or more"),
        ({"epochs": 1, "steps": 1}, "keep one"),
        ({"observe": "images"}, "did you mean 'image'"),
        ({"device": "abacus"}, "choose from cpu"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, tiny, shown, settings, message):
    with pytest.raises(InputError, match=message):
        tune([shown], tmp_path, base=str(tiny), **settings)


def test_a_prompt_too_long_and_a_folder_in_use_are_refused(tmp_path, shown):
    short = str(make_tiny(tmp_path / "short", context=100))
    with pytest.raises(InputError, match="holds other files"):
        tune([shown], tmp_path, base=short)
    with pytest.raises(InputError, match="the model takes 100"):
        tune([shown], tmp_path / "out", base=short)
