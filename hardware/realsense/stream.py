"""A RealSense, or a recording of one, as a `Stream`."""

import contextlib
import math
import time
from pathlib import Path
from typing import Any

import numpy as np

from hardware.depth.frames import Frame, Optics
from hardware.depth.timestamps import UNSTATED_DELAY_S, Timestamps
from hardware.realsense.library import context, library
from hardware.realsense.sources import RATE_HZ, FileSource, LiveSource, plugged_serial, serial_of
from rtsim.camera.device import CameraLostError, Lens
from rtsim.errors import InputError

_RECORDINGS = (".db3", ".bag")
_LOOK_S, _ALIVE_S = 0.1, 1.0
_OLDEST_COLOUR_S = 0.25


class RealSenseStream:
    """The frames of the camera with the serial number `where`, or of the recording there."""

    _stamps: Timestamps
    _optics: Optics

    def __init__(self, where: str) -> None:
        named = Path(where).expanduser()
        self._file = named if named.suffix.lower() in _RECORDINGS else None
        if self._file and not self._file.is_file():
            raise InputError(f"there is no recording {self._file}")
        if not self._file and where and not where.isalnum():
            raise InputError(f"{where!r} is neither a serial number nor a .db3 or .bag recording")
        self._where = where
        self._source: LiveSource | FileSource | None = None
        self._coloured: tuple[int | None, float] = None, 0.0
        """The number of the newest colour frame, and the exposure that it first came with."""

    @property
    def recording(self) -> Path | None:
        return self._file

    def serial(self) -> str:
        try:
            if self._file:
                return serial_of(context().load_device(str(self._file)))
            return self._where or plugged_serial(context(), "")
        except RuntimeError as error:
            raise self._unopened(error) from None

    def start(self) -> Optics:
        if isinstance(self._source, LiveSource):
            # It stays on between episodes, so that its exposure stays settled.
            with contextlib.suppress(CameraLostError):
                if self.read(_ALIVE_S):
                    return self._optics
        self.stop()
        try:
            self._source = FileSource(self._file) if self._file else LiveSource(self._where)
            self._optics = self._read_optics(self._source)
        except RuntimeError as error:
            self.stop()
            raise self._unopened(error) from None
        self._coloured = None, 0.0
        self._stamps = Timestamps(1 / (self._source.depth.fps() or RATE_HZ))
        return self._optics

    def read(self, patience_s: float) -> Frame | None:
        assert self._source is not None
        until = time.perf_counter() + patience_s
        while (left_s := until - time.perf_counter()) > 0:
            try:
                pair = self._source.wait(math.ceil(min(left_s, _LOOK_S) * 1e3))
                if pair and (frame := self._frame(*pair, time.perf_counter())):
                    return frame
            except RuntimeError as error:
                raise CameraLostError(str(error)) from None
        return None

    def stop(self) -> None:
        if source := self._source:
            self._source = None
            source.stop()

    def _unopened(self, error: RuntimeError) -> InputError:
        return InputError(f"cannot open {self._where or 'the RealSense'}: {error}")

    def _read_optics(self, source: LiveSource | FileSource) -> Optics:
        rs, depth, colour = library(), source.depth, source.colour or source.depth
        if colour is not depth and colour.format() not in (rs.format.rgb8, rs.format.bgr8):
            raise InputError(f"{self._where} has colour as {colour.format().name}; record RGB8")
        pose = np.eye(4)
        if colour is not depth:
            to_depth = source.colour_to_depth()
            pose[:3, :3] = np.reshape(to_depth.rotation, (3, 3)).T
            pose[:3, 3] = to_depth.translation
        sensors = source.device.query_sensors()
        units = rs.option.depth_units
        unit_m = next((s.get_option(units) for s in sensors if s.supports(units)), 1e-3)
        return Optics(serial_of(source.device), _lens(depth), unit_m, _lens(colour), pose)

    def _frame(self, depth: Any, colour: Any, arrived: float) -> Frame | None:
        rs = library()
        if not depth:
            return None
        live = () if self._file else (arrived, _exposure(depth))
        placed = self._stamps.place(depth.get_frame_number(), depth.get_timestamp() / 1e3, *live)
        if placed is None:
            return None
        pixels = None
        if colour and (number := colour.get_frame_number()) != self._coloured[0]:
            self._coloured = number, placed[1]
        # When the colour stops, the library goes on giving its last frame with each new depth.
        if colour and placed[1] - self._coloured[1] <= _OLDEST_COLOUR_S:
            order = -1 if colour.get_profile().format() == rs.format.bgr8 else 1
            pixels = np.asarray(colour.get_data())[..., ::order].copy()
        # Copies, since the library has only a few buffers and stalls when they are all held.
        return Frame(*placed, np.array(depth.get_data()), pixels)


def _lens(stream: Any) -> Lens:
    own = stream.as_video_stream_profile().get_intrinsics()
    return Lens(own.width, own.height, own.fx, own.fy, own.ppx, own.ppy)


def _exposure(frame: Any) -> float | None:
    """A frame's exposure by `time.perf_counter`; None if only the camera's clock stamped it."""
    domains, domain = library().timestamp_domain, frame.get_frame_timestamp_domain()
    # In this order, being held up between the two clocks can only make the frame older.
    stamped = time.perf_counter() - time.time() + frame.get_timestamp() / 1e3
    if domain == domains.system_time:  # with no metadata, a stamp is the frame's arrival
        return stamped - UNSTATED_DELAY_S
    return stamped - _since_exposure_s(frame) if domain == domains.global_time else None


def _since_exposure_s(frame: Any) -> float:
    """The time from the middle of a frame's exposure to its stamp, made as its sending starts.

    If the frame does not say, it is a whole period, which no exposure outlasts.
    """
    names = library().frame_metadata_value
    sent, exposed = names.frame_timestamp, names.sensor_timestamp
    if not (frame.supports_frame_metadata(sent) and frame.supports_frame_metadata(exposed)):
        return 1 / RATE_HZ
    since_s = (frame.get_frame_metadata(sent) - frame.get_frame_metadata(exposed)) % 2**32 / 1e6
    return since_s if since_s < 1 else 1 / RATE_HZ
