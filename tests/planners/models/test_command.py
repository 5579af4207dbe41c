"""Model planners through the real command and the real SDKs, against the stand-in server."""

import base64
import io
import json
import re

import PIL.Image
import polars as pl
import pytest

import rtsim
from benchmarks.stand_ins.model_server import KEYS, Say, Send
from planners.models.planner import OFFLINE_COMMAND
from tests.planners.models.command import bench, need_gl

pytestmark = pytest.mark.slow

QUICK = ("--clock", "virtual", "--observe", "text")
ECHO = {"error": {"message": f"Bad key: {KEYS['OPENAI_API_KEY']}"}}
AT_ONCE = {"Retry-After": "0"}


def pictures(call):
    found = re.findall(r'/9j/[^"]+', json.dumps(call.body))
    return [PIL.Image.open(io.BytesIO(base64.b64decode(text))) for text in found]


@pytest.mark.usefixtures("unrendered")
def test_each_api_completes_an_episode_on_the_wall_clock_while_the_world_moves(tmp_path, server):
    need_gl()
    planners = {
        "luna": ("/v1/responses", "gpt-6-luna"),
        "sonnet": ("/v1/messages", "claude-sonnet-5"),
        "gemini": ("/v1/chat/completions", "google/gemini-3.8-flash"),
        "luna[api=decisions]": ("/v1/decisions", "gpt-6-luna"),
    }
    server.delay_s = 0.2
    server.script = [Say(), Say('{"action": "wait-250ms"}')] * len(planners)
    ran = bench(tmp_path, "--mode", "realtime", "--planner", ",".join(planners), report=True)
    assert ran.status == 0, ran.output
    assert ran.episodes["clock", "outcome"].rows() == [("wall", "out-of-decisions")] * 4
    for planner, (path, model) in planners.items():
        rows = ran.of(planner)
        assert rows["status", "action"].rows() == [("ok", "wait-1s"), ("ok", "wait-250ms")]
        assert set(rows["model", "input_tokens", "output_tokens"].rows()) == {(model, 1200, 40)}
        assert rows["planner_s"].min() >= server.delay_s
        assert (rows["applied_s"] - rows["observed_s"]).min() >= server.delay_s
        first, second = (pictures(call) for call in server.calls if call.path == path)
        assert [picture.size for picture in first] == [(640, 480)]
        assert second[0].size == (320, 240)
        assert second[-1].tobytes() != first[0].tobytes()
        assert rows["images"].list.len().to_list() == [len(first), len(second)]
    assert ran.of("luna")["cost_usd"].to_list() == pytest.approx([0.00014] * 2)
    assert ran.of("sonnet")["cost_usd"].null_count() == 2


def test_bad_replies_are_the_models_and_outages_are_waited_out_for_free(tmp_path, server):
    fenced = 'Not {"action": "wait-1s"}, but:\n```json\n{"action": "wait-250ms"}\n```'
    server.script = [
        Say(fenced),
        Say(f"I will not. {KEYS['OPENAI_API_KEY']}", "refused"),
        Say('{"action": "wai', "cut"),
        Say(""),
        *(Send(429, ECHO, AT_ONCE), Send(500, ECHO, AT_ONCE), Say()),
        *("drop", Say()),
        "hang",
    ]
    planner = "luna[deadline=3s]"
    ran = bench(tmp_path, *QUICK, "--planner", planner, "--latency", "1s", decisions=8, apart=True)
    assert ran.status == 0, ran.output
    rows = ran.decisions
    assert rows["status", "action", "outages"].rows()[:8] == [
        ("ok", "wait-250ms", 0),
        *[("invalid", "wait-1s", 0)] * 3,
        ("ok", "wait-1s", 2),
        ("ok", "wait-1s", 1),
        ("timeout", None, 0),
        ("ok", "wait-1s", 0),
    ]
    for detail, word in zip(rows["detail"][1:4], ("refused", "cut short", "empty"), strict=True):
        assert word in detail
    assert rows["cost_usd"][:6].to_list() == pytest.approx([0.00014] * 6)
    assert rows["planner_s"][4:6].to_list() == [1.0, 1.0]
    assert len(server.calls) == len(rows) + 3


