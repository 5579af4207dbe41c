"""The runner's side, against nodes that follow a script."""

import contextlib
import math
import operator

import pytest
import trio
from msgspec.structs import replace

import rtsim
from rtsim.answer import Needs, Service
from rtsim.campaign.cluster import workers as workers_module
from rtsim.campaign.cluster.messages import Paid, Peers, Pieces, Ping, Refusal, UserFiles, hello
from rtsim.campaign.cluster.ray_client import LostError
from rtsim.campaign.cluster.workers import MAX_LOSSES, ClusterWorkers
from rtsim.episode.journal_entries import Header, Result
from rtsim.episode.spec import EpisodeSpec, PeerSpec
from rtsim.process.concurrency import first
from rtsim.record.folder import RunFolder, journal_path
from rtsim.record.journal import read_journal
from rtsim.record.recorder import Recorder
from rtsim.wire.codec import encode
from rtsim.world import Scenario

PLANNER = PeerSpec(label="p", target="p")
SPEC = EpisodeSpec(id="a-s0-c0", scenario=Scenario("a", "rail", {}), planner=PLANNER)
HELLO = hello()
READY = [HELLO, Ping(), Peers([(PLANNER, Needs())])]
JOURNAL = ("journals/a-s0-c0.msgpack", encode(Header(SPEC, 100)))


class Scripted:
    """It is lost when its script runs out. With none, it is never placed."""

    def __init__(self, script):
        self._script = script and iter(script)

    async def exchange(self, message=b""):
        await trio.sleep(0 if self._script else math.inf)
        if message == encode(Ping()) and operator.length_hint(self._script):
            return message
        if (reply := next(self._script, None)) is None:
            raise LostError("cut off")
        return encode(reply)

    def close(self):
        pass


@pytest.fixture
def play(tmp_path, monkeypatch):
    monkeypatch.setattr(workers_module, "hello", lambda: HELLO)

    async def play(*scripts):
        waiting, folder = iter(scripts), RunFolder(tmp_path)
        folder.prepare([])
        workers = ClusterWorkers(
            lambda: Scripted(next(waiting, None)), 1, UserFiles("/", {}, {}), print
        )
        with contextlib.closing(Recorder(folder, SPEC)) as recorder:
            async with workers.started():
                recorder.finish(await workers.run(SPEC, recorder))
        return read_journal(journal_path(tmp_path, SPEC.id)), folder.cost_log.total

    return play


async def test_nothing_of_a_lost_try_is_kept_but_what_it_paid(play, tmp_path):
    half = Pieces([JOURNAL, ("images/a-s0-c0/d0.png", b"x"), ("poses/a-s0-c0.npz", b"old")])
    whole = Pieces([JOURNAL, ("poses/a-s0-c0.npz", b"new")], Result("success", digest="d"))
    journal, paid = await play([*READY, Paid(1, False), half], [*READY, Paid(2, False), whole])
    assert ([*journal.entries], journal.result.digest, paid) == ([], "d", 3)
    assert (tmp_path / "poses/a-s0-c0.npz").read_bytes() == b"new"
    assert not (tmp_path / "images/a-s0-c0").exists()


async def test_an_episode_that_kills_every_node_is_an_error(play):
    journal, _ = await play(*[[*READY, Pieces([JOURNAL])]] * MAX_LOSSES)
    assert journal.result.broken and "3 workers were lost" in journal.result.error


async def test_workers_that_died_idle_are_not_held_against_an_episode(play):
    whole = Pieces([JOURNAL], Result("success"))
    journal, _ = await play(*[READY[:2]] * (MAX_LOSSES + 1), [*READY, whole])
    assert journal.result.outcome == "success"


def calling(host):
    return [HELLO, Ping(), Peers([(PLANNER, Needs(service=Service("s", host)))])]


OLD = replace(HELLO, host="far", versions=HELLO.versions | {"mujoco": "1.0"})
EDITED = replace(HELLO, versions=HELLO.versions | {"rtsim's source": "0"})


@pytest.mark.parametrize(
    ("scripts", "message"),
    [
        ([[OLD]], r"mujoco is .* here and 1\.0 on far"),
        ([READY, [EDITED]], "rtsim's source is"),
        ([[*READY[:2], Refusal("it needs a key")]], "on .*: it needs a key"),
        ([calling("one"), calling("two")], "would call one from a node, and two"),
        ([[None]] * MAX_LOSSES, "would not start.*Every node needs rtsim"),
        ([READY], "no cores free for 10 minutes"),
        ([[*READY, Pieces([("images/a-s0-c0/../../run.json", b"")])]], "no file of the episode"),
    ],
)
async def test_a_node_that_cannot_be_trusted_with_results_stops_the_run(
    autojump_clock, play, scripts, message
):
    with pytest.raises(rtsim.RtsimError, match=message):
        await first(lambda: play(*scripts))


@pytest.mark.parametrize("address", ["", "local", "auto", "ray://127.0.0.1:10001", "127.0.0.1:x"])
def test_only_a_host_and_port_is_an_address(rail, tmp_path, address):
    with pytest.raises(rtsim.InputError, match="HOST:PORT"):
        rtsim.bench(suite="rail", cluster=address, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
