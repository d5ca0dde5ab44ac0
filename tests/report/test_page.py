"""The page needs only a model's results, so these tests give it results whose truth is known."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from nearkin.data.errors import InputError
from nearkin.report import maps, write_report

MARKUP = '</script><img src=x onerror="alert(1)">'
LINK = '<a href="x">%{x}</a> &lt;'


class Fitted:
    def __init__(self, ids, views=(), stable=True, **results):
        n = len(ids)
        self.sample_ids_, self.n_clusters_, self.labels_ = np.array(ids), 2, np.arange(n) % 2
        self.embedding_ = np.c_[self.labels_, np.arange(n) / n]
        self.confidence_ = np.linspace(0.5, 1, n)
        self.choices_ = {"views": {name: {"preparation": "scale", "weight": 1} for name in views}}
        self.n_clusters_scores_, self.history_ = {}, {}
        agreement = dict.fromkeys(views, 0.5)
        checks = SimpleNamespace(
            stability=0.4, stable=stable, cluster_stability=[0.3, 0.5], view_agreement=agreement
        )
        self.diagnose = lambda _: checks
        self.imputation_error = lambda _: {name: {"rows": 0.8, "cells": None} for name in views}
        vars(self).update(results)


def write_everything(path, n=40):
    ids = pd.Index([MARKUP, "=1+1", LINK, *(f"s{row}" for row in range(3, n))])
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(n, 2)) + 3 * np.eye(2)[np.arange(n) % 2], ids, [LINK, "b"]
    )
    views = {"whole": table, MARKUP: table[n // 4 :]}
    sheet = pd.DataFrame({MARKUP: rng.choice([LINK, "b"], n), "b": rng.random(n), "name": ids}, ids)
    model = Fitted(ids, views, n_clusters_scores_={2: 0.5, 3: 0.2}, history_={"loss": [2, 1]})
    adjacency = csr_array((np.ones(n - 2), (np.arange(n - 2), np.arange(2, n))), shape=(n, n))
    labels = pd.Series(np.where(model.labels_, LINK, "b"), ids, name="kind")[::-1]
    write_report(path, model, views, adjacency=adjacency, metadata=sheet, labels=labels)
    return path


def test_every_section_is_drawn_and_users_text_stays_text(tmp_path, open_page):
    page = open_page(write_everything(tmp_path / "report.html"))
    drawn = {
        section.get_attribute("id"): section.locator(".js-plotly-plot").count()
        for section in page.locator("section").all()
    }
    expected = {"map": 1, "clusters": 2, "markers": 2, "views": 2, "links": 1, "evidence": 2}
    assert drawn == expected | {"sheet": 3, "run": 0}
    assert page.locator("h1").inner_text() == "2 clusters in 40 nodes"
    assert "100% of the links stay" in page.locator("#links").inner_text()
    assert "ACC 1.00" in page.locator("#sheet").inner_text()
    assert page.locator("#clusters td:has(.tag)").all_inner_texts() == ["0 unstable"]
    assert page.locator("#sheet td:has(.tag)").inner_text().startswith("b also a feature")
    assert page.locator("#map .annotation-text").all_text_contents() == ["0", "1"]
    assert page.locator("img, svg a, .warning").count() == 0
    assert page.locator("#least-certain td:first-child").all_inner_texts()[:2] == [MARKUP, "=1+1"]
    assert LINK in page.locator("#markers .xtick").all_text_contents()

    first = page.locator("#map .point").evaluate_all(
        "dots => dots.findIndex(dot => dot.__data__.tx.includes('onerror'))"
    )
    page.locator("#map .point").nth(first).hover(force=True)
    page.wait_for_selector("#map .hovertext")
    assert MARKUP in page.locator("#map .hovertext").text_content()

    page.locator("#map .updatemenu-button", has_text="Label").click()
    page.locator("#map .legendtext", has_text=LINK).wait_for()
    page.locator("#map .updatemenu-button", has_text="Confidence").click()
    page.wait_for_selector("#map .colorbar")

    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_warnings_come_first_and_empty_sections_are_left_out(tmp_path, open_page):
    star = np.zeros((40, 40))
    star[::2, ::2] = np.add.outer(np.arange(20), np.arange(20)) > 15
    write_report(tmp_path / "r.html", Fitted(range(40), stable=False), None, adjacency=star)
    page = open_page(tmp_path / "r.html")
    unstable, degree, *_ = page.locator("header ~ .warning").all_inner_texts()
    assert "unstable" in unstable
    assert "mirror the nodes' degree" in degree
    assert page.locator("#markers, #views, #sheet").count() == 0


def test_the_page_stops_growing_with_the_samples(tmp_path, monkeypatch):
    monkeypatch.setattr(maps, "MAX_POINTS", 500)
    small, large = (write_everything(tmp_path / f"{n}.html", n).read_text() for n in (1000, 50_000))
    assert len(large) - len(small) < 10_000
    assert re.search(r"drawn from the\s+50,000 nodes", large)


def test_other_samples_are_refused(tmp_path):
    table = pd.DataFrame({"x": [1, 2, 3, 4]}, list("abcd"))
    with pytest.raises(InputError, match="not the samples"):
        write_report(tmp_path / "r.html", Fitted(list("abdc")), table)
    with pytest.raises(InputError, match="labels matches no sample"):
        write_report(tmp_path / "r.html", Fitted(list("abcd")), table, labels=pd.Series({"z": 1}))
    with pytest.raises(InputError, match="labels must"):
        write_report(tmp_path / "r.html", Fitted(range(4)), table.to_numpy(), labels=[1, 2])
    assert not any(tmp_path.iterdir())
