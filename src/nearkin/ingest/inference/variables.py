"""The roles of what a file holds under names: views, graph, labels, ids and mask.

Those are the arrays of a .mat or .npz file, and the attributes of a network's nodes and edges.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.data.errors import LONG_LIST, SHORT_LIST, InputError, listing
from nearkin.ingest.columns.parsing import as_names
from nearkin.ingest.containers import class_attributes, edge_ends, node_attributes
from nearkin.ingest.graphs import EDGES, mirrored
from nearkin.ingest.inference.adjacency import EDGE_WIDTH, matrix_graph, pairs_graph
from nearkin.ingest.inference.relations import WEIGHTS, attribute_relations
from nearkin.ingest.names import LABELS, is_label_name, letters
from nearkin.ingest.source import Named, Source
from nearkin.ingest.table import Table

# Where a file has several of these names, the first counts.
_EDGE_LISTS = ("edges", "edge_index", "edge_list", "links")
_ADJACENCIES = "adj adjacency adj_matrix network net graph w a"
_IDS = "ids id sample_ids sample_names node_ids node_names obs_names"
_MASK = re.compile("(?i)ind(ex|icator)?|masks?|present|observed|sn|w|m")
_NUMBERED_VIEW = re.compile(r"(?i)(view|x|v)_?\d+")
_FEATURES = re.compile(r"(?i)(view|x|v|data|fea(t(ure)?s?)?|attr(ibute)?s?)_?\d*")
# What Gephi adds to each node.
_COLOUR = {"r", "g", "b"}
_PLACE = {"x", "y", "size"}
_DRAWING = {*_COLOUR, *_PLACE, "z"}
_LAYOUT = ("graphics", "viz", "spells", "parents", "pid")  # Of GML and GEXF.


def from_array(array: Any, source: Source) -> list[Table]:
    """The one array of a file."""
    matrix = _as_matrix(array)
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


def from_variables(variables: Named, source: Source) -> list[Table]:
    """`variables` holds matrices, vectors, and lists of them for MATLAB's cell arrays."""
    options = source.options
    vectors, matrices, meant = _by_shape(variables, source)
    label = _first_named(vectors, options.label_column or "", *LABELS)
    graphs = {name: matrices.pop(name) for name in _graph_names(matrices, source)}
    graph_name, links = next(iter(graphs.items()), ("", np.empty((0, 0))))
    if options.variables:
        matrices = {key: m for key, m in matrices.items() if key in meant or _MASK.fullmatch(key)}
    is_square = graph_name and _is_square(links) and not _first_named([graph_name], *_EDGE_LISTS)
    if is_square:
        n_samples = links.shape[0]
    else:
        n_samples = len(vectors[label]) if label else _shared_length(matrices, source)
    tables = _views(_samples_in_rows(matrices, meant, n_samples, source), meant, source)
    names = vectors.pop("view_names", ())
    if len(names) == len(tables):
        for table, name in zip(tables, names, strict=True):
            table.name = str(name)
    elif len(tables) == 1:
        tables[0].name = source.name
    graph = Table(source, links, part=f"variable {listing(graphs)}")
    if graphs and source.role != "graph":
        source.note(f"left out the graph {graph_name!r}, which `graph` reads.")
    elif graphs:
        if np.all(variables.get("directed", False)):
            source.assume(directed=True)
        if is_square:
            tables.append(_square_graph(graph, graphs))
        else:
            edges = links.T if graph_name == "edge_index" or links.shape[1] > EDGE_WIDTH else links
            listed = [name for name in vectors if len(vectors[name]) == len(edges)]
            own = {n: vectors.pop(n) for n in listed if len(edges) != n_samples or "edge" in n}
            tables.append(pairs_graph(graph, _dense(edges), n_samples, own))
    sheet = pd.DataFrame({name: own for name, own in vectors.items() if len(own) == n_samples})
    id_name = options.id_column != "none" and _first_named(
        sheet, options.id_column or "", *_IDS.split()
    )
    ids = pd.Index(as_names(sheet.pop(id_name))) if id_name else None
    if sheet.size:
        tables.append(Table(source, sheet, role="sheet", label=label if label in sheet else None))
    for table in tables:
        table.ids = ids
    return tables


def _square_graph(table: Table, matrices: Named) -> Table:
    """Each matrix is a relation."""
    graphs = {name: matrix_graph(replace(table, values=own)) for name, own in matrices.items()}
    relations = {name: graph.values.relations[EDGES] for name, graph in graphs.items()}
    if table.options.relation == "none":
        relations = {EDGES: sum(relations.values())}
    graph, *_ = graphs.values()
    return graph.as_graph(relations, None, graph.values.node_kind)


