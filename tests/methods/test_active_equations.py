"""What ACTIVE minimises, and its gradient, against literal loops over the paper's equations."""

import numpy as np
import pytest
import torch

from nearkin.evaluation import make_planted_views
from nearkin.methods.active import losses

PRESETS = pytest.mark.parametrize("preset", ["paper", "fast"])


def cosine(a, b):
    """Equation 4."""
    return a @ b / (a.norm() * b.norm())


def contrast(z, rows, kin):
    """Equations 5 and 6. `z[v][i]` is a code, and `kin[v, m, k]` a neighbour of `rows[m]`."""
    total = 0
    for v, graph in enumerate(kin):
        for place, i in enumerate(rows):
            for kth in graph.T:
                others = (z[v][m] for m in (*rows, *kth))
                below = sum(torch.exp(cosine(z[v][i], other)) for other in others)
                above = torch.exp(cosine(z[v][i], z[v][kth[place]]))
                total = total - torch.log(above / below) / len(graph.T)
    return total / (len(rows) * len(kin))


def consistency(z, rows, kin):
    """Equations 7 and 8."""
    total = 0
    for v, graph in enumerate(kin):
        for place in range(len(rows)):
            for j in set(range(len(kin))) - {v}:
                for kth in graph.T:
                    total = total + (z[v][kth[place]] - z[j][kth[place]]).square().sum() / len(
                        graph.T
                    )
    return total / (len(rows) * len(kin))


def divergence(z, centers, rows):
    """KL(p || q) over `rows`, with p sharpened from all samples and held fixed."""
    q = [[1 / (1 + (code - center).square().sum()) for center in centers] for code in z]
    q = [[value / sum(row) for value in row] for row in q]
    frequencies = [sum(column).item() for column in zip(*q, strict=True)]
    total = 0
    for i in rows:
        p = [value.item() ** 2 / f for value, f in zip(q[i], frequencies, strict=True)]
        for p_ij, q_ij in zip(np.divide(p, sum(p)).tolist(), q[i], strict=True):
            total = total + p_ij * torch.log(p_ij / q_ij)
    return total / len(rows)


def random_tensor(device, *shape):
    values = np.random.default_rng(0).standard_normal(shape)
    return torch.tensor(values, device=device, requires_grad=True)


@pytest.fixture
def codes_of(network):
    def codes(learner):
        pairs = zip(learner.encoders, learner.share.tables[2:], strict=True)
        return [[network(encoder, row) for row in view] for encoder, view in pairs]

    return codes


@pytest.fixture
def present():
    views, _ = make_planted_views(30, 3, n_views=3, n_features=6, random_state=0)
    return np.transpose([~np.isnan(view[:, 0]) for view in views])


def test_the_functions_are_the_equations(device, assert_same_loss):
    z = random_tensor(device, 3, 9, 4)
    rows, kin = np.arange(5), np.random.default_rng(0).integers(9, size=(3, 5, 2))
    in_own_view = torch.stack([z[v][kin[v]] for v in range(3)])
    assert_same_loss(losses.contrast_loss(z[:, rows], in_own_view), contrast(z, rows, kin), [z])
    in_every_view = z.transpose(0, 1)[torch.as_tensor(kin)]
    assert_same_loss(losses.consistency_loss(in_every_view), consistency(z, rows, kin), [z])

    codes, centers = z[0], z[1, :3]
    q = losses.soft_assignments(codes, centers)
    found = losses.clustering_loss(q, losses.sharpened(q.detach()))
    assert_same_loss(found, divergence(codes, centers, range(9)), [z])


@PRESETS
@pytest.mark.parametrize("stage", ["stage_one", "stage_two"])
def test_a_step_minimises_equation_1(
    active, learner_of, first_step, present, codes_of, network, assert_same_loss, preset, stage
):
    weights = {"reconstruction": 0.7, "contrast": 0.2, "consistency": 0.4}
    given = {f"{name}_weight": weight for name, weight in weights.items()}
    learner = learner_of(active, preset=preset, batch_size=6, stage_two_epochs=0, **given)
    transferred = learner.state["graphs"].copy()
    found, (rows, kin) = first_step(learner, getattr(learner, stage))
    assert present[rows].any() and not present[rows].all()

    # Equations 2 and 3, with each view's error divided by its width.
    z, reconstruction = codes_of(learner), 0
    for v, x in enumerate(learner.share.tables[2:]):
        for i in rows:
            decoded = network(learner.decoders[v], z[v][i])
            targets = [i] if present[i, v] else [k for k in transferred[v, i] if k >= 0]
            assert present[targets, v].all()
            error = sum((decoded - x[k]).square().sum() for k in targets) / len(targets)
            reconstruction = reconstruction + error / x.shape[1] / (len(rows) * len(z))

    literal = {
        "reconstruction": reconstruction,
        "contrast": contrast(z, rows, kin),
        "consistency": consistency(z, rows, kin),
    }
    literal["total"] = sum(weight * literal[name] for name, weight in weights.items())
    assert found.keys() == literal.keys()
    for name, loss in literal.items():
        assert_same_loss(found[name], loss, learner.parameters)


@PRESETS
def test_fine_tuning_minimises_the_divergence(
    active, learner_of, codes_of, assert_same_loss, preset
):
    learner = learner_of(active, preset=preset, batch_size=8)
    rows = learner._batches(np.random.default_rng(0))[0]
    found = next(learner.fine_tune(1, np.random.default_rng(0)))
    summed = [sum(codes) for codes in zip(*codes_of(learner), strict=True)]
    assert_same_loss(found["total"], divergence(summed, learner.centers, rows), learner.parameters)


@pytest.mark.parametrize("stage", ["stage_one", "stage_two"])
def test_the_neighbors_are_nearest_in_the_inputs_and_then_in_the_codes(
    active, learner_of, first_step, present, codes_of, stage
):
    learner = learner_of(active, preset="paper", stage_two_epochs=0)
    _, (rows, kin) = first_step(learner, getattr(learner, stage))
    points = learner.share.tables[2:] if stage == "stage_one" else codes_of(learner)
    eligible = present if stage == "stage_one" else np.ones_like(present)
    for v, view in enumerate(points):
        for place, i in enumerate(rows):
            drawn = kin[v, place]
            if eligible[i, v]:
                others = set(np.flatnonzero(eligible[:, v])) - {i}
                similarity = {j: cosine(view[i], view[j]).item() for j in others}
                nearest = sorted(similarity.values())[-3:]
                assert len(set(drawn)) == 3
                assert sorted(similarity[j] for j in drawn) == pytest.approx(nearest, abs=1e-6)
            else:
                assert set(drawn) <= set(learner.state["graphs"][v, i]) - {-1}
