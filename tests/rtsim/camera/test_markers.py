import itertools
import math

import numpy as np
import PIL.Image
import pytest

from rtsim.camera.markers import draw_markers, place_badges

RADIUS = 12


@pytest.mark.parametrize("middle", [(320, 240), (4, 4), (635, 240)])
def test_badges_of_a_crowd_stay_whole_apart_and_off_every_place(middle):
    spots = [tuple(spot) for spot in middle + np.random.default_rng(0).uniform(-4, 4, (5, 2))]
    centres = place_badges(np.zeros((480, 640, 3), np.uint8), spots, RADIUS)
    assert all(RADIUS <= x <= 640 - RADIUS and RADIUS <= y <= 480 - RADIUS for x, y in centres)
    assert min(math.dist(*pair) for pair in itertools.combinations(centres, 2)) >= 2 * RADIUS
    assert min(math.dist(*pair) for pair in itertools.product(centres, spots)) >= 2 * RADIUS


def test_a_badge_keeps_off_what_there_is_to_see():
    pixels = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
    pixels[:, :310] = 128
    [(x, _)] = place_badges(pixels, [(320, 240)], RADIUS)
    assert x + RADIUS <= 310


def test_every_number_looks_different():
    frames = {number: PIL.Image.new("RGB", (224, 224)) for number in range(1, 21)}
    for number, frame in frames.items():
        draw_markers(frame, [(number, (100, 100))])
    assert len({frame.tobytes() for frame in frames.values()}) == 20
