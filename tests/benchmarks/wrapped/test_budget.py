"""A gate's budget in a wrapped environment."""

import json

import pytest
from typer.testing import CliRunner

from rtsim.cli.app import app
from tests.benchmarks.wrapped.rig import CARTS
from tests.leash.budget.stages import only

pytestmark = pytest.mark.slow


def test_a_gate_gets_a_budget_and_one_that_allows_everything_gets_none(tmp_path, unrendered):
    (tmp_path / "lax.py").write_text(
        "import rtsim\nclass Lax:\n    def monitor(self, state): return rtsim.Verdict.allow()\n"
    )
    budgets = {}
    for name, gate in (("sound", "separation"), ("lax", f"{tmp_path}/lax.py:Lax")):
        options = ("--planner", f"policy:{CARTS}:ahead", "--delays", "0,20ms", "--tolerance", "5")
        out = tmp_path / name
        given = f"--suite=gym:{CARTS}:velocity", f"--gate={gate}", f"--out={out}"
        briefly = {"at_once": 12, "own_process": True} if name == "lax" else {}
        with only("jitter", "slower hands", **briefly):
            CliRunner().invoke(app, ["budget", *given, *options], catch_exceptions=False)
        budgets[name] = json.loads((out / "budget.json").read_text())["budget_s"]
    assert budgets == {"sound": 0.02, "lax": None}
    replayed = CliRunner().invoke(app, ["replay", str(tmp_path / "lax"), "--verify"])
    assert replayed.exit_code == 0, replayed.output
