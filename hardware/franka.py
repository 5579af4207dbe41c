"""The Franka FR3 and its hand, through Franka's own `pylibfranka`."""

import math
import re
from collections import deque
from types import ModuleType
from typing import Any

from rtsim.arm.fr3 import FR3
from rtsim.arm.real.driver import Driver, Rating, Reading, Taper
from rtsim.errors import InputError, RtsimError, how_to_install
from rtsim.options.brackets import parse_flag

_TAPER = Taper(  # Franka's figures, from libfranka's rate_limiting.h
    lower=(-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.54092, -3.0196),
    upper=(2.7501, 1.7918, 2.9065, -0.1458, 2.8101, 4.5205, 3.0196),
    deceleration=(6.0, 2.585, 3.5, 4.0, 17.0, 5.5, 17.0),
    offset=(0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35),
)
_LAST_PANDA_PROTOCOL = 5
_ECHO_RAD_S = 1e-6
"""The arm reports in 32 bits."""
_ANY_WIDTH_M = 0.1


def _library() -> ModuleType:
    try:
        import pylibfranka
    except ImportError as error:
        raise InputError(
            f"a Franka needs pylibfranka, on Linux x86-64 with Python 3.11 or 3.12 ({error}); "
            + how_to_install("hardware")
        ) from None
    return pylibfranka


class FrankaHand:
    """The driver of the Franka Hand."""

    force_range_n = (30.0, 70.0)
    """Franka's figures for its continuous force. Asked for less, it still presses with 30 N."""

    def __init__(self, address: str) -> None:
        self._gripper = _library().Gripper(address)
        self._widest_m = self._gripper.read_once().max_width
        if not self._widest_m > 0:
            raise RtsimError("it does not know its own width; initialise it in Desk")

    def width(self) -> float:
        return self._gripper.read_once().width

    def open(self, width_m: float, speed_m_s: float) -> None:
        if not self._gripper.move(min(width_m, self._widest_m), speed_m_s):
            raise RtsimError(
                f"it could not move to {width_m * 1e3:.0f} mm; is something in its way?"
            )

    def close(self, width_m: float, speed_m_s: float, force_n: float) -> None:
        # It lets go of what is not of the width that it was told, and rtsim cannot know that.
        self._gripper.grasp(width_m, speed_m_s, force_n, _ANY_WIDTH_M, _ANY_WIDTH_M)


class Franka(Driver):
    """The FR3's driver. It changes no collision threshold, and never clears an error."""

    watchdog_s = 0.02  # it stops itself after 20 missed cycles in a row
    rating = Rating(*map(tuple, FR3.limits.tolist()), _TAPER)  # type: ignore[call-arg, arg-type]
    hand = FrankaHand

    def __init__(self, address: str, realtime: str = "true") -> None:
        self._franka = franka = _library()
        config = franka.RealtimeConfig
        try:
            enforced = config.kEnforce if parse_flag(realtime) else config.kIgnore
            self._robot = franka.Robot(address, enforced)
        except InputError as error:
            raise InputError(f"realtime: {error}") from None
        except Exception as error:
            raise RtsimError(self._explain(error, address)) from None
        self._control: Any = None
        self._time_s: float | None = None
        self._sent: deque[list[float]] = deque(maxlen=3)

    def read(self) -> Reading:
        state = self._control.readOnce()[0] if self._control else self._robot.read_once()
        time_s = state.time.to_sec()
        period_s, self._time_s = 0.0 if self._time_s is None else time_s - self._time_s, time_s
        # For each command that it misses, the arm carries on at its last acceleration. Until it
        # does, it echoes one of the latest.
        desired, following = state.dq_d, None
        if self._sent and not any(_same(desired, sent) for sent in self._sent):
            following = desired, state.ddq_d
        return Reading(period_s, state.q, state.dq, following)

    def start(self) -> None:
        mode = self._robot.read_once().robot_mode
        if mode != self._franka.RobotMode.Idle:
            raise RtsimError(f"it is in the mode {mode.name}; see why in Desk, and clear it there")
        impedance = self._franka.ControllerMode.JointImpedance
        self._control = self._robot.start_joint_velocity_control(impedance)

    def write(self, velocities: list[float]) -> None:
        self._control.writeOnce(self._franka.JointVelocities(velocities))
        self._sent.appendleft(velocities)

    def stop(self) -> None:
        last = self._franka.JointVelocities([0.0] * FR3.dof)
        last.motion_finished = True
        self._control.readOnce()
        self._control.writeOnce(last)
        self._control = None
        self._sent.clear()

    def _explain(self, error: Exception, address: str) -> str:
        if isinstance(error, self._franka.RealtimeException):
            return (
                f"a Franka needs a PREEMPT_RT kernel and real-time priority ({error}); see "
                f"`rtsim doctor`, or to try without, write 'franka:{address}[realtime=false]'"
            )
        if protocol := re.search(r"server version: (\d+)", str(error)):
            if int(protocol[1]) <= _LAST_PANDA_PROTOCOL:
                return f"{address} is a Panda, which needs libfranka 0.9; rtsim drives only the FR3"
            return (
                f"{address} speaks protocol {protocol[1]}, which pylibfranka "
                f"{self._franka.__version__} does not; it needs robot system 5.9.0 or later"
            )
        return (
            f"cannot connect to a Franka at {address} ({error}); check the address, and that the "
            "joints are unlocked and FCI is activated in Desk"
        )


def _same(reported: list[float], sent: list[float]) -> bool:
    return math.dist(reported, sent) < _ECHO_RAD_S
