"""The seal of `run.json`, by which what it names is known to be this user's own word.

It is an HMAC of those entries, under a key that never leaves the user's state folder.
"""

import contextlib
import hmac
import json
import os
import secrets
import tempfile
from importlib.machinery import all_suffixes
from pathlib import Path
from typing import Any

import platformdirs

_SEALED = ("settings", "contents", "budget", "servers", "max_cost")
_KEY_BYTES = 32


def with_seal(run: Path, info: dict[str, Any], entries: dict[str, Any]) -> dict[str, Any]:
    """`info` with `entries`, which are this user's word. The seal vouches for nothing else anew."""
    own = {*own_entries(run, info), *entries}
    names = [name for name in _SEALED if name in own]
    info, key = info | entries, _key(make=True)
    return info | {"seal": key and {"of": names, "hmac": _hmac(key, run, info, names)}}


def own_entries(run: Path, info: dict[str, Any]) -> list[str]:
    """The entries of a `run.json` that this user sealed. There are none if any was edited."""
    match info.get("seal"), _key(make=False):
        case {"of": list(sealed), "hmac": str(found)}, bytes(key) if found.isascii():
            names = [name for name in _SEALED if name in sealed and name in info]
            if hmac.compare_digest(found, _hmac(key, run, info, names)):
                return names
    return []


def seal_of(data: bytes) -> str | None:
    """What only this user can make of `data`. None if they have no key."""
    key = _key(make=True)
    return None if key is None else hmac.new(key, data, "sha256").hexdigest()


def _hmac(key: bytes, run: Path, info: dict[str, Any], names: list[str]) -> str:
    # Plug-ins are found from the working folder. So if that is in the run, and has code in it, a
    # name that was sealed elsewhere could now stand for a module that came with the run.
    here, code = Path.cwd(), tuple(all_suffixes())
    hides = here.is_relative_to(run.resolve()) and any(
        file.endswith(code) for _, _, files in os.walk(here) for file in files
    )
    sealed = json.dumps([{n: info[n] for n in names}, hides and str(here)], sort_keys=True)
    return hmac.new(key, sealed.encode(), "sha256").hexdigest()


def _key(*, make: bool) -> bytes | None:
    """The user's key. With none, as in a home that cannot be written, no run is their own."""
    file = platformdirs.user_state_path("rtsim") / "seal.key"
    with contextlib.suppress(OSError):
        if make and not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=file.parent) as draft:  # only its owner reads it
                draft.write(secrets.token_bytes(_KEY_BYTES))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, file)  # of two first runs at once, one fails here
    with contextlib.suppress(OSError):
        if len(key := file.read_bytes()) == _KEY_BYTES:
            return key
    return None
