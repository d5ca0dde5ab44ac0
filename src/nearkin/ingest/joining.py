"""Moved."""

from nearkin.ingest.containers import check_unique as check_unique  # SHIM
