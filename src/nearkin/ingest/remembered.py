"""Moved."""

from nearkin.ingest.flags import for_model as for_model  # SHIM
