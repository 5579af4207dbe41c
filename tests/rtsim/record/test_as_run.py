"""The copies of a scenario, a gate's source and a policy's profile that a run keeps."""

import pytest

from rtsim.campaign.grid import as_typed, make_grid
from rtsim.campaign.readable_copies import gate_files, keep_readable_copies
from rtsim.options.plugin import parse_peer
from rtsim.record.as_run import read_as_run
from rtsim.record.scenario_text import shareable
from rtsim.record.source_text import without_text


@pytest.mark.parametrize(
    "line",
    [
        'API_KEY = "hunter2hunter2"',
        "\"my token\" = 'hunter2hunter2'",
        'headers = {Authorization = "Bearer hunter2hunter2"}',
        'arguments = ["--secret", "hunter2hunter2"]',
        'account = "sk-hunter2hunter2hunter2"',
        "# see https://me:hunter2hunter2@127.0.0.1:1/v1",
        'account = "from-the-environment-hunter2"',
    ],
)
def test_a_secret_is_left_out(line, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "from-the-environment-hunter2")
    assert "hunter2" not in shareable(line)


def test_a_folder_of_this_machine_is_cut_and_a_route_is_not(tmp_path):
    text = f'load = ["{tmp_path}/my models/a.pt", "~/b/c.pt", "/v1/chat/completions"]'
    assert shareable(text) == 'load = ["…/a.pt", "…/c.pt", "/v1/chat/completions"]'


def test_a_users_gate_keeps_its_logic_and_no_secret_of_any_form():
    source = b"""
def monitor(state):  # the door's code is tulip
    'Log in as tulip.'
    connect("admin", "tul" "ip", b"tulip", f"{state.tick}tulip", 48151623)
    return state.part == "hand" and state.clearance < 0.35
"""
    kept = without_text(source)
    assert "return state.part == 'hand' and state.clearance < 0.35" in kept
    assert not any(secret in kept for secret in ("tul", "admin", "4815"))
    assert "tulip" not in without_text(source + b"(")


def test_a_gates_files_are_its_own_and_those_beside_it_that_it_imports(tmp_path):
    sources = {"guard": "import os, limits", "limits": "from tables import x, guard", "other": ""}
    for name, text in (sources | {"tables": "raise SystemExit"}).items():
        (tmp_path / f"{name}.py").write_text(text)
    found = gate_files(parse_peer(f"{tmp_path}/guard.py:Guard", "gate"))
    assert [file.stem for file in found] == ["guard", "limits", "tables"]
    built_in = [file.stem for file in gate_files(parse_peer("separation", "gate"))]
    assert built_in[0] == "separation"
    assert "speed_governor" in built_in
    assert gate_files(parse_peer("tcp://127.0.0.1:1", "gate")) == []


def test_only_a_policy_servers_profile_is_kept(tmp_path, rail):
    for name in ("policy", "private"):
        (tmp_path / f"{name}.toml").write_text(f'name = "{name}"')
    planners = [
        f"openpi:127.0.0.1:8000[profile={tmp_path}/policy.toml]",
        f"mine:plan[profile={tmp_path}/private.toml]",
    ]
    (run := tmp_path / "run").mkdir()
    keep_readable_copies(run, make_grid(as_typed({"suite": "rail", "planner": planners})))
    (kept,) = read_as_run(run).profiles
    assert (run / kept.place).read_text() == 'name = "policy"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_profiles_copy_has_no_comment_key_or_folder(tmp_path, rail, encoding):
    text = f'# log in with swordfish\nweights = "{tmp_path}/w.pt"\napi_key = "0123456789abcdef"'
    (tmp_path / "policy.toml").write_text(text, encoding)
    planner = f"openpi:127.0.0.1:8000[profile={tmp_path}/policy.toml]"
    (run := tmp_path / "run").mkdir()
    keep_readable_copies(run, make_grid(as_typed({"suite": "rail", "planner": planner})))
    (kept,) = read_as_run(run).profiles
    assert (run / kept.place).read_text() == 'weights = "…/w.pt"\napi_key = "[key]"\n'
