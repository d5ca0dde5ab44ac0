import argparse
import json
import multiprocessing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, triu

from benchmarks.harness import Bench, Case, Run
from benchmarks.harness.pages import gain_verdict, score_table, to_markdown
from benchmarks.scale import ceilings
from benchmarks.variants import paired, replacements
from nearkin.data.errors import InputError
from nearkin.evaluation import make_planted_graph

SMALL = Run(Case("planted_views", n_samples=200), "kmeans")


@pytest.fixture
def make_bench(tmp_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.harness", "nearkin.estimators.base"])

    def make(redo=None):
        options = argparse.Namespace(cache=tmp_path, threads=1, jobs=1, seeds=None, redo=redo)
        return Bench(options, context)

    return make


def test_shuffling_keeps_each_node_with_its_features_edges_and_class(tmp_path, monkeypatch):
    _, adjacency, labels = make_planted_graph(40, 4, random_state=0)
    rows = csr_array(np.eye(40))
    parts = {f"x_{part}": getattr(rows, part) for part in ("data", "indices", "indptr", "shape")}
    edges = np.transpose(triu(adjacency).nonzero())
    (tmp_path / "data/graphs").mkdir(parents=True)
    np.savez(tmp_path / "data/graphs/small.npz", edges=edges, labels=labels, **parts)
    monkeypatch.setenv("NEARKIN_DATA", str(tmp_path))
    dataset, truth = Case("small").load(0)
    order = dataset.views[0].values.indices
    assert (order != np.arange(40)).any()
    assert (truth == labels[order]).all()
    assert (dataset.adjacency != adjacency[order][:, order]).nnz == 0


def test_real_data_is_found_only_through_the_variable(monkeypatch):
    monkeypatch.delenv("NEARKIN_DATA", raising=False)
    with pytest.raises(InputError, match="Set NEARKIN_DATA"):
        Case("cora").load(0)


def test_a_table_of_scores_is_escaped_markdown():
    runs = pd.DataFrame({"case": "c", "method": ["z|<b>", "z|<b>", "a"], "seed": [0, 1, 0]})
    runs = runs.assign(**dict.fromkeys(["acc", "nmi", "ari", "f1", "seconds"], (0.5, 0.7, 0.9)))
    assert to_markdown(score_table(runs, ["acc"])).splitlines() == [
        "| case | method | seeds | ACC | seconds |",
        "|---|---|---|---|---|",
        r"| c | z\|\<b> | 2 | 60.0 ± 14.1 | 0.60 |",
        "| c | a | 1 | 90.0 | 0.90 |",
    ]


@pytest.mark.slow
def test_equal_runs_are_fitted_once_unless_redone(make_bench):
    runs = [SMALL, replace(SMALL, title="again"), replace(SMALL, params={"n_clusters": 2})]
    first = make_bench().run(runs)
    assert first["method"].tolist() == ["kmeans", "again", "kmeans"]
    assert first["seconds"][0] == first["seconds"][1]
    assert first["acc"][0] > 0.3 > first["acc"][2]
    assert make_bench().run(runs)["seconds"].equals(first["seconds"])
    redone = make_bench(redo="all").run(runs)
    assert redone["acc"].equals(first["acc"])
    assert redone["seconds"][0] == redone["seconds"][1] != first["seconds"][0]


@pytest.mark.slow
def test_runs_of_older_code_are_noticed_and_can_be_redone(make_bench, tmp_path):
    run = replace(SMALL, method="auto", params={"n_clusters": 3})
    make_bench().run([run])
    (path,) = tmp_path.iterdir()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"code": "older", "acc": -1}))
    bench = make_bench()
    assert bench.run([run])["acc"].item() == -1
    assert list(bench.used.values()) == ["stale"]
    assert make_bench(redo="stale").run([run])["acc"].item() > 0


def test_a_time_out_is_kept_until_there_is_more_time(make_bench):
    hurried = Run(Case("planted_views", n_samples=20_000), "kmeans", limit=0.001)
    statuses = make_bench().run([hurried, replace(hurried, limit=600)])["status"]
    assert statuses.tolist() == ["timed out", "done"]


def test_only_a_run_with_a_limit_may_fail(make_bench, tmp_path):
    wrong = replace(SMALL, method="ccgc")
    assert "needs a graph" in make_bench().run([replace(wrong, limit=60)])["status"].item()
    with pytest.raises(RuntimeError, match="needs a graph"):
        make_bench().run([wrong])
    assert not list(tmp_path.iterdir())


def test_neither_features_nor_edges_alone_solve_the_hard_graph():
    best = ceilings(Run(Case("hard_graph", n_samples=50_000), "ceilings"))["ceilings"]
    assert max(best["features"], best["edges"]) < 0.6 < 0.75 < best["both"]


@pytest.mark.parametrize(("gain", "word"), [(3, "Held"), (1, "Unclear"), (-3, "Did not hold")])
def test_a_small_gain_settles_no_claim(gain, word):
    assert gain_verdict("it helps.", gain, "none").startswith(f"**{word} here")


def test_variants_are_compared_set_by_set():
    index = pd.MultiIndex.from_product([["table"], list("abcd")], names=["kind", "name"])
    first = pd.DataFrame({"given": [10.0, 40, 70, 90]}, index)
    *_, whole = paired(first, first + np.c_[[1, 1, 3, 3]])
    assert whole == {"kind": "all", "given": "+2.0 ± 0.6"}
    assert replacements("vote.POWER=2; voters.COUNTS=(4, 2)") == {
        "vote.POWER": 2,
        "voters.COUNTS": (4, 2),
    }
