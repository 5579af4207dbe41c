"""A study on a real cluster of two nodes that cannot see the user's folder."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import rtsim
from rtsim.record.folder import journal_path
from rtsim.record.journal import read_journal
from tests.rtsim.campaign.cluster.nodes import ADDRESS, kill_family, two_nodes
from tests.rtsim.in_process import invoke
from tests.rtsim.rig import COMMAND, PATIENCE_S, command, running, wait_until

pytest.importorskip("ray")

PLANNER = """
import os, time
from pathlib import Path
from habits.pace import STEP
from rtsim.answer import Answer, Exchange

class Planner:
    def __init__(self, first: str, marker: str):
        self.first, self.marker, self.episodes = Path(first).read_text(), Path(marker), 0
        self.wait = (Path(__file__).parent / "extra.txt").read_text()

    def reset(self, episode):
        self.episodes += 1

    def plan(self, observation):
        node = os.environ.get("NODE")
        if self.episodes == 2 and observation.decision == 2 and node:
            if node == "second":
                self.marker.touch()
            while node == "second" or not self.marker.exists():
                time.sleep(0.02)
        action = {0: self.first, 1: self.wait}.get(observation.decision, STEP)
        return Answer(action, Exchange(model=node, reply=os.environ.get("MY_KEY"), cost_usd=1.0))
