import pytest

from benchmarks.speed.stand_in import StandIn


@pytest.fixture(autouse=True)
def server():
    """Every test has it, so that none can reach a provider, or see a real key."""
    with StandIn().serving() as stand_in:
        yield stand_in
