"""The old place of `marker_table`, until the command has moved."""

from nearkin.analysis.markers import marker_table

__all__ = ["marker_table"]
