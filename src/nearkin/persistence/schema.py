"""The current format: what is stored of a model, and under which names.

The tags, and the names of their classes' fields, are the format. A class may move. It may gain a
field whose default means what older files meant; any other change needs an upgrade.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any

from nearkin.persistence.values import Record

# Tag: class under nearkin.
CLASSES = {
    "active_model": "methods.active.model:ActiveModel",
    "atlas": "core.preprocessing.batches:Atlas",
    "ccgc_model": "methods.ccgc.model:CcgcModel",
    "cloud": "core.preprocessing.pairing:Cloud",
    "clusters": "core.cluster.assignment:Clusters",
    "column_model": "methods.auto.kin:ColumnModel",
    "drift": "core.preprocessing.drift:Drift",
    "drifts": "core.preprocessing.drift:Drifts",
    "fusion": "core.preprocessing.fusion:Fusion",
    "graph_model": "methods.auto.graph:GraphModel",
    "hub": "core.preprocessing.hub:Hub",
    "impute_settings": "core.impute.reference:ImputeSettings",
    "kernel_ridge": "core.kernel:KernelRidge",
    "neighbor_index": "core.graph.neighbors:NeighborIndex",
    "node_features": "core.graph.nodes:NodeFeatures",
    "pairing": "core.preprocessing.pairing:Pairing",
    "projection": "core.preprocessing.projection:Projection",
    "reduction": "core.linalg:Reduction",
    "reference": "core.impute.reference:Reference",
    "scaled_columns": "methods.auto.columns:ScaledColumns",
    "scaling": "core.preprocessing.scaling:Scaling",
    "smoothing": "methods.spatial.smoothing:Smoothing",
    "spatial_model": "methods.spatial.fit:SpatialModel",
    "transfer": "methods.active.transfer:Transfer",
    "tree": "core.cluster.tree:Tree",
    "view": "data.dataset:View",
    "view_model": "methods.auto.kin:ViewModel",
    "view_regression": "core.preprocessing.fusion:ViewRegression",
}

# The fitted attributes of an estimator. Each kind has those that its fit sets.
ATTRIBUTES = """
    model=_model reference=_reference clusters=_clusters
    labels_ confidence_ embedding_ sample_ids_ view_names_ n_features_in_ feature_names_in_
    n_clusters_ n_clusters_scores_ choices_ history_
    view_shares_ axis_features=_axis_features modularity_ conductance_
"""


def names_in_code(listed: str) -> dict[str, str]:
    """For each stored name, the name in the code."""
    return {entry.split("=")[0]: entry.split("=")[-1] for entry in listed.split()}


@cache
def class_of(tag: str) -> type:
    return resolve_name(f"nearkin.{CLASSES[tag]}")


def to_record(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """What is stored of an estimator's attributes."""
    names = names_in_code(ATTRIBUTES)
    return {name: _stored(attributes[own]) for name, own in names.items() if own in attributes}


def from_record(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that `to_record` was given. An unknown tag or name is a KeyError."""
    names = names_in_code(ATTRIBUTES)
    return {names[name]: _built(value) for name, value in stored.items()}


def _stored(value: Any) -> Any:
    if is_dataclass(value):
        tag = next((tag for tag in CLASSES if class_of(tag) is type(value)), None)
        if not tag:
            raise TypeError(f"The schema does not list {type(value).__name__}.")
        return Record(
            tag, {part.name: _stored(getattr(value, part.name)) for part in fields(value)}
        )
    if isinstance(value, dict):
        return {key: _stored(item) for key, item in value.items()}
    return type(value)(map(_stored, value)) if type(value) in (list, tuple) else value


def _built(value: Any) -> Any:
    if isinstance(value, Record):
        return class_of(value.tag)(**_built(value.fields))
    if isinstance(value, dict):
        return {key: _built(item) for key, item in value.items()}
    return type(value)(map(_built, value)) if type(value) in (list, tuple) else value
