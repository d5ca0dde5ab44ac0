"""A training session that keeps its progress in a file."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Dataset
from nearkin.data.errors import InputError
from nearkin.data.matrices import row_blocks
from nearkin.methods.training.session import Session
from nearkin.persistence.archive import read_archive, write_archive


def checkpointed_session(
    path: Path, resume: bool, dataset: Dataset, recipe: str, seed: int
) -> Session:
    """`recipe` spells out every setting. On resuming, the checkpoint's seed replaces `seed`."""
    fingerprint = _fingerprint(dataset, recipe)
    runs = {}
    if resume and path.exists():
        saved = read_archive(path, "checkpoint")
        if saved["fingerprint"] != fingerprint:
            raise InputError(
                f"{path} is the checkpoint of a run with other data or settings. Repeat that "
                "run exactly, or start afresh without resuming."
            )
        seed = saved["seed"]
        runs = saved["runs"]

    def write(runs: dict[int, Any]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_archive(path, "checkpoint", {"fingerprint": fingerprint, "seed": seed, "runs": runs})

    return Session(seed, write=write, runs=runs)


def _fingerprint(dataset: Dataset, recipe: str) -> str:
    digest = hashlib.sha256(recipe.encode() + dataset.presence().tobytes())
    for view in dataset.views:
        digest.update(b"" if view.batch is None else view.batch.tobytes())
    for matrix in (dataset.adjacency, *(view.values for view in dataset.views)):
        if isinstance(matrix, sparse.csr_array):
            for part in (matrix.data, matrix.indices, matrix.indptr):
                digest.update(np.ascontiguousarray(part).data)
        elif matrix is not None:
            for rows in row_blocks(matrix):
                digest.update(matrix[rows].tobytes())
    return digest.hexdigest()
