"""Whether the ids of different tables name the same samples, however they are spelt."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice, product
from typing import Any

import pandas as pd

from nearkin.data.errors import EXAMPLES, NAME_LENGTH, InputError, listing
from nearkin.ingest.columns.parsing import as_ids, folded
from nearkin.ingest.ids import matching_column, shared_column
from nearkin.ingest.names import ends_in_id, plainly_spaced, rewritten, suggests
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.table import Table, ids_by_table, union, with_role

LOOKED_AT = 5000  # Ids of each file whose spellings are compared.
FEW_IDS = 4  # So few may look alike by chance.
# The whole id, the id without its first field, and without its last one, two or three.
_PARTS = ("", r"[\W_](.+)", *(rf"^(.+?)(?:[\W_][^\W_]+){{{n}}}$" for n in (1, 2, 3)))
# What `make.names` does to a header.
_AS_IN_R = {r"^(\.\d|[^\pL.])": r"X\1", r"[^\pL\pN._]": "."}
# Without the X that R puts before a digit, kinds of punctuation and leading zeros.
_LOOSELY = {
    r"^x(\d)": r"\1",
    "[[:punct:] ]+": ".",
    r"(\D)\.(\d)": r"\1\2",
    r"(^|\D)0+(\d)": r"\1\2",
}


def overlap(ids: pd.Index | None, *sides: pd.Index | None) -> bool:
    """Whether any of the ids is on any of the sides."""
    given = (side for side in sides if side is not None)
    return ids is not None and any(ids.to_flat_index().isin(side).any() for side in given)


def strays(tables: list[Table]) -> list[Table]:
    """Of two or more tables with ids, those that share none with any other."""
    named = ids_by_table(tables)
    return [
        table
        for table in named
        if len(named) > 1 and not overlap(table.ids, *(t.ids for t in named if t is not table))
    ]


def numbering(ids: pd.Index, n_rows: int) -> pd.Index | None:
    """The rows' numbers from 0, or from 1 if the ids reach `n_rows`; None if the ids are others."""
    first = int(str(n_rows) in ids)
    numbers = pd.RangeIndex(first, first + n_rows).astype(str)
    return numbers if len(ids) and ids.isin(numbers).all() else None


def match_id_columns(tables: list[Table]) -> None:
    """A table whose ids match no other goes by another of its columns that does."""
    for graph, table in product(with_role(tables, "graph"), tables):
        if table.ids is not None and table is not graph and _is_of_kind(table, graph.id_name):
            prefix = f"{graph.id_name}:"  # As the graph renamed that kind of node.
            table.ids = prefix + table.ids.str.removeprefix(prefix)
        if overlap(table.row_numbers, graph.ids) and not overlap(table.ids, graph.ids):
            table.note("the edges name its rows by their numbers.")
            table.ids = table.row_numbers
    free = [
        table
        for table in tables
        if table.is_frame
        and not (table.oriented or table.options.transpose)
        and table.options.id_column not in ("none", table.id_name)
    ]
    if len(free) > 1 and not ids_by_table(tables):
        name = shared_column(list(map(_unflagged, free)))
        for table in free:
            take_ids(table, name)
    for table in free:
        sides = [side for t in tables if t.source is not table.source for side in _sides(t)]
        if sides and not any(overlap(own, *sides) for own in _sides(table)):
            take_ids(table, matching_column(_unflagged(table), sides))


def noun(name: str) -> str:
    """The kind of node that a column is named after: "movie" of "movieId"."""
    is_id = ends_in_id(name) or suggests(name, "actor", "item", "id")
    return re.sub(r"[\W_]?id$", "", name.lower()) if is_id else name.lower()


def _is_of_kind(table: Table, column: str) -> bool:
    """Whether a table's ids, or else its file, are named after that column of the edges."""
    own = noun(table.id_name) or noun(table.source.name).removesuffix("s")
    return table.id_name == column != "" or own == noun(column) != ""


def _sides(table: Table) -> list[pd.Index]:
    """What may name its samples: its ids, and its columns if it may lie the other way."""
    sides = (
        []
        if table.ids is None
        else [table.ids.to_flat_index().rename(table.id_name or table.ids.name)]
    )
    return [*sides, table.columns] if table.may_transpose and table.columns is not None else sides


def _unflagged(table: Table) -> pd.DataFrame:
    options = table.options
    return table.select(~table.names.isin([*options.roles.values(), *options.fitted_columns]))


