"""Splitting, merging and naming: other samples stay put, and edits survive saving and cutting."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin.model.assignment import Anchors
from nearkin.model.clusters import Clusters, Tree
from nearkin.numerics.linkage import merges


def names_of(model, labels=None):
    return np.array(model.cluster_names_)[model.labels_ if labels is None else labels]


@pytest.mark.parametrize("with_data", [False, True])
def test_edits_leave_the_others_alone_and_survive(method, data, tmp_path, with_data):
    graph = method.graph(data.adjacency)
    named = method.fitted.rename({0: "a", 1: "b", 2: "c"})
    given = {"X": data.views, **graph} if with_data else {}
    edited = named.split("a", n_clusters=2, **given).merge(["b", "c"])
    assert edited.cluster_names_ == ["b + c", "a.1", "a.2"]
    assert_array_equal(names_of(edited) == "b + c", named.labels_ > 0)
    assert_array_equal(edited.embedding_, named.embedding_)
    assert method.fitted.cluster_names_ == ["0", "1", "2"]
    edited.save(tmp_path / "model")
    loaded = nearkin.load(tmp_path / "model")
    assert_array_equal(names_of(loaded, loaded.predict(data.views, **graph)), names_of(edited))
    assert_allclose(loaded.predict_proba(data.views, **graph).max(1), edited.confidence_, atol=1e-3)
    assert_allclose(loaded.transform(data.views, **graph), named.embedding_, atol=1e-3)
    finer = names_of(loaded.cut(9))
    assert all(part.startswith(whole) for part, whole in zip(finer, names_of(edited), strict=True))
    assert len(set(finer)) == 9


def test_a_split_finds_what_the_whole_hides():
    rng = np.random.default_rng(0)
    kinds = np.repeat(np.arange(4), [90, 80, 100, 100])
    X = rng.normal(size=(370, 30))
    X[kinds < 2] *= 0.01
    X[kinds == 1, :10] += 0.03
    X += 6 * rng.normal(size=(3, 30))[[0, 0, 1, 2]][kinds]
    table = pd.DataFrame(X, [f"s{row}" for row in range(370)])
    model = nearkin.MultiViewClustering(3, random_state=0).fit(table)
    assert adjusted_rand_score(model.split(0, table[::-1]).labels_, kinds) > 0.98
    with pytest.raises(ValueError, match="not the 370 that were fitted"):
        model.split(0, table[1:])
    with pytest.warns(UserWarning, match="no distinct groups"):
        assert model.split(1, table).n_clusters_ == 4


def test_clusters_of_one_name_merge_and_bad_edits_say_why(default_method):
    model = default_method.fitted
    assert model.rename({1: "rest", 2: "rest"}).cluster_names_ == ["rest", "1"]
    assert model.rename({0: "1"}).cluster_names_ == ["1", "cluster 1", "2"]
    assert model.rename({0: "a"}).cut(1).cluster_names_ == ["a + others"]
    for edit, message in [
        (lambda: model.merge([1, 1]), "two or more"),
        (lambda: model.merge([1, 3]), "no cluster 3"),
        (lambda: model.split(-1), "no cluster -1"),
        (lambda: model.split(2, n_clusters=27), "has 26 samples"),
        (lambda: model.rename({0: " "}), "is empty"),
    ]:
        with pytest.raises(ValueError, match=message):
            edit()


def test_copies_of_one_row_cannot_be_split():
    model = nearkin.MultiViewClustering(3, random_state=0).fit(np.eye(3).repeat(20, axis=0) * 2.5)
    with pytest.raises(ValueError, match="all alike"):
        model.split(0)


def test_soft_anchors_nest_at_every_level_and_the_label_is_the_likeliest():
    rng = np.random.default_rng(0)
    anchors, points = rng.normal(size=(40, 3)), rng.normal(size=(500, 3))
    tree = Tree(merges(anchors, np.arange(len(anchors)), 1.0), [4])
    parents, shares = tree.groups(4), rng.dirichlet(np.full(4, 0.3), 40)
    clusters = Clusters.of(Anchors(anchors, parents, shares, 0.7, np.eye(3)), tree, parents, 4)
    literal = softmax(-cdist(points, anchors, "sqeuclidean") / 0.7, axis=1) @ shares
    assert_allclose(clusters.probabilities(points), literal, atol=1e-5)
    for edited in (clusters, clusters.merged([0, 3]), clusters.split(1, clusters.cut(3))):
        leaves = edited.cut(edited.tree.n_leaves).labels(points)
        assert_array_equal(edited.labels(points), edited.groups[leaves])
        for level in range(1, edited.tree.n_leaves, 3):
            assert_array_equal(edited.cut(level).labels(points), edited.tree.groups(level)[leaves])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("seed", "n_parts"), [(1, 8), (4, "auto"), (4, 6)])
def test_no_part_is_empty_where_a_category_ties_the_members(seed, n_parts):
    rng = np.random.default_rng(seed)
    groups = np.arange(300) % 3
    table = pd.DataFrame(rng.normal(1, 0.05, (300, 3)) * 30 ** groups[:, None]).add_prefix("x")
    table["channels"] = rng.choice(["web;mail", "web", "mail"], 300)
    table["region"] = np.array(["west", "east", "south"])[groups]
    model = nearkin.MultiViewClustering(3, random_state=0).fit(table)
    model = model.split(0, table, n_clusters=n_parts)
    assert np.bincount(model.labels_, minlength=model.n_clusters_).all()


def test_a_camp_of_a_signed_graph_is_split_by_its_own_edges():
    camps = np.arange(240) % 3
    signs = np.where(camps == camps[:, None], 1, -1)
    adjacency = np.triu(np.random.default_rng(0).random(signs.shape) < 0.1, 1) * signs
    model = nearkin.GraphClustering(3, random_state=0).fit(None, adjacency=adjacency)
    with pytest.warns(UserWarning, match="shows no distinct groups"):
        finer = model.split(0, adjacency=adjacency)
    assert np.array_equal(finer.predict(None, adjacency=adjacency), finer.labels_)
