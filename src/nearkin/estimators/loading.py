"""Opening a saved model."""

from pathlib import Path

import nearkin
from nearkin.estimators.base import Clusterer
from nearkin.persistence.models import read_model


def load(path: Path | str) -> Clusterer:
    """Open a model that ``save`` wrote, in this or an earlier release.

    Nothing in the file is executed. The model predicts as it did when it was saved, and ACTIVE and
    CCGC do so without PyTorch.

    Parameters
    ----------
    path : str or pathlib.Path
        The model's file.

    Returns
    -------
    estimator
        The fitted estimator, of the class that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, or of a newer format.

    Examples
    --------
    >>> import nearkin
    >>> from nearkin.evaluation import make_planted_views
    >>> views, _ = make_planted_views(90, 3, random_state=0)
    >>> nearkin.MultiViewClustering(3, random_state=0).fit(views).save("study.nearkin")
    >>> nearkin.load("study.nearkin").n_clusters_
    3
    """
    public = {name: getattr(nearkin, name) for name in nearkin.__all__}
    return read_model(path, {name: cls for name, cls in public.items() if isinstance(cls, type)})
