"""Inputs that are read in blocks, on this machine and on a cluster on its loopback address."""

import json
import os
import signal
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from nearkin import MultiViewClustering
from nearkin.cli import scheduler as command
from nearkin.estimators import fitting as sampling
from nearkin.evaluation import make_planted_views
from nearkin.ingest import blocks
from nearkin.ingest.formats import scverse

da, distributed = pytest.importorskip("dask.array"), pytest.importorskip("distributed")
zarr = pytest.importorskip("zarr")

VIEWS, TRUTH = make_planted_views(600, 3, n_features=8, paired=0.6, separation=6, random_state=0)


@pytest.fixture(autouse=True)
def stores(tmp_path, monkeypatch):
    """Two views in twelve blocks each, of which a fit sees a quarter."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(scverse, "CHUNK_CELLS", 400)
    monkeypatch.setattr(blocks, "FEWEST_ROWS", 1)
    monkeypatch.setattr(sampling, "MOST_ROWS", 150)
    for name, view in zip(["rna", "protein"], VIEWS, strict=True):
        zarr.create_array(f"{name}.zarr", data=view, chunks=(50, 8))


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit="1GB",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as started:
        yield started


def labels_in(folder):
    return pd.read_csv(f"{folder}/clusters.csv")["cluster"]


def test_every_row_is_written_and_predicted_alike(nearkin):
    run = nearkin("views rna.zarr protein.zarr -k 3 --json")
    assert "random sample of all 600" in run.err
    assert (run.json()["data"]["n_samples"], run.json()["data"]["n_sampled"]) == (600, 150)
    assert adjusted_rand_score(TRUTH, labels_in("out")) > 0.97
    assert labels_in("out").value_counts().sort_index().is_monotonic_decreasing
    assert pd.read_csv("out/levels.csv")["k3"].equals(labels_in("out"))
    assert len(pd.read_csv("out/embedding.csv")) == 600
    nearkin("predict out/model.nearkin rna.zarr protein.zarr -o again")
    assert labels_in("again").equals(labels_in("out"))


def test_a_damaged_block_is_one_message(nearkin):
    Path("rna.zarr/c/7/0").write_bytes(b"cut off")
    assert "block of the input could not be" in nearkin("views rna.zarr protein.zarr", 2).err
    assert not Path("out/clusters.csv").exists()


@pytest.mark.slow
def test_a_cluster_gives_this_machines_labels(nearkin, cluster):
    line = "views rna.zarr protein.zarr -k 3 --no-report"
    nearkin(f"{line} -o here")
    before = cluster.scheduler.n_tasks
    nearkin(f"{line} -o there --scheduler {cluster.scheduler_address}")
    assert cluster.scheduler.n_tasks > before
    assert labels_in("there").equals(labels_in("here"))
    assert json.loads(Path("there/run.json").read_text())["scheduler"] == cluster.scheduler_address


@pytest.mark.slow
def test_a_worker_may_die_in_mid_run(cluster, tmp_path):
    def die_on_second_reading(block, block_id=None):
        """The first reading is for the sample, and the second for the labels."""
        if block_id[0] == 7:
            with (tmp_path / "readers").open("a") as file:
                print(os.getpid(), file=file)
            if len((tmp_path / "readers").read_text().split()) == 2:
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    rna, protein = da.from_zarr(tmp_path / "rna.zarr"), da.from_zarr(tmp_path / "protein.zarr")
    expected = MultiViewClustering(3, random_state=0).fit([rna, protein]).labels_
    with distributed.Client(cluster):
        deadly = rna.map_blocks(die_on_second_reading, meta=rna._meta)
        labels = MultiViewClustering(3, random_state=0).fit([deadly, protein]).labels_
    _, killed, *later = (tmp_path / "readers").read_text().split()
    assert later and killed not in later
    np.testing.assert_array_equal(labels, expected)


def test_an_unreachable_scheduler(nearkin, monkeypatch):
    monkeypatch.setattr(command, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:  # It is bound, so that nothing else can listen there.
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        error = nearkin(f"views rna.zarr --scheduler {address}", 2).err
    assert f"no Dask scheduler answers at {address}" in error
