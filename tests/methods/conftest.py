from dataclasses import replace

import numpy as np
import pytest

from nearkin import ACTIVE, CCGC
from nearkin.evaluation import make_planted_graph, make_planted_views
from nearkin.methods.active.model import FAST, PRESETS

torch = pytest.importorskip("torch")

NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_CUDA)])
def device(request):
    return request.param


@pytest.fixture
def active(device, monkeypatch):
    """Fit ACTIVE for two short epochs a stage, on three views of different widths."""
    monkeypatch.setitem(PRESETS, "fast", replace(FAST, steps_per_epoch=2))

    def fit(data_seed=0, **parameters):
        views, _ = make_planted_views(30, 3, n_views=3, n_features=6, random_state=data_seed)
        views = [view[:, :width] for view, width in zip(views, (6, 5, 4), strict=True)]
        epochs = {"stage_one_epochs": 2, "stage_two_epochs": 2, "fine_tune_epochs": 2}
        defaults = {**epochs, "n_neighbors": 3, "device": device, "random_state": 0}
        return ACTIVE(3, **defaults | parameters).fit(views)

    return fit


@pytest.fixture
def graph():
    def make(seed=0):
        return make_planted_graph(
            30, 3, n_features=6, edges_per_node=2, inside=0.9, separation=1, random_state=seed
        )[:2]

    return make


@pytest.fixture
def ccgc(device, graph):
    """Fit CCGC for three epochs a stage."""

    def fit(data_seed=0, **parameters):
        features, adjacency = graph(data_seed)
        epochs = {"warmup_epochs": 3, "guided_epochs": 3, "n_restarts": 1}
        defaults = {**epochs, "device": device, "random_state": 0}
        return CCGC(3, **defaults | parameters).fit(features, adjacency=adjacency)

    return fit


@pytest.fixture
def learner_of():
    """The very object that a fit trained, as the fit left it."""

    def learner(fit, **parameters):
        epochs = []
        fit(callback=epochs.append, **parameters)
        return epochs[-1]._learner

    return learner


@pytest.fixture
def first_step(monkeypatch):
    """The losses of a stage's first step, and the arguments that it gave `learner.losses`."""

    def step(learner, stage):
        calls, losses = [], learner.losses
        monkeypatch.setattr(learner, "losses", lambda *given: calls.append(given) or losses(*given))
        return next(stage(0, np.random.default_rng(0))), calls[0]

    return step


@pytest.fixture
def network():
    """A literal dense network in float64, through which gradients reach the given layers."""

    def apply(layers, row):
        for depth, (weights, bias) in enumerate(zip(layers[::2], layers[1::2], strict=True)):
            row = (row.relu() if depth else row).double() @ weights.double() + bias.double()
        return row

    return apply


@pytest.fixture
def assert_same_loss():
    """Equal in value, and in the gradient of every parameter."""

    def gradient(loss, parameters):
        parts = torch.autograd.grad(loss, parameters, retain_graph=True, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    def check(found, literal, parameters):
        assert found.item() == pytest.approx(literal.item(), rel=1e-4, abs=1e-6)
        found, literal = gradient(found, parameters), gradient(literal, parameters)
        assert literal.norm() > 0
        assert (found - literal).norm() < 1e-3 * literal.norm()

    return check
