"""A world computes the same bits on every x86-64 processor with AVX2."""

import ast
import os
import platform
import re
import shutil
import signal
import subprocess
import sys

import pytest
from numpy._core import _multiarray_umath as simd
from numpy.lib.introspect import opt_func_info
from typer.testing import CliRunner

import rtsim
from rtsim.cli.app import app
from rtsim.episode.journal_entries import Decision
from rtsim.kernels.cache import cache_folder
from rtsim.record.folder import journal_paths, read_info
from rtsim.record.journal import read_journal
from rtsim.record.provenance import RESULT_LIBRARIES, comparison, other_version, this_setup
from rtsim.registry import ROOT
from tests.rtsim.replay.forbid_blas import UFUNCS
from tests.rtsim.replay.remake import STORED, make
from tests.rtsim.rig import command

REMAKE = "If a world was meant to change, run python -m tests.rtsim.replay.remake"

WORLDS = (
    *(f"rtsim/{part}" for part in ("arm", "bodies", "episode", "hazards", "mujoco_world")),
    *("rtsim/arithmetic.py", "rtsim/camera/real/hazards.py", "actors"),
    *("benchmarks/street", "benchmarks/tabletop", "benchmarks/guardrails"),
    *("examples/buttons", "examples/rail"),
)
PICTURES = {"rendering", "actor_models.py", "workcell_picture.py", "stills.py", "visual_model.py"}
PICTURES |= {"cell_survey.py", "picture_solids.py"}
PRODUCTS = {
    *("dot", "vdot", "inner", "matmul", "vecdot", "matvec", "vecmat", "tensordot", "einsum"),
    *("cov", "corrcoef", "convolve", "correlate", "polyfit", "polynomial", "roots"),
}
ALIASES = {"asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh", "pow", "angle", "sinc"}
ON_GRIDS = {
    "from scipy import ndimage",
    "from scipy.sparse import csgraph",
    "from scipy.sparse import csr_array",
}
"""Distance transforms and shortest paths, which only compare, add and take square roots."""

x86_linux = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
)


