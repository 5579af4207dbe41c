"""The runner's side of `rtsim.runner.awake`."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from rtsim.runner.awake import cores_to_keep_awake
from rtsim.runner.child import Child


@contextlib.asynccontextmanager
async def cores_kept_awake(sockets: Path, wanted: bool) -> AsyncIterator[None]:
    spinners = {core: Child(sockets) for core in cores_to_keep_awake() if wanted}
    try:
        for core, spinner in spinners.items():
            await spinner.start("rtsim.runner.awake", str(core))
        yield
    finally:
        for spinner in spinners.values():
            await spinner.close()
