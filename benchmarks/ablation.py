"""Ways to leave one part out of the default method, for the ablation on the corpus."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from nearkin.methods.auto.vote import Vote

Without = Callable[[], AbstractContextManager[Any]]

TABLES = ("table", "shape", "cells", "views")
ALL = (*TABLES, "graph")


def voters(*words: str) -> Without:
    """Without the voters whose names have any of these words, unless they are all there is."""
    hold = Vote.hold

    def fewer(given: list[Any], *others: Any) -> Vote:
        kept = [voter for voter in given if not any(word in voter.name for word in words)]
        return hold(kept or given, *others)

    return partial(patch.object, Vote, "hold", fewer)


def step(target: str, stand_in: Callable[..., Any]) -> Without:
    return partial(patch, f"nearkin.methods.auto.{target}", stand_in)


ABLATIONS: dict[str, tuple[tuple[str, ...], Without]] = {
    "": (ALL, nullcontext),
    "the smoothed features": (TABLES, voters("the smoothed features")),
    "the prepared features": (TABLES, voters("the prepared features")),
    "the standardised columns": (TABLES, voters("standardised")),
    "the columns in their own units": (TABLES[:3], voters("own units")),
    "the partly whitened spaces": (TABLES[:3], voters("whitened")),
    "the directions with a dip": (("table", "shape", "views"), voters("dip")),
    "the numbers without the categories": (("table",), voters("without the categories")),
    "each view alone": (("views",), voters("view '")),
    "the second round": (TABLES, voters("discriminant")),
    "k-means and merging": (TABLES, step("views.centroid_voters", lambda *_: [])),
    "the half of the vote for dips": (TABLES, step("voters.weakest_dip", lambda *_: 0)),
    "the weight for clean cuts": (ALL, step("voters.cleanness", lambda *_: 2.0)),
    "the silhouette in choosing the level": (ALL, step("vote.silhouette", lambda *_: 0)),
    "dithering": (("table", "views"), step("views.dithered", lambda sample, **_: sample)),
    "leaving out idle codes": (("table",), step("views.without_idle_codes", lambda d, *_: (d, []))),
    "the edges' communities": (("graph",), voters("edges' communities")),
    "the edges joined with neighbours": (("graph",), voters("joined")),
    "the smoothed positions of the edges": (("graph",), voters("the edges alone")),
    "cutting off leaves": (
        ("graph",),
        step("communities.without_leaves", lambda edges: (edges, np.arange(edges.shape[0]))),
    ),
}
