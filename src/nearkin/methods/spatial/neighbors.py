"""Moved to methods.spatial.fit."""

from nearkin.methods.spatial.fit import tissue_graph as tissue_graph  # SHIM