def take_ids(table: Table, name: Any) -> None:
    """Make a column the ids, unless its name is None. A DataFrame keeps it, and its type."""
    if name is None:
        return
    ids = table.values[[name]].iloc[:, 0]
    if table.is_file:
        ids = as_ids(ids)
        table.source.notes[:] = [note for note in table.source.notes if "--id-column" not in note]
        table.note(f"joined by column {name!r}, which matches the other files.")
        table.drop(table.names == name)
        if table.role == "sheet" and table.id_name:
            table.values = table.values.assign(**{table.id_name: table.ids})
            table.columns = table.names
    table.ids = pd.Index(ids)
    table.id_name = name


def match_files(tables: list[Table], options: ReadOptions, is_new: bool) -> list[str]:
    """Check that the encoded tables of files can be joined, and say what that assumes."""
    graphs = with_role(tables, "graph")
    encoded = [table for table in tables if table.views]
    if not encoded and not graphs:
        raise InputError(
            f"{', '.join(map(str, with_role(tables, 'features')))}: no column of numbers, "
            "categories or prose is left to cluster. Name one with --category-column or "
            "--text-column, or see `nearkin inspect`."
        )
    notes = []
    loose = [table.name for table in encoded if table.ids is None and not table.oriented]
    if loose and len(encoded) > 1:
        notes.append(f"Joined by position, for want of ids: {listing(loose)}.")
    for graph in graphs:
        if encoded:
            _match_nodes(graph, encoded, is_new)
        if graph.ids is not None:
            notes += filter(None, [twin_note(graph.ids, str(graph))])
    for table in () if is_new else strays(graphs + encoded):
        other = next(other for other in ids_by_table(encoded) if other is not table)
        raise no_shared_id(table, table.ids, other, other.ids)
    if options.match_ids != "exact":
        _doubt_spellings(tables)
    return notes


def _match_nodes(graph: Table, features: list[Table], is_new: bool) -> None:
    """Where the graph or the features have no ids, their rows' numbers stand in."""
    first = features[0]
    if named := ids_by_table(features):
        featured = union(named.values())
        if graph.ids is None:
            graph.ids = numbers = numbering(featured, graph.n_rows)
            how = f"the rows of {first}" if numbers is None else f"numbered from {numbers[0]}"
            graph.note(f"it has no ids, so its nodes are {how}.")
        elif not is_new:
            for alone, text in (
                (
                    graph.ids.difference(featured, sort=False),
                    "are named only by edges, and are kept without features",
                ),
                (featured.difference(graph.ids, sort=False), "have features and no edge"),
            ):
                if len(alone):
                    graph.note(f"{len(alone):,} nodes {text}: {listing(alone, EXAMPLES)}.")
    elif graph.ids is not None:
        first.ids = numbering(graph.ids, first.n_rows)
        if first.ids is None:
            raise InputError(
                f"{first} has no ids, and the nodes of {graph} ({listing(graph.ids, EXAMPLES)}) "
                f"are not the numbers of its {first.n_rows:,} rows. Give it a column of ids, or "
                "name the one it has with --id-column."
            )
        first.note(f"it has no ids, so its first row is node {first.ids[0]}.")


def no_shared_id(first: object, ours: Any, second: object, theirs: Any) -> InputError:
    cure = _advice(ours, theirs) or (
        "Spell the ids alike, name their column with --id-column, or cut them with --id-pattern. "
        "If the samples of a file are its columns, pass --transpose, or --for FILE:transpose."
    )
    return InputError(
        f"{first} ({listing(ours, EXAMPLES)}) and {second} ({listing(theirs, EXAMPLES)}) share no "
        f"id. {cure}"
    )


def twin_note(names: Iterable[object], place: str) -> str | None:
    """Names that differ only by case or spaces, and so were probably meant to be one."""
    spellings = defaultdict(list)
    distinct = list(dict.fromkeys(map(str, names)))
    for name, plain in zip(distinct, plainly_spaced(distinct), strict=True):
        spellings[folded(plain)].append(name)
    twins = _pairs(own[:2] for own in spellings.values() if len(own) > 1)
    if not twins:
        return None
    return (
        f"{place}: some names differ only by case or spaces ({twins}), and are kept apart. If they "
        "mean the same, spell them alike."
    )


def cut_ids(tables: list[Table]) -> None:
    """Keep of each id what --id-pattern finds in it. An id without it stays whole."""
    patterns = {t: t.options.id_pattern for t in ids_by_table(tables) if t.options.id_pattern}
    named = ids_by_table(list(patterns))
    is_found = any(re.search(patterns[table], name) for table in named for name in named[table])
    for table, ids in named.items():
        if not is_found:
            raise InputError(f"--id-pattern matches none of the ids {listing(ids, EXAMPLES)}.")
        table.ids = short = _cut(ids, patterns[table])
        if short.has_duplicates and ids.is_unique and table.options.per is None:
            name = short[short.duplicated()][0]
            raise InputError(
                f"{table}: --id-pattern makes {listing(ids[short == name], EXAMPLES)} the same id, "
                f"{name!r}. Keep more of each id, or remove all but one of them."
            )


