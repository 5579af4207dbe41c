"""A client that knows only the wire protocol.

It imports nothing of rtsim's, as a client in another language could not.
"""

import msgpack
import zmq


def array(*shape):
    size = 8
    for length in shape:
        size *= length
    return {"dtype": "<f8", "shape": shape, "data": bytes(size)}


def choice(progress):
    timing = {"duration_s": 1.0, "times_s": []}
    return {"description": "", "progress": progress, "path": array(0, 0, 7), **timing}


def observation(**progress):
    nothing = {"names": [], "parts": [], "rows": array(0, 13)}
    stopping = {"speed": 0.0, "time_s": 0.0, "distance_m": 0.0}
    return {
        "time_s": 0.0,
        "sensed_s": 0.0,
        "valid": True,
        "robot": nothing,
        "actors": nothing,
        "clearance": float("inf"),
        "command": {"action": None, "moves": False, "stopping": stopping},
        "stopping": stopping,
        "joints": None,
        "latency_s": 0.0,
        "decision": 0,
        "task": "go on",
        "facts": {},
        "choices": {name: choice(metres) for name, metres in progress.items()},
    }


class Client:
    def __init__(self, address):
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger, self.socket.rcvtimeo = 0, 60_000
        self.socket.connect(address)
        self.id = 0

    def send(self, method, version=1, **fields):
        self.id += 1
        request = {"version": version, "id": self.id, "method": method, **fields}
        self.socket.send(msgpack.packb(request))

    def call(self, method, **fields):
        self.send(method, **fields)
        return msgpack.unpackb(self.socket.recv())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()
