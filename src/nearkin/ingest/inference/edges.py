"""A table as a graph: which columns are the ends of the edges, and which their weights."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import LONG_LIST, InputError, listing
from nearkin.ingest.columns.parsing import (
    as_ids,
    as_names,
    as_words,
    checked_numbers,
    has_numbers,
    is_number,
    natural_order,
)
from nearkin.ingest.inference.adjacency import EDGE_WIDTH, kind_prefix, names_its_rows
from nearkin.ingest.inference.header import numbered_names
from nearkin.ingest.inference.relations import attribute_relations, may_hold_relations, refuse
from nearkin.ingest.matching import noun, overlap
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

LOOKED_AT = 10_000  # Rows that show what the columns hold.
MIN_RECURRING = 0.2  # The share of an edge list's sources that are targets too.
RIVAL_OVERLAP = 0.5  # Another column fits better if it shares more of an end's nodes than this,
RIVAL_LEAD = 1.5  # and so many times more than the other end does.
MIN_LISTED = 0.9  # The share of an adjacency list's far neighbours that start a row too.
YEAR_1973 = 1e8  # In seconds. Weights are rarely all larger.

# The signs that each column of an edge list counts its own nodes.
MIN_USED_SHARE = 0.6  # Of the numbers up to its largest.
FEW_NODES = 5
MAX_SIZE_RATIO = 0.85  # Of the two largest numbers.
SURE_MEETINGS = 5  # Where chance would give so many rows the same number twice, some have it.

ADDRESSES = r"^([^@,;\s]+@[^@,;\s]+([,;]\s*|$)){2,}$"  # Several, in one cell.
_ENDS = ("source", "target")
_RATING = r"(?i)^(rating|sign|trust)$"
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
    ends, nodes = _numbered(table.values.iloc[:LOOKED_AT, end_positions(table)])
    return _recurring_share(ends) > MIN_RECURRING and not any(map(_is_decimal, nodes))


def neighbour_lists(table: Table) -> dict[str, list[str]] | None:
    """Each node's neighbours, if each row is a node and then those, in rows of many lengths."""
    is_ragged = table.n_columns > EDGE_WIDTH and "" in as_names(table.cells[:LOOKED_AT, -1])
    if not is_ragged or table.options.source or names_its_rows(table):
        return None
    if not pd.Index(as_words(table.cells[:, 0])).dropna().is_unique:
        return None
    cells = np.column_stack([as_ids(own) for _, own in table.values.items()])
    far = pd.Series(cells[:, EDGE_WIDTH:].ravel())
    if not far[far != ""].isin(cells[:, :2].ravel()).mean() > MIN_LISTED:
        return None
    table.note("read as an adjacency list. If each row is an edge, pass --source and --target.")
    is_first = table.columns is not None and table.names[1] in cells  # Names look like a header.
    rows = [table.names, *cells] if is_first else cells
    return {node: list(filter(None, others)) for node, *others in rows if node}


def edge_table(table: Table) -> Table:
    _restore_first_edge(table)
    positions = end_positions(table)
    header = list(table.names[positions])
    # Beside "userId", a bare "Id" is that of something else.
    has_bare_id = "" in map(noun, header) and any(map(ends_in_id, header))
    if _name_kinds(header) or (has_bare_id and suggest(header, "actor", "item").any()):
        table.source.assume(bipartite=True)
    for position in np.flatnonzero(matches(table.names, "(?i)^type$")):
        if table.cells[:, position].isin(["Directed", "directed"]).all():  # As Gephi writes it.
            table.source.assume(directed=True)
    options = table.options
    is_told = options.source or options.target or options.bipartite
    if not (are_ends(header) or is_told) and options.fitted_ids is None:
        _check_ends(table, positions)
    _split_recipients(table, positions[1])
    ends, names = _numbered(table.values.iloc[:, positions])
    if are_ends(header):
        is_header = (ends == pd.Index(names).get_indexer(header)).all(axis=1)
        refuse(table, is_header, "the header again. Remove that row")
    is_edge, has_target = (names != "")[ends.T]
    are_wrong = (is_edge != has_target) | ~is_edge.any()
    refuse(table, are_wrong, "the edge has only one end, or none. Complete or remove it")
    if not is_edge.all():
        table.take(is_edge)
        ends = ends[is_edge]
    kinds = None
    if options.bipartite:
        header = list(_ENDS) if table.columns is None else header
        side = 0 if suggests(header[0], "item") or suggests(header[1], "actor") else 1
        users, items = (names[pd.unique(ends[:, end])] for end in (1 - side, side))
        prefix = kind_prefix(table, users, items, header[side])
        item = noun(table.id_name or header[side]) or "item"
        kinds = np.repeat([noun(header[1 - side]) or "user", item], len(names))
        ends[:, side] += len(names)
        names = np.concatenate([names, prefix + names])
    elif options.bipartite is None:
        _doubt_kinds(table, header, ends, names)
    # Nodes go in order of appearance, whichever of an edge's ends is written first.
    order = natural_order(names)
    ranks = np.argsort(order)[ends]
    used = order[pd.unique(np.sort(ranks).ravel())]
    ends = pd.Index(used).get_indexer(ends.ravel()).reshape(-1, 2)
    relations = attribute_relations(table, ends, len(used), positions, _weight_position)
    table.listed = True
    return table.as_graph(relations, pd.Index(names[used]), None if kinds is None else kinds[used])


def are_numeric(table: Table) -> Array:
    """Which columns are mostly numbers."""
    return np.array([has_numbers(cells, table.decimal) for _, cells in table.values.items()])


