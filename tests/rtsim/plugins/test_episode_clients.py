"""A served plug-in's state belongs to one episode."""

import pytest

from rtsim.plugins.episode_clients import EpisodeClients
from rtsim.plugins.protocol import VERSION, Request


def refused(calls):
    """The places of the refused calls, among words such as `a:reset`, from the client `a`."""
    clients, found = EpisodeClients(), []
    for place, call in enumerate(calls.split()):
        client, method = call.split(":")
        if reply := clients.refusal(client.encode(), Request(VERSION, place, method)):
            assert reply.outage.lasting and reply.verdict is None
            found.append(reply.id)
    return found


@pytest.mark.parametrize(
    ("calls", "places"),
    [
        ("a:reset a:monitor a:reset x:monitor a:review x:monitor a:reset y:monitor a:review", []),
        ("a:reset a:plan b:hello a:plan b:reset b:plan a:reset a:plan", []),
        ("a:plan b:plan c:plan", []),
        ("a:reset a:plan b:reset a:plan b:plan a:plan", [3, 5]),
        ("a:reset x:monitor b:reset x:monitor y:monitor", [3]),
        ("a:reset b:reset x:monitor y:monitor x:monitor y:monitor", [4]),
    ],
)
def test_only_an_episode_that_another_has_displaced_is_refused(calls, places):
    assert refused(calls) == places
