import os

import pytest

from rtsim import registry
from tests.rtsim.rig import STRANGER


@pytest.fixture(scope="module")
def rail():
    """Install the rail world as a stranger's package is: by its entry point, children included."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(STRANGER)
        patch.setenv("PYTHONPATH", str(STRANGER), prepend=os.pathsep)
        registry.entries.cache_clear()
        yield
    registry.entries.cache_clear()
