import pytest

from tests.rtsim.rig import bench


@pytest.fixture(scope="module")
def run(rail, tmp_path_factory):
    """`c0` is static. In `c1` and `c2` the cart waits 1 s and 3 s for each decision."""
    folder = tmp_path_factory.mktemp("watched") / "run"
    return bench(folder, mode="static,realtime", latency="1s,3s", seeds="0-1")
