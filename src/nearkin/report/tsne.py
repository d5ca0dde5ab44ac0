"""An embedding as a flat map: t-SNE, with its repulsion summed on a grid.

scikit-learn's t-SNE and UMAP take many times as long as the fit that the map is to show.
`python -m benchmarks.map` compares them with this. A place on the plane is a complex number.
"""

from functools import lru_cache

import numpy as np
from scipy import fft, sparse
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from nearkin.data.dataset import Array

# Equal affinities to so many neighbours give nearly the map of a perplexity of 30.
NEIGHBORS = 12
# The steps, the exaggeration of the affinities, and the momentum.
_STAGES = ((50, 6, 0.6), (130, 1, 0.8))
_SPACING = 0.5  # Of the grid. The kernel falls to a half at a distance of 1.
_WITH_ITSELF = 0.85  # The mean kernel of a point with itself, once it is spread over the grid.
_LONGEST_STEP = 2.0


def principal_plane(points: Array) -> Array:
    """The two directions of most spread, on which distances are true."""
    if min(points.shape) < 3 or not np.ptp(points, axis=0).any():
        return np.pad(points, ((0, 0), (0, 1)))[:, :2]
    return PCA(2, random_state=0).fit_transform(points)


def flatten(points: Array, random_state: int) -> Array:
    """Points that already lie in a plane stay as they are."""
    start = principal_plane(points)
    if points.shape[1] < 3 or len(points) <= NEIGHBORS or not start.std():
        return start
    rng = np.random.default_rng(random_state)
    # Without the noise, the copies of a point would all take the same few as their neighbours.
    shaken = points + rng.normal(scale=1e-4 * start.std(), size=points.shape)
    k = min(NEIGHBORS, len(points) // 4)
    near = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(shaken).kneighbors_graph()
    start = start / start[:, 0].std() + rng.normal(scale=0.01, size=start.shape)
    places = _descend(_balanced(near + near.T), (start @ [1, 1j]).astype(np.complex64))
    return np.c_[places.real, places.imag]


def _balanced(links: sparse.csr_array) -> sparse.csr_array:
    """Every point gets about the same sum. A tight group's hubs would else pull it to a speck."""
    scale = np.ones(links.shape[0])
    for _ in range(3):
        scale = np.sqrt(scale / (links @ scale))
    affinities = sparse.diags_array(scale) @ links @ sparse.diags_array(scale)
    return sparse.csr_array(affinities / affinities.sum(), dtype=np.float32)


def _descend(affinities: sparse.csr_array, places: Array) -> Array:
    velocity = np.zeros_like(places)
    rate = np.float32(len(places))
    for n_steps, exaggeration, momentum in _STAGES:
        for _ in range(n_steps):
            gradient = _attraction(affinities, places) - _repulsion(places) / exaggeration
            velocity = momentum * velocity - rate * gradient
            velocity /= np.maximum(np.abs(velocity) / _LONGEST_STEP, 1)
            places = places + velocity
    return places


def _attraction(affinities: sparse.csr_array, places: Array) -> Array:
    """Σ_j p w d for each i, where d = y_i - y_j and w = 1 / (1 + |d|²)."""
    apart = np.repeat(places, np.diff(affinities.indptr)) - places.take(affinities.indices)
    apart *= affinities.data / (1 + apart.real**2 + apart.imag**2)
    return np.add.reduceat(apart, affinities.indptr[:-1])


def _repulsion(places: Array) -> Array:
    """Σ_j w² d / Σw for each i, as a convolution of the points' density."""
    x, y = ((axis - axis.min()) / _SPACING for axis in (places.real, places.imag))
    # The margin keeps what wraps round the grid far away.
    shape = tuple(fft.next_fast_len(16 * int(1.2 * axis.max() / 16 + 3)) for axis in (x, y))
    (right, left), (up, low) = np.modf(x), np.modf(y)
    corners = left.astype(int) * shape[1] + low.astype(int) + np.c_[[0, 1, shape[1], shape[1] + 1]]
    shares = (np.array([1 - right, right])[:, None] * np.array([1 - up, up])).reshape(4, -1)
    density = np.bincount(corners.ravel(), shares.ravel(), shape[0] * shape[1])
    waves = fft.fft2(density.astype(np.float32).reshape(shape))
    closeness, push = _kernels(shape)
    total = np.vdot(waves, waves * closeness).real / waves.size - _WITH_ITSELF * len(places)
    field = fft.ifft2(waves * push, overwrite_x=True)
    return (field.take(corners) * shares).sum(axis=0) / np.float32(max(total, 1))


@lru_cache(maxsize=1)
def _kernels(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The Fourier transforms of w and of w² d."""
    x, y = (fft.fftfreq(size, 1 / (size * _SPACING)) for size in shape)
    apart = (x[:, None] + 1j * y).astype(np.complex64)
    w = 1 / (1 + np.abs(apart) ** 2)
    return fft.fft2(w).real.copy(), fft.fft2(w * w * apart)
