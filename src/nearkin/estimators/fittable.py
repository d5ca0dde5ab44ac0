"""What a data set needs before any method can be fitted to it."""

from nearkin.core.graph.matrices import undirected
from nearkin.core.preprocessing.overlap import check_overlap
from nearkin.data.dataset import Dataset
from nearkin.data.errors import InputError


def check_count(n_samples: int, n_clusters: int | None) -> None:
    if n_samples < max(2, n_clusters or 0):
        raise InputError(
            f"There are too few samples (n_samples={n_samples}) for "
            f"{max(2, n_clusters or 0)} clusters. Ask for fewer clusters, or add samples."
        )


def check_fittable(dataset: Dataset, n_clusters: int | None) -> None:
    check_count(len(dataset), n_clusters)
    for view in dataset.views:
        if not view.present.any():
            raise InputError(f"View {view.name!r} has no observed value. Leave it out.")
    if not dataset.views and not undirected(dataset.adjacency).nnz:
        raise InputError(
            "The graph has neither edges nor features, so nothing tells its nodes apart."
        )
    check_overlap(dataset)
