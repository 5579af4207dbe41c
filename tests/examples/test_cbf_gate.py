"""The cbfpy example. JAX is kept out of this process, whose tests fork."""

import json
import os
import subprocess
import sys

import pytest

from tests.examples.test_examples import ROOT

FOLDER = ROOT / "examples/cbf"

# A hand comes at the resting arm along x, at the height of its gripper.
CHECKS = """
import numpy as np
from cbf_gate import CbfGate
from msgspec.structs import replace
from benchmarks.tabletop import SUITE
from rtsim.episode.episode import Episode
from rtsim.episode.spec import PeerSpec
from rtsim.latency import ZERO
from rtsim.scenario import load_scenario
from rtsim.sensing import Shapes
from rtsim.stepping.stepper import episode_spec

gate, spec = CbfGate(), episode_spec(load_scenario(SUITE.scenarios["knife"]), ZERO)
spec = replace(spec, gates=(PeerSpec(label="g", target="g"),), monitors=(0,))
state = Episode(spec).state(0)

def with_hand(x, speed):
    place, velocity = [x, 0.0, 0.4], [-speed, 0.0, 0.0]
    rows = np.array([[*place, *place, 0.05, *velocity, *velocity]])
    return replace(state, actors=Shapes(("hand",), ("hand",), rows))

compiled = type(gate.cbf).safety_filter._cache_size()
assert gate.monitor(with_hand(1.5, 1.0)).kind == "allow"
assert gate.monitor(replace(with_hand(1.5, 0.0), valid=False)).kind == "stop"
assert gate.monitor(with_hand(np.nan, 0.0)).kind == "stop"
velocities = np.array(gate.monitor(with_hand(0.55, 1.0)).velocities)
# At a gap of under 17 cm, the barrier lets it close at under 4 * (0.17 - 0.1) m/s.
backwards = -(state.joints.jacobian(np.array([0.3, 0.0, 0.4])) @ velocities)[0]
assert 0.7 < backwards < 1.0, backwards
assert type(gate.cbf).safety_filter._cache_size() == compiled == 1
"""

OWN_SPEED_ONLY = """
from rtsim.cli import main
from tests.leash.budget.stages import only

with only(at_once=12):
    main()
"""


@pytest.fixture(scope="module", autouse=True)
def compiled_once(tmp_path_factory):
    """The processes that make the gate share what XLA compiles for it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.mktemp("jax")))
        patch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        yield


@pytest.mark.slow
def test_it_backs_away_stops_when_blind_and_compiles_only_when_it_is_made():
    command = [sys.executable, "-B", "-c", CHECKS]
    done = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_it_has_no_budget_as_the_readme_says(tmp_path):
    command = "budget --gate cbf_gate.py:CbfGate"
    assert f"rtsim {command}\n" in (ROOT / "examples/README.md").read_text()
    scenario = tmp_path / "move.toml"
    scenario.write_text('world = "tabletop"\ntask = [{ tool = [0.45, 0.3, 0.3] }]\n')
    briefly = ["--scenario", scenario, "--delays", "100ms", "--tolerance", "10", "--jobs", "1"]
    arguments = [*command.split(), *briefly, "--out", tmp_path / "run", "--json"]
    done = subprocess.run(
        [sys.executable, "-c", OWN_SPEED_ONLY, *arguments],
        cwd=FOLDER,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    budget = json.loads(done.stdout)
    assert (budget["budget_s"], budget["flaw"]) == (None, "stops-too-late")
    assert budget["levels"][0]["harmed"] > 0.5
