"""Each function of `UPGRADES` rewrites the tree of a saved model as one of the next format.

Older formats left some of a model to the constants of their release. Those are written out here,
and must never change.
"""

import re
from dataclasses import replace
from itertools import permutations
from typing import Any, cast

import numpy as np

from nearkin.data.dataset import Array, View
from nearkin.ingest.align import reading_of
from nearkin.model.anonymity import find_rare
from nearkin.model.assignment import Centers
from nearkin.model.clusters import Clusters, Tree
from nearkin.model.imputation.reference import Reference
from nearkin.model.novelty import Novelty
from nearkin.model.result import LINKED_NODES, Result
from nearkin.model.steps import Model
from nearkin.numerics.neighbors import NeighborIndex
from nearkin.numerics.rows import unit_rows
from nearkin.numerics.statistics import column_moments, column_range
from nearkin.persistence.archive import Record
from nearkin.persistence.retired import WhitenedCenters
from nearkin.persistence.schema import built, stored

Fields = dict[str, Any]


def _record(tag: str, **fields: Any) -> Record:
    return Record(tag, fields)


# Format 1 named Python classes and fields.

# A class's tag is its name in snake case, but for these.
TAGS = {"Bridge": "view_regression", "Memory": "reference"}
# By tag, the fields that format 2 adds, other than those whose default means that a part is absent.
ADDED: dict[str, Fields] = {
    "clusters": {"rounding": 1e-6} | dict.fromkeys(("whitening", "tree", "groups", "numbering")),
    "graph_model": {"hops": 20, "noisy_hops": 2},
    "projection": {"atlas": None, "row_limit": 20_000, "narrow": 8},
    "reference": {"settings": _record("impute_settings")},
    "transfer": {"reach": 0, "significance": 0.01},
}
RENAMED = {
    "_clusters": "clusters",
    "_memory": "reference",
    "_model": "model",
    "bridges": "regressions",
    "faint": "noisy",
    "regression": "ridge",
}
EXACT_POINTS = 5000
PROBED_LISTS = 8


def _from_1(tree: Fields) -> Fields:
    state = {
        name: item for name, item in tree["state"].items() if name in RENAMED or name[-1] == "_"
    }
    attributes = _fields(state)
    attributes["choices_"]["seed"] = tree["parameters"]["random_state"] or 0
    return {"estimator": tree["class"], "parameters": tree["parameters"], "attributes": attributes}


def _fields(old: dict[Any, Any]) -> Fields:
    return {RENAMED.get(n, n): _tagged(item) for n, item in old.items() if n != ("class",)}


def _tagged(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_tagged, value))
    if not isinstance(value, dict) or ("class",) not in value:
        return value
    name = value["class",]
    tag = TAGS.get(name) or re.sub(r"\B([A-Z])", r"_\1", name).lower()
    fields = ADDED.get(tag, {}) | _fields(value)
    # Format 1 trained its indexes again for each prediction.
    if tag == "view_model":
        fields["index"] = _index(fields["landmarks"])
    if tag == "transfer":
        fields["indexes"] = _transfer_indexes(fields["points"], fields["present"], fields["refill"])
    return Record(tag, fields)


def _transfer_indexes(points: list[Array], present: Array, refill: bool) -> dict[Any, Record]:
    views = range(len(points))
    pairs = list(permutations(views, 2))
    if pairs and not refill:
        pairs += zip(views, views, strict=True)
    return {
        (source, target): _index(unit_rows(points[source][present[:, source] & present[:, target]]))
        for source, target in pairs
    }


def _index(points: Array) -> Record:
    return stored(NeighborIndex.fit(points, EXACT_POINTS, PROBED_LISTS))


# Format 2 had a class for each kind of model, where format 3 has a list of general steps.

FEATURE_GAIN = 0.5  # Of a node's features, beside its position in the graph.


def _from_2(tree: Fields) -> Fields:
    attributes = tree["attributes"]
    model = attributes["model"]
    old = model.fields
    if "nodes" in old:
        old = old["nodes"].fields | old
    for projection in old["projections"]:
        fields = projection.fields
        if fields["batches"] and not fields["atlas"]:
            fields["atlas"] = _record("centering", overall=fields["means"][-1])
    attributes["model"] = _record(
        "model",
        projections=tuple(old["projections"]),
        fusion=old.get("fusion"),
        steps=tuple(filter(None, _steps(model.tag, old))),
    )
    clusters = _clusters(attributes["clusters"].fields, attributes["embedding_"])
    attributes |= {"clusters": stored(clusters), "positions": None}
    attributes["reasons"] = np.zeros(len(attributes["labels_"]), np.int8)
    return tree


