"""The CSV files of a run, written in blocks and with the user's text escaped unless `raw`."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, View
from nearkin.data.frames import decoded_frame, level_columns
from nearkin.io.escape import escape_all

# Some spreadsheets split at semicolons or tabs too, which would start a new, unescaped cell.
_NEEDS_QUOTES = '[,;"\t\r\n]'
_DEVICE_NAMES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_STEM = 50
_BLOCK_CELLS = 2_000_000
_FEWEST_BLOCK_ROWS = 1000


def write_table(path: Path, rows: pd.DataFrame | Iterable[pd.DataFrame], raw: bool = False) -> None:
    """Write a frame, or blocks of rows with the same columns, without the index."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for block in [rows] if isinstance(rows, pd.DataFrame) else rows:
            if file.tell() == 0:
                file.write(_header(block.columns, raw))
            columns = [_to_arrow(column, raw) for _, column in block.items()]
            # Arrow quotes all text or none, so a block is quoted only if some text needs it.
            quoting = "needed" if any(map(_needs_quotes, columns)) else "none"
            options = arrow_csv.WriteOptions(include_header=False, quoting_style=quoting)
            arrow_csv.write_csv(pa.table(columns, names=[""] * len(columns)), file, options)


def write_clusters(path: Path, ids: pd.Index, labels: Array, confidence: Array, raw: bool) -> None:
    rows = pd.DataFrame({"cluster": labels, "confidence": confidence.astype(np.float32)})
    write_table(path, with_ids(ids, rows), raw)


def write_embedding(path: Path, ids: pd.Index, embedding: Array, raw: bool) -> None:
    names = [f"z{number}" for number in range(embedding.shape[1])]
    blocks = (
        with_ids(ids[rows], pd.DataFrame(embedding[rows], columns=names))
        for rows in _blocks(embedding)
    )
    write_table(path, blocks, raw)


def write_imputed(path: Path, ids: pd.Index, view: View, filled: Array, raw: bool) -> None:
    """Write the filled view in the user's own columns, and beside it 1 for each filled cell."""
    blocks = _blocks(filled)
    frames = (decoded_frame(replace(view, values=filled[rows]), ids[rows]) for rows in blocks)
    values = (with_ids(frame.index, frame) for frame in frames)
    masks = (with_ids(ids[rows], _mask(view, rows)) for rows in blocks)
    write_table(path, values, raw)
    write_table(path.with_name(mask_name(path.name)), masks, raw)


def with_ids(ids: pd.Index, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows behind a first column named id."""
    return pd.concat([pd.Series(ids, name="id"), rows.reset_index(drop=True)], axis=1)


def imputed_names(view_names: Iterable[str]) -> dict[str, str]:
    """Each view's file. With their masks, the files are safe and distinct on any file system."""
    files, taken = {}, set[str]()
    for name in view_names:
        stem = re.sub(r"[^\w.-]+", "_", name)[:_LONGEST_STEM].strip(".-") or "view"
        if _DEVICE_NAMES.match(stem):
            stem = f"_{stem}"
        while taken & (pair := {stem.casefold(), f"{stem.casefold()}.mask"}):
            stem += "_"
        taken |= pair
        files[name] = f"imputed/{stem}.csv"
    return files


def mask_name(name: str) -> str:
    return name.removesuffix(".csv") + ".mask.csv"


def _blocks(values: Array) -> list[slice]:
    # Each column of each block has a fixed cost, so even a wide table needs tall blocks.
    step = max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // values.shape[1])
    return [slice(start, start + step) for start in range(0, len(values), step)]


def _mask(view: View, rows: slice) -> pd.DataFrame:
    """A category has gaps where its first level has."""
    absent = ~view.present[rows, None]
    if isinstance(view.values, csr_array):
        gaps = np.repeat(absent, view.values.shape[1], axis=1)
    else:
        gaps = absent | np.isnan(view.values[rows])
    mask = pd.DataFrame(gaps.astype(np.int8), columns=view.columns)
    for name, levels in view.categories.items():
        first, *others = level_columns(name, levels)
        mask = mask.drop(columns=others).rename(columns={first: name})
    return mask


def _texts(values: Iterable[object], raw: bool) -> list[str]:
    return list(map(str, values)) if raw else escape_all(map(str, values))


def _header(names: Iterable[object], raw: bool) -> bytes:
    texts, line = _texts(names, raw), io.StringIO()
    needs_quotes = re.search(_NEEDS_QUOTES, "".join(texts))
    csv.writer(
        line, quoting=csv.QUOTE_ALL if needs_quotes else csv.QUOTE_MINIMAL, lineterminator="\n"
    ).writerow(texts)
    return line.getvalue().encode()


def _to_arrow(column: pd.Series, raw: bool) -> pa.Array:
    if column.dtype.kind in "biuf":
        return pa.array(column.to_numpy(), from_pandas=True)
    return pa.array(_texts(column.to_numpy(dtype=object, na_value=""), raw), pa.large_string())


def _needs_quotes(column: pa.Array) -> bool:
    return pa.types.is_large_string(column.type) and bool(
        pc.any(pc.match_substring_regex(column, _NEEDS_QUOTES)).as_py()
    )
