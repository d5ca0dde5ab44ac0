"""An imputed table is the user's own, with its gaps filled."""

import numpy as np
import pandas as pd
import pytest

from nearkin import MultiViewClustering

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FILLED = ["visits", "mutated", "smoker", "stage", "drugs", "seen", "crp", "cents"]


@pytest.fixture
def clinic(tmp_path, monkeypatch):
    """Two groups. The first rows have a gap each, and only genes.csv has the last patient."""
    monkeypatch.chdir(tmp_path)
    rng, group = np.random.default_rng(0), np.arange(60) % 2
    ids = pd.Index([f"p{row}" for row in range(60)], name="id")
    table = pd.DataFrame(
        {
            "email": [f"user{row}@example.org" for row in range(60)],
            "visits": pd.array(rng.poisson(1 + 6 * group), "Int64"),
            "mutated": group.astype(float),
            "smoker": pd.array(group == 1, "boolean"),
            "stage": pd.Categorical(np.array(["early", "late"])[group]),
            "drugs": [";".join(rng.permutation(list(("cd", "abd")[own]))) for own in group],
            "seen": pd.Timestamp("2020-01-13") + pd.to_timedelta(400 * group + np.arange(60), "D"),
            "crp": [f"{value:.2f}" for value in rng.uniform(1, 2, 60) + 5 * group],
            "cents": pd.array(2**53 + 1 + 2 * (np.arange(60) % 7), "Int64"),
            "empty": np.nan,
            "label": np.array(["well", "ill"])[group],
        },
        ids,
    )[:59].copy()
    table.loc["p20", "crp"] = "<0.3"
    for row, name in enumerate(FILLED):
        table.loc[f"p{row}", name] = None
    genes = pd.DataFrame(rng.normal(3 * group[:, None], 1, (60, 5)), ids).add_prefix("g")
    genes.to_csv("genes.csv")
    return table, genes


def test_a_frame_keeps_its_columns_and_their_types(clinic):
    table, genes = clinic
    table = table.assign(vector=list(genes.to_numpy()[:59, :2]), age=np.arange(59))
    filled = MultiViewClustering(2, random_state=0).fit([table, genes]).impute([table, genes])[0]
    plain = table.columns.drop(["vector", "crp"])
    for name in plain:
        observed = table[name].dropna()
        pd.testing.assert_series_equal(filled[name][observed.index], observed)
    assert filled[FILLED].notna().all(axis=None) and filled["empty"].isna().all()
    last = filled.loc["p59"]
    assert (last["mutated"], last["smoker"], last["stage"]) == (1, True, "late")
    assert (sorted(last["drugs"].split(";")), last["seen"].year) == (list("abd"), 2021)
    assert last["seen"] == last["seen"].normalize() and len(last["vector"]) == 2
    assert filled.loc["p20", "crp"] == "<0.3" and pd.isna(last["email"])


@pytest.mark.parametrize("date_format", ["%Y-%m-%d", "%d/%m/%Y"])
def test_a_file_keeps_every_observed_cell_as_it_was_written(date_format, clinic, nearkin):
    clinic[0].to_csv("clinic.csv", date_format=date_format, float_format="%g")
    nearkin("views clinic.csv genes.csv -k 2 --no-report")
    given, filled, mask = (
        pd.read_csv(f"{name}.csv", index_col=0, dtype=str)
        for name in ("clinic", "out/imputed/clinic", "out/imputed/clinic.mask")
    )
    assert list(filled) == list(given)
    for name in given.columns.drop(["crp", "smoker"]):
        assert filled[name][given[name].dropna().index].equals(given[name].dropna())
    assert mask.astype(int).sum().to_dict() == {name: 2 * (name in FILLED) for name in given}
    assert filled[["visits", "mutated", "cents"]].stack().str.isdigit().all()
    assert filled.loc[["p2", "p3"], "smoker"].str.lower().tolist() == ["false", "true"]
    assert pd.to_datetime(filled["seen"], format=date_format).notna().all()
    assert filled["empty"].isna().all() and filled.loc["p20", "crp"] == "<0.3"


def test_parquet_keeps_the_types(clinic, nearkin):
    clinic[0].to_parquet("clinic.parquet")
    nearkin("views clinic.parquet genes.csv -k 2 --no-report --format parquet")
    filled = pd.read_parquet("out/imputed/clinic.parquet").set_index("id")
    kinds = "".join(filled[name].dtype.kind for name in ("visits", "smoker", "seen", "cents"))
    assert (kinds, filled["cents"]["p0"]) == ("ibMi", 2**53 + 1)
