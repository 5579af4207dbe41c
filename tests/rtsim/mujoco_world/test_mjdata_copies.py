"""Saved copies of an `MjData`."""

import copy

import mujoco

from rtsim.mujoco_world.mjdata_copies import DataSaver

BALL = '<mujoco><worldbody><body><freejoint/><geom size="1"/></body></worldbody></mujoco>'


def test_a_copy_is_used_again_only_when_nobody_holds_it(monkeypatch):
    model, saver, made = mujoco.MjModel.from_xml_string(BALL), DataSaver(), []
    data, held, make = mujoco.MjData(model), {}, copy.copy
    monkeypatch.setattr(copy, "copy", lambda given: made.append(1) or make(given))
    for step in range(12):
        mujoco.mj_step(model, data)
        saved = saver.save(model, data)
        if step % 4 == 0:
            held[data.qpos[2]] = saved
        del saved
    assert len(made) == len(held) + 1 == 4
    for height, saved in held.items():
        saved.write_into(model, data)
        assert data.qpos[2] == height
