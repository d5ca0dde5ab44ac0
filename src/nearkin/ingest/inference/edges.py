"""A table as a graph: which columns are the ends of the edges, and which their weights."""

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import (
    as_ids,
    as_names,
    as_words,
    checked_numbers,
    has_numbers,
    is_number,
    is_word,
    natural_order,
)
from nearkin.ingest.graphs import from_edges
from nearkin.ingest.inference.adjacency import kind_prefix, names_its_rows
from nearkin.ingest.inference.distances import TOUCHING
from nearkin.ingest.names import are_ends, ends_in_id, matches, paired, suggest, suggests
from nearkin.ingest.table import Table

YEAR_1973 = 1e8  # In seconds. Weights are rarely all larger.
FEW_KINDS = 20
LOOKED_AT = 10_000  # Rows.
_NAMES_AN_ID = r"(^|[^A-Za-z])(?i:id)($|[^A-Za-z])|[a-z]I[dD]$"


def seems_edges(table: Table) -> bool:
    """Whether a table of unknown role is an adjacency matrix or an edge list."""
    names = list(table.names[:100])
    are_named = suggest(names, "source").any() and suggest(names, "target").any()
    if are_named or table.options.bipartite or _name_kinds(names[:2]) or names_its_rows(table):
        return True
    if len(names) < 2 or (len(names) > 3 and not paired(names)):
        return False
    ends, nodes = _numbered(table.values.iloc[:1000, _ends(table)])
    repeat = len(set(ends[:, 0])) < len(ends)
    return repeat and not any(map(_is_decimal, nodes)) and np.isin(*ends.T).mean() > 0.2


def edge_table(table: Table) -> Table:
    _restore_first_edge(table)
    positions = _ends(table)
    header = list(table.names[positions])
    if _name_kinds(header):
        table.source.assume(bipartite=True)
    frame = table.values
    options = table.options
    is_told = options.source or options.target or options.bipartite
    if not (are_ends(header) or is_told or options.fitted_ids is not None):
        _check_ends(table, positions)
    ends, names = _numbered(frame.iloc[:, positions])
    filled = (names != "")[ends]
    is_header = (ends == pd.Index(names).get_indexer(header)).all(axis=1) & are_ends(header)
    _refuse(table, is_header, "the header again. Remove that row")
    _refuse(table, filled[:, 0] != filled[:, 1], "the edge has only one end. Complete or remove it")
    if not (kept := filled[:, 0]).any():
        raise InputError(f"{table} has no edges. Export it again.")
    ends = ends[kept]
    weights = None
    if (weight := _weight_position(table, positions)) is not None:
        table.label = table.names[weight]
        what = "distances" if options.distances else "weights"
        table.note(f"column {table.label!r} holds the {what}.")
        weights = checked_numbers(frame.iloc[:, weight], table.decimal, str(table))
        problem = (
            f"{table.label!r} is missing, infinite or negative. Correct it, or pass --weight none"
        )
        _refuse(table, kept & ~(np.isfinite(weights) & (weights >= 0)), problem)
        weights = weights[kept]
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
    used = pd.Index(order[pd.unique(np.sort(np.argsort(order)[ends]).ravel())])
    sources, targets = used.get_indexer(np.arange(len(names)))[ends].T
    if weights is not None and options.distances:  # A repeated distance does not add up.
        copies = pd.Series(weights).groupby([sources, targets]).transform("size").to_numpy()
        weights = np.maximum(weights, TOUCHING) / copies
    adjacency = from_edges(sources, targets, weights, len(used), str(table))
    return table.as_graph(adjacency, pd.Index(names[used]))


def _refuse(table: Table, are_wrong: Array, problem: str) -> None:
    if are_wrong.any():
        row = listing(table.values.iloc[are_wrong.argmax()])
        raise InputError(f"{table}, row {are_wrong.argmax() + 1} of the data ({row}): {problem}.")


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
    nodes += [] if options.fitted_ids is None else [options.fitted_ids]
    if any(pd.Index(own).isin(top).any() for own in nodes):
        numbers = [str(position + 1) for position in range(frame.shape[1])]
        rows = [pd.DataFrame([frame.columns], columns=numbers), frame.set_axis(numbers, axis=1)]
        table.values = pd.concat(rows, ignore_index=True)
        table.columns = None


def _numbered(pairs: pd.DataFrame) -> tuple[Array, Array]:
    """Each end as a position among the names. Working on distinct names keeps long lists quick."""
    (sources, first), (targets, second) = (
        pd.factorize(cells, use_na_sentinel=False) for _, cells in pairs.items()
    )
    ids = [as_ids(np.where(own == "-", "", own)) for own in map(as_names, (first, second))]
    positions, names = pd.factorize(np.concatenate(ids))
    return positions[np.column_stack([sources, targets + len(first)])], names


def _is_decimal(name: str) -> bool:
    return "." in name and is_number(name)


def _name_kinds(header: list[str]) -> bool:
    """Whether two names are like "userId" and "movieId"."""
    return all(suggest(header, kind).sum() == 1 for kind in ("actor", "item"))


