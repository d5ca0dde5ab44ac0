"""A table as a graph: which columns are the ends of the edges, and which their weights."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nearkin.data.cells import (
    as_ids,
    as_names,
    as_words,
    checked_numbers,
    has_numbers,
    is_number,
    is_word,
    natural_order,
)
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.graphs import from_edges
from nearkin.data.names import are_ends, matches, paired, suggest, suggests
from nearkin.data.wording import listing
from nearkin.io.inference.adjacency import matrix_ids
from nearkin.io.inference.bipartite import doubt_kinds, is_bipartite, kinds_apart
from nearkin.io.inference.distances import TOUCHING
from nearkin.io.options import ReadOptions
from nearkin.io.table import Table

YEAR_1973 = 1e8  # In seconds. Weights are rarely all larger.
FEW_KINDS = 20


def seems_edges(table: Table) -> bool:
    """Whether a table of unknown role is an adjacency matrix or an edge list."""
    names = list(table.names[:100])
    if matrix_ids(table) is not None or is_bipartite(table, names[:2]):
        return True
    if suggest(names, "source").any() and suggest(names, "target").any():
        return True
    if len(names) < 2 or (len(names) > 3 and not paired(names)):
        return False
    ends, nodes = _numbered_ends(table.values.iloc[:1000, list(_ends(table))])
    are_names = not any("." in name and is_number(name) for name in nodes)
    return are_names and len(set(ends[:, 0])) < len(ends) and np.isin(*ends.T).mean() > 0.2


def header_is_an_edge(table: Table) -> bool:
    """Whether what looked like a header names nodes, as the first row of a list of names does."""
    names, options = list(table.names[:2]), table.options
    if table.columns is None or options.header or matrix_ids(table) is not None:
        return False
    if not all(names) or options.source in names or are_ends(names):
        return False
    if options.fitted_ids is not None and 0 < table.names.isin(options.fitted_ids).sum() <= 3:
        return True
    nodes = (as_names(cells.unique()) for _, cells in table.values.iloc[:, :2].items())
    return any(pd.Index(column).isin(names).any() for column in nodes)


def edge_table(table: Table) -> Table:
    frame, options = table.values, table.options
    positions = _ends(table)
    ends, names = _numbered_ends(frame.iloc[:, list(positions)])
    header = [frame.columns[position] for position in positions]
    if has_kinds := is_bipartite(table, header):
        table.source.options = replace(options, bipartite=True)  # For the model to remember.
    is_told = options.source or options.target or has_kinds or options.fitted_ids is not None
    if not (are_ends(header) or is_told):
        _check_ends_are_nodes(table, positions, ends, names)
    empty = (names == "")[ends]
    if (halves := empty[:, 0] != empty[:, 1]).any():
        row = halves.argmax()
        raise InputError(
            f"{table}, row {row + 1} of the data: the edge of {max(names[ends[row]])!r} has only "
            "one end. Complete the row, or remove it."
        )
    is_header = (ends == pd.Index(names).get_indexer(header)).all(axis=1) & are_ends(header)
    if is_header.any():
        row = is_header.argmax()
        raise InputError(f"{table}, row {row + 1} of the data: the header again. Remove that row.")
    filled = ~empty[:, 0]
    if not filled.any():
        raise InputError(f"{table} has no edges. Export it again.")
    weights = None
    if (weight := _weight_position(table, positions)) is not None:
        weights = _weights(frame.iloc[:, weight], filled, table)
        table.label = frame.columns[weight]
        table.note(
            f"column {table.label!r} holds the {'distances' if options.distances else 'weights'}."
        )
    _note_unused(table, [*positions, weight])
    ends = ends[filled]
    if has_kinds:
        ends, names = kinds_apart(table, header, ends, names)
    elif options.bipartite is None:
        doubt_kinds(table, header, ends, names)
    # Nodes go in order of appearance, whichever of an edge's ends is written first.
    order = natural_order(names)
    ranks = np.argsort(order)[ends]
    used = order[pd.unique(np.column_stack([ranks.min(axis=1), ranks.max(axis=1)]).ravel())]
    rows = np.empty(len(names), int)
    rows[used] = np.arange(len(used))
    sources, targets = rows[ends].T
    if weights is not None and options.distances:  # A repeated distance does not add up.
        copies = pd.Series(weights).groupby([sources, targets]).transform("size").to_numpy()
        weights = np.maximum(weights, TOUCHING) / copies
    adjacency = from_edges(sources, targets, weights, len(used), str(table))
    return table.as_graph(adjacency, pd.Index(names[used]))


def _note_unused(table: Table, used: list[int | None]) -> None:
    others = [(n, cells) for at, (n, cells) in enumerate(table.values.items()) if at not in used]
    levels = {name: set(as_words(cells[:10_000])) - {None} for name, cells in others[:50]}
    if unused := [name for name, own in levels.items() if own]:
        table.note(f"the columns {listing(unused, 10)} are not used.")
    for name, own in [(n, own) for n, own in levels.items() if 1 < len(own) <= FEW_KINDS][:3]:
        if all(map(is_word, own)):
            table.note(
                f"all edges count alike, whatever their {name!r} ({listing(sorted(own))}). Remove "
                "the rows of any kind that does not draw nodes together."
            )


def _numbered_ends(pairs: pd.DataFrame) -> tuple[Array, Array]:
    """Each end as a position among the names. Working on distinct names keeps long lists quick."""
    (sources, first), (targets, second) = (
        pd.factorize(cells, use_na_sentinel=False) for _, cells in pairs.items()
    )
    spellings = (as_names(first), as_names(second))
    ids = [as_ids(np.where(names == "-", "", names)) for names in spellings]
    positions, names = pd.factorize(np.concatenate(ids))
    return positions[np.column_stack([sources, targets + len(first)])], names


def _check_ends_are_nodes(
    table: Table, positions: tuple[int, int], ends: Array, names: Array
) -> None:
    """Ends that only their position points to may be measurements, dates or kinds of relation."""
    columns, options = table.names, table.options
    sources, targets = (names[pd.unique(column)] for column in ends.T)
    are_decimals = any(targets) and all(is_number(t) and "." in t for t in targets if t)
    rivals = [
        position
        for position, name in enumerate(columns)
        if position not in positions
        and not (_is_weight(name, options) or suggests(name, "counter", "time"))
        and any(as_names(table.values.iloc[:1000, position]))
        and (
            table.columns is not None
            or not has_numbers(table.values.iloc[:, position], table.decimal)
        )
    ]
    own = _share_in_common(table, *positions)
    best = max(
        (_share_in_common(table, end, rival) for end in positions for rival in rivals), default=0
    )
    are_apart = bool(rivals) and not pd.Index(sources).isin(targets).any()
    if are_decimals or are_apart or best > max(0.5, 1.5 * own):
        raise InputError(
            f"{table}: the columns {listing(columns[list(positions)])} do not seem to hold "
            f"the same kind of node. Give --source and --target two of {listing(columns, 20)}; a "
            "table of features goes after --features."
        )


def _share_in_common(table: Table, *positions: int) -> float:
    first, second = (set(as_names(table.values.iloc[:10_000, position])) for position in positions)
    return len(first & second) / len(first | second)


def _ends(table: Table) -> tuple[int, int]:
    names, options = list(table.names), table.options
    found: dict[str, int] = {}
    for end, column in (("source", options.source), ("target", options.target)):
        if column:
            found[end] = table.position(column, f"--{end}")
    for end in ("source", "target"):
        for position, name in enumerate(names):
            if position not in found.values() and suggests(name, end):
                found.setdefault(end, position)
    if not found and (pair := _paired_ends(table)):
        table.note(
            f"the columns {names[pair[0]]!r} and {names[pair[1]]!r} hold the ends of the edges. If "
            "not, pass --source and --target."
        )
        return pair
    free = [position for position in range(len(names)) if position not in found.values()]
    if len(names) > 2 and free[0] == 0 and suggests(names[0], "counter"):
        free.pop(0)
    free = [position for position in free if not _is_weight(names[position], options)]
    if len(found) + len(free) < 2 or len(set(found.values())) < len(found):
        raise InputError(
            f"{table}: an edge list needs two columns of nodes, and its columns are "
            f"{listing(names)}. Add the other, or name the two with --source and --target."
        )
    source, target = (found[end] if end in found else free.pop(0) for end in ("source", "target"))
    if table.columns is not None and len(found) < 2:
        table.note(
            f"the columns {names[source]!r} and {names[target]!r} hold the ends of "
            "the edges. If not, pass --source and --target, or --no-header if that row is an edge."
        )
    return source, target


def _paired_ends(table: Table) -> tuple[int, int] | None:
    """Of the columns named as a pair, those that tell most nodes apart; symbols first."""
    pairs, head = paired(table.names[:100]), table.values.iloc[:10_000]
    if not pairs or len(table.names) == 2:
        return None
    first, second = (pd.Index(as_names(head.iloc[:, position])) for position in (0, 1))
    is_paired = any(position < 2 for pair in pairs for position in pair)
    if not (is_paired or first.is_unique) and first.isin(second).any():
        return None  # The first two are ends, and the pair describes them.
    counts = {}
    for pair in pairs:
        names = _numbered_ends(head.iloc[:, list(pair)])[1]
        if not any("." in name and is_number(name) for name in names):
            counts[pair] = len(names) / (2 if "" in names else 1)
    fine = [pair for pair, count in counts.items() if count >= 0.9 * max(counts.values())]
    is_symbol = matches(table.names, "(?i)symbol")
    return max(fine, key=lambda pair: is_symbol[pair[0]], default=None)


def _is_weight(name: str, options: ReadOptions) -> bool:
    return name == options.weight or suggests(name, "weight")


def _weight_position(table: Table, ends: tuple[int, int]) -> int | None:
    if wanted := table.options.weight:
        return None if wanted == "none" else table.position(wanted, "--weight")
    names = table.names
    of_nodes = [position for pair in paired(names[:100]) for position in pair]
    others = [position for position in range(len(names)) if position not in (*ends, *of_nodes)]
    distances = [position for position in others if suggests(names[position], "distance")]
    if table.options.distances and distances:
        return distances[0]
    named = [position for position in others if suggests(names[position], "weight")]
    if exact := [position for position in named if "weight" in names[position].lower()]:
        return exact[0]
    names_an_id = matches(names, r"(^|[^A-Za-z])(?i:id)($|[^A-Za-z])|[a-z]I[dD]$")
    numeric = [
        position
        for position in others
        if not (suggests(names[position], "counter", "time") or names_an_id[position])
        and has_numbers(table.values.iloc[:, position], table.decimal)
    ]
    if len(named) == 1 and named[0] in numeric:
        return named[0]
    if not numeric:
        return None
    if table.options.distances and len(numeric) == 1:
        return numeric[0]
    if table.columns is None and numeric[0] == 2:
        values = checked_numbers(table.values.iloc[:, 2], table.decimal, str(table))
        if not (values > YEAR_1973).all():
            return 2
    raise InputError(
        f"{table}: cannot tell whether the numbers in column {listing(names[numeric])} are "
        f"weights of edges from {names[ends[0]]!r} to {names[ends[1]]!r}. Pass --weight with the "
        "column that is, or --weight none, or --distances if they are those; --source and --target "
        "choose other ends."
    )


def _weights(cells: pd.Series, filled: Array, table: Table) -> Array:
    weights = checked_numbers(cells, table.decimal, str(table))
    if (wrong := filled & ~(np.isfinite(weights) & (weights >= 0))).any():
        row = wrong.argmax()
        value = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise InputError(
            f"{table}, column {cells.name!r}, row {row + 1} of the data: the weight is "
            f"{value}, and must be finite and not negative. Correct it, or pass --weight none."
        )
    return weights[filled]
