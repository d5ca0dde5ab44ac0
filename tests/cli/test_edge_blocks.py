"""Graphs whose edges are read in blocks, on this machine and on a cluster on its loopback."""

import json
import os
import signal
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

from nearkin import CCGC, GraphClustering, load
from nearkin.analysis.partitions import node_table
from nearkin.data import edge_blocks
from nearkin.data.edge_blocks import blocks_of
from nearkin.data.matrices import undirected
from nearkin.ingest import edge_lists
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.formats import edge_files
from nearkin.methods import nodes
from nearkin.methods.consensus import voters
from nearkin.methods.consensus.belief import propagate, shared_directions
from nearkin.numerics.graphs import Walk

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

N_NODES = 1200
TRUTH = np.arange(N_NODES) % 4


def planted(stay, n_edges=30_000):
    """With loops, repeated edges, and pairs that are listed both ways."""
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(N_NODES, size=(2, n_edges))
    mates = targets - TRUTH[targets] + TRUTH[sources]
    targets = np.where(rng.random(n_edges) < stay, mates, targets)
    weights = rng.integers(2, 5, n_edges)
    return pd.DataFrame({"source": sources, "target": targets, "weight": weights})


def matrix(edges, n_nodes=N_NODES):
    ends = edges["source"], edges["target"]
    return sparse.csr_array((edges["weight"].astype(float), ends), (n_nodes, n_nodes))


def lazy(edges):
    return da.from_array(edges.to_numpy(), (2500, -1))


EDGES = planted(0.7)
FEATURES = np.eye(4, 12)[TRUTH] + np.random.default_rng(1).standard_normal((N_NODES, 12))


@pytest.fixture(autouse=True)
def small_bounds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in (edge_blocks, edge_lists, edge_files, nodes):
        monkeypatch.setattr(module, "LARGE_GRAPH_EDGES", 5000)
    monkeypatch.setattr(edge_lists, "BLOCK_EDGES", 8000)
    monkeypatch.setattr(edge_files, "TEXT_BYTES", 60_000)


def write_folder(edges):
    Path("edges").mkdir()
    for start in range(0, len(edges), 7000):
        edges[start : start + 7000].to_parquet(f"edges/{start}.parquet", row_group_size=2000)


def named(edges):
    return edges.assign(**edges[["source", "target"]].map("n{}".format))


def by_number(path):
    table = pd.read_csv(path, dtype={"id": str})
    return table.set_index(table["id"].str.lstrip("n").astype(int)).sort_index()


@pytest.mark.parametrize(
    "rows", [slice(None), np.random.default_rng(0).permutation(N_NODES)[:900], np.arange(100)]
)
@pytest.mark.parametrize("form", ["array", "frame", "square"])
def test_a_walk_takes_every_edge_of_any_nodes(form, rows):
    given = {
        "array": lambda: lazy(EDGES),
        "frame": lambda: dd.from_pandas(EDGES[["weight", "target", "source"]], 9),
        "square": lambda: da.from_array(sparse.csr_matrix(matrix(EDGES)), 500, asarray=False),
    }[form]()
    dataset = as_dataset(FEATURES, adjacency=given)
    assert dataset.adjacency.nnz < blocks_of(dataset.adjacency).nnz / 5
    ours = Walk(dataset.take(rows).adjacency, 0.5)
    theirs = Walk(matrix(EDGES)[rows][:, rows], 0.5)
    assert_array_equal(ours.n_neighbors, theirs.n_neighbors)
    assert_allclose(ours.hop(FEATURES[rows]), theirs.hop(FEATURES[rows]), atol=1e-5)


def test_the_sample_is_of_true_edges_and_joins_what_they_join():
    clique = np.transpose(np.triu_indices(60, 1))
    listed = np.vstack([clique + 60 * number for number in range(5)] + [[[0, 60], [61, 120]]])
    edges = pd.DataFrame(listed, columns=["source", "target"]).assign(weight=3)
    whole = undirected(matrix(edges, 302))
    sample = as_dataset(np.ones((302, 1)), adjacency=lazy(edges)).adjacency
    assert sample.nnz < whole.nnz / 5
    assert_array_equal(sample.data, whole[sample.nonzero()])
    assert_array_equal(connected_components(sample)[1], connected_components(whole)[1])


