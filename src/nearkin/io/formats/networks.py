"""GraphML, GML and Cytoscape's SIF, as NetworkX graphs."""

import re
import warnings
from dataclasses import replace
from typing import Any

from nearkin.data.cells import as_names, clean
from nearkin.io.source import BYTES_PER_BYTE, Source, check_fits


def load_graphml(source: Source) -> Any:
    import networkx

    check_fits(BYTES_PER_BYTE * source.size(), source)
    with source.open() as stream, warnings.catch_warnings(action="ignore"):
        network = networkx.read_graphml(stream)
    for _, attributes in network.nodes(data=True):
        attributes.update({**network.graph.get("node_default", {}), **attributes})
    for *_, attributes in network.edges(data=True):
        attributes.update({**network.graph.get("edge_default", {}), **attributes})
    return network


def load_gml(source: Source) -> Any:
    import networkx

    # NetworkX refuses a repeated edge unless the file announces that it has some.
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", source.whole_text())
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    network = networkx.parse_gml(text, label=None)
    names = [name for _, name in network.nodes(data="label")]
    if None not in names and len(set(as_names(names))) == len(names):
        source.options = replace(source.options, id_column=source.options.id_column or "label")
    return network


def load_sif(source: Source) -> Any:
    """A line is a node, a kind of link and the nodes it links to. A repeated link counts once."""
    import networkx

    text, network = source.whole_text(), networkx.MultiDiGraph()
    delimiter = "\t" if "\t" in text else None
    for line in filter(str.strip, text.splitlines()):
        node, *rest = map(clean, line.split(delimiter))
        network.add_node(node)
        network.add_edges_from((node, target, rest[0], {}) for target in rest[1:] if target)
    return network
