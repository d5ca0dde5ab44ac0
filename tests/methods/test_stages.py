"""Stages, switches, the history and the callback of both trained methods."""

import numpy as np
import pytest

from nearkin import ACTIVE, CCGC, load
from nearkin.evaluation import accuracy, make_planted_graph, make_planted_views
from nearkin.numerics.kmeans import assign, kmeans

pytestmark = pytest.mark.sweep

PRESETS = pytest.mark.parametrize("preset", ["paper", "fast"])
JOINT = {"total", "reconstruction", "contrast", "consistency"}
# For each stage: its switch, its epochs in the fixtures, and its losses.
STAGES = {
    "active": {
        "stage i": ("stage_one_epochs", 2, JOINT),
        "stage ii": ("stage_two_epochs", 2, JOINT),
        "fine-tuning": ("fine_tune_epochs", 2, {"total", "clustering"}),
    },
    "ccgc": {
        "warm-up": ("warmup_epochs", 3, {"total", "warm-up"}),
        "guided": ("guided_epochs", 3, {"total", "positive", "negative"}),
    },
}


@pytest.fixture
def fit(method, active, ccgc):
    return {"active": active, "ccgc": ccgc}[method]


@PRESETS
@pytest.mark.parametrize("method", STAGES)
def test_every_stage_trains_and_is_reported(fit, method, preset):
    epochs, embeddings = [], []

    def watch(epoch):
        epochs.append(epoch)
        embeddings.append(epoch.embedding)

    model = fit(preset=preset, callback=watch)
    expected = [(name, names) for name, (_, n, names) in STAGES[method].items() for _ in range(n)]
    assert [(epoch.stage, set(epoch.losses)) for epoch in epochs] == expected
    assert [(epoch.number, epoch.total) for epoch in epochs] == [(n, 6) for n in range(1, 7)]
    assert set(model.history_) == set().union(*(names for _, names in expected))
    for name, values in model.history_.items():
        assert values == [epoch.losses.get(name, 0) for epoch in epochs]
    assert np.diff(embeddings, axis=0).any(axis=(1, 2)).all()
    # ACTIVE's model fills an absent view from means of samples, and its training from the samples.
    whole = (model.view_shares_ > 0).all(axis=1) if method == "active" else slice(None)
    assert len(model.embedding_[whole])
    np.testing.assert_allclose(embeddings[-1][whole], model.embedding_[whole], atol=1e-4)
    np.testing.assert_array_equal(fit(preset=preset).labels_, model.labels_)


@pytest.mark.parametrize(("method", "off"), [(m, stage) for m in STAGES for stage in STAGES[m]])
def test_no_epochs_turn_a_stage_off(fit, method, off):
    epochs = []
    model = fit(callback=epochs.append, **{STAGES[method][off][0]: 0})
    assert {epoch.stage for epoch in epochs} == set(STAGES[method]) - {off}
    assert not np.allclose(model.embedding_, fit().embedding_)


@pytest.mark.parametrize(
    ("method", "off"),
    [*(("active", name) for name in sorted(JOINT - {"total"})), ("ccgc", "negative")],
)
def test_no_weight_turns_a_loss_off(fit, method, off):
    epochs = []
    model = fit(callback=epochs.append, **{f"{off}_weight": 0})
    settings = model.choices_["settings"]
    losses = next(epoch.losses for epoch in epochs if off in epoch.losses)
    others = set(losses) - {"total", off}
    expected = sum(settings.get(f"{name}_weight", 1) * losses[name] for name in others)
    assert losses[off] != 0 and losses["total"] == pytest.approx(expected, rel=1e-4)
    assert not np.allclose(model.embedding_, fit().embedding_)


def test_actives_callback_sees_the_graphs_change_in_stage_two(active):
    seen = []
    active(callback=lambda epoch: seen.append(np.array(epoch.graphs)))
    assert np.array_equal(seen[0], seen[1]) and not np.array_equal(seen[1], seen[2])
    for graphs in seen:
        assert (graphs[:, :, 0] >= 0).all() and (graphs != np.arange(30)[:, None]).all()


def test_ccgcs_callback_sees_the_graph_the_positives_and_the_restart(ccgc, graph):
    seen = []

    def watch(epoch):
        assert (epoch.graphs[0] != graph()[1]).nnz == 0
        first, second = epoch.positives
        np.testing.assert_allclose(np.linalg.norm([first, second], axis=-1), 1, atol=1e-5)
        seen.append((epoch.restart, len(first)))

    ccgc(callback=watch, positives="node", confident_share=0.4, n_restarts=2)
    assert seen == [(restart, n) for restart in (0, 1) for n in (30, 30, 30, 12, 12, 12)]


