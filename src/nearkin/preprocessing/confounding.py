"""Moved to preprocessing.batches."""

from nearkin.preprocessing.batches import warn_of_confounding as warn_of_confounding  # SHIM
from nearkin.preprocessing.batches import warn_of_doubts as warn_of_doubts  # SHIM
