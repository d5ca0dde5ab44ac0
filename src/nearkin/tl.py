"""Tools that write their results into an AnnData or a MuData, as scanpy's do."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from nearkin.data.errors import InputError
from nearkin.data.sources import is_anndata, is_mudata
from nearkin.data.wording import listing
from nearkin.estimators.auto import MultiViewClustering

__all__ = ["cluster"]


def cluster(
    data: Any,
    n_clusters: int | str = "auto",
    *,
    key_added: str = "nearkin",
    layer: str | Mapping[str, str] | None = None,
    use_rep: str | Mapping[str, str] | None = None,
    batch_key: str | None = None,
    random_state: Any = 0,
    copy: bool = False,
    **parameters: Any,
) -> Any:
    """Cluster the cells of an AnnData, or of all the modalities of a MuData together.

    It fits ``MultiViewClustering``, and sets:

    ``.obs[key_added]``
        The clusters, as the categories "0", "1" and so on, by falling size.
    ``.obs[key_added + "_confidence"]``
        A ranking of how firmly each cell belongs to its cluster.
    ``.obsm["X_" + key_added]``
        The embedding, for ``sc.pp.neighbors(data, use_rep="X_nearkin")``.
    ``.uns[key_added]``
        Under "params" the arguments, and under "views" which matrix each view was read from, its
        preparation and its weight.

    Parameters
    ----------
    data : AnnData or MuData
        Raw counts need no normalising. A cell may be absent from some modalities.
    n_clusters : int or "auto", default="auto"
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
    random_state : int, NumPy generator or None, default=0
        The seed.
    copy : bool, default=False
        Whether to write into a copy, and leave ``data`` as it is.
    **parameters
        Other parameters of ``MultiViewClustering``.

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
    >>> nearkin.tl.cluster(adata, n_clusters=3)
    >>> adata.obs["nearkin"].value_counts().to_dict()
    {'0': 50, '1': 30, '2': 20}
    """
    if not (is_anndata(data) or is_mudata(data)):
        raise InputError(
            f"cluster takes an AnnData or a MuData, not {type(data).__name__}. For other tables "
            "use nearkin.MultiViewClustering."
        )
    if data.isbacked and data.is_view and not copy:
        raise InputError("A part of a backed file cannot be written to. Pass copy=True.")
    is_joint = is_mudata(data) and isinstance(use_rep, str) and use_rep in data.obsm
    parts = dict(data.mod) if is_mudata(data) and not is_joint else {"X": data}
    sources = _sources(parts, layer, use_rep)
    ids = _unique_ids(data, parts)
    views = {name: _view(part, *sources[name], ids) for name, part in parts.items()}
    batch = None if batch_key is None else _batches(data, parts, batch_key, ids)
    model = MultiViewClustering(n_clusters, random_state=random_state, **parameters)
    model.fit(views, batch=batch)
    rows = pd.Index(model.sample_ids_).get_indexer(data.obs_names if ids is None else ids)
    if (rows < 0).any():
        raise InputError("The MuData lists cells that no modality has. Call its update() first.")

    data = (
        (data.to_memory() if data.isbacked and is_anndata(data) else data.copy()) if copy else data
    )
    names = [str(number) for number in range(model.n_clusters_)]
    clusters = pd.Categorical.from_codes(model.labels_[rows], names)
    data.obs[key_added] = clusters.remove_unused_categories()
    data.obs[f"{key_added}_confidence"] = model.confidence_[rows]
    data.obsm[f"X_{key_added}"] = model.embedding_[rows]
    data.uns.pop(f"{key_added}_colors", None)  # They were those of an earlier run's clusters.
    given = {"n_clusters": n_clusters, "batch_key": batch_key, **parameters}
    data.uns[key_added] = {
        "params": {name: value for name, value in given.items() if value is not None}
        | {"random_state": model.choices_["seed"]},
        "n_clusters": model.n_clusters_,
        "views": {
            name: {"source": "/".join(filter(None, sources[name])), **chosen}
            for name, chosen in model.choices_["views"].items()
        },
    }
    return data if copy else None


def _sources(parts: Mapping[str, Any], layer: Any, use_rep: Any) -> dict[str, tuple[str, str]]:
    """For each part, the attribute and the key of the matrix to read."""
    sources = dict.fromkeys(parts, ("X", ""))
    for argument, attribute, keys in (("layer", "layers", layer), ("use_rep", "obsm", use_rep)):
        if keys is None or (argument, keys) == ("use_rep", "X"):
            continue
        held = {name: [*filter(None, getattr(part, attribute, ()))] for name, part in parts.items()}
        if not isinstance(keys, Mapping):
            keys = dict.fromkeys([name for name in parts if keys in held[name]] or parts, keys)
        for name, key in keys.items():
            if name not in parts:
                raise InputError(f"{argument} names {name!r}, but there are {listing(parts)}.")
            if key not in held[name]:
                there = listing(held[name], 20) or "nothing"
                raise InputError(f"{argument}={key!r} is not in .{attribute}, which holds {there}.")
            if sources[name][1]:
                raise InputError("layer and use_rep name two matrices for one view. Give only one.")
            sources[name] = attribute, key
    return sources


def _unique_ids(data: Any, parts: Mapping[str, Any]) -> pd.Index | None:
    """Row numbers in place of barcodes that repeat, as after a concatenation; else None."""
    is_aligned = all(part.obs_names.equals(data.obs_names) for part in parts.values())
    if data.obs_names.is_unique or not is_aligned:
        return None
    return pd.RangeIndex(data.n_obs).astype(str)


def _view(part: Any, attribute: str, key: str, ids: pd.Index | None) -> Any:
    from anndata import AnnData

    values = getattr(part, attribute)[key] if key else part.X
    ids = part.obs_names if ids is None else ids
    if isinstance(values, pd.DataFrame):
        return values.set_axis(ids)
    if values is None:
        raise InputError("There is no .X. Name a matrix with layer or use_rep.")
    values = values[:] if part.isbacked and not key else values
    columns = None if attribute == "obsm" else part.var[[]]
    return AnnData(values, obs=pd.DataFrame(index=ids), var=columns)


def _batches(data: Any, parts: Mapping[str, Any], key: str, ids: pd.Index | None) -> Any:
    def column(part: Any) -> pd.Series:
        return part.obs[key] if ids is None else part.obs[key].set_axis(ids)

    if key in data.obs:
        return column(data)
    if not (held := {name: column(part) for name, part in parts.items() if key in part.obs}):
        there = listing(data.obs.columns, 20) or "nothing"
        raise InputError(f"batch_key={key!r} is not in .obs, which holds {there}.")
    known = pd.concat(held.values()).dropna()
    return {name: held.get(name, known[~known.index.duplicated()]) for name in parts}
