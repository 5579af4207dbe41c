import os
import subprocess
import sys

import pytest

from rtsim.camera import gl
from rtsim.errors import InputError


@pytest.fixture
def trial(monkeypatch, tmp_path):
    """Put a shell script in the place of the process that tries a back end."""

    def install(script):
        program = tmp_path / "python"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setattr(sys, "executable", str(program))
        monkeypatch.setattr(sys, "platform", "linux")
        monkeypatch.delenv("MUJOCO_GL", raising=False)

    gl._problem.cache_clear()
    yield install
    gl._problem.cache_clear()


def test_a_crash_is_passed_over_and_nothing_is_tried_twice(trial, tmp_path):
    trial(f'echo $MUJOCO_GL >> "{tmp_path}/tried"; [ $MUJOCO_GL = osmesa ] || kill -KILL $$')
    assert gl.find_backend() == gl.find_backend() == "osmesa"
    assert (tmp_path / "tried").read_text().split() == ["egl", "osmesa"]
    assert gl.try_backends()["egl"] == "it crashed with signal 9"


def test_a_hang_is_given_up_on(trial, monkeypatch):
    trial("exec sleep 60")
    monkeypatch.setattr(gl, "_TIMEOUT_S", 0.05)
    assert set(gl.try_backends().values()) == {"it drew nothing in 0.05 s"}


def test_with_no_gl_the_error_names_each_trial_and_the_ways_out(trial):
    trial("echo no $MUJOCO_GL here >&2; exit 1")
    with pytest.raises(InputError) as caught:
        gl.find_backend()
    for words in ("no egl here", "no osmesa here", "no glfw here", "libosmesa6", "--observe text"):
        assert words in str(caught.value)


@pytest.mark.parametrize("chosen", ["vulkan", gl.NO_GL])
def test_the_users_own_choice_is_never_replaced(monkeypatch, chosen):
    monkeypatch.setenv("MUJOCO_GL", chosen)
    with pytest.raises(InputError, match=f"(?s){chosen}: .*MUJOCO_GL is set"):
        gl.find_backend()


def test_a_process_that_never_draws_loads_no_gl():
    code = (
        "import sys, rtsim.camera.gl; assert 'mujoco' not in sys.modules; "
        "import mujoco; assert not {'OpenGL', 'glfw'} & set(sys.modules)"
    )
    environment = os.environ | {"MUJOCO_GL": gl.NO_GL}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0
