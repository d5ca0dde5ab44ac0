"""Moved."""

from nearkin.ingest.metadata import as_sheet as as_sheet  # SHIM
from nearkin.ingest.metadata import keep_columns as keep_columns  # SHIM
