"""What a list of edges says of each, in any format: its weight, its sign and its relation."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import SHORT_LIST, InputError, listing
from nearkin.ingest.columns.parsing import as_names, checked_numbers, has_numbers, is_text
from nearkin.ingest.graphs import EDGES, UNKNOWN, Relations, from_edges
from nearkin.ingest.matching import twin_note
from nearkin.ingest.names import matches
from nearkin.ingest.source import BYTES_PER_CELL, check_fits
from nearkin.ingest.table import Table

TOUCHING = 1e-30  # A distance of 0, which in a sparse matrix would be no edge.
MAX_RELATIONS = 50  # A column with more values is taken only if --relation names it.

# Gephi's column "Type" holds these, and no relations.
_DIRECTIONS = ("Directed", "directed", "Undirected", "undirected")
_RELATION = (
    r"(?i)^:?((edge|link|tie|recip(ient)?|interaction|relation(ship)?)?[-_. ]?(type|kind)"
    r"|rel|relation(ship)?|predicate|metaedge|interaction|layer)$"
)
_SIGN = r"(?i)^(sign|polarity|(edge|link)[-_. ]?(sign|polarity|sentiment))$"
_PLUS = ("+", "pos", "positive", "Positive")
_MINUS = ("-", "\u2212", "neg", "negative", "Negative")
_SIGNS = dict.fromkeys((*_PLUS, 1, "1", "+1"), 1) | dict.fromkeys((*_MINUS, -1, "-1"), -1)
# Where a format has attributes, the first of these holds the weights.
WEIGHTS = ("weight", "Weight", "value", "edge_weight", "weights")


def may_hold_relations(table: Table) -> Array:
    """Which columns --relation names, or else are named like a kind of edge."""
    wanted = table.options.relation
    if wanted not in (None, "none"):
        return np.arange(table.n_columns) == table.position(wanted, "--relation none or")
    return matches(table.names, _RELATION) & (wanted is None)


def described_by(table: Table, is_free: Array) -> tuple[Any, Any]:
    """Among the free columns, the positions of the relations and of the signs, or None."""
    options = table.options
    is_weight = table.names == options.weight
    may_sign = is_free & (is_weight | (options.relation != "none"))
    sign = next((n for n in np.flatnonzero(may_sign) if _holds_signs(table.cells[:, n])), None)
    for position in np.flatnonzero(is_free & may_hold_relations(table) & ~is_weight):
        cells = table.cells[:, position]
        is_few = options.relation or cells.nunique() <= MAX_RELATIONS
        if position != sign and is_few and not cells.isin(_DIRECTIONS).all():
            return position, sign
    return None, sign


def _weight_attribute(table: Table, is_free: Array) -> int | None:
    return next((table.names.get_loc(name) for name in WEIGHTS if name in table.names), None)


def attribute_relations(
    table: Table,
    ends: Array,
    n_nodes: int,
    end_columns: Sequence[int] = (),
    find_weight: Callable[[Table, Array], int | None] = _weight_attribute,
) -> Relations:
    """The table and `ends` have a row for each edge. Its other columns may describe the edges.

    Without --weight, `find_weight` chooses among the columns that are still free.
    """
    options = table.options
    is_free = ~np.isin(range(table.n_columns), end_columns)
    relation, sign = described_by(table, is_free)
    is_free &= ~np.isin(range(table.n_columns), [relation, sign])
    weight = None
    if not options.weight:
        weight = find_weight(table, is_free)
    elif options.weight != "none":
        weight = table.position(options.weight, "--weight none or")
    if unused := [table.names[n] for n in np.flatnonzero(is_free) if n != weight]:
        hint = " If one holds kinds of relation, name it with --relation."
        table.note(
            f"the columns {listing(unused, SHORT_LIST)} are not used."
            + (hint if relation is None else "")
        )
    weights = None if weight in (None, sign) else _weights(table, weight)
    if sign is not None:
        signs = _signs(table, sign)
        weights = signs if weights is None else signs * np.abs(weights)
        if weight is None:  # So a model looks there, even if its new edges are all "-".
            table.source.assume(weight=table.names[sign])
    rows = _rows_by_relation(table, relation)
    check_fits(len(rows) * n_nodes * BYTES_PER_CELL, table)
    relations = {}
    for name, own in rows.items():
        sources, targets = ends[own].T
        numbers = None if weights is None else weights[own]
        if numbers is not None and options.distances:  # A repeated distance does not add up.
            n_copies = pd.Series(numbers).groupby([sources, targets]).transform("size")
            numbers = np.where(numbers == 0, TOUCHING, numbers) / n_copies
        relations[name] = from_edges(sources, targets, numbers, n_nodes, str(table))
    return relations


def _rows_by_relation(table: Table, position: int | None) -> dict[str, Any]:
    if position is None:
        return {EDGES: slice(None)}
    kinds = as_names(table.cells[:, position])
    kinds[kinds == ""] = UNKNOWN
    rows = pd.Series(kinds).groupby(kinds).indices
    table.source.notes += filter(None, [twin_note(rows, str(table))])
    if len(rows) > 1:
        name = table.names[position]
        table.source.assume(relation=name)
        table.note(f"column {name!r} holds the relations.")
    return rows


def _signs(table: Table, position: int) -> Array:
    name = table.names[position]
    signs = pd.Series(as_names(table.cells[:, position])).map(_SIGNS).to_numpy()
    refuse(table, np.isnan(signs), f"{name!r} is no sign. Write 1 or -1, or pass --relation none")
    table.note(f"column {name!r} holds the signs.")
    return signs


def refuse(table: Table, are_wrong: Array, problem: str) -> None:
    if are_wrong.any():
        row = table.values.iloc[are_wrong.argmax()]
        raise InputError(f"{table}, row {row.name + 1} of the data ({listing(row)}): {problem}.")


def _holds_signs(cells: pd.Series) -> bool:
    """A column of "-" alone is a column of gaps, unless it is named like signs."""
    if matches([cells.name], _SIGN)[0]:
        return cells.isin(_SIGNS).all() or not has_numbers(cells, None)
    may_hold = is_text(cells.dtype) and str(cells.iloc[0]) in _SIGNS
    return may_hold and cells.isin(_PLUS).any() and cells.isin(_SIGNS).all()


def _weights(table: Table, position: int) -> Array:
    name = table.label = table.names[position]
    table.note(f"column {name!r} holds the weights.")
    weights = checked_numbers(table.cells[:, position], table.decimal, str(table))
    problem = f"{name!r} is missing or infinite. Correct it, or pass --weight none"
    refuse(table, ~np.isfinite(weights), problem)
    return weights
