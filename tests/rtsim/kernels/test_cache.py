"""The kernel cache: never stale, never needlessly missed, and shared by processes."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import numba
import pytest

from rtsim.kernels import kernel
from rtsim.kernels.cache import MachineCode, cached
from rtsim.kernels.fingerprint import fingerprint
from tests.rtsim.rig import PATIENCE_S

CALLEE = "from rtsim.kernels import kernel\n@kernel\ndef step(x):\n    return x + {}\n"
CONSTANTS = "LIMIT = {}\nPAIR = ({}, 0)\n"
CALLER = """
from callee import step
from constants import LIMIT, PAIR
from rtsim.kernels import kernel

@kernel
def total(x):
    return step(x) + LIMIT + PAIR[0]

print(total(0), "compiled" if total.translator.overloads else "cached")
"""


@pytest.fixture
def total(tmp_path):
    def run(step=1, limit=10, pair=100, cache=tmp_path / "cache"):
        (tmp_path / "callee.py").write_text(CALLEE.format(step))
        (tmp_path / "constants.py").write_text(CONSTANTS.format(limit, pair))
        return subprocess.check_output(
            [sys.executable, "-B", tmp_path / "caller.py"],
            env=os.environ | {"RTSIM_CACHE": str(cache), "TMPDIR": str(tmp_path)},
            text=True,
            timeout=PATIENCE_S,
        ).strip()

    (tmp_path / "caller.py").write_text(CALLER)
    return run


@pytest.mark.slow
def test_the_cache_is_used_until_a_callee_or_a_constant_changes(total):
    assert total() == "111 compiled"
    assert total() == "111 cached"
    assert total(step=2) == "112 compiled"
    assert total(limit=20) == "121 compiled"
    assert total(pair=200) == "211 compiled"


@pytest.mark.slow
def test_it_runs_where_no_cache_can_be_written(total, tmp_path):
    # A file in a folder's place stops root too, which permissions do not.
    (tmp_path / "file").touch()
    (tmp_path / f"rtsim-cache-{os.getuid()}").touch()
    assert total(cache=tmp_path / "file" / "cache") == "111 compiled"


SOURCE = """
import enum, math, typing, numba, numpy as np

class Pair(typing.NamedTuple):
    low: float
    high: float = 1.5

class Given(typing.NamedTuple):
    near: float
    far: float

class Side(enum.IntEnum):
    LEFT = 2

settings.GAIN = 3
TABLE, NESTED, UNUSED = np.array([4.0, 5.0]), ((6, 0), "a"), 70

@numba.njit
def theirs(x):
    return x + 8

def make(step):
    @kernel
    def stepped(x):
        return x + step
    return stepped

stepped = make(9)

@kernel
def leaf(x, extra=10):
    return math.sin(x) + TABLE[1] + NESTED[0][0] + settings.GAIN + Side.LEFT + extra

def unrelated():
    return 71

@kernel
def middle(x):
    return leaf(x) + Pair(x).high + theirs(x) + stepped(x)

@kernel
def root(given):
    return middle(given.near)
"""


def key_of(source):
    names = {"__name__": "sample", "kernel": kernel, "settings": ModuleType("settings")}
    exec(source, names)
    return fingerprint(names["root"], (numba.typeof(names["Given"](0.0, 0.0)),))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("math.sin", "math.cos"),
        ("5.0]", "5.5]"),
        ("5.0]", "5.0], 'f4'"),
        ("(6, 0)", "(6.0, 0)"),
        ("GAIN = 3", "GAIN = 4"),
        ("LEFT = 2", "LEFT = 3"),
        ("extra=10", "extra=11"),
        ("= 1.5", "= 2.5"),
        ("x + 8", "x - 8"),
        ("make(9)", "make(12)"),
        ("near: float\n    far: float", "far: float\n    near: float"),
    ],
)
def test_all_that_goes_into_the_machine_code_changes_its_name(old, new):
    assert old in SOURCE
    assert key_of(SOURCE.replace(old, new)) != key_of(SOURCE)


@pytest.mark.parametrize(("old", "new"), [("70", "72"), ("71", "72"), ("import", "\n\nimport")])
def test_no_other_edit_does(old, new):
    assert old in SOURCE
    assert key_of(SOURCE.replace(old, new)) == key_of(SOURCE)


CODE = MachineCode(os.urandom(4096), "symbol", {}, (), portable=True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RTSIM_CACHE", str(tmp_path))
    return tmp_path


def test_what_several_want_at_once_is_compiled_once(folder):
    together, compiled = threading.Barrier(4), []

    def compile_it():
        compiled.append(None)
        threading.Event().wait(0.05)  # for the others to get as far, if nothing stops them
        return CODE

    def want(_):
        together.wait(PATIENCE_S)
        return cached("name", compile_it)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(want, range(4))) == [CODE] * 4
    assert len(compiled) == 1


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:99] + data[100:]])
def test_a_damaged_file_is_replaced(folder, damage):
    cached("name", lambda: CODE)
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    other = CODE._replace(symbol="other")
    assert cached("name", lambda: other) == cached("name", pytest.fail) == other


def test_code_that_holds_an_address_is_not_kept(folder):
    cached("name", lambda: CODE._replace(symbol="first", portable=False))
    assert cached("name", lambda: CODE) == CODE


def name_of(number):
    return f"step-{number:032x}"


def test_the_kernels_used_longest_ago_are_deleted_and_no_other_file(folder, monkeypatch):
    monkeypatch.setattr("rtsim.kernels.cache.MOST_KEPT", 3)
    others = {"notes.txt", "linux.kernel", f"{name_of(9)}.kernel.copy"}
    for name in others:
        (folder / name).touch()
        os.utime(folder / name, (0, 0))
    for number in (1, 2, 3):
        cached(name_of(number), lambda: CODE)
        os.utime(folder / f"{name_of(number)}.kernel", (number, number))
    cached(name_of(1), pytest.fail)
    cached(name_of(4), lambda: CODE)
    kept = {f"{name_of(number)}.kernel" for number in (1, 3, 4)}
    assert {file.name for file in folder.iterdir()} == others | kept


def test_those_that_prune_side_by_side_each_get_their_own_code(folder, monkeypatch):
    monkeypatch.setattr("rtsim.kernels.cache.MOST_KEPT", 2)
    wanted = [name_of(number * 3 % 7) for number in range(200)]

    def want(name):
        return cached(name, lambda: CODE._replace(symbol=name)).symbol

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(want, wanted)) == wanted
    want(name_of(7))
    assert len(list(folder.iterdir())) == 2
