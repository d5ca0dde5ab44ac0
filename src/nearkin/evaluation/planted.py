"""Generated data with known clusters, in float32 and in time and memory linear in its size."""

import numpy as np
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.matrices import row_slices
from nearkin.evaluation.missing import draw_presence

_BLOCK_ROWS = 16_384
_LATENT_WIDTH = 16
_MIXING_SCALE = 6  # Keeps most points where tanh still tells them apart.
_MAX_SKEW = 3  # Beyond it a handful of nodes hold nearly all the edges.


def make_planted_graph(
    n_samples: int = 1000,
    n_clusters: int = 20,
    *,
    n_features: int = 128,
    edges_per_node: int = 10,
    inside: float = 0.6,
    separation: float = 0.12,
    size_ratio: float = 1,
    degree_skew: float = 0,
    random_state: int | None = None,
) -> tuple[Array, csr_array, Array]:
    """Generate a graph with features and known clusters, in random order.

    Time and memory are linear in the number of nodes.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of nodes.
    n_clusters : int, default=20
        The number of clusters.
    n_features : int, default=128
        The number of features, which are a cluster's mean plus unit noise.
    edges_per_node : int, default=10
        The edges drawn for each node, so the mean degree is about twice this.
    inside : float, default=0.6
        The chance that an edge is drawn within its cluster. Otherwise it goes to any node.
    separation : float, default=0.12
        The standard deviation of the clusters' means.
    size_ratio : float, default=1
        The largest cluster's size over the smallest's. The sizes between fall geometrically.
    degree_skew : float, default=0
        The standard deviation of the log of the nodes' expected degrees. At 1 the graph has hubs,
        and a few nodes without edges.
    random_state : int, optional
        The seed.

    Returns
    -------
    features : ndarray of shape (n_samples, n_features)
        In float32.
    adjacency : csr_array of shape (n_samples, n_samples)
        Symmetric and binary, without loops.
    labels : ndarray of shape (n_samples,)
        The clusters.

    Examples
    --------
    >>> import numpy as np
    >>> from nearkin.evaluation import make_planted_graph
    >>> features, adjacency, labels = make_planted_graph(703, 3, size_ratio=4, random_state=0)
    >>> np.bincount(labels)
    array([401, 201, 101])
    """
    if not 0 <= inside <= 1:
        raise InputError(f"inside is a share from 0 to 1, not {inside}.")
    if not (1 <= size_ratio < np.inf and 0 <= degree_skew <= _MAX_SKEW):
        raise InputError(
            f"size_ratio is a number from 1, and degree_skew from 0 to {_MAX_SKEW}; "
            f"not {size_ratio} and {degree_skew}."
        )
    rng = np.random.default_rng(random_state)
    labels = _draw_labels(n_samples, n_clusters, rng, size_ratio)
    if degree_skew:  # A degree-corrected block model: a node stands once for each edge it draws.
        counts = _share_out(n_samples * edges_per_node, rng.lognormal(0, degree_skew, n_samples))
        nodes = np.arange(n_samples, dtype=np.int32).repeat(counts)
        ends = nodes[_draw_edges(labels[nodes], 1, inside, rng)]
    else:
        ends = _draw_edges(labels, edges_per_node, inside, rng)
    adjacency = _adjacency(ends, n_samples)
    del ends  # The features need the memory.
    return _draw_points(labels, n_features, separation, rng), adjacency, labels


