"""Tools that write their results into an AnnData or a MuData, as scanpy's do."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from nearkin.data.errors import InputError, listing
from nearkin.estimators.base import new_samples
from nearkin.estimators.multiview_clustering import MultiViewClustering, ViewClusterer
from nearkin.ingest.containers import is_anndata, is_mudata
from nearkin.model.new_groups import annotated
from nearkin.model.result import Result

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
    cells = Cells(data, layer, use_rep, copy)
    known = cells.column(data, "known_key", known_key)
    model = MultiViewClustering(n_clusters, random_state=random_state, **parameters)
    model.fit(cells.views, batch=cells.batches(batch_key), known=known)
    data = cells.write(model.result_, key_added)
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

    It answers as the model's ``annotate`` does. It sets the same entries of ``.obs`` and ``.obsm``
    as ``cluster``, ``.obs[key_added + "_novelty"]``, from 0 to 1, and
    ``.obs[key_added + "_new_group"]``, which numbers the groups of a kind that was not fitted. A
    cell that is unlike anything fitted, alone or in such a group, has NaN as its cluster.

    Parameters
    ----------
    data : AnnData or MuData
        The cells, with all or some of the features that were fitted.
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
    cells = Cells(data, layer, use_rep, copy)
    dataset = new_samples(model, cells.views, batch=cells.batches(batch_key))[0]
    placed, table = annotated(model.result_, dataset)
    groups = pd.Categorical(table["new_group"].astype("string").astype(object))
    data = cells.write(placed, key_added, novelty=table["novelty"].to_numpy(), new_group=groups)
    return data if copy else None


class Cells:
    """An AnnData or a MuData as the views of an estimator."""

    def __init__(self, data: Any, layer: Any, use_rep: Any, copy: bool) -> None:
        if not (is_anndata(data) or is_mudata(data)):
            raise InputError(
                f"nearkin.tl takes an AnnData or a MuData, not {type(data).__name__}. For other "
                "tables use nearkin.MultiViewClustering."
            )
        if data.isbacked and data.is_view and not copy:
            raise InputError("A part of a backed file cannot be written to. Pass copy=True.")
        is_joint = is_anndata(data) or (isinstance(use_rep, str) and use_rep in data.obsm)
        self.data = data
        self.copy = copy
        self.parts = {"X": data} if is_joint else dict(data.mod)
        self.sources = _sources(self.parts, layer, use_rep)
        is_aligned = all(part.obs_names.equals(data.obs_names) for part in self.parts.values())
        self.is_numbered = is_aligned and not data.obs_names.is_unique
        self.views = {
            name: self._view(own, *self.sources[name]) for name, own in self.parts.items()
        }

    def column(self, part: Any, argument: str, key: str | None) -> pd.Series | None:
        if key is None:
            return None
        if key not in part.obs:
            raise _not_held(argument, key, "obs", part.obs)
        return part.obs[key].set_axis(self._ids(part))

    def batches(self, key: str | None) -> Any:
        """A modality that lacks the column takes its cells' batches from the others."""
        parts = self.parts.items()
        held = {name: self.column(own, "batch_key", key) for name, own in parts if key in own.obs}
        if key in self.data.obs or not held:
            return self.column(self.data, "batch_key", key)
        known = pd.concat(held.values()).dropna()
        return dict.fromkeys(self.parts, known[~known.index.duplicated()]) | held

    def write(self, result: Result, key: str, **columns: Any) -> Any:
        data = self.data
        rows = pd.Index(result.ids).get_indexer(self._ids(data))
        if (rows < 0).any():
            raise InputError("The MuData lists cells that no modality has. Call update() on it.")
        if self.copy:
            data = data.to_memory() if data.isbacked and is_anndata(data) else data.copy()
        clusters = pd.Categorical.from_codes(result.labels[rows], result.clusters.names())
        data.obs[key] = clusters.remove_unused_categories()
        for name, column in {"confidence": result.confidence, **columns}.items():
            data.obs[f"{key}_{name}"] = column[rows]
        data.obsm[f"X_{key}"] = result.embedding[rows]
        data.uns.pop(f"{key}_colors", None)  # They were those of an earlier run's clusters.
        return data

    def _ids(self, part: Any) -> pd.Index:
        """Row numbers in place of barcodes that repeat, as after a concatenation."""
        return pd.RangeIndex(part.n_obs).astype(str) if self.is_numbered else part.obs_names

    def _view(self, part: Any, attribute: str, key: str) -> Any:
        from anndata import AnnData

        values = getattr(part, attribute)[key] if key else part.X
        if isinstance(values, pd.DataFrame):
            return values.set_axis(self._ids(part))
        if values is None:
            raise InputError("There is no .X. Name a matrix with layer or use_rep.")
        values = values[:] if part.isbacked and not key else values
        columns = None if attribute == "obsm" else part.var[[]]
        return AnnData(values, obs=pd.DataFrame(index=self._ids(part)), var=columns)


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
                raise _not_held(argument, key, attribute, held[name])
            if sources[name][1]:
                raise InputError("layer and use_rep name two matrices for one view. Give only one.")
            sources[name] = attribute, key
    return sources


def _not_held(argument: str, key: str, attribute: str, held: Iterable[str]) -> InputError:
    there = listing(held, 20) or "nothing"
    return InputError(f"{argument}={key!r} is not in .{attribute}, which holds {there}.")
