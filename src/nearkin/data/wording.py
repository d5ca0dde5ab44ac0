"""Moved."""

from nearkin.data.dataset import as_text as as_text  # SHIM
from nearkin.data.errors import listing as listing  # SHIM
