"""The schema lists all that a model holds, and a model needs nothing else from the code."""

import sys
from dataclasses import is_dataclass, replace
from numbers import Real
from pathlib import Path

import numpy as np
import pytest

import nearkin
from nearkin.model.novelty import Novelty
from nearkin.numerics import neighbors
from nearkin.persistence import schema, upgrades
from tests.persistence.pinned import cases, check_pinned

FOLDER = Path(__file__).parent
CASES = cases()
PINS = sorted(FOLDER.glob("format_*/*.nearkin"))
# Constants that are part of the format. To change one, first make it a field.
FIXED = (
    # The codes that a file stores, and the documented length of `levels_`.
    *("ASSIGNED", "NO_VALUES", "ISOLATED", "UNTIED", "UNLIKE", "MOST_LEVELS"),
    *("TINY", "ROUNDING"),
    # Placing and assigning.
    *("PATTERN_RIDGE", "HALF_TRUST_DEGREE", "PULL_OFFSET", "LEAST_MASS"),
    *("LEAST_LOGIT", "LEAST_ANCHOR_SHARE", "LONE_COMPONENT", "LONE_DIVISOR"),
    *("GUESS_POWER", "LEAST_OBSERVED"),
    # Imputing, which learns when it is asked to.
    *("HIGHEST_LEVEL", "CELL_FOLDS", "GRAPH_SHARPNESS", "WEAKEST_DECODED", "SAME_ROW"),
    *("BLEND_RIDGE", "ROWS_A_NEAREST", "SINGLE_SPAN", "SINGLE_SIZE"),
    *("LEAST_FREEDOM", "ROWS_A_FACTOR", "LEAST_CELL_NOISE"),
    *("ALS_RANK", "ALS_ROUNDS", "ALS_CELLS_A_FACTOR", "ALS_LEAST_NOISE"),
)


@pytest.mark.parametrize("name", ["categorical", "graph", "tissue"])
def test_a_loaded_model_has_every_attribute(name, tmp_path):
    case = CASES[name]
    model = getattr(nearkin, case.estimator)(random_state=0).fit(**case.fitted_on)
    model.save(tmp_path / "model.nearkin")
    assert vars(nearkin.load(tmp_path / "model.nearkin")).keys() == vars(model).keys()


def test_a_class_that_the_schema_lacks_is_not_dropped_in_silence(tmp_path, monkeypatch):
    model = nearkin.load(FOLDER / "format_2" / "dense.nearkin")
    monkeypatch.delitem(schema.CLASSES, "clusters")
    with pytest.raises(TypeError, match="does not list Clusters"):
        model.save(tmp_path / "model.nearkin")


def changed(value, factor):
    if isinstance(value, tuple):
        return tuple(changed(item, factor) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{name: changed(item, factor) for name, item in vars(value).items()})
    if isinstance(value, bool) or not isinstance(value, Real):
        return value
    return max(1, round(value * factor)) if isinstance(value, int) else value * factor


def change_the_constants(monkeypatch, factor):
    """Every number that a module of the methods names, and every default of their fields."""
    for tag in schema.CLASSES:
        schema.class_of(tag)
    layers = (
        "nearkin.numerics.",
        "nearkin.preprocessing.",
        "nearkin.model.",
        "nearkin.methods.",
        "nearkin.estimators.",
        "nearkin.persistence.retired",
    )
    for module in [module for name, module in sys.modules.items() if name.startswith(layers)]:
        for name, value in list(vars(module).items()):
            if name.isupper() and name not in FIXED:
                monkeypatch.setattr(module, name, changed(value, factor))
            elif is_dataclass(value) and getattr(value, "__module__", "") == module.__name__:
                defaults = changed(value.__init__.__defaults__, factor)
                monkeypatch.setattr(value.__init__, "__defaults__", defaults)


def without_novelty(model, reference, counted):
    return Novelty.fit(model.projections, reference.dataset(), counted & False)


@pytest.mark.parametrize("factor", [0.001, 3])
@pytest.mark.slow
def test_no_constant_of_the_code_moves_a_saved_model(factor, monkeypatch):
    # Formats 1 and 2 store no novelty. It is learned on loading, and moves none of their answers.
    monkeypatch.setattr(upgrades, "_tolerant_novelty", without_novelty)
    change_the_constants(monkeypatch, factor)
    assert neighbors.PROBED_LISTS != 8
    for path in PINS:
        check_pinned(path, CASES[path.stem])


def test_a_pin_notices_a_change_in_the_model():
    path, case = FOLDER / "format_1" / "inexact_index.nearkin", CASES["inexact_index"]
    model = nearkin.load(path)
    object.__setattr__(model.result_.model.steps[1].index, "probes", 24)
    with pytest.raises(AssertionError, match="predict"):
        check_pinned(path, case, model)


def test_a_saved_model_never_trains_its_index_again(tmp_path, monkeypatch):
    model, X = nearkin.load(FOLDER / "format_1" / "inexact_index.nearkin"), np.eye(9)
    model.save(tmp_path / "model.nearkin")
    monkeypatch.delattr(neighbors.NeighborIndex, "fit")
    loaded = nearkin.load(tmp_path / "model.nearkin")
    np.testing.assert_array_equal(loaded.transform(X), model.transform(X))
