"""From views to comparable coordinates."""
