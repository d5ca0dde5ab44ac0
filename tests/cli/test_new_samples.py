"""`predict` names new groups, takes files that lack columns, and writes a report."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nearkin import load

PREDICT = "predict out/model.nearkin new.csv --json"


def patients(sizes, seed):
    """Kind n is high in the marker n. The physician is a category that names people."""
    rng = np.random.default_rng(seed)
    kinds = np.repeat(range(len(sizes)), sizes)
    ids = pd.Index([f"patient{seed}x{row}" for row in range(len(kinds))], name="id")
    table = pd.DataFrame(rng.normal(5 * np.eye(6)[kinds]), ids).add_prefix("marker")
    table["physician"] = np.array(["Dr Adams", "Dr Baker", "Dr Clark", "Dr Clark"])[kinds]
    return table.assign(days=rng.exponential(100 * (1 + kinds)), died=rng.random(len(kinds)) < 0.8)


@pytest.fixture(autouse=True)
def _fitted(nearkin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients([70, 60, 50], 0).to_csv("old.csv")
    patients([30, 30, 30, 40], 1).to_csv("new.csv")
    nearkin("views old.csv -k 3 --time-column days --event-column died --no-report")


def page():
    """Without Plotly's own code."""
    return Path("predicted/report.html").read_text().partition('id="plotly"')[0]


def test_the_command_answers_as_annotate_and_reports_it(nearkin):
    record = nearkin(PREDICT).json()
    written = pd.read_csv("predicted/clusters.csv", index_col="id")
    table = load("out/model.nearkin").annotate(patients([30, 30, 30, 40], 1))
    assert list(written) == ["cluster", "confidence", "novelty", "new_group"]
    assert written["cluster"].equals(table["cluster"])
    assert written["new_group"].astype("Int64").equals(table["new_group"])
    assert (written["new_group"][90:] == 0).mean() > 0.9
    assert record["new_group_sizes"] == [written["new_group"].count()]
    text = page()
    for section in "new_map", "shares", "new_groups", "survival":
        assert f'<section id="{section}">' in text
    assert "38.9%" in text and "patient1x0" in text
    assert "marker3" in text.partition("Higher in")[2].partition("</table>")[0]
    assert "Dr Clark" not in text and "patient0x" not in text


def test_an_anonymous_report_holds_no_id(nearkin):
    nearkin(f"{PREDICT} --anonymous")
    assert "new group 0" in page() and "patient1x" not in page()


def test_the_report_can_be_left_out(nearkin):
    assert "report.html" not in nearkin(f"{PREDICT} --no-report").json()["outputs"]


@pytest.mark.parametrize("flag", ["", "--anonymous"])
def test_a_few_rows_without_some_columns_get_a_plain_report(nearkin, flag):
    patients([2, 1], 1).drop(columns=["marker4", "physician", "days", "died"]).to_csv("new.csv")
    assert "lacks 2 of the fitted columns" in nearkin(f"{PREDICT} {flag}").err
    assert pd.read_csv("predicted/clusters.csv")["cluster"].tolist() == [0, 0, 1]
    assert 'id="shares"' in page() and "new group 0" not in page() and "Kaplan" not in page()


def test_a_time_column_that_is_asked_for_must_be_there(nearkin):
    assert "'weeks'" in nearkin(f"{PREDICT} --time-column weeks --event-column died", 2).err
