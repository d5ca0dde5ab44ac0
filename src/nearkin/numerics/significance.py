"""Whether a finding is more than chance, in standard errors."""

import numpy as np
from scipy.special import ndtr, ndtri

from nearkin.data.dataset import Array
from nearkin.data.matrices import TINY

SIGNIFICANCE = 3.0  # About one false finding in 700 tests.


def beyond_chance(n_tests: int) -> float:
    """The standard errors that are significant for the best of so many tests (Bonferroni)."""
    return -ndtri(ndtr(-SIGNIFICANCE) / max(n_tests, 1))


def correlation_scores(first: Array, second: Array) -> Array:
    """One centred table's columns by another's: by how many standard errors they correlate."""
    return first.T @ second / (np.sqrt(first.T**2 @ second**2) + TINY)


def any_significant(scores: Array) -> bool:
    """Whether the highest of these scores is beyond chance."""
    return bool(scores.max(initial=0) > beyond_chance(scores.size))
