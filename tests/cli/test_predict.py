"""`predict` reads new files as the fit read its own, without being told again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from nearkin import load

QUICK = "-k 3 --no-report --no-impute"
GROUPS = np.arange(75) % 3
POINTS = np.random.default_rng(0).normal(size=(75, 4)).round(2) + 9 * np.eye(3, 4)[GROUPS]
IDS = pd.Index([f"n{row}" for row in range(75)], name="id")
TABLE = pd.DataFrame(POINTS, IDS, list("abcd"))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def clusters(folder):
    return pd.read_csv(f"{folder}/clusters.csv", index_col="id")["cluster"]


def embedding(folder):
    return pd.read_csv(f"{folder}/embedding.csv", index_col="id")


def test_each_file_gets_the_flags_of_the_one_it_continues_whatever_its_name(nearkin):
    first = TABLE.mask(np.eye(75, 4, dtype=bool) | np.eye(75, 4, -9, dtype=bool), -50)
    second = TABLE.add_prefix("p").assign(pe=[-50, 1, 2] * 25).T
    for names, rows in (("one", "two"), slice(None)), (("x", "y"), slice(2)):
        first[rows].to_csv(f"{names[0]}.csv")
        second.iloc[:, rows].to_csv(f"{names[1]}.csv", encoding="utf-16")
    flags = "--for one.csv:missing-value=-50 --for two.csv:encoding=utf-16"
    nearkin(f"views one.csv two.csv {flags} {QUICK}")
    nearkin("predict out/model.nearkin y.csv x.csv")
    assert np.allclose(embedding("predicted"), embedding("out")[:2], atol=1e-4)
    model = load("out/model.nearkin")
    assert np.allclose(
        model.transform({"one": first, "two": second.T}), model.embedding_, atol=1e-4
    )


def test_a_new_file_may_lie_the_other_way_and_lack_the_batches_and_the_labels(nearkin):
    TABLE.assign(run=["u", "v", "w", "u", "v"] * 15, kind=GROUPS).T.to_csv("turned.csv")
    nearkin(f"views turned.csv --transpose --batch run --label-column kind {QUICK}")
    TABLE[:6].to_csv("new.csv")
    assert "fitted with batches" in nearkin("predict out/model.nearkin new.csv").err
    assert clusters("predicted").equals(clusters("out")[:6])


def test_new_rows_need_not_show_the_decimal_mark(nearkin):
    TABLE.assign(e=1200 + GROUPS).to_csv("all.csv", sep=";", decimal=",")
    nearkin(f"views all.csv {QUICK}")
    Path("new.csv").write_text("id;a;b;c;d;e\nq;0;9;0;0;1.201\n")
    Path("plain.csv").write_text("id,a,b,c,d,e\nq,0.0,9,0,0,1201\n")
    nearkin("predict out/model.nearkin new.csv")
    nearkin("predict out/model.nearkin plain.csv -o plain")
    assert embedding("predicted").equals(embedding("plain"))


def test_one_sample_of_a_long_table_may_lack_a_feature(nearkin):
    long = TABLE.rename_axis(index="who", columns="what").stack().rename("level")
    long.to_csv("all.csv")
    nearkin(f"views all.csv --long who,what,level {QUICK}")
    long[:3].to_csv("new.csv")
    nearkin("predict out/model.nearkin new.csv")
    assert clusters("predicted").equals(clusters("out")[:1])


@pytest.mark.parametrize("as_list", [True, False])
def test_new_nodes_are_placed_by_their_distances(as_list, nearkin):
    distances = pd.DataFrame(cdist(POINTS, POINTS), IDS, list(IDS))
    distances.iloc[:60, :60].to_csv("fitted.csv")
    new = distances.iloc[60:, :60]
    (new.stack().rename_axis(["from", "to"]).rename("km") if as_list else new).to_csv("new.csv")
    nearkin(f"graph fitted.csv --distances {QUICK}")
    nearkin("predict out/model.nearkin --edges new.csv")
    assert list(clusters("predicted")[IDS[60:]]) == list(clusters("out")[:15])
