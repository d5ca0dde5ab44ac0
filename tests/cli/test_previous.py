"""--previous, on each kind of fit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

QUICK = "--no-report --no-impute"


def month(name, seed, **sizes):
    """Each month has a level of `plan` that the others lack."""
    rng = np.random.default_rng(seed)
    kinds = np.repeat(list(sizes), list(sizes.values()))
    values = 9 * (kinds[:, None] == list("abcd")) + rng.normal(size=(len(kinds), 4))
    ids = pd.Index([f"{kind}-{name}-{row}" for row, kind in enumerate(kinds)], name="id")
    table = pd.DataFrame(values, ids).add_prefix("x")
    table.assign(plan=np.where(kinds == "a", "gold", rng.choice(["basic", name], len(ids)))).to_csv(
        f"{name}.csv"
    )


def names(folder):
    table = pd.read_csv(f"{folder}/clusters.csv")
    return table.groupby(table["id"].str[0])["name"].agg(lambda own: own.mode()[0]).to_dict()


def test_a_folder_follows_its_own_earlier_run(nearkin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    month("may", 0, a=90, b=60, c=30)
    month("june", 1, a=30, b=60, c=90)
    month("july", 2, a=60, b=90, c=30)
    Path("names.csv").write_text("cluster,name\n0,=loyal\n")
    nearkin(f"views may.csv -k 3 {QUICK} -o first")
    nearkin(f"edit first --names names.csv {QUICK} -o out")
    for name in "june", "july":
        done = nearkin(f"views {name}.csv -k 3 --previous out -o out {QUICK}")
        assert names("out") == {"a": "'=loyal", "b": "C1", "c": "C2"}
        assert done.out.count("continued") == 3
        assert f"In matching to the earlier run: {name}.csv, column 'plan'" in done.err
    nearkin("edit out --merge C1,C2")
    changes = pd.read_csv("edited/changes.csv").query("change not in ('moved', 'joined')")
    assert sorted(changes["change"]) == ["continued", "merged", "merged"]
    assert "From the earlier clusters" in Path("edited/report.html").read_text()
    nearkin(f"views july.csv -k 3 {QUICK}")
    assert not Path("out/changes.csv").exists()
    assert "model.nearkin" in nearkin("views july.csv --previous .", 2).err


def test_a_graph_follows_by_its_ids(nearkin, network):
    nearkin(f"graph edges.csv --features nodes.csv -k 3 {QUICK}")
    done = nearkin(f"graph edges.csv -k 2 --previous out -o later {QUICK} --json").json()
    changes = pd.DataFrame(done["changes"]).query("change != 'moved'")
    assert sorted(changes["change"]) == ["continued", "merged", "merged"]
    assert pd.read_csv("later/changes.csv")["shared"].sum() == 90


def test_every_row_in_blocks_gets_the_name_that_its_sample_inherits(nearkin, tmp_path, monkeypatch):
    anndata = pytest.importorskip("anndata")
    pytest.importorskip("dask")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nearkin.estimators.fitting.MOST_ROWS", 150)
    for name, sizes, flags in (
        ("may", (300, 200, 100), ""),
        ("june", (100, 200, 300), "--previous out"),
    ):
        month(name, 0, **dict(zip("abc", sizes, strict=True)))
        table = pd.read_csv(f"{name}.csv", index_col=0).drop(columns="plan")
        anndata.AnnData(table).write(f"{name}.h5ad")
        assert "random sample" in nearkin(f"views {name}.h5ad --backed -k 3 {flags} {QUICK}").err
    assert names("out") == {"a": "C0", "b": "C1", "c": "C2"}
    assert pd.read_csv("out/changes.csv")["samples"].sum() == 150


def test_nothing_anonymous_inherits_a_rare_label(nearkin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    month("may", 0, a=90, b=60, c=30)
    month("june", 1, a=30, b=60, c=90)
    table = pd.read_csv("may.csv")
    table.loc[:1, "sure"] = "zqrare"
    table.loc[90:99, "sure"] = "usual"
    table.to_csv("may.csv", index=False)
    nearkin(f"views may.csv --known-column sure -k 3 {QUICK}")
    nearkin("views june.csv -k 3 --previous out --anonymous")
    assert names("out")["a"] == "zqrare"
    for name in "model.nearkin", "report.html":
        held = Path("out", name).read_bytes()
        assert b"usual" in held and b"zqrare" not in held
