"""The report of a fitted model, and each of its figures as a function."""

from nearkin.report.comparison import plot_comparison
from nearkin.report.figures.features import (
    plot_drivers,
    plot_imputation,
    plot_markers,
    plot_missing,
)
from nearkin.report.figures.flow import plot_changes
from nearkin.report.figures.links import plot_links, plot_network
from nearkin.report.figures.maps import plot_map, plot_tissue
from nearkin.report.figures.overview import (
    plot_losses,
    plot_n_clusters,
    plot_sizes,
    plot_stability,
    plot_tree,
)
from nearkin.report.figures.sheet import plot_metadata, plot_survival
from nearkin.report.page import write_report

__all__ = [
    "plot_changes",
    "plot_comparison",
    "plot_drivers",
    "plot_imputation",
    "plot_links",
    "plot_losses",
    "plot_map",
    "plot_markers",
    "plot_metadata",
    "plot_missing",
    "plot_n_clusters",
    "plot_network",
    "plot_sizes",
    "plot_stability",
    "plot_survival",
    "plot_tissue",
    "plot_tree",
    "write_report",
]