def _ends(table: Table) -> list[int]:
    """The columns that flags name, then those with usual names, a pair, or the first two."""
    names = table.names
    options = table.options
    given = {"source": options.source, "target": options.target}
    found = {end: table.position(column, f"--{end}") for end, column in given.items() if column}
    for end in given:
        if usual := [at for at in np.flatnonzero(suggest(names, end)) if at not in found.values()]:
            found.setdefault(end, int(usual[0]))
    is_free = ~(suggest(names, "weight") | (names == options.weight))
    is_free[0] &= not (len(names) > 2 and suggests(names[0], "counter"))
    is_free[list(found.values())] = False
    free = (not found and _paired_ends(table)) or np.flatnonzero(is_free).tolist()
    ends = [found[end] if end in found else free.pop(0) for end in given if end in found or free]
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
    pairs = list(map(list, paired(table.names[:100])))
    head = table.values.iloc[:LOOKED_AT]
    if pairs and min(map(min, pairs)) > 1:
        first, second = _numbered(head.iloc[:, :2])[0].T
        if len(set(first)) < len(first) and np.isin(first, second).any():
            return []  # The first two are ends, and the pair describes them.
    nodes = [_numbered(head.iloc[:, pair])[1] for pair in pairs]
    counts = [0 if any(map(_is_decimal, own)) else len(own) / (1 + ("" in own)) for own in nodes]
    fine = [pair for pair, n in zip(pairs, counts, strict=True) if n >= 0.9 * max(counts) > 0]
    return max(fine, key=lambda pair: "symbol" in table.names[pair[0]].lower(), default=[])


def _check_ends(table: Table, ends: list[int]) -> None:
    """Ends that only their position points to may be measurements, dates or kinds of relation."""
    names = table.names
    frame = table.values
    is_rival = ~(suggest(names, "weight", "counter", "time") | (names == table.options.weight))
    if table.columns is None:  # There, numbers are weights.
        is_rival &= [not has_numbers(cells, table.decimal) for _, cells in frame.items()]
    is_rival[ends] = False
    sources, targets, *rivals = (
        set(as_ids(frame.iloc[:, at].unique())) - {""} for at in (*ends, *np.flatnonzero(is_rival))
    )

    def in_common(first: set[str], second: set[str]) -> float:
        return len(first & second) / max(len(first | second), 1)

    own = in_common(sources, targets)
    best = max((in_common(end, rival) for end in (sources, targets) for rival in rivals), default=0)
    are_measured = targets and all(map(_is_decimal, targets))
    if are_measured or (any(rivals) and not own) or best > max(0.5, 1.5 * own):
        raise InputError(
            f"{table}: the columns {listing(names[ends])} do not seem to hold the same kind of "
            f"node. Give --source and --target two of {listing(names, 20)}; a table of features "
            "goes after --features."
        )


def _weight_position(table: Table, ends: list[int]) -> int | None:
    names = table.names
    options = table.options
    if options.weight:
        return None if options.weight == "none" else table.position(options.weight, "--weight")
    is_free = ~(suggest(names, "counter", "time") | matches(names, _NAMES_AN_ID))
    is_free[[*ends, *(at for pair in paired(names[:100]) for at in pair)]] = False
    free = np.flatnonzero(is_free).tolist()
    numeric = [at for at in free if has_numbers(table.values.iloc[:, at], table.decimal)]
    usual = [at for at in numeric if suggests(names[at], "weight")]
    clues = (
        [at for at in free if options.distances and suggests(names[at], "distance")][:1],
        [at for at in free if suggests(names[at], "weight") and "weight" in names[at].lower()][:1],
        usual,
        numeric if options.distances else [],
    )
    if not (any(clues) or numeric):
        return None
    if sure := next((clue for clue in clues if len(clue) == 1), None):
        return sure[0]
    if table.columns is None and numeric[0] == 2:
        values = checked_numbers(table.values.iloc[:, 2], table.decimal, str(table))
        if not (values > YEAR_1973).all():
            return 2
    raise InputError(
        f"{table}: cannot tell whether the numbers in column {listing(names[numeric])} are weights "
        f"of edges from {names[ends[0]]!r} to {names[ends[1]]!r}. Pass --weight with the column "
        "that is, or --weight none, or --distances if they are those."
    )


def _note_unused(table: Table, used: list[int | None]) -> None:
    others = [at for at in range(len(table.names)) if at not in used][:50]
    head = table.values.iloc[:LOOKED_AT, others]
    levels = {name: own for name, cells in head.items() if (own := set(as_words(cells)) - {None})}
    if levels:
        table.note(f"the columns {listing(levels, 10)} are not used.")
    kinds = [n for n, own in levels.items() if 1 < len(own) <= FEW_KINDS and all(map(is_word, own))]
    for name in kinds[:3]:
        table.note(
            f"all edges count alike, whatever their {name!r} ({listing(sorted(levels[name]))}). "
            "Remove the rows of any kind that does not draw nodes together."
        )


def _doubt_kinds(table: Table, header: list[str], ends: Array, names: Array) -> None:
    """Warn where each column counts its nodes from the start, or is named for another kind."""
    if not all(name.isdecimal() and len(name) < 19 for name in names if name):
        return
    first, second = (names[pd.unique(column)].astype(np.int64) for column in ends.T)
    fewer, more = sorted([first.max(), second.max()])
    are_dense = all(len(own) > max(0.6 * own.max(), 5) for own in (first, second))
    # Two numberings meet on some rows by chance, whereas a node seldom links to itself.
    meet = (ends[:, 0] == ends[:, 1]).any()
    would_meet = len(ends) > 5 * more
    are_named = all(map(ends_in_id, header)) and not paired(header)
    if (are_dense and fewer < 0.85 * more and (meet or not would_meet)) or (are_named and meet):
        table.warn(
            f"the columns {header[0]!r} and {header[1]!r} seem to number two kinds of node, and "
            f"{np.isin(first, second).sum():,} numbers that occur in both were each taken for one "
            "node. Pass --bipartite to keep them apart, or else --no-bipartite."
        )
