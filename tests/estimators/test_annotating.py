"""New samples taken together: groups of a new kind, and files that lack some fitted columns."""

import warnings

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs

import nearkin
from nearkin.data.errors import InputError
from nearkin.evaluation import make_planted_graph

N_GENES = 300
GENES = [f"g{gene}" for gene in range(N_GENES)]


def cells(sizes, seed, gains=1.0, depth=1.0):
    """Counts of five types. Types 3 and 4 are types 0 and 1 with a few more genes switched on."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(0, 1, N_GENES) * rng.lognormal(0, 0.5, (3, N_GENES))[[0, 1, 2, 0, 1]]
    rates[3, :25] *= 3
    rates[4, 25:50] *= 3
    rng = np.random.default_rng(seed)
    types = np.repeat(range(len(sizes)), sizes)
    counts = rng.poisson(depth * gains * rates[types] * rng.lognormal(0, 0.3, (len(types), 1)))
    return pd.DataFrame(counts, [f"c{seed}_{row}" for row in range(len(types))], GENES), types


@pytest.fixture(scope="module")
def model():
    fitted = nearkin.MultiViewClustering(3, random_state=0).fit(cells([200, 150, 100], 1)[0])
    return fitted.rename({0: "A", 1: "B", 2: "C"})


def assert_finds(table, is_new):
    assert table["new_group"].notna()[is_new].mean() > 0.85
    assert (table["cluster"] < 0)[~is_new].mean() < 0.04


def test_a_type_that_predict_names_is_a_new_group(model):
    new, types = cells([80, 80, 60, 60, 30], 2)
    assert (model.predict(new)[types > 2] >= 0).mean() > 0.5
    table = model.annotate(new)
    assert list(table) == ["cluster", "name", "confidence", "novelty", "new_group"]
    assert table.index.equals(new.index)
    assert_finds(table, types > 2)
    assert table["new_group"][types == 3].mode()[0] == 0
    assert table["new_group"][types == 4].mode()[0] == 1
    grouped = table[table["new_group"].notna()]
    assert (grouped["cluster"] == -1).all() and not grouped["confidence"].any()
    assert grouped["name"].isna().all()
    others = table["new_group"].isna().to_numpy()
    assert_array_equal(table["cluster"][others], model.predict(new)[others])
    assert_array_equal(table["novelty"], model.novelty(new))
    assert table["name"][types == 1].mode()[0] == "B"


@pytest.mark.parametrize("sizes", [[150, 100, 80], [0, 0, 600], [10, 0, 300], [2, 2, 1], [1]])
def test_known_types_are_not_new_however_common(model, sizes):
    assert model.annotate(cells(sizes, 3)[0])["new_group"].isna().all()


def test_a_new_batch_is_not_new_but_a_new_type_in_it_is(model):
    gains = np.random.default_rng(9).lognormal(0, 0.2, N_GENES)
    with pytest.warns(UserWarning, match="taken for a batch effect"):
        assert model.annotate(cells([90, 80, 70], 4, gains)[0])["new_group"].isna().all()
    new, types = cells([90, 80, 70, 60], 4, gains)
    new.iloc[types == 3, :25] *= 2
    with pytest.warns(UserWarning, match="taken for a batch effect"):
        groups = model.annotate(new)["new_group"]
    assert groups[types == 3].notna().mean() > 0.85 and groups[types < 3].isna().mean() > 0.97


@pytest.mark.parametrize("anonymous", [False, True])
def test_a_saved_model_finds_the_group(model, tmp_path, anonymous):
    model.save(tmp_path / "model", anonymous=anonymous)
    new, types = cells([80, 80, 60, 60], 2)
    assert_finds(nearkin.load(tmp_path / "model").annotate(new), types == 3)


def test_a_group_is_found_in_blocks_and_beyond_the_sample(model, monkeypatch):
    da = pytest.importorskip("dask.array")
    monkeypatch.setattr("nearkin.model.new_groups.COMPARED_ROWS", (300, 300))
    new, types = cells([800, 800, 600, 600], 2)
    table = model.annotate(da.from_array(new.to_numpy(float), (1000, -1)))
    assert_finds(table, types == 3)
    assert_array_equal(table["cluster"], model.annotate(new)["cluster"])


def test_two_views_find_one_group_once():
    def views(sizes, seed):
        return {"rna": cells(sizes, seed)[0].to_numpy(), "atac": cells(sizes, -seed % 99)[0].values}

    model = nearkin.MultiViewClustering(3, random_state=0).fit(views([150, 120, 90], 1))
    table = model.annotate(views([60, 60, 60, 60], 2))
    assert_finds(table, np.arange(240) >= 180)
    assert table["new_group"].nunique() == 1


@pytest.mark.parametrize("has_features", [True, False])
def test_a_new_community_is_a_new_group(has_features):
    features, adjacency, types = make_planted_graph(
        600, 4, inside=0.95, separation=2, random_state=0
    )
    is_old = (np.arange(600) % 3 > 0) & (types < 3)
    old, new = (features[is_old], features[~is_old]) if has_features else (None, None)
    model = nearkin.GraphClustering(3, random_state=0)
    model.fit(old, adjacency=adjacency[is_old][:, is_old])
    edges = adjacency[~is_old]
    table = model.annotate(new, adjacency=edges[:, ~is_old], links=edges[:, is_old])
    assert table["new_group"].notna()[types[~is_old] == 3].mean() > 0.85
    assert table["new_group"].isna()[types[~is_old] < 3].mean() > 0.9


def test_a_graph_with_next_to_no_links_to_the_fitted_one_is_not_new():
    features, adjacency, _ = make_planted_graph(600, 3, separation=2, random_state=0)
    model = nearkin.GraphClustering(3, random_state=0)
    model.fit(features[::2], adjacency=adjacency[::2][:, ::2])
    links = adjacency[1::2][:, ::2] * (np.arange(300) < 5)
    table = model.annotate(features[1::2], adjacency=adjacency[1::2][:, 1::2], links=links)
    assert table["new_group"].isna().all()


def test_tl_answers_as_annotate(model):
    new, types = cells([80, 80, 60, 60], 2)
    data = AnnData(new.astype(np.float32))
    nearkin.tl.predict(data, model)
    assert data.obs["nearkin"][types == 3].isna().mean() > 0.85
    assert_array_equal(data.obs["nearkin_new_group"] == "0", model.annotate(new)["cluster"] < 0)


# Columns that the new samples lack


def as_sparse(frame):
    values = sparse.csr_array(frame.to_numpy(np.float32))
    return AnnData(values, frame[[]], pd.DataFrame(index=frame.columns))


@pytest.mark.parametrize("container", [pd.DataFrame, as_sparse])
@pytest.mark.parametrize("depth", [1, 0.07])
def test_counts_without_their_commonest_genes_keep_their_depth(container, depth):
    model = nearkin.MultiViewClustering(3, random_state=0)
    model.fit(container(cells([200, 150, 100], 1, depth=depth)[0]))
    new, _ = cells([80, 80, 60], 2, depth=depth)
    whole = model.annotate(container(new))
    fewer = container(new.drop(columns=new.sum().nlargest(10).index))
    with pytest.warns(UserWarning, match="lacks 10 of the fitted columns"):
        table = model.annotate(fewer)
        aligned = model.result_.predictor.aligned(model._new(fewer)[0])
    assert sparse.issparse(aligned.views[0].values) == (container is as_sparse)
    assert aligned.views[0].values.sum() == pytest.approx(new.sum().sum(), rel=0.1)
    assert (table["cluster"] == whole["cluster"]).mean() > (0.97 if depth == 1 else 0.7)
    assert table["new_group"].isna().all()


def test_a_new_type_is_found_by_the_genes_that_are_left(model):
    new, types = cells([80, 80, 60, 60], 2)
    with pytest.warns(UserWarning, match="lacks 60 of the fitted columns"):
        assert_finds(model.annotate(new.iloc[:, :240]), types == 3)


@pytest.fixture
def animals():
    rng = np.random.default_rng(0)
    types = np.arange(300) % 3
    table = pd.DataFrame(rng.normal(20 + 3 * types[:, None], size=(300, 6))).add_prefix("size")
    return table.assign(island=np.array(["north", "south", "west"])[types])


def test_absent_columns_are_as_empty_ones_and_lower_the_confidence(animals):
    model = nearkin.MultiViewClustering(3, random_state=0).fit(animals)
    with pytest.warns(UserWarning, match="lacks 3 of the fitted columns: .*'size0'.*'island'"):
        found = model.predict_proba(animals.drop(columns=["size0", "size1", "island"]))
    empty = animals.assign(size0=np.nan, size1=np.nan, island=None)
    doubt = 0.2 * 5 / 9  # The category is three of the nine columns.
    expected = (1 - doubt) * model.predict_proba(empty) + doubt / 3
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert (found.argmax(axis=1) == model.labels_).mean() > 0.97
    assert found.max(axis=1).mean() < model.confidence_.mean()


def test_the_fewer_columns_the_lower_the_confidence_even_in_clear_clusters():
    table = pd.DataFrame(make_blobs(900, 10, centers=4, cluster_std=2, random_state=1)[0])
    table = table.add_prefix("c")
    model = nearkin.MultiViewClustering(4, random_state=0).fit(table[::2])
    with warnings.catch_warnings(action="ignore"):
        tables = [table.iloc[1::2, :width] for width in (10, 8, 5, 3)]
        confidences = [model.annotate(own)["confidence"] for own in tables]
        np.testing.assert_allclose(confidences[-1], model.predict_proba(tables[-1]).max(axis=1))
    assert (np.diff(np.mean(confidences, axis=1)) < -0.01).all()


def test_too_few_columns_are_refused(animals):
    model = nearkin.MultiViewClustering(3, random_state=0).fit(animals)
    with pytest.raises(InputError, match="lacks 6 of the 7 columns"):
        model.predict(animals[["island"]])


@pytest.mark.parametrize("absent", ["note", "size0"])
def test_an_absent_column_that_was_a_whole_view_is_named(animals, absent):
    notes = (
        "seen on the " + animals["island"] + " shore in week w" + (animals.index % 60).astype(str)
    )
    table = animals[["size0"]].assign(note=notes + " by k" + (animals.index % 7).astype(str))
    with warnings.catch_warnings(action="ignore"):
        model = nearkin.MultiViewClustering(3, random_state=0).fit(table)
    assert len(model.view_names_) == 2
    with pytest.warns(UserWarning, match=f"X lacks 1 of the fitted columns: '{absent}'"):
        assert (model.predict(table.drop(columns=absent)) >= 0).all()


def test_an_anndata_in_blocks_is_imputed(model):
    dask = pytest.importorskip("dask.array")
    new = cells([20, 20], 2)[0]
    given = AnnData(new.astype(np.float32))
    given.X = dask.from_array(given.X, chunks=(15, -1))
    pd.testing.assert_frame_equal(model.impute(given).to_df(), new, check_dtype=False)


def test_a_view_with_few_of_its_columns_is_recognised_by_them(animals):
    views = {"body": animals, "genes": cells([300], 1)[0].set_axis(animals.index)}
    model = nearkin.MultiViewClustering(3, random_state=0).fit(views)
    with warnings.catch_warnings(action="ignore"):
        found = model.predict({"next year": animals[["size0", "size1", "size2"]]})
    assert (found == model.labels_).mean() > 0.9


def test_an_anndata_that_lacks_genes_is_imputed_as_it_came(model):
    given = as_sparse(cells([20, 20], 2)[0].iloc[:, 30:])
    with pytest.warns(UserWarning, match="lacks 30 of the fitted columns"):
        filled = model.impute(given)
    assert filled.var_names.equals(given.var_names)
    assert_array_equal(filled.X, given.X.toarray())


def test_the_guesses_for_most_genes_make_no_group_and_hide_none(model):
    new, types = cells([150, 150, 100, 60], 2)
    with pytest.warns(UserWarning, match="lacks 210 of the fitted columns"):
        assert_finds(model.annotate(new.iloc[:, :90]), types == 3)
