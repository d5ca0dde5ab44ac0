"""Bytes as raw tables, arrays and graphs."""

from nearkin.ingest.formats import scverse as lazy  # noqa: F401  # SHIM