def _steps(tag: str, old: Fields) -> list[Any]:
    """A step that is false is to be left out."""

    def step(tag: str, *kept: str, **fields: Any) -> Record:
        return Record(tag, {name: old[name] for name in kept} | fields)

    if tag == "view_model":
        values = old["landmark_embedding"]
        return [
            step("fuse"),
            step("neighbor_mean", "landmarks", "n_neighbors", "index", values=values),
        ]
    if tag == "column_model":
        return [Record("scale", old["columns"].fields)]
    if tag == "active_model":
        return [
            step("autoencoders", "gains", "transfer", "encoders", "decoders"),
            old["unit_codes"] and step("normalize"),
        ]
    if tag == "spatial_model":
        smoothing = old["smoothing"].fields
        hops = smoothing["hops"]
        noise = smoothing["noise"]
        return [
            step("fuse", "longest"),
            step("linear", axes=smoothing["axes"]),
            hops and step("diffusion", balance=0, trust=0, hops=0, plain_hops=hops, noise=noise),
            old["sections"] and step("align_sections", projection=old["sections"]),
            step("linear", "axes", "mean"),
        ]
    nodes = [
        old["fusion"] and step("fuse"),
        old["positions"] is not None
        and step("node_positions", "positions", "degrees", gain=FEATURE_GAIN),
        old["axes"] is not None and step("linear", "axes"),
    ]
    if tag == "ccgc_model":
        hops = old["smoothing_steps"]
        smoothing = step("diffusion", "balance", "sent", trust=0, hops=0, plain_hops=hops)
        return [*nodes, smoothing, old["reduction"], step("encoders", networks=old["encoders"])]
    trust = old["graph_trust"]
    hops = old["noisy_hops"] if old["noisy"] and trust else 0
    smoothing = step("diffusion", "hops", "sent", balance=1, trust=trust, plain_hops=hops)
    return [*nodes, smoothing, old["reduction"]]


def _clusters(old: Fields, embedding: Array) -> Clusters:
    points = old["centers"]
    centers = Centers(points, old["temperature"], points, np.arange(len(points)), old["rounding"])
    if old["whitening"] is not None:
        centers = WhitenedCenters(**vars(centers), metric=old["whitening"])
    if old["tree"] is None:  # Format 1 grew one when it was first cut.
        grown = Clusters.around(centers, embedding, least=1)
        centers = cast(Centers, grown.stages[0].assignment)
        tree = grown.tree
    else:
        kept = old["tree"].fields
        centers = replace(centers, leaves=kept["leaves"], parents=kept["parents"])
        tree = Tree(kept["pairs"], kept["levels"])
    groups = old["groups"]
    if groups is None:
        clusters = Clusters.of(centers, tree, centers.parents, len(points))
    else:
        clusters = Clusters.of(centers, tree, groups, groups.max() + 1)
    return clusters if old["numbering"] is None else clusters.renumbered(old["numbering"])


# Format 3 held an estimator's attributes, where format 4 has one result. It also kept an older
# model's reference as it was: rows of samples, and nothing else.

# What a file means by a setting that it lacks.
IMPUTING = {
    "examples": 2000,
    "fewest_examples": 200,
    "example_cells": None,
    "tuning_rows": 700,
    "graph_ridge": 3.0,
    "rank": 24,
    "rounds": 4,
    "power_steps": 3,
    "leading": 16,
    "cells_by_edges": False,
    "bounded_cells": False,
    "whole_batches": False,
    "level_weight": 0,
    "tunes_in_units": False,
    "narrow": 0,
    "nearest": 6,
    "nearest_prior": 0,
    "prior_rows": 1,
    "above_noise": False,
    "kept": (1 << 23, 600, 4500),
    "surplus": 2,
}
UNLIMITED = 1 << 62
TISSUE_NEIGHBORS = 6
RESULT_FIELDS = {
    "sample_ids_": "ids",
    "positions": "wide_positions",
    "n_clusters_scores_": "count_scores",
}


