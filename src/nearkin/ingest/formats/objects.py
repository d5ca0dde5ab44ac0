"""Files that hold objects and not a table: NumPy and MATLAB arrays, JSON and networks."""

import io
import json
import re
import warnings
from collections import defaultdict
from math import prod
from statistics import mode
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.ingest.columns.parsing import as_names, clean
from nearkin.ingest.names import are_ends
from nearkin.ingest.source import (
    BYTES_PER_CELL,
    Named,
    Source,
    check_fits,
    hdf5_bytes,
    zipped_size,
)

_CSR_PARTS = ("data", "indices", "indptr", "shape")
_PAJEK_LABEL = re.compile(r'(?m)^\s*(\d+)[ \t]+("[^"]*"|\S+)')
_PICKLED = "pickled objects, which could run code and are never loaded"


def load_npy(source: Source) -> Array:
    try:
        return np.lib.format.open_memmap(source.path, mode="r")
    except ValueError as error:
        if "Python objects" in str(error):
            raise InputError(f"{source} holds {_PICKLED}. Save an array of numbers.") from error
        raise


def load_npz(source: Source) -> Named:
    check_fits(2 * zipped_size(source.path), source)
    arrays = {}
    with np.load(source.path, allow_pickle=False) as archive:
        if {"format", "shape", "data"}.issubset(archive):
            return {source.name: _checked(sparse.load_npz(source.path))}
        for name in archive:
            try:
                arrays[name] = np.asarray(archive[name])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                source.note(f"left out {name!r}: {_PICKLED}.")
    for prefix in [name.removesuffix("indptr") for name in arrays if name.endswith("indptr")]:
        *parts, shape = (arrays.pop(prefix + part) for part in _CSR_PARTS)
        matrix = sparse.csr_array(tuple(parts), tuple(shape))
        arrays[prefix.rstrip("._") or source.name] = _checked(matrix)
    if source.notes and not any(array.ndim == 2 for array in arrays.values()):
        raise InputError(f"{source.notes[-1]} Save each view as a plain array of numbers.")
    return arrays


def _checked(matrix: Any) -> Any:
    """A compressed matrix with an index out of range would read stray memory."""
    if matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format()
    return matrix


def load_matlab(source: Source) -> Named:
    """Version 7.3 is HDF5, and SciPy reads the earlier ones."""
    import h5py  # Slow to import.

    path = source.path
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            check_fits(hdf5_bytes(file), source)
            return _without_structs(_from_hdf5(file))
    with path.open("rb") as stream:
        dense = [shape for _, shape, kind in scipy.io.whosmat(stream) if kind != "sparse"]
        check_fits(max(sum(map(prod, dense)) * BYTES_PER_CELL, path.stat().st_size), source)
        stored = scipy.io.loadmat(stream)
    return _without_structs(
        {name: _from_scipy(stored[name]) for name in stored if name[:2] != "__"}
    )


def _from_scipy(item: Any) -> Any:
    """A matrix, a text, a list for a cell array, or a dict for a struct."""
    if sparse.issparse(item):
        return _checked(item)
    if item.dtype.names:
        return {name: _cell_array(map(_from_scipy, item[name].flat)) for name in item.dtype.names}
    if item.dtype == object:
        return _cell_array(map(_from_scipy, item.T.flat))
    return np.char.strip(item) if item.dtype.kind == "U" else np.asarray(item)


def _from_hdf5(item: Any) -> Any:
    """The same as `_from_scipy` gives."""
    if "MATLAB_sparse" in item.attrs:
        parts = tuple(np.asarray(item.get(part, ())) for part in ("data", "ir", "jc"))
        shape = (int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1)
        return _checked(sparse.csc_array(parts, shape))
    import h5py  # Slow to import.

    if isinstance(item, h5py.Group):  # Cell arrays keep their elements under "#refs#".
        return {name: _from_hdf5(item[name]) for name in item if name[0] != "#"}
    if item.attrs.get("MATLAB_empty") or "MATLAB_object_decode" in item.attrs:
        return np.empty((0, 0))
    values = item[()]
    if h5py.check_ref_dtype(item.dtype):
        return _cell_array(_from_hdf5(item.file[reference]) for reference in values.flat)
    if item.attrs.get("MATLAB_class") == b"char":
        return np.array(["".join(map(chr, row)).strip() for row in values.T])
    return values.T  # MATLAB stores column by column.


def _cell_array(items: Any) -> Any:
    """A vector if all its elements are single values."""
    elements = list(items)
    if elements and all(isinstance(x, np.ndarray) and x.size == 1 for x in elements):
        return np.array([element.item() for element in elements])
    return elements[0] if len(elements) == 1 else elements


