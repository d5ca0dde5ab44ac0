"""The report's account of training."""

from pathlib import Path

import numpy as np
import pytest

import nearkin
from nearkin.report import plot_losses
from nearkin.report.figures import overview
from nearkin.report.page import write_page

SETTINGS = {"stage_one_epochs": 10, "stage_two_epochs": 20, "fine_tune_epochs": 4}


def section(path, history, settings):
    model = {"history_": history, "choices_": {"settings": settings}, "n_clusters_scores_": {}}
    losses = {name: loss for name, loss in history.items() if name != "total"}
    rest = {"voters": None, "is_edited": False, "known": None, "overview": overview}
    write_page(
        path / "page.html",
        title="",
        sections={"evidence": "Evidence"},
        model=model,
        losses=losses,
        **rest,
    )
    return (path / "page.html").read_text(encoding="utf-8").split("</main>")[0]


@pytest.mark.parametrize(
    ("stage_two", "verdict"),
    [
        (1 + 0.5 ** np.arange(20), "Training settled."),
        (np.linspace(5, 1, 20), "had not yet settled"),
        (np.linspace(1, 5, 20), "did not settle"),
    ],
)
def test_settling_is_judged_before_fine_tuning_whose_loss_may_rise(tmp_path, stage_two, verdict):
    total = [*np.linspace(9, 5, 10), *stage_two, 0.04, 0.07, 0.1, 0.12]
    page = section(tmp_path, {"total": total, "clustering": [0] * 30 + total[30:]}, SETTINGS)
    assert verdict in page and "a rise is normal" in page


@pytest.mark.parametrize(("n_epochs", "verdict"), [(1, "too short"), (2, "Training settled.")])
def test_two_epochs_are_enough_to_judge(tmp_path, n_epochs, verdict):
    history = {"total": [1] * n_epochs, "positive": [1] * n_epochs}
    assert verdict in section(tmp_path, history, {"guided_epochs": n_epochs})


def test_the_figure_marks_the_stages_that_ran():
    layout = plot_losses({"contrast": [1] * 14}, SETTINGS | {"stage_two_epochs": 0}).layout
    frames = [(frame.label.text, frame.x0, frame.x1) for frame in layout.shapes]
    assert frames == [("stage i", 0, 10), ("fine-tuning", 10, 14)]


def explains_all(path, model):
    stages = overview.training_stages(model.history_, model.choices_["settings"])
    assert stages[-1].stop == len(model.history_["total"])
    page = section(path, model.history_, model.choices_["settings"])
    explained = page.partition('id="losses"')[2]
    return all(f">{name}</td>" in explained for name in model.history_.keys() - {"total"})


@pytest.mark.parametrize("name", ["active", "ccgc"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_models_of_earlier_releases_are_explained(tmp_path, name, version):
    path = Path(__file__).parents[1] / f"persistence/format_{version}/{name}.nearkin"
    assert explains_all(tmp_path, nearkin.load(path))


def test_every_stage_and_loss_of_a_new_fit_is_explained(tmp_path):
    pytest.importorskip("torch")
    features, adjacency, _ = nearkin.evaluation.make_planted_graph(60, 2, random_state=0)
    assert explains_all(tmp_path, nearkin.CCGC(2).fit(features, adjacency=adjacency))
    active = nearkin.ACTIVE(2, stage_one_epochs=1, stage_two_epochs=1, fine_tune_epochs=1)
    assert explains_all(tmp_path, active.fit([features, features**2]))
