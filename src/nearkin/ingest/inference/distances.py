"""Moved."""

from nearkin.ingest.inference.adjacency import weigh as weigh  # SHIM
