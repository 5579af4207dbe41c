"""The process that pictures are made in: `python -P -m rtsim.camera`, with MUJOCO_GL set."""

import sys
import time
from pathlib import Path

import PIL.Image
import zmq

from rtsim.camera.messages import Developed, Open, Shoot, ToCamera
from rtsim.camera.studio import Studio
from rtsim.errors import InputError
from rtsim.lifeline import watch_parent
from rtsim.sensing import Image
from rtsim.wire.codec import decode, encode
from rtsim.wire.sockets import open_socket


class _Operator:
    def __init__(self) -> None:
        self._studio: Studio | None = None
        self._unstored: OSError | None = None

    def answer(self, request: Open | Shoot) -> Developed:
        if error := self._unstored:
            return Developed(error=error.strerror or str(error), errno=error.errno or 0)
        began = time.perf_counter()
        try:
            images = self._open(request) if isinstance(request, Open) else self._shoot(request)
        except InputError as refusal:
            return Developed(error=str(refusal))
        return Developed(images, time.perf_counter() - began)

    def store(self, images: tuple[Image, ...], paths: tuple[str, ...]) -> None:
        try:
            for image, path in zip(images, map(Path, paths), strict=False):
                path.parent.mkdir(parents=True, exist_ok=True)
                if image.format == "jpeg":
                    path.write_bytes(image.data)
                else:
                    PIL.Image.fromarray(image.array()).save(path, compress_level=1)
        except OSError as error:
            self._unstored = error

    def _open(self, request: Open) -> tuple[Image, ...]:
        if self._studio:
            self._studio.close()
        self._studio = None
        self._studio = Studio(request.stage, request.first, request.eye)
        return self._shoot(Shoot(request.first, 0.0, request.cameras))

    def _shoot(self, request: Shoot) -> tuple[Image, ...]:
        studio, still = self._studio, request.still
        if studio is None or still is None:
            return ()
        return tuple(
            studio.picture(still, c, request.time_s, request.markers) for c in request.cameras
        )


def main() -> None:
    lifeline, address = sys.argv[1:]
    watch_parent(int(lifeline), address)
    runner, operator = open_socket(zmq.DEALER), _Operator()
    runner.bind(address)
    while True:
        request = decode(runner.recv(), ToCamera)
        reply = operator.answer(request)
        runner.send(encode(reply))
        if isinstance(request, Shoot):
            operator.store(reply.images, request.paths)


if __name__ == "__main__":
    main()