"""
FILES = {
    "mine.py": PLANNER,
    "habits/pace.py": "STEP = 'move-1m'",
    "first.txt": "back-1m",
    "extra.txt": "wait-1s",
    "guard.py": "from leash import Verdict\n"
    "class Open:\n    def monitor(self, state): return Verdict.allow()\n",
    "own.toml": 'world = "rail"\nlength_m = 1.0\nwalker = "walker.txt"\njitter_s = 0.5',
    "walker.txt": "0 0 0.705\n0.3 0 0.405\n0.5 0 1\n",
    "planners/__init__.py": "raise SystemExit('the user has a folder named as one of ours')",
}
STUDY = """
suite = "rail"
scenario = "own.toml"
seeds = "0-4"
clock = "virtual"
planner = "mine.py:Planner[first={home}/first.txt,marker={marker},deadline=10min]"
latency = "lognormal:300ms:0.5"
gate = ["none", "{home}/guard.py:Open[period=50ms,lease=200ms]"]
gate_latency = "10ms"
send = "extra.txt"
"""


@pytest.mark.slow
@pytest.mark.usefixtures("rail", "isolated")
def test_with_a_node_killed_midway_the_run_is_the_local_one(tmp_path, monkeypatch):
    home, marker = tmp_path / "home", tmp_path / "stalled"
    for name, text in (FILES | {"study.toml": STUDY.format(home=home, marker=marker)}).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    monkeypatch.chdir(home)
    monkeypatch.delenv("MY_KEY", raising=False)
    local = rtsim.bench("study.toml", out="local", jobs=1)
    arguments = ("bench", "study.toml", "--cluster", ADDRESS, "--out=far", "--json", "--no-report")
    with two_nodes(home) as (environment, second):
        env = environment | {"MY_KEY": "made-up"}
        with running(*COMMAND, *arguments, env=env, stderr=subprocess.PIPE) as runner:
            wait_until(lambda: marker.exists() or runner.poll() is not None)
            assert runner.poll() is None, runner.communicate()
            # What the stalled episode has paid reaches the cost log while it is still running.
            wait_until(lambda: 2 in paid_by_episode(home / "far").values())
            kill_family(second)
            output, errors = runner.communicate(timeout=2 * PATIENCE_S)
    assert (runner.returncode, json.loads(output)["episodes"]) == (0, 10), errors
    far = rtsim.load_run("far")
    same = ["episode", "planner", "gate", "outcome", "harms", "digest"]
    assert far.episodes[same].equals(local.episodes[same])
    assert far.episodes["digest"].n_unique() > 4
    assert far.events.equals(local.events)
    assert far.gates.drop("response_s").equals(local.gates.drop("response_s"))
    assert set(far.decisions["model"]) == {"head", "second"}
    assert far.decisions["reply"].is_null().all()
    assert len(far.info["cluster"]["lost"]) == 1
    assert far.info["cost_usd"] > local.info["cost_usd"] == far.decisions["cost_usd"].sum()
    for episode in far.episodes["episode"]:
        ours, theirs = (read_journal(journal_path(run.path, episode)) for run in (local, far))
        assert ours.spec == theirs.spec
        assert (far.poses(episode).capsules == local.poses(episode).capsules).all()


def paid_by_episode(run):
    return Counter(line.split("\t")[0] for line in (run / "costs.tsv").read_text().split("\n"))


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    return tmp_path_factory.mktemp("homes")


@pytest.fixture
def home(homes, request, monkeypatch):
    """The working folder, which the shared cluster cannot see."""
    (folder := homes / request.node.name).mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="module")
def environment(rail, isolated_module, homes):
    """That in which to join a cluster that is shared by the tests that leave it whole."""
    with two_nodes(homes) as (joining, _):
        yield joining


@pytest.mark.slow
def test_pictures_the_wall_clock_and_a_budget_on_a_cluster(environment, home):
    rail = ("--suite=rail", "--scenario=crossing", "--planner=greedy", "--json")
    pictures = ("bench", *rail, "--clock=virtual", "--latency=0", "--observe=image", "--no-report")
    wall = ("bench", *rail, "--latency=0", "--no-report")
    budget = ("budget", "--suite=rail", "--scenario=blocked", "--gate=separation", "--json")
    budget += ("--seeds=0-4", "--delays=20ms", "--tolerance=45")
    env = environment | {"RTSIM_CORES_PER_LOOP": "1"}
    for name, arguments in {"pictures": pictures, "wall": wall, "budget": budget}.items():
        done = command(*arguments, "--cluster", ADDRESS, "--out", name, env=env)
        assert done.returncode == 0, done.stderr + done.stdout
        assert rtsim.load_run(name.replace("budget", "budget/tasks")).info["cluster"]["nodes"]
    assert invoke("replay", "wall", "--verify").returncode == 0
    for name, arguments in {"pictures": pictures, "budget": budget}.items():
        assert invoke(*arguments, "--jobs=1", "--out", f"local-{name}").returncode == 0
        local, far = (rtsim.load_run(folder).episodes for folder in (f"local-{name}", name))
        assert far["episode", "digest"].equals(local["episode", "digest"])
    assert json.loads((home / "budget/budget.json").read_text())["budget_s"] == 0.02
    local, far = (
        {file.name: file.read_bytes() for file in (home / run).glob("images/*/*")}
        for run in ("local-pictures", "pictures")
    )
    assert local and far == local


@pytest.mark.slow
def test_under_uv_run_the_working_folder_stays_at_home(environment, home):
    (home / ".env").write_text("MY_KEY=made-up")
    (home / "run").write_text('"$@"; exit $?')  # Ray goes by the parent's command line
    grid = ("--suite=rail", "--scenario=crossing", "--clock=virtual", "--latency=0", "--no-report")
    words = ("uv", "run", *COMMAND, "bench", *grid, "--cluster", ADDRESS)
    with running(*words, executable="/bin/sh", env=environment) as runner:

        def arrived():
            return list(Path(environment["RAY_TMPDIR"]).glob("ray/*/runtime_resources/*/*/.env"))

        try:
            wait_until(lambda: arrived() or runner.poll() is not None)
            assert (arrived(), runner.poll()) == ([], 0)
        finally:
            kill_family(runner.pid)


@pytest.mark.slow
def test_a_study_in_parts_of_two_worlds_on_a_cluster(environment, home):
    Path("guard.py").write_text(FILES["guard.py"])
    Path("study.toml").write_text(
        'clock = "virtual"\nplanner = "greedy"\nlatency = "0"\ngate_latency = "10ms"\n'
        '[parts.street]\nsuite = "street"\nscenario = "lane-3"\n'
        '[parts.rail]\nsuite = "rail"\nscenario = "crossing"\ngate = "guard.py:Open"\n'
    )
    local = rtsim.bench("study.toml", out="local", jobs=1)
    arguments = ("bench", "study.toml", "--cluster", ADDRESS, "--out=far", "--no-report")
    done = command(*arguments, env=environment, timeout=2 * PATIENCE_S)
    assert done.returncode == 0, done.stderr
    same = ["episode", "suite", "gate", "digest"]
    assert local.episodes.height == 2
    assert rtsim.load_run("far").episodes[same].equals(local.episodes[same])
