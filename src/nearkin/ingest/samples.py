"""Moved."""

from nearkin.ingest.containers import by_id as by_id  # SHIM
