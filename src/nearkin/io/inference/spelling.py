"""Ids that name the same sample, but are spelt differently."""

import re
import warnings
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.table import Table

LOOKED_AT = 5000  # Ids of each file that are compared.
# The whole id, the id without its first field, and without its last one, two or three.
_PARTS = ("", r"[\W_](.+)", *(rf"^(.+?)(?:[\W_][^\W_]+){{{n}}}$" for n in (1, 2, 3)))
_LOOSENINGS = (
    (r"^x(\d)", r"\1"),
    ("[[:punct:] ]+", "."),
    (r"(\D)\.(\d)", r"\1\2"),
    (r"(^|\D)0+(\d)", r"\1\2"),
)


def cut_ids(tables: list[Table]) -> None:
    """Keep of each id what --id-pattern finds in it. An id without it stays whole."""
    wanted = [(t, t.ids, p) for t in tables if t.ids is not None and (p := t.options.id_pattern)]
    if wanted and not any(re.search(pattern, name) for _, ids, pattern in wanted for name in ids):
        _, ids, pattern = wanted[0]
        raise InputError(f"--id-pattern '{pattern}' matches none of the ids {listing(ids, 3)}.")
    for table, ids, pattern in wanted:
        table.ids = short = cut(ids, pattern)
        if short.has_duplicates and not ids.has_duplicates:
            name = short[short.duplicated()][0]
            raise InputError(
                f"{table}: --id-pattern makes {listing(ids[short == name], 3)} the same id, "
                f"{name!r}. Keep more of each id, or remove all but one of them."
            )
        if (changed := short != ids).any():
            first = changed.argmax()
            table.note(f"cut {changed.sum():,} ids, such as {ids[first]!r} to {short[first]!r}.")


def join_spellings(tables: list[Table], how: str | None) -> None:
    """Undo R's changes to ids, or under "loose" all differences that `loosened` ignores."""
    named = {table: table.ids for table in tables if table.ids is not None}
    if how == "exact" or len(named) < 2:
        return
    first, *others = named.values()
    if all(first.equals(ids) for ids in others):
        return
    every = first.append(others).unique()
    holds = np.column_stack([every.isin(ids) for ids in named.values()])
    if holds.all(axis=0).any():
        return
    holds, every = holds[(partial := ~holds.all(axis=1))], every[partial]
    keys = loosened(every) if how == "loose" else _as_in_r(every)
    # Two spellings in one file are two samples.
    is_clear = pd.DataFrame(holds).groupby(keys).transform("sum").max(axis=1).to_numpy() == 1
    twins = pd.DataFrame({"id": every, "key": keys})[is_clear & keys.duplicated(keep=False)]
    twins = twins.iloc[np.argsort(twins["id"] == _as_in_r(twins["id"]), kind="stable")]
    if how != "loose":
        twins = twins[twins["key"].isin(twins["id"]) & (twins.groupby("key").cumcount() < 2)]
    kept = twins.groupby("key")["id"].transform("first")
    respelt = {name: kept for name, kept in zip(twins["id"], kept, strict=True) if name != kept}
    for table, ids in named.items():
        if len(changed := ids[ids.isin(respelt)]):
            table.ids = pd.Index([respelt.get(name, name) for name in ids])
            shown = _pairs(changed, pd.Index(map(respelt.get, changed)))
            said = f"{len(changed):,} ids were joined to those of another file ({shown})"
            if how == "loose":
                table.note(f"{said}.")
            else:
                warnings.warn(
                    f"{table}: {said}, from which they differ only as R rewrites names. If they "
                    "are other samples, pass --match-ids exact.",
                    stacklevel=2,
                )


def advice(first: pd.Index, second: pd.Index) -> str:
    """Examples of ids that are not shared but look alike, and the flags that join them; or ""."""
    first, second = first[~first.isin(second)], second[~second.isin(first)]
    pairs, cure = _alike(first, second, ("",)), "--match-ids loose"
    if pairs.empty:
        pairs = _alike(first, second, _PARTS)
        cure = (
            "--id-pattern with what to keep of each, such as '^.{12}' for the first 12 characters"
        )
        if 2 * len(pairs) <= max(min(len(first), len(second), LOOKED_AT), 2):
            return ""
    return (
        f"{len(pairs):,} of their ids look alike ({_pairs(pairs[0], pairs[1])}). If these are the "
        f"same samples, pass {cure}."
    )


def are_alike(first: pd.Index | None, second: pd.Index | None, pattern: str | None) -> bool:
    """Whether most names of the shorter list would match, but for their spelling."""
    if first is None or second is None:
        return False
    pairs = _alike(first, second, (pattern,) if pattern else _PARTS)
    return 2 * len(pairs) > max(min(len(first), len(second), LOOKED_AT), 4)


def _alike(first: pd.Index, second: pd.Index, patterns: tuple[str, ...]) -> pd.DataFrame:
    """The most pairs of ids that agree in some part of each."""
    sides = []
    for ids in (first[:LOOKED_AT], second[:LOOKED_AT]):
        by_part = (pd.Series(ids, loosened(cut(ids, pattern))) for pattern in patterns)
        sides.append([own[~own.index.duplicated(keep=False)] for own in by_part])
    found = (pd.concat(pair, axis=1, join="inner", keys=(0, 1)) for pair in product(*sides))
    return max(found, key=len)


def cut(ids: pd.Index, pattern: str) -> pd.Index:
    if not pattern:
        return ids
    regex = re.compile(pattern)
    found = zip(ids, map(regex.search, ids), strict=True)
    return pd.Index([(match and match[min(regex.groups, 1)]) or name for name, match in found])


def loosened(ids: pd.Index) -> pd.Index:
    """Without case, kinds of punctuation, leading zeros and the X that R puts before a digit."""
    keys = pc.utf8_lower(pa.array(ids, pa.string()))
    for pattern, replacement in _LOOSENINGS:
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    return pd.Index(keys.to_numpy(zero_copy_only=False))


def _as_in_r(ids: pd.Index) -> pd.Index:
    """What `make.names` does to a header."""
    keys = pc.replace_substring_regex(pa.array(ids, pa.string()), r"^(\.\d|[^\pL.])", r"X\1")
    keys = pc.replace_substring_regex(keys, r"[^\pL\pN._]", ".")
    return pd.Index(keys.to_numpy(zero_copy_only=False))


def _pairs(first: pd.Index, second: pd.Index) -> str:
    return "; ".join(
        f"{a[:60]!r} and {b[:60]!r}" for a, b in list(zip(first, second, strict=True))[:2]
    )
