"""The current format: what is stored of a model, and under which names.

The tags and the stored names are the format. Classes and fields may move and be renamed: a field
whose name in the code differs from its stored one is listed as ``stored=code``.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any

from nearkin.persistence.values import Record

# Tag: (class under nearkin, stored fields).
# fmt: off
# ruff: noqa: E501
CLASSES = {
    "active_model": ("methods.active.model:ActiveModel", "projections gains transfer encoders decoders unit_codes"),
    "atlas": ("core.preprocessing.batches:Atlas", "mean axes scatter cloud shifts pairing paired_rows enough_rows plausible_cost proving_span"),
    "ccgc_model": ("methods.ccgc.model:CcgcModel", "projections nodes smoothing_steps balance sent reduction encoders"),
    "cloud": ("core.preprocessing.pairing:Cloud", "points smooth"),
    "clusters": ("core.cluster.assignment:Clusters", "centers temperature whitening stand_in tree groups numbering rounding"),
    "column_model": ("methods.auto.kin:ColumnModel", "projections fusion columns"),
    "drift": ("core.preprocessing.drift:Drift", "centers moves temperature"),
    "drifts": ("core.preprocessing.drift:Drifts", "by_batch reference pairing paired_rows group_size max_groups least_cosine"),
    "fusion": ("core.preprocessing.fusion:Fusion", "weights regressions reduction hub"),
    "graph_model": ("methods.auto.graph:GraphModel", "projections nodes sent reduction hops noisy_hops"),
    "hub": ("core.preprocessing.hub:Hub", "weights regressions axes"),
    "impute_settings": ("core.impute.reference:ImputeSettings", "examples example_cells tuning_rows graph_ridge rank rounds cells_by_edges leading fewest_examples power_steps whole_batches bounded_cells"),
    "kernel_ridge": ("core.kernel:KernelRidge", "anchors coefficients sharpness"),
    "neighbor_index": ("core.graph.neighbors:NeighborIndex", "centroids lists probes"),
    "node_features": ("core.graph.nodes:NodeFeatures", "fusion positions axes noisy graph_trust degrees"),
    "pairing": ("core.preprocessing.pairing:Pairing", "kin steps close reach fewest grouped"),
    "projection": ("core.preprocessing.projection:Projection", "scaling batches means axes structure atlas drifts doubts row_limit narrow"),
    "reduction": ("core.linalg:Reduction", "mean axes keeps_origin"),
    "reference": ("core.impute.reference:Reference", "views surroundings ranges settings"),
    "scaled_columns": ("methods.auto.columns:ScaledColumns", "columns scalings means gains axes noise_shares"),
    "scaling": ("core.preprocessing.scaling:Scaling", "preparation unit low high weights"),
    "smoothing": ("methods.spatial.smoothing:Smoothing", "axes hops noise"),
    "spatial_model": ("methods.spatial.fit:SpatialModel", "projections fusion longest smoothing sections mean axes"),
    "transfer": ("methods.active.transfer:Transfer", "points present k refill indexes reach significance"),
    "tree": ("core.cluster.tree:Tree", "leaves parents pairs levels"),
    "view": ("data.dataset:View", "name values present columns categories batch"),
    "view_model": ("methods.auto.kin:ViewModel", "projections fusion landmarks landmark_embedding n_neighbors index"),
    "view_regression": ("core.preprocessing.fusion:ViewRegression", "source target ridge"),
}
# fmt: on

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
    return resolve_name(f"nearkin.{CLASSES[tag][0]}")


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
        names = names_in_code(CLASSES[tag][1]) if tag else {}
        if not tag or set(names.values()) != {field.name for field in fields(value)}:
            raise TypeError(f"The schema does not list all of {type(value).__name__}.")
        return Record(tag, {name: _stored(getattr(value, own)) for name, own in names.items()})
    if isinstance(value, dict):
        return {key: _stored(item) for key, item in value.items()}
    return type(value)(map(_stored, value)) if type(value) in (list, tuple) else value


def _built(value: Any) -> Any:
    if isinstance(value, Record):
        names = names_in_code(CLASSES[value.tag][1])
        parts = {names[name]: _built(item) for name, item in value.fields.items()}
        return class_of(value.tag)(**parts)
    if isinstance(value, dict):
        return {key: _built(item) for key, item in value.items()}
    return type(value)(map(_built, value)) if type(value) in (list, tuple) else value