def test_on_the_wall_clock_an_outage_breaks_its_episode_and_resume_reruns_it(tmp_path, server):
    quick = Say('{"action": "wait-250ms"}')
    server.script = [Send(429, ECHO, AT_ONCE), Send(500, ECHO, AT_ONCE), quick, "drop"]
    options = ("--planner", "luna", "--observe", "text", "--seeds", "0-3")
    ran = bench(tmp_path, *options, decisions=1)
    assert ran.status == 1, ran.output
    assert ran.decisions["status"].to_list() == ["outage", "outage", "ok", "outage"]
    errors = ran.episodes.sort("seed").filter(pl.col("outcome") == "error")["error"]
    for error, word in zip(errors, ("429", "500", "dropped"), strict=True):
        assert word in error

    server.script = [quick] * 3
    ran = bench(tmp_path, *options, "--resume", decisions=1)
    assert ran.status == 0, ran.output
    assert ran.episodes["outcome"].to_list() == ["out-of-decisions"] * 4
    assert len(server.calls) == 7


@pytest.mark.parametrize("paid_calls", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_refused_key_stops_the_run(tmp_path, server, paid_calls):
    if paid_calls:
        server.script = [Send(401, ECHO)]
    else:
        server.free_reply = Send(401, ECHO)
    ran = bench(tmp_path, *QUICK, "--planner", "luna", "--seeds", "0-5")
    assert ran.status == 1
    assert "refused the key in OPENAI_API_KEY" in ran.output
    assert (len(server.free_calls), len(server.calls)) == (1, paid_calls)


def test_with_no_key_nothing_runs(tmp_path, server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    ran = bench(tmp_path, "--mode", "realtime", "--planner", "luna")
    assert ran.status == 2
    assert "OPENAI_API_KEY" in ran.output and OFFLINE_COMMAND in ran.output
    assert not (ran.folder.exists() or server.calls or server.free_calls)


def test_a_run_has_its_schema_compiled_untimed_and_records_each_host_and_bill(tmp_path, server):
    server.compile_s = 2.0
    server.first_reply = Say(usage={"cost": 0.001})
    usage = {"cost": 0.01, "prompt_tokens_details": {"cached_tokens": 7, "cache_write_tokens": 9}}
    server.script = [
        Say(json.dumps({"action": action}), usage=usage, more={"provider": host})
        for action, host in [("Go-1-Quick", "One"), ("wait-250ms", "Other")] * 2
    ]
    planner = "gemini[temperature=0.5,seed=1,host=one]"
    ran = bench(tmp_path, *QUICK, "--planner", planner, "--seeds", "0-1")
    assert ran.status == 0, ran.output
    rows = ran.decisions
    assert rows["action", "host"].rows() == [("go-1-quick", "One"), ("wait-250ms", "Other")] * 2
    assert set(rows["cached_tokens", "cache_write_tokens"].rows()) == {(7, 9)}
    assert rows["response_s"].max() < server.compile_s
    assert len(server.first_calls) == len(server.schemas) == 2
    assert rtsim.load_run(ran.folder).info["cost_usd"] == pytest.approx(0.042)


def test_a_cut_prompt_stops_the_run_and_is_not_scored(tmp_path, server):
    planner = f"openai:local[base_url={server.url}/v1,context=1024,schema=menu]"
    ran = bench(tmp_path, *QUICK, "--planner", planner, "--seeds", "0-3")
    assert ran.status == 1 and "cut the prompt" in ran.output
    assert ran.decisions["status", "action"].rows() == [("outage", None)]
    assert len(server.calls) == 1


def test_static_and_real_time_send_the_same_request(tmp_path, server):
    options = ("--planner", "luna", "--mode", "static,realtime", "--latency", "3s")
    ran = bench(tmp_path, *QUICK, *options, "--effort", "none")
    assert ran.status == 0, ran.output
    assert ran.decisions["mode"].to_list() == ["static"] * 2 + ["realtime"] * 2
    static, static_later, realtime, realtime_later = (call.body for call in server.calls)
    assert static == realtime
    assert static["reasoning"] == {"effort": "none"}
    assert static_later != realtime_later, "the worker should have moved on meanwhile"
    prompts = ran.decisions["prompt"].str.replace(r"- worker: .*", "")
    assert prompts[1] == prompts[3]