@pytest.mark.parametrize("method", [GraphClustering, CCGC])
@pytest.mark.parametrize("features", [None, FEATURES], ids=["edges alone", "features"])
def test_faint_communities_are_found_as_in_memory(method, features):
    if method is CCGC:
        pytest.importorskip("torch")
    edges = planted(0.35)

    def score(adjacency):
        model = method(4, random_state=0).fit(features, adjacency=adjacency)
        assert_array_equal(model.predict(features, adjacency=adjacency), model.labels_)
        return adjusted_rand_score(TRUTH, model.labels_)

    in_memory = score(matrix(edges))
    sample = sparse.csr_array(as_dataset(None, adjacency=lazy(edges)).adjacency)
    assert score(lazy(edges)) > in_memory - 0.02
    assert score(sample) < in_memory - 0.2


def test_the_table_between_many_communities_is_no_larger_than_the_sample(monkeypatch):
    graph = undirected(as_dataset(None, adjacency=lazy(planted(0))).adjacency)
    louvain = Mock(wraps=voters._louvain)
    monkeypatch.setattr(voters, "_louvain", louvain)

    def largest_table(most_cells):
        louvain.reset_mock()
        monkeypatch.setattr(voters, "MOST_CELLS", most_cells)
        list(voters.communities([graph], [20], range(1, 100), np.random.default_rng(0)))
        return max(call.args[0].nnz for call in louvain.call_args_list)

    assert largest_table(graph.nnz) <= graph.nnz < largest_table(np.inf) / 2


def test_beliefs_pass_along_every_edge():
    edges = planted(0.3)
    features = np.eye(4, 12)[TRUTH] * -0.5 + FEATURES
    start = features[:, :4].argmax(axis=1)
    scores = []
    for given in (matrix(edges), lazy(edges)):
        graph = undirected(as_dataset(None, adjacency=given).adjacency)
        rng = np.random.default_rng(0)
        beliefs = propagate(graph, features, start, rng)
        scores.append(adjusted_rand_score(TRUTH, beliefs.argmax(axis=1)))
        assert shared_directions(graph, FEATURES, rng) == 3
    assert scores[1] > max(scores[0] - 0.02, adjusted_rand_score(TRUTH, start) + 0.5)


def test_leaves_follow_their_hosts_and_lone_nodes_are_unassigned():
    leaves = {"source": np.arange(300) % 6, "target": N_NODES + 1 + np.arange(300), "weight": 3}
    edges = pd.concat([EDGES, pd.DataFrame(leaves)])
    labels = GraphClustering(random_state=0).fit(None, adjacency=lazy(edges)).labels_
    assert adjusted_rand_score(TRUTH, labels[:N_NODES]) > 0.99
    assert labels[N_NODES] == -1
    assert_array_equal(labels[leaves["target"]], labels[leaves["source"]])


def test_the_scale_of_the_weights_does_not_count():
    fits = [
        GraphClustering(random_state=0).fit(None, adjacency=lazy(EDGES * [1, 1, scale]))
        for scale in (1, 2.0**-60)
    ]
    assert_array_equal(fits[0].embedding_, fits[1].embedding_)


def test_two_rows_of_ends_are_edges_too():
    edges = as_dataset(None, adjacency=lazy(EDGES)[:, :2].T).adjacency
    assert blocks_of(edges).nnz == undirected(matrix(EDGES)).nnz


def test_few_edges_give_exactly_the_fit_in_memory():
    edges = EDGES[:4000]
    fits = [
        GraphClustering(random_state=0).fit(FEATURES, adjacency=own)
        for own in (lazy(edges), matrix(edges))
    ]
    assert_array_equal(fits[0].embedding_, fits[1].embedding_)


