"""Which filled views a run writes, and writing them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from nearkin.cli.job import Job
from nearkin.cli.options import Fitting
from nearkin.data.dataset import Array, Dataset, Study
from nearkin.data.errors import InputError, import_extra
from nearkin.estimators.imputing import Imputer, can_be_filled
from nearkin.ingest.columns.filling import Blocks
from nearkin.output import imputed

MAX_IMPUTED_CELLS = 500_000_000
_EXTRAS = {"h5ad": "anndata", "h5mu": "mudata"}


def check_format(fitting: Fitting) -> None:
    if fitting.no_impute and fitting.file_format:
        raise InputError(
            "--format is that of the imputed views, which --no-impute skips. Give one."
        )
    if fitting.file_format in _EXTRAS:
        import_extra(_EXTRAS[fitting.file_format], f"--format {fitting.file_format}")


def plan_files(job: Job, fitting: Fitting, dataset: Dataset) -> dict[str, Path]:
    """The file of each view that is to be written, from the facts in the job's record."""
    facts = job.record["data"]
    kind = fitting.file_format
    views = {v.name: facts["views"][v.name] for v in dataset.views if can_be_filled(v, dataset)}
    if kind in _EXTRAS and not views:
        raise InputError(f"--format {kind} writes the views, and there is none of numbers.")
    # A scverse file holds the clusters too, and so is worth having for a view without gaps.
    names = [
        n for n, view in views.items() if kind in _EXTRAS or view["absent"] or view["empty_cells"]
    ]
    n_cells = facts["n_samples"] * sum(views[name]["columns"] for name in names)
    if fitting.no_impute:
        return {}
    if kind is None and n_cells > MAX_IMPUTED_CELLS:
        job.terminal.warn(
            f"No imputed tables are written: they would hold {n_cells:,} cells, and the limit is "
            f"{MAX_IMPUTED_CELLS:,}. Name a --format to have them all the same."
        )
        return {}
    files = {
        name: Path("imputed.h5mu" if kind == "h5mu" else f"imputed/{stem}.{kind or 'csv'}")
        for name, stem in imputed.file_stems(names).items()
    }
    masks = [] if kind in _EXTRAS else map(imputed.mask_path, files.values())
    job.check_outputs(path.as_posix() for path in (*files.values(), *masks))
    return files


def write_files(job: Job, model: Any, study: Study, paths: dict[str, Path]) -> None:
    dataset = study.dataset
    ids = study.dataset.ids
    imputer = Imputer.of(model, dataset)
    chosen = {index: view for index, view in enumerate(dataset.views) if view.name in paths}
    suffix = next(iter(paths.values())).suffix
    with job.terminal.step("imputing") as update:
        update(total=len(dataset) * sum(view.values.shape[1] for view in chosen.values()))
        views = {v.name: (v, _counted(imputer.blocks(i), update)) for i, v in chosen.items()}
        if suffix == ".h5mu":
            from nearkin.output.annotated import write_h5mu

            modalities = {stem: views[name] for name, stem in imputed.file_stems(views).items()}
            write_h5mu(next(iter(paths.values())), *_annotations(model, dataset), modalities)
            return
        for name, (view, blocks) in views.items():
            if suffix == ".h5ad":
                from nearkin.output.annotated import write_h5ad

                write_h5ad(paths[name], *_annotations(model, dataset), view, blocks)
                continue
            if name in study.tables and dataset.reading is not None:
                table = study.tables[name], dataset.reading.tables[name]
                parts = imputed.table_parts(ids, view, blocks, *table)
            else:
                parts = imputed.matrix_parts(ids, view, blocks, are_tall=suffix == ".parquet")
            if suffix == ".parquet":
                imputed.write_parquet(paths[name], parts)
            else:
                imputed.write_csv(paths[name], parts, job.options.raw_ids)


def _counted(blocks: Blocks, update: Callable[..., None]) -> Iterator[tuple[slice, Array]]:
    for rows, block in blocks:
        yield rows, block
        update(advance=block.size)


def _annotations(model: Any, dataset: Dataset) -> tuple[pd.DataFrame, dict[str, Array]]:
    """`.obs` and `.obsm`, under the names and in the types that scanpy's plots expect."""
    clusters = pd.Categorical.from_codes(model.labels_, model.cluster_names_)
    columns = {"nearkin": clusters, "nearkin_confidence": model.confidence_}
    obsm = {"X_nearkin": model.embedding_}
    if dataset.coordinates is not None:
        obsm["spatial"] = dataset.coordinates
    if dataset.section is not None:
        columns["section"] = pd.Categorical(dataset.section)
    return pd.DataFrame(columns, pd.Index(map(str, dataset.ids), dtype=object)), obsm
