import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin.data.errors import InputError

anndata = pytest.importorskip("anndata")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

TYPES = np.repeat([0, 1, 2], [60, 40, 20])


def cells(seed=0):
    """Counts in which gene 10 t marks type t."""
    rng = np.random.default_rng(seed)
    rates = np.where(np.arange(40) // 10 == TYPES[:, None], 8.0, 1)
    rates[np.arange(120), 10 * TYPES] = 40
    counts = rng.poisson(rates * rng.lognormal(0, 0.3, (120, 1))).astype(np.float32)
    obs = pd.DataFrame({"donor": ["p", "q"] * 60}, [f"cell{row}" for row in range(120)])
    var = pd.DataFrame(index=[f"gene{seed}_{column}" for column in range(40)])
    return anndata.AnnData(sparse.csr_matrix(counts), obs, var)


def score(data):
    return adjusted_rand_score(TYPES, data.obs["nearkin"][cells().obs_names])


@pytest.mark.slow
def test_scanpy_goes_on_from_the_result(tmp_path):
    scanpy = pytest.importorskip("scanpy")
    adata = cells()
    assert nearkin.tl.cluster(adata, 3, batch_key="donor") is None
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata = scanpy.read_h5ad(tmp_path / "cells.h5ad")
    assert score(adata) == 1
    scanpy.pp.neighbors(adata, use_rep="X_nearkin", method="gauss", transformer="sklearn")
    linked = adata.obsp["connectivities"].tocoo()
    assert (TYPES[linked.row] == TYPES[linked.col]).all()
    adata.obsm["X_umap"] = adata.obsm["X_nearkin"][:, :2]  # UMAP itself compiles for half a minute.
    scanpy.pl.umap(adata, color=["nearkin", "nearkin_confidence"], show=False)
    assert len(adata.uns["nearkin_colors"]) == 3
    scanpy.pp.log1p(adata)
    scanpy.tl.rank_genes_groups(adata, "nearkin")
    assert list(adata.uns["rank_genes_groups"]["names"][0]) == ["gene0_0", "gene0_10", "gene0_20"]


@pytest.mark.parametrize(("argument", "attribute"), [("layer", "layers"), ("use_rep", "obsm")])
def test_another_matrix_is_read_and_recorded(argument, attribute):
    adata = cells()
    getattr(adata, attribute)["kept"] = adata.X.toarray()
    adata.X = np.random.default_rng(0).random(adata.shape)
    copy = nearkin.tl.cluster(adata, 3, copy=True, **{argument: "kept"})
    assert score(copy) == 1
    assert copy.uns["nearkin"]["views"]["X"]["source"] == f"{attribute}/kept"
    assert "nearkin" not in adata.obs


@pytest.mark.filterwarnings("ignore:.*not unique")
def test_barcodes_may_repeat():
    adata = cells()
    adata.obs_names = [f"barcode{row // 2}" for row in range(120)]
    nearkin.tl.cluster(adata, 3, key_added="type", batch_key="donor")
    assert adjusted_rand_score(TYPES, adata.obs["type"]) == 1


def test_modalities_may_lack_cells_and_differ_in_order(tmp_path):
    mudata = pytest.importorskip("mudata")
    protein = cells(1)[::-1][::2].copy()
    protein.layers["counts"], protein.obs = protein.X.copy(), protein.obs[[]]
    mdata = mudata.MuData({"protein": protein, "rna": cells()})
    nearkin.tl.cluster(mdata, 3, layer="counts", batch_key="donor")
    assert score(mdata) == 1
    assert [view["source"] for view in mdata.uns["nearkin"]["views"].values()] == [
        "layers/counts",
        "X",
    ]
    mdata.write(tmp_path / "cells.h5mu")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"layer": "spliced"}, "not in .layers, which holds 'counts'"),
        ({"batch_key": "lane"}, "not in .obs, which holds 'donor'"),
        ({"layer": "counts", "use_rep": "X_pca"}, "only one"),
    ],
)
def test_a_wrong_key_is_named(arguments, message):
    adata = cells()
    adata.layers["counts"], adata.obsm["X_pca"] = adata.X, np.ones((120, 2))
    with pytest.raises(InputError, match=message):
        nearkin.tl.cluster(adata, **arguments)


def test_a_part_of_a_backed_file_is_refused_before_the_fit(tmp_path):
    cells().write_h5ad(tmp_path / "cells.h5ad")
    part = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")[:100]
    with pytest.raises(InputError, match="copy=True"):
        nearkin.tl.cluster(part, 2)
    assert nearkin.tl.cluster(part, 2, copy=True).obs["nearkin"].nunique() == 2
    with pytest.raises(InputError, match="holds nothing"):
        nearkin.tl.cluster(cells(), layer="counts")
