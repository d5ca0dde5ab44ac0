"""Domains in tissue: features are smoothed among neighbours in space, and then clustered."""
