"""Every format of the imputed views holds what the CSV files hold."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

VIEWS = "views rna.csv protein.csv -k 3 --no-report --raw-ids"


def read(path):
    return pd.read_csv(path, index_col=0, converters={0: str}, float_precision="round_trip")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("nearkin.model.imputation.imputer.BLOCK_CELLS", 256 * 25)
    monkeypatch.setattr("nearkin.output.imputed._GROUP_CELLS", 8 * 50)


def test_parquet(nearkin, tables):
    rna = read("rna.csv")
    rna.assign(sex=np.where(rna["gene0"] > 0, "f", "m")).to_csv("rna.csv")
    nearkin(f"{VIEWS} -o plain")
    nearkin(f"{VIEWS} --format parquet")
    for name in ("rna", "rna.mask", "protein", "protein.mask"):
        found = pd.read_parquet(f"out/imputed/{name}.parquet").set_index("id")
        expected = read(f"plain/imputed/{name}.csv")
        expected = expected.astype(bool) if "mask" in name else expected
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_h5mu(nearkin, tables):
    mudata = pytest.importorskip("mudata")
    nearkin(f"{VIEWS} -o plain")
    assert "Warning" not in nearkin(f"{VIEWS} --format h5mu").err
    joined = mudata.read_h5mu("out/imputed.h5mu")
    assert (
        joined.obs["nearkin"].to_dict() == read("plain/clusters.csv")["cluster"].map(str).to_dict()
    )
    np.testing.assert_allclose(joined.obsm["X_nearkin"], read("plain/embedding.csv"), rtol=1e-6)
    for name in ("rna", "protein"):
        expected = read(f"plain/imputed/{name}.csv").rename_axis(None)
        pd.testing.assert_frame_equal(joined[name].to_df(), expected, check_exact=True)
        mask = joined[name].layers["imputed"].toarray()
        np.testing.assert_array_equal(mask, read(f"plain/imputed/{name}.mask.csv"))


def test_h5ad_keeps_a_sparse_view_sparse(nearkin, tables):
    anndata = pytest.importorskip("anndata")
    rna = anndata.AnnData(read("rna.csv").clip(0))
    rna.X = sparse.csr_matrix(rna.X)
    rna.write_h5ad("rna.h5ad")
    line = VIEWS.replace("rna.csv", "rna.h5ad")
    nearkin(f"{line} -o plain")
    nearkin(f"{line} --format h5ad")
    found = anndata.read_h5ad("out/imputed/rna.h5ad")
    assert sparse.issparse(found.X) and found.obs["nearkin"].nunique() == 3
    np.testing.assert_array_equal(found.to_df(), read("plain/imputed/rna.csv"))


def test_a_tissue_is_filled_and_keeps_its_positions(nearkin, tables):
    anndata = pytest.importorskip("anndata")
    sheet = read("sheet.csv")
    places = pd.DataFrame({"x": sheet["kind"].rank(method="first"), "y": np.arange(90) % 3})
    places.to_csv("places.csv")
    nearkin(f"{VIEWS.replace('views', 'spatial')} --coordinates places.csv --format h5ad")
    found = anndata.read_h5ad("out/imputed/rna.h5ad")
    np.testing.assert_array_equal(found.obsm["spatial"], places.loc[found.obs_names])
    filled = found.layers["imputed"].toarray().all(axis=1)
    assert filled.sum() == 18 and found.X[filled].std(axis=0).min() > 0
