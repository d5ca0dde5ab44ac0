"""The imputed views: which of them a run writes, and their files, a block of rows at a time.

A CSV or Parquet file has the user's own form, and beside it the mask of what was filled.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from nearkin.analysis.profiles import column_names
from nearkin.data.dataset import Array, Dataset, Study, View, as_text
from nearkin.data.errors import InputError
from nearkin.ingest.names import unique_names
from nearkin.ingest.restore import Blocks, fill_table, gaps, gathered
from nearkin.model.imputation.imputer import Imputer, can_be_filled
from nearkin.output.results import append_frame, append_numbers, with_ids

# For some rows: their ids, their cells, and which of those were filled.
Parts: TypeAlias = Iterable[tuple[pd.Index, pd.DataFrame, Array]]

EXTRAS = {"h5ad": "anndata", "h5mu": "mudata"}  # The scverse formats, and what each needs.
MAX_IMPUTED_CELLS = 500_000_000
_DEVICE_NAMES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_STEM = 50
_GROUP_CELLS = 1 << 25


def plan_files(
    dataset: Dataset, sizes: dict[str, Any], file_format: str | None, warn: Callable[[str], None]
) -> dict[str, Path]:
    """The file of each view that is to be written. `sizes` has each view's size and gaps."""
    names = [view.name for view in dataset.views if can_be_filled(view, dataset)]
    # A scverse file holds the clusters too, and so is worth having for a view without gaps.
    if file_format not in EXTRAS:
        names = [name for name in names if sizes[name]["absent"] or sizes[name]["empty_cells"]]
    elif not names:
        raise InputError(f"--format {file_format} writes the views, and there is none of numbers.")
    n_cells = len(dataset) * sum(sizes[name]["columns"] for name in names)
    if file_format is None and n_cells > MAX_IMPUTED_CELLS:
        warn(
            f"No imputed tables are written: they would hold {n_cells:,} cells, and the limit is "
            f"{MAX_IMPUTED_CELLS:,}. Name a --format to have them all the same."
        )
        return {}
    suffix = file_format or "csv"
    return {
        name: Path("imputed.h5mu" if suffix == "h5mu" else f"imputed/{stem}.{suffix}")
        for name, stem in file_stems(names).items()
    }


def output_names(files: dict[str, Path]) -> list[str]:
    """The planned files and their masks, as run.json lists them."""
    masks = [mask_path(path) for path in files.values() if path.suffix[1:] not in EXTRAS]
    return [path.as_posix() for path in (*files.values(), *masks)]


def write_files(
    folder: Path,
    files: dict[str, Path],
    model: Any,
    study: Study,
    raw: bool,
    update: Callable[..., None],
) -> None:
    """Fill the planned views and write them. `update` is a progress bar's, and counts cells."""
    dataset = study.dataset
    result = model.result_
    imputer = Imputer(result.model, result.reference, result.predictor.aligned(dataset))
    chosen = {index: view for index, view in enumerate(dataset.views) if view.name in files}
    update(total=len(dataset) * sum(view.values.shape[1] for view in chosen.values()))
    annotated: dict[Path, Any] = {}
    for index, view in chosen.items():
        path = folder / files[view.name]
        path.parent.mkdir(exist_ok=True)
        blocks = _counted(imputer.blocks(index), update)
        if path.suffix == ".csv":
            write_csv(path, view_parts(study, view, blocks), raw)
        elif path.suffix == ".parquet":
            write_parquet(path, view_parts(study, view, blocks, are_tall=True))
        else:
            annotated.setdefault(path, {})[file_stems(files)[view.name]] = (view, blocks)
    for path, views in annotated.items():
        from nearkin.output.annotated import write_annotated

        write_annotated(path, model, dataset, views)


def file_stems(view_names: Iterable[str]) -> dict[str, str]:
    """A name for each view that, with its mask's, is safe and distinct on any file system."""
    stems = {}
    taken = set[str]()
    for name in view_names:
        stem = re.sub(r"[^\w.-]+", "_", name)[:_LONGEST_STEM].strip(".-") or "view"
        if _DEVICE_NAMES.match(stem):
            stem = f"_{stem}"
        while taken & (pair := {stem.casefold(), f"{stem.casefold()}.mask"}):
            stem += "_"
        taken |= pair
        stems[name] = stem
    return stems


def mask_path(path: Path) -> Path:
    return path.with_suffix(f".mask{path.suffix}")


def view_parts(study: Study, view: View, blocks: Blocks, are_tall: bool = False) -> Parts:
    """The filled view within the table that it was read from, or else as a matrix."""
    ids = study.dataset.ids
    reading = study.dataset.reading
    if view.name in study.tables and reading is not None:
        given = study.tables[view.name]
        filled = gathered(blocks, len(ids))
        table = reading.tables[view.name]
        frame, mask = fill_table(given, given.index.get_indexer(ids), view, filled, table)
        yield ids, frame, mask
    else:  # A matrix may be far larger than memory when dense, and so is never gathered.
        names = column_names(view)
        for rows, filled in _regrouped(blocks, len(names)) if are_tall else blocks:
            are_filled = gaps(view, rows) & ~np.isnan(filled)
            yield ids[rows], pd.DataFrame(filled, columns=names), are_filled


def write_csv(path: Path, parts: Parts, raw: bool) -> None:
    """The table, and beside it 1 for each filled cell."""
    with path.open("wb") as table, mask_path(path).open("wb") as mask:
        for ids, cells, are_filled in parts:
            names = list(cells.columns)
            if set(cells.dtypes) in ({np.dtype("f4")}, {np.dtype("f8")}):
                append_numbers(table, ids, names, cells.to_numpy(), raw)
            else:
                append_frame(table, with_ids(ids, cells), raw)
            append_numbers(mask, ids, names, are_filled, raw)


def write_parquet(path: Path, parts: Parts) -> None:
    """As `write_csv`, with types, and with text as it is. The first part settles the types."""
    from pyarrow.parquet import ParquetWriter

    writers = {}
    with ExitStack() as stack:
        for ids, cells, are_filled in parts:
            header = unique_names(["id", *cells.columns])
            contents = {
                path: (_typed(column) for _, column in cells.items()),
                mask_path(path): np.asfortranarray(are_filled).T,
            }
            for file, columns in contents.items():
                table = pa.table([ids.to_numpy(), *columns], names=header)
                if file not in writers:
                    writer = ParquetWriter(file, table.schema, write_statistics=False)
                    writers[file] = stack.enter_context(writer)
                writers[file].write_table(table)


def _typed(column: pd.Series) -> pa.Array:
    is_words = column.dtype == object and infer_dtype(column) != "decimal"
    return pa.array(as_text(column), pa.string()) if is_words else pa.array(column)


def _counted(blocks: Blocks, update: Callable[..., None]) -> Blocks:
    for rows, block in blocks:
        yield rows, block
        update(advance=block.size)


def _regrouped(blocks: Blocks, width: int) -> Blocks:
    """Each column of each row group has a fixed cost, so a wide table needs tall blocks."""
    for _, group in groupby(blocks, lambda own: own[0].start * width // _GROUP_CELLS):
        rows, values = zip(*group, strict=True)
        yield slice(rows[0].start, rows[-1].stop), np.vstack(values)
