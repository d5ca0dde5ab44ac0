"""A tree of format 1 as one of format 2.

Format 1 named Python classes and fields, and left some of a model to the constants of its release.
Those constants are written out here, and must never change.
"""

from itertools import permutations
from typing import Any

import numpy as np

from nearkin.data.dataset import Array
from nearkin.numerics.neighbors import NeighborIndex
from nearkin.numerics.rows import unit_rows
from nearkin.persistence.values import Record

IMPUTING = {
    "examples": 2000,
    "example_cells": None,
    "tuning_rows": 700,
    "graph_ridge": 3.0,
    "rank": 24,
    "rounds": 4,
    "cells_by_edges": False,
    "leading": 16,
    "fewest_examples": 200,
    "power_steps": 3,
    "whole_batches": False,
    "bounded_cells": False,
}
# Class in format 1: (tag, the fields that format 2 adds).
CLASSES: dict[str, tuple[str, dict[str, Any]]] = {
    "ActiveModel": ("active_model", {}),
    "Bridge": ("view_regression", {}),
    "CcgcModel": ("ccgc_model", {}),
    "Clusters": (
        "clusters",
        dict.fromkeys(("whitening", "stand_in", "tree", "groups", "numbering"))
        | {"rounding": 1e-6},
    ),
    "Fusion": ("fusion", {"hub": None}),
    "GraphModel": ("graph_model", {"hops": 20, "noisy_hops": 2}),
    "KernelRidge": ("kernel_ridge", {}),
    "Memory": ("reference", {"ranges": None, "settings": Record("impute_settings", IMPUTING)}),
    "NodeFeatures": ("node_features", {}),
    "Projection": (
        "projection",
        {"atlas": None, "drifts": None, "doubts": {}, "row_limit": 20_000, "narrow": 8},
    ),
    "Reduction": ("reduction", {"keeps_origin": False}),
    "Scaling": ("scaling", {}),
    "Transfer": ("transfer", {"reach": 0, "significance": 0.01}),
    "View": ("view", {}),
    "ViewModel": ("view_model", {}),
}
RENAMED = {
    "_clusters": "clusters",
    "_memory": "reference",
    "_model": "model",
    "bridges": "regressions",
    "faint": "noisy",
    "regression": "ridge",
}


def upgrade(tree: dict[str, Any]) -> dict[str, Any]:
    state = {
        name: item for name, item in tree["state"].items() if name in RENAMED or name[-1] == "_"
    }
    attributes = _fields(state) | {"view_shares_": None, "axis_features": None}
    if tree["class"] in ("GraphClustering", "CCGC"):
        attributes |= {"modularity_": None, "conductance_": None}
    return {"estimator": tree["class"], "parameters": tree["parameters"], "attributes": attributes}


def _fields(stored: dict[Any, Any]) -> dict[str, Any]:
    return {RENAMED.get(n, n): _upgraded(item) for n, item in stored.items() if n != ("class",)}


def _upgraded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_upgraded, value))
    if not isinstance(value, dict) or ("class",) not in value:
        return value
    tag, added = CLASSES[value["class",]]
    fields = added | _fields(value)
    return Record(tag, fields | _derived(tag, fields))


def _derived(tag: str, fields: dict[str, Any]) -> dict[str, Any]:
    """What format 1 worked out again for each prediction."""
    if tag == "view_model":
        return {"index": _index(fields["landmarks"])}
    if tag == "transfer":
        points = fields["points"]
        present = fields["present"]
        indexes = {}
        for source, target in permutations(range(len(points)), 2):
            both = present[:, source] & present[:, target]
            indexes[source, target] = _index(unit_rows(points[source][both]))
            if not fields["refill"] and (source, source) not in indexes:
                indexes[source, source] = _index(unit_rows(points[source][present[:, source]]))
        return {"indexes": indexes}
    return {}


def _index(points: Array) -> Record:
    n_lists = int(2 * np.sqrt(len(points))) if len(points) > 5000 else 0
    index = NeighborIndex.train(points, n_lists, probes=8)
    return Record(
        "neighbor_index", {n: getattr(index, n) for n in ("centroids", "lists", "probes")}
    )
