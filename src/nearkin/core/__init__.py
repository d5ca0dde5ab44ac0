"""Building blocks that every method shares."""
