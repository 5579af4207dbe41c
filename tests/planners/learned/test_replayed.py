"""Rows from runs that only their journals can bring back."""

import numpy as np
import pytest
from msgspec.structs import replace

from planners.learned.collecting import Extras, _replayed
from rtsim.camera.terms import CameraSpec
from rtsim.episode.episode import Episode
from rtsim.episode.inputs import Sighting
from rtsim.record.journal import Journal
from tests.benchmarks.tabletop.rig import Rig, scene
from tests.hardware.rig import RealRig
from tests.hardware.test_care import stored

pytestmark = pytest.mark.slow


def rows_of(folder, journal):
    assert stored(folder, journal).matches
    rows = _replayed(folder, Extras(), journal.spec.id)
    return rows.select("action", "elapsed_s", "outcome", "digest").rows()


def test_a_real_arms_episode_is_collected_from_its_samples(tmp_path):
    journal = RealRig(scenario=scene(timeout="30ms")).do("wait-1s").journal()
    assert rows_of(tmp_path, journal) == [("wait-1s", 0.03, "timeout", journal.result.digest)]


def test_a_real_cameras_episode_is_collected_from_its_sightings(tmp_path):
    rig = Rig(scene(timeout="30ms"))
    Episode.__init__(rig, replace(rig.spec, camera=CameraSpec("test", "test")))
    rig.begin("wait-1s").run(10).apply(Sighting(5, 0, np.ones((1, 13), np.float32)))
    journal = Journal(rig.spec, 1000, rig.finish().entries, rig.result())
    assert rows_of(tmp_path, journal) == [("wait-1s", 0.03, "timeout", journal.result.digest)]
