"""Everyday nuisances that ruin plain smoothing with k-means, on real and on generated data."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import loadmat
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

from nearkin import GraphClustering, MultiViewClustering
from nearkin.evaluation import make_planted_graph, make_planted_views, score

pytestmark = pytest.mark.sweep


def accuracy(X, truth, **arguments):
    kind = GraphClustering if "adjacency" in arguments else MultiViewClustering
    labels = kind(len(set(truth)), random_state=0).fit_predict(X, **arguments)
    return score(truth, labels)["acc"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["generated", "breast tumours"])
def tables(request):
    if request.param == "generated":
        return make_planted_views(240, 3, n_views=3, paired=0.7, separation=0.9, random_state=0)
    folder = request.getfixturevalue("shared") / "files/views/tcga_breast"
    truth = pd.read_csv(folder / "subtype.csv", index_col=0).iloc[:, 0]
    frames = (pd.read_csv(folder / f"{n}.csv", index_col=0) for n in ("mrna", "mirna", "protein"))
    return [frame.reindex(truth.index).to_numpy() for frame in frames], truth.to_numpy()


@pytest.fixture(params=["generated", "political books"])
def bare_graph(request):
    if request.param == "generated":
        return make_planted_graph(150, 3, edges_per_node=5, inside=0.8, random_state=0)[1:]
    folder = request.getfixturevalue("shared") / "files/graphs/gephi"
    nodes, edges = (pd.read_csv(folder / f"political-books-{n}.csv") for n in ("nodes", "edges"))
    adjacency = sparse.coo_array((edges.Weight, (edges.Source, edges.Target)), (105, 105))
    return adjacency, nodes.sort_values("Id").political_ideology.to_numpy()


@pytest.fixture(params=["generated", "cora"])
def documents(request, rng):
    if request.param == "cora":
        cora = loadmat(request.getfixturevalue("shared") / "files/graphs/cora.mat")
        return sparse.csr_array(cora["fea"]), cora["W"], cora["gnd"].ravel()
    _, adjacency, truth = make_planted_graph(400, 4, edges_per_node=2, random_state=0)
    words = rng.random((400, 500)) < rng.gamma(1, 0.03, (4, 500))[truth]
    return sparse.csr_array(words), adjacency, truth


def test_a_random_two_valued_column_as_a_view(tables, rng):
    views, truth = tables
    coin = rng.integers(2, size=(len(truth), 1))
    assert accuracy([*views, coin], truth) >= accuracy(views, truth) - 0.03 > 0.75


def test_an_ignored_view_of_noise_changes_no_label(tables, rng):
    views, truth = tables
    model, noise = MultiViewClustering(5, random_state=0), rng.normal(size=(len(truth), 400))
    np.testing.assert_array_equal(model.fit_predict([*views, noise]), model.fit_predict(views))


@pytest.mark.parametrize("sizes", [(180, 20), (1000, 100, 50)])
def test_a_dominant_cluster_is_not_cut(rng, sizes):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    causes = rng.normal(0, 2, (len(sizes), 10))[truth] + rng.normal(size=(len(truth), 10))
    views = [causes @ rng.normal(size=(10, 40)) + rng.normal(0, 2, (len(truth), 40)) for _ in "ab"]
    assert accuracy(views, truth) > 0.95


@pytest.mark.parametrize(("load", "least"), [(load_iris, 0.8), (load_wine, 0.93)])
def test_small_tables_whose_clusters_touch(load, least):
    assert accuracy(*load(return_X_y=True)) > least


def test_a_batch_shift_of_one_deviation(tables, rng):
    views, truth = tables
    batch = rng.integers(2, size=len(truth))
    shifted = [
        view + batch[:, None] * np.nanstd(view, axis=0) * rng.choice([-1, 1], view.shape[1])
        for view in views
    ]
    assert accuracy(shifted, truth, batch=batch) >= accuracy(views, truth) - 0.03 > 0.75


def test_three_irrelevant_node_attributes(bare_graph, rng):
    adjacency, truth = bare_graph
    without = accuracy(None, truth, adjacency=adjacency)
    attributes = rng.normal(size=(len(truth), 3))
    assert accuracy(attributes, truth, adjacency=adjacency) >= without - 0.03 > 0.7


def test_one_heavy_tailed_column_beside_words(documents, rng):
    words, adjacency, truth = documents
    with_citations = sparse.hstack([words, rng.lognormal(3, 2, (len(truth), 1))])
    without = accuracy(words, truth, adjacency=adjacency)
    assert accuracy(with_citations, truth, adjacency=adjacency) >= without - 0.03 > 0.65


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("mean_count", [0.1, 5])
def test_counts_of_varying_depth(rng, container, mean_count):
    truth = np.arange(300) % 3
    profiles = rng.gamma(1, mean_count, 1000) * rng.lognormal(0, 0.7, (3, 1000))
    counts = rng.poisson(profiles[truth] * rng.lognormal(0, 0.7, (300, 1)))
    assert accuracy(container(counts), truth) > 0.95


def test_thousands_of_uninformative_columns_in_mixed_units(data, rng):
    X = np.c_[data.complete[1], rng.normal(size=(120, 2000))] * rng.lognormal(0, 3, 2020)
    assert accuracy(X, data.truth) > 0.9


@pytest.mark.filterwarnings("error")
def test_thirty_paired_samples_are_enough(plant):
    data, rows = plant(sizes=(120, 100, 80)), np.arange(300)
    model = MultiViewClustering(3, random_state=0)
    labels = model.fit_predict(data.complete, present=np.c_[rows < 165, rows >= 135])
    assert adjusted_rand_score(labels, data.truth) > 0.95
