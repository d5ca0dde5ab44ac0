"""Bytes to raw tables, matrices and graphs, a module a format."""