def _from_3(tree: Fields) -> Fields:
    attributes = tree["attributes"]
    attributes["reference"] = _reference(attributes["reference"].fields, attributes["model"])
    for stage in attributes["clusters"].fields["stages"]:
        assignment = stage.fields["assignment"]
        if assignment.fields.get("metric") is None:
            assignment.fields.pop("metric", None)
        elif assignment.tag == "centers":
            stage.fields["assignment"] = Record("whitened_centers", assignment.fields)
    return tree | {"result": _result(tree["estimator"], tree["parameters"], attributes)}


def _result(estimator: str, parameters: Fields, old: Fields) -> Record:
    renamed = {RESULT_FIELDS.get(name, name.rstrip("_")): value for name, value in old.items()}
    new = {name: value for name, value in renamed.items() if name in Result.__annotations__}
    reference = built(old["reference"])
    new["reading"] = old.get("reading") or reading_of(reference.dataset())
    new["input_columns"] = list(old.get("feature_names_in_", [None] * old["n_features_in_"]))
    new["heeds_gaps"] = old.get("observed") is not None
    if not new["heeds_gaps"]:
        new["observed"] = np.ones(len(old["labels_"]), np.float32)
    if old.get("novelty") is None:
        counted = [view["weight"] > 0 for view in old["choices_"]["views"].values()]
        new["novelty"] = _tolerant_novelty(built(old["model"]), reference, np.array(counted, bool))
        new["obstacle"] = "a model of release 0.1 predicts from its training rows. Fit it again"
    if estimator in ("GraphClustering", "CCGC"):
        new["obstacle"] = LINKED_NODES
    new["tissue_neighbors"] = 0
    if estimator == "SpatialClustering":
        given = parameters["n_neighbors"]
        new["tissue_neighbors"] = TISSUE_NEIGHBORS if given in (None, "auto") else given
    result = Record("result", new)
    if not _has_names(built(result)):  # Its means then show all that is rare.
        new["rare"] = find_rare(reference.dataset(), None)
    return result


def _has_names(result: Result) -> bool:
    """Whether it may hold levels, words, batches or labels, whose samples were never counted."""
    for table in result.reading.tables.values():
        if "unlisted" in table.flags or any(own.levels for own in table.columns.values()):
            return True
    return bool(result.model.has_batches or result.tissue_neighbors or result.clusters.leaf_names)


def _tolerant_novelty(model: Model, reference: Reference, counted: Array) -> Novelty:
    """It ranks samples, but finds none unlike, since the model's own release never did."""
    novelty = Novelty.fit(model.projections, reference.dataset(), counted)
    typical = (own and replace(own, limits=own.limits + np.inf) for own in novelty.typical)
    return replace(novelty, typical=tuple(typical))


def _reference(old: Fields, model: Record) -> Record:
    settings = IMPUTING | old.pop("settings").fields
    views = built(old["views"])
    if not old.get("columns"):  # Its rows are samples, and it never learned from any others.
        settings["surplus"] = np.inf
        old["columns"] = tuple(map(_plain_columns, views))
        pairs = zip(built(model.fields["projections"]), views, strict=True)
        old["points"] = tuple(projection(view) for projection, view in pairs)
    ranges = old.pop("ranges", None) or [
        np.nan_to_num(column_range(view.values[view.present])) for view in views
    ]
    for columns, ends in zip(old["columns"], ranges, strict=True):
        columns.fields["ends"] = ends
    settings["factors"] = {"bounded": settings.pop("bounded_cells")} | {
        name: settings.pop(name) for name in ("rank", "rounds", "power_steps", "above_noise")
    }
    settings["tuning_axis"] = None if settings.pop("tunes_in_units") else 0
    settings["kernel_rows"] = settings["examples"]
    if settings["example_cells"] is None:
        settings["examples"] = settings["example_cells"] = UNLIMITED
    by_gap = not settings.pop("whole_batches") and any(view.batch is not None for view in views)
    old["settings"] = Record("impute_settings", settings)
    return Record("gap_centered" if by_gap else "reference", old)


def _plain_columns(view: View) -> Record:
    means = column_moments(view.values[view.present])[0]
    zeros = np.zeros_like(means)
    return _record("impute_columns", means=means, spreads=zeros, is_whole=zeros > 0, gains=zeros)


UPGRADES = (_from_1, _from_2, _from_3)
