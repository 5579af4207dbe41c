"""The driver of an e-Series arm: joint velocities at 500 Hz, under the controller's watchdog.

Left to upload its own control script, `ur_rtde` first kills any running program. After a lost link
it uploads the script again, with no watchdog, and repeats its last command, which `speedj` then
follows for ever. So it is told to upload nothing, and this driver sends that same script, once.
"""

import contextlib
import ctypes
import re
import time
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from hardware.universal_robots.models import (
    ACCELERATION,
    CYCLE_S,
    MODELS,
    RATING,
    check_axes,
    model_name,
)
from hardware.universal_robots.status import BRAKED, PLAYING, STOPPED, speed_problem, stop_problem
from rtsim.arm.model import ArmModel
from rtsim.arm.real.driver import Driver, Reading
from rtsim.errors import InputError, RtsimError, how_to_install
from rtsim.process.priority import realtime_priority

WATCHDOG_S = 0.05
"""The controller stops the arm when no command has come for this long."""

_FIELDS = [
    "timestamp",
    "actual_q",
    "actual_qd",
    "target_qd",
    "robot_mode",
    "safety_status_bits",
    "runtime_state",
    "speed_scaling",
    "target_speed_fraction",
]
_OLDEST_VERSION = (5, 6)
"""The first that tells whether it is in remote control, and which model it is."""
_POLL_S = 100e-6
_UPLOAD_S, _BRAKING_S, _ENDING_S = 5.0, 1.0, 1.0
_STILL_RAD_S = 1e-3


def _library() -> SimpleNamespace:
    try:
        from dashboard_client import DashboardClient
        from rtde_control import RTDEControlInterface
        from rtde_receive import RTDEReceiveInterface
        from script_client import ScriptClient
    except ImportError as error:
        raise InputError(
            f"a UR needs ur_rtde, on Linux x86-64 with Python 3.11 or 3.12 ({error}); "
            + how_to_install("hardware")
        ) from None
    return SimpleNamespace(
        dashboard=DashboardClient,
        control=RTDEControlInterface,
        receiver=RTDEReceiveInterface,
        scripts=ScriptClient,
    )


