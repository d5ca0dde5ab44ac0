"""Bytes as raw tables, arrays and graphs."""