def test_active_finds_planted_clusters_and_training_is_why(device):
    views, truth = make_planted_views(300, 5, n_features=32, random_state=0)
    model = ACTIVE(5, device=device, random_state=0, stage_one_epochs=0, stage_two_epochs=0)
    untrained = accuracy(truth, model.set_params(fine_tune_epochs=0).fit_predict(views))
    model.set_params(stage_one_epochs=8, stage_two_epochs=4, fine_tune_epochs=1)
    assert accuracy(truth, model.fit_predict(views)) > max(0.9, untrained)


@PRESETS
def test_active_fills_a_view_no_worse_than_its_means_and_better_where_it_can(preset):
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((150, 3))
    noise = rng.standard_normal((3, 150, 40))
    whole = [factors @ rng.standard_normal((3, 40)) + own for own in noise[:2]] + [noise[2]]
    views = [view.copy() for view in whole]
    views[1][:30] = views[2][30:60] = np.nan
    model = ACTIVE(3, preset=preset, stage_one_epochs=4, stage_two_epochs=1, fine_tune_epochs=1)
    filled = model.set_params(random_state=0).fit(views).impute(views)
    related, unrelated = (
        np.linalg.norm((filled[v] - whole[v])[rows])
        / np.linalg.norm(np.nanmean(views[v], axis=0) - whole[v][rows])
        for v, rows in ((1, slice(30)), (2, slice(30, 60)))
    )
    assert related < 0.65 and unrelated < 1.02


def test_actives_first_centres_keep_a_large_cluster_whole_where_k_means_cuts_it():
    from nearkin.methods.active.fit import voted_centers

    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(12), [300, *[25] * 11])
    codes = np.eye(14)[truth] + rng.normal(0, 0.03, (575, 14))
    codes[:300, 12:] += rng.uniform(-0.7, 0.7, (300, 2))
    codes[:300, 0] = 2
    codes = codes.astype(np.float32)
    assert accuracy(truth, assign(codes, kmeans(codes, 12, rng))) < 0.8
    assert accuracy(truth, assign(codes, voted_centers(codes, 12, rng))) > 0.95


def test_no_hidden_unit_of_active_starts_as_a_single_sample(active, learner_of):
    untrained = {"stage_two_epochs": 0, "fine_tune_epochs": 0, "learning_rate": 1e-12}
    learner = learner_of(active, **untrained)
    for (weights, *_), view in zip(learner.encoders, learner.share.tables[2:], strict=True):
        cosines = (view / view.norm(dim=1, keepdim=True)) @ (weights / weights.norm(dim=0))
        assert cosines.max() < 1 - 1e-4


def test_ccgc_finds_planted_clusters(device):
    features, adjacency, truth = make_planted_graph(
        300, 5, n_features=32, inside=0.8, separation=0.3, random_state=0
    )
    model = CCGC(5, device=device, random_state=0).fit(features, adjacency=adjacency)
    assert accuracy(truth, model.labels_) > 0.9
    warm_up = [loss for loss in model.history_["warm-up"] if loss]
    assert warm_up[-1] < warm_up[0]


def test_active_keeps_clusters_that_wholly_lack_a_view(device, tmp_path):
    views, truth = make_planted_views(400, 5, n_features=32, paired=1, random_state=0)
    views[1][truth < 2] = np.nan
    model = ACTIVE(5, device=device, random_state=0, stage_one_epochs=6, stage_two_epochs=2)
    assert accuracy(truth, model.fit_predict(views)) > 0.93
    model.save(tmp_path / "model")
    alone = load(tmp_path / "model").transform([view[:20] for view in views])
    np.testing.assert_allclose(alone, model.embedding_[:20], atol=1e-4)


@pytest.mark.parametrize(("preset", "narrowed"), [("paper", False), ("fast", True)])
def test_ccgcs_paper_preset_keeps_every_column_of_a_large_graph(monkeypatch, preset, narrowed):
    monkeypatch.setattr("nearkin.methods.nodes.LARGE_GRAPH_EDGES", 10)
    features, adjacency, _ = make_planted_graph(90, 3, separation=1, random_state=0)
    model = CCGC(3, preset=preset, warmup_epochs=1, guided_epochs=0)
    assert (
        model.fit(features, adjacency=adjacency).result_.model.steps[-2 - narrowed].sent.shape[1]
        < 128
    ) == narrowed
