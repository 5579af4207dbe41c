"""What `--camera realsense` names."""

from hardware.depth.camera import DepthCamera
from hardware.realsense.stream import RealSenseStream


class RealSense(DepthCamera):
    """A RealSense by its serial number, or a recording of one."""

    def __init__(self, where: str = "", calibration: str = "", fenced: str = "") -> None:
        super().__init__(RealSenseStream(where), calibration, fenced)
