"""Whether the ids of different tables name the same samples, however they are spelt."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice, product
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nearkin.data.errors import EXAMPLES, NAME_LENGTH, InputError, listing
from nearkin.ingest.columns.parsing import as_ids, folded
from nearkin.ingest.ids import matching_column, shared_column
from nearkin.ingest.names import SPACING, is_numbering
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.table import Table, ids_by_table, with_role

FIRST_IDS = 100  # Files in the same order share one of these, which is quick to see.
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
    return ids is not None and any(
        ids[:FIRST_IDS].isin(side[:FIRST_IDS]).any() or ids.isin(side).any()
        for side in sides
        if side is not None
    )


def numbering(ids: pd.Index, n_rows: int) -> pd.Index | None:
    """The rows' numbers from 0, or from 1 if the ids reach `n_rows`; None if the ids are others."""
    first = int(str(n_rows) in ids)
    numbers = pd.RangeIndex(first, first + n_rows).astype(str)
    return numbers if len(ids) and ids.isin(numbers).all() else None


def match_id_columns(tables: list[Table]) -> None:
    """A table whose ids match no other file goes by another of its columns that does."""
    for graph, table in product(with_role(tables, "graph"), tables):
        if table is not graph and table.ids is not None and table.id_name == graph.id_name != "":
            table.ids = f"{graph.id_name}:" + table.ids  # As the graph renamed that kind of node.
        if overlap(table.row_numbers, graph.ids) and not overlap(table.ids, graph.ids):
            table.note("the edges name its rows by their numbers.")
            table.ids = table.row_numbers
    free = [t for t in tables if t.is_frame and not (t.options.id_column or t.options.transpose)]
    if len(free) == len(tables) > 1 and not ids_by_table(tables):
        name = shared_column([table.values for table in tables])
        if name not in (None, *tables[0].options.roles.values()):
            for table in tables:
                _take_column(table, name)
    for table in tables:
        options = table.options
        is_told = options.id_column in ("none", table.id_name) or options.transpose
        if table.oriented or is_told or not table.is_frame:
            continue
        others = [other for other in tables if other.source is not table.source]
        sides = [ids.rename(other.id_name or None) for other, ids in ids_by_table(others).items()]
        sides += [
            other.columns for other in others if other.may_transpose and other.columns is not None
        ]
        own = [table.ids, table.columns if table.may_transpose else None]
        if sides and not any(overlap(ours, *sides) for ours in own):
            kept = [*options.roles.values(), *options.fitted_columns]
            cells = table.select(~table.names.isin(kept))
            if cells.shape[1] and (position := matching_column(cells, sides)) is not None:
                _take_column(table, cells.columns[position])


def _take_column(table: Table, name: str) -> None:
    ids = pd.Index(as_ids(table.values.iloc[:, table.position(name, "")]))
    table.source.notes[:] = [note for note in table.source.notes if "--id-column" not in note]
    table.note(f"joined by column {name!r}, which matches the other files.")
    table.drop(table.names == name)
    if table.role == "sheet" and table.id_name:
        table.values = table.values.assign(**{table.id_name: table.ids})
        table.columns = table.names
    table.ids = ids
    table.id_name = name


def match_objects(features: list[Table], graphs: list[Table]) -> list[str]:
    """Check that the encoded tables of a call can be joined, and say what that assumes."""
    for table in features:
        if not (table.views or table.part):  # A graph's attributes need not hold a feature.
            raise InputError(f"{table} holds no numbers, categories or prose. Give it some.")
    named = ids_by_table([table for table in features if table.views])
    numbered = [ids for ids in named.values() if is_numbering(ids)]
    for nodes in ids_by_table(graphs).values() if named else ():
        if len(numbered) == len(named) and nodes.dtype.kind != "i":
            for table in named:
                table.ids = None
        elif not overlap(nodes, *named.values()):
            first, *_ = named.values()
            raise InputError(
                f"The graph's nodes ({listing(nodes, EXAMPLES)}) share no id with the features "
                f"({listing(first, EXAMPLES)}). Give both the same ids, of the same type."
            )
    if len(set(map(len, numbered))) < 2:
        return []
    return [
        "DataFrames of different lengths have the default index, so row i of each is taken "
        "to be the same sample. If it is not, make the ids the index with set_index."
    ]


def match_files(tables: list[Table], options: ReadOptions, is_new: bool) -> list[str]:
    """Check that the encoded tables of files can be joined, and say what that assumes."""
    features = with_role(tables, "features")
    graphs = with_role(tables, "graph")
    encoded = [table for table in features if table.views]
    if not encoded and not graphs:
        raise InputError(
            f"{', '.join(dict.fromkeys(map(str, features)))}: no column of numbers, categories or "
            "prose is left to cluster. Name one with --category-column or --text-column, or see "
            "`nearkin inspect`."
        )
    notes = []
    loose = [table.name for table in encoded if table.ids is None and not table.oriented]
    if loose and len(encoded) > 1:
        notes.append(f"Joined by position, for want of ids: {listing(loose)}.")
    for graph in graphs:
        _match_nodes(graph, encoded, is_new)
        if graph.ids is not None and (twins := twin_note(graph.ids, str(graph))):
            notes.append(twins)
    named = ids_by_table(encoded)
    if not (graphs or is_new) and len(named) > 1:
        for table, ids in named.items():
            others = [other for other in named if other is not table]
            if not overlap(ids, *map(named.get, others)):
                raise no_shared_id(table, ids, others[0], named[others[0]])
    if options.match_ids != "exact":
        _doubt_spellings(tables)
    return notes


