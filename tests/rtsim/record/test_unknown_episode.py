import pytest

from rtsim.record.unknown_episode import unknown_episode

IDS = [f"pick-place-s{seed}-c{cell}" for seed in (4, 0, *range(10, 60)) for cell in (0, 1)]


@pytest.mark.parametrize(
    ("name", "ids", "offer"),
    [
        ("pick-place-s0", IDS, "choose from pick-place-s0-c0, pick-place-s0-c1"),
        ("pickplace-s59-c1", IDS, "did you mean 'pick-place-s59-c1'?"),
        ("pet-s1", ["1/pet-s1-c0", "1/pet-s10-c0", "2/pet-s1-c0"], "1/pet-s1-c0, 2/pet-s1-c0"),
        ("pick-place", IDS, "pick-place-s13-c1 and 92 more"),
        ("x", [], "there are none to choose from"),
    ],
)
def test_the_episodes_that_were_meant_are_offered(name, ids, offer):
    assert str(unknown_episode(name, ids)).endswith(offer)
