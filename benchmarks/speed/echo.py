"""The floors under a gate's round trip, on pyzmq alone. `python -m ... ADDRESS KIND` serves one.

A `bytes` echo packs and unpacks one string with msgpack. A `state` echo encodes a real request,
decodes it and answers with a verdict, and has nothing else of rtsim's.
"""

import sys
import time
from collections.abc import Callable
from typing import Literal

import msgpack
import zmq

from rtsim.plugins.protocol import VERSION, Reply, Request
from rtsim.verdict import Verdict
from rtsim.wire.codec import decode, encode

Kind = Literal["bytes", "state"]

_ALLOWED = Verdict("allow")
_ANSWERS: dict[str, Callable[[bytes], bytes]] = {
    "bytes": lambda data: msgpack.packb(msgpack.unpackb(data)),
    "state": lambda data: encode(Reply(VERSION, decode(data, Request).id, verdict=_ALLOWED)),
}


def serve(address: str, kind: str) -> None:
    """Answer each message, for ever."""
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.ROUTER)
    socket.bind(address)
    answer = _ANSWERS[kind]
    while True:
        client, data = socket.recv_multipart()
        socket.send_multipart([client, answer(data)])


def round_trips_s(
    address: str, kind: Kind, request: Request, count: int, period_s: float
) -> list[float]:
    """Send `request`, or as many bytes, once a period, and time each until its answer is read."""
    size = len(encode(request))
    message: dict[str, object] = {"id": 0, "data": bytes(size)}
    message["data"] = bytes(2 * size - len(msgpack.packb(message)))
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)

    def round_trip() -> None:
        if kind == "bytes":
            socket.send(msgpack.packb(message))
            msgpack.unpackb(socket.recv())
        else:
            socket.send(encode(request))
            decode(socket.recv(), Reply)

    with socket:
        socket.connect(address)
        round_trip()
        took_s, start = [], time.perf_counter()
        for number in range(count):
            time.sleep(max(0.0, start + number * period_s - time.perf_counter()))
            sent = time.perf_counter()
            round_trip()
            took_s.append(time.perf_counter() - sent)
    return took_s


if __name__ == "__main__":
    serve(*sys.argv[1:])
