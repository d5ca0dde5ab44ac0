"""Opening a saved model."""

from pathlib import Path

from nearkin.core.clusters import Clusters
from nearkin.core.components import Reduction
from nearkin.core.fusion import Bridge, Fusion
from nearkin.core.imputation import Memory
from nearkin.core.kernel import KernelRidge
from nearkin.core.nodes import NodeFeatures
from nearkin.core.projection import Projection
from nearkin.core.scaling import Scaling
from nearkin.core.transfer import Transfer
from nearkin.data.dataset import View
from nearkin.data.errors import InputError
from nearkin.estimators.active import ACTIVE
from nearkin.estimators.auto import GraphClustering, MultiViewClustering
from nearkin.estimators.base import Clusterer
from nearkin.estimators.ccgc import CCGC
from nearkin.estimators.storage import thawed
from nearkin.io.archive import read_archive
from nearkin.methods.active.model import ActiveModel
from nearkin.methods.auto.graph import GraphModel
from nearkin.methods.auto.views import ViewModel
from nearkin.methods.ccgc.model import CcgcModel

# A file can name these classes and no others.
_STORED: dict[str, type] = {
    cls.__name__: cls
    for cls in (
        *(ACTIVE, CCGC, GraphClustering, MultiViewClustering),
        *(ActiveModel, CcgcModel, GraphModel, ViewModel),
        *(Bridge, Clusters, Fusion, KernelRidge, Memory, NodeFeatures),
        *(Projection, Reduction, Scaling, Transfer, View),
    )
}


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
