"""GraphML, GML and Cytoscape's SIF, by way of NetworkX."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from nearkin.data.errors import InputError
from nearkin.data.graphs import class_attributes, networkx_graph, node_attributes
from nearkin.data.joining import Graph
from nearkin.data.wording import listing
from nearkin.io.readers import files
from nearkin.io.readers.cells import as_names, clean
from nearkin.io.readers.contents import Block, Contents, Sheet
from nearkin.io.readers.options import ReadOptions

BYTES_PER_BYTE = 20  # What NetworkX takes in memory for a byte of the file.
_DRAWING = {"x", "y", "z", "r", "g", "b", "size"}  # What Gephi adds to each node.


def read_graphml(path: Path, options: ReadOptions, as_graph: bool) -> Contents:
    import networkx

    files.check_fits(BYTES_PER_BYTE * files.unpacked_size(path), path)
    with files.open_bytes(path) as stream, warnings.catch_warnings(action="ignore"):
        network = networkx.read_graphml(stream)
    for _, attributes in network.nodes(data=True):
        attributes.update({**network.graph.get("node_default", {}), **attributes})
    for *_, attributes in network.edges(data=True):
        attributes.update({**network.graph.get("edge_default", {}), **attributes})
    return _contents(network, path, options, options.id_column)


def read_gml(path: Path, options: ReadOptions, as_graph: bool) -> Contents:
    import networkx

    text = _text(path, options)
    # NetworkX refuses a repeated edge unless the file announces that it has some.
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", text)
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    network = networkx.parse_gml(text, label=None)
    names = [name for _, name in network.nodes(data="label")]
    are_ids = None not in names and len(set(as_names(names))) == len(names)
    return _contents(network, path, options, options.id_column or ("label" if are_ids else None))


def read_sif(path: Path, options: ReadOptions, as_graph: bool) -> Contents:
    """A line is a node, then a kind of link and any number of nodes that it links to."""
    import networkx

    text, network = _text(path, options), networkx.MultiDiGraph()
    delimiter = "\t" if "\t" in text else None
    for line in filter(str.strip, text.splitlines()):
        source, *rest = map(clean, line.split(delimiter))
        network.add_node(source)
        network.add_edges_from((source, target) for target in rest[1:] if target)
    return _contents(network, path, options, None)


def _text(path: Path, options: ReadOptions) -> str:
    files.check_fits(BYTES_PER_BYTE * files.unpacked_size(path), path)
    with io.TextIOWrapper(files.open_bytes(path), options.encoding) as stream:
        return stream.read().lstrip("\ufeff")


def _contents(network: Any, path: Path, options: ReadOptions, id_column: str | None) -> Contents:
    place, notes = str(path), []
    if not len(network):
        raise InputError(f"{path} has no nodes. Export it again.")
    weight = _weight(network, place, options)
    if weight:
        notes.append(f"{path}: the attribute {weight!r} holds the weights.")
    graph = networkx_graph(network, place, weight)
    attributes = node_attributes(network)
    ids = pd.Index(as_names(attributes.pop(id_column) if id_column in attributes else graph.ids))
    classes = class_attributes(attributes)
    # A "label" that differs for every node is a caption.
    label = next((name for name in classes if attributes[name].dropna().duplicated().any()), None)
    drawing = [name for name in attributes if name == "graphics"]
    if {"r", "g", "b"} <= set(attributes) or {"x", "y", "size"} <= set(attributes):
        drawing += [name for name in attributes if name in _DRAWING]
    if left_out := list(dict.fromkeys(classes + drawing)):
        notes.append(f"{path}: the node attributes {listing(left_out, 10)} are not features.")
    features = attributes.drop(columns=left_out)
    name = files.name_of(path)
    block = Block(name, place, features, ids, features.columns, decimal=".", oriented=True)
    return Contents(
        [block] if features.shape[1] else [],
        Graph(graph.adjacency, ids, place),
        [Sheet(attributes[classes], ids, place, label)] if classes else [],
        notes,
    )


def _weight(network: Any, place: str, options: ReadOptions) -> str | None:
    names = {name for *_, attributes in network.edges(data=True) for name in attributes}
    if options.weight in (None, "none"):
        usual = () if options.weight else ("weight", "Weight", "value")
        return next((name for name in usual if name in names), None)
    if options.weight not in names:
        raise InputError(
            f"{place}: no edge has the attribute {options.weight!r}. Give --weight one of "
            f"{listing([*sorted(names), 'none'], 20)}."
        )
    return options.weight
