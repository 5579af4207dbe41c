"""A journal that is accepted gives the run's tables."""

import msgpack
import polars as pl
from hypothesis import strategies as st

from rtsim.record.journal import read_journal
from rtsim.record.rows import tabulate
from rtsim.record.schema import TABLES
from rtsim.wire.codec import encode
from tests.fuzz.damage import damaged_bytes, damaged_tree
from tests.fuzz.harness import attempt, fuzzed
from tests.fuzz.samples import JOURNAL, plain, wire_values

WHOLE = b"".join(map(encode, JOURNAL))


def _with(at, entry):
    return b"".join(msgpack.packb(entry) if n == at else encode(e) for n, e in enumerate(JOURNAL))


def _one_damaged(at):
    return damaged_tree(plain(JOURNAL[at]), wire_values).map(lambda entry: _with(at, entry))


def tables_of(folder, data):
    (path := folder / "journal.msgpack").write_bytes(data)
    if journal := attempt(read_journal, path, more_bytes=64 << 20):
        return {
            name: pl.DataFrame([*rows], TABLES[name]) for name, rows in tabulate(journal).items()
        }
    return None


def test_the_sample_has_rows_in_every_table(tmp_path):
    assert all(len(table) for table in tables_of(tmp_path, WHOLE).values())


@fuzzed(
    st.one_of(
        st.sampled_from(range(len(JOURNAL))).flatmap(_one_damaged),
        damaged_bytes(WHOLE),
        st.lists(st.sampled_from(JOURNAL), max_size=5).map(
            lambda some: b"".join(map(encode, [JOURNAL[0], *some, JOURNAL[-1]]))
        ),
        st.binary(max_size=40),
    ),
    quick=80,
    deep=1500,
)
def test_a_journal_is_tabulated_or_unfinished_or_refused(folder, data):
    if tables := tables_of(folder, data):
        assert len(tables["episodes"]) == 1
    return tables is not None
