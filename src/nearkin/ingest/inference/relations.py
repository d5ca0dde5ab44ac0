"""What a list of edges says of each, in any format: its weight, its sign and its relation."""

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


def relations_of(
    table: Table, ends: Array, n_nodes: int, weight: Any, relation: Any, sign: Any
) -> Relations:
    """The table and `ends` have a row for each edge. The last three are columns, or None."""
    weights = None if weight in (None, sign) else _weights(table, weight)
    if sign is not None:
        signs = pd.Series(as_names(table.cells[:, sign])).map(_SIGNS).to_numpy()
        problem = f"{table.names[sign]!r} is no sign. Write 1 or -1, or pass --relation none"
        refuse(table, np.isnan(signs), problem)
        table.note(f"column {table.names[sign]!r} holds the signs.")
        if weight is None:  # So a model looks there, even if its new edges are all "-".
            table.source.assume(weight=table.names[sign])
        weights = signs if weights is None else signs * np.abs(weights)
    rows: Any = {EDGES: slice(None)}
    if relation is not None:
        kinds = as_names(table.cells[:, relation])
        kinds[kinds == ""] = UNKNOWN
        rows = pd.Series(kinds).groupby(kinds).indices
        check_fits(len(rows) * n_nodes * BYTES_PER_CELL, table)
        table.source.notes += filter(None, [twin_note(rows, str(table))])
        if len(rows) > 1:
            table.source.assume(relation=table.names[relation])
            table.note(f"column {table.names[relation]!r} holds the relations.")
    relations = {}
    for name, own in rows.items():
        sources, targets = ends[own].T
        numbers = None if weights is None else weights[own]
        if numbers is not None and table.options.distances:  # A repeated distance does not add up.
            n_copies = pd.Series(numbers).groupby([sources, targets]).transform("size")
            numbers = np.where(numbers == 0, TOUCHING, numbers) / n_copies
        relations[name] = from_edges(sources, targets, numbers, n_nodes, str(table))
    return relations


def attribute_relations(table: Table, ends: Array, n_nodes: int) -> Relations:
    """The table holds the attributes that a format gives its edges."""
    name = table.options.weight or next((name for name in WEIGHTS if name in table.names), "none")
    weight = None if name == "none" else table.position(name, "--weight")
    relation, sign = described_by(table, np.ones(table.n_columns, bool))
    note_unused(table, weight, relation, sign)
    return relations_of(table, ends, n_nodes, weight, relation, sign)


def note_unused(table: Table, *used: int | None) -> None:
    if unused := [name for position, name in enumerate(table.names) if position not in used]:
        table.note(
            f"the columns {listing(unused, SHORT_LIST)} are not used. If one holds kinds of "
            "relation, name it with --relation."
        )


def refuse(table: Table, are_wrong: Array, problem: str) -> None:
    if are_wrong.any():
        row = are_wrong.argmax()
        cells = listing(table.values.iloc[row])
        raise InputError(f"{table}, row {row + 1} of the data ({cells}): {problem}.")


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
