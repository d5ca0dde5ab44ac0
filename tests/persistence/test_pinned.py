"""A saved model answers as it did when it was saved."""

from pathlib import Path

import numpy as np
import pytest

import nearkin
from tests.persistence.pinned import cases, outputs

CASES = cases()


@pytest.mark.parametrize("name", CASES)
def test_a_format_1_model_answers_as_it_did(name):
    folder = Path(__file__).parent / "format_1"
    found = outputs(nearkin.load(folder / f"{name}.nearkin"), CASES[name])
    with np.load(folder / f"{name}.npz") as pinned:
        assert set(found) == set(pinned)
        for output, values in found.items():
            np.testing.assert_allclose(values, pinned[output], 1e-3, 1e-3, err_msg=output)
