"""Moved."""

from nearkin.ingest.columns.vectorizer import apply_table as apply_table  # SHIM
from nearkin.ingest.columns.vectorizer import describe_columns as describe_columns  # SHIM
from nearkin.ingest.columns.vectorizer import fit_table as fit_table  # SHIM
