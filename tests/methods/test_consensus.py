"""The vote's sums, scores and linkage, against literal transcriptions."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score, mutual_info_score

from nearkin.methods.consensus.dips import are_separated
from nearkin.methods.consensus.structure import are_cuts, description_gain, respect_groups
from nearkin.methods.consensus.vote import AUTOMATIC, Memberships, hold_vote
from nearkin.methods.consensus.voters import Space, Voter, communities, rough_clusters
from nearkin.numerics.graphs import neighbor_matrix, without_leaves
from nearkin.numerics.linkage import groups_after, merges
from nearkin.numerics.rows import covering_rows


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_voters_count_alike_unless_a_number_is_given():
    memberships = Memberships([Voter("", np.arange(200) % count) for count in (2, 4, 8, 40)])
    np.testing.assert_allclose(memberships.weights(), 1 / 4)
    nearness = np.exp(-2 * np.log(np.array([2, 4, 8, 40]) / 4) ** 2)
    np.testing.assert_allclose(memberships.weights(4), nearness / nearness.sum())


def test_the_level_is_the_voters_unless_it_is_far_less_modular(rng):
    cliques = np.arange(80) // 10
    voters = [Voter("", cliques // 4)] * 3 + [Voter("", cliques)]
    assert hold_vote(voters, AUTOMATIC, rng).labels.max() + 1 == 2
    edges = nx.to_scipy_sparse_array(nx.ring_of_cliques(8, 10), range(80), float)
    assert adjusted_rand_score(cliques, hold_vote(voters, AUTOMATIC, rng, edges).labels) == 1


@pytest.mark.parametrize(("is_whole", "count"), [(False, 4), (True, 2)])
def test_no_cluster_crosses_separated_groups(rng, is_whole, count):
    groups = np.arange(100) // 50
    vote = hold_vote([Voter("", np.arange(100) % 2)], AUTOMATIC, rng)
    labels = respect_groups(vote, groups, lambda _: is_whole, AUTOMATIC).labels
    assert labels.max() + 1 == count
    assert not set(labels[:50]) & set(labels[50:])


def test_the_description_gain_is_the_information_between_the_ends_less_the_costs(rng):
    edges = np.triu(rng.random((40, 40)) < 0.2, 1)
    edges = sparse.csr_array(edges + edges.T, dtype=float)
    labels = rng.integers(3, size=40)
    saved = mutual_info_score(*(labels[end] for end in edges.nonzero())) * edges.nnz / 2
    cost = 40 * mutual_info_score(labels, labels) + 3 / 2
    assert description_gain(edges, labels) == pytest.approx(saved - cost)


@pytest.mark.parametrize("law", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize("width", [1, 5, 300])
def test_one_mode_has_no_dip_and_two_have(rng, law, width):
    points = getattr(rng, law)(size=(400, width))
    labels = (points[:, 0] > np.median(points[:, 0])).astype(int)

    def has_dip(points):
        graph = Space("", points).graph
        return are_separated(points, labels, graph.minimum(graph.T).tocoo())

    assert not has_dip(points)
    assert has_dip(points + 12 * points.std() * labels[:, None])


@pytest.fixture
def labelings(rng):
    """Five voters, of which the last two abstain on some samples."""
    found = rng.integers(4, size=(5, 60))
    found[1, :40], found[3, :20], found[4, 50:] = found[0, :40], -1, -1
    return found


def test_agreement_is_the_adjusted_rand_index_on_the_samples_voted_on(labelings):
    memberships = Memberships([Voter("", labels) for labels in labelings])
    expected = [adjusted_rand_score(labelings[0][x >= 0], x[x >= 0]) for x in labelings]
    np.testing.assert_allclose(memberships.agreement(labelings[0]), np.clip(expected, 0, 1))


def test_coassociation_is_the_share_of_those_who_voted_on_both(labelings, rng):
    memberships, weights = Memberships([Voter("", labels) for labels in labelings]), rng.random(5)
    found = memberships.coassociation(weights, neighbor_matrix(np.arange(60)[:, None], 60))
    for one, other in rng.integers(60, size=(40, 2)):
        voted = (labelings[:, [one, other]] >= 0).all(axis=1)
        joined = labelings[:, one] == labelings[:, other]
        assert found[one, other] == pytest.approx(np.average(joined, weights=weights * voted), 1e-5)


def test_graphs_side_by_side_keep_their_own_resolution(rng):
    networks = [nx.ring_of_cliques(8, 5), nx.karate_club_graph(), nx.ring_of_cliques(6, 12)]
    graphs = [nx.to_scipy_sparse_array(one, dtype=float) for one in networks]
    for network, (labels,) in zip(
        networks, communities(graphs, [1.0], AUTOMATIC, rng), strict=True
    ):
        ours = [np.flatnonzero(labels == label).tolist() for label in set(labels)]
        theirs = nx.community.louvain_communities(network, seed=0)
        found, best = (nx.community.modularity(network, each) for each in (ours, theirs))
        assert found > best - 0.03


def test_many_faint_clusters_are_told_from_one_cloud_with_their_covariance(rng):
    points = 2.1 * np.eye(12, 20)[rng.integers(12, size=2000)] + rng.normal(size=(2000, 20))
    cloud = rng.multivariate_normal(np.zeros(20), np.cov(points.T), 2000)
    found = [are_cuts(own, rough_clusters(own, 12, rng), False) for own in (points, cloud)]
    assert found == [False, True]


def test_a_sample_covers_a_rare_group(rng):
    groups = np.repeat([0, 1, 2], [5000, 4988, 12])
    counts = np.bincount(groups[covering_rows(groups, 200, rng)])
    assert counts.sum() == 200
    assert counts[2] == 10
    assert abs(counts[0] - counts[1]) <= 2


def test_leaves_follow_their_host_but_a_star_stays_whole():
    network = nx.Graph([(0, 1), (1, 2), (2, 0), (0, 3), (4, 5), (4, 6)])
    core, hosts = without_leaves(nx.to_scipy_sparse_array(network, range(7), float))
    assert hosts.tolist() == [0, 1, 2, 0, 4, 5, 6]
    assert core.sum(axis=1).tolist() == [2, 2, 2, 0, 2, 1, 1]


@pytest.mark.parametrize("count", [2, 5, 17])
def test_wards_linkage_equals_scipys(rng, count):
    points = rng.normal(size=(40, 3))
    ours = groups_after(merges(points, np.arange(40), 1.0), count)
    assert adjusted_rand_score(ours, hierarchy.cut_tree(hierarchy.ward(points), count).ravel()) == 1
