"""Tools that write their results into an AnnData or a MuData, as scanpy's do."""

from collections.abc import Mapping
from typing import Any

from nearkin.data.errors import InputError
from nearkin.estimators.auto import MultiViewClustering
from nearkin.estimators.cells import Cells
from nearkin.estimators.interfaces.views import ViewClusterer

__all__ = ["cluster", "predict"]


def cluster(
    data: Any,
    n_clusters: int | tuple[int, int] | str = "auto",
    *,
    key_added: str = "nearkin",
    layer: str | Mapping[str, str] | None = None,
    use_rep: str | Mapping[str, str] | None = None,
    batch_key: str | None = None,
    known_key: str | None = None,
    random_state: Any = 0,
    copy: bool = False,
    return_model: bool = False,
    **parameters: Any,
) -> Any:
    """Cluster the cells of an AnnData, or of all the modalities of a MuData together.

    It fits ``MultiViewClustering``, and sets:

    ``.obs[key_added]``
        The clusters, as the categories "0", "1" and so on, by falling size, or as their names.
        An unassigned cell has NaN.
    ``.obs[key_added + "_confidence"]``
        The probability of each cell's cluster.
    ``.obsm["X_" + key_added]``
        The embedding, for ``sc.pp.neighbors(data, use_rep="X_nearkin")``.
    ``.uns[key_added]``
        Under "params" the arguments, and under "views" which matrix each view was read from, its
        preparation and its weight.

    Parameters
    ----------
    data : AnnData or MuData
        Raw counts need no normalising. A cell may be absent from some modalities.
    n_clusters : int, (int, int) or "auto", default="auto"
        The number of clusters. "auto" chooses it from the data.
    key_added : str, default="nearkin"
        The name of the results.
    layer : str or dict, optional
        The layer to read in place of ``.X``. For a MuData, a dict names one by modality, and a
        single name applies to the modalities that have it.
    use_rep : str or dict, optional
        The entry of ``.obsm`` to read in place of ``.X``, named likewise. An entry of a MuData's
        own ``.obsm`` stands for all its modalities.
    batch_key : str, optional
        The column of ``.obs`` that holds batches, whose effect is removed. In a MuData it may also
        be a column of the modalities' ``.obs``.
    known_key : str, optional
        The column of ``.obs`` that holds labels for a few cells, and NaN for the rest. Its classes
        become the clusters.
    random_state : int, NumPy generator or None, default=0
        The seed.
    copy : bool, default=False
        Whether to write into a copy, and leave ``data`` as it is.
    return_model : bool, default=False
        Whether to return the fitted estimator, which can be edited, saved, and given to
        ``nearkin.tl.predict``.
    **parameters
        Other parameters of ``MultiViewClustering``.

    Returns
    -------
    AnnData, MuData, estimator, tuple or None
        The copy if ``copy`` is true, and the model if ``return_model`` is. Both come as a pair.

    Examples
    --------
    >>> import nearkin
    >>> from anndata import AnnData
    >>> from sklearn.datasets import make_blobs
    >>> adata = AnnData(make_blobs([50, 30, 20], n_features=20, random_state=0)[0])
    >>> nearkin.tl.cluster(adata, n_clusters=3)
    >>> adata.obs["nearkin"].value_counts().to_dict()
    {'0': 50, '1': 30, '2': 20}
    """
    cells = Cells.of(data, layer, use_rep, batch_key, copy)
    known = None if known_key is None else cells.column("known_key", known_key)
    model = MultiViewClustering(n_clusters, random_state=random_state, **parameters)
    model.fit(cells.views, batch=cells.batch, known=known)
    data = cells.write(model, key_added, copy)
    given = {"n_clusters": n_clusters, "batch_key": batch_key, "known_key": known_key, **parameters}
    data.uns[key_added] = {
        "params": {name: value for name, value in given.items() if value is not None}
        | {"random_state": model.choices_["seed"]},
        "n_clusters": model.n_clusters_,
        "views": {
            name: {"source": "/".join(filter(None, cells.sources[name])), **chosen}
            for name, chosen in model.choices_["views"].items()
        },
    }
    if return_model:
        return (data, model) if copy else model
    return data if copy else None


def predict(
    data: Any,
    model: Any,
    *,
    key_added: str = "nearkin",
    layer: str | Mapping[str, str] | None = None,
    use_rep: str | Mapping[str, str] | None = None,
    batch_key: str | None = None,
    copy: bool = False,
) -> Any:
    """Put cells into a model's clusters: new cells, or the fitted ones after an edit.

    It sets the same entries of ``.obs`` and ``.obsm`` as ``cluster``, and
    ``.obs[key_added + "_novelty"]``, from 0 to 1. A cell that is unlike anything fitted has NaN as
    its cluster.

    Parameters
    ----------
    data : AnnData or MuData
        The cells, with the features that were fitted.
    model : MultiViewClustering or ACTIVE
        A fitted model, as from ``cluster(..., return_model=True)`` or ``nearkin.load``.
    key_added : str, default="nearkin"
        The name of the results.
    layer : str or dict, optional
        As in ``cluster``.
    use_rep : str or dict, optional
        As in ``cluster``.
    batch_key : str, optional
        As in ``cluster``. A model that was fitted with batches corrects new ones too.
    copy : bool, default=False
        Whether to write into a copy, and leave ``data`` as it is.

    Returns
    -------
    AnnData, MuData or None
        The copy if ``copy`` is true.

    Examples
    --------
    >>> import nearkin
    >>> from anndata import AnnData
    >>> from sklearn.datasets import make_blobs
    >>> adata = AnnData(make_blobs([50, 30, 20], n_features=20, random_state=0)[0])
    >>> model = nearkin.tl.cluster(adata, n_clusters=3, return_model=True)
    >>> nearkin.tl.predict(adata, model.merge([1, 2]).rename({0: "T"}), key_added="types")
    >>> sorted(adata.obs["types"].cat.categories)
    ['1', 'T']
    """
    if not isinstance(model, ViewClusterer):
        raise InputError(
            f"predict takes a fitted MultiViewClustering or ACTIVE, not {type(model).__name__}. "
            "For a graph or a tissue, call the model's own predict."
        )
    cells = Cells.of(data, layer, use_rep, batch_key, copy)
    placed, novelty = model._for_new(model._read(cells.views, batch=cells.batch))
    data = cells.write(placed, key_added, copy, novelty)
    return data if copy else None
