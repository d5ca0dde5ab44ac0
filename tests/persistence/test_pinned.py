"""A saved model answers as it did when it was saved."""

from pathlib import Path

import numpy as np
import pytest

import nearkin
from tests.persistence.pinned import cases, check_pinned

CASES = cases()
PINS = sorted(Path(__file__).parent.glob("format_*/*.nearkin"))


@pytest.mark.parametrize("path", PINS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_answers_as_it_did(path):
    check_pinned(path, CASES[path.stem])


@pytest.mark.parametrize("name", ["format_1/batches", "format_2/tissue", "format_3/empty_cells"])
def test_an_upgraded_model_answers_alike_when_it_is_saved_again(name, tmp_path):
    path = Path(__file__).parent / f"{name}.nearkin"
    nearkin.load(path).save(tmp_path / "model.nearkin")
    check_pinned(path, CASES[path.stem], nearkin.load(tmp_path / "model.nearkin"))


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_model_never_learns_to_impute_from_the_rows_that_it_is_given(version):
    model = nearkin.load(Path(__file__).parent / f"format_{version}/partial.nearkin")
    views = CASES["partial"].fitted_on["X"]
    among_many = model.impute([np.tile(view, (3, 1)) for view in views])
    for alone, filled in zip(model.impute(views), among_many, strict=True):
        np.testing.assert_allclose(filled[: len(alone)], alone, atol=1e-4)
