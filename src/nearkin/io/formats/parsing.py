"""Regular rows of text as a DataFrame, by way of Arrow."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nearkin.data.cells import NO_NUMBER, is_word
from nearkin.data.dataset import Array
from nearkin.io.inference.header import WIDE, Layout


def parse(stream: IO[bytes], layout: Layout, delimiter: str, encoding: str, skip: int) -> pa.Table:
    keys = list(map(str, range(len(layout.names))))
    return pyarrow.csv.read_csv(
        stream,
        # Each block makes an array per column, so a wide table needs large ones.
        pyarrow.csv.ReadOptions(
            column_names=keys,
            skip_rows=skip,
            encoding=encoding,
            block_size=min(max(1 << 22, len(keys) << 12), 1 << 28),
        ),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        _conversions(dict.fromkeys(map(str, layout.text), pa.string()), layout),
    )


def _conversions(types: dict[str, pa.DataType], layout: Layout) -> pyarrow.csv.ConvertOptions:
    return pyarrow.csv.ConvertOptions(
        column_types=types, null_values=sorted(NO_NUMBER), decimal_point=layout.decimal or "."
    )


def parse_wide(lines: Iterator[str], layout: Layout, delimiter: str) -> pd.DataFrame:
    """Arrow pays for every column, so the numbers of each row are handed to it as a single one.

    With Arrow alone, reading took 3 times as long at 200 by 20,000 and 7 times at 30 by 100,000.
    Text may stand at either end of the rows. Anything less regular is a ValueError.
    """
    lines = (line.rstrip("\n") for line in lines if not line.isspace())
    first, width = next(lines, ""), len(layout.names)
    cells = first.split(delimiter)
    words = [
        n
        for n in (*range(WIDE // 2), *range(-WIDE // 2, 0))
        if len(cells) == width and is_word(cells[n].strip('" '))
    ]
    text = np.array([*layout.text, *words]) % width
    start, stop = text[text < width / 2].max() + 1, text[text >= width / 2].min(initial=width)
    ends = []

    def numbers(line: str) -> Array:
        *left, rest = line.split(delimiter, start)
        middle, *right = rest.rsplit(delimiter, width - stop)
        ends.append(delimiter.join([*left, *right, "0\n"]))
        column = (middle.replace(delimiter, "\n") + "\n").encode()
        row = pyarrow.csv.read_csv(io.BytesIO(column), *one_column).column(0).to_numpy()
        if len(row) != stop - start:
            raise ValueError("a row of another length")
        return row

    one_column = (
        pyarrow.csv.ReadOptions(column_names=["x"], use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
        _conversions({"x": pa.float64()}, layout),
    )
    rows = np.fromiter(map(numbers, chain([first], lines)), np.dtype((float, (stop - start,))))
    positions = [*range(start), *range(stop, width)]
    kept = [positions.index(position) for position in layout.text]
    narrow = replace(layout, names=[*map(str, positions), ""], text=kept)
    parsed = parse(io.BytesIO("".join(ends).encode()), narrow, delimiter, "utf-8", 0)
    if not is_regular(parsed) or len(parsed) != len(rows):
        raise ValueError("a comment or an open quote")
    frame = pd.DataFrame(rows, columns=range(start, stop), copy=False)
    beside = as_frame(parsed).iloc[:, :-1].set_axis(positions, axis=1)
    parts = [beside.iloc[:, :start], frame, beside.iloc[:, start:]]
    with warnings.catch_warnings(action="ignore"):  # pandas 3 never copies, and says so.
        return pd.concat(parts, axis=1, copy=False)


def is_regular(table: pa.Table) -> bool:
    """Whether Arrow met no comment, undecodable byte or open quote, which it takes for cells."""
    first, last = table.column(0), table.column(table.num_columns - 1)
    return not (
        pa.binary() in table.schema.types
        or pc.any(pc.match_substring_regex(first, r"^([#%][#%\s]|#q2:)")).as_py()
        or (last.type == pa.string() and pc.any(pc.match_substring_regex(last, "[\r\n]")).as_py())
    )


def as_frame(parsed: pa.Table) -> pd.DataFrame:
    if pa.null() in parsed.schema.types:
        fields = [f.with_type(pa.float64()) if f.type == pa.null() else f for f in parsed.schema]
        parsed = parsed.cast(pa.schema(fields))
    for position, cells in enumerate(parsed.columns):
        # With a gap among them they would be floats, and lose digits.
        if cells.type == pa.int64() and cells.null_count and pc.max(pc.abs(cells)).as_py() >= 2**53:
            parsed = parsed.set_column(position, str(position), cells.cast(pa.string()))
    return parsed.to_pandas(date_as_object=False)
