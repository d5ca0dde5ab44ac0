"""The first step: other libraries' containers, unpacked into matrices and pandas frames."""

import re
from collections.abc import Mapping
from functools import partial
from os import PathLike
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from nearkin.data.errors import InputError
from nearkin.data.matrices import is_dask, is_instance

is_anndata = partial(is_instance, "anndata", "AnnData")
is_mudata = partial(is_instance, "mudata", "MuData")
is_networkx = partial(is_instance, "networkx", "Graph")
is_igraph = partial(is_instance, "igraph", "Graph")


def is_geometric(data: Any) -> bool:
    return not isinstance(data, pd.DataFrame) and hasattr(data, "edge_index")


def is_graph(data: Any) -> bool:
    return is_networkx(data) or is_igraph(data) or is_geometric(data)


def is_view_list(X: Any) -> bool:
    """Whether X is a list of views, as opposed to a list of rows."""
    return isinstance(X, list | tuple) and (not X or any(map(_is_table, X[:1000])))


def default_name(position: int) -> str:
    return f"view_{position}"


def named_views(X: Any) -> dict[str, Any]:
    """Each view of X under its name, as the user holds it. X is no NetworkX or igraph graph."""
    if X is None:
        return {}
    given = X.values() if isinstance(X, Mapping) else X if isinstance(X, list | tuple) else [X]
    if given and all(map(_is_path, given)):
        raise InputError(
            "X names files. Read them first, as with pandas.read_csv, or give them to the command "
            "`nearkin views`."
        )
    if is_mudata(X):
        return dict(X.mod)
    if is_geometric(X):
        return {} if X.x is None else {default_name(0): X.x}
    if isinstance(X, Mapping):
        return {str(name): _as_column(table) for name, table in X.items()}
    if is_view_list(X):
        return {default_name(position): _as_column(table) for position, table in enumerate(X)}
    is_array = isinstance(X, np.ndarray) and not _are_texts(X)
    return {default_name(0): X if is_array else _as_column(X)}


def other_frame(data: Any) -> Any:
    """The Narwhals form of a frame or a series that is not pandas', or None."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return None
    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.LazyFrame | nw.Series) else None


def as_pandas(data: Any) -> Any:
    """Any library's frame or series as pandas'; anything else as it is."""
    if (frame := other_frame(data)) is None:
        return data
    return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_pandas()


def _is_path(item: Any) -> bool:
    is_named = isinstance(item, str) and re.fullmatch(r"\S+\.[a-z]\w{1,6}", item)
    return isinstance(item, PathLike) or bool(is_named)


def _is_table(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and np.ndim(item[0]) > 0
    if item is None or isinstance(item, pd.Series) or other_frame(item) is not None:
        return True
    return len(getattr(item, "shape", ())) > 1


def _are_texts(data: Any) -> bool:
    is_flat = isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1)
    return is_flat and any(isinstance(cell, str) for cell in data[:100])


def _as_column(table: Any) -> Any:
    """Among views, a vector is a view of one column."""
    if isinstance(table, pd.Series):
        return table.to_frame()
    if _are_texts(table):
        return pd.DataFrame({"text": table})
    if isinstance(series := other_frame(table), nw.Series):
        return series.to_frame().to_native()
    is_vector = (isinstance(table, np.ndarray) or is_dask(table)) and table.ndim == 1
    return table[:, None] if is_vector else table
