"""Small models that stand for those which users have saved, and what is asked of them.

`python -m tests.persistence.pinned FOLDER` fits and saves those that the folder lacks, with the
installed nearkin. The files of a released format are never made again.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import nearkin
from nearkin.persistence.archive import VERSION

# They are large or slow, and hold nothing that other cases of the present format lack.
ONLY_IN_OLD_FORMATS = (
    "approximate_index",
    "ccgc_paper",
    "ccgc_without_features",
    "inexact_index",
    "dense",
    "categorical",
    "chosen_preparations",
    "graph_with_faint_features",
)


@dataclass
class Case:
    estimator: str
    fitted_on: dict
    asked: dict
    linked: dict | None = None
    parameters: dict = field(default_factory=dict)
    edit: Callable = lambda model: model
    anonymous: bool = False


def cases():
    rng = np.random.RandomState(0)  # The old generator's stream is frozen.
    truth = rng.randint(3, size=70)
    old, new = np.arange(50), np.arange(50, 70)

    def blobs(width):
        return rng.normal(size=(70, width)) + 1.2 * rng.normal(size=(3, width))[truth]

    wide, narrow, partial = blobs(12), blobs(3), blobs(10)
    partial[::4], wide[1::9, 2] = np.nan, np.nan
    words = sparse.csr_array((rng.rand(70, 120) < rng.gamma(0.1, 2, (3, 120))[truth]) * 1.0)
    counts = rng.poisson(rng.gamma(1, 5, (3, 24))[truth] * rng.lognormal(0, 0.6, (70, 1)))
    table = pd.DataFrame(np.exp(blobs(3)), [f"s{i}" for i in range(70)], ["a", "b", "c"])
    table["kind"] = np.where(rng.rand(70) < 0.1, None, np.array(["x", "y", "z"])[truth])
    batch = np.where(np.arange(70) < 62, rng.choice(["p", "q"], 70), "unseen")
    shifted = blobs(12) + 2 * (batch == "p")[:, None]
    edges = np.triu(rng.rand(70, 70) < np.where(truth == truth[:, None], 0.35, 0.03), 1) * 1.0
    edges = sparse.csr_array(edges + edges.T)
    faint = rng.normal(size=(70, 40)) + 0.3 * rng.normal(size=(3, 40))[truth]
    crowd = rng.normal(size=(5500, 2)) + 3 * rng.randint(2, size=(5500, 1))
    cloud = rng.normal(size=(5500, 9)).astype(np.float32)  # The index misses neighbours here.
    many = [np.where(rng.rand(70, 1) < 0.2, np.nan, blobs(3)) for _ in range(7)]
    mutations = (rng.rand(70, 15) < rng.beta(1, 3, (3, 15))[truth]) * 1.0
    places = rng.normal(size=(70, 2)) * 0.3 + 6 * np.eye(3, 2)[truth]
    section = np.where(np.arange(70) % 2, "upper", "lower")
    lanes = rng.randint(2, size=300), rng.randint(3, size=300)
    cells = rng.normal(size=(300, 12)) + 3 * rng.normal(size=(3, 12))[lanes[1]]
    cells += 0.6 * rng.normal(size=(2, 3, 12))[lanes]
    one_telling = np.c_[truth + 0.01 * rng.normal(size=70), rng.normal(size=(70, 6))]

    topics = np.array(
        [
            ["goal", "striker", "penalty", "referee", "league", "keeper", "stadium"],
            ["vaccine", "trial", "dose", "patient", "clinic", "fever", "surgeon"],
            ["market", "shares", "profit", "bank", "trader", "bonds", "inflation"],
        ]
    )
    texts = ["The {} and the {}, {}; a {} for {}.".format(*rng.choice(topics[t], 5)) for t in truth]
    notes = pd.DataFrame({"abstract": texts}, table.index)
    typed = table.assign(
        joined=pd.Timestamp("2020-01-01")
        + pd.to_timedelta(300 * truth + rng.randint(99, size=70), "D"),
        member=rng.rand(70) < 0.2 + 0.3 * truth,
        tags=[";".join(sorted(set(rng.choice(topics[t, :3], 2)))) for t in truth],
        visits=np.where(rng.rand(70) < 0.1, np.nan, rng.poisson(3 + 4 * truth)),
    )
    known = np.where(old < 14, np.array(["u", "v", "w"])[truth[old]], None)
    holed = np.where(rng.rand(70, 12) < 0.2, np.nan, blobs(12))
    strange = wide + 40 * (np.arange(70) == 69)[:, None]

    def guided(case):
        return replace(case, fitted_on=case.fitted_on | {"known": known})

    def edited(case):
        def edit(model):
            model = model.rename({0: "u", 1: "v"}).split("u", n_clusters=2, **case.fitted_on)
            return model.split("v", n_clusters=2).merge(["u.1", "v.2"])

        return replace(case, edit=edit)

    def rows(views, at):
        return [v.iloc[at] if isinstance(v, pd.DataFrame) else v[at] for v in views] or None

    def tables(estimator, *views, **extra):
        parts = (
            {"X": rows(views, at), **{k: v[at] for k, v in extra.items()}} for at in (old, new)
        )
        return Case(estimator, *parts)

    def graph(estimator, *views):
        fitted_on, unseen = ({"X": rows(views, i), "adjacency": edges[i][:, i]} for i in (old, new))
        return Case(estimator, fitted_on, fitted_on, {**unseen, "links": edges[new][:, old]})

    def related():
        arcs = rng.rand(70, 70) < np.where(truth == (truth[:, None] + 1) % 3, 0.4, 0.02)
        signed = {"cites": sparse.csr_array(3.0 * arcs), "likes": edges - sparse.triu(arcs)}

        def between(these, those):
            return {name: own[these][:, those] for name, own in signed.items()}

        fitted_on, unseen = ({"X": [partial[i]], "adjacency": between(i, i)} for i in (old, new))
        backlinks = {name: own.T for name, own in between(old, new).items()}
        linked = {**unseen, "links": between(new, old), "backlinks": backlinks}
        return Case("GraphClustering", fitted_on, fitted_on, linked, {"directed": True})

    def typed_graph():
        case = graph("GraphClustering", partial)
        kinds = np.array(["paper", "paper", "author"])[np.arange(70) % 3]
        case.fitted_on["node_kind"] = kinds[old]
        case.linked["node_kind"] = kinds[new]
        return replace(case, parameters={"target_kind": "paper"})

    present = np.c_[np.arange(70) % 5 > 0, np.ones(70, bool)]
    return {
        "dense": tables("MultiViewClustering", wide),
        "partial": tables("MultiViewClustering", wide, narrow, partial),
        "sparse_and_counts": tables("MultiViewClustering", words, counts, present=present),
        "categorical": tables("MultiViewClustering", table),
        "batches": tables("MultiViewClustering", shifted, partial, batch=batch),
        "approximate_index": Case(
            "MultiViewClustering", {"X": [crowd[:5200]]}, {"X": [crowd[5200:]]}
        ),
        "active": tables("ACTIVE", narrow, partial),
        "graph": graph("GraphClustering", words),
        "graph_without_features": graph("GraphClustering"),
        "graph_with_partial_features": graph("GraphClustering", partial, narrow),
        "graph_with_faint_features": replace(
            graph("GraphClustering", faint), parameters={"view_weights": 1}
        ),
        "ccgc": graph("CCGC", partial),
        "ccgc_without_features": graph("CCGC"),
        "inexact_index": Case("MultiViewClustering", {"X": [cloud[:5100]]}, {"X": [cloud[5100:]]}),
        "chosen_preparations": replace(
            tables("MultiViewClustering", wide, partial),
            parameters={"preparation": ["standard", "raw"], "view_weights": [1, 0.5]},
        ),
        "ccgc_paper": replace(
            graph("CCGC", partial),
            parameters={"preset": "paper", "warmup_epochs": 2, "guided_epochs": 2, "n_restarts": 1},
        ),
        # From format 2 on.
        "many_views": replace(tables("MultiViewClustering", *many), parameters={"view_weights": 1}),
        "binary": tables("MultiViewClustering", mutations, narrow),
        "plain_columns": tables("MultiViewClustering", one_telling),
        "finer_cut": replace(tables("MultiViewClustering", wide, partial), edit=lambda m: m.cut(7)),
        "paired_batches": Case(
            "MultiViewClustering",
            *({"X": [cells[at]], "batch": lanes[0][at]} for at in (slice(260), slice(260, None))),
        ),
        "tissue": tables(
            "SpatialClustering", wide, partial, coordinates=5 * places, section=section
        ),
        # From format 3 on.
        "text": tables("MultiViewClustering", notes),
        "column_types": tables("MultiViewClustering", typed),
        "empty_cells": tables("MultiViewClustering", holed),
        "guided": guided(tables("MultiViewClustering", wide)),
        "guided_graph": guided(graph("GraphClustering", words)),
        "edited": edited(tables("MultiViewClustering", wide, partial)),
        "edited_graph": edited(graph("GraphClustering", words)),
        "anonymous": replace(
            tables("MultiViewClustering", strange, partial), edit=lambda m: m.cut(4), anonymous=True
        ),
        # From format 4 on.
        "roles": replace(graph("GraphClustering", partial), parameters={"by": "roles"}),
        "relations": related(),
        "kinds": typed_graph(),
    }


def outputs(model, case, version=VERSION):
    """Every answer of the model, as arrays by name."""
    found = {"labels_": model.labels_, "confidence_": model.confidence_}
    methods = ["predict", "predict_proba", "transform"]
    if version >= 3:
        methods.append("novelty")
        found |= {"names": model.cluster_names_, "levels": model.levels_}
    for prefix, arguments in (("", case.asked), ("linked_", case.linked)):
        for method in methods if arguments else ():
            found[prefix + method] = getattr(model, method)(**arguments)
    if case.asked["X"] is not None:
        for number, view in enumerate(model.impute(**case.asked)):
            if isinstance(view, pd.DataFrame):
                view = pd.get_dummies(
                    view.astype(dict.fromkeys(view.select_dtypes("datetime"), str))
                )
            found[f"impute_{number}"] = view * 1.0
    return {name: np.asarray(values) for name, values in found.items()}


def check_pinned(path, case, model=None):
    version = int(path.parent.name.removeprefix("format_"))
    found = outputs(model or nearkin.load(path), case, version)
    with np.load(path.with_suffix(".npz")) as pinned:
        assert set(found) == set(pinned)
        if "names" in found:
            assert found.pop("names").tolist() == pinned["names"].tolist()
        for name, values in found.items():
            np.testing.assert_allclose(values, pinned[name], 1e-3, 1e-3, err_msg=f"{path}: {name}")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for name, case in cases().items():
        if (folder / f"{name}.nearkin").exists() or name in ONLY_IN_OLD_FORMATS:
            continue
        model = getattr(nearkin, case.estimator)(3, random_state=0, **case.parameters)
        model = case.edit(model.fit(**case.fitted_on))
        model.save(folder / f"{name}.nearkin", anonymous=case.anonymous)
        if case.anonymous:  # It leaves out rare values, and so answers a little differently.
            model = nearkin.load(folder / f"{name}.nearkin")
        np.savez_compressed(folder / f"{name}.npz", **outputs(model, case))
