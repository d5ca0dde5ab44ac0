"""The command on a folder of Parquet files with more edges than its memory would hold.

python -m benchmarks.edges [--edges N] [--nodes N]
"""

import argparse
import json
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.blocks import measured
from benchmarks.harness.cases import ROOT
from benchmarks.harness.pages import describe_machine, write_page
from nearkin.evaluation import score

N_CLUSTERS = 20
N_COLUMNS = 32
FILE_EDGES = 1_000_000
EASY = 0.7
HARD = 0.2  # A few edges of each node would show nothing.
ALONE = "edges alone"
FEATURES = "with features"
CCGC = "CCGC, with features"


def write_graph(folder: Path, n_nodes: int, n_edges: int, stay: float) -> np.ndarray:
    """Edges and features. The share `stay` of the edges is drawn within a community."""
    rng = np.random.default_rng(0)
    (folder / "edges").mkdir(parents=True)
    for start in range(0, n_edges, FILE_EDGES):
        sources, targets = rng.integers(n_nodes, size=(2, min(FILE_EDGES, n_edges - start)))
        mates = (targets - targets % N_CLUSTERS + sources % N_CLUSTERS) % n_nodes
        targets = np.where(rng.random(len(targets)) < stay, mates, targets)
        edges = pd.DataFrame({"source": sources, "target": targets})
        edges.to_parquet(folder / "edges" / f"{start}.parquet")
    truth = np.arange(n_nodes) % N_CLUSTERS
    centers = rng.standard_normal((N_CLUSTERS, N_COLUMNS), np.float32) / 2
    features = centers[truth] + rng.standard_normal((n_nodes, N_COLUMNS), np.float32)
    table = pd.DataFrame(features).add_prefix("x").reset_index(names="id")
    table.to_parquet(folder / "nodes.parquet")
    return truth


def run(folder: Path, truth: np.ndarray, fit: str, place: str) -> dict[str, float]:
    out = folder / "out"
    flags: list[object] = ["--backed"] if place == "blocks" else []
    if fit != ALONE:
        flags += ["--features", folder / "nodes.parquet"]
    if fit == CCGC:
        flags += ["--method", "ccgc", "-k", N_CLUSTERS]
    command = ["-m", "nearkin", "graph", folder / "edges", "-o", out, "--force", "--quiet"]
    found = measured(*command, *flags)
    clusters = pd.read_csv(out / "clusters.csv")
    print(fit, place, found, json.loads((out / "run.json").read_text())["seconds"], flush=True)
    return found | {"ARI": round(100 * score(truth[clusters["id"]], clusters["cluster"])["ari"], 1)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.edges", description=__doc__)
    add = parser.add_argument
    add("--edges", type=int, default=60_000_000, help="of the largest graph")
    add("--nodes", type=int, default=1_000_000, help="of the largest graph")
    add("--output", type=Path, default=ROOT / "benchmarks/results", help="the pages' folder")
    options = parser.parse_args()
    n_nodes, n_edges = options.nodes, options.edges
    cases = [  # Nodes, edges, the share within, the fits, and where the edges are.
        (n_nodes, n_edges, EASY, [ALONE, FEATURES], ["blocks"]),
        (n_nodes, n_edges // 10, EASY, [ALONE, FEATURES], ["blocks"]),
        (n_nodes // 10, n_edges // 10, EASY, [ALONE, FEATURES], ["blocks", "memory"]),
        (n_nodes // 40, n_edges // 40, HARD, [ALONE, FEATURES, CCGC], ["blocks", "memory"]),
    ]
    rows = []
    for *sizes, stay, fits, places in cases:
        case = {"nodes": f"{sizes[0]:,}", "edges": f"{sizes[1]:,}", "within": f"{stay:.0%}"}
        with TemporaryDirectory() as scratch:
            truth = write_graph(Path(scratch), *sizes, stay)
            for fit, place in product(fits, places):
                found = run(Path(scratch), truth, fit, place)
                rows.append(case | {"fit": fit, "edges in": place} | found)
    table = pd.DataFrame(rows)
    times = table.query("`edges in` == 'blocks'").groupby("fit", sort=False)["seconds"]
    growth = pd.DataFrame(
        [(fit, *(own.iloc[0] / own.iloc[1:3]).round(1)) for fit, own in times if fit != CCGC],
        columns=["fit", "among the same nodes", "among ten times the nodes"],
    )
    page = [
        f"# {options.edges:,} edges, in blocks",
        f"A folder of Parquet files lists the edges of {N_CLUSTERS} planted communities, and the "
        f"nodes have {N_COLUMNS} features. `within` is the share of the edges that was drawn "
        "within a community. Only CCGC is given their number. Time and peak memory are those of "
        "the whole command, with its report.",
        table,
        "In blocks, ten times the edges take so many times as long:",
        growth,
        f"Command: `python -m benchmarks.edges --edges {options.edges} --nodes {options.nodes}`. "
        f"Machine: {describe_machine()}.",
    ]
    print(write_page(options.output / "edges_memory.md", page))


if __name__ == "__main__":
    main()
