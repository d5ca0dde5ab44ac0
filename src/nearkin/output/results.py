"""The CSV files of a run, written in blocks and with the user's text escaped unless `raw`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from nearkin.data.dataset import Array
from nearkin.data.matrices import row_blocks, row_slices
from nearkin.ingest.escape import escape

_CACHED_CELLS = 1 << 16
BLOCK_ROWS = 50_000
# Some spreadsheets split at semicolons or tabs too, which would start a new, unescaped cell.
# A row that starts with "# " would be read back as a comment.
_NEEDS_QUOTES = re.compile('[,;"\t\r\n]|[#%][#% ]')


def number_lines(values: Array) -> list[bytes]:
    """Each row as ",1,2.5": the shortest digits that read back exactly, and nothing for NaN."""
    if values.dtype == bool:
        text = np.full((len(values), 2 * values.shape[1]), ord(","), np.uint8)
        np.add(values, ord("0"), out=text[:, 1::2], dtype=np.uint8)
        return [row.tobytes() for row in text]
    blocks = row_slices(len(values), values.shape[1], _CACHED_CELLS)
    return [line for rows in blocks for line in _lines(values[rows])]


def _lines(values: Array) -> list[bytes]:
    with np.errstate(invalid="ignore"):
        integers = values.astype(np.int32)
    counted = (integers == values).all(axis=1)  # Integers are ten times quicker to print.
    others = values[~counted]
    fractions = _json(others)
    if np.isnan(others).any():
        fractions = fractions.replace(b"null", b"")
    if (others == np.rint(others)).any():
        fractions = fractions.replace(b".0,", b",")
    texts = iter(fractions.split(b"]")), iter(_json(integers[counted]).split(b"]"))
    return [b"," + next(texts[kind])[2:].removesuffix(b".0") for kind in counted.tolist()]


def _json(values: Array) -> bytes:
    return orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)


def write_table(path: Path, rows: pd.DataFrame, raw: bool = False) -> None:
    """Write a frame without its index."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        append_frame(file, rows, raw)


def write_levels(path: Path, ids: pd.Index, levels: Mapping[int, Array], raw: bool) -> None:
    write_by_id(path, ids, {f"k{count}": labels for count, labels in levels.items()}, raw)


def write_embedding(path: Path, ids: pd.Index, embedding: Array, raw: bool) -> None:
    names = [f"z{number}" for number in range(embedding.shape[1])]
    with path.open("wb") as file:
        for rows in row_blocks(embedding):
            append_numbers(file, ids[rows], names, embedding[rows], raw)


def append_frame(file: BinaryIO, rows: pd.DataFrame, raw: bool) -> None:
    """Add rows of any types to a table, and the header if they are its first."""
    _start(file, rows.columns, raw)
    columns = [_to_arrow(column, raw) for _, column in rows.items()]
    # Arrow quotes all text or none, so a block is quoted only if some text needs it.
    quoting = "needed" if any(map(_needs_quotes, columns)) else "none"
    options = arrow_csv.WriteOptions(include_header=False, quoting_style=quoting)
    arrow_csv.write_csv(pa.table(columns, names=[""] * len(columns)), file, options)


def append_numbers(
    file: BinaryIO, ids: pd.Index, names: Sequence[str], values: Array, raw: bool
) -> None:
    """Add rows of an id and numbers to a table, and the header if they are its first."""
    _start(file, ["id", *names], raw)
    lines = zip(_cells(ids, raw), number_lines(values), strict=True)
    file.writelines(b"%b%b\n" % (own.encode(), numbers) for own, numbers in lines)


def with_ids(ids: pd.Index, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows behind a first column named id."""
    return pd.concat([pd.Series(ids, name="id"), rows.reset_index(drop=True)], axis=1)


def write_by_id(path: Path, ids: pd.Index, columns: Mapping[str, Array], raw: bool) -> None:
    with path.open("wb") as file:
        for rows in row_slices(len(ids), 1, BLOCK_ROWS):
            block = pd.DataFrame({name: values[rows] for name, values in columns.items()})
            append_frame(file, with_ids(ids[rows], block), raw)


def _start(file: BinaryIO, names: Iterable[object], raw: bool) -> None:
    if file.tell() == 0:
        file.write(",".join(_cells(names, raw)).encode() + b"\n")


def _texts(values: Iterable[object], raw: bool) -> list[str]:
    return list(map(str, values) if raw else map(escape, map(str, values)))


def _cells(values: Iterable[object], raw: bool) -> list[str]:
    """As Arrow does, all are quoted if one needs it."""
    texts = _texts(values, raw)
    if not _NEEDS_QUOTES.search("".join(texts)):
        return texts
    return ['"' + text.replace('"', '""') + '"' for text in texts]


def _to_arrow(column: pd.Series, raw: bool) -> pa.Array:
    if column.dtype.kind in "biuf":
        return pa.array(column, from_pandas=True)
    cells = column.to_numpy(dtype=object, na_value="")
    texts = _texts(cells, raw)
    if column.dtype == object:  # A negative number among words is no formula.
        texts = [
            f"{c:.15g}" if isinstance(c, float) else t for c, t in zip(cells, texts, strict=True)
        ]
    return pa.array(texts, pa.large_string())


def _needs_quotes(column: pa.Array) -> bool:
    return pa.types.is_large_string(column.type) and bool(
        pc.any(pc.match_substring_regex(column, _NEEDS_QUOTES.pattern)).as_py()
    )
