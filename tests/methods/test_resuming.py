"""Checkpoints: an interrupted run ends exactly as an unbroken one does."""

import hashlib
from functools import partial

import numpy as np
import pytest

from nearkin.data.errors import InputError
from nearkin.methods.active.model import PAPER

pytestmark = pytest.mark.sweep


@pytest.fixture(params=["active", "ccgc"])
def fit(request, active, ccgc, monkeypatch):
    """Six epochs a restart, each followed by a checkpoint."""
    monkeypatch.setattr("nearkin.methods.training.session.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("nearkin.methods.training.session.monotonic", lambda: 0)
    return active if request.param == "active" else partial(ccgc, n_restarts=2)


def interrupt(fit, after, **parameters):
    epochs = []

    def stop(epoch):
        epochs.append(epoch)
        if len(epochs) == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(callback=stop, **parameters)


@pytest.mark.parametrize("preset", ["paper", "fast"])
def test_resuming_after_any_epoch_equals_an_unbroken_run(fit, preset, tmp_path):
    epochs = []
    whole = fit(preset=preset, callback=epochs.append)
    for after in range(1, len(epochs) + 1):
        parameters, rest = {"preset": preset, "checkpoint": tmp_path / str(after)}, []
        interrupt(fit, after, **parameters)
        resumed = fit(resume=True, callback=rest.append, **parameters)
        assert len(rest) == len(epochs) - after
        assert resumed.history_ == whole.history_
        np.testing.assert_array_equal(resumed.embedding_, whole.embedding_)


def test_a_run_without_a_seed_resumes_with_the_one_that_it_drew(fit, tmp_path):
    parameters = {"random_state": None, "checkpoint": tmp_path / "checkpoint"}
    first = fit(**parameters)
    np.testing.assert_array_equal(fit(resume=True, **parameters).embedding_, first.embedding_)


@pytest.mark.parametrize(
    "change",
    [{"data_seed": 1}, {"learning_rate": 0.123}, {"random_state": 1}],
    ids=["data", "settings", "seed"],
)
def test_the_checkpoint_of_another_run_is_refused_and_kept(fit, tmp_path, change):
    path = tmp_path / "checkpoint"
    interrupt(fit, 1, checkpoint=path)
    kept = path.read_bytes()
    with pytest.raises(InputError, match="other data or settings"):
        fit(checkpoint=path, resume=True, **change)
    assert path.read_bytes() == kept


def test_a_released_checkpoint_of_actives_paper_preset_keeps_its_fingerprint():
    spelled = hashlib.sha256(str(PAPER).encode()).hexdigest()
    assert spelled.startswith("99f748554696b47d")
