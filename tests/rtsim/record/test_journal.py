"""A journal is read a block at a time, and its gate calls are never all in memory."""

import tracemalloc

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtsim.episode.inputs import GateCall, Ruling
from rtsim.episode.journal_entries import Applied, Header, Result
from rtsim.episode.spec import EpisodeSpec, PeerSpec
from rtsim.errors import InputError
from rtsim.record import journal as journals
from rtsim.record import tables
from rtsim.record.journal import InputReader, Journal, read_journal
from rtsim.record.rows import tabulate
from rtsim.units import NEVER
from rtsim.verdict import Verdict
from rtsim.wire.codec import encode
from rtsim.world import Scenario

PEERS = [PeerSpec(label=name, target=name) for name in "abc"]
SPEC = EpisodeSpec(
    id="e", scenario=Scenario("s", "w", {}), planner=PEERS[0], gates=(*PEERS,), monitors=(0, 1, 2)
)


def ruling(gate, asked, applied):
    return Applied(applied, Ruling(GateCall(gate, Verdict.allow()), asked, asked))


def write(run, entries):
    (run / "journals").mkdir(parents=True, exist_ok=True)
    whole = Header(SPEC, 1000), *entries, Result("timeout")
    (path := run / "journals/e.msgpack").write_bytes(b"".join(map(encode, whole)))
    return path


@pytest.mark.parametrize("block", [1, 7, 1000])
def test_blocks_of_any_size_give_the_same_entries_from_any_place(tmp_path, monkeypatch, block):
    monkeypatch.setattr(journals, "_BLOCK_BYTES", block)
    entries = [ruling(0, tick, tick) for tick in range(12)]
    journal = read_journal(write(tmp_path, entries))
    assert ([*journal.entries], journal.outline) == (entries, [])
    reader = InputReader(journal)
    places = [(reader.place, reader.take())[0] for _ in entries]
    assert reader.next_tick == NEVER
    for place, entry in zip(places[::-1], entries[::-1], strict=True):
        reader.seek(place)
        assert Applied(reader.next_tick, reader.take()) == entry


def test_a_journal_that_is_cut_after_it_was_opened_does_not_pass_for_a_shorter_one(tmp_path):
    journal = read_journal(path := write(tmp_path, [ruling(0, 0, 0), ruling(0, 1, 1)]))
    path.write_bytes(encode(Header(SPEC, 1000)) + encode(ruling(0, 0, 0)))
    with pytest.raises(InputError, match="was changed"):
        list(journal.entries)


def test_damage_is_placed_and_zeros_at_the_end_are_none(tmp_path):
    whole = (path := write(tmp_path, [])).read_bytes()
    path.write_bytes(whole + bytes(200_000))
    assert read_journal(path) is None
    path.write_bytes(whole + bytes(200_000) + msgpack.packb("x"))
    with pytest.raises(InputError, match=f"damaged at byte {len(whole)} "):
        read_journal(path)


@given(st.lists(st.lists(st.integers(1, 4), max_size=6), min_size=3, max_size=3))
def test_the_calls_of_a_chain_are_in_the_order_in_which_they_were_asked(latencies):
    entries = [
        ruling(gate, sum(own[:n]), sum(own[: n + 1]))
        for gate, own in enumerate(latencies)
        for n in range(len(own))
    ]
    entries.sort(key=lambda entry: entry.tick)
    rows = tabulate(Journal(SPEC, 1, entries, Result("timeout")))["gates"]
    asked = sorted((entry.input for entry in entries), key=lambda given: given.asked_tick)
    expected = [("abc"[given.call.gate], given.asked_tick) for given in asked]
    assert [(row["gate"], row["asked_s"]) for row in rows] == expected


@pytest.mark.slow
def test_ten_times_the_calls_are_tabulated_in_the_same_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 1000)

    def peak(calls):
        write(run := tmp_path / str(calls), (ruling(0, tick, tick) for tick in range(calls)))
        tracemalloc.start()
        try:
            tables.write_tables(run)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2000) * 1.2 > peak(20_000)
