"""Two CPU processes that train together, by gloo on loopback. They run this file as a script."""

import atexit
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from torch import distributed

from nearkin import ACTIVE, CCGC
from nearkin.cli import main
from nearkin.evaluation import make_planted_graph, make_planted_views
from nearkin.methods.training.loop import Ranks

VIEWS = make_planted_views(41, 3, n_features=6, random_state=0)[0]


def gradients():
    """The gradient in each stage of both methods. At a rate of 0 the weights stay as they began."""
    found = {}

    def keep(epoch):
        parts = [p.grad.flatten() for p in epoch._learner.parameters if p.grad is not None]
        found[f"{preset} {epoch.stage}"] = np.concatenate(parts)

    features, adjacency, _ = make_planted_graph(41, 3, separation=1, random_state=0)
    for preset in ("paper", "fast"):
        common = {"preset": preset, "learning_rate": 0, "device": "cpu", "random_state": 0}
        epochs = {"stage_one_epochs": 1, "stage_two_epochs": 1, "fine_tune_epochs": 1}
        ACTIVE(3, callback=keep, **epochs, **common).fit(VIEWS)
        epochs = {"warmup_epochs": 1, "guided_epochs": 1, "n_restarts": 1}
        model = CCGC(3, callback=keep, **epochs, **common).fit(features, adjacency=adjacency)
    return found, model.choices_["processes"]


def train_twice():
    """Both ranks save their gradients, and then run the command until rank 1 dies."""
    ACTIVE(3, stage_one_epochs=0, stage_two_epochs=0, fine_tune_epochs=0, device="cpu").fit(VIEWS)
    # That fit made the slow imports, so the fork spares the second rank them.
    rank = 0 if os.fork() else 1
    os.environ.update(RANK=str(rank), WORLD_SIZE="2")
    # Registered before the group exists, so run after it is destroyed.
    atexit.register(lambda: print("group left:", distributed.is_initialized(), file=sys.stderr))
    found, processes = gradients()
    assert processes == 2
    np.savez(f"rank{rank}.npz", **found)
    if rank == 1:
        Ranks.sum_gradients = lambda *_: signal.raise_signal(signal.SIGKILL)
    else:
        atexit.register(lambda: print("rank 1:", os.waitstatus_to_exitcode(os.wait()[1])))
    main(["views", "0.csv", "1.csv", "-k", "3", "--method", "active", "--device", "cpu"])


@pytest.mark.slow
def test_two_processes_have_the_gradients_of_one_and_write_nothing_if_one_dies(tmp_path):
    for number, view in enumerate(VIEWS):
        frame = pd.DataFrame(view).add_prefix("gene").add_prefix("s", axis=0).dropna()
        frame.to_csv(tmp_path / f"{number}.csv", index_label="id")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        group = {
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(probe.getsockname()[1]),
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
            "OMP_NUM_THREADS": "1",
        }
    options = {"cwd": tmp_path, "env": os.environ | group, "text": True, "timeout": 200}
    done = subprocess.run([sys.executable, __file__], capture_output=True, **options)
    assert done.returncode == 1 and f"rank 1: -{signal.SIGKILL.value}" in done.stdout, done.stderr
    assert "group left: False" in done.stderr
    files = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {"0.csv", "1.csv", "rank0.npz", "rank1.npz"}

    alone, _ = gradients()
    assert len(alone) == 2 * (3 + 2)
    with np.load(tmp_path / "rank0.npz") as first, np.load(tmp_path / "rank1.npz") as second:
        for stage, expected in alone.items():
            np.testing.assert_array_equal(first[stage], second[stage])
            assert np.linalg.norm(first[stage] - expected) < 1e-3 * np.linalg.norm(expected), stage


def test_a_stray_world_size_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for name in ("RANK", "MASTER_ADDR", "MASTER_PORT"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(ValueError, match="unset WORLD_SIZE"):
        ACTIVE(3, device="cpu").fit(VIEWS)


if __name__ == "__main__":
    train_twice()
