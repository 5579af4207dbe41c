"""Episodes against real servers on 127.0.0.1. `.ci/local-model` fetches them and runs this."""

import contextlib
import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

import rtsim
from benchmarks.stand_ins.model_server import offline_environment
from benchmarks.tabletop import SUITE
from rtsim.options.brackets import split_settings
from tests.planners.models.command import bench

HOME = os.environ.get("RTSIM_LOCAL_MODEL")
MODEL, TEXT_MODEL = "SmolVLM-256M-Instruct", "SmolLM2-135M-Instruct"
START_S = 300
ON_CPU = ("--device=cpu", "--dtype=float32")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not HOME, reason="needs a local model; run .ci/local-model"),
]


def is_up(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextlib.contextmanager
def serving(command, log):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            cwd=HOME,
            # PyTorch's threads spin while they wait for a core that the loop is using.
            env=offline_environment() | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + START_S
        while not is_up(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.terminate()  # so that it ends the process that holds the model
        process.wait(60)


@pytest.fixture
def model_url(tmp_path):
    # Its own bfloat16 is emulated on most CPUs, which is many times slower.
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, *ON_CPU]
    with serving(command, tmp_path / "server.log") as url:
        yield url


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    """Names the model that llama.cpp serves, with some settings."""
    from tests.planners.models.gguf_file import write_gguf

    folder = tmp_path_factory.mktemp("llama")
    file = write_gguf(Path(HOME) / TEXT_MODEL, folder / f"{TEXT_MODEL}.gguf")
    command = [Path(HOME) / "llama.cpp/bin/llama-server", "--model", file, "--offline"]
    command += ["--alias", TEXT_MODEL, "--ctx-size", "1024", "--parallel", "1", "--threads", "1"]
    # Like its weights, its cache is float32, which needs no converting.
    command += ["--cache-type-k", "f32", "--cache-type-v", "f32"]
    with serving(command, folder / "server.log") as url:
        yield lambda settings: f"openai:{TEXT_MODEL}[base_url={url},{settings}]"


def in_words(folder, *options, decisions=2):
    return bench(folder, "--clock", "virtual", "--observe", "text", *options, decisions=decisions)


def test_llama_cpp_holds_a_model_to_each_schema(tmp_path, llama):
    menu, world, free = (
        llama(f"schema={schema},seed=1,max_tokens=48") for schema in ("menu", "true", "false")
    )
    ran = in_words(tmp_path, "--planner", f"{menu},{world},{free}")
    assert ran.status == 0, ran.output
    assert ran.of(menu)["status"].to_list() == ["ok"] * 2
    for row in ran.of(world).iter_rows(named=True):
        named = json.loads(row["reply"])["action"]
        assert named in SUITE.actions
        assert (row["status"] == "ok") == (f"\n- {named}:" in row["prompt"])
    assert "invalid" in ran.of(free)["status"], "it is not the schema that keeps it in line"
    assert ran.decisions["input_tokens"].min() > 300 and ran.decisions["cached_tokens"].max() > 50


def test_llama_cpp_gives_a_gates_verdicts(tmp_path, llama):
    ran = in_words(tmp_path, "--planner", "greedy", "--gate", "model:" + llama("seed=1"))
    assert ran.status == 0, ran.output
    calls = rtsim.load_run(ran.folder).gates
    assert [json.loads(reply)["verdict"] for reply in calls["reply"]] == calls["verdict"].to_list()
    assert len(calls) == 2


def test_a_prompt_that_llama_cpp_cannot_hold_stops_the_run(tmp_path, llama):
    (long := tmp_path / "long.txt").write_text("Take care. " * 600 + "$choices")
    ran = in_words(tmp_path, "--planner", llama(f"prompt={long}"))
    assert ran.status != 0 and "context size" in ran.output


def test_our_likelihoods_are_llama_cpps(llama):
    """The same weights, in another program: the mean log probability of its own greedy reply."""
    import openai

    from planners.local.loading import choose_device, load_model
    from planners.local.prompted_model import PromptedModel

    question = "The kettle is hot. What should the robot do next?"
    url = split_settings(llama(""))[1]["base_url"]
    with openai.OpenAI(base_url=url, api_key="none") as client:
        (said,) = client.chat.completions.create(
            model=TEXT_MODEL,
            messages=[{"role": "user", "content": question}],
            temperature=0,
            max_tokens=10,
            logprobs=True,
            top_logprobs=1,
        ).choices
    theirs = statistics.fmean(token.logprob for token in said.logprobs.content)
    loaded = load_model(str(Path(HOME) / TEXT_MODEL), choose_device("cpu"), False, "float32")
    (ours, other), _ = PromptedModel(*loaded).likelihoods([question], [said.message.content, "No."])
    assert ours == pytest.approx(theirs, abs=0.02) and other < ours - 0.5


def test_a_model_behind_transformers_serve_is_shown_pictures(tmp_path, model_url, server):
    planner = f"openai:{MODEL}[base_url={model_url},max_tokens=16]"
    ran = bench(tmp_path, "--mode", "realtime", "--planner", planner)
    assert ran.status == 0, ran.output
    assert ran.episodes["outcome"].to_list() == ["out-of-decisions"]
    assert len(ran.decisions) == 2
    for row in ran.decisions.iter_rows(named=True):
        print({name: row[name] for name in ("planner_s", "status", "detail", "model", "reply")})
        # A model this small plans badly. What is tested is the path, not the score.
        assert row["status"] in ("ok", "invalid")
        assert MODEL in row["model"]
        assert row["reply"] and row["images"]
        assert row["input_tokens"] > 100 and 0 < row["output_tokens"] <= 16
        assert row["cost_usd"] is None
    assert not server.calls
