"""The usual steps of scanpy's users, with Harmony for batches and BANKSY for tissue."""

import io
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import scanpy as sc
from anndata import AnnData
from sklearn.cluster import KMeans

from nearkin.data.dataset import Array
from nearkin.data.matrices import as_matrix
from nearkin.numerics.rows import dense

COMPONENTS = 30


def normalized(data: AnnData) -> AnnData:
    """Counts go to the log scale. Of many genes, the 2,000 most variable stay."""
    data = AnnData(data.X.astype(np.float32), obsm=dict(data.obsm))
    head = dense(as_matrix(data.X[:200], "X"))
    if (head >= 0).all() and (head == head.round()).all():
        sc.pp.normalize_total(data)
        sc.pp.log1p(data)
    if data.n_vars > 2000:
        sc.pp.highly_variable_genes(data, n_top_genes=2000, subset=True)
    return data


def pca(data: AnnData, seed: int) -> Array:
    """A table of few columns is taken as it is."""
    data = normalized(data)
    if data.n_vars <= COMPONENTS:
        return dense(as_matrix(data.X, "X"))
    sc.pp.scale(data, max_value=10)
    sc.pp.pca(data, COMPONENTS, random_state=seed)
    return data.obsm["X_pca"]


def harmony(data: AnnData, seed: int) -> Array:
    from harmonypy import run_harmony

    options = {"random_state": seed, "verbose": False, "ncores": 1}
    return run_harmony(pca(data, seed), data.obs[["batch"]], "batch", **options).Z_corr


def banksy(data: AnnData, seed: int) -> Array:
    """With its makers' weight for domains, 0.8, their 15 neighbours and their 20 components."""
    from banksy.embed_banksy import generate_banksy_matrix
    from banksy.initialize_banksy import initialize_banksy

    data, no_plots = normalized(data), ("plt_edge_hist", "plt_nbr_weights", "plt_theta")
    with redirect_stdout(io.StringIO()):
        graphs = initialize_banksy(data, ("x", "y", "spatial"), **dict.fromkeys(no_plots, False))
        joined = generate_banksy_matrix(data, graphs, [0.8], max_m=1, verbose=False)[1]
    return sc.pp.pca(np.nan_to_num(joined.X), 20, random_state=seed)


def by_kmeans(points: Array, count: int, seed: int) -> Array:
    return KMeans(count, n_init=10, random_state=seed).fit_predict(points)


def by_leiden(points: Array, count: int, seed: int) -> Array:
    """At the resolution, of seven tried by bisection, that comes nearest to `count` clusters."""
    data = AnnData(np.asarray(points, np.float32))
    sc.pp.neighbors(data, use_rep="X", transformer="sklearn", random_state=seed)
    low, high, tried = 0.002, 4.0, []
    for _ in range(7):
        tried.append(leiden(data, seed, resolution=(middle := (low * high) ** 0.5)))
        if (found := tried[-1].max() + 1) == count:
            break
        low, high = (middle, high) if found < count else (low, middle)
    return min(tried, key=lambda labels: abs(labels.max() + 1 - count))


def leiden(data: AnnData, seed: int, **options: Any) -> Array:
    sc.tl.leiden(data, flavor="igraph", n_iterations=2, random_state=seed, **options)
    return data.obs["leiden"].cat.codes.to_numpy()
