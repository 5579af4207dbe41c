import msgspec
import numpy as np
import polars as pl
import pytest

import rtsim
from benchmarks.street import SUITE
from planners.learned import collection
from planners.learned.collection import Extras
from planners.learned.dataset import read_datasets, schema, write_dataset
from planners.learned.settings import TrainingSettings
from planners.learned.transitions import transitions
from rtsim import InputError
from rtsim.record.folder import RunFolder
from tests.planners.learned.datasets import ACTIONS, collected, in_order, made_up

TWO_STEPS = [[(0, 0, {"progress_m": 4, "passive": 9, "elapsed_s": 5}), (1, 1, {"passive": 1})]]


def test_a_dataset_reads_back_with_where_it_came_from(tmp_path):
    table = collected(file := tmp_path / "a [1].parquet", planner="greedy", seeds="3-4")
    read = read_datasets([file])
    assert read.table.equals(table)
    assert table.schema == schema(ACTIONS)
    assert table.select("map", "seed", "privileged").unique().sort("seed").rows() == [
        ("lane", 3, False),
        ("lane", 4, False),
    ]
    assert (read.parts[0].source["planner"], read.parts[0].privileged) == (["greedy"], False)


def test_a_held_out_map_is_refused_under_any_name(tmp_path):
    (own := tmp_path / "mine.toml").write_text(
        SUITE.scenarios["terrace-1"].read_text().replace('"terrace"', '"Terrace"')
    )
    for scenario in ("harbour-1", own):
        with pytest.raises(InputError, match="held out"):
            collection.training_grid({"scenario": scenario})
    with pytest.raises(InputError, match="'harbour', a map that is held out"):
        read_datasets([made_up(tmp_path / "d", TWO_STEPS, map="harbour")])


def test_what_is_not_a_whole_dataset_is_refused(tmp_path):
    good = made_up(tmp_path / "good", TWO_STEPS * 2)
    table, (about,) = read_datasets([good]).table, read_datasets([good]).parts
    bad, older = tmp_path / "bad", msgspec.structs.replace(about, suite_version=0)
    for spoil, words in (
        (lambda: None, "no dataset file"),
        (lambda: bad.write_bytes(b""), "cannot read"),
        (lambda: bad.write_bytes(good.read_bytes()[:-40]), "cannot read"),
        (lambda: table.write_parquet(bad), "no provenance"),
        (lambda: write_dataset(bad, table.drop("map"), about), "column 'map'"),
        (lambda: write_dataset(bad, table.sort("decision"), about), "whole episodes"),
        (lambda: write_dataset(bad, table.head(3), about), "whole episodes"),
        (lambda: write_dataset(bad, table.with_columns(goals=np.nan), about), "not finite"),
        (lambda: write_dataset(bad, table, msgspec.structs.replace(about, format=9)), "version"),
        (lambda: write_dataset(bad, table, msgspec.structs.replace(about, weights={})), "differ"),
        (lambda: write_dataset(bad, table, older), "is of version 0 of the"),
    ):
        spoil()
        with pytest.raises(InputError, match=words):
            read_datasets([good, bad])


def test_passive_harm_falls_on_the_action_that_chose_the_place(tmp_path):
    settings = TrainingSettings("rl", discount=0.9, caution=2, failure=7)

    def of(outcome):
        return transitions(read_datasets([made_up(tmp_path / "d", TWO_STEPS, outcome)]), settings)

    struck = of("struck")
    assert struck.discounts.tolist() == pytest.approx([0.9**5, 0])
    assert struck.rewards.tolist() == pytest.approx([4 - 0.5 - 2 * 5 * 0.9**5, -7])
    assert of("success").rewards[1] == 0
    assert (struck.usable.tolist(), of("timeout").usable.tolist()) == ([0, 1], [0])


def test_a_strike_while_it_thinks_falls_on_the_action_before(tmp_path):
    table = read_datasets([made_up(tmp_path / "d", TWO_STEPS, "struck")])
    table.table[1, "action"] = None
    found = transitions(table, TrainingSettings("rl", discount=0.9, caution=1, failure=7))
    assert (found.usable.tolist(), found.discounts[0]) == ([0], 0)
    assert found.rewards[0] == pytest.approx(4 - 0.5 - (5 + 7) * 0.9**5)


@pytest.mark.slow
def test_by_default_it_takes_every_route_of_the_three_training_maps():
    names = [scenario.name for scenario in collection.training_grid({}).scenarios]
    assert len(names) == 20
    assert {name.partition("-")[0] for name in names} == {"lane", "market", "avenue"}


@pytest.mark.slow
def test_a_run_gives_the_rows_that_its_planner_does_less_the_held_out_ones(tmp_path):
    options = {"suite": "street", "planner": "cautious", "latency": "3s"}
    run = rtsim.bench(
        **options, scenario="lane-2,terrace-1", clock="virtual", jobs=1, out=tmp_path / "r"
    )
    source = collection.from_run(run.path, Extras())
    table = collection.collect(source, tmp_path / "a", in_order)
    assert source.left_out == ("1 on maps that are held out",)
    assert table.equals(collected(tmp_path / "b", **options, scenario="lane-2"))
    played = run.decisions.filter(pl.col("episode") == table["episode"][0])
    assert table.select("action", "observed_s").equals(played.select("action", "observed_s"))
    RunFolder(run.path).note(stopped="--max-cost 1 is reached")
    assert collection.from_run(run.path, Extras()).left_out[1].endswith("--max-cost 1 is reached")


@pytest.mark.parametrize(
    "remedy", ["lead=auto", "lead=1s", "handover=drop", "meanwhile=reflex[latency=10ms]"]
)
def test_rl_refuses_rows_that_overlap_other_actions(tmp_path, remedy):
    def read(planner):
        return read_datasets([made_up(tmp_path / "data", TWO_STEPS, planner=planner)])

    rl = TrainingSettings(method="rl")
    with pytest.raises(InputError, match="use --method bc"):
        transitions(read(f"greedy[{remedy}]"), rl)
    assert len(transitions(read(f"greedy[{remedy}]"), TrainingSettings(method="bc")).usable) == 2
    assert len(transitions(read("greedy[lead=0,meanwhile=none]"), rl).usable) == 2
    assert len(transitions(read("gone.py:Planner[latency=trace:gone]"), rl).usable) == 2
