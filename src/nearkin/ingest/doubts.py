"""Moved."""

from nearkin.ingest.matching import twin_note as twin_note  # SHIM