def test_a_frames_ids_join_the_features_and_the_model_is_saved_and_split():
    features = pd.DataFrame(FEATURES).rename("n{}".format).add_prefix("x")[::-1]
    edges = dd.from_pandas(named(EDGES), 5)
    GraphClustering(2, random_state=0).fit(features, adjacency=edges).save("model.nearkin")
    model = load("model.nearkin")
    assert_array_equal(model.predict(features, adjacency=edges), model.labels_)
    model = model.split(0, features, adjacency=edges)
    assert pd.crosstab(TRUTH[::-1], model.labels_).max(axis=1).sum() > 0.97 * N_NODES
    assert model.n_clusters_ > 2


@pytest.mark.parametrize("file", ["edges", "edges.csv", "edges.txt"])
def test_the_command_reports_on_every_edge(nearkin, file):
    write_folder(named(EDGES))
    named(EDGES).to_csv("edges.csv", index=False)
    np.savetxt("edges.txt", EDGES, "%d", header="A network\n")
    run = nearkin(f"graph {file} --backed --json" + " --no-report" * (file != "edges"))
    assert "30,000 rows in blocks" in run.err
    whole = undirected(matrix(EDGES))
    assert run.json()["data"]["n_edges"] == whole.nnz // 2
    found = by_number("out/nodes.csv")
    assert adjusted_rand_score(TRUTH, found["cluster"]) > 0.99
    expected = node_table(whole, found["cluster"].to_numpy())
    assert_allclose(found[expected.columns], expected, atol=1e-5)
    nearkin(f"graph {file} --no-report -o memory")
    modularity = json.loads(Path("memory/run.json").read_text())["network"]["modularity"]
    assert run.json()["network"]["modularity"] == pytest.approx(modularity)
    nearkin(f"predict out/model.nearkin --edges {file} --backed -o again")
    assert by_number("again/clusters.csv")["cluster"].equals(found["cluster"])


@pytest.mark.parametrize(
    ("columns", "flags", "message", "cure"),
    [
        ({"relation": "cites"}, "", "cannot have relations", "--relation none"),
        ({}, "--directed", "a direction", ""),
        ({}, "--roles", "with roles", ""),
        ({}, "--graph-format gexf", "with --graph-format", ""),
        ({"weight": np.r_[np.ones(29_999), -1]}, "", "no sign", "--weight none"),
        ({"target": [*map(str, EDGES["target"][1:]), None]}, "", "only one end", ""),
        ({"target": "a@x.org; b@x.org"}, "", "several addresses", ""),
    ],
)
def test_what_blocks_cannot_do_is_refused(nearkin, columns, flags, message, cure):
    write_folder(EDGES.assign(**columns))
    assert message in nearkin(f"graph edges --backed --no-report {flags}", 2).err
    if cure:
        nearkin(f"graph edges --backed --no-report {cure}")


@pytest.mark.slow
def test_two_workers_give_the_same_labels_though_one_is_killed(nearkin, monkeypatch):
    write_folder(named(planted(0.35)))
    line = "graph edges --no-report"
    nearkin(f"{line} --backed -o here")
    each = edge_blocks.EdgeBlocks.each
    passes = []
    killed = []

    def kill_in_the_tenth_pass(self, function, values):
        passes.append(function)
        if len(passes) == 10:
            worker = max(cluster.scheduler.workers.values(), key=lambda own: own.nbytes)
            killed.append(worker.address)
            os.kill(worker.pid, signal.SIGKILL)
        return each(self, function, values)

    monkeypatch.setattr(edge_blocks.EdgeBlocks, "each", kill_in_the_tenth_pass)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        nearkin(f"{line} -o there --scheduler {cluster.scheduler_address}")
        assert killed and killed[0] not in cluster.scheduler.workers
    for name in ("clusters.csv", "embedding.csv", "nodes.csv"):
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes()
