"""The roles of the named arrays in a .mat or .npz file: views, graph, labels, ids and mask."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.graphs import LABEL_NAMES
from nearkin.data.wording import listing
from nearkin.io.readers.adjacency import matrix_graph, pairs_graph
from nearkin.io.readers.cells import as_names
from nearkin.io.readers.contents import Block, Contents, Sheet
from nearkin.io.readers.files import name_of
from nearkin.io.readers.options import ReadOptions

_EDGE_LISTS = ("edges", "edge_index", "edge_list", "edgelist", "links")
_ADJACENCIES = ("adj", "adjacency", "adj_matrix", "network", "net", "graph", "w", "a")
_MASKS = ("ind", "index", "mask", "masks", "present", "observed", "indicator", "sn", "w", "m")
_IDS = ("ids", "id", "sample_ids", "sample_names", "node_ids", "node_names", "obs_names")
_NUMBERED_VIEW = re.compile(r"(view|x|v)_?\d+", re.IGNORECASE)


def interpret_variables(
    variables: dict[str, Any], path: Path, options: ReadOptions, as_graph: bool
) -> Contents:
    """`variables` holds matrices, vectors, and lists of them for MATLAB's cell arrays."""
    vectors, matrices, sure = _sorted(variables, options)
    if options.variables and not sure:
        raise InputError(
            f"{path} has no matrix {listing(options.variables)}. Give --variable one of "
            f"{listing(matrices, 20)}."
        )
    label = _first_named(vectors, (options.label_column or "", *LABEL_NAMES))
    graph_name = _graph_name(matrices, path, options, as_graph)
    graph_matrix: Any = matrices.pop(graph_name, None)
    if options.variables:
        matrices = {key: m for key, m in matrices.items() if key in sure or key.lower() in _MASKS}
    is_list = graph_name.lower() in _EDGE_LISTS
    known = [len(vectors[label])] if label else []
    known += [graph_matrix.shape[0]] if graph_name and not is_list else []
    n_samples = known[-1] if known else _shared_length(matrices, path, options)

    contents = Contents()
    id_name = _first_named(vectors, (options.id_column or "", *_IDS))
    ids = None
    if id_name and len(vectors[id_name]) == n_samples and options.id_column != "none":
        ids = pd.Index(as_names(vectors.pop(id_name)))
    if graph_name and as_graph:
        place = f"{path}, variable {graph_name!r}"
        if is_list:
            edges = _edge_rows(graph_name, graph_matrix, vectors.pop("edge_weight", None))
            graph = pairs_graph(edges, place, n_samples)
        else:
            graph = matrix_graph(graph_matrix, place, n_samples)
        contents.graph = replace(graph, ids=ids)
    elif graph_name:
        contents.notes.append(f"{path}: left out the graph {graph_name!r}, which `graph` reads.")
    contents.blocks = _blocks(matrices, sure, n_samples, path, options, contents.notes)
    _name_blocks(contents.blocks, vectors.pop("view_names", ()), path, ids)
    if columns := {name: vector for name, vector in vectors.items() if len(vector) == n_samples}:
        label = label if label in columns else ""
        contents.sheets.append(Sheet(pd.DataFrame(columns), ids, str(path), label or None))
    return contents


def _sorted(
    variables: dict[str, Any], options: ReadOptions
) -> tuple[dict[str, Array], dict[str, Any], set[str]]:
    """The vectors, the matrices, and the names of those matrices that are meant as views."""
    vectors, matrices, sure = {}, {}, set()
    for name, item in variables.items():
        is_label = name.lower() in LABEL_NAMES or name == options.label_column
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
    by_lower_case = {name.lower(): name for name in arrays}
    return next((by_lower_case[n.lower()] for n in names if n.lower() in by_lower_case), "")


def _graph_name(matrices: dict[str, Any], path: Path, options: ReadOptions, needed: bool) -> str:
    squares = {name: m for name, m in matrices.items() if m.shape[0] == m.shape[1]}
    lists = {name: m for name, m in matrices.items() if min(m.shape) in (2, 3)}
    chosen = [name for name in options.variables if name in squares]
    if chosen:
        return chosen[0] if needed else ""
    name = _first_named(lists, _EDGE_LISTS) or _first_named(squares, _ADJACENCIES)
    if name or not needed:
        return name
    if len(candidates := squares or lists) == 1 and (squares or len(matrices) == 1):
        return next(iter(candidates))
    if squares:
        raise InputError(f"{path} has several graphs: {listing(squares)}. Choose with --variable.")
    raise InputError(
        f"{path} holds no graph: no square matrix, and no list called 'edges'. Add one, or "
        "cluster the file with `nearkin views`."
    )


def _shared_length(matrices: dict[str, Any], path: Path, options: ReadOptions) -> int:
    """The length that every matrix has on one side, the rows for choice."""
    shapes = {name: matrix.shape for name, matrix in matrices.items()}
    first = next(iter(shapes.values()), (0, 0))
    for length in first[::-1] if options.transpose else first:
        if all(length in shape for shape in shapes.values()):
            return int(length)
    raise InputError(
        f"{path}: its matrices share no number of samples: "
        f"{', '.join(f'{name} is {rows} by {columns}' for name, (rows, columns) in shapes.items())}"
        ". Choose the views with --variable."
    )


def _blocks(
    matrices: dict[str, Any],
    sure: set[str],
    n_samples: int,
    path: Path,
    options: ReadOptions,
    notes: list[str],
) -> list[Block]:
    misfits = [name for name, matrix in matrices.items() if n_samples not in matrix.shape]
    if misfits and (sure.intersection(misfits) or len(misfits) == len(matrices)):
        raise InputError(
            f"{path}: there are {n_samples} samples, but {listing(misfits)} have neither so many "
            "rows nor so many columns. Correct them, or choose the views with --variable."
        )
    if misfits:
        notes.append(f"{path}: left out {listing(misfits)}, without a row for each sample.")
    fitting = {name: matrix for name, matrix in matrices.items() if name not in misfits}
    turned = [name for name, matrix in fitting.items() if matrix.shape[0] != n_samples]
    if turned:
        notes.append(f"{path}: the samples are the columns of {listing(turned)}.")
    # A square matrix lies as the others do.
    all_turned = all(matrix.shape[1] == n_samples for matrix in fitting.values())
    turn_all = all_turned and bool(turned or options.transpose)
    views: dict[str, Any] = {}
    for name, matrix in fitting.items():
        matrix = matrix.T if turn_all or name in turned else matrix
        twin = next((other for other in views if _are_equal(views[other], matrix)), None)
        if twin and not (twin in sure and name in sure):
            notes.append(f"{path}: {twin!r} and {name!r} are the same view, and count once.")
            if twin not in sure:
                continue
            del views[twin]  # A name such as "bbc" says more than "X_1".
        views[name] = matrix
    mask = _pop_mask(views)
    return [
        Block(name, f"{path}, variable {name!r}", matrix, present=present, oriented=True)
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


def _name_blocks(blocks: list[Block], names: Any, path: Path, ids: pd.Index | None) -> None:
    for position, block in enumerate(blocks):
        block.ids = ids
        if len(names) == len(blocks):
            block.name = str(names[position])
        elif len(blocks) == 1:
            block.name = name_of(path)
