"""Figures of a graph: the links between its clusters, and the network itself."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from nearkin.analysis.partitions import group_rows, leading_nodes, node_table, weights_between
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.matrices import undirected
from nearkin.ingest.containers import as_graph
from nearkin.numerics.rows import ranks_within, row_shares, sample_rows
from nearkin.report.figures.maps import by_cluster, checked_ids, plane, sample_dots
from nearkin.report.style import (
    Key,
    Plot,
    figure,
    keyed,
    literals,
    public,
)
from nearkin.report.tsne import spread_out

_MOST_CLUSTERS_WITH_SHARES = 15  # The cells of more have no room for them.
_FRAME_HEIGHT = 260
_CLUSTER_HEIGHT = 16

MOST_NODES = 400
_FEWEST_OF_A_CLUSTER = 3
_WALK_STEPS = 8
_MOST_LINKS = 2500
_SMALLEST_NODE = 5
_NODE_GROWTH = 13  # The most linked node is so many pixels wider.
_LINES = {
    "mode": "lines",
    "line": {"width": 0.6, "color": "rgba(140,152,166,0.4)"},
    "hoverinfo": "skip",
    "showlegend": False,
}

_NAMED = 12
_HEIGHT = 680
_LINE = 0.09  # The height of a name, where the nodes lie from -1 to 1.
_RING = {"symbol": "circle-open", "size": [26, 5], "opacity": 1, "line": {"width": 2}}


@public
def plot_links(adjacency: Any, labels: ArrayLike, *, names: Sequence[str] | None = None) -> Plot:
    """Plot where each cluster's links lead, as shares of their weight, in either direction.

    Parameters
    ----------
    adjacency : matrix or graph
        The graph, as it was passed to ``fit``.
    labels : array-like of shape (n_nodes,)
        Clusters numbered from 0, in the order of the adjacency's rows.
    names : sequence of str, optional
        The clusters' names, such as a model's ``cluster_names_``.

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
    clusters, key = keyed(labels, names, links.shape[0])
    return links_figure(weights_between(links, clusters, len(key)), key)


def links_figure(weights: Array, key: Key) -> Plot:
    """`weights` is clusters by clusters."""
    cells = {
        "type": "heatmap",
        "z": row_shares(weights),
        "hovertemplate": "%{z:.1%} of the links of cluster %{y} lead to %{x}<extra></extra>",
        "texttemplate": "%{z:.0%}" if len(key) <= _MOST_CLUSTERS_WITH_SHARES else "",
        "colorscale": [[0, "rgba(90,155,220,0.05)"], [1, "rgba(74,140,210,0.9)"]],
        "zmin": 0,
        "zmax": 1,
    }
    return figure(
        [cells],
        "Where the links lead",
        _FRAME_HEIGHT + _CLUSTER_HEIGHT * len(key),
        xaxis=key.axis("to cluster", dtick=1),
        yaxis=key.axis("from cluster", dtick=1, autorange="reversed"),
    )


@public
def plot_network(
    adjacency: Any,
    labels: ArrayLike,
    *,
    ids: ArrayLike | None = None,
    names: Sequence[str] | None = None,
) -> Plot:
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
    names : sequence of str, optional
        The clusters' names, such as a model's ``cluster_names_``.

    Returns
    -------
    plotly.graph_objects.Figure
        The nodes, laid out by their links, larger where they have more links.

    Examples
    --------
    >>> import numpy as np
    >>> from nearkin.report import plot_network
    >>> plot_network(np.eye(4, k=1), [0, 0, 1, 1], ids=list("abcd")).layout.title.text
    'The network'
    """
    links = as_graph(adjacency).adjacency
    clusters, key = keyed(labels, names, links.shape[0])
    shown = checked_ids(len(clusters), ids)
    nodes = node_table(links, clusters).assign(cluster=clusters, id=shown, name=shown)
    if not nodes["degree"].any():
        raise InputError("The graph has no link between two nodes, so there is nothing to draw.")
    return network_figure(links, nodes, key)


def network_figure(adjacency: csr_array, nodes: pd.DataFrame, key: Key) -> Plot:
    """`nodes` is their `node_table`, with each one's `cluster`, `id` and `name`."""
    links = undirected(adjacency)
    centers = leading_nodes(nodes, "centrality", 1).sort_values("cluster").index
    rows = _drawn_nodes(links, nodes["cluster"].to_numpy(), centers)
    drawn = nodes.iloc[rows].reset_index()
    between = links[rows][:, rows].toarray() != 0
    dots = sample_dots(spread_out(between), drawn["cluster"], drawn["name"])
    dots["size"] = _SMALLEST_NODE + _NODE_GROWTH * np.sqrt(drawn["degree"] / drawn["degree"].max())
    dots["customdata"] = drawn["id"].astype(str)  # A click opens the card of this id.
    pairs = np.argwhere(np.triu(between))
    pairs = pairs[sample_rows(len(pairs), _MOST_LINKS, np.random.default_rng(0))]
    names = _names(dots.assign(text=drawn["name"])[np.isin(rows, centers[:_NAMED])], key)
    title = "The network"
    if len(rows) < len(nodes):
        title += f", {len(rows):,} of {len(nodes):,} nodes"
    return plane([*_lines(dots, pairs), *by_cluster(dots, key), *names], title, _HEIGHT)


def _lines(dots: pd.DataFrame, pairs: Array) -> Iterator[Plot]:
    """A link is hidden with the cluster of its first end. The page's script sees to the other."""
    ends = dots[["x", "y", "cluster"]].to_numpy(np.float32)[pairs]
    # One line draws many links, with a gap after the two ends of each.
    ends = np.insert(ends, 2, np.nan, axis=1)
    for cluster, rows in group_rows(ends[:, 0, 2].astype(int)).items():
        x, y, clusters = np.vstack(ends[rows]).T
        yield {"x": x, "y": y, "customdata": clusters, "legendgroup": str(cluster), **_LINES}


def _names(named: pd.DataFrame, key: Key) -> Iterator[Plot]:
    """Each name stands clear of all dots, above or below them, on a stroke from its ringed node.

    Names run inwards. The outer nodes' stand farthest and are drawn first, below the other names.
    """
    named = named.sort_values("x", key=abs, ascending=False)
    lines = named.groupby(named["y"] >= 0).cumcount(ascending=False) + 1
    heights = np.copysign(1 + _LINE * lines, named["y"])
    for dot, name, height in zip(named.itertuples(), literals(named["text"]), heights, strict=True):
        yield (
            _LINES
            | key.trace(dot.cluster, **_RING)
            | {
                "x": [dot.x] * 2,
                "y": [dot.y, height],
                "text": ["", name],
                "textposition": "middle left" if dot.x > 0 else "middle right",
                "mode": "lines+markers+text",
                "line": {"color": key.colors[dot.cluster]},
            }
        )


def _drawn_nodes(links: csr_array, labels: Array, centers: Any) -> Array:
    """Random nodes would share few links, so these are where walks from the `centers` go most."""
    linked = np.flatnonzero(np.diff(links.indptr))
    steps = row_shares(links)
    visits = starts = np.bincount(centers, minlength=len(labels))
    for _ in range(_WALK_STEPS):
        visits = starts + visits @ steps
    groups = labels[linked] + 1
    quotas = (MOST_NODES * np.bincount(groups) // len(linked)).clip(_FEWEST_OF_A_CLUSTER)
    rows = linked[ranks_within(groups, -visits[linked]) < quotas[groups]]
    return rows[links[rows][:, rows].sum(axis=1) + starts[rows] > 0]  # A lone dot shows nothing.
