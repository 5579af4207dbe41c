"""What cannot be wrapped is refused with its cause."""

import re
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from benchmarks.wrapped.settings import WrappedSettings
from rtsim import InputError
from rtsim.campaign.grid import make_grid
from tests.benchmarks.wrapped.rig import cart, episode_of


@pytest.mark.parametrize(
    ("name", "keys", "cause"),
    [
        ("Unseeded", {}, "the same seed and actions do not give the same motion"),
        ("Unjudged", {}, "does not say when its task is done: its info has distance"),
        ("Kinematic", {}, "called neither `mujoco.mj_step` nor"),
        ("Buttons", {}, r"its actions are Discrete\(2\), not a flat Box"),
        ("OldStyle", {}, "must return Gymnasium's five values"),
        ("OwnServo", {}, "goes back to one pose whenever it is stopped; say what each column"),
        ("OffsetServo", {"actions": "position"}, "moves 0.0. m while it waits for its first"),
        ("odd_timestep", {}, "its physics step is 0.003 s"),
        ("broken", {}, "KeyError: 'no such asset'"),
        ("not_one", {}, "it gave a str, not a Gymnasium environment"),
        ("velocty", {}, "has no 'velocty'; did you mean 'velocity'"),
        ("velocity", {"success": "done"}, "its info has no 'done'; it has is_success"),
        ("velocity", {"success": "reward > 1"}, "success: give a key of its info"),
        ("velocity", {"robot": "kart"}, "no body 'kart'; did you mean 'cart'"),
        ("velocity", {"actions": ["force", "force"]}, "give 1 kinds, one a column, not 2"),
        ("velocity", {"cameras": {"top": [0, 0, 1]}}, "unknown camera 'top'"),
        ("velocity", {"actors": [{"kind": "cat", "name": "c", "target": "wal"}]}, "no place 'wal'"),
    ],
)
def test_an_environment(name, keys, cause):
    with pytest.raises(InputError, match=cause):
        cart(name, **keys)


def test_a_scenario_can_say_what_was_not_found():
    world = episode_of(cart("OffsetServo", actions="position", first_action=0.8)).world
    assert [column.kind for column in world.identified.columns] == ["position"]


@pytest.mark.parametrize(
    ("suite", "cause"),
    [
        ("gym", "needs an environment, as in gym:Reacher-v5"),
        ("gym:CartPole-v1", "it does not run on MuJoCo"),
        ("gym:Pusher-v5", "does not say when its task is done"),
        ("gym:Reachr-v5", "Did you mean: `Reacher`"),
        ("gym:nowhere.py:make", "there is no file"),
        ("gym:nowhere.py", "name the function that makes it too"),
        ("street:Reacher-v5", "wraps no environment"),
        pytest.param(
            "metaworld:rech-v3",
            "did you mean 'reach-v3'",
            marks=pytest.mark.skipif(not find_spec("metaworld"), reason="no metaworld"),
        ),
    ],
)
def test_a_suite(suite, cause):
    with pytest.raises(InputError, match=cause):
        make_grid({"suite": [suite]})


@pytest.mark.parametrize(
    ("suite", "package", "command"),
    [
        ("gym:Reacher-v5", "greenlet", r'pip install -e ".\[gym\]"'),
        ("metaworld", "metaworld", "pip install --no-deps metaworld"),
        ("dm_control", "shimmy", r'pip install -e ".\[dm-control\]"'),
    ],
)
def test_a_missing_package_prints_its_install_command(suite, package, command, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=f"needs [^.]*{package}.*{command}"):
        make_grid({"suite": [suite]})


def test_the_manual_has_every_key():
    manual = (Path(__file__).parents[3] / "docs/reference/wrapped.md").read_text()
    keys = WrappedSettings.model_fields
    assert {key for key in keys if not re.search(rf"[`\[]{key}[`\]]", manual)} == set()
