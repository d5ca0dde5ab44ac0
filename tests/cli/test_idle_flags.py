"""`predict` refuses the flags that would do nothing for its model."""

from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import make_blobs


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(make_blobs(60, n_features=4, random_state=0)[0], columns=list("abcd"))
    frame.assign(site="north", ward="east").to_csv("t.csv", index_label="id")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--batch site", "without batches"),
        ("--batch ward", "without batches"),
        ("--text-model tiny", "without a text model"),
        ("--device cuda", "no text model"),
        ("--category-column a", "as it was fitted"),
    ],
)
def test_a_flag_that_the_fit_rules_out_is_an_error(flag, message, nearkin):
    nearkin("views t.csv -k 3 --ignore-column ward --no-report -o out")
    assert message in nearkin(f"predict out/model.nearkin t.csv {flag}", 2).err


def test_a_remembered_batch_column_of_one_value_is_taken(nearkin):
    nearkin("views t.csv -k 3 --batch site --no-report -o out")
    nearkin("predict out/model.nearkin t.csv -o new")
    assert Path("new/clusters.csv").exists()
