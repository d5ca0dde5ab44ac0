"""A tree of format 2 as one of format 3: each kind of model becomes a list of general steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nearkin.data.dataset import Array
from nearkin.model.assignment import Centers
from nearkin.model.clusters import Clusters, Tree
from nearkin.persistence import schema
from nearkin.persistence.values import Record

Fields = dict[str, Any]


def upgrade(tree: Fields) -> Fields:
    attributes = dict(tree["attributes"])
    old = attributes["model"]
    fusion, steps = _STEPS[old.tag](old.fields)
    attributes["model"] = _record(
        "model",
        projections=tuple(map(_projection, old.fields["projections"])),
        fusion=fusion,
        steps=tuple(filter(None, steps)),
    )
    clusters = _clusters(attributes["clusters"].fields, attributes["embedding_"])
    attributes |= {"clusters": schema.stored(clusters), "positions": None}
    attributes["reasons"] = np.zeros(len(attributes["labels_"]), np.int8)
    return tree | {"attributes": attributes}


def _record(tag: str, **fields: Any) -> Record:
    return Record(tag, fields)


def _projection(old: Record) -> Record:
    if old.fields["atlas"] or not old.fields["batches"]:
        return old
    atlas = _record("centering", overall=old.fields["means"][-1])
    return Record(old.tag, old.fields | {"atlas": atlas})


def _clusters(old: Fields, embedding: Array) -> Clusters:
    """Format 1 has no tree, and grew one when it was first cut."""
    points = old["centers"]
    tree = old["tree"]
    count = len(old["centers"])
    leaves = points
    parents = np.arange(count)
    if tree is not None:
        leaves = tree.fields["leaves"]
        parents = tree.fields["parents"]
    centers = Centers(
        points, old["temperature"], leaves, parents, old["whitening"], old["rounding"]
    )
    if tree is None:
        clusters = Clusters.around(centers, embedding, least=1)
        grown: Any = clusters.stages[0].assignment
        centers = grown
        tree = clusters.tree
    else:
        tree = Tree(tree.fields["pairs"], tree.fields["levels"])
    if (groups := old["groups"]) is not None:
        count = int(groups.max()) + 1
    clusters = Clusters.of(centers, tree, centers.parents if groups is None else groups, count)
    return clusters if old["numbering"] is None else clusters.renumbered(old["numbering"])


def _views(old: Fields) -> tuple[Any, list[Any]]:
    kept = {name: old[name] for name in ("landmarks", "n_neighbors", "index")}
    mean = _record("neighbor_mean", values=old["landmark_embedding"], **kept)
    return old["fusion"], [_record("fuse"), mean]


def _columns(old: Fields) -> tuple[Any, list[Any]]:
    return old["fusion"], [Record("scale", old["columns"].fields)]


def _nodes(nodes: Fields) -> list[Any]:
    positions = {name: nodes[name] for name in ("positions", "degrees")}
    return [
        nodes["fusion"] and _record("fuse"),
        nodes["positions"] is not None and _record("node_positions", gain=0.5, **positions),
        nodes["axes"] is not None and _record("linear", axes=nodes["axes"]),
    ]


def _graph(old: Fields) -> tuple[Any, list[Any]]:
    nodes = old["nodes"].fields
    trust = nodes["graph_trust"]
    plain = old["noisy_hops"] if nodes["noisy"] and trust else 0
    diffusion = _record(
        "diffusion", balance=1, trust=trust, hops=old["hops"], plain_hops=plain, sent=old["sent"]
    )
    return nodes["fusion"], [*_nodes(nodes), diffusion, old["reduction"]]


def _ccgc(old: Fields) -> tuple[Any, list[Any]]:
    nodes = old["nodes"].fields
    hops = old["smoothing_steps"]
    diffusion = _record(
        "diffusion", balance=old["balance"], trust=0, hops=0, plain_hops=hops, sent=old["sent"]
    )
    encoders = _record("encoders", networks=old["encoders"])
    return nodes["fusion"], [*_nodes(nodes), diffusion, old["reduction"], encoders]


def _active(old: Fields) -> tuple[Any, list[Any]]:
    kept = {name: old[name] for name in ("gains", "transfer", "encoders", "decoders")}
    return None, [Record("autoencoders", kept), old["unit_codes"] and _record("normalize")]


def _tissue(old: Fields) -> tuple[Any, list[Any]]:
    smoothing = old["smoothing"].fields
    hops = smoothing["hops"]
    noise = smoothing["noise"]
    return old["fusion"], [
        _record("fuse", longest=old["longest"]),
        _record("linear", axes=smoothing["axes"]),
        hops and _record("diffusion", balance=0, trust=0, hops=0, plain_hops=hops, noise=noise),
        old["sections"] and _record("align_sections", projection=old["sections"]),
        _record("linear", axes=old["axes"], mean=old["mean"]),
    ]


# For each old model's tag, its fusion and its steps. A step that is false is left out.
_STEPS: dict[str, Callable[[Fields], tuple[Any, list[Any]]]] = {
    "active_model": _active,
    "ccgc_model": _ccgc,
    "column_model": _columns,
    "graph_model": _graph,
    "spatial_model": _tissue,
    "view_model": _views,
}
