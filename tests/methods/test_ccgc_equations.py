"""What CCGC minimises, and its gradient, against literal loops over the paper's equations."""

from itertools import permutations, product

import numpy as np
import pytest
import torch
from scipy import sparse

from nearkin.evaluation import make_planted_graph
from nearkin.methods.ccgc import losses
from nearkin.methods.ccgc.model import augmented
from nearkin.numerics.graphs import Walk

AUGMENTATIONS = ["drop_edges", "add_edges", "diffusion", "mask_features"]


def warm_up(first, second):
    pairs = product(range(len(first)), repeat=2)
    return sum((first[i] @ second[j] - int(i == j)) ** 2 for i, j in pairs) / len(first) ** 2


def node_positives(first, second, clusters):
    """Equation 9."""
    distances = ((first[i] - second[i]).square().sum() for nodes in clusters for i in nodes)
    return sum(distances) / len(clusters)


def cluster_positives(first, second, clusters):
    """Equation 9, with every node of the cluster as a partner."""
    total = 0
    for nodes in clusters:
        for i, j in product(nodes, repeat=2):
            total = total + (first[i] - second[j]).square().sum() / len(nodes)
    return total / len(clusters)


def negatives(first, second, clusters):
    """Equations 8 and 10. A cluster without confident nodes has no centre."""
    clusters, total = [nodes for nodes in clusters if len(nodes)], 0
    for p, q in permutations(clusters, 2):
        a, b = sum(first[i] for i in p) / len(p), sum(second[i] for i in q) / len(q)
        total = total + a @ b / (a.norm() * b.norm())
    return total / (len(clusters) ** 2 - len(clusters))


def filter_of(adjacency):
    """I - L of equation 1."""
    looped = adjacency.toarray() + np.eye(adjacency.shape[0])
    root = np.diag(looped.sum(axis=1) ** -0.5)
    return root @ looped @ root


@pytest.fixture
def outputs_of(network):
    """Equations 2 and 3."""

    def outputs(learner):
        inputs = learner.share.tables
        sides = ([network(learner.encoders[side], row) for row in inputs[side]] for side in (0, -1))
        return [[output / output.norm() for output in side] for side in sides]

    return outputs


def test_the_functions_are_the_equations_even_with_an_empty_cluster(device, assert_same_loss):
    values = np.random.default_rng(0).standard_normal((2, 7, 4))
    raw = torch.tensor(values, device=device, requires_grad=True)
    pair = tuple(raw / raw.norm(dim=-1, keepdim=True))
    clusters = [[0, 3, 4], [], [1, 2, 6], [5]]
    labels = np.array([0, 2, 2, 0, 0, 3, 2])
    for found, literal in [
        (losses.warmup_loss(*pair), warm_up(*pair)),
        (losses.node_positive_loss(*pair, 4), node_positives(*pair, clusters)),
        (losses.cluster_positive_loss(*pair, labels, 4), cluster_positives(*pair, clusters)),
        (losses.center_negative_loss(*pair, labels, 4), negatives(*pair, clusters)),
        (losses.node_negative_loss(*pair), negatives(*pair, [[i] for i in range(7)])),
    ]:
        assert_same_loss(found, literal, [raw])


def test_no_loss_waits_for_a_card_or_sums_its_gradient_in_any_order():
    """The meta device has no values, so it refuses what would read one back, as a mask does."""
    raw = torch.empty((2, 7, 4), device="meta", requires_grad=True)
    pair, labels = raw.unbind(), torch.empty(7, dtype=torch.int64, device="meta")
    with torch.profiler.profile() as profile:
        total = losses.warmup_loss(*pair) + losses.node_negative_loss(*pair)
        total += losses.node_positive_loss(*pair, 4)
        total += losses.cluster_positive_loss(*pair, labels, 4)
        (total + losses.center_negative_loss(*pair, labels, 4)).backward()
    names = {event.name for event in profile.events()}
    assert "aten::mm" in names
    assert not [name for name in names if any(map(name.__contains__, ["index", "scatter"]))]


@pytest.mark.parametrize("steps", [0, 1, 4])
def test_the_encoders_read_the_features_of_equation_1(ccgc, graph, learner_of, steps):
    features, adjacency = graph()
    (inputs,) = learner_of(ccgc, preset="paper", smoothing_steps=steps).share.tables
    literal = np.linalg.matrix_power(filter_of(adjacency), steps) @ features
    np.testing.assert_allclose(inputs.cpu(), literal, atol=1e-5)


