"""The containers, and the errors."""
