"""Tests that stay honest on a handful of values, and the correction for making many."""

import numpy as np
from scipy.stats import false_discovery_control, hypergeom

from nearkin.data.dataset import Array

SIGNIFICANT = 0.05
FEW = 10  # A figure that rests on fewer values than this says so.


def adjusted(p_values: Array, n_tests: int | None = None) -> Array:
    """Benjamini and Hochberg's correction. Of `n_tests`, those that are not given count as 1."""
    if not p_values.size:
        return p_values
    scaled = false_discovery_control(p_values, axis=None) * (n_tests or p_values.size)
    return np.minimum(scaled / p_values.size, 1).reshape(p_values.shape)


def fisher_test(hits: Array, count: Array, hits_elsewhere: Array, count_elsewhere: Array) -> Array:
    """Fisher's exact test of two rates: twice the tail on the side of the difference."""
    is_raised = hits * count_elsewhere > hits_elsewhere * count
    total = count + count_elsewhere
    all_hits = hits + hits_elsewhere
    # A lowered rate is a raised rate of misses, so one tail serves both.
    hits = np.where(is_raised, hits, count - hits)
    all_hits = np.where(is_raised, all_hits, total - all_hits)
    return np.minimum(2 * hypergeom.sf(hits - 1, total, all_hits, count), 1)
