"""Proxies, and the secrets in a provider's or a proxy's address. All are made up."""

import base64
import gzip
import json
import os
import re
from urllib.parse import parse_qs, quote, urlsplit

import polars as pl
import pytest

from benchmarks.stand_ins.model_server import ModelServer, Received, Say, Send
from planners.models.providers import Endpoint
from rtsim.answer import OutageError
from rtsim.errors import InputError
from tests.planners.models.command import bench
from tests.planners.models.observations import ask, observation, ready

PASSWORD, TOKEN = "hush/pass w0rd", "hush+token=9"
LOGIN = f"me:{quote(PASSWORD, safe='')}"
SECRET = re.compile(rb"hush|w0rd|" + base64.b64encode(f"me:{PASSWORD}".encode())[:12])
VARIABLES = {
    "luna": "OPENAI_BASE_URL",
    "sonnet": "ANTHROPIC_BASE_URL",
    "gemini": "OPENROUTER_BASE_URL",
}


def echo(request):
    """All that a server could say back: the request as it came, and decoded."""
    logins = [value[6:] for value in request.headers.values() if value.startswith("Basic ")]
    decoded = [base64.b64decode(login).decode() for login in logins]
    said = f"{logins} {decoded} {parse_qs(urlsplit(request.path).query)} {request.path}"
    assert SECRET.search(said.encode())
    return said


def echoing(server, *turns):
    """Have the server answer with each of `turns`, which is given the echo."""
    turns, answer = list(turns), server.answer

    def echoed(request):
        if not request.is_first:
            server.script = [turns.pop(0)(echo(request))]
        path = urlsplit(request.path).path
        return answer(Received(path, request.headers, request.body, request.port))

    server.answer = echoed


TURNS = [
    Say,
    lambda said: Say(json.dumps({"action": said})),
    lambda said: Send(400, {"error": {"message": said}}),
    lambda said: Send(500, {"error": {"echo": said}}),
    lambda said: Send(200, f"<html>{quote(said)}</html>"),
    lambda said: Say(model=said),
    lambda said: Send(502, {"error": {"message": "No.", "metadata": {"raw": said}}}),
]


def with_secrets(server, monkeypatch, name):
    path = "" if name == "sonnet" else "/v1"
    url = f"http://{LOGIN}@127.0.0.1:{server.server_port}{path}?key={quote(TOKEN)}"
    monkeypatch.setenv(VARIABLES[name], url)


async def everything_kept(planner):
    try:
        return repr(await planner.plan(observation()))
    except OutageError as error:
        return repr(error.outage)


@pytest.mark.parametrize("name", VARIABLES)
async def test_an_addresss_secrets_are_sent_and_never_kept(server, monkeypatch, name):
    with_secrets(server, monkeypatch, name)
    echoing(server, *TURNS)
    planner = await ready(name)
    path, _, query = server.free_calls[0].path.partition("?")
    assert path.startswith("/v1/") and parse_qs(query) == {"key": [TOKEN]}
    for _ in TURNS:
        kept = await everything_kept(planner)
        assert "[key]" in kept and not SECRET.search(kept.encode()), kept


async def test_a_password_that_is_a_choices_name_does_not_change_the_answer(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://me:wait@127.0.0.1:{server.server_port}/v1")
    assert (await ask("luna")).action == "wait-1s"


@pytest.mark.parametrize("password", ["123/hush", "hush/1", "a@hush#1", "hush word"])
async def test_a_password_that_is_not_encoded_is_refused_unseen(monkeypatch, password):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://me:{password}@127.0.0.1:9/v1")
    with pytest.raises(InputError, match="OPENAI_BASE_URL") as refusal:
        await ready("luna")
    assert "hush" not in str(refusal.value)


@pytest.fixture
def proxy(server):
    own = dict(os.environ)
    with ModelServer().serving() as stand_in:
        os.environ.update(own, http_proxy=f"http://{LOGIN}@127.0.0.1:{stand_in.server_port}")
        yield stand_in


@pytest.mark.parametrize("name", VARIABLES)
async def test_a_server_on_this_machine_is_reached_past_any_proxy(server, proxy, name):
    assert (await ask(name)).action == "wait-1s"
    assert len(server.calls) == 1 and not proxy.free_calls


def test_which_servers_are_on_this_machine():
    def is_local(host):
        return Endpoint(f"http://{host}:1/v1", None, None, None, "").is_local

    assert all(map(is_local, ["LocalHost", "a.localhost", "127.0.0.2", "[::1]", "0.0.0.0"]))
    assert not any(map(is_local, ["localhost.example", "notlocalhost", "192.0.2.1"]))


@pytest.mark.parametrize("name", VARIABLES)
async def test_a_proxys_failure_names_it_and_not_its_password(server, proxy, monkeypatch, name):
    monkeypatch.setattr(Endpoint, "is_local", False)
    echoing(proxy, lambda said: Send(502, said))
    kept = await everything_kept(await ready(name))
    assert "(or the proxy in http_proxy) answered 502" in kept
    assert not SECRET.search(kept.encode()) and not server.calls


@pytest.mark.parametrize("address", ["http://me:hush/1@127.0.0.1:9", "odd://hush@127.0.0.1:9"])
async def test_a_proxy_that_cannot_be_used_is_refused_unseen(monkeypatch, address):
    monkeypatch.setattr(Endpoint, "is_local", False)
    monkeypatch.setenv("HTTP_PROXY", address)
    with pytest.raises(InputError, match="HTTP_PROXY cannot be used") as refusal:
        await ready("luna")
    assert "hush" not in str(refusal.value)


def contents(file):
    """A file's bytes, and all that is packed inside them."""
    yield (data := file.read_bytes())
    if file.suffix == ".parquet":
        yield pl.read_parquet(file).write_json().encode()
    if file.suffix == ".html":
        for packed in re.findall(rb"[A-Za-z0-9+/]{100,}={0,2}", data):
            inner = base64.b64decode(packed[: len(packed) // 4 * 4])
            yield gzip.decompress(inner) if inner.startswith(b"\x1f\x8b") else inner


@pytest.mark.slow
def test_no_secret_reaches_the_terminal_the_run_or_its_page(tmp_path, server, monkeypatch):
    with_secrets(server, monkeypatch, "luna")
    echoing(server, *TURNS[:3])
    options = ("--planner", "luna", "--seeds", "0-1", "--clock", "virtual", "--observe", "text")
    ran = bench(tmp_path, *options, "--debug", report=True, apart=True)
    assert ran.status == 1 and "[key]" in ran.output
    assert not SECRET.search(ran.output.encode())
    assert ran.decisions["reply"].str.contains("[key]", literal=True).any()
    files = [file for file in ran.folder.rglob("*") if file.is_file()]
    assert {".html", ".json", ".msgpack", ".parquet"} <= {file.suffix for file in files}
    (page,) = (file for file in files if file.suffix == ".html")
    assert any(b"[key]" in data for data in contents(page))
    assert not [file for file in files if any(map(SECRET.search, contents(file)))]
