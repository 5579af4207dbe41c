"""What is refused before an arm is contacted, and what the operator's answers mean."""

import os
import sys

import pytest

import rtsim
from hardware.franka import Franka
from rtsim.options.arm import parse_arm, shadowed
from rtsim.runner.operator import Operator, Score, read_score

ARM = "franka:127.0.0.1"


def test_settings_are_shared_between_rtsim_and_the_driver():
    arm = parse_arm(shadowed(f"{ARM}[realtime=false, speed=25%, z=0.02:0.6, force=30N]"))
    assert (arm.address, arm.options) == ("127.0.0.1", {"realtime": "false"})
    assert (arm.speed_share, arm.z_m, arm.force_n, arm.shadow) == (0.25, (0.02, 0.6), 30, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scenario": None}, "give `scenario`"),
        ({"mode": "static,realtime"}, "`mode` static"),
        ({"mode": "fresh", "latency": "1s"}, "`mode` fresh"),
        ({"clock": "virtual"}, "`clock` virtual"),
        ({"jobs": 2}, "`jobs`"),
        ({"suite": "rail", "scenario": "crossing"}, "no place for an arm"),
        ({"gate": "mine:Guard[inline=true]"}, "period=1ms in place of inline"),
        ({"arm": "franca:127.0.0.1"}, "did you mean 'franka'"),
        ({"arm": "franka"}, "address"),
        ({"arm": f"{ARM},simulated"}, "one value"),
        ({"arm": f"{ARM}[sped=10%]"}, "did you mean 'speed'"),
        ({"arm": f"{ARM}[speed=0.2]"}, "1% to 50%"),
        ({"arm": f"{ARM}[speed=nan%]"}, "1% to 50%"),
        ({"arm": f"{ARM}[force=20N]"}, "30N to 70N"),
        ({"arm": f"{ARM}[force=71N]"}, "30N to 70N"),
        ({"arm": f"{ARM}[x=0.7:0.2]"}, "the least and the most"),
        ({"arm": None, "shadow": True}, "name one"),
    ],
)
def test_what_a_real_arm_cannot_do_is_refused(options, words, tmp_path, monkeypatch, rail):
    monkeypatch.setattr(
        "rtsim.runner.real_arm.inspect_arm", lambda _arm: pytest.fail("it was let in")
    )
    with pytest.raises(rtsim.InputError, match=words):
        rtsim.bench(**{"arm": ARM, "scenario": "pick-place", "out": tmp_path / "run"} | options)
    assert not (tmp_path / "run").exists()


def test_a_missing_driver_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylibfranka", None)
    with pytest.raises(rtsim.InputError, match=r'pip install -e "\.\[hardware\]"'):
        Franka("127.0.0.1")


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ("Yes", Score(1.0)),
        ("n, it dropped one", Score(0.0, "it dropped one")),
        ("0,5", Score(0.5)),
        ("skip did not see", Score(None, "did not see")),
        *((answer, None) for answer in ("", "nan", "7", "perhaps")),
    ],
)
def test_a_score_is_read_as_it_is_typed(answer, score):
    assert read_score(answer) == score


@pytest.mark.parametrize(
    ("typed", "raised"),
    [(b"\nok\nYES\r\n", None), (b"no\nyes\n", KeyboardInterrupt), (b"\n\n", rtsim.InputError)],
)
async def test_only_a_plain_yes_confirms(typed, raised):
    reader, writer = os.pipe()
    os.write(writer, typed)
    os.close(writer)
    kept = os.dup(0)
    os.dup2(reader, 0)
    try:
        await Operator(yes=False).confirm([], "Go?")
    except (KeyboardInterrupt, rtsim.InputError) as error:
        assert type(error) is raised
    else:
        assert raised is None
    finally:
        os.dup2(kept, 0)
        os.close(kept)
        os.close(reader)
