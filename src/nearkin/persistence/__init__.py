"""Saved models: the container, the current format, and the upgrade from older ones."""
