"""K-means, Leiden and HDBSCAN, on the corpus's sets as they are usually prepared."""

import random
from typing import Any

import igraph
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize, scale

from nearkin.data.dataset import Array


def peer_points(kind: str, features: Any) -> Array:
    if kind == "shape":
        return features.to_numpy(float)
    if kind == "text":
        words = TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")
        weights = words.fit_transform(features.iloc[:, 0])
        return normalize(TruncatedSVD(100, random_state=0).fit_transform(weights))
    if kind == "cells":
        counts = features.toarray()
        if counts.min() < 0:  # They have been normalised already.
            return _components(counts, 30)
        return _components(np.log1p(normalize(counts, "l1") * np.median(counts.sum(axis=1))), 30)
    if kind == "views":
        parts = [scale(view.astype(float)) / np.sqrt(view.shape[1]) for view in features.values()]
        return _components(np.nan_to_num(np.hstack(parts)), 40)
    numbers, others = features.select_dtypes("number"), features.select_dtypes(exclude="number")
    parts = [scale(numbers.fillna(numbers.median()))] if numbers.shape[1] else []
    parts += [pd.get_dummies(others).to_numpy(float)] if others.shape[1] else []
    return _components(np.nan_to_num(np.hstack(parts)), 40)


def by_kmeans(points: Array, n_clusters: int) -> Array:
    return KMeans(n_clusters, n_init=10, random_state=0).fit_predict(points)


def by_hdbscan(points: Array) -> Array:
    return HDBSCAN(copy=True).fit_predict(points)


def by_leiden(data: Array | sparse.csr_array) -> Array:
    """Of a symmetric graph, or of the nearest neighbours of points."""
    if not sparse.issparse(data):
        data = kneighbors_graph(data, min(15, len(data) // 4))
        data = data + data.T
    edges = sparse.triu(data).tocoo()
    random.seed(0)
    graph = igraph.Graph(data.shape[0], np.c_[edges.row, edges.col])
    return np.array(graph.community_leiden("modularity", weights=edges.data).membership)


def _components(table: Array, width: int) -> Array:
    return PCA(min(width, len(table) - 1, table.shape[1]), random_state=0).fit_transform(table)
