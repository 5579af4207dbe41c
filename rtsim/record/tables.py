"""The four tables. They are made from the journals, and can always be made again.

They are written a batch at a time, so a long run takes no more memory than a short one. A journal
that has not changed keeps the rows that it has, so it is read once however often a run is resumed.
"""

import functools
import io
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from rtsim.record.explanations import read_explained
from rtsim.record.folder import RunFolder, aside_path, table_path
from rtsim.record.index import Index, IndexEntry, list_journals, read_index, stamp, write_index
from rtsim.record.journal import read_journal
from rtsim.record.rows import tabulate
from rtsim.record.schema import TABLES

BATCH_ROWS = 4_000
_scan = functools.partial(pl.scan_parquet, glob=False)


def build_tables(run: Path) -> dict[str, pl.LazyFrame]:
    """The tables of the finished episodes, in the grid's order. They are held compressed."""
    parts = {name: [_compressed(schema.to_frame())] for name, schema in TABLES.items()}
    for batch in _batches(run, list_journals(run, {}), {}):
        for name, frame in batch.items():
            parts[name].append(_compressed(frame))
    return {name: pl.scan_parquet(files) for name, files in parts.items()}


def write_tables(run: Path) -> None:
    """Bring a run's Parquet tables up to date with its journals."""
    _update(run, {name: table_path(run, name) for name in TABLES})


def refuse_if_damaged(folder: RunFolder) -> None:
    """Raise `InputError` if a run's journals cannot be tabulated, before it is claimed to resume.

    The rows are kept, so `catch_up` does not make them again.
    """
    if (folder.path / "run.json").exists():
        folder.lock()
        write_tables(folder.path)


def catch_up(run: Path) -> dict[str, str | None]:
    """Update the tables that are set aside. Gives each finished episode's error, or None."""
    _update(run, {name: aside_path(run, name) for name in TABLES})
    episodes = _scan(aside_path(run, "episodes"))
    error = pl.when(outcome="error").then(pl.col("error").fill_null(""))
    return dict(episodes.select("episode", error).collect().iter_rows())


def read_tables(run: Path) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame, pl.LazyFrame]:
    """A run's four tables. One that is still going, or was killed, is read from its journals."""
    try:
        *tables, gates = (_stored(run, name) for name in TABLES)
        episodes, events, decisions = (table.collect().rechunk() for table in tables)
        # Damage must show now, so every value is read, though none is kept.
        gates.select(pl.all().hash().max()).collect(engine="streaming")
    except (FileNotFoundError, pl.exceptions.PolarsError):
        *tables, gates = build_tables(run).values()
        episodes, events, decisions = (table.collect().rechunk() for table in tables)
    return episodes, events, decisions, gates


def _stored(run: Path, name: str) -> pl.LazyFrame:
    """A stored table, copied since its file may go. A column newer than the run is null."""
    rows, schema = pl.scan_parquet(table_path(run, name).read_bytes()), TABLES[name]
    present = rows.collect_schema()
    missing = {key: pl.lit(None, kind) for key, kind in schema.items() if key not in present}
    return rows.with_columns(**missing).select(*schema, pl.exclude(*schema))


def _compressed(rows: pl.DataFrame) -> bytes:
    rows.write_parquet(file := io.BytesIO())
    return file.getvalue()


def _update(run: Path, places: dict[str, Path]) -> None:
    earlier, known = read_index(run)
    listed = list_journals(run, known)
    kept = {name: entry for name, entry in listed.items() if known.get(name) == entry}
    scratch = run / ".parts"
    shutil.rmtree(scratch, ignore_errors=True)  # of a run that was killed here
    scratch.mkdir()
    try:
        parts: dict[str, list[Path]] = {name: [] for name in TABLES}
        fresh: dict[str, IndexEntry] = {}
        unread = {name: entry for name, entry in listed.items() if name not in kept}
        for number, batch in enumerate(_batches(run, unread, fresh)):
            for name, frame in batch.items():
                parts[name].append(scratch / f"{name}-{number}")
                _write(frame.lazy(), parts[name][-1])
        made = earlier
        if fresh or kept != known or not earlier:
            made = {name: scratch / name for name in TABLES}
            order = [each.episode for name, each in listed.items() if name in kept or name in fresh]
            for name, schema in TABLES.items():
                rows = _scan(parts[name]) if fresh else schema.to_frame().lazy()
                if kept:
                    rows = _merged(_scan(earlier[name]), rows, kept, order)
                _write(rows, made[name], durable=True)
        for name, place in places.items():
            made[name].replace(place)
            if place != aside_path(run, name):
                aside_path(run, name).unlink(missing_ok=True)
        write_index(run, Index({n: stamp(place) for n, place in places.items()}, kept | fresh))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _batches(
    run: Path, listed: dict[str, IndexEntry], finished: dict[str, IndexEntry]
) -> Iterator[dict[str, pl.DataFrame]]:
    """The tables of `listed`, in batches. Each journal that is whole is added to `finished`."""
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in TABLES}

    def batch() -> dict[str, pl.DataFrame]:
        frames = {name: pl.DataFrame(rows[name], schema) for name, schema in TABLES.items()}
        for table in rows.values():
            table.clear()
        return frames

    count = 0
    for name, entry in listed.items():
        if journal := read_journal(run / "journals" / name):
            finished[name] = entry
            for table, more in tabulate(journal, read_explained(run, journal)).items():
                for row in more:
                    rows[table].append(row)
                    if (count := count + 1) % BATCH_ROWS == 0:
                        yield batch()
    if count % BATCH_ROWS:
        yield batch()


def _merged(
    earlier: pl.LazyFrame, fresh: pl.LazyFrame, kept: dict[str, IndexEntry], order: list[str]
) -> pl.LazyFrame:
    ranks = pl.Series("episode", order).unique(maintain_order=True).to_frame().with_row_index("_")
    still = ranks.filter(pl.col("episode").is_in([each.episode for each in kept.values()]))
    earlier = earlier.join(still.lazy(), on="episode", maintain_order="left")
    fresh = fresh.join(ranks.lazy(), on="episode", maintain_order="left")
    return earlier.merge_sorted(fresh, "_").drop("_")


def _write(rows: pl.LazyFrame, path: Path, *, durable: bool = False) -> None:
    with path.open("wb") as file:
        sink = _Sink(file)
        rows.sink_parquet(cast(IO[bytes], sink), row_group_size=BATCH_ROWS)
        if sink.error:
            raise sink.error
        file.flush()
        if durable:
            os.fsync(file.fileno())


class _Sink(io.RawIOBase):
    """A file that keeps a full disk's error from polars, which would call the file malformed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            if not self.error:
                self._file.write(data)
        except OSError as error:
            self.error = error
        return len(data)
