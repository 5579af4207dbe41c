import pytest

from tests.planners.learned.vlm.rig import collect, write_walk
from tests.planners.learned.vlm.tiny import make_tiny
from tests.planners.models.command import need_gl


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    return make_tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def walk(tmp_path_factory):
    return write_walk(tmp_path_factory.mktemp("walk"), decisions=3)


@pytest.fixture(scope="session")
def shown(walk):
    """Six of `greedy`'s decisions, with pictures and prompts."""
    need_gl()
    return collect(walk.with_name("shown.parquet"), scenario=walk, seeds="0-1")
