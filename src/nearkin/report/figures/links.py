"""Figures of a graph: the links between its clusters, and the network itself."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from scipy import sparse

from nearkin.analysis.partitions import (
    Network,
    checked_labels,
    describe_network,
    links_within,
    weights_between,
)
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.matrices import undirected
from nearkin.ingest.containers import as_graph
from nearkin.numerics.rows import ranks_within, row_lengths, row_shares, sample_rows
from nearkin.report.figures.maps import by_cluster, checked_names, plane, sample_dots
from nearkin.report.style import MUTED, TICK_LETTERS, VEIL, Plot, cluster_axis, figure, literal

_MOST_CLUSTERS_WITH_SHARES = 15  # The cells of more have no room for them.
_FRAME_HEIGHT = 200
_CLUSTER_HEIGHT = 24
_TALLEST = 640

MOST_NODES = 400
_FEWEST_OF_A_CLUSTER = 3
_WALK_STEPS = 8
_MOST_LINKS = 2500
_SPRING_STEPS = 70
_HUB_PULL = 0.02
_SMALLEST_NODE = 5
_NODE_GROWTH = 13  # The most linked node is so many pixels wider.
_LINES = {
    "mode": "lines",
    "line": {"width": 0.6, "color": "rgba(140,152,166,0.4)"},
    "hoverinfo": "skip",
    "showlegend": False,
}

_NAMED = 12
_LINE = 0.05  # The height of a name, as a share of the plane on a phone.
_NAME = {
    "bgcolor": VEIL,
    "axref": "x",
    "ayref": "y",
    "arrowhead": 0,
    "arrowwidth": 1,
    "arrowcolor": MUTED,
}


def plot_links(adjacency: Any, labels: ArrayLike) -> go.Figure:
    """Plot where each cluster's links lead, as shares of their weight, in either direction.

    Parameters
    ----------
    adjacency : matrix or graph
        The graph, as it was passed to ``fit``.
    labels : array-like of shape (n_nodes,)
        Clusters numbered from 0, in the order of the adjacency's rows.

    Returns
    -------
    plotly.graph_objects.Figure
        A heat map of clusters by clusters.

    Examples
    --------
    >>> import numpy as np
    >>> from nearkin.report import plot_links
    >>> plot_links(np.eye(3, k=1), [0, 0, 1]).data[0].z.round(2).tolist()
    [[0.67, 0.33], [1.0, 0.0]]
    """
    links = as_graph(adjacency).adjacency
    clusters = checked_labels(labels, links.shape[0])
    return go.Figure(links_figure(weights_between(links, clusters, clusters.max() + 1)))


def links_figure(weights: Array) -> Plot:
    """`weights` is clusters by clusters."""
    n_clusters = len(weights)
    cells = {
        "type": "heatmap",
        "z": row_shares(weights),
        "hovertemplate": "%{z:.1%} of the links of cluster %{y} lead to %{x}<extra></extra>",
        "texttemplate": "%{z:.0%}" if n_clusters <= _MOST_CLUSTERS_WITH_SHARES else "",
        "colorscale": [[0, "rgba(90,155,220,0.05)"], [1, "rgba(74,140,210,0.9)"]],
        "showscale": False,
        "zmin": 0,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
    }
    return figure(
        [cells],
        "Where the links lead",
        min(_FRAME_HEIGHT + _CLUSTER_HEIGHT * n_clusters, _TALLEST),
        xaxis=cluster_axis(n_clusters, "to cluster"),
        yaxis=cluster_axis(n_clusters, "from cluster", autorange="reversed"),
    )


def plot_network(adjacency: Any, labels: ArrayLike, *, ids: ArrayLike | None = None) -> go.Figure:
    """Draw a graph, coloured by cluster, with the names of its central nodes.

    Of a graph with more than 400 nodes it draws about 400, those nearest to each cluster's
    most linked member, and at most 2,500 of their links. Nodes without links are left out.

    Parameters
    ----------
    adjacency : matrix or graph
        The graph, as it was passed to ``fit``.
    labels : array-like of shape (n_nodes,)
        Clusters numbered from 0, in the order of the adjacency's rows.
    ids : array-like of shape (n_nodes,), optional
        The nodes' names. By default they are numbered from 0.

    Returns
    -------
    plotly.graph_objects.Figure
        The nodes in a spring layout, larger where they have more links within their cluster.

    Examples
    --------
    >>> import numpy as np
    >>> from nearkin.report import plot_network
    >>> plot_network(np.eye(4, k=1), [0, 0, 1, 1], ids=list("abcd")).layout.title.text
    'The network'
    """
    links = as_graph(adjacency).adjacency
    clusters = checked_labels(labels, links.shape[0])
    names = checked_names(len(clusters), ids)
    network = describe_network(links, clusters, clusters.max() + 1)
    if network is None:
        raise InputError("The graph has no link between two nodes, so there is nothing to draw.")
    return go.Figure(network_figure(links, clusters, names, network))


def network_figure(adjacency: Any, labels: Array, ids: Any, network: Network) -> Plot:
    links = undirected(adjacency)
    centers = [node for own in network.central for node in own[:1]]
    rows = _drawn_nodes(links, labels, centers)
    is_linked = links[rows][:, rows].toarray() != 0
    places = _layout(is_linked)
    pairs = np.argwhere(np.triu(is_linked))
    pairs = pairs[sample_rows(len(pairs), _MOST_LINKS, np.random.default_rng(0))]
    # One line draws all the links, with a gap after the two ends of each.
    x, y = np.insert(places[pairs], 2, np.nan, axis=1).reshape(-1, 2).T
    sizes = _SMALLEST_NODE + _NODE_GROWTH * np.sqrt(
        network.strength[rows] / (network.strength.max() or 1)
    )
    dots = sample_dots(places, labels[rows], ids[rows], sizes)
    dots["customdata"] = ids[rows].astype(str)  # A click opens the card of this id.
    title = "The network"
    if len(rows) < len(labels):
        title += f", {len(rows):,} of {len(labels):,} nodes"
    traces = [{"x": x, "y": y, **_LINES}, *by_cluster(dots)]
    return plane(traces, title, annotations=_names_apart(dots, np.isin(rows, centers[:_NAMED])))


def _names_apart(dots: pd.DataFrame, is_named: Array) -> list[Plot]:
    """Each name on a line of its own, as near above its node as that allows, with a stroke."""
    named = dots[is_named].sort_values("y")
    line = _LINE * np.ptp(dots["y"])
    below = line * np.arange(len(named))  # The room that the lower names take.
    lowest = (named["y"] + line - below).cummax().clip(upper=dots["y"].max() - line * len(named))
    return [
        {
            "x": dot.x,
            "y": dot.y,
            "ax": dot.x,
            "ay": y,
            "text": literal(dot.customdata, TICK_LETTERS),
            **_NAME,
        }
        for dot, y in zip(named.itertuples(), lowest + below, strict=True)
    ]


def _layout(is_linked: Array) -> Array:
    """Nodes by 2, from springs along the links, which know nothing of the clusters."""
    import networkx as nx  # Slow to import, and only graphs need it.

    degrees = is_linked.sum(axis=1).clip(1)
    # Busy nodes pull less, or a dense core would shrink to a point.
    pulls = 2 * is_linked / np.sqrt(np.outer(degrees, degrees))
    # A hidden hub holds the connected components, and what still drifts far is drawn nearer.
    graph = nx.Graph(np.pad(pulls, (0, 1), constant_values=_HUB_PULL))
    found = nx.spring_layout(graph, iterations=_SPRING_STEPS, seed=0)
    places = np.array(list(found.values()), np.float32)[:-1]
    places -= np.median(places, axis=0)
    return np.tanh(places / (2 * np.median(row_lengths(places))))


def _drawn_nodes(links: sparse.csr_array, labels: Array, centers: list[int]) -> Array:
    """Random nodes would share few links, so these are where walks from the `centers` go most.

    A walk stays in its cluster.
    """
    linked = np.flatnonzero(np.diff(links.indptr))
    steps = row_shares(links_within(links, labels))
    visits = starts = np.bincount(centers, minlength=len(labels))
    for _ in range(_WALK_STEPS):
        visits = starts + visits @ steps
    groups = labels[linked] + 1
    quotas = (MOST_NODES * np.bincount(groups) // len(linked)).clip(_FEWEST_OF_A_CLUSTER)
    return linked[ranks_within(groups, -visits[linked]) < quotas[groups]]
