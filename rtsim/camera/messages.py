"""What is said to and by the cameras' processes. These are private to one release."""

from typing import TypeAlias

import msgspec

from rtsim.camera.device import Found, Known
from rtsim.camera.stills import Still
from rtsim.camera.terms import CameraSpec
from rtsim.sensing import Camera, Image, Marker


class Open(msgspec.Struct, frozen=True, tag=True):
    """Set the stage for an episode, and try each camera once."""

    stage: str | None
    first: Still
    cameras: tuple[Camera, ...]
    eye: str | None = None
    """Where a real camera's process listens."""


class Shoot(msgspec.Struct, frozen=True, tag=True):
    """With no cameras, it only waits for earlier pictures to be stored."""

    still: Still | None = None
    time_s: float = 0.0
    cameras: tuple[Camera, ...] = ()
    markers: tuple[Marker, ...] = ()
    paths: tuple[str, ...] = ()
    """Where to store each picture, which is done after replying."""


class Developed(msgspec.Struct, frozen=True):
    images: tuple[Image, ...] = ()
    took_s: float = 0.0
    error: str | None = None
    errno: int | None = None
    """Set if an earlier picture could not be stored."""


class Prepare(msgspec.Struct, frozen=True, tag=True):
    """Have a real camera ready for an episode."""

    camera: CameraSpec


class Prepared(msgspec.Struct, frozen=True):
    error: str | None = None


class Watch(msgspec.Struct, frozen=True, tag=True):
    zero: float | None
    """When tick 0 starts, by `time.perf_counter`. None on the virtual clock."""


class Exposed(msgspec.Struct, frozen=True, tag=True):
    at: float
    """By `time.perf_counter`, or on the virtual clock in world time."""


class Lost(msgspec.Struct, frozen=True, tag=True):
    reason: str


ToCamera: TypeAlias = Open | Shoot
ToEye: TypeAlias = Prepare | Watch | Known
FromEye: TypeAlias = Exposed | Found | Lost


def photo_address(eye: str) -> str:
    return f"{eye}p"
