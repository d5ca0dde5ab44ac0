"""Moved to numerics.statistics."""

from nearkin.numerics.statistics import SIGNIFICANCE as SIGNIFICANCE  # SHIM
from nearkin.numerics.statistics import any_significant as any_significant  # SHIM
from nearkin.numerics.statistics import beyond_chance as beyond_chance  # SHIM
from nearkin.numerics.statistics import correlation_scores as correlation_scores  # SHIM