class UniversalRobot(Driver):
    """An e-Series arm's driver. It never clears a stop, powers the arm or releases its brakes."""

    cycle_s = CYCLE_S
    watchdog_s = WATCHDOG_S
    rating = RATING

    def __init__(self, address: str) -> None:
        self._rtde, self._address = _library(), address
        with self._dashboard() as dashboard:
            self._version = self._check_version(dashboard.polyscopeVersion())
            self._model = self._check_name(dashboard.getRobotModel())
        with realtime_priority():  # for the thread that it starts
            self._receiver = self._rtde.receiver(address, 1 / CYCLE_S, _FIELDS)
        if self._receiver.getRobotMode() < BRAKED:
            raise RtsimError(f"cannot read {address}: {stop_problem(self._receiver)}")
        self._control: Any = None
        self._uploaded = self._in_control = self._moving = False
        self._time_s: float = self._receiver.getTimestamp()

    def check_model(self, arm: ArmModel) -> None:
        check_axes(arm, self._model)

    def read(self) -> Reading:
        try:
            reading = self._next()
            if self._in_control and (problem := self._problem(PLAYING)):
                with contextlib.suppress(RuntimeError, RtsimError):
                    self.stop()
                raise RtsimError(problem)
        except RtsimError:
            self._abandon()
            raise
        return reading

    def prepare(self) -> None:
        with self._dashboard() as dashboard:
            if not dashboard.isInRemoteControl():
                raise RtsimError(
                    "it is in local control; choose Remote Control on the teach pendant"
                )
        self._require(STOPPED)  # connecting writes to a register, which a program may be using
        control = self._rtde.control
        flags = int(control.FLAG_NO_WAIT) | int(control.FLAG_NO_EXT_FT)
        self._control = control(self._address, 1 / CYCLE_S, flags)
        self._upload()

    def start(self) -> None:
        self._require(PLAYING)
        if not self._control.setWatchdog(1 / WATCHDOG_S):
            raise RtsimError(self._problem(PLAYING) or "its watchdog could not be set")
        self._in_control = True
        self.write([0.0] * 6)

    def write(self, velocities: list[float]) -> None:
        self._moving = any(velocities)
        # If a stop has just begun this is not sent, and the next reading says why.
        self._control.speedJ(velocities, ACCELERATION, CYCLE_S)

    def stop(self) -> None:
        self._in_control = False
        # `speedStop` sends nothing while it waits, so from any speed it would trip the watchdog.
        until_s = self._time_s + _BRAKING_S
        while self._time_s < until_s and self._control.isProgramRunning():
            if max(map(abs, self._receiver.getTargetQd())) < _STILL_RAD_S:
                self._control.speedStop(ACCELERATION)
                self._control.stopScript()
                self._uploaded = not self._wait(self._ended, _ENDING_S)
                break
            self.write([0.0] * 6)
            self._next()
        self._abandon()

    def close(self) -> None:
        self._abandon()
        self._control = self._receiver = None  # each disconnects as it is deleted

    def _next(self) -> Reading:
        """Wait for a newer state. The library has no call for that, and gives a field at a time."""
        receiver = self._receiver
        # Each connection ends when its link closes, or has been silent for 2.5 s.
        while receiver.isConnected() and (not self._uploaded or self._control.isConnected()):
            if (time_s := receiver.getTimestamp()) == self._time_s:
                time.sleep(_POLL_S)
                continue
            positions, velocities = receiver.getActualQ(), receiver.getActualQd()
            if receiver.getTimestamp() == time_s:
                period_s, self._time_s = time_s - self._time_s, time_s
                return Reading(period_s, positions, velocities)
        # The library now connects again in threads of its own, and to delete it meanwhile can crash
        # or hang the process. So it is never deleted.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._control))
        raise RtsimError(f"the link to {self._address} was lost; check the cable")

    def _wait(self, condition: Callable[[], bool], longest_s: float) -> bool:
        """Whether `condition` comes to hold within so long, by the arm's clock."""
        until_s = self._time_s + longest_s
        while not condition() and self._time_s < until_s:
            self._next()
        return condition()

    def _problem(self, program: int) -> str | None:
        """What stands in the way of control, which needs `runtime_state` to be `program`."""
        receiver = self._receiver
        if problem := stop_problem(receiver):
            return problem
        if receiver.getRuntimeState() == program:
            return speed_problem(receiver, self._moving)
        if program == STOPPED:
            return "a program is running or paused on it; stop that on the teach pendant"
        return "its control script was paused or stopped; see why in the teach pendant's log"

    def _require(self, program: int) -> None:
        if problem := self._problem(program):
            raise RtsimError(problem)

    def _upload(self) -> None:
        scripts = self._rtde.scripts(self._address, *self._version)
        body = re.sub(r"# (float|int) register offset\n", r"\g<0>0", scripts.getScript())
        scripts.connect()
        try:
            self._next()
            self._require(STOPPED)  # a script takes the place of any program
            self._uploaded = True
            scripts.sendScriptCommand(f"def rtde_control():\n{body}end\n")
            if not self._wait(self._playing, _UPLOAD_S):
                raise RtsimError(
                    stop_problem(self._receiver)
                    or "its control script did not start; see why in the teach pendant's log"
                )
        finally:
            scripts.disconnect()

    def _playing(self) -> bool:
        """Whether both connections have heard that a program runs."""
        return bool(
            self._receiver.getRuntimeState() == PLAYING and self._control.isProgramRunning()
        )

    def _ended(self) -> bool:
        return bool(self._receiver.getRuntimeState() == STOPPED)

    def _abandon(self) -> None:
        """Have the dashboard end a script that may be left, if the controller can be reached.

        A paused one would go on at its last speed once it was resumed. And after a lost link, each
        of the library's own attempts to connect again would satisfy the watchdog.
        """
        uploaded, self._uploaded, self._in_control = self._uploaded, False, False
        if uploaded:
            with contextlib.suppress(RuntimeError, RtsimError), self._dashboard() as dashboard:
                dashboard.stop()

    @contextlib.contextmanager
    def _dashboard(self) -> Iterator[Any]:
        dashboard = self._rtde.dashboard(self._address)
        try:
            dashboard.connect()
        except RuntimeError:
            raise RtsimError(
                f"no UR dashboard answers at {self._address}; check the address, and that the "
                "Dashboard Server is enabled under Settings, Security, Services. PolyScope X has "
                "none, and rtsim does not drive it"
            ) from None
        try:
            yield dashboard
        finally:
            dashboard.disconnect()

    def _check_version(self, text: str) -> tuple[int, int]:
        if not (found := re.match(r"(\d+)\.(\d+)\.", text)):
            raise RtsimError(f"{self._address} gives its PolyScope's version as {text!r}")
        version = int(found[1]), int(found[2])
        if version[0] == 3:
            raise RtsimError(
                f"{self._address} is a CB3, whose cycle is 125 Hz; rtsim drives only the e-Series"
            )
        if not _OLDEST_VERSION <= version < (6, 0):
            raise RtsimError(f"{self._address} has PolyScope {text}; rtsim needs 5.6 or a later 5")
        return version

    def _check_name(self, text: str) -> int:
        if not (found := re.match(r"UR(\d+)", text)) or int(found[1]) not in MODELS:
            known = ", ".join(map(model_name, MODELS))
            raise RtsimError(f"{self._address} gives its model as {text!r}; rtsim knows {known}")
        return int(found[1])
