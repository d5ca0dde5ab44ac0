"""Entries that several docstrings share, so that `help` is whole and each is written once."""

import re
from inspect import cleandoc
from typing import TypeVar

Documented = TypeVar("Documented")

ENTRIES = {
    "n_clusters": """
        n_clusters : int, (int, int) or "auto", default="auto"
            The number of clusters. "auto" chooses it from the data, and a pair such as ``(3, 8)``
            chooses the best from 3 to 8.
        """,
    "preparation": """
        preparation : str, list or dict, default="auto"
            How values are scaled: one choice for all views, or one by view. "auto" chooses among
            "words" (wide and sparse), "counts" (rows that differ in depth), "binary" (0 or 1),
            "amounts" (other values from 0), "intensities" (spanning decades, with noise about 0),
            "components" (principal components already), "embeddings" (rows of length 1) and
            "measurements". "standard" only divides by the deviation, and "raw" leaves the values
            as they are.
        """,
    "text_model": """
        text_model : str, optional
            The name or folder of a sentence-transformers model. Each column of prose then gets its
            vectors as a second view, beside its words. It needs the extra ``text``. A saved model
            refuses another one. If its folder has moved, name the new place with ``set_params``.
        """,
    "random_state": """
        random_state : int, NumPy generator or None, default=None
            The same input, integer and machine give the same result on the CPU. None draws a seed
            from NumPy's global generator, and ``choices_["seed"]`` keeps it.
        """,
    "attributes": """
        labels_ : ndarray of shape (n_samples,)
            Each sample's cluster, numbered from 0 by falling size, or -1 if it has no evidence.
        confidence_ : ndarray of shape (n_samples,)
            The largest entry of ``predict_proba``: how firmly the method places a sample, lowered
            for the values that were guessed. It is 0 for an unassigned sample.
        embedding_ : ndarray of shape (n_samples, n_axes)
            The learned coordinates.
        sample_ids_ : ndarray of shape (n_samples,)
            The ids in the order of those rows, or row numbers if the input has none.
        n_clusters_ : int
            The number of clusters. With "auto" it is 1 if the samples show none.
        cluster_names_ : list of str
            The name of each cluster number, from ``rename`` or ``known``, or else that number.
        unassigned_ : dict
            For each reason why samples have the cluster -1, their rows. Empty if there are none.
        known_ : DataFrame or None
            A row for each ``known`` label: the sample's "id", its "label", the class "favored" by
            the data, and whether the label is "contradicted".
        changes_ : DataFrame or None
            After ``follow``, a row for each way from an earlier cluster to a present one, with its
            "change" (continued, split, merged, appeared, went and so on) and its "samples".
        levels_ : list of int
            Up to 8 numbers of clusters, from coarse to fine, one of which is ``n_clusters_``. The
            levels nest, and ``cut`` gives the model at any of them.
        n_clusters_scores_ : dict
            The score of each number of clusters that was tried. Empty if the number was given.
        choices_ : dict
            What was chosen: "n_clusters", "seed", the resolved "settings", and under "views" each
            view's "preparation" and "weight". The default method adds its "voters" by kind, the
            "structure" that it found ("clusters", "continuum" or "none"), and "notes" for the user.
        view_shares_ : ndarray of shape (n_samples, n_views)
            Each view's part in what makes a sample like those near it. Rows sum to 1. It is None
            after a fit on a sample of Dask arrays and, like the next two, in a file of format 1.
        cluster_view_shares_ : ndarray of shape (n_clusters_, n_views)
            Its mean in each cluster.
        axis_features_ : DataFrame
            The features that correlate most with each axis of the embedding, in the columns
            "axis", "view", "feature" and "correlation".
        view_names_ : list of str
            The views' names. Those in a list are ``view_0``, ``view_1`` and so on.
        n_features_in_ : int
            The columns of all views together, as they were given.
        feature_names_in_ : ndarray of shape (n_features_in_,)
            Their names. Only defined if every view has named columns.
        history_ : dict
            For each loss of a trained method, its mean in each epoch. Otherwise empty.
        """,
    "graph_attributes": """
        relation_weights_ : dict
            How much each relation counted, by its name. The weights sum to 1.
        modularity_ : float
            The share of the edges' weight inside clusters, less its share by chance. Like the next,
            it is None after ``cut``, and with ``target_kind``.
        conductance_ : ndarray of shape (n_clusters_,)
            The weight that leaves each cluster, over that of all its edges or, if it is less, of
            all other clusters' edges.
        """,
    "views": """
        X : matrix, data frame, AnnData, MuData, or a list or a dict of views
            Samples by features. A view is an array, a sparse matrix, an AnnData (its ``.X``) or a
            data frame (pandas, Polars or Arrow), whose text columns become categories. Views with
            ids, in the index or in a column such as ``sample_id``, are joined on their union in
            order of first appearance; others by position. NaN is a missing cell, and a row of NaN
            an absent sample. A structured array or a list of dicts is read as a data frame.
        """,
    "samples": """
        X : matrix, data frame, AnnData, MuData, graph, views or None
            As in ``fit``. Any of the fitted views may be given. Named columns are matched by name.
        """,
    "arguments": """
        **arguments
            The other data that ``fit`` takes, for these samples: ``present`` and ``batch``, a
            graph's ``adjacency`` and ``node_kind``, and a tissue's ``coordinates`` and ``section``.
        """,
    "new_arguments": """
        **arguments
            The other data that ``fit`` takes, for these samples: ``present`` and ``batch``, a
            graph's ``adjacency`` and ``node_kind``, and a tissue's ``coordinates`` and
            ``section``. Neighbours in a tissue are sought among these samples. A graph's model also
            takes ``links``, of shape (n_nodes, n_fitted_nodes): edges to the fitted nodes, ordered
            as ``sample_ids_``. ``backlinks``, of the same shape, are the edges from the fitted
            nodes. Either may be a dict by relation.
        """,
    "directed": """
        directed : bool, optional
            Whether an edge's direction counts, from its row to its column. By default it does if
            the input declares one, as a NetworkX ``DiGraph`` does.
        """,
    "target_kind": """
        target_kind : str, optional
            Cluster only the nodes of this kind. The others inform the fit, and get -1.
        """,
    "node_kind": """
        node_kind : array of shape (n_nodes,), Series or str, optional
            Each node's kind, such as "paper" or "author", or the column or attribute that has it.
        """,
    "nodes": """
        X : matrix, data frame, views, graph or None
            The nodes' features, in any form that ``MultiViewClustering.fit`` takes, or None for
            none. A NetworkX, igraph or PyTorch Geometric graph brings its edges and attributes.
        """,
    "y": """
        y : ignored
            It never reaches the fit. To guide the clusters, use ``known``.
        """,
    "known": """
        known : Series or dict by id, array of shape (n_samples,) or str, optional
            Labels for a few samples; None, NaN or -1 is none. For AnnData it may name a column of
            ``.obs``. The classes become the clusters and name them, and the labelled samples stay
            in them. With ``n_clusters="auto"``, a clear group without a label is a cluster too.
        """,
    "adjacency": """
        adjacency : matrix, data frame or graph of shape (n_nodes, n_nodes), or a dict, optional
            The edges among the rows of ``X``, unless ``X`` is a graph. A dict holds several
            relations by name. A negative weight sets two nodes apart. The scale does not count.
        """,
    "coordinates": """
        coordinates : array of shape (n_samples, 2) or (n_samples, 3), or str, optional
            The positions, in any unit that is the same along each axis. A data frame is joined by
            id. For AnnData and MuData, a key of ``.obsm``, by default "spatial".
        """,
    "section": """
        section : array of shape (n_samples,), or str, optional
            Each sample's section, or a column of ``.obs``. Neighbours never cross sections.
        """,
    "present": """
        present : array of bool of shape (n_samples, n_views), optional
            False where a sample is absent from a view. It is the way to say so for sparse views.
        """,
    "batch": """
        batch : array of shape (n_samples,), or a dict of such by view, optional
            Each sample's batch, whose effect is removed. A Series is joined by id.
        """,
    "self": """
        self : estimator
            The fitted estimator.
        """,
    "embedding": """
        embedding : ndarray of shape (n_samples, n_axes)
            The coordinates, in the space of ``embedding_``.
        """,
    "probabilities": """
        probabilities : ndarray of shape (n_samples, n_clusters_)
            The support for each cluster. It is no calibrated chance of a true class. Rows sum
            to 1, but that of an unassigned sample is all 0.
        """,
    "labels": """
        labels : ndarray of shape (n_samples,)
            The clusters, with -1 for a sample that has no evidence or is unlike anything fitted.
            For the training data they are ``labels_``.
        """,
    "novelty": """
        novelty : ndarray of shape (n_samples,)
            From 0 to 1: the share of fitted samples that are more typical than each. It goes
            by the features, and for a node without any by its confidence.
        """,
    "filled": """
        filled : same type as X
            All joined rows, dense, in the original units. Observed values are untouched.
        """,
    "errors": """
        errors : dict
            For each view ``{"rows": error, "cells": error}``. Imputation is learned again without a
            fifth of the samples, at most 500. Of those, the whole view ("rows") or a fifth of its
            cells is hidden and filled in. The error is the RMSE over that of filling with column
            means, so below 1 is better than the mean. It is None where nothing could be held out.
        """,
    "diagnostics": """
        diagnostics : Diagnostics
            Evidence that needs no labels: ``stability``, ``stable``, ``cluster_stability``,
            ``view_agreement``, ``seed_agreement``, ``seed_n_clusters`` and ``notes``.
        """,
}


def with_entries(item: Documented) -> Documented:
    """Replace each docstring line of the form ``{name} {other}`` by those entries."""

    def entries(line: re.Match[str]) -> str:
        return "\n".join(cleandoc(ENTRIES[name.strip("{}")]) for name in line[0].split())

    item.__doc__ = re.sub(r"(?m)^(\{\w+\} ?)+$", entries, cleandoc(item.__doc__ or ""))
    return item
