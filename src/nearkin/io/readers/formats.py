"""The reader of each format, and one message for whatever stops it."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from nearkin.data.errors import InputError, MissingExtraError
from nearkin.io.readers.arrays import read_matrix_market, read_npy
from nearkin.io.readers.contents import Contents, Table
from nearkin.io.readers.delimited import read_delimited
from nearkin.io.readers.edges import header_is_an_edge, table_graph
from nearkin.io.readers.files import name_of, suffix_of
from nearkin.io.readers.linqs import read_content
from nearkin.io.readers.listed import read_json
from nearkin.io.readers.matlab import read_matlab
from nearkin.io.readers.networks import read_gml, read_graphml, read_sif
from nearkin.io.readers.npz import read_npz
from nearkin.io.readers.options import ReadOptions
from nearkin.io.readers.parquet import read_parquet
from nearkin.io.readers.scverse import read_h5ad, read_h5mu
from nearkin.io.readers.tables import table_contents, table_sheet, unescaped
from nearkin.io.readers.workbook import read_workbook

# A file with any other suffix is a table in text.
TABLES: dict[str, Callable[[Path, ReadOptions], Table]] = {
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
}
# The third argument says whether the file is to give the graph.
OTHERS: dict[str, Callable[[Path, ReadOptions, bool], Contents]] = {
    ".content": read_content,
    ".gml": read_gml,
    ".graphml": read_graphml,
    ".h5ad": read_h5ad,
    ".h5mu": read_h5mu,
    ".json": read_json,
    ".mat": read_matlab,
    ".mtx": read_matrix_market,
    ".npy": read_npy,
    ".npz": read_npz,
    ".sif": read_sif,
}
PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".joblib", ".gpickle")
UNSUPPORTED = (
    *(".xls", ".ods", ".rds", ".rdata", ".h5", ".hdf5", ".loom", ".zip", ".tar", ".feather"),
    *(".gexf", ".net", ".adjlist", ".xml", ".html", ".jsonl", ".arff", ".nearkin"),
)


def read_features(path: Path, options: ReadOptions) -> Contents:
    with _reading(path, options):
        if reader := OTHERS.get(suffix_of(path)):
            contents = reader(path, options, False)
        else:
            contents = table_contents(_table(path, options), name_of(path), options)
    if not contents.blocks:
        cure = "Cluster it with `nearkin graph`" if contents.graph else "Leave it out"
        raise InputError(f"{path} holds no matrix of features. {cure}, or pass another file.")
    return replace(contents, graph=None)


def read_edges(path: Path, options: ReadOptions) -> Contents:
    with _reading(path, options):
        if reader := OTHERS.get(suffix_of(path)):
            contents = reader(path, options, True)
        else:
            options = replace(options, header=False) if suffix_of(path) == ".cites" else options
            table = _table(path, options)
            if suffix_of(path) != ".parquet" and header_is_an_edge(table, options):
                table = _table(path, replace(options, header=False))
            contents = table_graph(table, options)
    if contents.graph is None:
        raise InputError(f"{path} holds no graph. Pass an edge list, and this with --features.")
    return contents


def read_sheet(path: Path, options: ReadOptions) -> Contents:
    with _reading(path, options):
        if reader := OTHERS.get(suffix_of(path)):
            return reader(path, replace(options, layer=None, obsm=None, variables=()), False)
        table = _table(path, options)
        return Contents(sheets=[table_sheet(table, options)], notes=table.notes)


def _table(path: Path, options: ReadOptions) -> Table:
    table = TABLES.get(suffix_of(path), read_delimited)(path, options)
    if not len(table.frame):
        raise InputError(f"{path} has a header and no rows. Export it again, or pass --no-header.")
    return table if options.raw_ids else unescaped(table)


@contextmanager
def _reading(path: Path, options: ReadOptions) -> Iterator[None]:
    suffix = suffix_of(path)
    try:
        _check_readable(path, options)
        yield
    except (InputError, MissingExtraError):
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in the encoding {options.encoding}. Save it as UTF-8, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    except PermissionError as error:
        raise InputError(f"{path} may not be read. Check its permissions.") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Use fewer rows or columns.") from error
    except Exception as error:  # The libraries raise every kind of error at a damaged file.
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path} cannot be read: it is damaged, cut off, or not a {suffix or 'text'} file "
            f"({reason}). Export or copy it again."
        ) from error


def _check_readable(path: Path, options: ReadOptions) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    if not path.is_file():
        raise InputError(f"{path} is a folder or a pipe. Name a file.")
    if suffix_of(path) in PICKLES:
        raise InputError(
            f"{path} is a pickle, which could run code and is never loaded. Save the data as CSV, "
            "Parquet or .npz."
        )
    if suffix_of(path) in UNSUPPORTED:
        raise InputError(
            f"{path} is in a format that nearkin does not read. Save it as .csv, or as one of "
            f"{', '.join(sorted({*TABLES, *OTHERS}))}."
        )
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Export or copy it again.")
    if options.decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be a point or a comma, not {options.decimal!r}.")
    try:
        codecs.lookup(options.encoding)
    except LookupError as error:
        raise InputError(f"--encoding {options.encoding} is unknown. Try cp1252.") from error
