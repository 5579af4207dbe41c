"""Any `Stream` of depth frames as a `Device`."""

from collections import deque
from pathlib import Path

import numpy as np

from hardware.depth.calibration import Calibration, load_calibration, usual_place
from hardware.depth.detection import ObstacleDetector
from hardware.depth.fenced_areas import parse_fenced
from hardware.depth.frames import Frame, Optics, Stream, cells_of
from rtsim.arm.solids import inverted, placed
from rtsim.camera.device import Found, Known, Photo
from rtsim.sensing import Array

_KEPT_FRAMES = 30


class DepthCamera:
    """A calibrated depth camera, which finds obstacles in each frame of its stream."""

    _optics: Optics
    _calibration: Calibration
    _detector: ObstacleDetector
    _frame: Frame

    def __init__(self, stream: Stream, calibration: str, fenced: str = "") -> None:
        self.stream, self._fenced = stream, parse_fenced(fenced)
        self._file = Path(calibration).expanduser() if calibration else None
        self._recent: deque[Frame] = deque(maxlen=_KEPT_FRAMES)

    @property
    def live(self) -> bool:
        return self.stream.recording is None

    def calibration_file(self, optics: Optics) -> Path:
        return self._file or usual_place(optics.serial)

    def files(self) -> list[Path]:
        calibration = self._file or usual_place(self.stream.serial())
        return [calibration, *filter(None, [self.stream.recording])]

    def begin(self) -> None:
        self._optics = optics = self.stream.start()
        self._calibration = load_calibration(self.calibration_file(optics), optics)
        self._detector = ObstacleDetector(self._calibration, optics.unit_m, self._fenced)
        self._recent.clear()

    def take(self, patience_s: float) -> float | None:
        if (frame := self.stream.read(patience_s)) is None:
            return None
        self._frame = frame
        return frame.exposed

    def find(self, known: Known) -> Found:
        self._recent.append(self._frame)
        return self._detector.find(self._frame, known)

    def photo(self, frame: int | None) -> Photo:
        optics, lens = self._optics, self._optics.colour_lens
        colour = np.zeros((lens.height, lens.width, 3), np.uint8)
        depth = np.full((lens.height, lens.width), np.inf)
        # One that has been let go is not made up for with a later one, which would show the future.
        if kept := next((f for f in self._recent.copy() if f.number == frame), None):
            colour, depth = colour if kept.colour is None else kept.colour, _aligned(kept, optics)
        return Photo(lens, self._calibration.pose @ optics.colour_pose, colour, depth.astype("f4"))

    def close(self) -> None:
        self.stream.stop()


def _aligned(frame: Frame, optics: Optics) -> Array:
    """The depth as the colour camera would have it."""
    lens, cells = optics.colour_lens, cells_of(frame.depth, optics.unit_m)
    points = optics.lens.halved().rays()[cells > 0] * cells[cells > 0, None]
    points = placed(inverted(optics.colour_pose), points)
    rows, columns, shown = lens.pixels(points)
    # A cell covers several of the colour's pixels.
    reach = int(lens.fx / optics.lens.fx + 0.5)
    dots = np.full((lens.height + 2 * reach, lens.width + 2 * reach), np.inf)
    np.minimum.at(dots, (rows[shown] + reach, columns[shown] + reach), points[shown, 2])
    tall = np.min([dots[i : i + lens.height] for i in range(2 * reach + 1)], axis=0)
    return np.min([tall[:, j : j + lens.width] for j in range(2 * reach + 1)], axis=0)
