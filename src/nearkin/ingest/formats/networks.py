"""GraphML, GML and Cytoscape's SIF: a graph, and its nodes' attributes as features or classes."""

import re
import warnings
from typing import Any

import pandas as pd

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import as_names, clean
from nearkin.ingest.graphs import class_attributes, networkx_graph, node_attributes
from nearkin.ingest.source import BYTES_PER_BYTE, Source, check_fits
from nearkin.ingest.table import Table

_DRAWING = {"x", "y", "z", "r", "g", "b", "size"}  # What Gephi adds to each node.


def load_graphml(source: Source) -> Any:
    import networkx

    check_fits(BYTES_PER_BYTE * source.size(), source)
    with source.open() as stream, warnings.catch_warnings(action="ignore"):
        network = networkx.read_graphml(stream)
    for kind, items in (("node", network.nodes), ("edge", network.edges)):
        for *_, attributes in items(data=True):
            attributes.update(network.graph.get(f"{kind}_default", {}) | attributes)
    return network


def load_gml(source: Source) -> Any:
    import networkx

    # NetworkX refuses a repeated edge unless the file announces that it has some.
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", source.whole_text())
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    network = networkx.parse_gml(text, label=None)
    names = [name for _, name in network.nodes(data="label")]
    if None not in names and len(set(as_names(names))) == len(names):
        source.assume(id_column="label")
    return network


def load_sif(source: Source) -> Any:
    """A line is a node, a kind of link and the nodes it links to. A repeated link counts once."""
    import networkx

    text = source.whole_text()
    network = networkx.MultiDiGraph()
    delimiter = "\t" if "\t" in text else None
    for line in filter(str.strip, text.splitlines()):
        node, *rest = map(clean, line.split(delimiter))
        network.add_node(node)
        network.add_edges_from((node, target, rest[0], {}) for target in rest[1:] if target)
    return network


def from_network(network: Any, source: Source) -> list[Table]:
    if not len(network):
        raise InputError(f"{source} has no nodes. Export it again.")
    weight = _weight(network, source)
    graph = networkx_graph(network, str(source), weight)
    attributes = node_attributes(network)
    id_column = source.options.id_column
    ids = pd.Index(as_names(attributes.pop(id_column) if id_column in attributes else graph.ids))
    classes = class_attributes(attributes)
    # A "label" that differs for every node is a caption.
    label = next((name for name in classes if attributes[name].dropna().duplicated().any()), None)
    is_drawn = {"r", "g", "b"} <= set(attributes) or {"x", "y", "size"} <= set(attributes)
    drawing = [n for n in attributes if n == "graphics" or (is_drawn and n in _DRAWING)]
    if classes or drawing:
        source.note(f"the node attributes {listing(classes + drawing, 10)} are not features.")
    features = attributes.drop(columns=classes + drawing)
    tables = [
        Table(source, graph.adjacency, ids, role="graph", label=weight),
        Table(source, features, ids, features.columns),
        Table(source, attributes[classes], ids, role="sheet", label=label),
    ]
    return [table for table in tables if table.values.shape[1]]


def _weight(network: Any, source: Source) -> str | None:
    names = {name for *_, attributes in network.edges(data=True) for name in attributes}
    wanted = source.options.weight
    if wanted not in (None, "none", *names):
        raise InputError(
            f"{source}: no edge has the attribute {wanted!r}. Give --weight one of "
            f"{listing([*sorted(names), 'none'], 20)}."
        )
    offered = [wanted] if wanted else ["weight", "Weight", "value"]
    if weight := next((name for name in offered if name in names), None):
        source.note(f"the attribute {weight!r} holds the weights.")
    if unused := sorted(names - {weight, "id"}):
        source.note(f"all edges count alike, whatever their {listing(unused)}.")
    return weight
