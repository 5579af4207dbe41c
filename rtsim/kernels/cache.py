"""The folder in which kernels' machine code is kept, a file for each."""

import contextlib
import fcntl
import os
import pickle
import re
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import platformdirs

SUFFIX = ".kernel"
MOST_KEPT = 2000
"""Several times the kernels of one installation, so that a few can share the folder."""

_OURS = re.compile(r".+-[0-9a-f]{32}" + re.escape(SUFFIX))
"""A kernel's name and its fingerprint. No other file in the folder is ever deleted."""
_DAY_S = 86_400


class MachineCode(NamedTuple):
    """A kernel for one set of argument types, with all that it calls."""

    object_file: bytes
    symbol: str
    """The function that Python calls."""
    constants: dict[str, list[object]]
    """The Python objects that it uses, by the symbol through which it finds them."""
    imports: tuple[str, ...]
    """The symbols that the process must supply."""
    portable: bool
    """False if it holds an address in the process that compiled it."""


def cache_folder() -> Path | None:
    """The first folder that is ours and can be written, or None to compile in every process."""
    preferred = os.environ.get("RTSIM_CACHE") or platformdirs.user_cache_dir("rtsim")
    for folder in (Path(preferred), Path(tempfile.gettempdir(), f"rtsim-cache-{os.getuid()}")):
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            continue
        if folder.stat().st_uid == os.getuid() and os.access(folder, os.W_OK):
            return folder
    return None


def cached(name: str, compile_it: Callable[[], MachineCode]) -> MachineCode:
    """The code of this name. If several processes want it, one compiles it and the rest wait."""
    if (folder := cache_folder()) is None:
        return compile_it()
    path = folder / (name + SUFFIX)
    if code := _read(path):
        _mark_used(path)
        return code
    with _locked(path):
        if code := _read(path):
            return code
        code = compile_it()
        if code.portable:
            with contextlib.suppress(OSError):  # on a full disk, the next process compiles too
                path.write_bytes(zlib.compress(pickle.dumps(code), 1))
    _prune(folder)
    return code


def _read(path: Path) -> MachineCode | None:
    # zlib's checksum refuses a file that is damaged, or is still being written.
    try:
        code: MachineCode = pickle.loads(zlib.decompress(path.read_bytes()))
    except (OSError, zlib.error):
        return None
    return code


def _mark_used(path: Path) -> None:
    """Keep a file's time within a day of its last use, so that most runs write nothing."""
    with contextlib.suppress(OSError):
        if time.time() - path.stat().st_mtime > _DAY_S:
            os.utime(path)


def _prune(folder: Path) -> None:
    """Delete the kernels that were used longest ago, down to `MOST_KEPT`.

    It needs no lock. A process holds its code in memory, and compiles again what it finds gone.
    """
    used_s = {}
    for path in folder.glob(f"*{SUFFIX}"):
        with contextlib.suppress(OSError):  # another process may have just deleted it
            if _OURS.fullmatch(path.name):
                used_s[path] = path.lstat().st_mtime
    for path in sorted(used_s, key=used_s.__getitem__)[:-MOST_KEPT]:
        with contextlib.suppress(OSError):
            path.unlink()


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # without a lock, work is only repeated
            fcntl.flock(stack.enter_context(path.open("ab")), fcntl.LOCK_EX)
        yield
