"""Variants of the default method, and their paired comparison on the corpus.

A variant replaces names in nearkin.methods.consensus. It is a key of `VARIANTS`, or settings such
as "vote.POWER=2;voters.NEIGHBORS=10". Scores are cached until the code changes. Voters are cached
by their spaces and their own code, so a variant of a later stage does not cluster again.
"""

import ast
import inspect
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Memory
from threadpoolctl import threadpool_limits

from benchmarks.harness.cache import code_hash
from benchmarks.harness.cases import ROOT
from benchmarks.harness.corpus import ari, fit, read_labelled
from nearkin.methods.consensus import voters
from nearkin.numerics.kmeans import compact

SEEDS = range(3)
PACKAGE = "nearkin.methods.consensus"
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "no linear spaces": {"views.linear_spaces": lambda *_: []},
    "no images of codes": {"ties._ties": lambda *_: []},
    "no separated groups": {"views.respect_groups": lambda vote, *_: vote},
    "no bound on modularity": {"vote.MODULARITY_KEPT": -np.inf},
    "no settling of communities": {"voters._settled": lambda _, labels: compact(labels)},
}
_memory = Memory(ROOT / "benchmarks/cache/corpus", verbose=0)


def scores(variant: str, sets: pd.DataFrame, jobs: int) -> pd.DataFrame:
    """By kind and name: the mean ARI over the seeds, with the number given and automatic."""
    task = partial(_set_scores, variant, code_hash())
    with ProcessPoolExecutor(jobs) as pool:
        rows = list(pool.map(task, sets["kind"], sets["name"]))
    return pd.DataFrame(rows, pd.MultiIndex.from_frame(sets[["kind", "name"]]))


def paired(first: pd.DataFrame, second: pd.DataFrame) -> Iterator[dict[str, str]]:
    """For each kind and for all: each score's mean change, and its standard error over sets."""
    changes = second - first
    for kind, own in [*changes.groupby("kind", sort=False), ("all", changes)]:
        errors = own.sem().fillna(0)
        yield {"kind": kind} | {how: f"{own[how].mean():+.1f} ± {errors[how]:.1f}" for how in own}


def replacements(variant: str) -> dict[str, Any]:
    if variant in VARIANTS:
        return VARIANTS[variant]
    settings = (setting.partition("=") for setting in variant.split(";"))
    return {name.strip(): ast.literal_eval(value) for name, _, value in settings}


def _set_scores(variant: str, code: str, kind: str, name: str) -> dict[str, float]:
    replaced = replacements(variant)
    recipe = {key: _described(value) for key, value in replaced.items()}
    return _fitted_scores(replaced, recipe, code, kind, name)


@_memory.cache(ignore=["replaced"])
def _fitted_scores(
    replaced: dict[str, Any], recipe: dict[str, str], code: str, kind: str, name: str
) -> dict[str, float]:
    data = read_labelled(kind, name)
    of_voters = [pair for pair in recipe.items() if pair[0].startswith("voters.")]
    cached = partial(_cached_voters, (inspect.getsource(voters), of_voters))
    replaced = {"views.space_voters": cached, "graph.space_voters": cached} | replaced
    with ExitStack() as stack, warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for key, value in replaced.items():
            module, attribute = key.split(".")
            stack.enter_context(patch.object(resolve_name(f"{PACKAGE}.{module}"), attribute, value))
        return {
            how: float(np.mean([ari(data, fit(data, count, seed).labels_) for seed in SEEDS]))
            for how, count in {"given": data.n_classes, "automatic": "auto"}.items()
        }


def _cached_voters(
    code: object, spaces: Sequence[voters.Space], allowed: range, rng: np.random.Generator
) -> list[voters.Voter]:
    """Leaves the generator as the real call does, so that the cache changes no result."""
    key = code, [(space.name, space.own) for space in spaces], allowed, rng.bit_generator.state
    found, rng.bit_generator.state = _voters(key, spaces, allowed, rng)
    return [voters.Voter(name, labels.astype(int)) for name, labels in found]


@_memory.cache(ignore=["spaces", "allowed", "rng"])
def _voters(
    key: object, spaces: Sequence[voters.Space], allowed: range, rng: np.random.Generator
) -> tuple[list, Any]:
    found = voters.space_voters(spaces, allowed, rng)
    return [(voter.name, voter.labels.astype(np.int16)) for voter in found], rng.bit_generator.state


def _described(value: Any) -> str:
    return inspect.getsource(value) if callable(value) else repr(value)
