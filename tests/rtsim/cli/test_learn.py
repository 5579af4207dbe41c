import json

import polars as pl
import pytest
from typer.testing import CliRunner

from planners.learned.dataset import read_datasets
from rtsim.cli.app import app
from tests.planners.learned.vlm.rig import write_walk
from tests.rtsim.rig import command


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("collect --out new --scenario harbour-1", "held out"),
        ("collect --out kept", "kept exists"),
        ("collect run --out new --seeds 1", "leave out --seeds"),
        ("collect run --out new", "not a run folder"),
        ("train kept --out new", "cannot read kept"),
        ("train kept --out kept", "kept is a file"),
        ("train kept --out new --method ppo", "unknown method"),
        ("train kept --out new --method rl --discount 1", "--discount must be between"),
        ("train kept --out new --caution 2", "add --method rl"),
        ("train kept --out new --rank 4", "add --base"),
        ("train kept --out new --base model --caution 2", "--caution is for the small policy"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    (kept := tmp_path / "kept").write_text("mine")
    done = CliRunner().invoke(app, arguments.split())
    assert (done.exit_code, words in done.output) == (2, True), done.output
    assert (list(tmp_path.iterdir()), kept.read_text()) == ([kept], "mine")


@pytest.mark.slow
def test_a_users_planner_and_any_number_of_jobs_give_the_same_rows(tmp_path):
    (tmp_path / "mine.py").write_text("from planners.baselines import Greedy\n")
    tables = []
    for name, planner, jobs in (("a", "greedy", 2), ("b", "mine.py:Greedy", 1)):
        options = f"--scenario lane-1 --seeds 0-1 --planner {planner} --jobs {jobs} --out {name}"
        done = command("collect", *options.split(), "--json", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        tables.append(read_datasets([tmp_path / name]).table)
        assert json.loads(done.stdout)["decisions"] == tables[-1].height
    assert tables[0].drop("planner").equals(tables[1].drop("planner"))
    assert [path.name for path in tmp_path.glob("*.run")] == ["b.run"]


@pytest.mark.slow
def test_any_number_of_jobs_give_the_same_pictures(tmp_path):
    write_walk(tmp_path, 2)
    for jobs in ("1", "2"):
        options = f"--scenario walk.toml --seeds 0-1 --planner greedy --images --out {jobs}"
        done = command("collect", *options.split(), "--jobs", jobs, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    one, two = (pl.read_parquet(tmp_path / jobs) for jobs in ("1", "2"))
    assert all(picture.startswith(b"\xff\xd8") for row in two["images"] for picture in row)
    assert two["images"].list.len().min() > 0 and one.equals(two)