@pytest.mark.parametrize("preset", ["paper", "fast"])
def test_the_warm_up_pulls_similarities_to_the_identity(
    ccgc, learner_of, outputs_of, assert_same_loss, preset
):
    learner = learner_of(ccgc, preset=preset)
    found = next(learner.warm_up(0, np.random.default_rng(0)))
    assert_same_loss(found["total"], warm_up(*outputs_of(learner)), learner.parameters)


@pytest.mark.parametrize("share", [0.3, 0.8])
def test_the_most_confident_nodes_guide(ccgc, learner_of, first_step, outputs_of, share):
    learner = learner_of(ccgc, preset="paper", confident_share=share)
    _, (guides, _) = first_step(learner, learner.guide)
    fused = torch.stack([(a + b) / 2 for a, b in zip(*outputs_of(learner), strict=True)])
    fused, labels = fused.detach().cpu().numpy(), learner.state["labels"]  # Equation 4.
    np.testing.assert_allclose(learner.embedding(), fused, atol=1e-6)
    centers = [fused[labels == p].mean(axis=0) for p in range(3)]
    confidence = [np.exp(-np.square(fused[i] - centers[p]).sum()) for i, p in enumerate(labels)]
    assert set(guides) == set(np.argsort(confidence)[-round(share * 30) :])  # Equations 5 and 6.


@pytest.mark.parametrize(
    "switches",
    [
        {},
        {"preset": "fast"},
        {"positives": "cluster"},
        {"positives": "all"},
        {"negatives": "all"},
        {"preset": "fast", "positives": "all", "negatives": "all"},
        *({"shared_encoder": True, "augmentation": kind} for kind in AUGMENTATIONS),
    ],
    ids=lambda switches: "-".join(f"{name}={value}" for name, value in switches.items()),
)
def test_a_step_minimises_equation_11(
    ccgc, learner_of, first_step, outputs_of, assert_same_loss, switches
):
    learner = learner_of(ccgc, **{"preset": "paper", "negative_weight": 0.3} | switches)
    assert len(learner.encoders) == (1 if "shared_encoder" in switches else 2)
    assert len(learner.share.tables) == (2 if "augmentation" in switches else 1)
    found, _ = first_step(learner, learner.guide)
    pair, state, settings = outputs_of(learner), learner.state, learner.settings
    clusters = [[i for i in state["confident"] if state["labels"][i] == p] for p in range(3)]

    paired = [range(30), [], []] if settings.positives == "all" else clusters
    positives = cluster_positives if settings.positives == "cluster" else node_positives
    positive = positives(*pair, paired)
    apart = [[i] for i in range(30)] if settings.negatives == "all" else clusters
    negative = negatives(*pair, apart)
    literal = {"positive": positive, "negative": negative, "total": positive + 0.3 * negative}
    assert found.keys() == literal.keys()
    for name, loss in literal.items():
        assert_same_loss(found[name], loss, learner.parameters)


def test_each_augmentation_disturbs_a_fifth():
    adjacency = make_planted_graph(300, 3, edges_per_node=4, random_state=0)[1]
    walk, rng, identity = Walk(adjacency, 0.5), np.random.default_rng(0), np.eye(300, dtype="f")
    edges = adjacency.toarray() > 0

    def edges_after(kind):
        found = augmented(kind, identity, walk, 1, rng)
        np.testing.assert_allclose(found, found.T, atol=1e-6)
        return found - np.diag(found.diagonal()) > 0

    fewer, more = edges_after("drop_edges"), edges_after("add_edges")
    assert (fewer <= edges).all() and (edges <= more).all()
    assert fewer.sum() / edges.sum() == pytest.approx(0.8, abs=0.04)
    assert more.sum() / edges.sum() == pytest.approx(1.2, abs=0.04)
    masked = augmented("mask_features", np.ones((300, 20), "f"), walk, 0, rng)
    assert masked.mean() == pytest.approx(0.8, abs=0.04)

    hop = filter_of(sparse.csr_array(adjacency))
    pagerank = sum(0.2 * np.linalg.matrix_power(0.8 * hop, t) for t in range(11))
    np.testing.assert_allclose(augmented("diffusion", identity, walk, 1, rng), pagerank, atol=1e-6)
