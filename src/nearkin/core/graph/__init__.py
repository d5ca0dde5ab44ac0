"""Sparse graphs: neighbours, products and smoothing."""
