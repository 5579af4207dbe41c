"""A network with nothing but loopback, for peers that would otherwise listen or call outside."""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from trio._core import _thread_cache

_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1


class NoIsolationError(Exception):
    """This process cannot make a network namespace."""


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Move this thread, and the threads and processes that it starts, to a new network namespace.

    Threads that exist already stay outside, ZeroMQ's among them, so use `ipc://` with those.
    """
    if sys.platform != "linux":
        raise NoIsolationError("network namespaces need Linux")
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open("rb") as outside:
        # Entering the one that we are in proves that there is a way back.
        if libc.setns(outside.fileno(), _CLONE_NEWNET) or libc.unshare(_CLONE_NEWNET):
            raise NoIsolationError(
                f"cannot make a network namespace ({os.strerror(ctypes.get_errno())}); "
                "run as root, or under `unshare -rn`"
            )
        try:
            with socket.socket() as handle:
                fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
            # trio starts children from threads that it keeps for 10 s, which keep their namespace.
            with mock.patch.object(_thread_cache, "THREAD_CACHE", _thread_cache.ThreadCache()):
                yield
        finally:
            if libc.setns(outside.fileno(), _CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), "cannot leave the network namespace")
