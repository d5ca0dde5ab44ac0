"""Moved."""

from nearkin.ingest.columns.vectorizer import spread_vectors as spread_vectors  # SHIM
from nearkin.ingest.names import is_numbering as is_numbering  # SHIM
from nearkin.ingest.names import lacks_ids as lacks_ids  # SHIM
from nearkin.ingest.names import unique_names as unique_names  # SHIM
