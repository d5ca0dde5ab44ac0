"""Relations, direction, signs and kinds of node, from the files to the prediction."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

QUICK = "--no-report --no-impute"
N = 150
FITTED = 135
GROUPS = np.arange(N) % 3
ALIKE = np.eye(3)
NEXT = np.roll(ALIKE, 1, axis=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drawn(chances, seed=0, **columns):
    """Edges between numbered nodes, with a chance for each pair of groups."""
    is_edge = np.random.default_rng(seed).random((N, N)) < chances[GROUPS][:, GROUPS]
    return pd.DataFrame(np.argwhere(is_edge), columns=["from", "to"]).assign(**columns)


def save(*parts, ends=("from", "to"), **keywords):
    """old.csv has the edges among the first nodes, and new.csv the others."""
    edges = pd.concat(parts)
    is_old = edges[list(ends)].lt(FITTED).all(axis=1)
    edges[is_old].to_csv("old.csv", index=False, **keywords)
    edges[~is_old].to_csv("new.csv", index=False, **keywords)


def mail():
    save(drawn(0.12 * ALIKE + 0.003, type="to"), drawn(np.full((3, 3), 0.2), 1, type="bcc"))


def trust(header=True):
    friends = drawn(0.05 * ALIKE + 0.02, RATING=2, TIME=1289241911.5)
    save(friends, drawn(0.12 * (1 - ALIKE), 1, RATING=-10, TIME=1289241941.5), header=header)


def ratings():
    edges = drawn(0.25 * ALIKE + 0.01, rating=4.5, timestamp=964982703)
    save(edges.rename(columns={"from": "userId", "to": "movieId"}), ends=["userId"])
    genres = np.array(["Action|Crime", "Comedy|Drama", "Animation|Children"])[GROUPS]
    pd.DataFrame({"movieId": range(N), "genres": genres}).to_csv("movies.csv", index=False)


def clusters(folder):
    return pd.read_csv(f"{folder}/clusters.csv", dtype={"id": str}, index_col="id")


def check_groups(n_new=N - FITTED):
    """The fitted nodes and the new ones, taken together, are in the planted groups."""
    old, new = (clusters(folder)["cluster"] for folder in ("out", "predicted"))
    assert (new >= 0).sum() == n_new
    for found in old, new, pd.concat([old, new]):
        found = found[found >= 0]
        assert adjusted_rand_score(GROUPS[found.index.astype(int)], found) > 0.75


PREDICT = "predict out/model.nearkin --edges new.csv -o predicted --no-report"


@pytest.mark.parametrize("method", ["auto", "ccgc"])
def test_a_relation_of_noise_counts_little(nearkin, method):
    if method == "ccgc":
        pytest.importorskip("torch")
    mail()
    run = nearkin(f"graph old.csv -k 3 --method {method} --json {QUICK}").json()
    assert run["choices"]["relation_weights"]["to"] > 0.9
    nearkin(PREDICT)
    check_groups()


def test_the_report_says_how_much_each_relation_counted(nearkin):
    mail()
    nearkin("graph old.csv -k 3")
    assert "bcc" in Path("out/report.html").read_text(encoding="utf-8")


def test_new_edges_may_have_some_relations_or_none_but_no_other(nearkin):
    mail()
    nearkin(f"graph old.csv -k 3 {QUICK}")
    edges = pd.read_csv("new.csv").query("type == 'to'")
    edges.to_csv("new.csv", index=False)
    nearkin(PREDICT)
    check_groups()
    edges.drop(columns="type").to_csv("new.csv", index=False)
    assert "--relation none" in nearkin(f"{PREDICT} --force", 2).err
    nearkin(f"{PREDICT} --force --relation none")
    check_groups()
    edges.assign(type="fwd").to_csv("new.csv", index=False)
    assert "and not 'fwd'" in nearkin(f"{PREDICT} --force", 2).err


def test_direction_is_used_remembered_and_kept_by_an_edit(nearkin):
    save(drawn(0.2 * NEXT + 0.1 * ALIKE))
    nearkin(f"graph old.csv -k 3 --directed {QUICK}")
    nearkin(PREDICT)
    check_groups()
    run = nearkin(f"edit out --merge 0,1 --json {QUICK}").json()
    assert run["choices"]["directed"] and len(run["cluster_sizes"]) == 2


@pytest.mark.parametrize("header", [True, False])
def test_ratings_of_trust_set_foes_apart(nearkin, header):
    trust(header)
    nearkin(f"graph old.csv -k 3 {QUICK}")
    nearkin(PREDICT)
    check_groups()


def test_a_model_of_roles_takes_the_signs_that_its_own_edges_had(nearkin):
    trust()
    nearkin(f"graph old.csv -k 2 --roles {QUICK}")
    nearkin(PREDICT)
    assert len(clusters("predicted")) == N - FITTED


@pytest.mark.parametrize("films", ["", "movies.csv"])
def test_users_are_clustered_by_their_films(nearkin, films):
    ratings()
    nearkin(f"graph old.csv --features movies.csv --target-kind user {QUICK}")
    found = clusters("out")
    assert (found["cluster"] >= 0).equals(found["kind"] == "user")
    assert pd.read_csv("out/nodes.csv")["kind"].tolist() == found["kind"].tolist()
    nearkin(f"{PREDICT} {films}")
    check_groups()


def test_a_later_run_follows_one_of_other_relations(nearkin):
    mail()
    nearkin(f"graph old.csv -k 3 {QUICK}")
    pd.read_csv("old.csv").query("type == 'to'")[["from", "to"]].to_csv("plain.csv", index=False)
    nearkin(f"graph plain.csv -k 3 --previous out -o later {QUICK}")
    assert (pd.read_csv("later/changes.csv")["change"] == "continued").sum() == 3
