"""Relations, direction, signs and kinds of node, each on a graph that its plain sum hides."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari

import nearkin
from nearkin import GraphClustering

N = 360
NEW = 30
GROUPS = np.arange(N) % 3


def drawn(chances, rows=GROUPS, columns=GROUPS, seed=0):
    """Edges from row to column, with a chance for each pair of groups."""
    chances = np.asarray(chances)[rows][:, columns]
    return sparse.csr_array(
        np.random.default_rng(seed).random(chances.shape) < chances, dtype=float
    )


def mutual(*arguments, **keywords):
    upper = sparse.triu(drawn(*arguments, **keywords), 1)
    return sparse.csr_array(upper + upper.T)


def weak_features(groups=GROUPS):
    rng = np.random.default_rng(1)
    return 0.3 * rng.standard_normal((groups.max() + 1, 40))[groups] + rng.normal(
        size=(len(groups), 40)
    )


def cycle():
    """Each group sends to the next, so that without direction all pairs are linked alike."""
    return {"adjacency": drawn([[0.03, 0.06, 0], [0, 0.03, 0.06], [0.06, 0, 0.03]])}


def drowned():
    noise = mutual(np.full((3, 3), 0.3), seed=1)
    return {"adjacency": {"noise": noise, "friends": mutual(0.05 * np.eye(3) + 0.002)}}


def foes():
    """Friends are anywhere, and foes only in other groups."""
    return {"adjacency": mutual(np.full((3, 3), 0.02)) - mutual(0.1 * (1 - np.eye(3)), seed=1)}


def only_foes():
    return {"adjacency": -mutual(0.12 * (1 - np.eye(3)))}


GRAPHS = [cycle, drowned, foes, only_foes]


def summed(adjacency):
    parts = adjacency.values() if isinstance(adjacency, dict) else [adjacency]
    return sum(map(abs, parts))


def each(function, adjacency):
    if isinstance(adjacency, dict):
        return {name: function(edges) for name, edges in adjacency.items()}
    return function(adjacency)


def estimator(name, n_clusters=3, **parameters):
    if name == "CCGC":
        pytest.importorskip("torch")
    return getattr(nearkin, name)(n_clusters, random_state=0, **parameters)


@pytest.mark.parametrize("name", ["GraphClustering", "CCGC"])
@pytest.mark.parametrize("graph", GRAPHS)
def test_groups_that_the_sum_hides_are_found_and_stay_with_a_saved_model(name, graph, tmp_path):
    model = estimator(name, directed=True).fit(None, **graph())
    assert ari(GROUPS, model.labels_) > 0.85
    model.save(tmp_path / "model")
    again = nearkin.load(tmp_path / "model")
    assert np.array_equal(again.predict(None, **graph()), model.labels_)
    assert again.relation_weights_ == model.relation_weights_


@pytest.mark.parametrize("graph", [cycle, drowned])
def test_the_sum_does_hide_them(graph):
    model = GraphClustering(3, random_state=0).fit(None, adjacency=summed(graph()["adjacency"]))
    assert ari(GROUPS, model.labels_) < 0.2


@pytest.mark.parametrize("graph", GRAPHS)
def test_their_number_is_found(graph):
    assert GraphClustering(directed=True, random_state=0).fit(None, **graph()).n_clusters_ == 3


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("seed", range(4))
def test_camps_that_only_have_foes_are_counted(count, seed):
    camps = np.arange(120 * count) % count
    foes = -mutual(0.3 * (1 - np.eye(count)), camps, camps, seed)
    assert GraphClustering(random_state=seed).fit(None, adjacency=foes).n_clusters_ == count


@pytest.mark.parametrize("name", ["GraphClustering", "CCGC"])
@pytest.mark.parametrize("has_features", [False, True])
@pytest.mark.parametrize("graph", GRAPHS)
def test_new_nodes_are_placed_by_their_links(name, has_features, graph):
    edges = graph()["adjacency"]
    old, new = (weak_features()[NEW:], weak_features()[:NEW]) if has_features else (None, None)
    model = estimator(name, directed=True).fit(old, adjacency=each(lambda a: a[NEW:, NEW:], edges))
    links = {"links": each(lambda a: a[:NEW, NEW:], edges)}
    if graph is cycle:
        links["backlinks"] = edges.T[:NEW, NEW:]
    assert ari(GROUPS, np.r_[model.predict(new, **links), model.labels_]) > 0.85
    expected = pd.crosstab(GROUPS[NEW:], model.labels_).idxmax(axis=1)[GROUPS[:NEW]]
    assert np.mean(model.predict(new, **links) == expected) > 0.85


@pytest.mark.parametrize("graph", GRAPHS)
def test_features_with_gaps_and_known_labels_join_in(graph):
    features = weak_features()
    features[::5] = np.nan
    known = pd.Series(GROUPS).map("abc".__getitem__)[:12]
    model = GraphClustering(3, directed=True, random_state=0).fit(features, **graph())
    assert ari(GROUPS[::5], model.labels_[::5]) > 0.75
    assert np.array_equal(model.predict(features, **graph()), model.labels_)
    assert not np.isnan(model.impute(features, **graph())).any()
    guided = model.fit(features, known=known, **graph())
    names = np.array(guided.cluster_names_)[guided.labels_]
    assert np.mean(names == np.array(list("abc"))[GROUPS]) > 0.9


def test_a_relation_of_noise_counts_little_whatever_its_scale():
    relations = drowned()["adjacency"]
    model = GraphClustering(3, random_state=0).fit(None, adjacency=relations)
    assert model.relation_weights_["friends"] > 0.9
    assert sum(model.relation_weights_.values()) == pytest.approx(1)
    rescaled = {"noise": 1024 * relations["noise"], "friends": relations["friends"] / 64}
    assert np.array_equal(model.labels_, model.fit(None, adjacency=rescaled).labels_)


def test_two_relations_that_part_the_nodes_differently_give_the_finer_groups():
    groups = np.arange(N) % 4
    chances = 0.06 * np.eye(2) + 0.004
    relations = {
        "rows": mutual(chances, groups // 2, groups // 2),
        "columns": mutual(chances, groups % 2, groups % 2, seed=1),
    }
    assert ari(groups, GraphClustering(random_state=0).fit_predict(None, adjacency=relations)) > 0.9


def test_noise_in_every_relation_is_one_cluster():
    relations = {str(seed): drawn(np.full((3, 3), 0.02), seed=seed) for seed in range(12)}
    model = GraphClustering(directed=True, random_state=0).fit(None, adjacency=relations)
    assert model.n_clusters_ == 1
    assert len(model.relation_weights_) == 12


def test_one_undirected_relation_is_a_plain_graph():
    edges = mutual(0.03 * np.eye(3) + 0.01)
    plain = GraphClustering(random_state=0).fit(weak_features(), adjacency=edges)
    named = GraphClustering(directed=True, random_state=0)
    named.fit(weak_features(), adjacency={"friends": edges})
    assert np.array_equal(plain.embedding_, named.embedding_)


def test_direction_counts_where_the_graph_declares_it_unless_it_is_turned_off():
    graph = nx.DiGraph(cycle()["adjacency"])
    assert ari(GROUPS, GraphClustering(3, random_state=0).fit_predict(graph)) > 0.85
    ignored = GraphClustering(3, directed=False, random_state=0).fit_predict(graph)
    assert np.array_equal(ignored, GraphClustering(3, random_state=0).fit_predict(None, **cycle()))


def test_a_relation_that_the_model_does_not_know_is_named():
    model = GraphClustering(3, random_state=0).fit(None, **drowned())
    with pytest.raises(ValueError, match=r"knows the relations.*and not 'cites'"):
        model.predict(None, links={"cites": np.ones((1, N))})


def papers():
    """Papers, their authors who keep to one field, and subjects that say nothing of it."""
    authors = drawn(0.06 * np.eye(3) + 0.002, columns=np.arange(150) % 3)
    subjects = sparse.csr_array(np.eye(5)[np.random.default_rng(2).integers(5, size=N)])
    edges = sparse.hstack([sparse.csr_array((N, N)), authors, subjects])
    edges = sparse.vstack([edges, sparse.csr_array((155, N + 155))], format="csr")
    return {"adjacency": edges, "node_kind": ["paper"] * N + ["author"] * 150 + ["subject"] * 5}


@pytest.mark.parametrize("name", ["GraphClustering", "CCGC"])
@pytest.mark.parametrize("others", [None, 0, np.nan])
def test_only_the_target_kind_is_clustered(name, others):
    features = None if others is None else np.r_[weak_features(), np.full((155, 40), others)]
    model = estimator(name, "auto", target_kind="paper").fit(features, **papers())
    assert ari(GROUPS, model.labels_[:N]) > 0.8
    assert np.array_equal(model.unassigned_["are not of the target kind"], np.arange(N, N + 155))
    assert not model.confidence_[N:].any()
    assert model.relation_weights_["author-paper"] > 0.7
    assert np.array_equal(model.predict(features, **papers()), model.labels_)
    twins = model.predict(
        None if features is None else features[:NEW], links=papers()["adjacency"][:NEW]
    )
    assert np.mean(twins == model.labels_[:NEW]) > 0.9


def test_a_typed_model_is_edited_and_diagnosed():
    model = GraphClustering(2, target_kind="paper", random_state=0).fit(None, **papers())
    finer = model.split(0, None, n_clusters=2, **papers())
    assert ari(GROUPS, finer.labels_[:N]) > 0.8
    assert (finer.labels_[N:] == -1).all()
    assert np.array_equal(finer.predict(None, **papers()), finer.labels_)
    assert finer.diagnose(None, **papers()).stability > 0.5


@pytest.mark.parametrize(
    ("node_kind", "message"), [(None, "Give node_kind"), (papers()["node_kind"], "kinds are")]
)
def test_a_target_that_no_node_has_is_refused(node_kind, message):
    with pytest.raises(ValueError, match=message):
        GraphClustering(target_kind="film").fit(
            None, adjacency=papers()["adjacency"], node_kind=node_kind
        )


def test_relations_may_be_numbered_and_links_may_be_empty():
    adjacency = dict(enumerate(drowned()["adjacency"].values()))
    model = GraphClustering(3, random_state=0).fit(None, adjacency=adjacency)
    links = {number: edges[:NEW] for number, edges in adjacency.items()}
    assert np.mean(model.predict(None, links=links) == model.labels_[:NEW]) > 0.9
    assert np.array_equal(model.predict(None, adjacency=adjacency, links={}), model.labels_)


def test_a_fit_on_the_sum_measures_links_in_their_relations_units():
    def placed(scale):
        adjacency = drowned()["adjacency"]
        adjacency["noise"] *= scale
        model = GraphClustering(3, by="roles", random_state=0).fit(None, adjacency=adjacency)
        return model.transform(None, links=each(lambda edges: edges[:NEW], adjacency))

    np.testing.assert_allclose(placed(1000), placed(1), atol=1e-4)


def test_a_dict_of_neighbours_is_not_taken_for_relations():
    with pytest.raises(ValueError, match=r"dict of dicts.*networkx\.Graph"):
        GraphClustering(2).fit(None, adjacency=nx.to_dict_of_dicts(nx.karate_club_graph()))
