"""Filling absent views and missing cells."""
