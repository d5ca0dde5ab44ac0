"""The roles of the named arrays in a .mat or .npz file: views, graph, labels, ids and mask."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.cells import as_names
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.names import LABELS, is_label_name, letters
from nearkin.data.wording import listing
from nearkin.io.inference.adjacency import matrix_graph, pairs_graph
from nearkin.io.options import ReadOptions
from nearkin.io.source import Source
from nearkin.io.table import Table

_EDGE_LISTS = ("edges", "edge_index", "edge_list", "edgelist", "links")
_ADJACENCIES = ("adj", "adjacency", "adj_matrix", "network", "net", "graph", "w", "a")
_MASKS = ("ind", "index", "mask", "masks", "present", "observed", "indicator", "sn", "w", "m")
_IDS = ("ids", "id", "sample_ids", "sample_names", "node_ids", "node_names", "obs_names")
_NUMBERED_VIEW = re.compile(r"(view|x|v)_?\d+", re.IGNORECASE)


def from_array(array: Any, source: Source) -> list[Table]:
    """The one array of a file."""
    if array.dtype.names:
        frame = pd.DataFrame(np.asarray(array))
        return [Table(source, frame, columns=frame.columns, oriented=False)]
    is_vector = isinstance(array, np.ndarray) and array.size == max(array.shape, default=0)
    if is_vector and (source.role == "sheet" or array.dtype.kind in "US"):
        labels = array.ravel().astype(str if array.dtype.kind == "S" else array.dtype)
        return [Table(source, pd.DataFrame({"label": labels}), role="sheet", label="label")]
    matrix = array[:, None] if array.ndim == 1 else array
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
    vectors, matrices, sure = _sorted(variables, options)
    if options.variables and not sure:
        raise InputError(
            f"{source} has no matrix {listing(options.variables)}. Give --variable one of "
            f"{listing(matrices, 20)}."
        )
    label = _first_named(vectors, (options.label_column or "", *LABELS))
    graph_name = _graph_name(matrices, source)
    graph_matrix: Any = matrices.pop(graph_name, None)
    if options.variables:
        matrices = {key: m for key, m in matrices.items() if key in sure or key.lower() in _MASKS}
    is_list = graph_name.lower() in _EDGE_LISTS
    known = [len(vectors[label])] if label else []
    known += [graph_matrix.shape[0]] if graph_name and not is_list else []
    n_samples = known[-1] if known else _shared_length(matrices, source)

    id_name = _first_named(vectors, (options.id_column or "", *_IDS))
    ids = None
    if id_name and len(vectors[id_name]) == n_samples and options.id_column != "none":
        ids = pd.Index(as_names(vectors.pop(id_name)))
    tables, names = _views(matrices, sure, n_samples, source), vectors.pop("view_names", ())
    for position, table in enumerate(tables):
        table.ids = ids
        if len(names) == len(tables):
            table.name = str(names[position])
        elif len(tables) == 1:
            table.name = source.name
    if graph_name and source.role == "graph":
        graph = Table(source, graph_matrix, ids, part=f"variable {graph_name!r}")
        if is_list:
            graph.values = _edge_rows(graph_name, graph_matrix, vectors.pop("edge_weight", None))
        tables.append((pairs_graph if is_list else matrix_graph)(graph, n_samples))
    elif graph_name:
        source.note(f"left out the graph {graph_name!r}, which `graph` reads.")
    if columns := {name: vector for name, vector in vectors.items() if len(vector) == n_samples}:
        stated = label if label in columns else None
        tables.append(Table(source, pd.DataFrame(columns), ids, role="sheet", label=stated))
    return tables


def _sorted(
    variables: dict[str, Any], options: ReadOptions
) -> tuple[dict[str, Array], dict[str, Any], set[str]]:
    """The vectors, the matrices, and the names of those matrices that are meant as views."""
    vectors, matrices, sure = {}, {}, set()
    for name, item in variables.items():
        is_label = is_label_name(name) or name == options.label_column
        is_usual = isinstance(item, list) or bool(_NUMBERED_VIEW.fullmatch(name))
        elements = {name: item}
        if isinstance(item, list):  # Labels come with a copy for each view.
            numbered = {f"{name}_{n}": element for n, element in enumerate(item, 1)}
            elements = {name: item[0]} if is_label and item else numbered
        for key, array in elements.items():
            if getattr(array, "ndim", 0) not in (1, 2) or 0 in array.shape:
                continue
            is_view = bool({name, key} & set(options.variables)) if options.variables else is_usual
            is_vector = array.ndim == 1 or 1 in array.shape
            is_numeric = array.dtype.kind in "biuf"
            if is_vector and (is_label or not is_view or not is_numeric):
                vectors[key] = _dense(array).ravel()
            elif is_label and is_numeric and name not in options.variables and _is_binary(array):
                vectors[key] = _classes(array)
            elif is_numeric:
                matrices[key] = array[:, None] if array.ndim == 1 else array
                sure |= {key} if is_view else set()
    return vectors, matrices, sure


def _edge_rows(name: str, edges: Array, weights: Array | None) -> Array:
    edges = edges.T if name == "edge_index" or edges.shape[1] > 3 else edges
    return edges if weights is None else np.column_stack([edges, weights])


def _dense(matrix: Any) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _is_binary(matrix: Any) -> bool:
    return bool(np.isin(matrix.data if sparse.issparse(matrix) else matrix, (-1, 0, 1)).all())


def _classes(one_hot: Any) -> Array:
    """The class of each sample, or NaN if it has none or several."""
    members = _dense(one_hot.T if one_hot.shape[0] < one_hot.shape[1] else one_hot) > 0
    return np.where(members.sum(axis=1) == 1, members.argmax(axis=1), np.nan)


def _first_named(arrays: dict[str, Any], names: tuple[str, ...]) -> str:
    by_letters = {letters(name): name for name in arrays}
    return next((by_letters[letters(n)] for n in names if letters(n) in by_letters), "")


def _graph_name(matrices: dict[str, Any], source: Source) -> str:
    needed = source.role == "graph"
    squares = {name: m for name, m in matrices.items() if m.shape[0] == m.shape[1]}
    lists = {name: m for name, m in matrices.items() if min(m.shape) in (2, 3)}
    chosen = [name for name in source.options.variables if name in squares]
    if chosen:
        return chosen[0] if needed else ""
    name = _first_named(lists, _EDGE_LISTS) or _first_named(squares, _ADJACENCIES)
    if name or not needed:
        return name
    if len(candidates := squares or lists) == 1 and (squares or len(matrices) == 1):
        return next(iter(candidates))
    if squares:
        raise InputError(f"{source} has several graphs: {listing(squares)}. Use --variable.")
    raise InputError(
        f"{source} holds no graph: no square matrix, and no list called 'edges'. Add one, or "
        "cluster the file with `nearkin views`."
    )


def _shared_length(matrices: dict[str, Any], source: Source) -> int:
    """The length that every matrix has on one side, the rows for choice."""
    shapes = {name: matrix.shape for name, matrix in matrices.items()}
    first = next(iter(shapes.values()), (0, 0))
    for length in first[::-1] if source.options.transpose else first:
        if all(length in shape for shape in shapes.values()):
            return int(length)
    raise InputError(
        f"{source}: its matrices share no number of samples: "
        f"{', '.join(f'{name} is {rows} by {columns}' for name, (rows, columns) in shapes.items())}"
        ". Choose the views with --variable."
    )


def _views(matrices: dict[str, Any], sure: set[str], n_samples: int, source: Source) -> list[Table]:
    misfits = [name for name, matrix in matrices.items() if n_samples not in matrix.shape]
    if misfits and (sure.intersection(misfits) or len(misfits) == len(matrices)):
        raise InputError(
            f"{source}: there are {n_samples} samples, but {listing(misfits)} have neither so many "
            "rows nor so many columns. Correct them, or choose the views with --variable."
        )
    if misfits:
        source.note(f"left out {listing(misfits)}, without a row for each sample.")
    fitting = {name: matrix for name, matrix in matrices.items() if name not in misfits}
    turned = [name for name, matrix in fitting.items() if matrix.shape[0] != n_samples]
    if turned:
        source.note(f"the samples are the columns of {listing(turned)}.")
    # A square matrix lies as the others do.
    all_turned = all(matrix.shape[1] == n_samples for matrix in fitting.values())
    turn_all = all_turned and bool(turned or source.options.transpose)
    views: dict[str, Any] = {}
    for name, matrix in fitting.items():
        matrix = matrix.T if turn_all or name in turned else matrix
        twin = next((other for other in views if _are_equal(views[other], matrix)), None)
        if twin and not (twin in sure and name in sure):
            source.note(f"{twin!r} and {name!r} are the same view, and count once.")
            if twin not in sure:
                continue
            del views[twin]  # A name such as "bbc" says more than "X_1".
        views[name] = matrix
    mask = _pop_mask(views)
    return [
        Table(source, matrix, name=name, part=f"variable {name!r}", present=present)
        for (name, matrix), present in zip(views.items(), mask, strict=True)
    ]


def _are_equal(first: Any, second: Any) -> bool:
    if first.shape != second.shape:
        return False
    if sparse.issparse(first) or sparse.issparse(second):
        return not (sparse.csr_array(first) != sparse.csr_array(second)).nnz
    return np.array_equal(first, second, equal_nan=True)


def _pop_mask(views: dict[str, Any]) -> list[Array | None]:
    """Which samples each view has, from a matrix of ones and zeros with a column for each."""
    for name, matrix in views.items():
        if name.lower() in _MASKS and matrix.shape[1] == len(views) - 1 and _is_binary(matrix):
            return list(_dense(views.pop(name)).T > 0)
    return [None] * len(views)
