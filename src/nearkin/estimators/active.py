"""The ACTIVE estimator."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from nearkin.estimators.docs import with_entries
from nearkin.estimators.multiview_clustering import ViewClusterer
from nearkin.estimators.trained import Trained
from nearkin.methods.active.model import PRESETS
from nearkin.methods.fitted import Fitted


@with_entries
@dataclass(eq=False, repr=False)
class ACTIVE(Trained, ViewClusterer):
    """Cluster partial views by autoencoders that are trained on transferred neighbour graphs.

    A sample that lacks a view borrows its neighbours there from the views that it has. Each view's
    autoencoder learns to reconstruct, to put neighbours together and to agree with the other
    views, and the summed codes are clustered. Fitting needs PyTorch; predicting does not. Under
    ``torchrun`` the processes train together, and each gets the result.

    Parameters
    ----------
    {n_clusters}
    preset : {"fast", "paper"}, default="fast"
        Fills in each parameter that is None. "paper" follows the publication, and takes hours on a
        CPU. Below, the two values are those of "fast" and of "paper".
    n_neighbors : int, optional
        K, the neighbours of a sample in each view (6, 6).
    reconstruction_weight : float, optional
        The weight of equation 3 (0.8, 1). A weight of 0 turns its loss off.
    contrast_weight : float, optional
        The weight of the within-view contrast, equation 6 (1, 0.01).
    consistency_weight : float, optional
        The weight of the cross-view consistency, equation 8 (0.03, 0.01).
    stage_one_epochs : int, optional
        Training on the inputs' graphs (14, 300). 0 turns a stage off. An epoch is ten steps under
        "fast", and a pass over the samples under "paper".
    stage_two_epochs : int, optional
        Training on graphs that are rebuilt from the codes (1, 1700).
    fine_tune_epochs : int, optional
        Training on the clustering loss (2, 50).
    learning_rate : float, optional
        The rate of the first two stages (Adam at 0.015 and falling to 0, SGD at 0.01).
    batch_size : int, optional
        The samples in a step (128, 128).
    device : str, default="auto"
        A PyTorch device. "auto" is CUDA where there is one.
    callback : callable, optional
        Called after each epoch, with an object that has ``number``, ``total``, ``stage``,
        ``restart``, ``losses``, ``embedding``, ``graphs`` and, for CCGC, ``positives``.
    checkpoint : path, optional
        A file that keeps the progress, written at most every five seconds and at the end.
    resume : bool, default=False
        Continue from ``checkpoint`` if it exists. One of other data or settings is refused.
    {text_model} {random_state}

    Attributes
    ----------
    {attributes}

    See Also
    --------
    MultiViewClustering : The default for the same input, which needs no PyTorch.

    References
    ----------
    Wang et al. (2022). ACTIVE: Augmentation-Free Graph Contrastive Learning for Partial Multi-View
    Clustering.

    Examples
    --------
    >>> from nearkin import ACTIVE
    >>> from nearkin.evaluation import accuracy, make_planted_views
    >>> views, truth = make_planted_views(90, 3, n_features=32, random_state=0)
    >>> model = ACTIVE(3, stage_one_epochs=2, stage_two_epochs=1, random_state=0).fit(views)
    >>> accuracy(truth, model.labels_) > 0.9
    True
    >>> list(model.history_)
    ['total', 'reconstruction', 'contrast', 'consistency', 'clustering']
    """

    _presets = PRESETS

    n_clusters: int | tuple[int, int] | str = "auto"
    _: KW_ONLY
    preset: str = "fast"
    n_neighbors: int | None = None
    reconstruction_weight: float | None = None
    contrast_weight: float | None = None
    consistency_weight: float | None = None
    stage_one_epochs: int | None = None
    stage_two_epochs: int | None = None
    fine_tune_epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    device: str = "auto"
    callback: Callable[[Any], object] | None = None
    checkpoint: Path | str | None = None
    resume: bool = False
    text_model: str | None = None
    random_state: Any = None

    def _trainer(self) -> Callable[..., Fitted]:
        from nearkin.methods.active.fit import fit_active

        return fit_active
