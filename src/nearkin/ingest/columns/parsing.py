"""The text of cells as names, numbers, words or gaps, whatever the type of their column."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype
from scipy import sparse

from nearkin.data.dataset import Array, as_text
from nearkin.data.errors import InputError, listing

NO_WORD = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?", "\\N"}
NO_WORD |= {"[Not Available]", "[Not Applicable]"}  # In the clinical tables of TCGA.
# These can be the level of a category, so they mean "missing" only among numbers.
NO_NUMBER = NO_WORD | {
    "na", "Na", "n.a.", "N.A.", "#NA", "NAN", "-nan", "Null", "None", "none", "NONE", "nil",
    "missing", "Missing", "MISSING", "unknown", "Unknown", ".", "-", "--", "\u2013", "\u2014",
}  # fmt: skip
TRUTHS = {"true": 1.0, "false": 0.0}
MAX_EXACT = 2**53  # A float holds every whole number up to this.
HEAD_ROWS = 1000  # So many rows show whether a column is mostly numbers.
_NUMBERS = {"boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"}
_NO_WORDS = pd.Series(dtype=object)
_SPACES = "\u00a0\u202f\u2009 '"  # Between thousands.
_MONEY = "$€£¥"
_NUMBER = {
    mark: re.compile(
        rf"[-+\u2212]?(?:[{_MONEY}][{_SPACES}]?)?"
        rf"(?:(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:e[-+]?\d+)?|inf|infinity)(?:[{_SPACES}]?[%{_MONEY}])?",
        re.IGNORECASE,
    )
    for mark, thousands in (".,", ",.")
}
_DEBT = re.compile(r"\((.+)\)|(.+)-")
_FLOAT = re.compile(r"[0-9]+\.0+|[0-9](\.[0-9]+)?[eE]\+[0-9]{2}")
_LIMIT = re.compile(r"(?:[<>]=?|[\u2264\u2265])\s*(.+)")
_BELOW = re.compile(r"(?i)<\s*(l?lo[dq]|m?dl|rl)|bdl|blq|blo[dq]|bql")
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_PLAIN = {
    mark: str.maketrans(f"{mark}\u2212", ".-", f"{thousands}{_SPACES}{_MONEY}%")
    for mark, thousands in (".,", ",.")
}


def clean(text: str) -> str:
    """Text without the differences that nobody can see."""
    return normalize("NFC", text.strip().strip("\0"))


def folded(text: str) -> str:
    """Text without regard to case and spacing."""
    return "".join(normalize("NFKC", text).casefold().split())


def thinned(values: Any, limit: int) -> Any:
    """At most so many of the values, evenly spaced."""
    return values[:: len(values) // limit + 1]


def mostly(test: Callable[[str], Any], texts: Collection[str]) -> bool:
    """Whether more than half of the texts pass."""
    return 2 * len(list(filter(test, texts))) > len(texts)


def place_of(cells: pd.Series, table: str) -> str:
    return f"{table}, column {cells.name!r}"


def is_text(dtype: Any) -> bool:
    return dtype.type in (np.object_, str)


def text_positions(frame: pd.DataFrame) -> Array:
    return np.flatnonzero(list(map(is_text, frame.dtypes)))


def as_names(cells: Any) -> Array:
    """Cells as clean text, in which only an empty cell is missing: "NA" can be a name."""
    codes, distinct = pd.factorize(np.asarray(cells, dtype=object))
    words = distinct if infer_dtype(distinct) == "string" else as_text(distinct)
    return np.array([*map(clean, words), ""], dtype=object)[codes]


def as_ids(cells: Any) -> Array:
    """Names. If all are whole numbers written as floats, 3.0 or 3e+00, they are "3" again."""
    names = as_names(cells)
    if all(map(_FLOAT.fullmatch, filter(None, names))):
        numbers = pd.to_numeric(names)
        are_inexact = (numbers % 1 > 0) | (numbers > MAX_EXACT)
        if not are_inexact.any() and len(pd.unique(numbers)) == len(set(names)):
            return as_names(numbers)
    return names


def as_words(cells: Any) -> Array:
    """Cells as clean text, with None for the missing ones."""
    words = as_names(cells)
    words[pd.Index(words).isin(NO_WORD)] = None
    return words


def number(text: str, mark: str) -> float | None:
    """The value, where `mark` sets off the decimals. Accounts write -5 as (5) or 5-."""
    if not text.isascii():
        text = text.translate(_NARROW)
    if debt := _DEBT.fullmatch(text):
        text = f"-{debt[1] or debt[2]}"
    if not _NUMBER[mark].fullmatch(text):
        return None
    return float(text.translate(_PLAIN[mark])) / (100 if text.endswith("%") else 1)


def is_number(text: str) -> bool:
    return in_either_mark(text) is not None


def in_either_mark(text: str) -> float | None:
    value = number(text, ".")
    return number(text, ",") if value is None else value


def past_limit(text: str, floor: float | None = None) -> float | None:
    """What stands in for "<0.3", ">100" or "<LOD": half the limit, the limit, or the `floor`."""
    if _BELOW.fullmatch(text):
        return floor
    match = _LIMIT.fullmatch(text)
    limit = match and in_either_mark(match[1])
    return limit / 2 if limit and limit > 0 and text[0] in "<\u2264" else limit


def is_word(text: str) -> bool:
    return text not in NO_NUMBER and not is_number(text) and past_limit(text) is None


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def decimal_mark(texts: Collection[str]) -> str | None:
    """The mark that some number proves: 1.5 and 1,5 do, but 1.234 and 1,234 do not."""
    for mark, other in (".,", ",."):
        if any(number(text, mark) is not None and number(text, other) is None for text in texts):
            return mark
    return None


def parse_numbers(cells: pd.Series, decimal: str | None, place: str) -> tuple[Array, pd.Series]:
    """Floats, with NaN where there is no number, and the words in such cells, by position.

    `decimal` is the file's mark, if it is known. A mark that the cells prove comes first.
    """
    if cells.dtype.kind == "m":
        return (cells / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan), _NO_WORDS
    if cells.dtype.kind in "biuf" or infer_dtype(cells) in _NUMBERS:
        return cells.to_numpy(dtype=float, na_value=np.nan), _NO_WORDS
    if decimal != ",":
        with suppress(pa.ArrowException, TypeError):  # The quick way, for clean numbers.
            strings = pa.array(cells, pa.string(), from_pandas=True)
            return strings.cast(pa.float64()).to_numpy(zero_copy_only=False), _NO_WORDS
    codes, texts = pd.factorize(as_names(cells))
    is_given = np.array([text not in NO_NUMBER for text in texts], bool)
    given = texts[is_given]
    mark = decimal_mark(given) or decimal
    for text in given:
        if not mark and "," in text and is_number(text):
            raise InputError(
                f"{place}: in {text!r}, the comma may mark decimals or thousands. "
                "Say which mark the decimals have, with --decimal , or --decimal ."
            )
    are_truths = all(text.lower() in TRUTHS for text in given)
    read = (TRUTHS.get(text.lower()) if are_truths else number(text, mark or ".") for text in texts)
    values = np.array(list(read), float)[codes]
    return values, pd.Series(texts[codes], dtype=object)[is_given[codes] & np.isnan(values)]


def checked_numbers(cells: pd.Series, decimal: str | None, place: str) -> Array:
    """A column that must hold numbers, with NaN for the missing ones."""
    place = place_of(cells, place)
    values, words = parse_numbers(cells, decimal, place)
    for row, word in words.items():
        raise InputError(
            f"{place}, row {row + 1} of the data: {listing([word])} is not a number. Correct it."
        )
    return values


def without_missing(values: Any, texts: Sequence[str]) -> Any:
    """The frame or the matrix with NaN for what --missing-value names."""
    numbers = [in_either_mark(text) or 0 for text in texts if is_number(text)]
    if isinstance(values, pd.DataFrame) and texts:
        are_gaps = values.isin([*texts, *numbers]).to_numpy(bool, copy=True)
        if numbers:
            for position in text_positions(values):
                parsed, _ = parse_numbers(values.iloc[:, position], ".", "")
                are_gaps[:, position] |= np.isin(parsed, numbers)
        return values.mask(are_gaps)
    if not numbers:
        return values
    values = values.toarray() if sparse.issparse(values) else values
    own = np.array(numbers, values.dtype if values.dtype.kind == "f" else float)
    return np.where(np.isin(values, own), np.nan, values)


def is_blank(cells: pd.Series) -> Array:
    blank = cells.isna()
    return np.asarray(blank | cells.isin(NO_NUMBER) if is_text(cells.dtype) else blank)


def blank_rows(frame: pd.DataFrame) -> Array:
    """Which rows hold nothing."""
    blank = np.ones(len(frame), bool)
    for _, cells in frame.items():
        blank[blank] = is_blank(cells[blank])
        if not blank.any():
            break
    return blank


def has_numbers(cells: pd.Series, decimal: str | None) -> bool:
    """Whether a column is mostly numbers."""
    if not is_text(cells.dtype):
        return cells.dtype.kind in "iuf" and cells.notna().any()
    values = parse_numbers(cells.iloc[:HEAD_ROWS], decimal or ".", "")[0]
    return bool(2 * np.isfinite(values).sum() > len(values))


def natural_order(names: Any) -> Array:
    """Shorter names first, which puts numbers in their order."""
    strings = pa.array(names, pa.string())
    return np.lexsort([pc.rank(strings), pc.utf8_length(strings)])
