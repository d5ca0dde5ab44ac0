"""The time to read CSV files of several shapes, beside pandas and Arrow in the same run.

python -m benchmarks.reading
"""

from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
import pyarrow.csv

from benchmarks.harness.pages import time_csv_files
from nearkin.ingest.read import read_views
from nearkin.ingest.read_options import ReadOptions
from nearkin.output.results import append_numbers

PAGE = Path(__file__).parent / "results/reading.md"
TABLES = (
    (200_000, 50, "decimals"),
    (5000, 10_000, "counts"),
    (200, 20_000, "decimals"),
    (30, 100_000, "decimals"),
)
REPEATS = 2
READERS: dict[str, Callable[[Path], object]] = {
    "pandas": lambda path: pd.read_csv(path, low_memory=False),
    "Arrow": lambda path: pyarrow.csv.read_csv(
        path, pyarrow.csv.ReadOptions(block_size=1 << 25)
    ).to_pandas(),
    "nearkin": lambda path: read_views([path], ReadOptions()),
}
INTRODUCTION = f"""# Reading CSV files

CPU seconds, the best of {REPEATS}. pandas and Arrow end with a DataFrame, whose types they find
themselves. nearkin goes on to find the ids and to make a checked view."""


def write_table(path: Path, n_rows: int, n_columns: int, kind: str) -> None:
    """Text ids, and counts or normal numbers with six decimals."""
    random, shape = np.random.default_rng(0), (n_rows, n_columns)
    values = random.poisson(0.4, shape) if kind == "counts" else random.normal(size=shape).round(6)
    ids, names = [f"s{row}" for row in range(n_rows)], [f"f{n}" for n in range(n_columns)]
    with path.open("wb") as file:
        append_numbers(file, pd.Index(ids), names, values.astype(float), raw=True)


def seconds(read: Callable[[Path], object], path: Path) -> float:
    start = process_time()
    read(path)
    return process_time() - start


def compare(path: Path, n_rows: int, n_columns: int, kind: str) -> dict[str, str]:
    write_table(path, n_rows, n_columns, kind)
    # Taking turns, and the best of each, keeps imports and other load out of the ratio.
    runs = [{name: seconds(read, path) for name, read in READERS.items()} for _ in range(REPEATS)]
    best = pd.DataFrame(runs).min()
    return {
        "table": f"{n_rows:,} by {n_columns:,} {kind}",
        **best.map("{:.1f}".format),
        "nearkin over pandas": f"{best['nearkin'] / best['pandas']:.2f}",
    }


if __name__ == "__main__":
    time_csv_files(PAGE, INTRODUCTION, compare, TABLES)
