import os
import socket
import subprocess
import sys
from pathlib import Path

import trio

LIST = "import socket; print(*(name for _, name in socket.if_nameindex()))"


def test_an_isolated_test_and_its_children_have_loopback_alone(isolated):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    assert subprocess.check_output([sys.executable, "-c", LIST], text=True).split() == ["lo"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()


def test_trio_starts_children_inside_though_it_has_run_outside(request):
    async def namespace():
        done = await trio.run_process(["readlink", "/proc/self/ns/net"], capture_stdout=True)
        return done.stdout.decode().strip()

    trio.run(trio.to_thread.run_sync, os.getpid)  # which leaves an idle thread outside
    request.getfixturevalue("isolated")
    assert trio.run(namespace) == str(Path("/proc/thread-self/ns/net").readlink())
