"""The default method: smooth along a graph of kin, then cluster and sharpen."""
