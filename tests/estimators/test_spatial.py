"""Domains in simulated tissues."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score as ari

import nearkin
from nearkin import MultiViewClustering, SpatialClustering
from nearkin.data.errors import InputError
from nearkin.numerics.graphs import tissue_graph

pytestmark = pytest.mark.sweep

PROFILES = np.random.default_rng(0).normal(size=(3, 30))
SQUARE = np.mgrid[:24, :24].reshape(2, -1).T
LAYOUTS = {
    "square": SQUARE,
    "hexagonal": (SQUARE + SQUARE[:, 1:] % 2 * [0.5, 0]) * [1, 0.75**0.5],
    "cells": np.random.default_rng(1).random((700, 2)),
    "cubic": np.mgrid[:18, :6, :6].reshape(3, -1).T,
}


def stripes(xy=SQUARE, apart=0.3, seed=0, borders=(0.22, 0.7)):
    """Noisy features in three stripes of unequal width, and the stripes."""
    domain = np.digitize(xy[:, 0] / xy[:, 0].max(), borders)
    return apart * PROFILES[domain] + np.random.default_rng(seed).normal(size=(len(xy), 30)), domain


def fit(X, n_clusters=3, settings=None, **arguments):
    return SpatialClustering(n_clusters, random_state=0, **settings or {}).fit(X, **arguments)


def steps(model):
    return model.choices_["settings"]["smoothing_steps"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_domains_are_found_where_the_features_alone_fail(layout):
    X, domain = stripes(LAYOUTS[layout])
    assert ari(domain, fit(X, coordinates=LAYOUTS[layout]).labels_) > 0.85
    assert ari(domain, MultiViewClustering(3, random_state=0).fit(X).labels_) < 0.5


@pytest.mark.parametrize(("layout", "degree"), [("square", 8), ("hexagonal", 6), ("cubic", 6)])
def test_a_grid_keeps_its_own_neighbours(layout, degree):
    xy = LAYOUTS[layout]
    middle = np.square(xy - xy.mean(axis=0)).sum(axis=1).argmin()
    assert tissue_graph(xy, None, 6).sum(axis=1)[middle] == degree


def test_neither_unit_nor_order_counts():
    xy = LAYOUTS["cells"]
    X, _ = stripes(xy)
    order = np.random.default_rng(0).permutation(len(X))
    moved = fit(X[order], coordinates=1e4 * xy[order] + 1e7)
    assert_array_equal(moved.labels_, fit(X, coordinates=xy).labels_[order])


def test_noisier_tissue_is_smoothed_further():
    faint, clear = (fit(stripes(apart=apart)[0], coordinates=SQUARE) for apart in (0.2, 2))
    assert steps(faint) > steps(clear)
    assert ari(stripes()[1], clear.labels_) == 1


def test_the_number_of_domains_and_the_levels():
    X, domain = stripes(apart=0.6)
    model = fit(X, "auto", coordinates=SQUARE)
    assert ari(domain, model.labels_) > 0.95
    coarse = model.cut(2)
    assert len(set(zip(model.labels_, coarse.labels_, strict=True))) == 3
    assert_array_equal(coarse.predict(X, coordinates=SQUARE), coarse.labels_)


def test_positions_that_say_nothing_are_not_smoothed_over():
    X, domain = stripes(apart=1)
    model = fit(X, coordinates=np.random.default_rng(0).permutation(SQUARE))
    assert steps(model) == 0
    assert "coordinates" in model.choices_["notes"][0]
    assert ari(domain, model.labels_) > 0.95
    assert fit(stripes(apart=0)[0], "auto", coordinates=SQUARE).n_clusters_ == 1


def test_domains_that_differ_only_in_their_mix_of_cell_types():
    rng, xy = np.random.default_rng(0), LAYOUTS["cells"]
    domain = xy[:, 0] > 0.5
    kind = rng.random(len(xy)) < np.where(domain, 0.8, 0.2)
    X = rng.poisson(np.exp(PROFILES[kind.astype(int)]) * rng.uniform(1, 3, (len(xy), 1)))
    assert ari(domain, fit(X, 2, coordinates=xy).labels_) > 0.8


@pytest.mark.parametrize("shift", [0, 0.5])
def test_sections_share_domains_but_no_neighbours(shift, tmp_path):
    borders = [(0.22, 0.7), (0.5, 0.75), (-1, 0.4), (0.4, 2)]
    parts = [stripes(seed=seed, borders=own) for seed, own in enumerate(borders)]
    X, domain = map(np.concatenate, zip(*parts, strict=True))
    section = np.repeat(np.arange(4), len(SQUARE))
    X += shift * np.random.default_rng(9).normal(size=(4, 30))[section]
    xy = np.vstack([SQUARE, 23 - SQUARE, SQUARE[:, ::-1], SQUARE])
    sources, targets = tissue_graph(xy, section, 6).nonzero()
    assert_array_equal(section[sources], section[targets])
    old = section < 3
    fit(X[old], coordinates=xy[old], section=section[old]).save(tmp_path / "model")
    model = nearkin.load(tmp_path / "model")
    found = model.predict(X, coordinates=xy, section=section)
    assert_array_equal(found[old], model.labels_)
    assert ari(domain, found) > 0.85


def test_partial_views_are_clustered_and_filled():
    X, domain = stripes(apart=0.5)
    views = {"rna": X[:, :20].copy(), "protein": X[:, 20:].copy()}
    views["rna"][::5] = views["protein"][1::5] = np.nan
    model = fit(views, coordinates=SQUARE)
    assert ari(domain, model.labels_) > 0.9
    filled = model.impute(views, coordinates=SQUARE)["rna"][::5]
    assert np.corrcoef(filled.ravel(), PROFILES[domain][::5, :20].ravel())[0, 1] > 0.8
    assert model.diagnose(views, coordinates=SQUARE).stable


def test_anndata_and_frames_bring_their_positions():
    anndata = pytest.importorskip("anndata")
    X, _ = stripes()
    ids, section = [f"spot{row}" for row in range(len(X))], np.where(SQUARE[:, 1] < 9, "a", "b")
    model = fit(X, coordinates=SQUARE, section=section)
    adata = anndata.AnnData(X, pd.DataFrame({"slide": section}, ids), obsm={"spatial": SQUARE})
    assert_array_equal(clone(model).fit(adata, section="slide").labels_, model.labels_)
    by_id = {"coordinates": pd.DataFrame(SQUARE, ids)[::-1], "section": adata.obs["slide"][::-1]}
    assert_array_equal(fit(pd.DataFrame(X, ids), **by_id).labels_, model.labels_)
    by_id["coordinates"] = by_id["coordinates"].reset_index(names="barcode")
    assert_array_equal(fit(pd.DataFrame(X, ids), **by_id).labels_, model.labels_)
    with pytest.raises(InputError, match=r"no 'slice' in \.obs, which holds 'slide'"):
        fit(adata, section="slice")


def test_a_section_of_one_sample():
    X, domain = stripes(apart=0.6)
    model = fit(X, coordinates=SQUARE, section=np.arange(len(X)) == 100)
    assert ari(domain, model.labels_) > 0.95


def test_sections_that_were_not_named_are_noticed():
    with pytest.warns(UserWarning, match="several sections"):
        fit(np.tile(stripes()[0], (2, 1)), coordinates=np.tile(SQUARE, (2, 1)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "no positions"),
        ({"coordinates": np.where(np.arange(576)[:, None] == 7, np.nan, SQUARE)}, "missing.*: '7'"),
        ({"coordinates": SQUARE[1:]}, "a row for each"),
        ({"coordinates": SQUARE[:, 0]}, "2 or 3 columns"),
        ({"coordinates": np.full((576, 2), "left")}, "numbers"),
        ({"coordinates": 0 * SQUARE}, "one place"),
        ({"coordinates": SQUARE, "section": ["a"] * 575 + [None]}, "section has no.*'575'"),
        ({"coordinates": SQUARE, "section": ["a", "b"]}, "one label for each"),
        ({"coordinates": SQUARE, "section": "slide"}, "AnnData"),
        ({"coordinates": SQUARE, "settings": {"smoothing_steps": -1}}, "smoothing_steps"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        fit(stripes()[0], **arguments)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_slides_in_python_are_sections_and_never_views():
    anndata = pytest.importorskip("anndata")
    slides = [
        anndata.AnnData(stripes(seed=seed)[0], obsm={"spatial": SQUARE[:, ::step] + 0.0})
        for seed, step in enumerate((1, -1))
    ]
    with pytest.raises(InputError, match="If they are sections"):
        fit(slides)
    tissue = anndata.concat(slides, label="library_id", index_unique="-")
    assert ari(np.tile(stripes()[1], 2), fit(tissue).labels_) > 0.75
