"""The four tables. They are made from the journals, and can always be made again."""

import io
from pathlib import Path

import polars as pl

from rtsim.record.explanations import read_explained
from rtsim.record.folder import journal_paths, table_path, write_whole
from rtsim.record.journal import read_journal
from rtsim.record.rows import tabulate
from rtsim.record.schema import TABLES


def build_tables(run: Path) -> dict[str, pl.DataFrame]:
    """The tables of the finished episodes, in the grid's order."""
    parts = []
    for journal in filter(None, map(read_journal, journal_paths(run))):
        tables = tabulate(journal, read_explained(run, journal))
        frames = {name: pl.DataFrame(rows, TABLES[name]) for name, rows in tables.items()}
        parts.append(((journal.spec.seed, journal.spec.order), frames))
    parts.sort(key=lambda part: part[0])
    return {
        name: pl.concat([schema.to_frame(), *(frames[name] for _, frames in parts)]).rechunk()
        for name, schema in TABLES.items()
    }


def write_tables(run: Path) -> None:
    for name, frame in build_tables(run).items():
        parquet = io.BytesIO()
        frame.write_parquet(parquet)
        write_whole(table_path(run, name), parquet.getvalue())


def read_tables(run: Path) -> dict[str, pl.DataFrame]:
    """A run that is still going, or was killed, has no tables, and is read from its journals."""
    try:
        stored = {name: pl.read_parquet(table_path(run, name).read_bytes()) for name in TABLES}
    except (FileNotFoundError, pl.exceptions.PolarsError):
        return build_tables(run)
    return {name: _with_every_column(frame, TABLES[name]) for name, frame in stored.items()}


def _with_every_column(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """A column that is newer than the run is empty."""
    missing = {name: pl.lit(None, kind) for name, kind in schema.items() if name not in frame}
    return frame.with_columns(**missing).select(*schema, pl.exclude(*schema))
