"""scikit-learn's own checks of an estimator."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from nearkin import ACTIVE, CCGC, GraphClustering, MultiViewClustering, SpatialClustering
from nearkin.ingest.convert import as_dataset

pytest.importorskip("torch")


class OwnGraph:
    """The checks pass only X, so this makes neighbours of the rows whose sums are next in order."""

    def neighbors(self, X):
        order = np.argsort(_sums(X))
        edges = (np.ones(len(order) - 1), (order[:-1], order[1:]))
        return {"adjacency": sparse.csr_array(edges, shape=(len(order), len(order)))}

    def fit(self, X, y=None):
        return super().fit(X, **self.neighbors(X))

    def transform(self, X, **_):
        return super().transform(X, **self.neighbors(X))

    def predict(self, X, **_):
        return super().predict(X, **self.neighbors(X))

    def predict_proba(self, X, **_):
        return super().predict_proba(X, **self.neighbors(X))


def _sums(X):
    values = as_dataset(X).views[0].values
    return values.sum(axis=1) if sparse.issparse(values) else np.nansum(values, axis=1)


class ChainedGraphClustering(OwnGraph, GraphClustering):
    pass


class ChainedCCGC(OwnGraph, CCGC):
    pass


class ChainedSpatialClustering(OwnGraph, SpatialClustering):
    def neighbors(self, X):
        ranks = np.argsort(np.argsort(_sums(X)))
        return {"coordinates": np.c_[ranks, ranks % 2]}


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
        ChainedSpatialClustering(2),
        ACTIVE(2, stage_one_epochs=1, stage_two_epochs=1, fine_tune_epochs=0),
        ChainedCCGC(2, warmup_epochs=1, guided_epochs=1, n_restarts=1),
    ],
    expected_failed_checks=expected_failures,
)
def test_check(estimator, check):
    check(estimator)


def test_a_pipeline_routes_the_other_data(data):
    X = data.complete[0]
    with config_context(enable_metadata_routing=True):
        model = GraphClustering(3, random_state=0).set_fit_request(adjacency=True)
        pipeline = make_pipeline(StandardScaler(), model.set_predict_request(adjacency=True))
        pipeline.fit(X, adjacency=data.adjacency)
        np.testing.assert_array_equal(pipeline.predict(X, adjacency=data.adjacency), model.labels_)


def test_works_in_a_pipeline(data):
    X = data.complete[0]
    pipeline = make_pipeline(StandardScaler(), MultiViewClustering(3, random_state=0))
    np.testing.assert_array_equal(pipeline.fit_predict(X), data.truth)
    np.testing.assert_array_equal(pipeline.predict(X), data.truth)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_output_check(check):
    check("MultiViewClustering", MultiViewClustering(2, random_state=0))


def test_a_pipeline_can_give_frames(data):
    X = pd.DataFrame(data.complete[0], [f"s{row}" for row in range(120)]).add_prefix("gene")
    pipeline = make_pipeline(StandardScaler(), MultiViewClustering(3, random_state=0))
    embedding = pipeline.set_output(transform="pandas").fit_transform(X)
    assert embedding.index.equals(X.index)
    assert embedding.columns[0] == "multiviewclustering0"
    np.testing.assert_array_equal(pipeline.predict(X), data.truth)


def test_a_frame_of_joined_views_has_their_ids(data):
    first, second = (pd.DataFrame(view).rename("s{}".format) for view in data.complete)
    model = MultiViewClustering(3).set_output(transform="pandas").fit([first[20:], second[:100]])
    assert model.transform([first[:2], second[1:3]]).index.tolist() == ["s0", "s1", "s2"]


def test_features_are_counted_and_named_as_they_were_given(data):
    X = pd.DataFrame(data.complete[0][:, :2], columns=["a", "b"])
    X.insert(1, "tissue", np.array(["lung", "skin", "gut"])[data.truth])
    model = MultiViewClustering(3).fit(X)
    assert (model.n_features_in_, list(model.feature_names_in_)) == (3, ["a", "tissue", "b"])
    assert not hasattr(model.fit(data.complete[0]), "feature_names_in_")


def test_no_random_state_follows_the_global_generator(data):
    def seed_after(global_seed):
        np.random.seed(global_seed)  # noqa: NPY002
        return MultiViewClustering(3).fit(data.complete[0][:30]).choices_["seed"]

    assert seed_after(1) == seed_after(1) != seed_after(2)
