"""scikit-learn's own checks of an estimator."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from nearkin import ACTIVE, CCGC, GraphClustering, MultiViewClustering
from nearkin.data.convert import as_dataset

pytest.importorskip("torch")


class OwnGraph:
    """The checks pass only X, so this links the rows whose sums are next to each other."""

    def fit(self, X, y=None):
        return super().fit(X, adjacency=_chain(X))

    def transform(self, X, **_):
        return super().transform(X, adjacency=_chain(X))


def _chain(X):
    values = as_dataset(X).views[0].values
    sums = values.sum(axis=1) if sparse.issparse(values) else np.nansum(values, axis=1)
    order = np.argsort(sums)
    edges = (np.ones(len(order) - 1), (order[:-1], order[1:]))
    return sparse.csr_array(edges, shape=(len(order), len(order)))


class ChainedGraphClustering(OwnGraph, GraphClustering):
    pass


class ChainedCCGC(OwnGraph, CCGC):
    pass


def expected_failures(estimator):
    no_classifier = "The check reads classifier tags from anything that has predict_proba."
    failures = {
        "check_estimator_sparse_array": no_classifier,
        "check_estimator_sparse_matrix": no_classifier,
        "check_n_features_in_after_fitting": "The error names the view, not the estimator's class.",
    }
    if isinstance(estimator, ACTIVE):
        failures["check_methods_sample_order_invariance"] = "float32 rounding exceeds 1e-7."
    if isinstance(estimator, OwnGraph):
        failures["check_methods_subset_invariance"] = "A node's result depends on its neighbours."
        failures["check_methods_sample_order_invariance"] = (
            "Where only the edges count, the model places no graph but the fitted one."
        )
    return failures


@parametrize_with_checks(
    [
        MultiViewClustering(2),
        ChainedGraphClustering(2),
        ACTIVE(2, stage_one_epochs=1, stage_two_epochs=1, fine_tune_epochs=0),
        ChainedCCGC(2, warmup_epochs=1, guided_epochs=1, n_restarts=1),
    ],
    expected_failed_checks=expected_failures,
)
def test_check(estimator, check):
    check(estimator)


def test_works_in_a_pipeline(data):
    X = data.complete[0]
    pipeline = make_pipeline(StandardScaler(), MultiViewClustering(3, random_state=0))
    np.testing.assert_array_equal(pipeline.fit_predict(X), data.truth)
    np.testing.assert_array_equal(pipeline.predict(X), data.truth)
