"""Filling the cells and rows that a view lacks."""
