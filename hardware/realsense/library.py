"""pyrealsense2, imported on use, and kept off the network."""

import json
import sys
from typing import Any

from rtsim.errors import InputError, how_to_install


def library() -> Any:
    """The `pyrealsense2` module, or an `InputError` that says how to get it."""
    try:
        import pyrealsense2
    except ModuleNotFoundError:
        if sys.platform == "darwin":
            raise InputError("a RealSense needs pyrealsense2, which macOS has none of") from None
        raise InputError(
            f"a RealSense needs pyrealsense2, on Python 3.14 or older; {how_to_install('hardware')}"
        ) from None
    except ImportError as error:
        raise InputError(
            f"pyrealsense2 does not load ({error}): apt install libusb-1.0-0"
        ) from None
    return pyrealsense2


def context() -> Any:
    """A library context that does not search the network for cameras, as it would by default."""
    return library().context(json.dumps({"dds": {"enabled": False}}))


def info(device: Any, name: str) -> str:
    """One field of a device's information; empty if it has none."""
    field = getattr(library().camera_info, name)
    return device.get_info(field) if device.supports(field) else ""
