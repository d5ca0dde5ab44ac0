"""Parquet files."""

from pathlib import Path

import pyarrow.parquet as pq

from nearkin.data.frames import spread_vectors
from nearkin.io.readers.contents import Table
from nearkin.io.readers.files import BYTES_PER_CELL, check_fits
from nearkin.io.readers.options import ReadOptions


def read_parquet(path: Path, options: ReadOptions) -> Table:
    with pq.ParquetFile(path) as file:
        check_fits(file.metadata.num_rows * file.metadata.num_columns * BYTES_PER_CELL, path)
        # As floats, long ids with a gap among them would lose digits.
        frame = file.read().to_pandas(integer_object_nulls=True, date_as_object=False)
    index = frame.index
    # Unnamed row numbers are what pandas leaves behind after a filter or a shuffle.
    is_leftover = index.name is None and index.dtype.kind == "i"
    frame = frame.reset_index(
        drop=is_leftover, names=[name or "" for name in index.names], allow_duplicates=True
    )
    return Table(spread_vectors(frame).rename(columns=str), str(path), decimal=".")
