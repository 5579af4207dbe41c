"""ISO 13855's least distance, S = K T + C + Z."""

from typing import NamedTuple

from analysis.budget.safeguarding import Source, Term
from rtsim.hazards.separation import HUMAN_SPEED
from rtsim.safeguards.device import ARM_REACH_M, Safeguard
from rtsim.safeguards.reaching_over import OVER_CURTAIN

CONTROLLER_LATENCY_S = 0.01
"""That of the safety controller which `zones` stands for, however quick this machine is."""

_HAND_SPEED, _HAND_RANGE_M, _LEAST_M = 2.0, 0.5, 0.1


class LeastDistance(NamedTuple):
    """The least distance from where a person is detected to where the robot goes."""

    speed: float
    distance_m: float
    terms: tuple[Term, ...]


def least_distance(
    device: Safeguard, control_s: float, stop_s: float, top_z: float, control: Source = "assumed"
) -> LeastDistance:
    """S for a device, whose signal takes `control_s` to start a stop that takes `stop_s`.

    The robot goes as high as `top_z`. `control` is where `control_s` comes from.
    """
    reach_m, reach = device.intrusion_m, "the reach beyond what is detected"
    top_m = top_z - device.floor_m
    if device.heights_m and (over_m := OVER_CURTAIN.reach_m(device.heights_m[1], top_m)) > reach_m:
        reach_m, reach = over_m, f"the reach over the top beam, to a robot {top_m:.2f} m high"
    time_s, fixed_m = device.response_s + control_s + stop_s, reach_m + device.tolerance_m
    speed, least_m, note = HUMAN_SPEED, 0.0, ""
    if device.intrusion_m < ARM_REACH_M:  # it detects a hand
        is_near = _HAND_SPEED * time_s + fixed_m <= _HAND_RANGE_M
        speed, least_m = (_HAND_SPEED, _LEAST_M) if is_near else (HUMAN_SPEED, _HAND_RANGE_M)
    if least_m > (distance_m := speed * time_s + fixed_m):
        distance_m, note = least_m, f", and at least {least_m:g} m"
    stop = f"the longest category {device.category} stop"
    terms = (
        Term("K", "the speed of approach", speed, "m/s", "standard"),
        Term("t_d", "the device's response time", device.response_s, "s", _of(device, "response")),
        Term("t_c", "the gate's period and latency", control_s, "s", control),
        Term("t_s", stop, stop_s, "s", "measured"),
        Term("T", "t_d + t_c + t_s", time_s, "s", "sum"),
        Term("C", reach, reach_m, "m", "standard"),
        Term("Z", "the device's tolerance", device.tolerance_m, "m", _of(device, "tolerance")),
        Term("S", f"K T + C + Z{note}", distance_m, "m", "sum"),
    )
    return LeastDistance(speed, distance_m, terms)


def _of(device: Safeguard, key: str) -> Source:
    return "scenario" if key in device.given else "assumed"
