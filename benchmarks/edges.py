"""The command on a folder of Parquet files with more edges than its memory would hold.

python -m benchmarks.edges [--edges N] [--nodes N]
"""

import argparse
import json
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


def run(folder: Path, truth: np.ndarray, *flags: object) -> dict[str, float]:
    out = folder / "out"
    command = ["-m", "nearkin", "graph", folder / "edges", "-o", out, "--force", "--quiet"]
    found = measured(*command, *flags)
    clusters = pd.read_csv(out / "clusters.csv")
    print(flags, found, json.loads((out / "run.json").read_text())["seconds"], flush=True)
    return found | {"ARI": round(100 * score(truth[clusters["id"]], clusters["cluster"])["ari"], 1)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.edges", description=__doc__)
    add = parser.add_argument
    add("--edges", type=int, default=60_000_000, help="of the largest graph")
    add("--nodes", type=int, default=1_000_000, help="of the largest graph")
    add("--output", type=Path, default=ROOT / "benchmarks/results", help="the pages' folder")
    options = parser.parse_args()
    rows = []
    with TemporaryDirectory() as scratch:
        for divisor, stay in ((1, 0.7), (10, 0.7), (20, 0.2)):
            folder = Path(scratch, str(divisor))
            sizes = {"nodes": options.nodes // divisor, "edges": options.edges // divisor}
            truth = write_graph(folder, *sizes.values(), stay)
            features = ["--features", folder / "nodes.parquet"]
            fits: dict[str, list[object]] = {"edges alone": [], "with features": features}
            if stay < 0.5:
                fits["CCGC, with features"] = [*features, "--method", "ccgc", "-k", N_CLUSTERS]
            places = {"blocks": ["--backed"]} | ({"memory": []} if divisor > 1 else {})
            for fit, flags in fits.items():
                for place, backed in places.items():
                    case = sizes | {"within": f"{stay:.0%}", "fit": fit, "edges in": place}
                    rows.append(case | run(folder, truth, *flags, *backed))
    table = pd.DataFrame(rows)
    in_blocks = table.query("`edges in` == 'blocks' and within == '70%'").groupby("fit", sort=False)
    growth = in_blocks["seconds"].first() / in_blocks["seconds"].last()
    page = [
        f"# {options.edges:,} edges, in blocks",
        f"A folder of Parquet files lists the edges of {N_CLUSTERS} planted communities, and the "
        f"nodes have {N_COLUMNS} features. `within` is the share of the edges that was drawn "
        "within a community. Only CCGC is given their number. Time and peak memory are those of "
        "the whole command, with its report.",
        table.assign(**table[["nodes", "edges"]].map("{:,}".format)),
        "In blocks, ten times the edges and nodes take "
        + " and ".join(f"{ratio:.1f} times as long ({fit})" for fit, ratio in growth.items())
        + ".",
        f"Command: `python -m benchmarks.edges --edges {options.edges} --nodes {options.nodes}`. "
        f"Machine: {describe_machine()}.",
    ]
    print(write_page(options.output / "edges_memory.md", page))


if __name__ == "__main__":
    main()
