"""Moved."""

from nearkin.ingest.matching import are_alike as are_alike  # SHIM
from nearkin.ingest.matching import overlap as overlap  # SHIM
