"""Parquet files."""

import pyarrow.parquet as pq

from nearkin.data.frames import spread_vectors
from nearkin.io.source import BYTES_PER_CELL, Source, check_fits
from nearkin.io.table import Table


def load_parquet(source: Source) -> Table:
    with pq.ParquetFile(source.path) as file:
        check_fits(file.metadata.num_rows * file.metadata.num_columns * BYTES_PER_CELL, source)
        # As floats, long ids with a gap among them would lose digits.
        frame = file.read().to_pandas(integer_object_nulls=True, date_as_object=False)
    index = frame.index
    # Unnamed row numbers are what pandas leaves behind after a filter or a shuffle.
    is_leftover = index.name is None and index.dtype.kind == "i"
    frame = frame.reset_index(
        drop=is_leftover, names=[name or "" for name in index.names], allow_duplicates=True
    )
    frame = spread_vectors(frame).rename(columns=str)
    return Table(source, frame, columns=frame.columns, oriented=False)
