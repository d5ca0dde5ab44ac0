"""The roles of the named arrays in a .mat or .npz file: views, graph, labels, ids and mask."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import as_names
from nearkin.ingest.inference.adjacency import matrix_graph, pairs_graph
from nearkin.ingest.names import LABELS, is_label_name, letters
from nearkin.ingest.source import Source
from nearkin.ingest.table import Table

_EDGE_LISTS = ("edges", "edge_index", "edge_list", "links")
_ADJACENCIES = ("adj", "adjacency", "adj_matrix", "network", "net", "graph", "w", "a")
_MASKS = ("ind", "index", "mask", "masks", "present", "observed", "indicator", "sn", "w", "m")
_IDS = ("ids", "id", "sample_ids", "sample_names", "node_ids", "node_names", "obs_names")
_NUMBERED_VIEW = re.compile(r"(view|x|v)_?\d+", re.IGNORECASE)


def from_array(array: Any, source: Source) -> list[Table]:
    """The one array of a file."""
    if array.dtype.names:
        frame = pd.DataFrame(np.asarray(array))
        return [Table(source, frame, columns=frame.columns, oriented=False)]
    matrix = array[:, None] if array.ndim == 1 else array
    if 1 in matrix.shape and (source.role == "sheet" or matrix.dtype.kind in "US"):
        labels = pd.DataFrame({"label": _vector(matrix)})
        return [Table(source, labels, role="sheet", label="label")]
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{source} holds an array of shape {matrix.shape} and type {matrix.dtype}. Save a "
            "matrix of real numbers, with a row for each sample."
        )
    table = Table(source, matrix, oriented=False)
    return [matrix_graph(table) if source.role == "graph" else table]


def from_variables(variables: dict[str, Any], source: Source) -> list[Table]:
    """`variables` holds matrices, vectors, and lists of them for MATLAB's cell arrays."""
    options = source.options
    vectors, matrices, meant = _sorted(variables, source)
    label = _first_named(vectors, (options.label_column or "", *LABELS))
    graph_name = _graph_name(matrices, source)
    graph = Table(source, matrices.pop(graph_name, None), part=f"variable {graph_name!r}")
    if options.variables:
        matrices = {key: m for key, m in matrices.items() if key in meant or key.lower() in _MASKS}
    is_list = graph_name and (_first_named([graph_name], _EDGE_LISTS) or np.ptp(graph.values.shape))
    if graph_name and not is_list:
        n_samples = graph.values.shape[0]
    else:
        n_samples = len(vectors[label]) if label else _shared_length(matrices, source)
    tables = _views(matrices, meant, n_samples, source)
    names = vectors.pop("view_names", ())
    for position, table in enumerate(tables):
        if len(tables) in (1, len(names)):
            table.name = str(names[position]) if len(names) == len(tables) else source.name
    if graph_name and source.role != "graph":
        source.note(f"left out the graph {graph_name!r}, which `graph` reads.")
    elif is_list:
        are_rows = graph_name == "edge_index" or graph.values.shape[1] > 3
        weights = [vectors.pop("edge_weight")] if "edge_weight" in vectors else []
        graph.values = np.column_stack([graph.values.T if are_rows else graph.values, *weights])
        tables.append(pairs_graph(graph, n_samples))
    elif graph_name:
        tables.append(matrix_graph(graph, n_samples))
    sheet = pd.DataFrame({name: own for name, own in vectors.items() if len(own) == n_samples})
    id_name = options.id_column != "none" and _first_named(sheet, (options.id_column or "", *_IDS))
    ids = pd.Index(as_names(sheet.pop(id_name))) if id_name else None
    if sheet.size:
        tables.append(Table(source, sheet, role="sheet", label=label if label in sheet else None))
    for table in tables:
        table.ids = ids
    return tables


def _sorted(
    variables: dict[str, Any], source: Source
) -> tuple[dict[str, Array], dict[str, Any], set[str]]:
    """The vectors, the matrices, and the names of those matrices that are surely meant as views."""
    vectors = {}
    matrices = {}
    meant = set()
    wanted = source.options.variables
    for name, item in variables.items():
        is_label = is_label_name(name) or name == source.options.label_column
        is_usual = isinstance(item, list) or bool(_NUMBERED_VIEW.fullmatch(name))
        elements = {name: item}
        if isinstance(item, list):  # Labels come with a copy for each view.
            numbered = {f"{name}_{n}": element for n, element in enumerate(item, 1)}
            elements = {name: item[0]} if is_label and item else numbered
        for key, array in elements.items():
            if getattr(array, "ndim", 0) not in (1, 2) or 0 in array.shape:
                continue
            is_view = name in wanted or key in wanted if wanted else is_usual
            array, is_numeric = (
                array[:, None] if array.ndim == 1 else array,
                array.dtype.kind in "biuf",
            )
            if 1 in array.shape and (is_label or not is_view or not is_numeric):
                vectors[key] = _vector(array)
            elif is_label and is_numeric and name not in wanted and _is_binary(array):
                members = _dense(array.T if array.shape[0] < array.shape[1] else array) > 0
                vectors[key] = np.where(members.sum(axis=1) == 1, members.argmax(axis=1), np.nan)
            elif is_numeric:
                matrices[key] = array
                meant |= {key} if is_view else set()
    if wanted and not meant:
        raise InputError(
            f"{source} has no matrix {listing(wanted)}. Give --variable one of "
            f"{listing(matrices, 20)}."
        )
    return vectors, matrices, meant


