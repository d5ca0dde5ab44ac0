"""Generated data with known clusters, in float32 and in time and memory linear in its size."""

import numpy as np
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.evaluation.missing import draw_presence

_BLOCK_ROWS = 16_384
_LATENT_WIDTH = 16


def make_planted_graph(
    n_samples: int = 1000,
    n_clusters: int = 20,
    *,
    n_features: int = 128,
    edges_per_node: int = 10,
    inside: float = 0.6,
    separation: float = 0.12,
    random_state: int | None = None,
) -> tuple[Array, csr_array, Array]:
    """Return `features, adjacency, labels` of a graph with equal clusters in random order.

    Each node draws `edges_per_node` edges, each to its own cluster with probability `inside`
    and otherwise to any node. The adjacency is symmetric and binary, without loops. Features are
    a cluster mean of deviation `separation` plus unit noise.
    """
    if not 0 <= inside <= 1:
        raise InputError(f"inside is a share from 0 to 1, not {inside}.")
    rng = np.random.default_rng(random_state)
    labels = _draw_labels(n_samples, n_clusters, rng)
    adjacency = _draw_edges(labels, edges_per_node, inside, rng)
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
    """Return `views, labels` with equal clusters in random order, and NaN rows where absent.

    A sample is a 16-dimensional point z: a cluster mean of deviation `separation` plus unit
    noise. A view is tanh(zW / 6) plus noise of deviation `noise`, with W standard normal. The
    share `paired` of the samples has all views, and the others have one.
    """
    rng = np.random.default_rng(random_state)
    labels = _draw_labels(n_samples, n_clusters, rng)
    points = _draw_points(labels, _LATENT_WIDTH, separation, rng)
    views = [_draw_view(points, n_features, noise, rng) for _ in range(n_views)]
    present = draw_presence(np.ones((n_samples, n_views), dtype=bool), paired, None, rng)
    for view, kept in zip(views, present.T, strict=True):
        view[~kept] = np.nan
    return views, labels


def _draw_labels(n_samples: int, n_clusters: int, rng: np.random.Generator) -> Array:
    if not 1 <= n_clusters <= n_samples:
        raise InputError(f"n_clusters must be from 1 to n_samples ({n_samples}), not {n_clusters}.")
    return rng.permutation(n_samples) % n_clusters


def _draw_points(labels: Array, width: int, separation: float, rng: np.random.Generator) -> Array:
    means = rng.normal(0, separation, (labels.max() + 1, width)).astype(np.float32)
    points = rng.standard_normal((len(labels), width), dtype=np.float32)
    for start in range(0, len(labels), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        points[rows] += means[labels[rows]]
    return points


def _draw_view(points: Array, width: int, noise: float, rng: np.random.Generator) -> Array:
    mixing = rng.standard_normal((_LATENT_WIDTH, width), dtype=np.float32) / 6
    view = rng.standard_normal((len(points), width), dtype=np.float32)
    view *= noise
    for start in range(0, len(points), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        view[rows] += np.tanh(points[rows] @ mixing)
    return view


def _draw_edges(labels: Array, per_node: int, inside: float, rng: np.random.Generator) -> csr_array:
    n_nodes = len(labels)
    members = np.argsort(labels, kind="stable").astype(np.int32)
    sizes = np.bincount(labels)
    firsts = np.cumsum(sizes) - sizes
    targets = rng.integers(n_nodes, size=(per_node, n_nodes), dtype=np.int32)
    for draw in targets:
        stays = rng.random(n_nodes) < inside
        own = labels[stays]
        draw[stays] = members[firsts[own] + rng.integers(sizes[own])]
    sources = np.broadcast_to(np.arange(n_nodes, dtype=np.int32)[:, None], targets.T.shape)
    apart = sources != targets.T
    edges = (sources[apart], targets.T[apart])
    drawn = csr_array((np.ones(apart.sum(), dtype=bool), edges), shape=(n_nodes, n_nodes))
    return (drawn + drawn.T).astype(np.float32)
