"""The command on Zarr stores that are larger than its memory, beside a fit of the same in memory.

python -m benchmarks.blocks [--samples N]
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import zarr

from benchmarks.command import _MEASURE
from benchmarks.harness.cases import ROOT
from benchmarks.harness.pages import describe_machine, write_page
from nearkin.evaluation import score

N_CLUSTERS, N_COLUMNS, CHUNK_ROWS = 12, 500, 10_000
_IN_MEMORY = """
import sys, nearkin, numpy, zarr
labels_file, k, *stores = sys.argv[1:]
views = [zarr.open(store)[:] for store in stores]
numpy.save(labels_file, nearkin.MultiViewClustering(int(k), random_state=0).fit(views).labels_)
"""


def write_stores(stores: list[Path], n_samples: int) -> np.ndarray:
    """Overlapping clusters of unequal size. Each view lacks a different tenth of the samples."""
    rng = np.random.default_rng(0)
    sizes = np.linspace(1, 4, N_CLUSTERS)
    labels = rng.choice(N_CLUSTERS, n_samples, p=sizes / sizes.sum())
    for number, store in enumerate(stores):
        centers = rng.normal(0, 0.11, (N_CLUSTERS, N_COLUMNS)).astype(np.float32)
        shape, chunks = (n_samples, N_COLUMNS), (CHUNK_ROWS, N_COLUMNS)
        array = zarr.create_array(store, shape=shape, chunks=chunks, dtype="f4", compressors=None)
        for start in range(0, n_samples, CHUNK_ROWS):
            block = centers[labels[start : start + CHUNK_ROWS]]
            block += rng.standard_normal(block.shape, np.float32)
            block[number::10] = np.nan
            array[start : start + CHUNK_ROWS] = block
    return labels


def measured(*arguments: object) -> dict[str, float]:
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    seconds, cpu_seconds, peak = json.loads(subprocess.check_output(command))
    return {
        "seconds": round(seconds),
        "CPU seconds": round(cpu_seconds),
        "peak GB": round(peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.blocks", description=__doc__)
    add = parser.add_argument
    add("--samples", type=int, default=1_000_000, help="the rows of each of the two views")
    add("--output", type=Path, default=ROOT / "benchmarks/results", help="the pages' folder")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        stores, out = [Path(scratch, f"{name}.zarr") for name in "ab"], Path(scratch, "out")
        truth = write_stores(stores, options.samples)
        blocks = measured("-m", "nearkin", "views", *stores, "-k", N_CLUSTERS, "-o", out, "--quiet")
        blocks["ACC"] = score(truth, pd.read_csv(out / "clusters.csv")["cluster"])["acc"]
        steps = json.loads((out / "run.json").read_text())["seconds"]
        whole = measured("-c", _IN_MEMORY, out / "labels.npy", N_CLUSTERS, *stores)
        whole["ACC"] = score(truth, np.load(out / "labels.npy"))["acc"]
    table = pd.DataFrame(
        {"the whole command, in blocks": blocks, "the fit alone, in memory": whole}
    ).T
    table["ACC"] = (100 * table["ACC"]).round(1)
    page = [
        f"# {8 * options.samples * N_COLUMNS / 1e9:g} GB of views, in blocks and in memory",
        f"Two Zarr stores of {options.samples:,} by {N_COLUMNS} float32 values hold {N_CLUSTERS} "
        "planted clusters, whose number is given. Peak memory is the whole process's.",
        table.rename_axis("run").reset_index(),
        f"The command's steps, in seconds: {', '.join(f'{s} {t:.0f}' for s, t in steps.items())}.",
        f"Command: `python -m benchmarks.blocks --samples {options.samples}`. "
        f"Machine: {describe_machine()}.",
    ]
    print(write_page(options.output / "blocks_memory.md", page))


if __name__ == "__main__":
    main()
