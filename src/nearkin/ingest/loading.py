"""One file as tables: its format, then what that holds, and one message for whatever stops it."""

import csv
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from textwrap import shorten
from typing import Any

import pandas as pd
import pyarrow as pa

from nearkin.data.errors import InputError, MissingExtraError, import_extra, listing
from nearkin.data.matrices import is_dask
from nearkin.ingest.formats import edge_files, objects, parquet, scverse, tenx
from nearkin.ingest.formats.delimited import load_text, load_workbook
from nearkin.ingest.inference.long import from_json
from nearkin.ingest.inference.raw_tables import from_linqs, from_table
from nearkin.ingest.inference.variables import from_array, from_lists, from_network, from_variables
from nearkin.ingest.metadata import keep_columns
from nearkin.ingest.read_options import ReadOptions, spelt
from nearkin.ingest.source import ASIDE, Source
from nearkin.ingest.table import Table, with_role

# What reads a format, and what interprets the result. Some formats say what is what, and give
# a list of tables.
FORMATS: dict[str, tuple[Callable[[Source], Any], Any]] = {
    ".adjlist": (objects.load_adjacency_list, from_lists),
    ".content": (load_text, from_linqs),
    ".csv": (load_text, from_table),  # And any suffix that is not listed.
    ".gexf": (objects.load_xml_network, from_network),
    ".gml": (objects.load_gml, from_network),
    ".graphml": (objects.load_xml_network, from_network),
    ".h5": (tenx.load_matrix, None),
    ".h5ad": (scverse.load_hdf5, None),
    ".h5mu": (scverse.load_hdf5, None),
    ".json": (objects.load_json, from_json),
    ".mat": (objects.load_matlab, from_variables),
    ".mtx": (tenx.load_matrix, from_array),
    ".net": (objects.load_pajek, from_network),
    ".npy": (objects.load_npy, from_array),
    ".npz": (objects.load_npz, from_variables),
    ".parquet": (parquet.load_parquet, from_table),
    ".pq": (parquet.load_parquet, from_table),
    ".sif": (objects.load_sif, from_network),
    ".xlsm": (load_workbook, from_table),
    ".xlsx": (load_workbook, from_table),
    ".zarr": (scverse.load_zarr, None),
}
# Pickles could run code, and the others would be misread as text.
UNSUPPORTED = re.compile(
    r"\.(pkl|g?pickle|pth?|joblib|xls|ods|rds|rdata|hdf5|loom|zip|tar|feather|xml|html|jsonl|arff"
    "|nearkin)"
)
_TEXT_NETWORKS = (".adjlist", ".gml", ".net", ".sif")
NETWORKS = (*_TEXT_NETWORKS, ".cites", ".gexf", ".graphml")
_IN_BLOCKS = {load_text: edge_files.text_edges, parquet.load_parquet: edge_files.parquet_edges}
MAX_REASON = 200  # Characters of a library's error.
# What damaged text raises. The libraries of the other formats raise every kind of error.
_DAMAGED_TEXT = (OSError, EOFError, csv.Error, lzma.LZMAError, zlib.error, pa.ArrowInvalid)


def load(source: Source) -> list[Table]:
    """What the file has to offer in its role."""
    raw, interpret = read_raw(source)
    tables = raw if isinstance(raw, list) else interpret(raw, source)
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


def check_flags_apply(files: list[Source], tables: list[Table], options: ReadOptions) -> None:
    """A flag that no file takes is an error, and so is one that --for gives to the wrong file."""
    paths = [source.path for source in files]
    _check_taken(options, tables)
    for path in paths:
        given = ReadOptions(per_file=options.per_file).for_file(path, paths)
        _check_taken(given, [table for table in tables if table.source.path == path])


def _check_taken(options: ReadOptions, tables: list[Table]) -> None:
    for name, takes in pd.DataFrame(map(_takes, tables)).items():
        if getattr(options, name) and not takes.any():
            shown = listing(dict.fromkeys(str(table.source) for table in tables))
            raise InputError(f"{spelt(name)} does nothing for {shown}. Leave it out.")


def _takes(table: Table) -> dict[str, bool]:
    """By each flag that not every input takes, whether the table does."""
    reader, interpret = FORMATS.get(table.source.suffix, FORMATS[".csv"])
    is_graph = table.role == "graph"
    is_tabular = interpret is from_table
    is_archive = interpret is from_variables
    is_annotated = reader in (scverse.load_hdf5, scverse.load_zarr)
    has_cells = reader in (load_text, load_workbook)
    has_types = table.is_view and table.is_frame
    has_ends = is_graph and table.listed and is_tabular
    return {
        "encoding": reader in (load_text, tenx.load_matrix)
        or table.source.suffix in _TEXT_NETWORKS,
        "header": has_cells,
        "decimal": has_cells,
        "sheet": reader is load_workbook,
        "layer": is_annotated,
        "obsm": is_annotated,
        "backed": is_annotated or is_dask(table.values) or (is_graph and reader in _IN_BLOCKS),
        "variables": is_archive or is_annotated or table.source.has_barcodes,
        "id_column": is_tabular or is_archive or interpret is from_network,
        "transpose": is_archive or table.transposed or table.may_transpose,
        "zero_rows": table.is_view,
        "columns": not is_graph,
        "missing_values": not is_graph,
        "category_columns": has_types,
        "text_columns": has_types,
        "long": table.is_view and is_tabular,
        "unlisted": table.options.long not in (None, "none") or reader is scverse.load_zarr,
        "id_pattern": table.ids is not None or table.columns is not None,
        "distances": is_graph,
        "bipartite": is_graph,
        "directed": is_graph,
        "relation": is_graph and (table.listed or table.options.relation == "none"),
        "weight": is_graph and table.listed,
        "source": has_ends,
        "target": has_ends,
    }


def read_raw(source: Source) -> tuple[Any, Any]:
    """What the format's library gives, and the function that makes tables of it."""
    with _explained(source, (OSError, pa.ArrowException)):
        source.suffix = _folder_format(source) if source.path.is_dir() else _file_format(source)
    if source.suffix in (".cites", ".content"):
        source.options = replace(source.options, header=False)
    read, interpret = FORMATS.get(source.suffix, FORMATS[".csv"])
    with _explained(source, _DAMAGED_TEXT if read is load_text else Exception):
        if source.role == "graph" and source.options.backed and read in _IN_BLOCKS:
            import_extra("dask", f"Reading {source} in blocks")
            if graph := _IN_BLOCKS[read](source):
                return [graph], None
        return read(source), interpret


def _file_format(source: Source) -> str:
    if not source.path.is_file():
        raise InputError(f"{source} does not exist, or is no file. Check the name and the folder.")
    if UNSUPPORTED.fullmatch(source.suffix):
        raise InputError(
            f"{source} is in a format that nearkin does not read. Save it as one of "
            f"{', '.join(FORMATS)}. A pickle is never loaded."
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
        raise InputError(
            f"{source} cannot be read: it is damaged, cut off, or not what its suffix says "
            f"({shorten(str(error) or repr(error), MAX_REASON)}). Export or copy it again."
        ) from error
