"""Opening a saved model."""

from pathlib import Path

from nearkin.core.cluster.kmeans import Clusters
from nearkin.core.graph.nodes import NodeFeatures
from nearkin.core.impute.regression import Reference
from nearkin.core.kernel import KernelRidge
from nearkin.core.linalg import Reduction
from nearkin.core.preprocessing.fusion import Fusion, ViewRegression
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.scaling import Scaling
from nearkin.data.dataset import View
from nearkin.data.errors import InputError
from nearkin.estimators.active import ACTIVE
from nearkin.estimators.auto import GraphClustering, MultiViewClustering
from nearkin.estimators.base import Clusterer
from nearkin.estimators.ccgc import CCGC
from nearkin.estimators.storage import thawed
from nearkin.io.archive import read_archive
from nearkin.methods.active.model import ActiveModel
from nearkin.methods.active.transfer import Transfer
from nearkin.methods.auto.graph import GraphModel
from nearkin.methods.auto.views import ViewModel
from nearkin.methods.ccgc.model import CcgcModel

# A file can name these classes and no others.
_STORED: dict[str, type] = {
    cls.__name__: cls
    for cls in (
        *(ACTIVE, CCGC, GraphClustering, MultiViewClustering),
        *(ActiveModel, CcgcModel, GraphModel, ViewModel),
        *(ViewRegression, Clusters, Fusion, KernelRidge, Reference, NodeFeatures),
        *(Projection, Reduction, Scaling, Transfer, View),
    )
}
_STORED |= {"Bridge": ViewRegression, "Memory": Reference}


def load(path: Path | str) -> Clusterer:
    """The fitted estimator that `save` wrote. Nothing in the file is executed."""
    tree = read_archive(path, "model")
    try:
        estimator = _STORED[tree["class"]](**tree["parameters"])
        vars(estimator).update(thawed(tree["state"], _STORED))
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{path} holds something that this nearkin does not know ({error}). Upgrade nearkin."
        ) from error
    return estimator
