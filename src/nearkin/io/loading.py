"""One file as tables: its format, then what that holds, and one message for whatever stops it."""

import csv
import lzma
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from nearkin.data.errors import InputError, MissingExtraError
from nearkin.io.blocks import comes_in_blocks, folder_format, load_blocks
from nearkin.io.formats import arrays, delimited, lists, matlab, networks, scverse
from nearkin.io.formats.parquet import load_parquet
from nearkin.io.formats.workbook import load_workbook
from nearkin.io.inference.attributes import from_network
from nearkin.io.inference.distances import weigh
from nearkin.io.inference.edges import header_is_an_edge, seems_edges
from nearkin.io.inference.listed import from_lists
from nearkin.io.inference.roles import keep_columns
from nearkin.io.inference.tables import from_linqs, from_table
from nearkin.io.inference.variables import from_array, from_variables
from nearkin.io.source import ASIDE, Source
from nearkin.io.table import Table, with_role

# What loads a format, and what interprets the result unless the format itself says what is what.
FORMATS: dict[str, tuple[Callable[[Source], Any], Callable[[Any, Source], list[Table]] | None]] = {
    ".content": (delimited.load_text, from_linqs),
    ".csv": (delimited.load_text, from_table),  # And any suffix that is not listed.
    ".gml": (networks.load_gml, from_network),
    ".graphml": (networks.load_graphml, from_network),
    ".h5": (arrays.load_tenx, None),
    ".h5ad": (scverse.load_annotated, None),
    ".h5mu": (scverse.load_annotated, None),
    ".json": (lists.load_json, from_lists),
    ".mat": (matlab.load_matlab, from_variables),
    ".mtx": (arrays.load_matrix_market, from_array),
    ".npy": (arrays.load_npy, from_array),
    ".npz": (arrays.load_npz, from_variables),
    ".parquet": (load_parquet, from_table),
    ".pq": (load_parquet, from_table),
    ".sif": (networks.load_sif, from_network),
    ".xlsm": (load_workbook, from_table),
    ".xlsx": (load_workbook, from_table),
}
IMPLIED: dict[str, dict[str, Any]] = {
    ".cites": {"header": False},
    ".content": {"header": False, "id_column": "1"},
}
# What damaged text raises. The libraries of the other formats raise every kind of error.
_DAMAGE = (OSError, EOFError, csv.Error, lzma.LZMAError, zlib.error, pa.ArrowInvalid)
PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".joblib", ".gpickle")
UNSUPPORTED = (
    *(".xls", ".ods", ".rds", ".rdata", ".hdf5", ".loom", ".zip", ".tar", ".feather"),
    *(".gexf", ".net", ".adjlist", ".xml", ".html", ".jsonl", ".arff", ".nearkin"),
)


def load(source: Source, earlier: Sequence[Table] = ()) -> list[Table]:
    """What the file has to offer in its role."""
    # An --id-column that has been found need not be in the other files too.
    source.needs_id_column = all(table.id_name != source.options.id_column for table in earlier)
    tables = _guarded(source)
    if pattern := source.options.columns:
        for table in with_role(tables, "sheet" if source.role in ASIDE else "features"):
            keep_columns(table, pattern)
    if source.role == "coordinates":
        return tables
    if source.role == "sheet":
        # A bare vector, as in a .npy file, holds the labels.
        return with_role(tables, "sheet") or [
            Table(source, pd.DataFrame({"label": t.values.ravel()}), role="sheet", label="label")
            for t in tables
            if hasattr(t.values, "ravel") and 1 in t.values.shape
        ]
    has_graph = bool(with_role(tables, "graph"))
    if source.role == "graph":
        for graph in with_role(tables, "graph"):
            weigh(graph)
        if has_graph:
            return tables
        raise InputError(f"{source} holds no graph. Pass an edge list, and this with --features.")
    if not with_role(tables, "features"):
        cure = "Cluster it with `nearkin graph`" if has_graph else "Leave it out"
        raise InputError(f"{source} holds no matrix of features. {cure}, or pass another file.")
    return [table for table in tables if table.role != "graph"]


def seems_a_graph(source: Source) -> bool:
    """For a file whose role is not given."""
    if source.suffix in (".cites", ".gml", ".graphml", ".sif"):
        return True
    load_format, interpret = FORMATS.get(source.suffix, FORMATS[".csv"])
    with suppress(Exception):  # Whatever stops it here is said when it is loaded.
        _check_readable(source)
        trial = replace(source, role="graph", notes=[])
        if interpret is from_table:
            return seems_edges(load_format(trial))
        if interpret in (from_array, from_variables):
            with warnings.catch_warnings(action="ignore"):
                graph = with_role(_interpreted(trial), "graph")[0]
            return bool(graph.part) or graph.values.shape == load_format(trial).shape
    return False


def _interpreted(source: Source) -> list[Table]:
    source.options = replace(source.options, **IMPLIED.get(source.suffix, {}))
    load_format, interpret = FORMATS.get(source.suffix, FORMATS[".csv"])
    damage = _DAMAGE if load_format is delimited.load_text else Exception
    load_format = _explained(source, damage)(load_format)
    raw = load_format(source)
    if source.role == "graph" and interpret is from_table and header_is_an_edge(raw):
        source.options = replace(source.options, header=False)
        raw = load_format(source)
    return interpret(raw, source) if interpret and not isinstance(raw, list) else raw


def _guarded(source: Source) -> list[Table]:
    with _explained(source, Exception):
        if source.path.is_dir():
            source.suffix = folder_format(source)
        if comes_in_blocks(source):
            return load_blocks(source)
        _check_readable(source)
    return _interpreted(source)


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
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{source} cannot be read: it is damaged, cut off, or not a {source.suffix or 'text'} "
            f"file ({reason}). Export or copy it again."
        ) from error


def _check_readable(source: Source) -> None:
    path = source.path
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    if path.is_dir():
        return
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Name a file.")
    if source.suffix in PICKLES:
        raise InputError(
            f"{path} is a pickle, which could run code and is never loaded. Save the data as CSV, "
            "Parquet or .npz."
        )
    if source.suffix in UNSUPPORTED:
        raise InputError(
            f"{path} is in a format that nearkin does not read. Save it as one of "
            f"{', '.join(FORMATS)}."
        )
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Export or copy it again.")
