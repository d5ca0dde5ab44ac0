"""Ids that name the same sample, but are spelt differently."""

import re
from itertools import islice, product
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.table import Table

LOOKED_AT = 5000  # Ids of each file that are compared.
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
        ids[:100].isin(side[:100]).any() or ids.isin(side).any()
        for side in sides
        if side is not None
    )


def cut_ids(tables: list[Table]) -> None:
    """Keep of each id what --id-pattern finds in it. An id without it stays whole."""
    wanted = [(t, t.ids, p) for t in tables if t.ids is not None and (p := t.options.id_pattern)]
    if wanted and not any(re.search(pattern, name) for _, ids, pattern in wanted for name in ids):
        _, ids, pattern = wanted[0]
        raise InputError(f"--id-pattern '{pattern}' matches none of the ids {listing(ids, 3)}.")
    for table, ids, pattern in wanted:
        table.ids = short = _cut(ids, pattern)
        if short.has_duplicates and not ids.has_duplicates:
            name = short[short.duplicated()][0]
            raise InputError(
                f"{table}: --id-pattern makes {listing(ids[short == name], 3)} the same id, "
                f"{name!r}. Keep more of each id, or remove all but one of them."
            )
        if (changed := short != ids).any():
            first = changed.argmax()
            table.note(f"cut {changed.sum():,} ids, such as {ids[first]!r} to {short[first]!r}.")


def join_spellings(tables: list[Table], is_loose: bool) -> None:
    """Undo R's changes to ids, or loosely all differences of case, punctuation and zeros."""
    named = {table: table.ids for table in tables if table.ids is not None}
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
            shown = _pairs(changed, map(respelt.get, changed))
            said = f"{len(changed):,} ids were joined to those of another file ({shown})"
            if is_loose:
                table.note(f"{said}.")
            else:
                table.warn(f"{said}, as R rewrites names. If they differ, pass --match-ids exact.")


def doubt_spellings(tables: list[Table]) -> None:
    """Warn of files that share some ids, and would share more but for a pattern."""
    known = None
    for table in tables:
        if (ids := table.ids) is None or ids.equals(known):
            continue
        if overlap(known, ids) and (found := advice(known, ids)):
            table.warn(f"compared with the files before it, {found}")
        known = ids if known is None else known.append(ids).unique()


def advice(first: pd.Index, second: pd.Index) -> str:
    """Examples of ids that are not shared but look alike, and the flag that joins them; or ""."""
    first, second = first[~first.isin(second)], second[~second.isin(first)]
    pairs = _alike(first, second, ("",))
    cure = "--match-ids loose"
    if pairs.empty:
        pairs = _alike(first, second, _PARTS)
        cure = "--id-pattern with what to keep, such as '^.{12}' for the first 12 characters"
        if 2 * len(pairs) <= max(min(len(first), len(second), LOOKED_AT), 2):
            return ""
    return (
        f"{len(pairs):,} ids look alike ({_pairs(pairs[0], pairs[1])}). If these are the same "
        f"samples, pass {cure}."
    )


def are_alike(ids: pd.Index, sides: list[pd.Index | None], pattern: str | None) -> bool:
    """Whether most of the ids, or most of a side, would match but for their spelling."""
    patterns = (pattern,) if pattern else _PARTS
    return any(
        2 * len(_alike(ids, side, patterns)) > max(min(len(ids), len(side), LOOKED_AT), 4)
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


def _pairs(first: Any, second: Any) -> str:
    pairs = islice(zip(first, second, strict=True), 2)
    return "; ".join(f"{ours[:60]!r} and {theirs[:60]!r}" for ours, theirs in pairs)
