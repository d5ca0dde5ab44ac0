"""Moved."""

from nearkin.ingest.flags import ReadOptions as ReadOptions  # SHIM
