"""Moved."""

from nearkin.ingest.containers import as_graph as as_graph  # SHIM
from nearkin.ingest.containers import class_attributes as class_attributes  # SHIM
from nearkin.ingest.containers import from_edges as from_edges  # SHIM
from nearkin.ingest.containers import networkx_graph as networkx_graph  # SHIM
from nearkin.ingest.containers import node_attributes as node_attributes  # SHIM
