"""With what only Linux has taken away from every process, as on a Mac, the commands still work."""

import json
import os
import platform

import pytest

from tests.rtsim.rig import command

NOT_LINUX = """
import os, signal, sys, time

for module, names in {
    os: "sched_getaffinity sched_setaffinity sched_getscheduler sched_setscheduler sched_getparam "
    "sched_setparam sched_param SCHED_IDLE SCHED_BATCH fdatasync posix_fallocate posix_fadvise "
    "memfd_create eventfd pipe2 O_TMPFILE O_DIRECT getxattr copy_file_range splice",
    signal: "sigtimedwait sigwaitinfo SIGRTMIN",
    time: "CLOCK_BOOTTIME",
}.items():
    for name in names.split():
        vars(module).pop(name, None)


def hide(event, arguments):
    looks = event in ("open", "os.listdir", "os.scandir")
    if looks and str(arguments[0]).startswith(("/proc", "/sys", "/dev/shm")):
        raise FileNotFoundError(2, "No such file or directory", arguments[0])


sys.addaudithook(hide)
"""


@pytest.mark.slow
def test_no_command_needs_linux(rail, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NOT_LINUX)
    path = f"{tmp_path}{os.pathsep}{os.environ['PYTHONPATH']}"
    aids = {"RTSIM_KEEP_AWAKE": "1", "RTSIM_REALTIME": "1"}

    def run(words):
        done = command(*words.split(), cwd=tmp_path, env=os.environ | aids | {"PYTHONPATH": path})
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("bench --suite rail --scenario crossing --gate separation --planner greedy --out run")
    run("bench --resume --out run --seeds 0-1 --no-report")
    run("replay run --verify")
    run("explain run")
    machine = json.loads((tmp_path / "run/run.json").read_text())["machine"]
    assert machine["processor"] == (platform.processor() or platform.machine())  # the fallback
    assert "cores" in run("doctor")
