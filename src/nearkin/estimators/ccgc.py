"""The CCGC estimator."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from nearkin.data.dataset import Dataset
from nearkin.estimators.docs import with_entries
from nearkin.estimators.graph_clustering import GraphClusterer
from nearkin.estimators.trained import Trained
from nearkin.methods.ccgc.model import PRESETS
from nearkin.methods.fitted import Fitted
from nearkin.methods.nodes import fit_roles
from nearkin.preprocessing.weighting import Overrides


@with_entries
@dataclass(eq=False, repr=False)
class CCGC(Trained, GraphClusterer):
    """Cluster a graph with features by contrasting two encoders on confident clusters.

    The features are smoothed along the edges, and two linear encoders with separate weights embed
    them. The nodes nearest their cluster's centre are pulled together, and the centres are pushed
    apart. Fitting needs PyTorch; predicting does not. Under ``torchrun`` the processes train
    together, and each gets the result.

    Parameters
    ----------
    {n_clusters}
    by : {"communities", "roles"}, default="communities"
        With "roles", the encoders also read each node's place in the structure, which then counts
        for more than its features: hubs go with hubs. This is not in the paper.
    {directed} {target_kind}
    preset : {"fast", "paper"}, default="fast"
        Fills in each parameter that is None. "paper" follows the publication, and makes the
        features dense. Below, the two values are those of "fast" and of "paper".
    smoothing_steps : int, optional
        t in equation 1, the hops of smoothing (4 in both).
    confident_share : float, optional
        The share of the nodes, nearest their centres, that guide the training (0.5 in both).
    negative_weight : float, optional
        The weight of the negative loss in equation 11 (0.5 in both).
    positives : {"node", "cluster", "all"}, optional
        Pull together the two outputs of each confident node, those within each confident cluster,
        or each node's for all nodes ("cluster", "node").
    negatives : {"centers", "all"}, optional
        Push apart the clusters' centres (in both presets), or all nodes.
    shared_encoder : bool, default=False
        Use one encoder for both outputs.
    augmentation : {"drop_edges", "add_edges", "diffusion", "mask_features"}, optional
        Disturb the second output's input, as the paper's ablation does with ``shared_encoder``.
    warmup_epochs : int, optional
        Training without clusters (10, 50). 0 turns a stage off. An epoch is one step under "fast",
        and a pass over the nodes under "paper".
    guided_epochs : int, optional
        Training on the confident clusters (20, 350).
    n_restarts : int, optional
        The runs, of which the one with the tightest clusters on the encoders' input is kept (1 in
        both).
    learning_rate : float, optional
        Adam's rate (0.001, 0.0001).
    batch_size : int, optional
        The nodes in a step (1,024, 20,000).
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
    {attributes} {graph_attributes}

    See Also
    --------
    GraphClustering : The default for the same input, which can distrust the graph.

    References
    ----------
    Yang, Liu, Zhou, Wang, Tu, Zheng, Liu, Fang and Zhu (2023). Cluster-guided Contrastive Graph
    Clustering Network. Proceedings of the AAAI Conference on Artificial Intelligence 37,
    10834-10842. arXiv:2301.01098.

    Examples
    --------
    >>> from nearkin import CCGC
    >>> from nearkin.evaluation import accuracy, make_planted_graph
    >>> features, adjacency, truth = make_planted_graph(150, 3, separation=0.4, random_state=0)
    >>> model = CCGC(3, random_state=0).fit(features, adjacency=adjacency)
    >>> accuracy(truth, model.labels_) > 0.9
    True
    """

    _presets = PRESETS
    _skips_blank = False  # As in the paper, every node trains.

    n_clusters: int | tuple[int, int] | str = "auto"
    _: KW_ONLY
    by: str = "communities"
    directed: bool | None = None
    target_kind: str | None = None
    preset: str = "fast"
    smoothing_steps: int | None = None
    confident_share: float | None = None
    negative_weight: float | None = None
    positives: str | None = None
    negatives: str | None = None
    shared_encoder: bool = False
    augmentation: str | None = None
    warmup_epochs: int | None = None
    guided_epochs: int | None = None
    n_restarts: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    device: str = "auto"
    callback: Callable[[Any], object] | None = None
    checkpoint: Path | str | None = None
    resume: bool = False
    text_model: str | None = None
    random_state: Any = None

    def _count(self, dataset: Dataset, allowed: range, seed: int) -> tuple[int, dict[int, float]]:
        if self.by == "communities" or len(allowed) == 1:
            return super()._count(dataset, allowed, seed)
        fitted = fit_roles(dataset, Overrides(), allowed, seed)
        return len(fitted.clusters), fitted.count_scores

    def _trainer(self) -> Callable[..., Fitted]:
        from nearkin.methods.ccgc.fit import fit_ccgc

        return fit_ccgc
