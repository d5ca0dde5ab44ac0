"""The time to write tables of numbers as CSV, beside pandas and Arrow in the same run.

python -m benchmarks.writing
"""

from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness.pages import time_csv_files
from nearkin.data.dataset import Array
from nearkin.output.results import append_numbers

Writer = Callable[[Path, pd.Index, list[str], Array], None]

PAGE = Path(__file__).parent / "results/writing.md"
# Each is about as large as a block of rows that nearkin imputes at once.
TABLES = (
    (125_000, 32, "embedding"),
    (200, 20_000, "imputed decimals"),
    (200, 20_000, "imputed counts"),
    (200, 20_000, "mask"),
)
REPEATS = 2
INTRODUCTION = f"""# Writing CSV files

CPU seconds, the best of {REPEATS}. Each writer gets text ids and a matrix, and writes the shortest
digits that read back exactly. A quarter of the rows of an imputed table are guesses."""


def by_pandas(path: Path, ids: pd.Index, names: list[str], values: Array) -> None:
    pd.DataFrame(as_numbers(values), ids, names).to_csv(path)


def by_arrow(path: Path, ids: pd.Index, names: list[str], values: Array) -> None:
    columns = [pa.array(ids), *np.asfortranarray(as_numbers(values)).T]
    pyarrow.csv.write_csv(pa.table(columns, names=["id", *names]), path)


def by_nearkin(path: Path, ids: pd.Index, names: list[str], values: Array) -> None:
    with path.open("wb") as file:
        append_numbers(file, ids, names, values, raw=False)


WRITERS: dict[str, Writer] = {"pandas": by_pandas, "Arrow": by_arrow, "nearkin": by_nearkin}


def as_numbers(values: Array) -> Array:
    """A mask is written as 0 and 1."""
    return values.view(np.uint8) if values.dtype == bool else values


def make_values(n_rows: int, n_columns: int, kind: str) -> Array:
    random = np.random.default_rng(0)
    guesses = random.standard_normal((n_rows, n_columns), np.float32)
    if kind == "embedding":
        return guesses
    is_guessed = np.broadcast_to(random.random((n_rows, 1)) < 0.25, guesses.shape)
    if kind == "mask":
        return is_guessed.copy()
    if kind == "imputed counts":
        return np.where(is_guessed, guesses, random.poisson(0.4, guesses.shape).astype(np.float32))
    return np.where(is_guessed, guesses, random.normal(size=guesses.shape).round(4))


def compare(path: Path, n_rows: int, n_columns: int, kind: str) -> dict[str, str]:
    ids = pd.Index([f"s{row}" for row in range(n_rows)], name="id")
    names = [f"f{column}" for column in range(n_columns)]
    values = make_values(n_rows, n_columns, kind)

    def seconds(write: Writer) -> float:
        start = process_time()
        write(path, ids, names, values)
        return process_time() - start

    runs = [{name: seconds(write) for name, write in WRITERS.items()} for _ in range(REPEATS)]
    best = pd.DataFrame(runs).min()
    return {
        "table": f"{n_rows:,} by {n_columns:,}, {kind}",
        **best.map("{:.2f}".format),
        "Arrow over nearkin": f"{best['Arrow'] / best['nearkin']:.1f}",
    }


if __name__ == "__main__":
    time_csv_files(PAGE, INTRODUCTION, compare, TABLES)
