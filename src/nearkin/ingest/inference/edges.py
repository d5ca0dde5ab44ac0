"""A table as a graph: which columns are the ends of the edges, and which their weights."""

from itertools import chain

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import LONG_LIST, SHORT_LIST, InputError, listing
from nearkin.ingest.columns.parsing import (
    as_ids,
    as_names,
    as_words,
    checked_numbers,
    has_numbers,
    is_number,
    is_word,
    natural_order,
)
from nearkin.ingest.containers import from_edges
from nearkin.ingest.inference.adjacency import EDGE_WIDTH, TOUCHING, kind_prefix, names_its_rows
from nearkin.ingest.inference.header import numbered_names
from nearkin.ingest.names import (
    MANY_COLUMNS,
    are_ends,
    ends_in_id,
    matches,
    paired,
    plainly_spaced,
    suggest,
    suggests,
)
from nearkin.ingest.table import Table

GLANCE = 1000  # Rows that show whether a table is an edge list,
LOOKED_AT = 10_000  # and rows that show what its columns hold.
MIN_RECURRING = 0.2  # The share of an edge list's sources that are targets too.
NEARLY_ALL = 0.9  # Of the nodes that the finest pair of columns tells apart.
RIVAL_OVERLAP = 0.5  # Another column fits better if it shares more of an end's nodes than this,
RIVAL_LEAD = 1.5  # and so many times more than the other end does.
YEAR_1973 = 1e8  # In seconds. Weights are rarely all larger.
MAX_UNUSED = 50  # Columns that are looked at for the notes.
FEW_KINDS = 20  # Of relation.
MAX_KIND_NOTES = 3

# The signs that each column of an edge list counts its own nodes.
MAX_DIGITS = 18  # More may not fit in 64 bits.
MIN_USED_SHARE = 0.6  # Of the numbers up to its largest.
FEW_NODES = 5
MAX_SIZE_RATIO = 0.85  # Of the two largest numbers.
SURE_MEETINGS = 5  # Where chance would give so many rows the same number twice, some have it.

_ENDS = ("source", "target")
_NAMES_AN_ID = r"(^|[^A-Za-z])(?i:id)($|[^A-Za-z])|[a-z]I[dD]$"


def seems_edges(table: Table) -> bool:
    """Whether a table of unknown role is an adjacency matrix or an edge list."""
    names = table.names[:MANY_COLUMNS]
    if table.options.per in names:
        return False
    are_named = all(suggest(names, end).any() for end in _ENDS)
    if are_named or table.options.bipartite or _name_kinds(names[:2]) or names_its_rows(table):
        return True
    if len(names) < 2 or (len(names) > EDGE_WIDTH and not paired(names)):
        return False
    ends, nodes = _numbered(table.values.iloc[:GLANCE, _end_positions(table)])
    return _recurring_share(ends) > MIN_RECURRING and not any(map(_is_decimal, nodes))


def edge_table(table: Table) -> Table:
    _restore_first_edge(table)
    positions = _end_positions(table)
    header = list(table.names[positions])
    if _name_kinds(header):
        table.source.assume(bipartite=True)
    options = table.options
    is_told = options.source or options.target or options.bipartite
    if not (are_ends(header) or is_told) and options.fitted_ids is None:
        _check_ends(table, positions)
    ends, names = _numbered(table.values.iloc[:, positions])
    if are_ends(header):
        is_header = (ends == pd.Index(names).get_indexer(header)).all(axis=1)
        _refuse(table, is_header, "the header again. Remove that row")
    is_edge, has_target = (names != "")[ends.T]
    _refuse(table, is_edge != has_target, "the edge has only one end. Complete or remove it")
    if not is_edge.any():
        raise InputError(f"{table} has no edges. Export it again.")
    ends = ends[is_edge]
    weight = _weight_position(table, positions)
    weights = None if weight is None else _weights(table, weight, is_edge)
    _note_unused(table, [*positions, weight])
    if options.bipartite:
        side = 0 if suggests(header[0], "item") or suggests(header[1], "actor") else 1
        kind = "target" if table.columns is None else header[side]
        users, items = (names[pd.unique(ends[:, end])] for end in (1 - side, side))
        if prefix := kind_prefix(table, users, items, kind):
            ends[:, side] += len(names)
            names = np.concatenate([names, prefix + names])
    elif options.bipartite is None:
        _doubt_kinds(table, header, ends, names)
    # Nodes go in order of appearance, whichever of an edge's ends is written first.
    order = natural_order(names)
    ranks = np.argsort(order)[ends]
    used = pd.Index(order[pd.unique(np.sort(ranks).ravel())])
    sources, targets = used.get_indexer(np.arange(len(names)))[ends.T]
    if weights is not None and options.distances:  # A repeated distance does not add up.
        n_copies = pd.Series(weights).groupby([sources, targets]).transform("size")
        weights = np.maximum(weights, TOUCHING) / n_copies
    adjacency = from_edges(sources, targets, weights, len(used), str(table))
    table.listed = True
    return table.as_graph(adjacency, pd.Index(names[used]))


