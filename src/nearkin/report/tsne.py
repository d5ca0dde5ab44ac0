"""An embedding as a flat map: t-SNE of some landmarks, with the other rows among them.

For so few points the exact gradient in single precision is several times quicker than
scikit-learn's tree, which would take as long as the fit.
"""

import numpy as np
from scipy.special import entr, softmax
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from nearkin.data.dataset import Array

LANDMARKS = 800
_PERPLEXITY = 25
_CACHED_ROWS = 100
# The steps, the exaggeration of the affinities, and the momentum.
_STAGES = ((60, 12, 0.5), (200, 1, 0.8))


def flatten(points: Array, random_state: int) -> Array:
    """t-SNE of the first rows. Each later row goes among the nearest of those."""
    landmarks, others = points[:LANDMARKS], points[LANDMARKS:]
    if points.shape[1] < 3 or len(np.unique(landmarks, axis=0)) < 4:
        return np.pad(points, ((0, 0), (0, 1)))[:, :2]
    search, rng = NearestNeighbors().fit(landmarks), np.random.default_rng(random_state)
    start = PCA(2, random_state=random_state).fit_transform(landmarks)
    start = start / start[:, 0].std() + rng.normal(scale=0.01, size=start.shape)
    flat = _descend(_affinities(search), 0.01 * start.astype(np.float32))
    if not len(others):
        return flat
    near = flat[search.kneighbors(others, 5)[1]]
    # A plain mean would strand a point between two islands, so stay on the nearest one's.
    apart = np.linalg.norm(near - near[:, :1], axis=2)
    weights = rng.random(apart.shape) * (apart <= np.median(apart, axis=1, keepdims=True))
    placed = np.einsum("ij,ijk->ik", weights / weights.sum(axis=1, keepdims=True), near)
    return np.vstack([flat, placed])


def _affinities(search: NearestNeighbors) -> Array:
    """Symmetric Gaussian affinities, with each point's width bisected to meet the perplexity."""
    n_points = search.n_samples_fit_
    k = min(3 * _PERPLEXITY, n_points - 1)
    distances, neighbors = search.kneighbors(n_neighbors=k)
    squares = np.square(distances / (distances.max() or 1))
    log_sharpness = np.full((n_points, 1), 10.0)
    for step in 10 / 2 ** np.arange(12):
        shares = softmax(-np.exp(log_sharpness) * squares, axis=1)
        log_sharpness += step * np.sign(entr(shares).sum(axis=1, keepdims=True) - np.log(k / 3))
    affinities = np.zeros((n_points, n_points), np.float32)
    np.put_along_axis(affinities, neighbors, shares.round(12), axis=1)
    return (affinities + affinities.T) / (2 * n_points)


def _descend(affinities: Array, flat: Array) -> Array:
    velocity, gains = np.zeros_like(flat), np.ones_like(flat)
    for n_steps, exaggeration, momentum in _STAGES:
        for _ in range(n_steps):
            attraction, repulsion = _forces(affinities, flat)
            gradient = attraction - repulsion / exaggeration
            gains = np.where(gradient * velocity < 0, gains + 0.2, 0.8 * gains).clip(0.01)
            velocity = momentum * velocity - len(flat) * gains * gradient
            flat = flat + velocity
            flat -= flat.mean(axis=0)
    return flat


def _forces(affinities: Array, flat: Array) -> Array:
    """Σ_j p w d and Σ_j w² d / Σw for each i, where d = y_i - y_j and w = 1 / (1 + |d|²)."""
    ones, squares = np.ones_like(flat[:, :1]), np.square(flat).sum(axis=1, keepdims=True)
    left, right = np.hstack([flat, squares + 1, ones]), np.vstack([-2 * flat.T, ones.T, squares.T])
    padded = np.hstack([flat, ones])
    sums = np.empty((2, *padded.shape), np.float32)
    total = -len(flat)  # Each point's w with itself.
    for start in range(0, len(flat), _CACHED_ROWS):
        rows = slice(start, start + _CACHED_ROWS)
        kernel = left[rows] @ right
        total += (np.reciprocal(kernel, out=kernel) @ ones).sum()
        sums[0, rows] = (kernel * affinities[rows]) @ padded
        sums[1, rows] = np.square(kernel, out=kernel) @ padded
    sums[1] /= total
    return sums[:, :, 2:] * flat - sums[:, :, :2]
