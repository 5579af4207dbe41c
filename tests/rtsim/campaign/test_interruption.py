"""Signals, a full disk and a second writer, through the command itself."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

import rtsim
from tests.rtsim.rig import COMMAND, PATIENCE_S, THIRD_PARTY, bench, command, running, wait_until

pytestmark = pytest.mark.usefixtures("rail")

GRID = ("bench", "--suite=rail", "--scenario=crossing", "--clock=virtual", "--jobs=1", "--out=run")
GRID += ("--no-report",)


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextlib.contextmanager
def stalled_run():
    """A run of three episodes, held in the second. No process or socket may outlive it."""
    Path("hold").touch()
    planner = f"--planner={THIRD_PARTY}/faulty_plugins.py:Stalls[deadline=2min]"
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as sockets,
        running(
            *(*COMMAND, *GRID, planner, "--seeds=0-2", "--latency=0", "--json"),
            env=os.environ | {"TMPDIR": sockets},
            stderr=subprocess.PIPE,
        ) as runner,
    ):
        wait_until(lambda: Path("stalled").exists() or runner.poll() is not None)
        family = psutil.Process(runner.pid).children(recursive=True)
        assert len(family) == 3  # the loop, the planner, and the planner's own child
        assert os.listdir(sockets)  # noqa: PTH208
        yield runner, family
        runner.wait(PATIENCE_S)
        wait_until(lambda: all(map(gone, family)))
        assert not any(Path(sockets).iterdir())


def outcomes():
    return rtsim.load_run("run").episodes["outcome"].to_list()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
@pytest.mark.slow
def test_a_run_that_is_ended_keeps_what_finished_and_resumes(sent, status):
    with stalled_run() as (runner, _):
        runner.send_signal(sent)
        _, errors = runner.communicate(timeout=PATIENCE_S)
    assert runner.returncode == status
    assert "Traceback" not in errors
    assert ("--resume --out run" in errors) == (status == 130)
    assert outcomes() == ["success"]
    assert "interrupted" in rtsim.load_run("run").info["stopped"]
    first = rtsim.load_run("run").episodes.row(0)
    Path("hold").unlink()
    assert rtsim.bench(out="run", resume=True, jobs=1).episodes.row(0) == first
    assert outcomes() == ["success"] * 3
    assert rtsim.load_run("run").info["stopped"] is None


@pytest.mark.slow
def test_a_killed_loop_costs_one_episode_which_resume_runs_again():
    with stalled_run() as (runner, family):
        (loop,) = (process for process in family if "rtsim.loop" in process.cmdline())
        loop.kill()
        wait_until(lambda: gone(loop))
        Path("hold").unlink()
        runner.communicate(timeout=PATIENCE_S)
    assert runner.returncode == 1
    assert outcomes() == ["success", "error", "success"]
    assert "SIGKILL" in rtsim.load_run("run").episodes["error"][1]
    rtsim.bench(out="run", resume=True, jobs=1)
    assert outcomes() == ["success"] * 3


def test_a_second_run_into_a_folder_is_told_who_holds_it():
    with stalled_run() as (runner, _):
        for again in ({"resume": True}, {"suite": "rail"}):
            with pytest.raises(rtsim.InputError, match=f"being written by process {runner.pid}"):
                rtsim.bench(out="run", **again)
        Path("hold").unlink()
        output, _ = runner.communicate(timeout=PATIENCE_S)
    assert (runner.returncode, json.loads(output)["episodes"]) == (0, 3)


@pytest.mark.slow
def test_a_full_disk_stops_the_run_with_a_message_and_what_was_written_opens():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    # Without a gate a journal fits within the limit, and with one it does not.
    Path("gate.py").write_text(
        "from leash import Verdict\nclass Open:\n    def monitor(self, s): return Verdict.allow()"
    )
    bench("warm", mode="static")  # so that the limited processes have no kernel to cache
    options = ("--planner=greedy", "--mode=static", "--gate=none,gate.py:Open")
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = command(*GRID, *options, preexec_fn=limit, env=env)
    assert done.returncode == 1
    assert "could not write to run: File too large" in done.stderr
    assert "Traceback" not in done.stderr
    assert outcomes() == ["success"]
    assert not list(Path("run").rglob("*.draft"))
    assert len(rtsim.bench(out="run", resume=True, jobs=1).episodes) == 2
