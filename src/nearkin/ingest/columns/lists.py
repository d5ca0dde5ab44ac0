"""Moved."""

from nearkin.ingest.columns.categorical import find_separator as find_separator  # SHIM