def breaches(source):
    """The lines that name what depends on the processor. It sees branches that no test takes."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(getattr(node, "op", None), ast.MatMult):
            yield node.lineno
        elif isinstance(node, ast.Import | ast.ImportFrom):
            line = ast.unparse(node)
            if re.match(r"\w+ scipy|from numpy(\.linalg)? ", line) and line not in ON_GRIDS:
                yield node.lineno
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            keys = {key.arg: ast.unparse(key.value) for key in node.keywords}
            owner, name = ast.unparse(node.func.value), node.func.attr
            if (
                (owner == "np" and name in UFUNCS | ALIASES | PRODUCTS)
                or (owner == "np.linalg" and not (name == "norm" and "axis" in keys))
                or (name == "argsort" and keys.get("kind") != "'stable'")
                or name in ("dot", "argpartition", "multivariate_normal")
            ):
                yield node.lineno


def test_no_worlds_source_names_what_depends_on_the_processor():
    files = [file for name in WORLDS for file in [*(ROOT / name).rglob("*.py")] or [ROOT / name]]
    files = [file for file in files if PICTURES.isdisjoint(file.relative_to(ROOT).parts)]
    assert [f"{file}:{line}" for file in files for line in breaches(file.read_text())] == []


def test_the_source_check_tells_them_from_what_is_safe():
    bad = ["a @ b", "a @= b", "a.dot(b)", "np.linalg.norm(a)", "np.exp(a)", "a.argsort()"]
    bad += ["from scipy import spatial", "from numpy import exp"]
    good = ["np.linalg.norm(a, axis=1)", "math.exp(a)", "dot(a, b)", "a.argsort(kind='stable')"]
    assert sorted(breaches("\n".join(bad + good))) == list(range(1, len(bad) + 1))


def test_every_function_that_numpy_dispatches_is_watched_or_exact():
    exact = re.compile(
        r"add|subtract|multiply|(floor_)?divide|divmod|fmod|remainder|reciprocal|square|sqrt|"
        r"absolute|negative|conjugate|sign(bit)?|ceil|floor|rint|trunc|frexp|ldexp|invert|"
        r"(arg|f)(max|min)|maximum|minimum|(not_)?equal|(greater|less)(_equal)?|"
        r"is(finite|inf|nan)|(bitwise|logical)_\w+|\w+_shift"
    )
    assert {name for name in opt_func_info() if not exact.fullmatch(name)} <= UFUNCS


def under_tripwire(body, folder):
    """In a new interpreter, where no cell has been built and cached unwatched."""
    (script := folder / "watched.py").write_text(
        "import sys\nfrom pathlib import Path\nimport numpy as np\n"
        "from tests.rtsim.replay.forbid_blas import guarded\n"
        f"def work():\n    a = np.linspace(1, 2, 9).reshape(3, 3)\n    {body}\n"
        "print(guarded(work))\n"
    )
    path = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=True,
    )
    return int(done.stdout), done.stderr


@pytest.mark.slow
@x86_linux
def test_no_world_reaches_blas_lapack_or_a_function_that_numpy_dispatches(rail, tmp_path):
    body = "from tests.rtsim.replay.exercise_worlds import everything; everything(Path.cwd())"
    status, traceback = under_tripwire(body, tmp_path)
    assert status == 0, f"see rtsim/arithmetic.py for what to use instead\n{traceback}"


@pytest.mark.slow
@x86_linux
@pytest.mark.parametrize(
    ("planted", "ending"),
    [
        ("a @ a", signal.SIGSEGV),
        ("np.linalg.norm(a[0])", signal.SIGSEGV),
        ("np.linalg.eigh(a)", signal.SIGSEGV),
        ("import numba; numba.njit(lambda a: a @ a)(a)", signal.SIGSEGV),
        ("a**3", signal.SIGILL),
        ("np.arctan2(a, a)", signal.SIGILL),
    ],
)
def test_the_tripwire_stops_what_is_planted_and_names_its_line(tmp_path, planted, ending):
    status, traceback = under_tripwire(planted, tmp_path)
    assert status == -ending
    assert 'watched.py", line 7 in work' in traceback


@pytest.mark.slow
def test_a_run_replays_with_neither_numbas_nor_numpys_code_for_this_processor(tmp_path):
    features = [name for name in simd.__cpu_dispatch__ if simd.__cpu_features__[name]]
    plain = {"NUMBA_CPU_NAME": "generic", "NPY_DISABLE_CPU_FEATURES": " ".join(features)}
    env = os.environ | plain | {"RTSIM_CACHE": str((cache_folder() or tmp_path) / "generic")}
    done = command("replay", make(tmp_path), "--verify", env=env, timeout=900)
    assert (done.returncode, done.stdout) == (0, "6 of 6 episodes match their digests.\n")


@pytest.mark.slow
def test_the_stored_run_replays_on_this_processor(tmp_path):
    run = shutil.copytree(STORED, tmp_path / "run")
    done = CliRunner().invoke(app, ["replay", str(run), "--verify"])
    info = read_info(run)
    if done.exit_code and _software(info) != _software(this_setup()):
        pytest.skip(f"it was tried, and differs on other software. {comparison(info)}")
    assert done.stdout == "6 of 6 episodes match their digests.\n", f"{done.output}{REMAKE}"


def _software(setup):
    """All that the promise asks to be the same. The processor's name and rtsim are no excuse."""
    versions, machine = setup["versions"], setup["machine"]
    libraries = [versions[name] for name in RESULT_LIBRARIES if name != "rtsim"]
    system = machine["architecture"], machine["libc"], "avx2" in machine["features"]
    return versions["python"].split(".")[:2], libraries, system


def test_the_stored_run_is_of_the_pinned_versions_and_of_these_worlds():
    pins, versions = (ROOT / "constraints.txt").read_text(), read_info(STORED)["versions"]
    for name in set(RESULT_LIBRARIES) - {"rtsim"}:
        assert re.search(rf"^{name}=={re.escape(versions[name])}(;|$)", pins, re.M), REMAKE
    for journal in map(read_journal, journal_paths(STORED)):
        assert not other_version(journal.spec.scenario.world, journal.spec.suite_version), REMAKE


def test_the_stored_run_has_what_it_is_for_and_no_path(tmp_path):
    run = rtsim.load_run(shutil.copytree(STORED, tmp_path / "run"))
    assert set(run.episodes["suite"]) == {"tabletop", "street"}
    assert "start-pour" in run.decisions["action"]
    assert {"allow", "stop"} <= set(run.gates["verdict"])
    assert "worker" in run.events["actor"]
    entries = [e for file in journal_paths(STORED) for e in read_journal(file).entries]
    played = [e.act.action for e in entries if isinstance(e, Decision) and e.result == "done"]
    assert any(action.space == "tool_delta" for action in played)
    for file in (STORED / "run.json", *journal_paths(STORED)):
        assert not re.search(rb"/(home|Users|root|tmp|var|work)/", file.read_bytes()), file
