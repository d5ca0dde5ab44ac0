"""Moved."""

from nearkin.ingest.read_options import for_model as for_model  # SHIM
