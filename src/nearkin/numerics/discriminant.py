"""Moved to numerics.statistics."""

from nearkin.numerics.statistics import classify as classify  # SHIM
from nearkin.numerics.statistics import discriminants as discriminants  # SHIM
from nearkin.numerics.statistics import extend as extend  # SHIM
from nearkin.numerics.statistics import within_whitening as within_whitening  # SHIM
