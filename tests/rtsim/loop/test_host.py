import zmq
from msgspec.structs import replace

from rtsim import Action
from rtsim.episode.episode import Episode
from rtsim.episode.inputs import Act
from rtsim.loop.host import Host
from rtsim.loop.messages import Begin, Deliver, Go
from rtsim.wire.codec import encode
from tests.rtsim.rig import episode_of


def test_a_robot_that_paces_the_loop_is_braked_when_its_world_raises(rail, monkeypatch):
    spec = replace(episode_of(paced=True).spec, clock="wall")
    advance, worlds = Episode.advance, []

    def failing(episode, limit):
        if not episode.world.robot.still:
            worlds.append(episode.world)
            raise ZeroDivisionError
        advance(episode, limit)

    monkeypatch.setattr(Episode, "advance", failing)
    with (
        zmq.Context() as context,
        context.socket(zmq.PAIR) as near,
        context.socket(zmq.PAIR) as far,
    ):
        near.bind("inproc://loop")
        far.connect("inproc://loop")
        far.send(encode(Go(spec.id)))
        far.send(encode(Deliver(spec.id, Act(Action("move-1m")), 0.02)))
        result = Host(near)._attempt(Begin(spec.id, spec, {}))
    assert "ZeroDivisionError" in result.error
    assert worlds[0].robot.still
    assert worlds[0].facts()["x_m"] < 0.1
