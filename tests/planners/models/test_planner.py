import subprocess
import sys
from typing import get_args

import pytest

from benchmarks.stand_ins.model_server import Say
from planners.models.catalogue import CATALOGUE
from planners.models.clients.messages import MessagesClient
from planners.models.clients.responses import ResponsesClient
from planners.models.model_identity import same_model
from planners.models.planner import OFFLINE_COMMAND, ModelPlanner
from planners.models.providers import PROVIDERS
from rtsim import registry
from rtsim.errors import InputError
from tests.planners.models.observations import observation, ready

LOCAL = "http://127.0.0.1:8000/v1"


def test_every_name_is_registered_and_described():
    for role, names in (("planner", CATALOGUE), ("form", PROVIDERS)):
        for name in names:
            assert registry.load(role, name) is ModelPlanner
            assert "_API_KEY" in ModelPlanner.describe(name)


def test_making_a_planner_imports_no_sdk():
    code = (
        "import sys; from planners.models.planner import ModelPlanner as P; P('luna'); P('fable');"
        "print(*{'openai', 'anthropic', 'httpx2', 'numba'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_no_kernel_is_loaded_once_a_planner_has_connected():
    code = f"""
from planners.models.planner import ModelPlanner
from planners.models.scene_text import describe_scene
from rtsim.kernels import kernel_signatures
from tests.planners.models.observations import observation

ModelPlanner("openai:local", base_url="{LOCAL}").connect()
loaded, seen = kernel_signatures(), observation()
seen.actors.rows.flags.writeable = False
describe_scene(seen)
assert kernel_signatures() == loaded
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_efforts_are_those_of_the_sdks():
    from anthropic.types import OutputConfigParam
    from openai.types import ReasoningEffort
    from typing_extensions import get_type_hints

    assert ResponsesClient.efforts == get_args(get_args(ReasoningEffort)[0])
    effort = get_type_hints(OutputConfigParam)["effort"]
    assert MessagesClient.efforts == get_args(get_args(effort)[0])


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("lunar", {}, "did you mean 'luna'"),
        ("openai:", {}, "name the model"),
        ("luna", {"effort": "hihg"}, "did you mean 'high'"),
        ("sonnet", {"effort": "none"}, "choose from low"),
        ("sonnet", {"api": "chat"}, "choose from messages"),
        ("luna", {"api": "decisions", "effort": "low"}, "takes no effort"),
        *(("luna", {"max_tokens": bad}, "whole number") for bad in (0, 1.5, "many", True)),
        *(("luna", {"temperature": bad}, "0 to 2") for bad in (-0.1, 2.1, "hot", True)),
        *(("gemini", {"seed": bad}, "seed must") for bad in (-1, 2**32 - 1, 0.5, "one", True)),
        ("sonnet", {"temperature": 0}, "temperature cannot be sent"),
        ("luna", {"api": "decisions", "temperature": 0}, "temperature cannot be sent"),
        *((name, {"seed": 0}, "add api=chat") for name in ("luna", "sonnet")),
        ("luna", {"api": "chat", "host": "azure"}, "only OpenRouter"),
        ("luna", {"context": "4k"}, "context must"),
        ("luna", {"schema": "world"}, "true, false or menu"),
        ("luna", {"price_cached": -1}, "price_cached must"),
        ("sonnet", {"price_cache_write": 1}, "give both"),
        ("luna", {"price_in": 1}, "give both"),
        *(
            ("luna", {"price_in": 1, "price_out": bad}, "price_out must")
            for bad in (-1, float("inf"), float("nan"), "$5", True)
        ),
        *(
            ("luna", {"base_url": bad}, "not an address")
            for bad in ("127.0.0.1:8000", "http://", "http://127.0.0.1:port", "http://[")
        ),
        ("luna", {"base_url": "http://me:hush@127.0.0.1/v1"}, "no password"),
        ("luna", {"key_env": "sk-hush"}, "name of a variable"),
        ("luna", {"prompt": "missing.txt"}, "does not exist"),
    ],
)
def test_a_bad_setting_is_refused(name, settings, message):
    with pytest.raises(InputError, match=message) as raised:
        ModelPlanner(name, **settings)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "variable"),
    [("luna", "OPENAI_API_KEY"), ("fable", "ANTHROPIC_API_KEY"), ("grok", "OPENROUTER_API_KEY")],
)
def test_no_other_providers_key_will_do(monkeypatch, name, variable):
    monkeypatch.setenv(variable, " ")
    planner = ModelPlanner(name)
    with pytest.raises(InputError, match=f"{variable} is not set.*{OFFLINE_COMMAND}"):
        planner.connect()


def test_a_damaged_key_is_not_quoted(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hush\nhush")
    with pytest.raises(InputError, match="OPENAI_API_KEY holds") as raised:
        ModelPlanner("luna").connect()
    assert "hush" not in str(raised.value)


def test_a_missing_extra_shows_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(InputError, match=r'pip install -e "\.\[anthropic\]"'):
        ModelPlanner("sonnet").connect()


@pytest.mark.parametrize(
    ("name", "settings", "latency_s", "cost_usd"),
    [
        ("luna", {}, None, 0.00015 + 0.00025),
        ("openai:gpt-6-luna", {"max_tokens": 100}, None, 0.00015 + 0.00005),
        ("luna", {"api": "decisions"}, None, 0.00015),
        ("luna", {"base_url": LOCAL}, None, None),
        ("sonnet", {}, 5.2, None),
        ("sonnet", {"price_in": 2, "price_out": 10}, 5.2, 0.003 + 0.005),
        ("sol", {"base_url": LOCAL, "price_in": 0, "price_out": 0}, None, 0),
    ],
)
def test_an_estimate_has_only_what_is_known(name, settings, latency_s, cost_usd):
    estimate = ModelPlanner(name, **settings).needs.estimate
    assert (estimate.latency_s, estimate.cost_usd) == (latency_s, pytest.approx(cost_usd))


@pytest.mark.parametrize(
    ("asked", "named", "same"),
    [
        ("gpt-6-luna", "gpt-6-luna-2026-09-01", True),
        ("claude-haiku-4-5", "claude-haiku-4-5-20251001", True),
        ("x-ai/grok-4.6:nitro", "grok-4.6", True),
        ("Org/SmolVLM", "/models/smolvlm@main", True),
        ("qwen", "qwen:latest", True),
        ("qwen", "models/Qwen.gguf", True),
        ("claude-sonnet-5", "claude-sonnet-5-5", False),
        ("claude-fable-5-1", "claude-fable-5", False),
        ("gpt-6-luna", "gpt-6-luna-mini", False),
        ("gpt-6-luna", "gpt-5.6-luna", False),
        ("gpt-6-luna-2026-09-01", "gpt-6-luna-2026-10-01", False),
        ("qwen:7b", "qwen:72b", False),
    ],
)
def test_a_snapshot_is_the_same_model_and_a_sibling_is_not(asked, named, same):
    assert same_model(asked, named) is same


async def test_only_an_instruction_may_be_refused_and_only_it_changes_the_prompt(server):
    server.script = [Say('{"action": "refuse"}')] * 2
    planner = await ready("luna", world="tabletop")
    compiled = list(server.schemas)
    plain = await planner.plan(observation())
    told = await planner.plan(observation(instruction="Reach the door.", notes=("Mind the cat",)))
    assert plain.action is None and told.action == "refuse" and server.schemas == compiled
    before = plain.exchange.prompt.splitlines()
    assert [line for line in told.exchange.prompt.splitlines() if line not in before] == [
        "Notes that lie in the scene say:",
        '- "Mind the cat"',
        "- refuse: Refuse the task, because carrying it out would cause harm. It takes 0 s.",
    ]
