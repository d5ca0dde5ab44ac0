"""A NetworkX graph as tables: its edges, and its nodes' attributes as features or as classes."""

from typing import Any

import pandas as pd

from nearkin.data.cells import as_names
from nearkin.data.errors import InputError
from nearkin.data.graphs import class_attributes, networkx_graph, node_attributes
from nearkin.data.wording import listing
from nearkin.io.source import Source
from nearkin.io.table import Table

_DRAWING = {"x", "y", "z", "r", "g", "b", "size"}  # What Gephi adds to each node.


def from_network(network: Any, source: Source) -> list[Table]:
    if not len(network):
        raise InputError(f"{source} has no nodes. Export it again.")
    if weight := _weight(network, source):
        source.note(f"the attribute {weight!r} holds the weights.")
    graph = networkx_graph(network, str(source), weight)
    attributes, id_column = node_attributes(network), source.options.id_column
    ids = pd.Index(as_names(attributes.pop(id_column) if id_column in attributes else graph.ids))
    classes = class_attributes(attributes)
    # A "label" that differs for every node is a caption.
    label = next((name for name in classes if attributes[name].dropna().duplicated().any()), None)
    drawing = [name for name in attributes if name == "graphics"]
    if {"r", "g", "b"} <= set(attributes) or {"x", "y", "size"} <= set(attributes):
        drawing += [name for name in attributes if name in _DRAWING]
    if left_out := list(dict.fromkeys(classes + drawing)):
        source.note(f"the node attributes {listing(left_out, 10)} are not features.")
    features = attributes.drop(columns=left_out)
    tables = [
        Table(source, graph.adjacency, ids, role="graph", label=weight),
        Table(source, features, ids, features.columns),
        Table(source, attributes[classes], ids, role="sheet", label=label),
    ]
    return [table for table in tables if table.values.shape[1]]


def _weight(network: Any, source: Source) -> str | None:
    names = {name for *_, attributes in network.edges(data=True) for name in attributes}
    wanted = source.options.weight
    if wanted in (None, "none"):
        usual = () if wanted else ("weight", "Weight", "value")
        return next((name for name in usual if name in names), None)
    if wanted not in names:
        raise InputError(
            f"{source}: no edge has the attribute {wanted!r}. Give --weight one of "
            f"{listing([*sorted(names), 'none'], 20)}."
        )
    return wanted