def join_spellings(tables: list[Table], rule: str | None) -> None:
    """Give each sample one spelling, by a rule of --match-ids.

    None undoes R's changes. "loose" overlooks case, punctuation and zeros, and "exact" only the
    spacing that nobody can see. With those two, the first spelling stays.
    """
    named = ids_by_table(tables)
    if len(named) < 2:
        return
    every = union(named.values()).unique()
    if any(every.isin(ids).all() for ids in named.values()):
        return
    key_of = {None: _as_in_r, "loose": _loosened, "exact": plainly_spaced}[rule]
    keys = key_of(every).to_series(every)
    keys = keys[keys.duplicated(keep=False)]
    for ids in named.values():  # Two spellings in one table are two samples.
        own = keys[keys.index.isin(ids)]
        keys = keys[~keys.isin(own[own.duplicated()])]
    if rule:
        kept = {key: name for name, key in keys[::-1].items()}
        respelt = {name: kept[key] for name, key in keys.items() if name != kept[key]}
    else:
        respelt = {key: name for name, key in keys[::-1].items() if name != key}
    for table, ids in named.items():
        if changed := [(name, respelt[name]) for name in ids if name in respelt]:
            table.ids = ids.map(lambda name: respelt.get(name, name))
            said = f"{len(changed):,} ids were joined to those of another table ({_pairs(changed)})"
            if rule:
                table.note(f"{said}.")
            else:
                table.warn(f"{said}, as R rewrites names. If they differ, pass --match-ids exact.")


def _doubt_spellings(tables: list[Table]) -> None:
    """Warn of files that share some ids, and would share more but for a pattern."""
    known = None
    for table, ids in ids_by_table(tables).items():
        if known is None:
            known = ids
        elif not ids.equals(known):
            if overlap(known, ids) and (found := _advice(known, ids)):
                table.warn(f"compared with the files before it, {found}")
            known = known.append(ids).unique()


def _advice(ours: pd.Index, theirs: pd.Index) -> str:
    """Examples of ids that are not shared but look alike, and the flag that joins them; or ""."""
    first = ours[~ours.isin(theirs)]
    second = theirs[~theirs.isin(ours)]
    pairs = _alike(first, second, ("",))
    cure = "--match-ids loose"
    if pairs.empty:
        pairs = _alike(first, second, _PARTS)
        cure = "--id-pattern with what to keep, such as '^.{12}' for the first 12 characters"
        if 2 * len(pairs) <= max(min(len(first), len(second), LOOKED_AT), 2):
            return ""
    return (
        f"{len(pairs):,} ids look alike ({_pairs(pairs.to_numpy())}). If these are the same "
        f"samples, pass {cure}."
    )


def are_alike(ids: pd.Index, sides: list[pd.Index | None], pattern: str | None) -> bool:
    """Whether most of the ids, or most of a side, would match but for their spelling."""
    patterns = (pattern,) if pattern else _PARTS
    return any(
        2 * len(_alike(ids, side, patterns)) > max(min(len(ids), len(side), LOOKED_AT), FEW_IDS)
        for side in sides
        if side is not None
    )


def _alike(first: pd.Index, second: pd.Index, patterns: tuple[str, ...]) -> pd.DataFrame:
    """The most pairs of ids that agree in some part of each."""
    sides = []
    for ids in (first[:LOOKED_AT], second[:LOOKED_AT]):
        by_part = (pd.Series(ids, _loosened(_cut(ids, pattern))) for pattern in patterns)
        sides.append([own[~own.index.duplicated(keep=False)] for own in by_part])
    found = (pd.concat(pair, axis=1, join="inner", keys=(0, 1)) for pair in product(*sides))
    return max(found, key=len)


def _cut(ids: pd.Index, pattern: str) -> pd.Index:
    regex = re.compile(pattern)
    found = zip(ids, map(regex.search, ids), strict=True)
    return pd.Index([(match and match[min(regex.groups, 1)]) or name for name, match in found])


def _as_in_r(ids: pd.Index) -> pd.Index:
    return rewritten(ids, _AS_IN_R)


def _loosened(ids: pd.Index) -> pd.Index:
    return rewritten([name.lower() for name in ids], _LOOSELY)


def _pairs(pairs: Iterable[Any]) -> str:
    shown = islice(pairs, 2)
    return "; ".join(f"{a[:NAME_LENGTH]!r} and {b[:NAME_LENGTH]!r}" for a, b in shown)