def _by_shape(variables: Named, source: Source) -> tuple[Named, Named, set[str]]:
    """The vectors, the matrices, and the names of those matrices that are surely meant as views."""
    vectors = {}
    matrices = {}
    meant = set()
    wanted = source.options.variables
    for name, item in variables.items():
        is_label = is_label_name(name) or name == source.options.label_column
        is_usual = isinstance(item, list) or _NUMBERED_VIEW.fullmatch(name)
        if not isinstance(item, list):
            elements = {name: item}
        elif is_label and item:  # Labels come with a copy for each view.
            elements = {name: item[0]}
        else:
            elements = {f"{name}_{n}": element for n, element in enumerate(item, 1)}
        for key, array in elements.items():
            if getattr(array, "ndim", 0) not in (1, 2) or 0 in array.shape:
                continue
            matrix = _as_matrix(array)
            is_numeric = matrix.dtype.kind in "biuf"
            is_view = (name in wanted or key in wanted) if wanted else is_usual
            if 1 in matrix.shape and (is_label or not is_view or not is_numeric):
                vectors[key] = _vector(matrix)
            elif is_numeric and is_label and name not in wanted and _is_binary(matrix):
                members = _dense(matrix.T if matrix.shape[0] < matrix.shape[1] else matrix) > 0
                vectors[key] = np.where(members.sum(1) == 1, members.argmax(1), np.nan)
            elif is_numeric:
                matrices[key] = matrix
                if is_view:
                    meant.add(key)
    if wanted and not meant:
        raise InputError(
            f"{source} has no matrix {listing(wanted)}. Give --variable one of "
            f"{listing(matrices, LONG_LIST)}."
        )
    return vectors, matrices, meant


def _as_matrix(array: Any) -> Any:
    return array[:, None] if array.ndim == 1 else array


def _dense(matrix: Any) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _vector(matrix: Any) -> Array:
    return _dense(matrix).ravel().astype(str if matrix.dtype.kind == "S" else matrix.dtype)


def _is_binary(matrix: Any) -> Any:
    return np.isin(matrix.data if sparse.issparse(matrix) else matrix, (-1, 0, 1)).all()


def _is_square(matrix: Any) -> bool:
    return matrix.shape[0] == matrix.shape[1]


def _first_named(offered: Iterable[str], *names: str) -> str:
    by_letters = {letters(name): name for name in offered}
    return next(filter(None, map(by_letters.get, map(letters, names))), "")


def _graph_names(matrices: Named, source: Source) -> list[str]:
    """A list of edges, or the square matrices that are the graph's relations."""
    options = source.options
    squares = [name for name in matrices if _is_square(matrices[name])]
    lists = [name for name in matrices if min(matrices[name].shape) in (2, EDGE_WIDTH)]
    chosen = [name for name in options.variables if name in squares]
    listed = _first_named(lists, *_EDGE_LISTS)
    usual = listed or _first_named(squares, *_ADJACENCIES.split())
    if source.role != "graph":
        return [usual] if usual and not chosen else []
    # Square features are the graph only where nothing else could be.
    offered = chosen or squares
    offered = [name for name in offered if not _FEATURES.fullmatch(name)] or offered
    first = offered[0] if chosen else usual
    if first and (first == listed or options.relation == "none"):
        return [first]
    if first:
        return [name for name in offered if matrices[name].shape == matrices[first].shape]
    if len({matrices[name].shape for name in offered}) == 1 or len(lists) == len(matrices) == 1:
        return offered or lists
    raise InputError(
        f"{source} has graphs of several sizes: {listing(squares)}. Choose with --variable."
        if squares
        else f"{source} has no square matrix, and no list called 'edges'. Try `nearkin views`."
    )


def _shared_length(matrices: Named, source: Source) -> int:
    """The length that every matrix has on one side, the rows for choice. 0 if there is none."""
    shapes = [matrix.shape for matrix in matrices.values()]
    shared = [length for length in chain(*shapes[:1]) if all(length in own for own in shapes)] or [
        0
    ]
    return shared[-1 if source.options.transpose else 0]