def _dense(matrix: Any) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _vector(matrix: Any) -> Array:
    return _dense(matrix).ravel().astype(str if matrix.dtype.kind == "S" else matrix.dtype)


def _is_binary(matrix: Any) -> bool:
    return bool(np.isin(matrix.data if sparse.issparse(matrix) else matrix, (-1, 0, 1)).all())


def _first_named(offered: Iterable[str], names: tuple[str, ...]) -> str:
    by_letters = {letters(name): name for name in offered}
    return next((by_letters[letters(n)] for n in names if letters(n) in by_letters), "")


def _graph_name(matrices: dict[str, Any], source: Source) -> str:
    is_needed = source.role == "graph"
    squares = [name for name, matrix in matrices.items() if matrix.shape[0] == matrix.shape[1]]
    lists = [name for name, matrix in matrices.items() if min(matrix.shape) in (2, 3)]
    if chosen := [name for name in source.options.variables if name in squares]:
        return chosen[0] if is_needed else ""
    name = _first_named(lists, _EDGE_LISTS) or _first_named(squares, _ADJACENCIES)
    if name or not is_needed:
        return name
    if len(squares) == 1 or len(lists) == len(matrices) == 1:
        return (squares or lists)[0]
    raise InputError(
        f"{source} has several graphs: {listing(squares)}. Choose one with --variable."
        if squares
        else f"{source} has no square matrix, and no list called 'edges'. Try `nearkin views`."
    )


def _shared_length(matrices: dict[str, Any], source: Source) -> int:
    """The length that every matrix has on one side, the rows for choice."""
    first = next((matrix.shape for matrix in matrices.values()), (0, 0))
    lengths = first[::-1] if source.options.transpose else first
    shared = [n for n in lengths if all(n in matrix.shape for matrix in matrices.values())]
    if not shared:
        raise _misfit(matrices, "share no number of samples", source)
    return int(shared[0])


def _misfit(matrices: dict[str, Any], problem: str, source: Source) -> InputError:
    shapes = ", ".join("{} is {} by {}".format(name, *m.shape) for name, m in matrices.items())
    return InputError(
        f"{source}: its matrices {problem}: {shapes}. Choose the views with --variable."
    )


def _views(
    matrices: dict[str, Any], meant: set[str], n_samples: int, source: Source
) -> list[Table]:
    fitting = {name: matrix for name, matrix in matrices.items() if n_samples in matrix.shape}
    if misfits := [name for name in matrices if name not in fitting]:
        if meant.intersection(misfits) or not fitting:
            raise _misfit(matrices, f"do not all have the {n_samples} samples", source)
        source.note(f"left out {listing(misfits)}, without a row for each sample.")
    turned = [name for name, matrix in fitting.items() if matrix.shape[0] != n_samples]
    if turned:
        source.note(f"the samples are the columns of {listing(turned)}.")
    could_all_be = all(matrix.shape[1] == n_samples for matrix in fitting.values())
    if could_all_be and (turned or source.options.transpose):
        turned = list(fitting)  # A square matrix lies as the others do.
    views: dict[str, Any] = {}
    for name, matrix in fitting.items():
        matrix = matrix.T if name in turned else matrix
        twin = next((other for other in views if _are_equal(views[other], matrix)), None)
        if twin and not {twin, name} <= meant:
            source.note(f"{twin!r} and {name!r} are the same view, and count once.")
            if twin not in meant:
                continue
            del views[twin]  # A name such as "bbc" says more than "X_1".
        views[name] = matrix
    masks = (n for n, m in views.items() if n.lower() in _MASKS and m.shape[1] == len(views) - 1)
    mask = next((name for name in masks if _is_binary(views[name])), None)
    presence = _dense(views.pop(mask)).T > 0 if mask else [None] * len(views)
    return [
        Table(source, matrix, name=name, part=f"variable {name!r}", present=present)
        for (name, matrix), present in zip(views.items(), presence, strict=True)
    ]


def _are_equal(first: Any, second: Any) -> bool:
    if first.shape == second.shape and (sparse.issparse(first) or sparse.issparse(second)):
        return not (sparse.csr_array(first) != sparse.csr_array(second)).nnz
    return first.shape == second.shape and np.array_equal(first, second, equal_nan=True)
