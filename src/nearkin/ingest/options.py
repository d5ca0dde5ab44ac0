"""Moved."""

from nearkin.ingest.read_options import ReadOptions as ReadOptions  # SHIM
