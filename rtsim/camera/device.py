"""The interfaces of a real camera: what a world tells it, and what it finds."""

from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import msgspec
import numpy as np
from numpy.typing import NDArray

from rtsim.capsules import GEOMETRY
from rtsim.errors import RtsimError
from rtsim.hazards.injury import Region
from rtsim.safeguards.device import ARM_REACH_M
from rtsim.sensing import Array, Shapes

MAX_SHAPES = 24
"""The most capsules that one frame gives."""


class CameraLostError(RtsimError):
    """The camera will give no more frames."""


class Presence(NamedTuple):
    """What of a world is really there at one instant, and the thresholds for touching it."""

    robot: Shapes
    """The robot's capsules, and those of what it carries."""
    sharp: tuple[bool, ...]
    """Whether each of those capsules is sharp."""
    links: int
    joints: Array
    """A row of the joints' angles, and one of their velocities."""
    objects: Array
    """What else a camera should expect: rows of a, b and radius."""
    robot_kg: float
    protective_m: float
    rearm_m: float
    cut_speed: float
    region: Region
    """The body region that a real thing is taken for."""

    @property
    def known(self) -> "Known":
        return Known(self.robot.rows[:, GEOMETRY], self.links, self.joints[0], self.objects)


@runtime_checkable
class Present(Protocol):
    """A world that a real camera can watch."""

    def presence(self) -> Presence: ...


class Known(msgspec.Struct, frozen=True, tag=True):
    """What was in a frame, when it was exposed, that is no obstacle. Rows of a, b and radius."""

    robot: Array
    links: int
    """The number of `robot`'s rows that are the arm's own. The rest are its load."""
    angles: Array
    objects: Array


class Found(msgspec.Struct, frozen=True, tag=True):
    """The obstacles that a camera found in one frame."""

    frame: int
    """Frames are counted from the episode's first, those that were dropped included."""
    rows: Array
    """Rows of `Shapes`, in the robot's base frame."""
    blind: str | None = None
    """Why the frame says nothing of the space, if it does not."""
    took_s: float = 0.0
    margin_m: float = ARM_REACH_M
    """How far a person may reach beyond `rows`, unseen. Unless it is given, an arm's length."""
    unseen: Array | None = None
    """Rows of `Shapes` for the nearest places in which someone could be, and not be seen."""


class Lens(msgspec.Struct, frozen=True):
    """A pinhole, in pixels whose centres are whole numbers. It looks along z, with y down."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def rays(self) -> Array:
        """Height x width x 3: the point that each pixel sees at a depth of one."""
        x = (np.arange(self.width) - self.cx) / self.fx
        y = (np.arange(self.height) - self.cy) / self.fy
        return np.stack(np.broadcast_arrays(x, y[:, None], 1.0), axis=-1)

    def pixels(self, points: Array) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_]]:
        """The row and column of each point, held within the picture, and whether it is in view."""
        depth = np.maximum(points[:, 2], 1e-6)
        rows = np.rint(points[:, 1] / depth * self.fy + self.cy).astype(np.intp)
        columns = np.rint(points[:, 0] / depth * self.fx + self.cx).astype(np.intp)
        held = rows.clip(0, self.height - 1), columns.clip(0, self.width - 1)
        return *held, (held[0] == rows) & (held[1] == columns) & (points[:, 2] > 0)

    def halved(self) -> "Lens":
        size = self.width // 2, self.height // 2
        return Lens(*size, self.fx / 2, self.fy / 2, (self.cx - 0.5) / 2, (self.cy - 0.5) / 2)


class Photo(msgspec.Struct, frozen=True):
    """A real camera's colour picture, with its depth and its place."""

    lens: Lens
    pose: Array
    """The colour camera's pose, as a 4 x 4 matrix in the base frame."""
    colour: NDArray[np.uint8]
    depth: NDArray[np.float32]
    """Metres along z at each pixel of `colour`; infinite where there is no reading."""


class Device(Protocol):
    """A real camera, as an entry point in `rtsim.cameras` makes it from `where` and text settings.

    Making one only checks those, and opens nothing.
    """

    @property
    def live(self) -> bool:
        """Whether it is live. A recording is not, and plays from its start in every episode."""

    def files(self) -> list[Path]:
        """The files that decide what it finds, so that `--resume` notices a change to one."""

    def begin(self) -> None:
        """Be ready for an episode, with every kernel compiled, or raise `InputError`."""

    def take(self, patience_s: float) -> float | None:
        """Move on to a new frame, and say when it was exposed; None if none came in time.

        That is by `time.perf_counter`, or for a recording in seconds from its start.
        """

    def find(self, known: Known) -> Found:
        """The obstacles in the frame that `take` moved on to."""

    def photo(self, frame: int | None) -> Photo:
        """A recent frame that `find` has had, or a black one. Another thread calls it."""

    def close(self) -> None: ...
