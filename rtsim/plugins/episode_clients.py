"""Keeping two episodes from sharing the state of one served plug-in."""

from collections import deque

from rtsim.answer import Outage
from rtsim.plugins.protocol import VERSION, Reply, Request

_REMEMBERED = 1000

_TAKEN = Outage(
    "another episode has taken its server over; a server holds one episode's state, so give each "
    "job, and each place in a chain, a server of its own",
    lasting=True,
)


class EpisodeClients:
    """Admits the two clients of the latest episode: the runner, which resets, and its loop."""

    def __init__(self) -> None:
        self._runner: bytes | None = None
        self._loop: bytes | None = None
        self._replaced: deque[bytes | None] = deque(maxlen=_REMEMBERED)

    def refusal(self, client: bytes, request: Request) -> Reply | None:
        """The reply to a client whose episode's state is gone. None if it is to be answered."""
        if request.method == "reset":
            self._replaced += (self._runner, self._loop)
            self._runner, self._loop = client, None
        elif request.method != "hello" and client not in (self._runner, self._loop):
            if client in self._replaced:
                return Reply(VERSION, request.id, outage=_TAKEN)
            self._replaced.append(self._loop)
            self._loop = client
        return None
