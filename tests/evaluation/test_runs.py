import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator

from nearkin.data.errors import InputError
from nearkin.evaluation import evaluate, make_planted_graph, make_planted_views, summarize
from nearkin.evaluation.runs import format_summary

VIEWS, LABELS = make_planted_views(90, 3, paired=1, separation=3, random_state=0)
FEATURES, ADJACENCY, CLASSES = make_planted_graph(90, 3, inside=0.9, separation=1, random_state=0)


@pytest.fixture
def spy():
    """An estimator that keeps what each of its clones was given."""

    class Spy(BaseEstimator):
        fits = []  # noqa: RUF012

        def __init__(self, n_clusters=None, random_state=None):
            self.n_clusters, self.random_state = n_clusters, random_state

        def fit(self, views):
            self.fits.append((self, views))
            self.labels_ = np.zeros(len(views[0]))
            return self

    return Spy()


def test_every_method_meets_the_same_gaps_for_each_case_and_seed(spy):
    seen = []
    plan = {"paired": [0.2], "removed": [0.1], "seeds": [4, 5], "callback": seen.append}
    runs = evaluate(VIEWS, LABELS, methods={"a": spy, "b": spy}, **plan)
    assert runs.to_dict("records") == seen
    assert runs["case"].tolist() == ["0.2 paired"] * 4 + ["0.1 removed"] * 4
    assert runs["acc"].tolist() == [1 / 3] * 8
    given = [(model.n_clusters, model.random_state) for model, _ in spy.fits]
    assert given == [(3, seed) for seed in runs["seed"]]
    masks = np.array([~np.isnan(views[0][:, 0]) for _, views in spy.fits])
    assert masks.sum(axis=1).tolist() == [54] * 4 + [81] * 4
    assert (masks[::2] == masks[1::2]).all()
    assert (masks[0] != masks[2]).any()


@pytest.mark.parametrize("method", ["auto", "kmeans", "active"])
@pytest.mark.sweep
def test_named_methods_find_planted_views(method):
    if method == "active":
        pytest.importorskip("torch")
    runs = evaluate(VIEWS, LABELS, methods=[method], paired=[0.8], seeds=1)
    assert runs["acc"].item() > 0.9


@pytest.mark.parametrize("method", ["auto", "kmeans", "ccgc"])
def test_named_methods_find_a_planted_graph(method):
    if method == "ccgc":
        pytest.importorskip("torch")
    runs = evaluate(FEATURES, CLASSES, adjacency=ADJACENCY, methods=[method], seeds=1)
    assert runs[["case", "acc"]].to_numpy().tolist() == [["as given", 1]]


@pytest.mark.parametrize("width", [20, 300])
def test_the_baseline_takes_sparse_views_empty_columns_and_missing_cells(width):
    words = np.random.default_rng(0).random((90, width)) < 0.1
    words |= np.arange(width) % 3 == LABELS[:, None]
    holed = VIEWS[0].copy()
    holed[:, 0] = holed[::7, 1] = np.nan
    runs = evaluate([csr_array(words), holed], LABELS, methods=["kmeans"], seeds=1)
    assert runs["acc"].item() == 1


def test_labels_are_joined_by_id_and_may_be_incomplete():
    frame = pd.DataFrame(VIEWS[0], index=[f"s{row}" for row in range(90)])
    labels = pd.Series(LABELS, index=frame.index).sample(60, random_state=0)
    assert evaluate(frame, labels, methods=["kmeans"], seeds=1)["acc"].item() == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"labels": LABELS[1:]}, "one label for each of the 90"),
        ({"labels": np.zeros(90)}, "two or more"),
        ({"seeds": []}, "nothing to run"),
        ({"removed": [0.1, 0.9]}, "too much"),
        ({"second": "spectral"}, "no method 'spectral'"),
        ({"second": "sklearn.cluster:Nothing"}, "Cannot use the method.*Nothing"),
        ({"second": 3}, "Give a function"),
        ({"second": "ccgc"}, "needs a graph"),
        ({"second": "active", "adjacency": ADJACENCY}, "takes no graph"),
        ({"X": None, "adjacency": ADJACENCY}, "needs features"),
        ({"n_clusters": "auto"}, "kmeans cannot choose"),
    ],
)
def test_a_bad_plan_is_refused_before_any_fit(spy, changes, cause):
    plan = {"X": VIEWS, "labels": LABELS, **changes}
    with pytest.raises(InputError, match=cause):
        evaluate(methods={"first": spy, "second": plan.pop("second", "kmeans")}, **plan)
    assert not spy.fits


@pytest.mark.filterwarnings("ignore:Left out")
def test_a_refused_fit_is_named():
    with pytest.raises(InputError, match=r"kmeans \(as given, seed 2\): .*n_clusters=91"):
        evaluate(VIEWS, LABELS, methods=["kmeans"], n_clusters=91)


def test_the_summary_has_means_and_spreads_in_the_order_of_the_runs():
    runs = pd.DataFrame({"case": "c", "method": ["z|<b>", "z|<b>", "a"], "seed": [0, 1, 0]})
    runs = runs.assign(**dict.fromkeys(["acc", "nmi", "ari", "f1", "seconds"], (0.5, 0.7, 0.9)))
    table = format_summary(summarize(runs))
    assert list(table) == ["case", "method", "seeds", "ACC", "NMI", "ARI", "F1", "seconds"]
    assert table.to_numpy().tolist() == [
        ["c", "z|<b>", "2", *["60.0 ± 14.1"] * 4, "0.60"],
        ["c", "a", "1", *["90.0"] * 4, "0.90"],
    ]