def _restore_first_edge(table: Table) -> None:
    """In a list of names, the first row looks like a header. It is an edge if it names a node."""
    frame = table.values
    options = table.options
    top = list(table.names[:2])
    is_header = options.header or options.source in top or not all(top) or are_ends(top)
    if is_header or table.columns is None:
        return
    nodes = (pd.Index(as_names(cells.unique())) for _, cells in frame.iloc[:, :2].items())
    if overlap(pd.Index(top), *nodes, options.fitted_ids):
        first = frame.columns.to_frame().T
        table.values = pd.concat([first, frame], ignore_index=True)
        table.values.columns = numbered_names(table.n_columns)
        table.columns = None


def _split_recipients(table: Table, position: int) -> None:
    """A mail log may list all of a message's recipients in one cell."""
    cells = table.cells[:, position]
    if matches(cells[:LOOKED_AT], ADDRESSES).any():
        table.note(f"each address in column {cells.name!r} is the end of an edge of its own.")
        addresses = cells.str.findall(r"[^,;\s]+").explode()
        table.values = table.values.loc[addresses.index]
        table.values.isetitem(position, addresses.to_numpy())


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


def end_positions(table: Table) -> list[int]:
    """The columns that flags name, then those with usual names, a pair, or the first two."""
    names = table.names
    found = [_named_end(table, end) for end in _ENDS]
    is_taken = suggest(names, "weight") | (names == table.options.weight)
    if len(names) > 2:
        is_taken |= may_hold_relations(table)
        is_taken[0] |= suggests(names[0], "counter")
    free = [n for n, taken in enumerate(is_taken) if not taken and n not in found]
    if found == [None, None]:
        free = _paired_ends(table) or free
    ends: Any = [free.pop(0) if position is None and free else position for position in found]
    if len(set(ends) - {None}) < 2:
        raise InputError(
            f"{table}: an edge list needs two columns of nodes, and its columns are "
            f"{listing(names)}. Add the other, or name the two with --source and --target."
        )
    if table.columns is not None and None in found:
        table.note(
            f"the columns {listing(names[ends])} hold the ends of the edges. If not, pass "
            "--source and --target, or --no-header if that row is an edge."
        )
    return ends


def _named_end(table: Table, end: str) -> int | None:
    if column := getattr(table.options, end):
        return table.position(column, f"--{end}")
    return min(np.flatnonzero(suggest(table.names, end)).tolist(), default=None)


def _paired_ends(table: Table) -> list[int]:
    """Of the columns named as a pair, symbols without a gap, or else those of most nodes."""
    head = table.values.iloc[:LOOKED_AT]
    pairs = paired(table.names[:MANY_COLUMNS])
    if not pairs or (np.min(pairs) > 1 and _recurring_share(_numbered(head.iloc[:, :2])[0])):
        return []  # The first two are ends, and any pair describes them.
    merits = {}
    for pair in pairs:
        _, nodes = _numbered(head.iloc[:, list(pair)])
        if not any(map(_is_decimal, nodes)):
            are_symbols = "symbol" in table.names[pair[0]].lower()
            merits[pair] = (False, len(nodes) / 2) if "" in nodes else (are_symbols, len(nodes))
    return list(max(merits, key=merits.__getitem__, default=()))


def _check_ends(table: Table, ends: list[int]) -> None:
    """Ends that only their position points to may be measurements, dates or kinds of relation."""
    names = table.names
    is_rival = ~(suggest(names, "weight", "counter", "time") | (names == table.options.weight))
    if table.columns is None:  # There, numbers are weights.
        is_rival &= ~are_numeric(table)
    is_rival &= ~may_hold_relations(table)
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


def _weight_position(table: Table, is_free: Array) -> int | None:
    names = table.names
    options = table.options
    is_free = is_free & ~(suggest(names, "counter", "time") | matches(names, _NAMES_AN_ID))
    is_free[list(chain(*paired(names[:MANY_COLUMNS])))] = False
    is_numeric = is_free & are_numeric(table)
    is_usual = suggest(names, "weight")
    if table.columns is None and is_numeric[2:EDGE_WIDTH].any():
        third = checked_numbers(table.values.iloc[:, 2], table.decimal, str(table))
        is_usual[2] = not (third > YEAR_1973).all()
    for is_weight in (
        is_free & suggest(names, "distance") & bool(options.distances),
        is_free & is_usual & matches(names, "(?i)weight"),
        is_numeric & is_usual,
        is_numeric & bool(options.distances),
        is_numeric & matches(names, _RATING),
    ):
        if is_weight.sum() == 1:
            return int(is_weight.argmax())
    if is_numeric.any():
        raise InputError(
            f"{table}: cannot tell whether the numbers in column {listing(names[is_numeric])} are "
            "weights. Pass --weight with the column that is, or --weight none, or --distances if "
            "they are those."
        )
    return None


def _doubt_kinds(table: Table, header: list[str], ends: Array, names: Array) -> None:
    """Warn where each column counts its nodes from the start, or is named for another kind."""
    if not "".join(names).isdecimal():
        return
    numberings = [names[pd.unique(column)].astype(float) for column in ends.T]
    fewer, more = sorted(map(np.max, numberings))
    are_dense = all(len(own) > max(MIN_USED_SHARE * own.max(), FEW_NODES) for own in numberings)
    # Two numberings meet on some rows by chance, whereas a node seldom links to itself.
    meet = np.equal(*ends.T).any()
    are_counts = are_dense and fewer < MAX_SIZE_RATIO * more
    are_named = all(ends_in_id(name) or not noun(name) for name in header) and not paired(header)
    if (are_counts and (meet or len(ends) <= SURE_MEETINGS * more)) or (are_named and meet):
        table.warn(
            f"the columns {listing(header)} seem to number two kinds of node, and a number that "
            "occurs in both was taken for one node. Pass --bipartite to keep them apart, or else "
            "--no-bipartite."
        )