def are_numeric(table: Table) -> Array:
    """Which columns are mostly numbers."""
    return np.array([has_numbers(cells, table.decimal) for _, cells in table.values.items()])


def _refuse(table: Table, are_wrong: Array, problem: str) -> None:
    if are_wrong.any():
        row = are_wrong.argmax()
        cells = listing(table.values.iloc[row])
        raise InputError(f"{table}, row {row + 1} of the data ({cells}): {problem}.")


def _restore_first_edge(table: Table) -> None:
    """In a list of names, the first row looks like a header. It is an edge if it names a node."""
    frame = table.values
    options = table.options
    top = list(table.names[:2])
    if table.columns is None or options.header or options.source in top:
        return
    if not all(top) or are_ends(top):
        return
    nodes = [as_names(cells.unique()) for _, cells in frame.iloc[:, :2].items()]
    if options.fitted_ids is not None:
        nodes.append(options.fitted_ids)
    if any(pd.Index(own).isin(top).any() for own in nodes):
        first = frame.columns
        frame.columns = numbered_names(len(first))
        table.values = pd.concat([pd.DataFrame([first], columns=frame.columns), frame])
        table.columns = None


def _numbered(pairs: pd.DataFrame) -> tuple[Array, Array]:
    """The ends (edges by 2) as positions among the names, and the names.

    Only distinct cells are cleaned, which keeps long lists quick.
    """
    (sources, first), (targets, second) = (
        pd.factorize(cells, use_na_sentinel=False) for _, cells in pairs.items()
    )
    ids = [as_ids(np.where(own == "-", "", own)) for own in map(as_names, (first, second))]
    positions, names = pd.factorize(plainly_spaced(np.concatenate(ids)).to_numpy())
    return positions[np.column_stack([sources, targets + len(first)])], names


def _recurring_share(ends: Array) -> float:
    """Of the sources that are targets too. It is 0 if no source has two edges, as among ids."""
    sources, targets = ends.T
    return np.isin(sources, targets).mean() if len(set(sources)) < len(sources) else 0


def _is_decimal(name: str) -> bool:
    return "." in name and is_number(name)


def _name_kinds(header: list[str]) -> bool:
    """Whether two names are like "userId" and "movieId"."""
    return suggest(header, "actor").sum() == suggest(header, "item").sum() == 1


def _end_positions(table: Table) -> list[int]:
    """The columns that flags name, then those with usual names, a pair, or the first two."""
    names = table.names
    given = zip(_ENDS, (table.options.source, table.options.target), strict=True)
    found = {end: table.position(column, f"--{end}") for end, column in given if column}
    for end in _ENDS:
        for position in np.flatnonzero(suggest(names, end)).tolist():
            if position not in found.values():
                found.setdefault(end, position)
    is_taken = suggest(names, "weight") | (names == table.options.weight)
    is_taken[0] |= len(names) > 2 and suggests(names[0], "counter")
    is_taken[list(found.values())] = True
    free = (not found and _paired_ends(table)) or list(np.flatnonzero(~is_taken))
    ends = [found[end] if end in found else free.pop(0) for end in _ENDS if end in found or free]
    if len(set(ends)) < 2:
        raise InputError(
            f"{table}: an edge list needs two columns of nodes, and its columns are "
            f"{listing(names)}. Add the other, or name the two with --source and --target."
        )
    if table.columns is not None and len(found) < 2:
        table.note(
            f"the columns {listing(names[ends])} hold the ends of the edges. If not, pass "
            "--source and --target, or --no-header if that row is an edge."
        )
    return ends


def _paired_ends(table: Table) -> list[int]:
    """Of the columns named as a pair, those that tell most nodes apart; symbols first."""
    pairs = paired(table.names[:MANY_COLUMNS])
    head = table.values.iloc[:LOOKED_AT]
    if not pairs or (np.min(pairs) > 1 and _recurring_share(_numbered(head.iloc[:, :2])[0])):
        return []  # The first two are ends, and any pair describes them.
    n_nodes = {}
    for pair in pairs:
        _, nodes = _numbered(head.iloc[:, list(pair)])
        if not any(map(_is_decimal, nodes)):
            n_nodes[pair] = len(nodes) / 2 if "" in nodes else len(nodes)
    fine = [pair for pair, n in n_nodes.items() if n >= NEARLY_ALL * max(n_nodes.values())]
    return list(max(fine, key=lambda pair: "symbol" in table.names[pair[0]].lower(), default=()))


