"""Validate, call a method, and hold the fitted state."""
