"""Classic features of small grey images, for public sets of which only the pixels can be had.

`images` is images by rows by columns, with values from 0 to 1.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter, map_coordinates
from sklearn.preprocessing import normalize

from nearkin.data.dataset import Array

_PLANE = (1, 2)
_WEAKEST_EDGE = 0.025  # A change of brightness per pixel.
_CELL_PIXELS = 8  # Of a cell's side.
_BLOCK_CELLS = (2, 2)
_ORIENTATIONS = 9
_RING = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
_UNIFORM_CHANGES = 2


def edges(images: Array) -> Array:
    """Canny's edges, with one threshold: where the slope is at its steepest along its way."""
    gradient = np.array(np.gradient(gaussian_filter(images, 1, axes=_PLANE), axis=_PLANE))
    slope = np.hypot(*gradient)
    uphill = np.insert(gradient / np.maximum(slope, _WEAKEST_EDGE), 0, 0, axis=0)
    pixels = np.indices(images.shape, images.dtype)
    beside = [map_coordinates(slope, pixels + step, order=1) for step in (uphill, -uphill)]
    is_edge = slope >= np.max(beside, axis=0, initial=_WEAKEST_EDGE)
    return is_edge.reshape(len(images), -1).astype(images.dtype)


def binary_patterns(images: Array) -> Array:
    """Uniform LBP: in each cell, how often each pattern of brighter neighbours occurs."""
    brighter = np.array([np.roll(images, shift, _PLANE) >= images for shift in _RING])
    changes = (brighter != np.roll(brighter, 1, axis=0)).sum(axis=0)
    codes = np.where(changes <= _UNIFORM_CHANGES, np.packbits(brighter, axis=0)[0].astype(int), -1)
    return _cell_histograms(codes, 1).reshape(len(images), -1)


def oriented_gradients(images: Array) -> Array:
    """HOG: each cell's slopes by direction, in overlapping blocks of length 1."""
    down, right = np.gradient(images, axis=_PLANE)
    directions = np.floor(np.arctan2(down, right) / np.pi * _ORIENTATIONS) % _ORIENTATIONS
    cells = _cell_histograms(directions, np.hypot(down, right))
    blocks = sliding_window_view(cells, _BLOCK_CELLS, _PLANE)
    return normalize(blocks.reshape(-1, blocks[0, 0, 0].size)).reshape(len(images), -1)


def _cell_histograms(codes: Array, weights: Array | int) -> Array:
    """Images by rows of cells by columns of cells by the codes that occur."""
    n_cells = codes.shape[1] // _CELL_PIXELS
    tiled = (len(codes), n_cells, _CELL_PIXELS, n_cells, _CELL_PIXELS)
    shares = [
        ((codes == code) * weights).reshape(tiled).mean(axis=(2, 4)) for code in np.unique(codes)
    ]
    return np.stack(shares, axis=-1)
