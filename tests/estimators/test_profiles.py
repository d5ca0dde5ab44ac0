import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from nearkin import GraphClustering, MultiViewClustering, load
from nearkin.analysis.profiles import profile_table
from nearkin.data.errors import InputError
from nearkin.ingest.convert import as_dataset
from nearkin.output.results import write_table

LABELS = np.arange(90) % 3


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    table = {
        "balance": rng.normal(-5000 + 4000 * LABELS, 100),
        "noise": np.where(rng.random(90) < 0.2, np.nan, rng.normal(size=90)),
        "town": np.where(LABELS == 0, "=Bath", rng.choice(["York", "Hull"], 90, p=[0.8, 0.2])),
        "smokes": (LABELS == 1).astype(int),
        "joined": np.array(["2019-03-04", "2020-06-01", "2021-12-24"])[LABELS],
    }
    return pd.DataFrame(table, [f"p{row}" for row in range(90)])


def test_profiles_are_medians_and_commonest_values_in_own_units(people):
    people.iloc[0, 0] = 1e12
    labels = np.where(np.arange(90) >= 84, -1, LABELS)
    found = profile_table(as_dataset(people), labels).set_index(["column", "cluster"])
    assigned = people[:84]
    groups = assigned.groupby(LABELS[:84])
    for name in ("balance", "noise"):
        np.testing.assert_allclose(
            found.loc[name, "value"].astype(float), groups[name].median(), 1e-6
        )
        assert found.loc[(name, 0), "overall"] == pytest.approx(assigned[name].median())
        assert found.loc[name, "count"].tolist() == groups[name].count().tolist()
    assert found.loc["town", "value"].tolist() == ["=Bath", "York", "York"]
    assert found.loc[("town", 0), ["overall", "share", "overall_share"]].tolist() == [
        "York",
        1,
        0.3333,
    ]
    assert found.loc["smokes", "value"].tolist() == [0, 1, 0]
    assert found.loc[("joined", 2), ["value", "overall"]].tolist() == ["2021-12-24", "2020-06-01"]
    importance = found["importance"].groupby("column").first()
    assert importance["smokes"] == 1 and importance["balance"] > 0.75 and importance["noise"] < 0.1


def test_sparse_equals_dense_and_a_wide_view_keeps_what_differs():
    values = np.random.default_rng(0).normal(size=(90, 30)).clip(0)
    values[LABELS == 1, 17] += 5
    found = profile_table(as_dataset(csr_array(values)), LABELS, 4)
    pd.testing.assert_frame_equal(found, profile_table(as_dataset(values), LABELS, 4))
    assert (len(found), found["column"][0]) == (12, "17")


def test_a_cluster_that_lacks_a_view_has_no_value_in_it(people):
    present = np.c_[np.ones(90), LABELS != 2]
    found = profile_table(as_dataset([people, people], present=present), LABELS)
    lacking = found.query("view == 'view_1' and cluster == 2")
    assert lacking["value"].isna().all() and lacking["count"].tolist() == [0] * 5


def test_the_file_escapes_words_and_not_negative_numbers(people, tmp_path):
    write_table(tmp_path / "profiles.csv", profile_table(as_dataset(people), LABELS))
    values = pd.read_csv(tmp_path / "profiles.csv", index_col=["column", "cluster"])["value"]
    assert float(values["balance", 0]) < -4000 and values["town", 0] == "'=Bath"


def test_an_estimator_describes_its_samples_by_id_at_any_level(people, tmp_path):
    model = MultiViewClustering(3, random_state=0).fit(people)
    pd.testing.assert_frame_equal(model.profiles(people), model.profiles(people[::-1]))
    assert set(model.cut(2).profiles(people)["cluster"]) == {0, 1}
    model.save(tmp_path / "model.nearkin", anonymous=True)
    pd.testing.assert_frame_equal(
        load(tmp_path / "model.nearkin").profiles(people), model.profiles(people)
    )
    with pytest.raises(InputError, match="not fitted on 'new'"):
        model.profiles(people.rename({"p0": "new"}))


def test_a_graph_has_profiles_without_its_edges():
    features = np.random.default_rng(0).normal(9 * np.eye(3)[LABELS])
    model = GraphClustering(3, random_state=0).fit(features, adjacency=LABELS[:, None] == LABELS)
    assert (model.profiles(features)["value"] > 8).sum() == 3
