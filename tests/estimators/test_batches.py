"""Batches of different make-up, on simulated cells whose types are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari

import nearkin
from nearkin import MultiViewClustering
from nearkin.analysis.artefacts import batch_effects
from nearkin.ingest.convert import as_dataset

pytestmark = pytest.mark.sweep

CANNOT_TELL = "cannot be told apart"
# A row per batch: the cells of each type.
DESIGNS = {
    "two batches of one type and one of both": [[60, 60], [90, 0], [0, 90]],
    "five protocols": [[40] * 4, [10, 70, 40, 0], [50, 0, 0, 0], [0, 0, 50, 0], [0, 20, 0, 70]],
    "a type of its own in each": [[40, 40, 40, 0], [40, 40, 0, 80]],
    "linked only by the last": [[50, 50, 0, 0], [0, 0, 50, 50], [0, 40, 40, 0]],
}


def simulate(design, seed=0, width=50, apart=1.0, shift=0.5, by_type=0.0, counts=False):
    """Values, types and batches. `by_type` is the part of a batch's effect that differs by type."""
    rng, design = np.random.default_rng(seed), np.array(design)
    batch, kind = np.divmod(np.repeat(np.arange(design.size), design.ravel()), design.shape[1])
    values = apart * rng.normal(size=(design.shape[1], width))[kind]
    values += shift * rng.normal(size=(len(design), width))[batch]
    values += by_type * rng.normal(size=(*design.shape, width))[batch, kind]
    if not counts:
        return values + rng.normal(size=values.shape), kind, batch
    depths = rng.uniform(0.5, 2, len(design))[batch] * rng.lognormal(0, 0.3, len(batch))
    return sparse.csr_array(rng.poisson(depths[:, None] * np.exp(values - 1))), kind, batch


def fit(X, kind, batch=None):
    return MultiViewClustering(len(set(kind)), random_state=0).fit(X, batch=batch)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    "kind_of_data",
    [{}, {"seed": 1, "width": 200, "apart": 0.7, "by_type": 0.2, "counts": True}],
    ids=["measurements", "counts"],
)
def test_types_are_joined_across_batches_and_no_others(design, kind_of_data):
    X, kind, batch = simulate(DESIGNS[design], **kind_of_data)
    model = fit(X, kind, batch)
    assert ari(kind, model.labels_) > 0.9
    assert_array_equal(model.predict(X, batch=batch), model.labels_)


def test_an_effect_that_differs_by_type_is_corrected_within_each():
    X, kind, batch = simulate([[80] * 3] * 2, by_type=0.4)
    model, dataset = fit(X, kind, batch), as_dataset(X, batch=batch)
    [effect] = batch_effects(model, dataset).values()
    model.result_.model.projections[0].drifts.by_batch.clear()
    [shifted] = batch_effects(model, dataset).values()
    assert effect.mixing_before + 0.1 < shifted.mixing < effect.mixing - 0.1
    assert effect.structure_kept > 0.8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shift", [0, 2, 50])
def test_a_plain_shift_of_any_size_costs_nothing(shift):
    X, kind, batch = simulate([[40] * 3] * 2, shift=shift)
    assert ari(kind, fit(X, kind, batch).labels_) == 1


@pytest.mark.filterwarnings(f"ignore:.*{CANNOT_TELL}")
@pytest.mark.parametrize("n_batches", [2, 5])
def test_a_bulk_cohort_does_as_well_as_with_centred_batches(n_batches):
    scores = []
    for seed in range(12):  # Two samples of 100 are 0.06 of a draw's score.
        design = np.random.default_rng(seed).multinomial(100 // n_batches, [1 / 3] * 3, n_batches)
        X, kind, batch = simulate(design, seed, width=500, apart=0.3)
        centered = X - np.array([X[batch == b].mean(axis=0) for b in range(n_batches)])[batch]
        scores.append([ari(kind, fit(*a).labels_) for a in ((X, kind, batch), (centered, kind))])
    ours, centering = np.mean(scores, axis=0)
    assert ours > max(centering - 0.03, 0.8)


@pytest.mark.parametrize("new_batch", [[30, 30, 30], [0, 60, 0], [0, 1, 0]])
def test_a_new_batch_is_predicted_whatever_it_holds(new_batch, tmp_path):
    X, kind, batch = simulate([[50, 50, 50], [20, 60, 70], new_batch])
    old = batch < 2
    model = fit(X[old], kind[old], batch[old])
    found = model.predict(X[~old], batch=batch[~old])
    assert ari(kind, np.append(model.labels_, found)) > 0.98
    assert (found == model.labels_[np.argmax(kind[old] == kind[~old, None], axis=1)]).mean() > 0.95
    model.save(tmp_path / "model")
    again = nearkin.load(tmp_path / "model").transform(X, batch=batch)
    assert_allclose(again[~old], model.transform(X[~old], batch=batch[~old]), atol=1e-4)
    assert_allclose(again[7:8], model.transform(X[7:8], batch=batch[7:8]), atol=1e-4)


def test_a_batch_of_a_type_that_no_other_has_stays_apart_with_a_warning():
    X, kind, batch = simulate([[50, 50, 50, 0], [30, 70, 50, 0], [0, 0, 0, 80]])
    with pytest.warns(UserWarning, match=f"{CANNOT_TELL} for batch '2'.*stays apart"):
        assert ari(kind, fit(X, kind, batch).labels_) > 0.95
    model = fit(X[batch < 2], kind[batch < 2], batch[batch < 2])
    with pytest.warns(UserWarning, match=f"{CANNOT_TELL} for batch '2'"):
        model.predict(X, batch=batch)


def test_a_warning_when_each_batch_is_one_type():
    X, kind, batch = simulate(80 * np.eye(3, dtype=int))
    with pytest.warns(UserWarning, match=CANNOT_TELL):
        fit(X, kind, batch)


@pytest.mark.parametrize("batches", ["one sample alone", "all alone", "all together"])
def test_batches_that_say_little_do_no_harm(batches):
    X, kind, batch = simulate([[30, 30, 30]])
    rows = np.arange(90)
    batch = {"one sample alone": rows == 5, "all alone": rows, "all together": batch}[batches]
    assert ari(kind, fit(X, kind, batch).labels_) == 1