def _check_ends(table: Table, ends: list[int]) -> None:
    """Ends that only their position points to may be measurements, dates or kinds of relation."""
    names = table.names
    is_rival = ~(suggest(names, "weight", "counter", "time") | (names == table.options.weight))
    if table.columns is None:  # There, numbers are weights.
        is_rival &= ~are_numeric(table)
    is_rival[ends] = False
    sources, targets, *rivals = (
        set(as_ids(table.values.iloc[:, position].unique())) - {""}
        for position in (*ends, *np.flatnonzero(is_rival))
    )
    own = _jaccard(sources, targets)
    enough = max(RIVAL_OVERLAP, RIVAL_LEAD * own)
    is_beaten = any(_jaccard(end, rival) > enough for end in (sources, targets) for rival in rivals)
    are_measured = targets and all(map(_is_decimal, targets))
    if are_measured or is_beaten or (any(rivals) and not own):
        raise InputError(
            f"{table}: the columns {listing(names[ends])} do not seem to hold the same kind of "
            f"node. Give --source and --target two of {listing(names, LONG_LIST)}; a table of "
            "features goes after --features."
        )


def _jaccard(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first | second), 1)


def _weight_position(table: Table, ends: list[int]) -> int | None:
    names = table.names
    options = table.options
    if options.weight:
        return None if options.weight == "none" else table.position(options.weight, "--weight")
    is_free = ~(suggest(names, "counter", "time") | matches(names, _NAMES_AN_ID))
    is_free[list(chain(ends, *paired(names[:MANY_COLUMNS])))] = False
    is_usual = is_free & suggest(names, "weight")
    is_named = is_free & suggest(names, "distance")
    if not (options.distances and is_named.any()):
        is_named = is_usual & matches(names, "(?i)weight")
    if is_named.any():
        return int(is_named.argmax())
    numeric = np.flatnonzero(is_free & are_numeric(table))
    usual = numeric[is_usual[numeric]]
    if len(usual) == 1:
        return usual[0]
    if not len(numeric):
        return None
    if options.distances and len(numeric) == 1:
        return numeric[0]
    if table.columns is None and numeric[0] == 2:
        values = checked_numbers(table.values.iloc[:, 2], table.decimal, str(table))
        if not (values > YEAR_1973).all():
            return 2
    source, target = names[ends]
    raise InputError(
        f"{table}: cannot tell whether the numbers in column {listing(names[numeric])} are weights "
        f"of edges from {source!r} to {target!r}. Pass --weight with the column "
        "that is, or --weight none, or --distances if they are those."
    )


def _weights(table: Table, position: int, is_edge: Array) -> Array:
    name = table.label = table.names[position]
    table.note(
        f"column {name!r} holds the {'distances' if table.options.distances else 'weights'}."
    )
    weights = checked_numbers(table.values.iloc[:, position], table.decimal, str(table))
    are_wrong = is_edge & (~np.isfinite(weights) | (weights < 0))
    problem = f"{name!r} is missing, infinite or negative. Correct it, or pass --weight none"
    _refuse(table, are_wrong, problem)
    return weights[is_edge]


def _note_unused(table: Table, used: list[int | None]) -> None:
    others = [position for position in range(table.n_columns) if position not in used]
    head = table.values.iloc[:LOOKED_AT, others[:MAX_UNUSED]]
    levels = {name: own for name, cells in head.items() if (own := set(as_words(cells)) - {None})}
    if levels:
        table.note(f"the columns {listing(levels, SHORT_LIST)} are not used.")
    kinds = [n for n, own in levels.items() if 1 < len(own) <= FEW_KINDS and all(map(is_word, own))]
    for name in kinds[:MAX_KIND_NOTES]:
        table.note(
            f"all edges count alike, whatever their {name!r} ({listing(sorted(levels[name]))}). "
            "Remove the rows of any kind that does not draw nodes together."
        )


def _doubt_kinds(table: Table, header: list[str], ends: Array, names: Array) -> None:
    """Warn where each column counts its nodes from the start, or is named for another kind."""
    if not all(name.isdecimal() and len(name) <= MAX_DIGITS for name in names if name):
        return
    numberings = [names[pd.unique(column)].astype(np.int64) for column in ends.T]
    fewer, more = sorted(map(np.max, numberings))
    are_dense = all(len(own) > max(MIN_USED_SHARE * own.max(), FEW_NODES) for own in numberings)
    are_counts = are_dense and fewer < MAX_SIZE_RATIO * more
    are_named = all(map(ends_in_id, header)) and not paired(header)
    # Two numberings meet on some rows by chance, whereas a node seldom links to itself.
    meet = np.equal(*ends.T).any()
    would_meet = len(ends) > SURE_MEETINGS * more
    if (are_counts and (meet or not would_meet)) or (are_named and meet):
        table.warn(
            f"the columns {header[0]!r} and {header[1]!r} seem to number two kinds of node, and "
            f"{np.isin(*numberings).sum():,} numbers that occur in both were each taken for one "
            "node. Pass --bipartite to keep them apart, or else --no-bipartite."
        )
