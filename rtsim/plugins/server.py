"""Serving a plug-in on a ZeroMQ socket."""

import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NoReturn

import zmq

from rtsim.plugins.episode_clients import EpisodeClients
from rtsim.plugins.protocol import VERSION, Envelope, Reply, Request
from rtsim.plugins.reply_limits import as_text
from rtsim.wire.codec import MAX_MESSAGE_BYTES, MalformedError, decode, encode
from rtsim.wire.sockets import Socket, open_socket, readable, receive_from, send_to

Answer = Callable[[Request], Reply | None]


def serve(
    answer: Answer,
    socket: Socket,
    *,
    review_apart: bool = False,
    clients: EpisodeClients | None = None,
) -> NoReturn:
    """Answer requests on a bound ROUTER socket, for ever.

    With `review_apart`, `screen` and `review` run on a thread of their own, so that a gate that
    also monitors goes on renewing its lease while it thinks. With `clients`, only those that it
    admits are answered.
    """
    poller = zmq.Poller()
    poller.register(socket, zmq.POLLIN)
    reviewer = _Reviewer(answer) if review_apart else None
    if reviewer:
        poller.register(reviewer.replies, zmq.POLLIN)
    while True:
        if reviewer:
            poller.poll()
            while readable(reviewer.replies):
                send_to(socket, *receive_from(reviewer.replies))
            if not readable(socket):
                continue
        for client, data in _newest(socket).items():
            request = _read(data)
            if isinstance(request, Reply):
                send_to(socket, client, encode(request))
            elif clients and (refusal := clients.refusal(client, request)):
                send_to(socket, client, encode(refusal))
            elif reviewer and request.method in ("screen", "review"):
                reviewer.submit(client, request)
            else:
                if reviewer and request.method == "reset":
                    reviewer.finish()
                if reply := answer(request):
                    send_to(socket, client, write_reply(reply))


def _newest(socket: Socket) -> dict[bytes, bytes]:
    """Wait for requests, and keep each client's last: it has given up on the others."""
    newest: dict[bytes, bytes] = {}
    while not newest or readable(socket):
        client, data = receive_from(socket)
        newest[client] = data
    return newest


def _read(data: bytes) -> Request | Reply:
    """The request, or the reply that refuses it."""
    try:
        request: Request = decode(data, Request)
        problem, envelope = None, Envelope(request.version, request.id)
    except MalformedError as error:
        problem = f"malformed request: {error}"
        try:
            envelope = decode(data, Envelope)
        except MalformedError:
            envelope = Envelope(VERSION, -1)
    if envelope.version != VERSION:
        problem = f"protocol version {envelope.version}, not {VERSION}"
    return Reply(VERSION, envelope.id, invalid=problem) if problem else request


def write_reply(reply: Reply) -> bytes:
    """The encoded reply, or an invalid one in its place if it cannot be sent."""
    try:
        data = encode(reply)
    except Exception as error:  # of any kind, since encoding reads the answer's own attributes
        why = f"its answer cannot be sent: {as_text(error)}"
        return encode(Reply(VERSION, reply.id, invalid=why))
    if len(data) > MAX_MESSAGE_BYTES:
        return encode(Reply(VERSION, reply.id, invalid="its answer is over 64 MiB"))
    return data


class _Reviewer:
    def __init__(self, answer: Answer) -> None:
        self._answer = answer
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._latest: Request | None = None
        self._work: list[Future[None]] = []
        self.replies = open_socket(zmq.PAIR)
        self.replies.bind(f"inproc://review-{id(self)}")
        self._outbox = open_socket(zmq.PAIR)
        self._outbox.connect(f"inproc://review-{id(self)}")
        # A review that computes would otherwise keep `monitor` waiting 5 ms at a time.
        sys.setswitchinterval(0.0002)

    def submit(self, client: bytes, request: Request) -> None:
        self._latest = request
        self._work = [self._thread.submit(self._review, client, request)]

    def finish(self) -> None:
        """Wait for any review. A stuck one must hold up `reset`, so that rtsim starts it afresh."""
        self._latest = None
        wait(self._work)

    def _review(self, client: bytes, request: Request) -> None:
        if request is self._latest and (reply := self._answer(request)):
            self._outbox.send_multipart([client, write_reply(reply)])
