"""An embedding as a flat map: t-SNE, with its repulsion summed on a grid.

On the 1,797 digits this takes 0.3 s. scikit-learn's t-SNE takes 18 s and UMAP 16 s, many times as
long as the fit that the map is to show, and their maps are no truer (benchmarks/results/map.md).
A place on the plane is a complex number.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng
from scipy import fft, sparse

from nearkin.data.dataset import Array
from nearkin.numerics.graphs import neighbor_matrix
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.neighbors import closest_others
from nearkin.numerics.rows import row_shares, unit_rows

# Equal affinities to so many neighbours give nearly the map of a perplexity of 30.
_NEIGHBORS = 12
_POINTS_A_NEIGHBOR = 4  # Few points get fewer neighbours.
# Noise, in standard deviations. Without the first, the copies of a point would all take the same
# few as their neighbours.
_POINT_NOISE = 1e-3
_START_NOISE = 0.01
_PLACING_NOISE = 0.02  # Or further points with the same neighbours would hide each other.
_PLACING_NEIGHBORS = 5
_BALANCING_STEPS = 3
# The steps, the exaggeration of the affinities, and the momentum.
_STAGES = ((50, 6, 0.6), (130, 1, 0.8))
_GRAPH_STAGES = ((40, 2, 0.6), (50, 0.45, 0.6))  # Weak links, or a clique would shrink to a point.
_LONGEST_STEP = 2.0
_SPACING = 0.5  # Of the grid. The kernel falls to a half at a distance of 1.
# The grid's margin keeps what wraps round it far away. It grows by blocks, so that the kernels of
# one step serve the next.
_GRID_BLOCK = 16
_GRID_STRETCH = 1.2
_SPARE_BLOCKS = 3
_WITH_ITSELF = 0.85  # The mean kernel of a point with itself, once it is spread over the grid.


def principal_plane(points: Array) -> Array:
    """The two directions of most spread, on which distances are true."""
    if min(points.shape) > 2 and np.ptp(points, axis=0).any():
        points = points - points.mean(axis=0)
        points = points @ principal_axes(points, 2, default_rng(0))[0]
    return np.pad(points, ((0, 0), (0, 1)))[:, :2]


def flatten(points: Array, random_state: int) -> Array:
    """Points that already lie in a plane stay as they are."""
    start = principal_plane(points)
    if points.shape[1] <= 2 or len(points) <= _NEIGHBORS or not start.std():
        return start
    rng = default_rng(random_state)
    shaken = rng.normal(points, _POINT_NOISE * start.std())
    k = min(_NEIGHBORS, len(points) // _POINTS_A_NEIGHBOR)
    near = neighbor_matrix(closest_others(shaken, k), len(points))
    return _descend(near + near.T, start, _STAGES, rng)


def spread_out(is_linked: Array) -> Array:
    """A small graph's nodes, from -1 to 1, with its links as the affinities."""
    steps = row_shares(is_linked + np.eye(len(is_linked)))
    start = principal_plane(unit_rows(steps @ steps))
    places = _descend(sparse.csr_array(steps + steps.T), start, _GRAPH_STAGES, default_rng(0))
    return 2 * (places - places.min(axis=0)) / np.ptp(places, axis=0) - 1


def _descend(links: sparse.csr_array, start: Array, stages: Any, rng: Generator) -> Array:
    affinities = _balanced(links)
    start = rng.normal(start / (start[:, 0].std() or 1), _START_NOISE)
    places = (start @ [1, 1j]).astype(np.complex64)
    velocity = np.zeros_like(places)
    for n_steps, exaggeration, momentum in stages:
        for _ in range(n_steps):
            gradient = _attraction(affinities, places) - _repulsion(places) / exaggeration
            velocity = momentum * velocity - len(places) * gradient
            velocity /= np.maximum(np.abs(velocity) / _LONGEST_STEP, 1)
            places = places + velocity
    return np.c_[places.real, places.imag]


def placed_among(points: Array, places: Array, further: Array) -> Array:
    """Where further points lie on the map of these: near the closest of them, and not on it.

    A mean of the neighbours' places would fall into the gap between two groups.
    """
    near = places[closest_others(points, min(_PLACING_NEIGHBORS, len(points)), further)]
    noise = _PLACING_NOISE * places.std()
    return default_rng(0).normal(np.median(near, axis=1), noise)


def _balanced(links: sparse.csr_array) -> sparse.csr_array:
    """Every point gets about the same sum. A tight group's hubs would else pull it to a speck."""
    scale = np.ones(links.shape[0])
    for _ in range(_BALANCING_STEPS):
        scale = np.sqrt(scale / (links @ scale))
    affinities = sparse.diags_array(scale) @ links @ sparse.diags_array(scale)
    return sparse.csr_array(affinities / affinities.sum(), dtype=np.float32)


def _attraction(affinities: sparse.csr_array, places: Array) -> Array:
    """Σ_j p w d for each i, where d = y_i - y_j and w = 1 / (1 + |d|²)."""
    apart = np.repeat(places, np.diff(affinities.indptr)) - places.take(affinities.indices)
    apart *= affinities.data / (1 + apart.real**2 + apart.imag**2)
    return np.add.reduceat(apart, affinities.indptr[:-1])


def _repulsion(places: Array) -> Array:
    """Σ_j w² d / Σw for each i, as a convolution of the points' density."""
    x, y = ((axis - axis.min()) / _SPACING for axis in (places.real, places.imag))
    n_blocks = int(_GRID_STRETCH * np.max([x, y]) / _GRID_BLOCK + _SPARE_BLOCKS)
    size = fft.next_fast_len(_GRID_BLOCK * n_blocks)
    right, left = np.modf(x)
    up, low = np.modf(y)
    # Each point is shared among the four corners of its cell. Both arrays are 4 by points.
    corners = (left * size + low).astype(int) + np.c_[[0, 1, size, size + 1]]
    shares = np.array([across * along for across in (1 - right, right) for along in (1 - up, up)])
    density = np.bincount(corners.ravel(), shares.ravel(), size**2)
    waves = fft.fft2(density.astype(np.float32).reshape(size, size))
    closeness, push = _kernels(size)
    total = np.vdot(waves, waves * closeness).real / waves.size - _WITH_ITSELF * len(places)
    field = fft.ifft2(waves * push, overwrite_x=True)
    return (field.take(corners) * shares).sum(axis=0) / np.float32(max(total, 1))


@lru_cache(maxsize=1)
def _kernels(size: int) -> tuple[Array, Array]:
    """The Fourier transforms of w and of w² d."""
    steps = fft.fftfreq(size, 1 / (size * _SPACING))
    apart = (steps[:, None] + 1j * steps).astype(np.complex64)
    w = 1 / (1 + np.abs(apart) ** 2)
    return fft.fft2(w).real.copy(), fft.fft2(w * w * apart)
