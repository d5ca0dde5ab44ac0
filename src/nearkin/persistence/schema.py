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
    "align_sections": "core.model.views:AlignSections",
    "anchors": "core.cluster.assignment:Anchors",
    "atlas": "core.preprocessing.batches:Atlas",
    "autoencoders": "methods.active.model:Autoencoders",
    "centering": "persistence.retired:Centering",
    "centers": "core.cluster.assignment:Centers",
    "cloud": "core.preprocessing.pairing:Cloud",
    "clusters": "core.cluster.clusters:Clusters",
    "column": "data.reading:Column",
    "columns": "core.model.maps:Columns",
    "diffusion": "core.model.graph:Diffusion",
    "drift": "core.preprocessing.drift:Drift",
    "drifts": "core.preprocessing.drift:Drifts",
    "encoders": "methods.ccgc.model:Encoders",
    "fuse": "core.model.views:Fuse",
    "fusion": "core.preprocessing.fusion:Fusion",
    "hub": "core.preprocessing.hub:Hub",
    "impute_columns": "core.impute.reference:Columns",
    "impute_settings": "core.impute.reference:ImputeSettings",
    "join": "core.model.model:Join",
    "kernel_ridge": "core.kernel:KernelRidge",
    "linear": "core.model.maps:Linear",
    "low_rank": "core.impute.lowrank:LowRank",
    "model": "core.model.model:Model",
    "neighbor_index": "core.graph.neighbors:NeighborIndex",
    "neighbor_mean": "persistence.retired:NeighborMean",
    "node_positions": "core.model.graph:NodePositions",
    "normalize": "core.model.maps:Normalize",
    "novelty": "core.novelty.novelty:Novelty",
    "pairing": "core.preprocessing.pairing:Pairing",
    "part": "core.model.views:Part",
    "projection": "core.preprocessing.projection:Projection",
    "reading": "data.reading:Reading",
    "reduction": "core.linalg:Reduction",
    "reference": "core.impute.reference:Reference",
    "scale": "core.model.views:Scale",
    "scaling": "core.preprocessing.scaling:Scaling",
    "stage": "core.cluster.clusters:Stage",
    "table_reading": "data.reading:TableReading",
    "transfer": "methods.active.transfer:Transfer",
    "tree": "core.cluster.tree:Tree",
    "typical": "core.novelty.typical:Typical",
    "view": "data.dataset:View",
    "view_regression": "core.preprocessing.fusion:ViewRegression",
}

# The fitted attributes of an estimator. Each kind has those that its fit sets.
ATTRIBUTES = """
    model=_model reference=_reference clusters=_clusters positions=_wide_positions
    reading=_reading observed=_observed
    novelty=_novelty reasons=_reasons leaf_sizes=_leaf_sizes known=_known voted=_voted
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
    return {name: stored(attributes[own]) for name, own in names.items() if own in attributes}


def from_record(record: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that `to_record` was given. An unknown tag or name is a KeyError."""
    names = names_in_code(ATTRIBUTES)
    return {names[name]: _built(value) for name, value in record.items()}


def stored(value: Any) -> Any:
    """The value with a `Record` in place of each object of a listed class."""
    if is_dataclass(value):
        tag = next((tag for tag in CLASSES if class_of(tag) is type(value)), None)
        if not tag:
            raise TypeError(f"The schema does not list {type(value).__name__}.")
        return Record(tag, {part.name: stored(getattr(value, part.name)) for part in fields(value)})
    if isinstance(value, dict):
        return {key: stored(item) for key, item in value.items()}
    return type(value)(map(stored, value)) if type(value) in (list, tuple) else value


def _built(value: Any) -> Any:
    if isinstance(value, Record):
        return class_of(value.tag)(**_built(value.fields))
    if isinstance(value, dict):
        return {key: _built(item) for key, item in value.items()}
    return type(value)(map(_built, value)) if type(value) in (list, tuple) else value
