"""Moved."""

from nearkin.ingest.restore import Blocks as Blocks  # SHIM
from nearkin.ingest.restore import fill_table as fill_table  # SHIM
from nearkin.ingest.restore import gaps as gaps  # SHIM
from nearkin.ingest.restore import gathered as gathered  # SHIM
