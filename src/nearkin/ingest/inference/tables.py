"""Moved."""

from nearkin.ingest.inference.raw_tables import check_ids as check_ids  # SHIM
