"""Graphs with several relations, direction, signs or kinds of node, beside their summed edges.

python -m benchmarks.relations [--seeds N] [NAME ...]
"""

import argparse
import warnings
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from benchmarks.corpus_peers import by_leiden
from benchmarks.harness.cases import ROOT, data_folder
from benchmarks.harness.corpus import Labelled, ari
from benchmarks.harness.pages import describe_machine, write_page
from nearkin import GraphClustering

INTRODUCTION = """# Relations, direction, signs and kinds of node

ARI times 100 over {seeds} seeds, with the number of clusters given or automatic. "Summed" is
the same estimator on the sum of the positive edges, without direction or kinds. Leiden is igraph's,
at resolution 1, on that sum. Only nodes with a known class are scored, and they are of one kind,
which is the target. The method was developed on these sets."""
LARGE = "walmart_bipartite"


def read(name: str) -> tuple[Labelled, dict[str, Any], dict[str, Any]]:
    """The set with its summed edges, the estimator's parameters, and the arguments of `fit`."""
    with np.load(data_folder() / f"data/corpus/relations/{name}.npz") as stored:
        file = dict(stored)
    truth = file["labels"]
    weights = file.get("weights", np.ones(len(file["edges"])))
    relations = {}
    for number, relation in enumerate(file["kind_names"].tolist()):
        own = file["edge_kind"] == number
        ends = tuple(file["edges"][own].T)
        relations[relation] = csr_array((weights[own], ends), (len(truth), len(truth)))
    parts = file["x_data"], file["x_indices"], file["x_indptr"]
    features = csr_array(parts, tuple(file["x_shape"])) if file["x_shape"][1] else None
    parameters = {"directed": bool(file["directed"])}
    arguments = {"adjacency": relations}
    if "node_kind" in file:
        arguments["node_kind"] = file["node_kind_names"][file["node_kind"]]
        parameters["target_kind"] = str(arguments["node_kind"][truth >= 0][0])
    summed = sum(edges.maximum(0) for edges in relations.values())
    return Labelled(features, summed + summed.T, truth), parameters, arguments


def compare(name: str, seeds: int) -> dict[str, float]:
    data, parameters, arguments = read(name)
    rows = []
    for seed in range(seeds):
        row = {}
        for heading, count in {"given": data.n_classes, "automatic": "auto"}.items():
            start = process_time()
            model = GraphClustering(count, **parameters, random_state=seed)
            row[heading] = ari(data, model.fit_predict(data.features, **arguments))
            row["seconds"] = process_time() - start
            model = GraphClustering(count, random_state=seed)
            labels = model.fit_predict(data.features, adjacency=data.adjacency)
            row[f"summed, {heading}"] = ari(data, labels)
        start = process_time()
        row["Leiden"] = ari(data, by_leiden(data.adjacency))
        rows.append(row | {"Leiden's seconds": process_time() - start})
    return pd.DataFrame(rows).mean().to_dict()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.relations")
    parser.add_argument("only", nargs="*", help="print these sets, and write no page")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    paths = sorted((data_folder() / "data/corpus/relations").glob("*.npz"))
    names = options.only or [path.stem for path in paths]
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        sets = pd.DataFrame([compare(name, options.seeds) for name in names], names)
    sets.loc[f"mean without {LARGE}"] = sets.drop(LARGE, errors="ignore").mean()
    order = ["given", "automatic", "summed, given", "summed, automatic", "Leiden", "seconds"]
    table = sets[[*order, "Leiden's seconds"]].round(1).reset_index(names="set")
    if options.only:
        print(table.to_string(index=False))
        return
    blocks = [
        INTRODUCTION.format(seeds=options.seeds),
        table,
        "Seconds are CPU time on one thread, with the number automatic.",
        f"Command: `python -m benchmarks.relations`. Machine: {describe_machine()}.",
    ]
    print(write_page(ROOT / "benchmarks/results/relations.md", blocks))


if __name__ == "__main__":
    main()
