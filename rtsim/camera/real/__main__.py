"""The process that a real camera is read in: `python -P -m rtsim.camera.real`.

It works one frame at a time. It says when the frame was exposed, is told what was where at that
moment, and answers with what else it found. Frames that come meanwhile are dropped, not queued.
"""

import sys
import threading
import time

import numpy as np
import zmq
from msgspec.structs import replace

from rtsim.camera.device import CameraLostError, Device, Found, Known
from rtsim.camera.real.messages import (
    Exposed,
    Lost,
    PrepareCamera,
    Prepared,
    StartWatching,
    ToCamera,
    photo_address,
)
from rtsim.camera.real.spec import CameraSpec, make_device
from rtsim.capsules import COLUMNS
from rtsim.errors import RtsimError
from rtsim.process.parent_exit import die_with_parent, watch_parent
from rtsim.wire.codec import decode, encode
from rtsim.wire.sockets import Socket, open_socket, readable, receive_from, send_to

_POLL_S = 0.1


class CameraReader:
    """Serves a `Device`: its frames to the loop, and its photos to the render process."""

    def __init__(self, socket: Socket) -> None:
        self._socket = socket
        self._camera: CameraSpec | None = None
        self._device: Device | None = None
        self._loop = b""
        self._zero: float | None = None
        self._exposed = 0.0

    def serve(self) -> None:
        while True:
            client, data = receive_from(self._socket)
            match decode(data, ToCamera):
                case PrepareCamera(camera):
                    self._loop = b""
                    send_to(self._socket, client, encode(self._prepare(camera)))
                case StartWatching(zero):
                    self._loop, self._zero, self._exposed = client, zero, 0.0
                    self._announce()
                case Known() as known if client == self._loop:
                    send_to(self._socket, client, encode(self._find(known)))
                    self._announce()

    def serve_photos(self, socket: Socket) -> None:
        while True:
            client, data = receive_from(socket)
            if device := self._device:
                send_to(socket, client, encode(device.photo(decode(data, int | None))))

    def _prepare(self, camera: CameraSpec) -> Prepared:
        try:
            if not self._device or camera != self._camera:
                if self._device:
                    self._device.close()
                self._device, self._camera = make_device(camera), camera
            self._device.begin()
        except RtsimError as error:
            return Prepared(str(error))
        return Prepared()

    def _find(self, known: Known) -> Found:
        assert self._device is not None
        began = time.perf_counter()
        found = self._device.find(known)
        shapes = (rows for rows in (found.rows, found.unseen) if rows is not None)
        if not (all(np.isfinite(rows).all() for rows in shapes) and 0 <= found.margin_m < np.inf):
            found = Found(found.frame, np.zeros((0, COLUMNS)), "it gave shapes that are nowhere")
        return replace(found, took_s=time.perf_counter() - began)

    def _announce(self) -> None:
        try:
            while not readable(self._socket):
                if (at := self._take()) is not None:
                    send_to(self._socket, self._loop, encode(Exposed(at)))
                    return
        except CameraLostError as error:
            send_to(self._socket, self._loop, encode(Lost(str(error))))

    def _take(self) -> float | None:
        assert self._device is not None
        at = self._device.take(_POLL_S)
        if at is None or self._zero is None:
            return at
        if self._device.live:
            # The loop has no tick for an earlier one, which may have lain waiting for minutes.
            return at if at >= self._zero else None
        # Played in real time, a recording loses the frames that a camera would have replaced.
        interval_s, self._exposed = at - self._exposed, at
        return None if self._zero + at + interval_s < time.perf_counter() else self._zero + at


def main() -> None:
    """Serve a real camera until the parent process ends."""
    lifeline, address = sys.argv[1:]
    watch_parent(int(lifeline), address)
    die_with_parent(int(lifeline))  # a camera's library may hang with the interpreter's lock held
    # A picture in flight must not delay a frame, so the two never share a socket.
    frames, photos = open_socket(zmq.ROUTER), open_socket(zmq.ROUTER)
    frames.bind(address)
    photos.bind(photo_address(address))
    reader = CameraReader(frames)
    threading.Thread(target=reader.serve_photos, args=(photos,), daemon=True).start()
    reader.serve()


if __name__ == "__main__":
    main()
