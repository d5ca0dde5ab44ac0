"""Moved."""

from nearkin.ingest.convert import fitted_names as fitted_names  # SHIM
