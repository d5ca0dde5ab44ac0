"""Graphs between two kinds of node, such as users and films, which may be numbered alike."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.data.graphs import as_graph
from nearkin.data.names import ends_in_id, paired, suggests
from nearkin.io.table import Table


def is_bipartite(table: Table, header: list[str]) -> bool:
    if table.options.bipartite is not None:
        return table.options.bipartite
    return any(suggests(a, "actor") and suggests(b, "item") for a, b in (header, header[::-1]))


def kinds_apart(table: Table, header: list[str], ends: Array, names: Array) -> tuple[Array, Array]:
    """The ends and their names, with one kind renamed if a name could be of either."""
    side = 0 if suggests(header[0], "item") or suggests(header[1], "actor") else 1
    kind = "target" if table.columns is None else header[side]
    kept, others = (names[pd.unique(ends[:, end])] for end in (1 - side, side))
    if not _renamed(table, kept, others, kind):
        return ends, names
    ends[:, side] += len(names)
    return ends, np.concatenate([names, f"{kind}:" + names])


def doubt_kinds(table: Table, header: list[str], ends: Array, names: Array) -> None:
    """Warn where each column counts its nodes from the start, or is named for another kind."""
    sides = [names[pd.unique(column)] for column in ends.T]
    if not all(name.isdecimal() and len(name) < 19 for side in sides for name in side):
        return
    first, second = (side.astype(np.int64) for side in sides)
    fewer, more = sorted([first.max(), second.max()])
    are_counted = fewer < 0.85 * more and all(
        len(x) > max(0.6 * x.max(), 5) for x in (first, second)
    )
    # Two numberings meet on some rows by chance, whereas a node seldom links to itself.
    meet, would_meet = (ends[:, 0] == ends[:, 1]).any(), len(ends) > 5 * more
    are_named = all(map(ends_in_id, header)) and not paired(header)
    if (are_counted and (meet or not would_meet)) or (are_named and meet):
        warnings.warn(
            f"{table}: the columns {header[0]!r} and {header[1]!r} seem to number two kinds of "
            f"node, and {np.isin(first, second).sum():,} numbers that occur in both were each "
            "taken for one node. Pass --bipartite to keep them apart, or else --no-bipartite.",
            stacklevel=2,
        )


def from_biadjacency(table: Table, matrix: Any, rows: Any, columns: Any) -> Table:
    """A matrix with one kind of node down its side and the other along its top."""
    rows, columns = (
        np.asarray(np.arange(length).astype(str) if names is None else names, dtype=object)
        for names, length in zip((rows, columns), matrix.shape, strict=True)
    )
    columns = "column:" + columns if _renamed(table, rows, columns, "column") else columns
    links = sparse.csr_array(matrix)
    adjacency = as_graph(sparse.block_array([[None, links], [links.T, None]]), str(table)).adjacency
    return table.as_graph(adjacency, pd.Index(np.concatenate([rows, columns])))


def _renamed(table: Table, kept: Array, others: Array, kind: str) -> bool:
    # Numbers are renamed even if none clash, so that later files name them the same way.
    clash = pd.Index(others).isin(kept).any() or all(map(str.isdecimal, [*kept, *others]))
    if (fitted := table.options.fitted_ids) is not None:
        clash = fitted.str.startswith(f"{kind}:").any()
    said = f"two kinds of node, {len(kept):,} and {len(others):,}"
    table.note(
        f"{said}, the second with ids such as '{kind}:{others[0]}'." if clash else f"{said}."
    )
    table.id_name = kind if clash else ""
    return bool(clash)
