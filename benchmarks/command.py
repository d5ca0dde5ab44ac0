"""The whole command, from files to an output folder, beside an earlier release in the same run.

python -m benchmarks.command [--only WORKLOAD ...] [--against COMMIT] [--scale SHARE]

The earlier release needs CleverCSV, which benchmarks/requirements.txt lists.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.harness.cases import ROOT
from benchmarks.harness.pages import describe_machine, write_page
from nearkin.evaluation import make_planted_views, score, simulate_missing
from nearkin.output.results import write_table

RELEASE = "c49c844"
N_CLUSTERS = 10
# Writes the input files into a folder, at a share of the full size, and gives the classes.
Workload = Callable[[Path, float], np.ndarray]


def cells(n_cells: int, n_genes: int) -> Workload:
    """Sparse counts, 5% of them not 0, and 30 proteins. Each view lacks a tenth of the cells."""

    def write(folder: Path, scale: float) -> np.ndarray:
        import anndata

        rng, n_rows = np.random.default_rng(0), int(n_cells * scale)
        labels = rng.integers(N_CLUSTERS, size=n_rows)
        rates = rng.gamma(0.4, 0.15, n_genes) * rng.lognormal(0, 0.4, (N_CLUSTERS, n_genes))
        depths = rng.lognormal(0, 0.3, (n_rows, 1))
        parts = np.array_split(np.arange(n_rows), n_rows // 500 + 1)
        counts = [
            sparse.csr_matrix(rng.poisson(rates[labels[p]] * depths[p]), dtype="f4") for p in parts
        ]
        proteins = rng.poisson(rng.gamma(2, 10, (N_CLUSTERS, 30))[labels] * depths)
        ids, turn = (
            pd.Index([f"s{row}" for row in range(n_rows)], name="id"),
            np.arange(n_rows) % 10,
        )
        genes = pd.DataFrame(index=[f"gene{number}" for number in range(n_genes)])
        rna = anndata.AnnData(sparse.vstack(counts, "csr"), pd.DataFrame(index=ids), genes)
        rna[turn != 0].write_h5ad(folder / "rna.h5ad")
        pd.DataFrame(proteins, ids).add_prefix("protein")[turn != 1].to_csv(folder / "protein.csv")
        return labels

    return write


def tables(n_samples: int, n_views: int, n_features: int, removed: float) -> Workload:
    """CSV files with three decimals. A wide table is scaled in its columns, a tall one in rows."""

    def write(folder: Path, scale: float) -> np.ndarray:
        is_wide = n_features > n_samples
        n_rows, width = np.multiply((n_samples, n_features), (1, scale) if is_wide else (scale, 1))
        views, labels = make_planted_views(
            int(n_rows),
            N_CLUSTERS,
            n_views=n_views,
            n_features=int(width),
            paired=1,
            random_state=0,
        )
        for number, view in enumerate(simulate_missing(views, removed=removed, random_state=0)[0]):
            table = pd.DataFrame(view.astype(float).round(3)).add_prefix(f"v{number}f")
            table.insert(0, "id", [f"s{row}" for row in range(len(table))])
            write_table(folder / f"view{number:02}.csv", table.dropna())
        return labels

    return write


def one_table(n_samples: int, n_features: int) -> Workload:
    def write(folder: Path, scale: float) -> np.ndarray:
        labels = tables(n_samples, 2, n_features, removed=0)(folder, scale)
        (folder / "view01.csv").unlink()
        return labels

    return write


WORKLOADS = {
    "table": ("5,000 rows by 20 columns", one_table(5000, 20)),
    "cells": ("20,000 cells by 20,000 genes, and proteins", cells(20_000, 20_000)),
    "views": ("20 views of 2,000 samples", tables(2000, 20, 30, removed=0.3)),
    "wide": ("200 samples by 200,000 features", tables(200, 2, 100_000, removed=0.1)),
    "fewer_cells": ("5,000 cells by 10,000 genes, and proteins", cells(5000, 10_000)),
    "fewer_views": ("16 views of 5,000 samples", tables(5000, 16, 30, removed=0.3)),
}
# The peak memory of a child starts at its parent's, so a small process starts the command.
_MEASURE = """
import json, resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([used.ru_utime + used.ru_stime, used.ru_maxrss]))
"""


def run(source: Path, inputs: list[Path], labels: np.ndarray, out: Path) -> dict[str, object]:
    """`nearkin views` with its defaults, from the code in `source`."""
    command = [sys.executable, "-m", "nearkin", "views", *inputs, "-o", out, "--quiet"]
    paths = os.pathsep.join(filter(None, [str(source), os.environ.get("PYTHONPATH")]))
    start, environment = perf_counter(), os.environ | {"PYTHONPATH": paths}
    printed = subprocess.check_output([sys.executable, "-c", _MEASURE, *command], env=environment)
    seconds, (cpu_seconds, peak) = perf_counter() - start, json.loads(printed)
    found = pd.read_csv(out / "clusters.csv")
    steps = json.loads((out / "run.json").read_text())["seconds"]
    measured = {
        "seconds": round(seconds, 1),
        "CPU seconds": round(cpu_seconds, 1),
        "times its fit": round(seconds / steps["fitting"], 1),
        "peak MB": round(peak / (1e6 if sys.platform == "darwin" else 1e3)),
        "model MB": round((out / "model.nearkin").stat().st_size / 1e6, 1),
        "ARI": round(score(labels[found["id"].str[1:].astype(int)], found["cluster"])["ari"], 3),
        "steps, s": ", ".join(f"{step.split()[-1]} {time:.1f}" for step, time in steps.items()),
    }
    shutil.rmtree(out)
    return measured


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.command", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="workloads to run")
    add("--against", default=RELEASE, help="the commit to compare with")
    add("--scale", type=float, default=1, help="a share of the full sizes")
    add("--output", type=Path, default=ROOT / "benchmarks/results", help="the pages' folder")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        archive = Path(scratch, "release.tar")
        subprocess.run(
            ["git", "archive", "-o", archive, options.against, "src"], cwd=ROOT, check=True
        )
        shutil.unpack_archive(archive, scratch)
        sources = {options.against: Path(scratch, "src"), "this code": ROOT / "src"}
        for name in options.only:
            title, write = WORKLOADS[name]
            (folder := Path(scratch, name)).mkdir()
            labels, inputs = write(folder, options.scale), sorted(folder.iterdir())
            rows = {
                code: run(path, inputs, labels, folder / "out") for code, path in sources.items()
            }
            then, now = rows.values()
            ratios = {key: then[key] / now[key] for key in ("seconds", "CPU seconds", "peak MB")}
            command = ["python", "-m", "benchmarks.command", "--only", name]
            command += [] if options.scale == 1 else ["--scale", str(options.scale)]
            blocks = [
                f"# The whole command: {title}",
                pd.DataFrame(rows).T.rename_axis("code").reset_index(),
                f"The input is {sum(path.stat().st_size for path in inputs) / 1e6:.1f} MB. "
                f"{options.against} takes {ratios['seconds']:.1f} times the time, "
                f"{ratios['CPU seconds']:.1f} times the CPU time and {ratios['peak MB']:.1f} times "
                "the memory.",
                f"Command: `{shlex.join(command)}`. Machine: {describe_machine()}.",
            ]
            print(write_page(options.output / f"command_{name}.md", blocks), flush=True)


if __name__ == "__main__":
    main()
