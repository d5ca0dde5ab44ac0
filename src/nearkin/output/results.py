"""The results of a run, as CSV files in which the user's text is escaped unless `raw`.

Arrow writes tables of mixed types. A matrix of numbers is printed by orjson, a block of rows at a
time, because Arrow takes 2 to 6 times as long for a wide imputed table, and 11 times for its mask.
`python -m benchmarks.writing` measures that.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv
from scipy.sparse import triu

from nearkin.data.dataset import Array, Study
from nearkin.data.edge_blocks import blocks_of
from nearkin.data.matrices import missing_cells, row_slices
from nearkin.ingest.escape import escape

CLUSTER_FILES = ("clusters.csv", "embedding.csv")
BLOCK_ROWS = 50_000
_CACHED_CELLS = 1 << 16  # Their text fits in the processor's cache.
# Some spreadsheets split at semicolons or tabs too, which would start a new, unescaped cell.
# A row that starts with "# " would be read back as a comment.
_NEEDS_QUOTES = re.compile('[,;"\t\r\n]|[#%][#% ]')


def data_facts(study: Study) -> dict[str, Any]:
    """What run.json says of the data."""
    dataset = study.dataset
    views = {
        view.name: {
            "rows": int(view.present.sum()),
            "columns": view.values.shape[1],
            "absent": int((~view.present).sum()),
            "empty_cells": int(missing_cells(view).sum()),
        }
        for view in dataset.views
    }
    n_edges = None
    if whole := blocks_of(dataset.adjacency):
        n_edges = whole.nnz // 2
    elif dataset.adjacency is not None:
        links = dataset.contacts.astype(bool)
        n_edges = triu(links + links.T).nnz
    return {"n_samples": len(dataset), "n_edges": n_edges, "views": views, "notes": study.notes}


def write_clusters(
    folder: Path, model: Any, raw: bool, novelty: Array | None = None, **further: Any
) -> dict[str, Any]:
    """Write `CLUSTER_FILES` for the samples that the model holds. Returns facts for run.json.

    Those of the `further` columns that are not None come last.
    """
    ids = pd.Index(model.sample_ids_)
    labels = model.labels_
    columns = {"id": ids, "cluster": labels, "confidence": model.confidence_.astype(np.float32)}
    facts = {
        "estimator": type(model).__name__,
        "n_clusters": model.n_clusters_,
        "cluster_sizes": model.result_.sizes,
        "unassigned": {why: len(rows) for why, rows in model.unassigned_.items()},
    }
    if model.result_.clusters.leaf_names is not None:
        facts["cluster_names"] = model.cluster_names_
        columns["name"] = np.array([*model.cluster_names_, ""], object)[labels]
    if novelty is not None:
        columns["novelty"] = novelty.astype(np.float32)
    columns |= {name: cells for name, cells in further.items() if cells is not None}
    write_table(folder / "clusters.csv", columns, raw)
    names = [f"z{number}" for number in range(model.embedding_.shape[1])]
    with (folder / "embedding.csv").open("wb") as file:
        append_numbers(file, ids, names, model.embedding_, raw)
    return facts


def level_table(model: Any) -> dict[str, Array]:
    levels = model.result_.labels_by_level()
    return {"id": model.sample_ids_} | {f"k{count}": labels for count, labels in levels.items()}


def write_tables(folder: Path, tables: dict[str, Any], raw: bool) -> None:
    for name, content in tables.items():
        write_table(folder / name, content, raw)


def write_table(path: Path, content: Any, raw: bool = False) -> None:
    """Write a frame without its index, or whatever else `pd.DataFrame` takes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        append_frame(file, pd.DataFrame(content, copy=False), raw)


def with_ids(ids: pd.Index, cells: pd.DataFrame) -> pd.DataFrame:
    return cells.set_axis(ids).reset_index(names="id", allow_duplicates=True)


def append_frame(file: BinaryIO, frame: pd.DataFrame, raw: bool) -> None:
    """Add rows of any types to a table, and the header if they are its first."""
    _start(file, frame.columns, raw)
    for rows in row_slices(len(frame), 1, BLOCK_ROWS):
        columns = [_to_arrow(column, raw) for _, column in frame.iloc[rows].items()]
        # Arrow quotes all text or none, so a block is quoted only if some text needs it.
        texts = ("".join(own.to_pylist()) for own in columns if own.type == "large_string")
        quoting = "needed" if any(map(_NEEDS_QUOTES.search, texts)) else "none"
        options = arrow_csv.WriteOptions(include_header=False, quoting_style=quoting)
        arrow_csv.write_csv(pa.table(columns, names=[""] * len(columns)), file, options)


def append_numbers(
    file: BinaryIO, ids: pd.Index, names: Sequence[str], values: Array, raw: bool
) -> None:
    """Add rows of an id and numbers to a table, and the header if they are its first."""
    _start(file, ["id", *names], raw)
    lines = zip(_cells(ids, raw), number_lines(values), strict=True)
    file.writelines(b"%b%b\n" % (own.encode(), numbers) for own, numbers in lines)


def number_lines(values: Array) -> Iterator[bytes]:
    """Each row as ",1,2.5": the shortest digits that read back exactly, and nothing for NaN."""
    for rows in row_slices(len(values), values.shape[1], _CACHED_CELLS):
        yield from _lines(values[rows])


def _lines(values: Array) -> list[bytes]:
    with np.errstate(invalid="ignore"):
        integers = values.astype(np.int32)
    is_whole = (integers == values).all(axis=1)  # Integers are ten times quicker to print.
    others = values[~is_whole]
    fractions = _json(others).replace(b"null", b"").replace(b".0,", b",")
    # JSON's "[[1,2],[3,4]]" splits into "[[1,2" and ",[3,4".
    rows = {
        False: iter(fractions.split(b"]")),
        True: iter(_json(integers[is_whole]).split(b"]")),
    }
    return [b"," + next(rows[whole])[2:].removesuffix(b".0") for whole in is_whole.tolist()]


def _json(values: Array) -> bytes:
    return orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)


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
    if column.dtype.kind == "M":  # So pandas leaves the time out of a column of whole days.
        column = column.astype(str).where(column.notna())
    cells = column.to_numpy(dtype=object, na_value="")
    texts = [
        f"{cell:.15g}" if isinstance(cell, float) else text  # A negative number is no formula.
        for cell, text in zip(cells, _texts(cells, raw), strict=True)
    ]
    return pa.array(texts, "large_string")
