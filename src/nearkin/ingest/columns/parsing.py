"""The text of cells as names, numbers, words or gaps, whatever the type of their column."""

import re
from collections.abc import Iterable, Sequence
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
_FLOAT = re.compile(r"[0-9]+\.0+|[0-9](\.[0-9]+)?[eE]\+[0-9]{2}")
_LIMIT = re.compile(r"([<>]=?|[\u2264\u2265])\s*(.+)")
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


def place_of(cells: pd.Series, table: str) -> str:
    return f"{table}, column {cells.name!r}"


def is_text(dtype: Any) -> bool:
    return dtype == np.dtype(object) or isinstance(dtype, pd.StringDtype)


def text_positions(frame: pd.DataFrame) -> Array:
    numbered = frame.iloc[:0].set_axis(range(frame.shape[1]), axis=1)
    return numbered.select_dtypes(["object", "string"]).columns.to_numpy()


def as_names(cells: Any) -> Array:
    """Cells as clean text, in which only an empty cell is missing: "NA" can be a name."""
    codes, distinct = pd.factorize(np.asarray(cells, dtype=object))
    words = distinct if infer_dtype(distinct) == "string" else as_text(distinct)
    return np.array([*map(clean, words), ""], dtype=object)[codes]


def as_ids(cells: Any) -> Array:
    """Names. If all are whole numbers written as floats, 3.0 or 3e+00, they are "3" again."""
    names = as_names(cells)
    if not all(_FLOAT.fullmatch(name) for name in names if name):
        return names
    numbers = pd.to_numeric(names)
    are_whole = not (np.nan_to_num(numbers) % 1).any() and not (numbers > MAX_EXACT).any()
    if are_whole and len(pd.unique(numbers)) == len(pd.unique(names)):
        return as_names(numbers)
    return names


def as_words(cells: Any) -> Array:
    """Cells as clean text, with None for the missing ones."""
    words = as_names(cells)
    words[pd.Index(words).isin(NO_WORD)] = None
    return words


def _normalized(text: str) -> str:
    """Without full-width characters, and with the (5) and 5- of accounts as -5."""
    text = text if text.isascii() else text.translate(_NARROW)
    if text[-1:] == "-":
        return f"-{text[:-1]}"
    return f"-{text[1:-1]}" if text[:1] + text[-1:] == "()" else text


def number(text: str, mark: str) -> float | None:
    """The value, where `mark` sets off the decimals."""
    text = _normalized(text)
    if not _NUMBER[mark].fullmatch(text):
        return None
    return float(text.translate(_PLAIN[mark])) / (100 if text.endswith("%") else 1)


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(_normalized(text)) for pattern in _NUMBER.values())


def _in_either_mark(text: str) -> float:
    return number(text, ".") or number(text, ",") or 0.0


def past_limit(text: str, floor: float | None = None) -> float | None:
    """What stands in for "<0.3", ">100" or "<LOD": half the limit, the limit, or the `floor`."""
    match = _LIMIT.fullmatch(text)
    if not match or not is_number(match[2]):
        return floor if _BELOW.fullmatch(text) else None
    limit = _in_either_mark(match[2])
    return limit / 2 if match[1][0] in "<\u2264" and limit > 0 else limit


def is_word(text: str) -> bool:
    return text not in NO_NUMBER and not is_number(text) and past_limit(text) is None


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that some number proves: 1.5 and 1,5 do, but 1.234 and 1,234 do not."""
    proven = {
        mark
        for text in map(_normalized, texts)
        for mark, other in (".,", ",.")
        if _NUMBER[mark].fullmatch(text) and not _NUMBER[other].fullmatch(text)
    }
    return max(proven, default=None)  # The point, if both are.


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
    values = np.full(len(texts), np.nan)
    if all(text.lower() in ("true", "false") for text in given):
        values[is_given] = [text.lower() == "true" for text in given]
        return values[codes], _NO_WORDS
    mark = decimal_mark(given) or decimal
    if not mark:
        for text in given:
            if "," in text and is_number(text):
                raise InputError(
                    f"{place}: in {text!r}, the comma may mark decimals or thousands. "
                    "Say which mark the decimals have, with --decimal , or --decimal ."
                )
    values[is_given] = [number(text, mark or ".") for text in given]
    rows = np.flatnonzero((is_given & np.isnan(values))[codes])
    return values[codes], pd.Series(texts[codes[rows]], rows, object)


def numbers_or_words(cells: pd.Series, decimal: str | None, place: str) -> Any:
    """A column of text as floats if all of it is numbers, and otherwise as words."""
    if not is_text(cells.dtype):
        return cells
    values, words = parse_numbers(cells, decimal, place_of(cells, place))
    return as_words(cells) if len(words) else values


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
    numbers = [_in_either_mark(text) for text in texts if is_number(text)]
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
    blank = cells.isna().to_numpy()
    return blank | cells.isin(NO_NUMBER).to_numpy() if is_text(cells.dtype) else blank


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
