"""An AnnData or a MuData as the views of an estimator, and the results written back into it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.containers import is_anndata, is_mudata


@dataclass(frozen=True)
class Cells:
    data: Any
    sources: dict[str, tuple[str, str]]
    ids: pd.Index
    views: dict[str, Any]
    batch: Any

    @classmethod
    def of(cls, data: Any, layer: Any, use_rep: Any, batch_key: str | None, copy: bool) -> Self:
        if not (is_anndata(data) or is_mudata(data)):
            raise InputError(
                f"nearkin.tl takes an AnnData or a MuData, not {type(data).__name__}. For other "
                "tables use nearkin.MultiViewClustering."
            )
        if data.isbacked and data.is_view and not copy:
            raise InputError("A part of a backed file cannot be written to. Pass copy=True.")
        is_joint = is_mudata(data) and isinstance(use_rep, str) and use_rep in data.obsm
        parts = dict(data.mod) if is_mudata(data) and not is_joint else {"X": data}
        sources = _sources(parts, layer, use_rep)
        ids = _unique_ids(data, parts)
        views = {name: _view(part, *sources[name], ids) for name, part in parts.items()}
        batch = None if batch_key is None else _batches(data, parts, batch_key, ids)
        return cls(data, sources, data.obs_names if ids is None else ids, views, batch)

    def column(self, argument: str, key: str) -> pd.Series:
        if key not in (obs := self.data.obs):
            there = listing(obs.columns, 20) or "nothing"
            raise InputError(f"{argument}={key!r} is not in .obs, which holds {there}.")
        return obs[key].set_axis(self.ids)

    def write(self, model: Any, key: str, copy: bool, novelty: Any = None) -> Any:
        data = self.data
        rows = pd.Index(model.sample_ids_).get_indexer(self.ids)
        if (rows < 0).any():
            raise InputError("The MuData lists cells that no modality has. Call update() on it.")
        if copy:
            data = data.to_memory() if data.isbacked and is_anndata(data) else data.copy()
        clusters = pd.Categorical.from_codes(model.labels_[rows], model.cluster_names_)
        data.obs[key] = clusters.remove_unused_categories()
        data.obs[f"{key}_confidence"] = model.confidence_[rows]
        if novelty is not None:
            data.obs[f"{key}_novelty"] = novelty[rows]
        data.obsm[f"X_{key}"] = model.embedding_[rows]
        data.uns.pop(f"{key}_colors", None)  # They were those of an earlier run's clusters.
        return data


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
