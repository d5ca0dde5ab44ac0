"""The report of a fitted model, and each of its figures as a function."""

from nearkin.analysis.markers import find_markers
from nearkin.report.comparison import plot_comparison
from nearkin.report.figures import (
    plot_imputation,
    plot_links,
    plot_losses,
    plot_markers,
    plot_metadata,
    plot_missing,
    plot_n_clusters,
    plot_sizes,
    plot_stability,
)
from nearkin.report.maps import plot_map
from nearkin.report.page import write_report

__all__ = [
    "find_markers",
    "plot_comparison",
    "plot_imputation",
    "plot_links",
    "plot_losses",
    "plot_map",
    "plot_markers",
    "plot_metadata",
    "plot_missing",
    "plot_n_clusters",
    "plot_sizes",
    "plot_stability",
    "write_report",
]
