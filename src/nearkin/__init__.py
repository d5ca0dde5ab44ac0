"""Cluster data with missing views, and graphs with features, without labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearkin.estimators.active import ACTIVE
    from nearkin.estimators.base import load
    from nearkin.estimators.ccgc import CCGC
    from nearkin.estimators.graph_clustering import GraphClustering
    from nearkin.estimators.multiview_clustering import MultiViewClustering
    from nearkin.estimators.spatial_clustering import SpatialClustering
    from nearkin.ingest.read import read

__all__ = [
    "ACTIVE",
    "CCGC",
    "GraphClustering",
    "MultiViewClustering",
    "SpatialClustering",
    "load",
    "read",
]
__version__ = "0.2.0"

_HOMES = {
    "ACTIVE": "estimators.active",
    "CCGC": "estimators.ccgc",
    "GraphClustering": "estimators.graph_clustering",
    "MultiViewClustering": "estimators.multiview_clustering",
    "SpatialClustering": "estimators.spatial_clustering",
    "load": "estimators.base",
    "read": "ingest.read",
}


def __getattr__(name: str) -> Any:
    # Importing on first use keeps `nearkin --help` free of scikit-learn and PyTorch.
    if name in _HOMES:
        return getattr(import_module(f"nearkin.{_HOMES[name]}"), name)
    if name in ("analysis", "datasets", "evaluation", "nn", "report", "tl"):
        return import_module(f"nearkin.{name}")
    raise AttributeError(f"module 'nearkin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
