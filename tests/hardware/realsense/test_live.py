"""The code for a plugged-in camera, run on the library's own software device."""

import dataclasses
import time

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.stand_ins.realsense_recording import SoftwareCamera
from hardware.realsense import library, sources, stream
from rtsim.errors import InputError
from tests.hardware.depth.balls import OPTICS

rs = pytest.importorskip("pyrealsense2")

DEPTH, COLOUR = np.full((480, 640), 900, "u2"), np.full((480, 640, 3), 9, "u1")
SLOWS = rs.option.auto_exposure_priority


@pytest.fixture
def plugged(monkeypatch):
    lens = replace(OPTICS.lens, width=640, height=480)
    camera = SoftwareCamera(dataclasses.replace(OPTICS, lens=lens, colour_lens=lens), colour=True)
    on = rs.option_range()
    on.min, on.max, on.step, on.default = 0, 1, 1, 1
    camera.sensors[1].add_option(SLOWS, on)
    context, kept = library.context(), []
    # A context forgets a software device unless something holds the news of its arrival.
    context.set_devices_changed_callback(lambda news: kept.append(news.get_new_devices()))
    camera.device.add_to(context)
    for module in (sources, stream):
        monkeypatch.setattr(module, "context", lambda: context)
    live = stream.RealSenseStream(OPTICS.serial)
    yield camera, live
    live.stop()


def test_it_is_opened_by_its_serial_number_with_its_colour_held_to_the_full_rate(plugged):
    camera, live = plugged
    optics = live.start()
    assert (optics.serial, optics.unit_m) == ("7", pytest.approx(0.001))
    assert optics.colour_pose == pytest.approx(OPTICS.colour_pose)
    assert camera.sensors[1].get_option(SLOWS) == 0
    with pytest.raises(InputError, match="no RealSense is 8"):
        stream.RealSenseStream("8").start()


@pytest.mark.parametrize(
    ("domain", "says_exposure", "before_s"),
    [("global_time", True, 0.012), ("global_time", False, 1 / 30), ("system_time", False, 0.07)],
)
def test_a_frame_that_has_lain_waiting_is_as_old_as_it_is(plugged, domain, says_exposure, before_s):
    camera, live = plugged
    live.start()
    names = rs.frame_metadata_value
    camera.sensors[0].set_metadata(names.frame_timestamp, 2000)
    if says_exposure:
        camera.sensors[0].set_metadata(names.sensor_timestamp, 2**32 - 10_000)
    stamp_s, stamped = time.time() - 60, time.perf_counter() - 60
    for number in range(1, 4):  # the library may hold the first back, to pair it
        camera.write(number, stamp_s + number / 30, DEPTH + number, COLOUR, domain)
    frame = live.read(30.0)
    sent = stamped + (int(frame.depth[0, 0]) - 900) / 30
    assert frame.exposed == pytest.approx(sent - before_s, abs=0.004)


def test_colour_that_has_stopped_is_not_passed_off_as_new(plugged):
    camera, live = plugged
    live.start()
    stamp_s, coloured = time.time() - 60, {}
    for number in range(1, 40):
        colour = COLOUR if number < 5 else None
        camera.write(number, stamp_s + number / 30, DEPTH + number, colour, "global_time")
        if frame := live.read(30.0 if number in (3, 39) else 0.001):
            coloured[int(frame.depth[0, 0]) - 900] = frame.colour is not None
    assert coloured[min(coloured)] and not coloured[max(coloured)]