def make_planted_views(
    n_samples: int = 1000,
    n_clusters: int = 20,
    *,
    n_views: int = 2,
    n_features: int = 64,
    paired: float = 0.5,
    separation: float = 1.5,
    noise: float = 0.5,
    random_state: int | None = None,
) -> tuple[list[Array], Array]:
    """Generate views with gaps, of equal clusters in random order.

    A sample is a 16-dimensional point z: its cluster's mean plus unit noise. A view is
    tanh(zW / 6) plus noise, with W standard normal. Time and memory are linear in the samples.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of samples.
    n_clusters : int, default=20
        The number of clusters.
    n_views : int, default=2
        The number of views, from 2.
    n_features : int, default=64
        The columns of each view.
    paired : float, default=0.5
        The share of the samples that have all views. The others have one.
    separation : float, default=1.5
        The standard deviation of the clusters' means.
    noise : float, default=0.5
        The standard deviation of each view's own noise.
    random_state : int, optional
        The seed.

    Returns
    -------
    views : list of ndarray of shape (n_samples, n_features)
        In float32, with a row of NaN for an absent sample.
    labels : ndarray of shape (n_samples,)
        The clusters.

    Examples
    --------
    >>> import numpy as np
    >>> from nearkin.evaluation import make_planted_views
    >>> views, labels = make_planted_views(100, 4, paired=0.6, random_state=0)
    >>> [int(np.isnan(view[:, 0]).sum()) for view in views]
    [20, 20]
    """
    rng = np.random.default_rng(random_state)
    labels = _draw_labels(n_samples, n_clusters, rng)
    points = _draw_points(labels, _LATENT_WIDTH, separation, rng)
    views = [_draw_view(points, n_features, noise, rng) for _ in range(n_views)]
    present = draw_presence(np.ones((n_samples, n_views), dtype=bool), rng, paired)
    for view, kept in zip(views, present.T, strict=True):
        view[~kept] = np.nan
    return views, labels


def _draw_labels(
    n_samples: int, n_clusters: int, rng: np.random.Generator, size_ratio: float = 1
) -> Array:
    if not 1 <= n_clusters <= n_samples:
        raise InputError(f"n_clusters must be from 1 to n_samples ({n_samples}), not {n_clusters}.")
    if size_ratio == 1:
        return rng.permutation(n_samples) % n_clusters
    sizes = 1 + _share_out(n_samples - n_clusters, np.geomspace(size_ratio, 1, n_clusters))
    return rng.permutation(np.repeat(np.arange(n_clusters), sizes))


def _share_out(total: int, weights: Array) -> Array:
    """Whole numbers in proportion to the weights."""
    bounds = weights.cumsum()
    return np.diff(np.rint(bounds / bounds[-1] * total), prepend=0).astype(int)


def _draw_points(labels: Array, width: int, separation: float, rng: np.random.Generator) -> Array:
    means = rng.normal(0, separation, (labels.max() + 1, width)).astype(np.float32)
    points = rng.standard_normal((len(labels), width), dtype=np.float32)
    for rows in row_slices(len(labels), 1, _BLOCK_ROWS):
        points[rows] += means[labels[rows]]
    return points


def _draw_view(points: Array, width: int, noise: float, rng: np.random.Generator) -> Array:
    mixing = rng.standard_normal((_LATENT_WIDTH, width), dtype=np.float32) / _MIXING_SCALE
    view = rng.standard_normal((len(points), width), dtype=np.float32)
    view *= noise
    for rows in row_slices(len(points), 1, _BLOCK_ROWS):
        view[rows] += np.tanh(points[rows] @ mixing)
    return view


def _draw_edges(labels: Array, per_node: int, inside: float, rng: np.random.Generator) -> Array:
    """The sources, and the targets."""
    n_nodes = len(labels)
    members = np.argsort(labels, kind="stable").astype(np.int32)
    sizes = np.bincount(labels)
    firsts = np.cumsum(sizes) - sizes
    targets = rng.integers(n_nodes, size=(per_node, n_nodes), dtype=np.int32)
    for draw in targets:
        stays = rng.random(n_nodes) < inside
        own = labels[stays]
        draw[stays] = members[firsts[own] + rng.integers(sizes[own])]
    return np.array(np.broadcast_arrays(np.arange(n_nodes, dtype=np.int32), targets))


def _adjacency(ends: Array, n_nodes: int) -> csr_array:
    edges = ends[:, ends[0] != ends[1]]
    drawn = csr_array((np.ones_like(edges[0], bool), edges), shape=(n_nodes, n_nodes))
    return (drawn + drawn.T).astype(np.float32)
