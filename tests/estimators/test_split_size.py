"""A split adds little to a model, and keeps the answers of the fit that found its parts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import nearkin


@pytest.fixture(scope="module")
def nested():
    """Two distant groups, each of three parts that overlap."""
    rng = np.random.default_rng(0)
    groups, parts = rng.integers(2, size=20_000), rng.integers(3, size=20_000)
    centers = rng.normal(0, 3, (2, 1, 30)) + rng.normal(0, 0.6, (2, 3, 30))
    table = centers[groups, parts] + rng.normal(size=(20_000, 30))
    model = nearkin.MultiViewClustering(2, random_state=0).fit(table)
    return table, parts, model, model.split(0, table, n_clusters=3)


def test_the_saved_model_grows_by_less_than_a_fifth_and_comes_back_whole(nested, tmp_path):
    table, parts, model, edited = nested
    members = model.labels_ == 0
    assert adjusted_rand_score(parts[members], edited.labels_[members]) > 0.8
    model.save(tmp_path / "whole")
    edited.save(tmp_path / "split")
    assert (tmp_path / "split").stat().st_size < 1.2 * (tmp_path / "whole").stat().st_size
    loaded = nearkin.load(tmp_path / "split")
    assert_array_equal(loaded.embedding_, model.embedding_)
    assert_array_equal(loaded.cut(8).labels_, edited.cut(8).labels_)
    assert_array_equal(loaded.predict(table[:2000]), edited.labels_[:2000])


def test_the_parts_have_the_probabilities_that_their_own_fit_gave(nested):
    _, _, model, edited = nested
    members = (model.labels_ == 0) & (model.confidence_ > 0.9999)
    logits = edited.result_.model.steps[-1].branches[1][-1]
    own = np.exp(edited.result_.positions[members, -3:] / logits.gain).max(axis=1)
    assert own.min() < 0.7
    assert_allclose(edited.confidence_[members], own, atol=1e-3)