def _without_structs(variables: Named) -> Named:
    """The fields of each struct as variables, under their own names where those are free."""
    for name, item in list(variables.items()):
        if isinstance(item, dict):
            del variables[name]
            for field, value in _without_structs(item).items():
                variables[f"{name}_{field}" if field in variables else field] = value
    return variables


def load_json(source: Source) -> Named:
    def without_repeats(pairs: Any) -> Named:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            repeated = mode(key for key, _ in pairs)
            raise InputError(f"{source}: duplicate ids: {repeated!r}. Merge or rename them.")
        return mapping

    samples = json.loads(source.whole(), object_pairs_hook=without_repeats)
    if not (isinstance(samples, dict) and samples and all(map(_is_flat, samples.values()))):
        raise InputError(
            f'{source} must give each id its features, as in {{"a": [3, 17], "b": [5]}} or '
            '{"a": {"age": 41}}. Save anything else as a table or an edge list.'
        )
    return samples


def _is_flat(row: Any) -> bool:
    cells = row.values() if isinstance(row, dict) else row
    return isinstance(row, list | dict) and {list, dict}.isdisjoint(map(type, cells))


def load_xml_network(source: Source) -> Any:
    """GraphML or GEXF, with the default of each attribute filled in."""
    import networkx

    read = networkx.read_gexf if source.suffix == ".gexf" else networkx.read_graphml
    with warnings.catch_warnings(action="ignore"):
        network = read(io.BytesIO(source.whole()))
    for kind, items in (("node", network.nodes), ("edge", network.edges)):
        for attributes in items.values():
            attributes.update(network.graph.get(f"{kind}_default", {}) | attributes)
            attributes.pop("networkx_key", None)
    return network


def load_gml(source: Source) -> Any:
    import networkx

    # NetworkX refuses a repeated edge unless the file announces that it has some.
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", _whole_text(source))
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    network = networkx.parse_gml(text, label=None)
    return _by_label(network, source)


def _by_label(network: Any, source: Source) -> Any:
    """The nodes' labels are their ids, if all differ."""
    names = [name for _, name in network.nodes(data="label")]
    if None not in names and len(set(as_names(names))) == len(names):
        source.assume(id_column="label")
    return network


def load_pajek(source: Source) -> Any:
    """NetworkX reads a file of one section, with its nodes by label. So it gets each by number."""
    import networkx

    text = re.sub(r"(?m)^\s*(%.*)?$\n?", "", _whole_text(source))
    _, vertices, *sections = re.split(r"(?im)^\s*(?=\*(?!network))", text)
    nodes = list(map(str, range(1, int(vertices.split()[1]) + 1)))
    numbered = [f"*vertices {len(nodes)}", *(f"{node} {node}" for node in nodes)]
    network = networkx.MultiDiGraph()
    network.add_nodes_from(nodes)
    for node, label in _PAJEK_LABEL.findall(vertices):
        network.nodes[node]["label"] = label.strip('"')
    is_directed = False
    for section in sections:
        head, *rows = section.strip().splitlines()
        kind, _, name = head.lower().partition(" ")
        if kind.endswith("list"):
            using = networkx.MultiDiGraph if kind == "*arcslist" else networkx.MultiGraph
            part = networkx.parse_adjlist(rows, create_using=using)
        else:
            part = networkx.parse_pajek([*numbered, head, *rows])
        is_directed |= bool(rows) and kind.startswith("*arcs")
        relation = {"relation": head.split(None, 2)[-1].strip('"')} if name else {}
        network.add_edges_from(part.to_directed().edges(data=True), **relation)
    source.assume(directed=is_directed)
    return _by_label(network, source)


def load_adjacency_list(source: Source) -> Named:
    """A line is a node and then its neighbours."""
    lists: Named = defaultdict(list)
    for node, *neighbours in _rows(re.sub(r"(?m)^#.*", "", _whole_text(source)), "\t,;"):
        lists[node] += filter(None, neighbours)
    return lists


def load_sif(source: Source) -> Any:
    """A line is a node, a kind of link and the nodes it links to. A repeated link counts once."""
    import networkx

    network = networkx.MultiDiGraph()
    for node, *rest in _rows(_whole_text(source), "\t"):
        if not network and len(rest) == 2 and are_ends([node, *rest]):  # A header, as in Hetionet.
            continue
        network.add_node(node)
        for target in filter(None, rest[1:]):
            network.add_edge(node, target, rest[0], interaction=rest[0])
    source.assume(directed=False)  # The format does not say which kinds have a direction.
    return network


def _rows(text: str, marks: str) -> list[list[str]]:
    """The cells of each line, parted by the first of the marks that occurs, or else by spaces."""
    mark = next((mark for mark in marks if mark in text), None)
    return [list(map(clean, line.split(mark))) for line in text.splitlines() if line.strip()]


def _whole_text(source: Source) -> str:
    return re.sub("\r\n?", "\n", source.whole().decode(source.encoding).lstrip("\ufeff"))