def _match_nodes(graph: Table, features: list[Table], is_new: bool) -> None:
    """Where the graph or the features have no ids, their rows' numbers stand in."""
    named = ids_by_table(features)
    if not named:
        if features and graph.ids is not None:
            table = features[0]
            n_rows = table.values.shape[0]
            if (numbers := numbering(graph.ids, n_rows)) is None:
                raise InputError(
                    f"{table} has no ids, and the nodes of {graph} "
                    f"({listing(graph.ids, EXAMPLES)}) are not the numbers of its {n_rows:,} rows. "
                    "Give it a column of ids, or name the one it has with --id-column."
                )
            table.ids = numbers
            table.note(f"it has no ids, so its first row is node {numbers[0]}.")
        return
    featured = pd.Index([], dtype=object).append(list(named.values())).unique()
    if graph.ids is None:
        graph.ids = numbers = numbering(featured, graph.values.shape[0])
        how = f"the rows of {features[0]}" if numbers is None else f"numbered from {numbers[0]}"
        graph.note(f"it has no ids, so its nodes are {how}.")
    elif not is_new:
        for table, ids in named.items():
            if not overlap(ids, graph.ids):
                raise no_shared_id(graph, graph.ids, table, ids)
        for ids, others, text in (
            (graph.ids, featured, "are named only by edges, and are kept without features"),
            (featured, graph.ids, "have features and no edge"),
        ):
            if len(alone := ids[~ids.isin(others)]):
                graph.note(f"{len(alone):,} nodes {text}: {listing(alone, EXAMPLES)}.")


def no_shared_id(first: object, ours: pd.Index, second: object, theirs: pd.Index) -> InputError:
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
    for name in dict.fromkeys(name for name in names if isinstance(name, str)):
        spellings[folded(name.translate(SPACING))].append(name)
    twins = [(own[0], own[-1]) for own in spellings.values() if len(own) > 1]
    if not twins:
        return None
    more = f", and {len(twins) - EXAMPLES:,} more" if len(twins) > EXAMPLES else ""
    return (
        f"{place}: some names differ only by case or spaces ({_pairs(twins, EXAMPLES)}{more}), and "
        "are kept apart. If they mean the same, spell them alike."
    )


def cut_ids(tables: list[Table]) -> None:
    """Keep of each id what --id-pattern finds in it. An id without it stays whole."""
    named = ids_by_table(tables).items()
    wanted = [
        (table, ids, table.options.id_pattern) for table, ids in named if table.options.id_pattern
    ]
    if wanted and not any(re.search(pattern, name) for _, ids, pattern in wanted for name in ids):
        _, ids, pattern = wanted[0]
        raise InputError(
            f"--id-pattern '{pattern}' matches none of the ids {listing(ids, EXAMPLES)}."
        )
    for table, ids, pattern in wanted:
        table.ids = short = _cut(ids, pattern)
        if short.has_duplicates and not ids.has_duplicates and table.options.per is None:
            name = short[short.duplicated()][0]
            raise InputError(
                f"{table}: --id-pattern makes {listing(ids[short == name], EXAMPLES)} the same id, "
                f"{name!r}. Keep more of each id, or remove all but one of them."
            )
        if (changed := short != ids).any():
            first = changed.argmax()
            table.note(f"cut {changed.sum():,} ids, such as {ids[first]!r} to {short[first]!r}.")


def join_spellings(tables: list[Table], is_loose: bool) -> None:
    """Undo R's changes to ids, or loosely all differences of case, punctuation and zeros."""
    named = ids_by_table(tables)
    first, *others = named.values() or [pd.Index([])]
    if all(ids.equals(first) or ids.isin(first).all() for ids in others):
        return
    every = first.append(others).unique()
    as_in_r = _rewritten(every, _AS_IN_R)
    keys = _loosened(every) if is_loose else as_in_r
    twins = pd.DataFrame({"id": every, "key": keys, "is_plain": every == as_in_r})
    # The spelling to keep comes first: one that R would have rewritten.
    twins = twins[keys.duplicated(keep=False)].sort_values("is_plain", kind="stable")
    for ids in named.values():  # Two spellings in one file are two samples.
        own = twins.loc[twins["id"].isin(ids), "key"]
        twins = twins[~twins["key"].isin(own[own.duplicated()])]
    kept = twins.groupby("key")["id"].transform("first").set_axis(twins["id"])
    respelt = kept[(kept != kept.index) & (twins["is_plain"].to_numpy() | is_loose)].to_dict()
    for table, ids in named.items():
        if len(changed := ids[ids.isin(respelt)]):
            table.ids = pd.Index([respelt.get(name, name) for name in ids])
            shown = _pairs((name, respelt[name]) for name in changed)
            said = f"{len(changed):,} ids were joined to those of another file ({shown})"
            if is_loose:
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


def _loosened(ids: pd.Index) -> pd.Index:
    return _rewritten([name.lower() for name in ids], _LOOSELY)


def _rewritten(ids: Any, rules: dict[str, str]) -> pd.Index:
    keys = pa.array(ids, pa.string())
    for pattern, replacement in rules.items():
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    return pd.Index(keys.to_numpy(zero_copy_only=False))


def _pairs(pairs: Iterable[Any], limit: int = 2) -> str:
    shown = islice(pairs, limit)
    return "; ".join(f"{a[:NAME_LENGTH]!r} and {b[:NAME_LENGTH]!r}" for a, b in shown)
