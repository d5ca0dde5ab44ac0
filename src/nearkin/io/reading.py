"""Files as a study: the one door to every reader."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Study


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about the files. Messages call each field by the flag beside it."""

    metadata: Path | None = None  # --metadata FILE
    label_column: str | None = None  # --label-column NAME
    batch: str | None = None  # --batch COLUMN
    ignore_columns: tuple[str, ...] = ()  # --ignore-column NAME, repeated
    category_columns: tuple[str, ...] = ()  # --category-column NAME, repeated
    id_column: str | None = None  # --id-column NAME|none
    transpose: bool | None = None  # --transpose/--no-transpose
    header: bool | None = None  # --header/--no-header
    decimal: str | None = None  # --decimal .|,
    encoding: str = "utf-8"  # --encoding NAME
    sheet: str | None = None  # --sheet NAME, of a workbook
    variables: tuple[str, ...] = ()  # --variable NAME, repeated: of a .mat, .npz or .h5mu
    layer: str | None = None  # --layer NAME
    obsm: str | None = None  # --obsm NAME
    source: str | None = None  # --source COLUMN
    target: str | None = None  # --target COLUMN
    weight: str | None = None  # --weight COLUMN|none
    raw_ids: bool = False  # --raw-ids


def read_views(paths: Sequence[Path], options: ReadOptions) -> Study:
    """Views, named after their files, joined by id or by position."""
    raise NotImplementedError


def read_graph(path: Path, feature_paths: Sequence[Path], options: ReadOptions) -> Study:
    """A graph, with the features in its own file and in the others."""
    raise NotImplementedError


def read_new(
    paths: Sequence[Path], edges: Path | None, fitted_ids: Sequence[object], options: ReadOptions
) -> tuple[Study, csr_array | None]:
    """Samples to predict, and their links (new by fitted nodes), if there are edges.

    The edges among the new nodes are the data set's adjacency.
    """
    raise NotImplementedError


def read_labels(path: Path, column: str | None, options: ReadOptions) -> pd.Series:
    """A class per sample, as text with NA if unknown, indexed by id (a RangeIndex without ids).

    Without `column`: the only column, or the one called "cluster" or named like a label.
    """
    raise NotImplementedError
