"""Two CPU processes that train together, by gloo on loopback. Each runs this file as a script."""

import atexit
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from torch import distributed

from nearkin import ACTIVE, CCGC
from nearkin.cli import main
from nearkin.evaluation import make_planted_graph, make_planted_views
from nearkin.methods.training.ranks import Ranks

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


def save_gradients():
    # Registered first, so run last.
    atexit.register(lambda: print("group left:", distributed.is_initialized(), file=sys.stderr))
    found, processes = gradients()
    assert processes == 2
    np.savez(f"rank{os.environ['RANK']}.npz", **found)


def cluster_until_rank_1_dies():
    if os.environ["RANK"] == "1":
        Ranks.sum_gradients = lambda *_: signal.raise_signal(signal.SIGKILL)
    main(["views", "0.csv", "1.csv", "-k", "3", "--method", "active", "--device", "cpu"])


def run_two(function, folder):
    """Each rank's exit status and stderr. No launcher stops the one when the other fails."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        group = {
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(probe.getsockname()[1]),
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
            "WORLD_SIZE": "2",
            "OMP_NUM_THREADS": "1",
        }
    with ExitStack() as stack:
        ranks = []
        for rank in "01":
            process = subprocess.Popen(
                [sys.executable, __file__, function.__name__],
                cwd=folder,
                env=os.environ | group | {"RANK": rank},
                stderr=subprocess.PIPE,
                text=True,
            )
            ranks.append(stack.enter_context(process))
            stack.callback(process.kill)
        errors = [process.communicate(timeout=200)[1] for process in ranks]
    return [process.returncode for process in ranks], errors


def test_two_processes_have_the_gradients_of_one(tmp_path):
    statuses, errors = run_two(save_gradients, tmp_path)
    assert statuses == [0, 0], errors
    assert all("group left: False" in error for error in errors)
    alone, _ = gradients()
    assert len(alone) == 2 * (3 + 2)
    with np.load(tmp_path / "rank0.npz") as first, np.load(tmp_path / "rank1.npz") as second:
        for stage, expected in alone.items():
            np.testing.assert_array_equal(first[stage], second[stage])
            assert np.linalg.norm(first[stage] - expected) < 1e-3 * np.linalg.norm(expected), stage


def test_a_rank_that_dies_ends_the_command_with_an_error_and_no_output(tmp_path):
    for number, view in enumerate(VIEWS):
        frame = pd.DataFrame(view).add_prefix("gene").add_prefix("s", axis=0).dropna()
        frame.to_csv(tmp_path / f"{number}.csv", index_label="id")
    statuses, errors = run_two(cluster_until_rank_1_dies, tmp_path)
    assert statuses == [1, -signal.SIGKILL], errors
    files = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {"0.csv", "1.csv"}


def test_a_stray_world_size_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for name in ("RANK", "MASTER_ADDR", "MASTER_PORT"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(ValueError, match="unset WORLD_SIZE"):
        ACTIVE(3, device="cpu").fit(VIEWS)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
