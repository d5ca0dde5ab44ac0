"""The page needs only a model's results, so its tests give it results whose truth is known."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from nearkin.report import write_report

MARKUP = '</script><img src=x onerror="alert(1)">'
LINK = '<a href="x">%{x}</a> &lt;'


def unnamed_clusters(count):
    return SimpleNamespace(
        given_names=lambda: [""] * count,
        keys=lambda: [f"k{n}of{count}" for n in range(count)],
        colors=lambda: range(count),
    )


class Fitted:
    """Even rows against odd ones, along a line."""

    def __init__(self, ids, views=(), stable=True, n_clusters=2, **results):
        n = len(ids)
        self.sample_ids_, self.labels_ = np.array(ids), np.arange(n) % n_clusters
        self.n_clusters_, self.view_names_ = n_clusters, list(views)
        angles = 2 * self.labels_ + np.arange(n) / n
        self.embedding_ = np.c_[np.cos(angles), np.sin(angles)]
        self.confidence_ = np.linspace(0.5, 1, n)
        self.choices_ = {"views": {name: {"preparation": "scale", "weight": 1} for name in views}}
        self.n_clusters_scores_, self.history_ = {}, {}
        checks = SimpleNamespace(
            stability=0.4,
            stable=stable,
            notes=[],
            cluster_stability=[0.3, *[0.5] * (n_clusters - 1)],
            view_agreement=dict.fromkeys(views, 0.5),
        )
        self.diagnose = lambda _: checks
        self.imputation_error = lambda _: {name: {"rows": 0.8, "cells": None} for name in views}
        self.levels_ = [n_clusters]
        self.known_, self.unassigned_ = None, {}
        self.view_shares_ = self.axis_features_ = self.random_state = self.changes_ = None
        self.get_params = dict
        self.result_ = SimpleNamespace(
            reading=None,
            voted=None,
            labels_by_level=lambda: {
                k: np.where(self.labels_ < 0, -1, np.arange(n) % k) for k in self.levels_
            },
            clusters_by_level=lambda: {k: unnamed_clusters(k) for k in self.levels_},
            rare=None,
        )
        vars(self).update(results)


def write_everything(path, n=40, **options):
    ids = pd.Index([MARKUP, "=1+1", LINK, *(f"s{row}" for row in range(3, n))])
    rng, rows = np.random.default_rng(0), np.arange(n)
    table = pd.DataFrame(rng.normal(size=(n, 2)) + 3 * np.eye(2)[rows % 2], ids, [LINK, "b"])
    views = {"whole": table, MARKUP: table[n // 4 :]}
    sheet = {MARKUP: rng.choice([LINK, "b"], n), "b": rng.random(n), "name": ids}
    sheet |= {"days": rows + 100 * (rows % 2), "status": "1:DECEASED"}
    model = Fitted(
        ids,
        views,
        n_clusters_scores_={2: 0.5, 3: 0.2},
        history_={"loss": [2, 1]},
        levels_=[2, 4],
        view_shares_=np.full((n, 2), 0.5),
        cluster_view_shares_=np.full((2, 2), 0.5),
        axis_features_=pd.DataFrame(
            {"axis": [0], "view": MARKUP, "feature": LINK, "correlation": 1}
        ),
    )
    model.choices_ |= {"seed": 7, "notes": [LINK]}
    model.choices_["voters"] = [{"name": "k-means", "weight": 1, "agreement": 0.75}]
    model.known_ = pd.DataFrame(
        {"id": ids[:2], "label": LINK, "favored": ["b", LINK], "contradicted": [True, False]}
    )
    write_report(
        path,
        model,
        views,
        adjacency=csr_array((np.ones(n - 2), (rows[:-2], rows[2:])), shape=(n, n)),
        metadata=pd.DataFrame(sheet, ids),
        labels=pd.Series(np.where(model.labels_, LINK, "b"), ids, name="kind")[::-1],
        time_column="days",
        event_column="status",
        **options,
    )
    return path


@pytest.fixture(scope="session")
def made_up():
    return SimpleNamespace(Fitted=Fitted, write=write_everything, markup=MARKUP, link=LINK)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    """One page for all tests, because drawing it takes seconds."""
    trouble = []
    page = browser.new_page(viewport={"width": 1200, "height": 1000}, offline=True)
    page.on(
        "request",
        lambda sent: sent.url.startswith(("file", "data", "blob")) or trouble.append(sent.url),
    )
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.set_default_timeout(60_000)
    page.goto(write_everything(tmp_path_factory.mktemp("page") / "report.html").as_uri())
    page.wait_for_selector("body.drawn")
    return page, trouble


@pytest.fixture
def page(opened):
    """The report in a browser. Any request, dialog or console message fails the test."""
    page, trouble = opened
    yield page
    assert trouble == []
