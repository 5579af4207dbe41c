"""A Ray cluster on loopback. Use it only under the `isolated` fixture: a head calls outside."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.rtsim.rig import wait_until

ADDRESS = "127.0.0.1:6379"


def quiet_environment(home):
    """Nothing of the user's but what finds our packages, and every report of Ray's turned off."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    kept = ("PATH", "PYTHONPATH", "RTSIM_KEEP_AWAKE", "RTSIM_REALTIME", "RTSIM_CACHE")
    return {name: os.environ[name] for name in kept if name in os.environ} | {
        "HOME": str(home),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }


class Nodes:
    """Two, of one core each. On both, the folder `hidden` is empty, as on another machine."""

    def __init__(self, scratch, hidden):
        assert [name for _, name in socket.if_nameindex()] == ["lo"]
        self.environment = quiet_environment(scratch) | {"TMPDIR": str(scratch)}
        self.environment["RAY_TMPDIR"] = str(scratch)
        self._scratch, self._hidden, self._processes = scratch, hidden, {}

    def start(self, name, *options):
        ray = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1", *options]
        ray += ["--node-ip-address=127.0.0.1", "--object-store-memory=80000000"]
        hide = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', self._hidden]
        log = self._scratch / f"{name}.log"
        with log.open("w") as output:
            process = self._processes[name] = subprocess.Popen(
                [*hide, *ray],
                env=self.environment | {"NODE": name, "PYTHONUNBUFFERED": "1"},
                cwd=self._scratch,
                stdout=output,
                stderr=output,
            )
        wait_until(lambda: "runtime started" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()

    def kill(self, name):
        process = self._processes.pop(name)
        family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
        # All are stopped first, so that none can say goodbye for another.
        for end in (psutil.Process.suspend, psutil.Process.kill):
            for member in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    end(member)
        process.wait()

    def close(self):
        for name in reversed([*self._processes]):
            self.kill(name)


@contextlib.contextmanager
def two_nodes(hidden):
    # A short path, for the sockets in it.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch,
        contextlib.closing(Nodes(Path(scratch), hidden)) as nodes,
    ):
        nodes.start("head", "--head", "--port=6379", "--include-dashboard=false")
        nodes.start("second", f"--address={ADDRESS}")
        yield nodes
