"""One file as tables: its format, then what that holds, and one message for whatever stops it."""

import csv
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from nearkin.data.errors import InputError, MissingExtraError
from nearkin.ingest.formats import objects, parquet, scverse, tenx
from nearkin.ingest.formats.delimited import load_text, load_workbook
from nearkin.ingest.inference.adjacency import matrix_graph
from nearkin.ingest.inference.long import from_json
from nearkin.ingest.inference.raw_tables import from_linqs, from_table
from nearkin.ingest.inference.variables import from_array, from_network, from_variables
from nearkin.ingest.metadata import keep_columns
from nearkin.ingest.source import ASIDE, Source
from nearkin.ingest.table import Table, with_role

# What reads a format, and what interprets the result. Some formats say what is what, and give
# a list of tables.
FORMATS: dict[str, tuple[Callable[[Source], Any], Any]] = {
    ".content": (load_text, from_linqs),
    ".csv": (load_text, from_table),  # And any suffix that is not listed.
    ".gml": (objects.load_gml, from_network),
    ".graphml": (objects.load_graphml, from_network),
    ".h5": (tenx.load_matrix, None),
    ".h5ad": (scverse.load_hdf5, None),
    ".h5mu": (scverse.load_hdf5, None),
    ".json": (objects.load_json, from_json),
    ".mat": (objects.load_matlab, from_variables),
    ".mtx": (tenx.load_matrix, from_array),
    ".npy": (objects.load_npy, from_array),
    ".npz": (objects.load_npz, from_variables),
    ".parquet": (parquet.load_parquet, from_table),
    ".pq": (parquet.load_parquet, from_table),
    ".sif": (objects.load_sif, from_network),
    ".xlsm": (load_workbook, from_table),
    ".xlsx": (load_workbook, from_table),
    ".zarr": (scverse.load_zarr, None),
}
PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".joblib", ".gpickle")
UNSUPPORTED = (
    ".xls", ".ods", ".rds", ".rdata", ".hdf5", ".loom", ".zip", ".tar", ".feather",
    ".gexf", ".net", ".adjlist", ".xml", ".html", ".jsonl", ".arff", ".nearkin",
)  # fmt: skip
MAX_REASON = 200  # Characters of a library's error.
# What damaged text raises. The libraries of the other formats raise every kind of error.
_DAMAGED_TEXT = (OSError, EOFError, csv.Error, lzma.LZMAError, zlib.error, pa.ArrowInvalid)


def load(source: Source) -> list[Table]:
    """What the file has to offer in its role."""
    raw, interpret = read_raw(source)
    if isinstance(raw, list):
        tables = [matrix_graph(table) if table.role == "graph" else table for table in raw]
    else:
        tables = interpret(raw, source)
    if pattern := source.options.columns:
        for table in with_role(tables, "sheet" if source.role in ASIDE else "features"):
            keep_columns(table, pattern)
    if source.role in ASIDE:
        return with_role(tables, "sheet") if source.role == "sheet" else tables
    if not with_role(tables, source.role):
        raise InputError(
            f"{source} holds no graph. Pass an edge list, and this with --features."
            if source.role == "graph"
            else f"{source} holds no matrix of features. If it is a graph, use `nearkin graph`."
        )
    return [table for table in tables if table.role != "graph" or source.role == "graph"]


def read_raw(source: Source) -> tuple[Any, Any]:
    """What the format's library gives, and the function that makes tables of it."""
    with _explained(source, (OSError, pa.ArrowException)):
        source.suffix = _folder_format(source) if source.path.is_dir() else _file_format(source)
    if source.suffix in (".cites", ".content"):
        source.options = replace(source.options, header=False)
    read, interpret = FORMATS.get(source.suffix, FORMATS[".csv"])
    with _explained(source, _DAMAGED_TEXT if read is load_text else Exception):
        return read(source), interpret


def _file_format(source: Source) -> str:
    if not source.path.is_file():
        raise InputError(f"{source} does not exist, or is no file. Check the name and the folder.")
    if source.suffix in PICKLES:
        raise InputError(
            f"{source} is a pickle, which could run code and is never loaded. Save the data as "
            "CSV, Parquet or .npz."
        )
    if source.suffix in UNSUPPORTED:
        raise InputError(
            f"{source} is in a format that nearkin does not read. Save it as one of "
            f"{', '.join(FORMATS)}."
        )
    if not source.path.stat().st_size:
        raise InputError(f"{source} is empty. Export or copy it again.")
    return source.suffix


def _folder_format(source: Source) -> str:
    if any((source.path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup")):
        return ".zarr"
    if tenx.matrix_in(source.path):
        return ".h5"
    files = parquet.parquet_files(source.path)
    if not files:
        raise InputError(f"{source} is no folder of Zarr, Parquet or 10x Genomics. Name its files.")
    if source.role == "features" and any("tissue_positions" in file for file in files):
        raise InputError(
            f"{source} holds positions from Space Ranger, but no filtered_feature_bc_matrix. Name "
            "the folder that has both it and spatial/, such as binned_outputs/square_016um."
        )
    return ".parquet"


@contextmanager
def _explained(source: Source, damage: Any) -> Iterator[None]:
    """Around a library's reading only: an error in what follows is ours, and not the file's."""
    try:
        yield
    except (InputError, MissingExtraError):
        raise
    except UnicodeError as error:
        raise InputError(
            f"{source} is not text in the encoding {source.encoding}. Save it as UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    except PermissionError as error:
        raise InputError(f"{source} may not be read. Check its permissions.") from error
    except MemoryError as error:
        raise InputError(f"{source} does not fit in memory. Use fewer rows or columns.") from error
    except damage as error:
        reason = " ".join(str(error).split())[:MAX_REASON] or type(error).__name__
        raise InputError(
            f"{source} cannot be read: it is damaged, cut off, or not a {source.suffix or 'text'} "
            f"file ({reason}). Export or copy it again."
        ) from error
