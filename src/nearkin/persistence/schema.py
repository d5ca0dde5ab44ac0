"""The current format: what is stored of a model, and under which names.

The tags, and the names of their classes' fields, are the format. A class may move. It may gain a
field whose default means what older files meant; any other change needs an upgrade.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any

from nearkin.persistence.archive import Record

# Tag: class under nearkin.
CLASSES = {
    "align_sections": "model.steps:AlignSections",
    "along": "model.relations:Along",
    "anchors": "model.assignment:Anchors",
    "atlas": "preprocessing.batches:BatchReference",
    "autoencoders": "methods.active.model:Autoencoders",
    "centering": "persistence.retired:Centering",
    "centers": "model.assignment:Centers",
    "cloud": "preprocessing.pairing:Cloud",
    "clusters": "model.clusters:Clusters",
    "column": "data.reading:Column",
    "columns": "model.steps:Columns",
    "diffusion": "model.steps:Diffusion",
    "drift": "preprocessing.pairing:LocalCorrection",
    "drifts": "preprocessing.pairing:LocalCorrections",
    "encoders": "methods.ccgc.model:Encoders",
    "fuse": "model.steps:Fuse",
    "fusion": "preprocessing.fusion:Fusion",
    "gap_centered": "persistence.retired:GapCentered",
    "hub": "preprocessing.fusion:Hub",
    "impute_columns": "model.imputation.reference:ColumnFacts",
    "impute_settings": "model.imputation.reference:ImputeSettings",
    "join": "model.steps:Join",
    "kernel_ridge": "numerics.ridge:KernelRidge",
    "linear": "model.steps:Linear",
    "logits": "model.steps:Logits",
    "low_rank": "numerics.lowrank:LowRank",
    "model": "model.steps:Model",
    "neighbor_index": "numerics.neighbors:NeighborIndex",
    "neighbor_mean": "persistence.retired:NeighborMean",
    "node_positions": "model.steps:NodePositions",
    "normalize": "model.steps:Normalize",
    "novelty": "model.novelty:Novelty",
    "pairing": "preprocessing.pairing:Pairing",
    "part": "model.steps:Part",
    "projection": "preprocessing.projection:Projection",
    "reading": "data.reading:Reading",
    "reduction": "numerics.linalg:Reduction",
    "reference": "model.imputation.reference:Reference",
    "result": "model.result:Result",
    "roles": "model.roles:Roles",
    "scale": "model.steps:Scale",
    "scaling": "preprocessing.scaling:Scaling",
    "stage": "model.clusters:Stage",
    "table_reading": "data.reading:TableReading",
    "transfer": "methods.active.transfer:Transfer",
    "tree": "model.clusters:Tree",
    "typical": "model.novelty:Typical",
    "view": "data.dataset:View",
    "view_regression": "preprocessing.fusion:ViewRegression",
    "whitened_centers": "persistence.retired:WhitenedCenters",
}


@cache
def class_of(tag: str) -> type:
    return resolve_name(f"nearkin.{CLASSES[tag]}")


def stored(value: Any) -> Any:
    """The value with a `Record` in place of each object of a listed class."""
    if not is_dataclass(value):
        return _inside(stored, value)
    tag = next((tag for tag in CLASSES if class_of(tag) is type(value)), None)
    if not tag:
        raise TypeError(f"The schema does not list {type(value).__name__}.")
    return Record(tag, {part.name: stored(getattr(value, part.name)) for part in fields(value)})


def built(value: Any) -> Any:
    """The value that `stored` was given."""
    if isinstance(value, Record):
        return class_of(value.tag)(**built(value.fields))
    return _inside(built, value)


def _inside(convert: Callable[[Any], Any], value: Any) -> Any:
    """A container with its items converted. Any other value stays as it is."""
    if isinstance(value, dict):
        return {key: convert(item) for key, item in value.items()}
    return type(value)(map(convert, value)) if type(value) in (list, tuple) else value
