"""Tables that are kept up to date in batches equal those made whole from the journals."""

import random
import shutil
from pathlib import Path

import polars as pl
import pytest

import rtsim
from rtsim.record import index, rows, tables
from rtsim.record.folder import RunFolder
from rtsim.record.journal import read_journal
from rtsim.record.schema import TABLES, GateRow
from rtsim.record.tables import build_tables, catch_up, write_tables

STORED = Path(__file__).with_name("runs") / "format-1"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED, tmp_path / "a [run] *")


@pytest.fixture
def reads(monkeypatch):
    names = []
    monkeypatch.setattr(tables, "BATCH_ROWS", 50)
    monkeypatch.setattr(tables, "read_journal", lambda p: names.append(p.name) or read_journal(p))
    return names


def reopen(run):
    folder = RunFolder(run)
    folder.claim(True, {}, {}, [])
    folder.close()


def test_each_journal_is_read_once_in_whatever_order_they_come(run, reads):
    journals = sorted((STORED / "journals").iterdir())
    shutil.rmtree(run / "journals")
    random.Random(0).shuffle(journals)
    for some in (journals[:3], [], journals[3:]):
        reopen(run)
        assert catch_up(run) == {path.stem: None for path in (run / "journals").iterdir()}
        assert not list(run.glob("*.parquet"))
        for path in some:
            shutil.copy(path, run / "journals")
        write_tables(run)
    assert sorted(reads) == sorted(path.name for path in journals)
    for name in TABLES:
        stored = pl.read_parquet(STORED / f"{name}.parquet")
        assert getattr(rtsim.load_run(run), name)[stored.columns].equals(stored)
    assert {path.name for path in run.glob(".*")} == {".lock", ".tabulated"}


CHANGES = {
    "journals/kerb-s0-c2.msgpack": lambda data: data[:-1],
    "journals/kerb-s0-c3.msgpack": None,
    "explanations/kerb-s0-c1.json": lambda data: data.replace(b"waiting", b"unknown"),
    "gates.parquet": lambda data: data[:100],
    ".tabulated": lambda data: data[:100],
}


@pytest.mark.parametrize("name", CHANGES)
def test_no_row_outlives_a_change_to_what_it_was_made_from(run, name):
    write_tables(run)
    if change := CHANGES[name]:
        (run / name).write_bytes(change((run / name).read_bytes()))
    else:
        (run / name).unlink()
    write_tables(run)
    for table, whole in build_tables(run).items():
        assert pl.read_parquet((run / f"{table}.parquet").read_bytes()).equals(whole.collect())


def test_rows_that_other_code_made_are_made_again(run, reads, monkeypatch):
    monkeypatch.setattr(index, "_maker", index._maker.__wrapped__)
    write_tables(run)
    once = len(reads)
    monkeypatch.setattr(rows, "__file__", __file__)
    write_tables(run)
    assert len(reads) == 2 * once > 0


def test_a_misspelt_or_forgotten_column_is_an_error():
    columns = rtsim.load_run(STORED).gates.row(0, named=True)
    row = GateRow(**columns)
    with pytest.raises(AttributeError, match="lease_s"):
        row.lease_s = 1.0
    with pytest.raises(TypeError, match="lease_s"):
        GateRow(**columns, lease_s=1.0)
    del columns["verdict"]
    with pytest.raises(TypeError, match="verdict"):
        GateRow(**columns)


def test_a_run_that_was_opened_needs_its_folder_no_more(run):
    opened = rtsim.load_run(run)
    shutil.rmtree(run)
    calls = len(pl.read_parquet(STORED / "gates.parquet"))
    assert len(opened.scan_gates().collect()) == len(opened.gates) == calls


def test_a_copy_of_a_journal_is_no_second_episode(run):
    shutil.copy(run / "journals/kerb-s0-c2.msgpack", run / "journals/kerb-s0-c2 (1).msgpack")
    write_tables(run)
    assert (
        rtsim.load_run(run).episodes["episode"].equals(rtsim.load_run(STORED).episodes["episode"])
    )


def test_a_table_that_is_damaged_inside_is_made_again(run):
    with (run / "gates.parquet").open("wb") as file:
        pl.read_parquet(STORED / "gates.parquet").write_parquet(file, row_group_size=10)
    data = (run / "gates.parquet").read_bytes()
    (run / "gates.parquet").write_bytes(data[:4] + b"\xff" * 2000 + data[2004:])
    assert rtsim.load_run(run).gates.equals(rtsim.load_run(STORED).gates)
