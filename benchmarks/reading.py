"""The time to read a wide and a long CSV file, over that of `pandas.read_csv` in the same run.

python -m benchmarks.reading
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness.pages import describe_machine
from nearkin.evaluation.tables import to_markdown
from nearkin.io.options import ReadOptions
from nearkin.io.reading import read_views

SHAPES = ((500, 20_000), (1_000_000, 50))
REPEATS = 3


def write_table(path: Path, n_rows: int, n_columns: int) -> None:
    """Text ids, and normal numbers with six decimals."""
    values = np.random.default_rng(0).standard_normal((n_columns, n_rows)).round(6)
    columns = {f"f{position}": column for position, column in enumerate(values)}
    table = pa.table({"id": [f"s{row}" for row in range(n_rows)], **columns})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def seconds(read: Callable[[], object]) -> tuple[float, float]:
    """On the clock, and on all the cores together."""
    start, start_cpu = perf_counter(), process_time()
    read()
    return perf_counter() - start, process_time() - start_cpu


def compare(path: Path, n_rows: int, n_columns: int) -> dict[str, str]:
    write_table(path, n_rows, n_columns)
    readers = (lambda: pd.read_csv(path), lambda: read_views([path], ReadOptions()))
    # Taking turns, and the best of each, keeps imports and other load out of the ratio.
    theirs, ours = np.min([[seconds(read) for read in readers] for _ in range(REPEATS)], axis=0)
    ratio, cpu_ratio = ours / theirs
    return {
        "table": f"{n_rows:,} by {n_columns:,}",
        "pandas, s": f"{theirs[0]:.2f}",
        "nearkin, s": f"{ours[0]:.2f}",
        "ratio": f"{ratio:.2f}",
        "ratio of CPU time": f"{cpu_ratio:.2f}",
    }


def main() -> None:
    with TemporaryDirectory() as folder:
        rows = [compare(Path(folder, "table.csv"), *shape) for shape in SHAPES]
    print(to_markdown(pd.DataFrame(rows)))
    print(f"\n{describe_machine()}, pandas {pd.__version__}, pyarrow {pa.__version__}")


if __name__ == "__main__":
    main()
