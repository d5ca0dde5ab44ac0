"""Moved."""

from nearkin.ingest.columns.numeric import without_codes as without_codes  # SHIM
