"""Ids that name the same sample, but are spelt differently."""

import re
import shlex
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.table import Table

LOOKED_AT = 5000  # Ids of each file, in the search for a pattern.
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
    """Examples of ids that differ only by a pattern, and the flag that joins them; or ""."""
    n_shared = first.isin(second).sum()
    n_apart = min(len(first), len(second), LOOKED_AT + n_shared) - n_shared
    if n_apart <= 0:
        return ""
    # Those without a partner come first.
    sides = [a[np.argsort(a.isin(b), kind="stable")] for a, b in ((first, second), (second, first))]
    first, second = (ids[:LOOKED_AT] for ids in sides)
    n_best, best = 0, ""
    for pattern in _patterns(first, second):
        ours, theirs = (pd.Series(ids, loosened(cut(ids, pattern))) for ids in (first, second))
        ours, theirs = (ids[~ids.index.duplicated(keep=False)] for ids in (ours, theirs))
        pairs = pd.concat([ours, theirs], axis=1, join="inner")
        pairs = pairs[pairs[0] != pairs[1]]
        is_enough = not pattern or 2 * len(pairs) > max(n_apart, 2)
        if len(pairs) > n_best and is_enough:
            flags = [f"--id-pattern {shlex.quote(pattern)}"] * bool(pattern)
            cuts = [_as_in_r(cut(pd.Index(pairs[side]), pattern)) for side in (0, 1)]
            flags += ["--match-ids loose"] * (not pattern or not cuts[0].equals(cuts[1]))
            n_best = len(pairs)
            best = (
                f"{n_best:,} of their ids differ only by a pattern ({_pairs(pairs[0], pairs[1])}). "
                f"If these are the same samples, pass {' '.join(flags)}."
            )
    return best


def are_alike(first: pd.Index | None, second: pd.Index | None, pattern: str | None) -> bool:
    """Whether most names of the shorter list would match, but for their spelling."""
    if first is None or second is None:
        return False
    first, second = first[:LOOKED_AT], second[:LOOKED_AT]
    for tried in (pattern,) if pattern else _patterns(first, second):
        ours, theirs = (loosened(cut(ids, tried)).unique() for ids in (first, second))
        if 2 * ours.isin(theirs).sum() > max(min(len(first), len(second)), 4):
            return True
    return False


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


def _patterns(first: pd.Index, second: pd.Index) -> Iterator[str]:
    """None at all, then the starts and the ends of ids that have several fields."""
    yield ""
    longer = max(first[0], second[0], key=lambda name: len(re.findall(r"[\W_]", name)))
    marks = list(re.finditer(r"[\W_]", longer))[:6]
    if all(ids.str.len().nunique() == 1 for ids in (first, second)):
        widths = {mark.start() for mark in marks} | {min(len(first[0]), len(second[0]))}
        yield from (f"^.{{{width}}}" for width in sorted(widths) if width)
    for n_more in range(len(marks)):
        fields = r"[^\W_]+" + (rf"(?:[\W_][^\W_]+){{{n_more}}}" if n_more else "")
        yield from (f"^{fields}", f"{fields}$")


def _pairs(first: pd.Index, second: pd.Index) -> str:
    return "; ".join(
        f"{a[:60]!r} and {b[:60]!r}" for a, b in list(zip(first, second, strict=True))[:2]
    )
