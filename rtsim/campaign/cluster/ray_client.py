"""Joining a Ray cluster that the user started. This is the only module that knows Ray."""

import contextlib
import logging
import math
import os
import signal
import socket
import threading
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import trio

from rtsim.campaign.cluster import relay
from rtsim.errors import InputError, how_to_install

_CONNECT_S = 10.0


class LostError(Exception):
    """The loss of a node, or of our process on it."""


class RelayHandle:
    """A `Relay`, which Ray places once a node has the cores free. It is never restarted."""

    def __init__(self, ray: Any, cores: float) -> None:
        self._ray = ray
        options = {"num_cpus": _as_ray_counts(cores), "max_restarts": 0}
        self._handle = ray.remote(scheduling_strategy="SPREAD", **options)(relay.Relay).remote()

    async def exchange(self, message: bytes = b"") -> bytes:
        done, token = trio.Event(), trio.lowlevel.current_trio_token()

        def wake(_: object) -> None:
            with contextlib.suppress(trio.RunFinishedError):
                token.run_sync_soon(done.set)

        future = self._handle.exchange.remote(message).future()
        future.add_done_callback(wake)
        await done.wait()
        try:
            reply = future.result()
        except self._ray.exceptions.RayError as error:
            raise LostError(f"Ray lost it ({type(error).__name__})") from None
        if not reply:
            raise LostError("its process ended; Ray's log of that worker may say why")
        return reply

    def close(self) -> None:
        self._ray.kill(self._handle)


class Cluster:
    """A Ray cluster that this process has joined."""

    def __init__(self, ray: Any) -> None:
        self._ray = ray

    def room(self, cores: float) -> int:
        """How many actors the nodes that are up have the cores for."""
        each = _as_ray_counts(cores)
        nodes = (node["Resources"] for node in self._ray.nodes() if node["Alive"])
        return sum(int(resources.get("CPU", 0) / each) for resources in nodes)

    def actor(self, cores: float) -> RelayHandle:
        return RelayHandle(self._ray, cores)


@contextlib.contextmanager
def joined(address: str) -> Iterator[Cluster]:
    """Join the cluster at `HOST:PORT`, and leave it afterwards unless it was joined already."""
    host, port = _parse(address)
    # Under `uv run`, Ray would send the whole working folder, `.env` and all. It reads this once.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    try:
        import ray
    except ImportError:
        raise InputError(f"--cluster needs an extra; {how_to_install('ray')}") from None
    ray.cloudpickle.register_pickle_by_value(relay)  # type: ignore[no-untyped-call]
    if ray.is_initialized():
        if (current := ray.get_runtime_context().gcs_address).rpartition(":")[2] != str(port):
            raise InputError(f"this program has joined the Ray cluster at {current} already")
        yield Cluster(ray)
        return
    try:
        # Ray would try again for minutes, and say little.
        socket.create_connection((host, port), _CONNECT_S).close()
    except OSError as error:
        raise InputError(
            f"no Ray cluster answers at {address} ({error.strerror or error}); start one with "
            "`ray start --head`, and give the address that it prints"
        ) from None
    handler = signal.getsignal(signal.SIGTERM)
    try:
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise InputError(
                f"cannot join the Ray cluster at {address}: {error}\n"
                "Run rtsim on one of its nodes, with the same versions of Python and Ray"
            ) from None
        finally:
            if handler is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, handler)  # Ray puts its own there
        yield Cluster(ray)
    finally:
        ray.shutdown()


def _as_ray_counts(cores: float) -> float:
    """`cores` as Ray gives them out: whole cores, or a part of one."""
    return cores if cores < 1 else math.ceil(cores)


def _parse(address: str) -> tuple[str, int]:
    """The host and port. Given its other forms, Ray may start a cluster or guess at one."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and "@" not in address:
            return parts.hostname, parts.port
    raise InputError("--cluster takes the HOST:PORT of a Ray head, such as 127.0.0.1:6379")
