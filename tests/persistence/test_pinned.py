"""A saved model answers as it did when it was saved."""

from pathlib import Path

import pytest

from tests.persistence.pinned import cases, check_pinned

CASES = cases()
PINS = sorted(Path(__file__).parent.glob("format_*/*.nearkin"))


@pytest.mark.parametrize("path", PINS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_answers_as_it_did(path):
    check_pinned(path, CASES[path.stem])