def _samples_in_rows(matrices: Named, meant: set[str], n_samples: int, source: Source) -> Named:
    """The matrices that have the samples on one side, each as samples by features."""
    fitting = {name: matrix for name, matrix in matrices.items() if n_samples in matrix.shape}
    if misfits := [name for name in matrices if name not in fitting]:
        if meant.intersection(misfits) or not fitting:
            shapes = ", ".join("{} is {} by {}".format(n, *m.shape) for n, m in matrices.items())
            raise InputError(
                f"{source}: its matrices do not all have a side for the samples: {shapes}. Choose "
                "the views with --variable."
            )
        source.note(f"left out {listing(misfits)}, without a row for each sample.")
    transposed = [name for name in fitting if fitting[name].shape[0] != n_samples]
    if transposed:
        source.note(f"the samples are the columns of {listing(transposed)}.")
    could_all_be = all(matrix.shape[1] == n_samples for matrix in fitting.values())
    if could_all_be and (transposed or source.options.transpose):
        transposed = list(fitting)  # A square matrix lies as the others do.
    return fitting | {name: fitting[name].T for name in transposed}


def _views(matrices: Named, meant: set[str], source: Source) -> list[Table]:
    """One stored twice counts once, and a mask says which samples each view has."""
    views: Named = {}
    for name, matrix in matrices.items():
        twin = next((other for other in views if _are_equal(views[other], matrix)), None)
        if twin and not {twin, name} <= meant:
            source.note(f"{twin!r} and {name!r} are the same view, and count once.")
            if twin not in meant:
                continue
            del views[twin]  # A name such as "bbc" says more than "X_1".
        views[name] = matrix
    presence: Any = [None] * len(views)
    for name, matrix in views.items():
        if _MASK.fullmatch(name) and matrix.shape[1] == len(views) - 1 and _is_binary(matrix):
            presence = _dense(views.pop(name)).T > 0
            break
    return [
        Table(source, views[name], name=name, part=f"variable {name!r}", present=present)
        for name, present in zip(views, presence, strict=True)
    ]


def _are_equal(first: Any, second: Any) -> bool:
    if sparse.issparse(first) or sparse.issparse(second):
        return first.shape == second.shape and not (first != second).sum()
    return np.array_equal(first, second, equal_nan=True)


def from_lists(lists: Named, source: Source) -> list[Table]:
    """Each node's neighbours. A pair counts once, whether one of the two lists it or both."""
    import networkx

    kind = networkx.DiGraph if source.options.directed else networkx.Graph
    return from_network(networkx.from_dict_of_lists(lists, kind), source)


def from_network(network: Any, source: Source) -> list[Table]:
    """A NetworkX graph, with its nodes' attributes as features or classes."""
    if not network:
        raise InputError(f"{source} has no nodes. Export it again.")
    source.assume(directed=network.is_directed())
    options = source.options
    attributes = node_attributes(network)
    edges = pd.DataFrame([own for *_, own in network.edges(data=True)])
    edges = edges.fillna(dict.fromkeys([*WEIGHTS, options.weight], 1))
    graph = Table(source, edges.drop(columns="id", errors="ignore"), listed=True)
    relations = dict(attribute_relations(graph, edge_ends(network, attributes.index), len(network)))
    for name, own in relations.items():
        relations[name] = (own if network.is_directed() else mirrored(own)).astype(float)
    id_column = options.id_column
    ids = pd.Index(
        as_names(attributes.pop(id_column) if id_column in attributes else attributes.index)
    )
    classes = class_attributes(attributes)
    is_drawn = _COLOUR.issubset(attributes) or _PLACE.issubset(attributes)
    aside = classes + [n for n in attributes if n in _LAYOUT or (is_drawn and n in _DRAWING)]
    if aside:
        source.note(f"the node attributes {listing(aside, SHORT_LIST)} are not features.")
    features = attributes.drop(columns=aside)
    # A "label" that differs for most nodes is their name.
    captions = [n for n in classes if letters(n) == "label" and _are_names(attributes[n])]
    repeating = (name for name in classes if not attributes[name].dropna().is_unique)
    label = next((name for name in repeating if name not in (*captions, options.node_kind)), None)
    sheet = attributes[classes]
    if captions == ["label"] and "label" not in options.roles.values():
        sheet = sheet.rename(columns={"label": "Label"})
    tables = [
        graph.as_graph(relations, ids, sheet["kind"].to_numpy() if "kind" in sheet else None),
        Table(source, features, ids, features.columns),
        Table(source, sheet, ids, role="sheet", label=label),
    ]
    return [table for table in tables if table.n_columns]


def _are_names(cells: pd.Series) -> bool:
    return 2 * cells.nunique() > cells.count()
