"""The text of cells as names, numbers or words."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import as_text

NO_WORD = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?", "\\N"}
NO_WORD |= {"[Not Available]", "[Not Applicable]"}  # In the clinical tables of TCGA.
# These can be the level of a category, so they mean "missing" only among numbers.
NO_NUMBER = NO_WORD | {
    *("na", "Na", "n.a.", "N.A.", "#NA", "NAN", "-nan", "Null", "None", "none", "NONE", "nil"),
    *("missing", "Missing", "MISSING", "unknown", "Unknown", ".", "-", "--", "\u2013", "\u2014"),
}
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
_PLAIN = {
    mark: str.maketrans(f"{mark}\u2212", ".-", f"{thousands}{_SPACES}{_MONEY}%")
    for mark, thousands in (".,", ",.")
}


def clean(text: str) -> str:
    """Text without the differences that nobody can see."""
    return normalize("NFC", text.strip().strip("\0"))


def is_text(dtype: Any) -> bool:
    return dtype == np.dtype(object) or isinstance(dtype, pd.StringDtype)


def text_positions(frame: pd.DataFrame) -> Array:
    numbered = frame.iloc[:0].set_axis(range(frame.shape[1]), axis=1)
    return numbered.select_dtypes(["object", "string"]).columns.to_numpy()


def as_names(cells: Any) -> Array:
    """Cells as clean text, in which only an empty cell is missing: "NA" can be a name."""
    codes, distinct = pd.factorize(np.asarray(cells, dtype=object))
    words = distinct if pd.api.types.infer_dtype(distinct) == "string" else as_text(distinct)
    return np.array([*map(clean, words), ""], dtype=object)[codes]


def as_ids(cells: Any) -> Array:
    """Names. If all are whole numbers written as floats, 3.0 or 3e+00, they are "3" again."""
    names = as_names(cells)
    if not all(_FLOAT.fullmatch(name) for name in names if name):
        return names
    numbers = pd.to_numeric(names)
    are_whole = not (np.nan_to_num(numbers) % 1).any() and not (numbers > 2**53).any()
    if are_whole and len(pd.unique(numbers)) == len(pd.unique(names)):
        return as_names(numbers)
    return names


def as_words(cells: Any) -> Array:
    """Cells as clean text, with None for the missing ones."""
    words = as_names(cells)
    words[pd.Index(words).isin(NO_WORD)] = None
    return words


def number(text: str, mark: str) -> float | None:
    if not _NUMBER[mark].fullmatch(text):
        return None
    return float(text.translate(_PLAIN[mark])) / (100 if text.endswith("%") else 1)


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def is_word(text: str) -> bool:
    return text not in NO_NUMBER and not is_number(text)


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that some number proves: 1.5 and 1,5 do, but 1.234 and 1,234 do not."""
    proven = {
        mark
        for text in texts
        for mark, other in (".,", ",.")
        if _NUMBER[mark].fullmatch(text) and not _NUMBER[other].fullmatch(text)
    }
    return max(proven, default=None)  # The point, if both are.


def interpreted(frame: pd.DataFrame, decimal: str | None, place: str) -> pd.DataFrame:
    """The frame with each column of text as floats, or else as words."""
    positions = text_positions(frame)
    if not len(positions):
        return frame
    read = {
        position: numbers_or_words(cells, decimal, f"{place}, column {name!r}")
        for position, (name, cells) in zip(positions, frame.iloc[:, positions].items(), strict=True)
    }
    if len(read) <= 50:  # This copies no other column, but is slow for many.
        frame = frame.copy(deep=False)
        for position, values in read.items():
            frame.isetitem(position, values)
        return frame
    others = frame.set_axis(range(frame.shape[1]), axis=1).drop(columns=positions)
    joined = pd.concat([pd.DataFrame(read, index=frame.index), others], axis=1)
    return joined.sort_index(axis=1).set_axis(frame.columns, axis=1)


def numbers_or_words(cells: Any, decimal: str | None, place: str) -> Array:
    """Floats, or text. Among stray words the numbers are rewritten, so that the strays show."""
    if decimal != ",":
        with suppress(pa.ArrowInvalid, pa.ArrowTypeError):  # The quick way, for clean numbers.
            strings = pa.array(cells, pa.string(), from_pandas=True)
            return strings.cast(pa.float64()).to_numpy(zero_copy_only=False)
    codes, texts = pd.factorize(as_names(cells))
    missing = np.array([text in NO_NUMBER for text in texts], dtype=bool)
    given = texts[~missing]
    values = np.full(len(texts), np.nan, dtype=object)
    if all(text.lower() in ("true", "false") for text in given):
        values[~missing] = [text.lower() == "true" for text in given]
        return values.astype(float)[codes]
    mark = decimal_mark(given) or decimal
    if not mark and (text := next((t for t in given if "," in t and is_number(t)), None)):
        raise InputError(
            f"{place}: in {text!r}, the comma may mark decimals or thousands. "
            "Say which mark the decimals have, with --decimal , or --decimal ."
        )
    numbers = [number(text, mark or ".") for text in given]
    if all(value is None for value in numbers) and len(given):
        return as_words(cells)
    values[~missing] = [
        t if value is None else value for t, value in zip(given, numbers, strict=True)
    ]
    return as_text(values[codes]) if None in numbers else values.astype(float)[codes]


def checked_numbers(cells: pd.Series, decimal: str | None, place: str) -> Array:
    """A column that must hold numbers, with NaN for the missing ones."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(dtype=float, na_value=np.nan)
    place = f"{place}, column {cells.name!r}"
    values = numbers_or_words(cells, decimal, place)
    if values.dtype == object:
        row = next(row for row, cell in enumerate(values) if cell and number(cell, ".") is None)
        raise InputError(
            f"{place}, row {row + 1} of the data: {values[row][:60]!r} is not a number. Correct it."
        )
    return values


def is_blank(cells: pd.Series) -> Array:
    blank = cells.isna().to_numpy()
    return blank | cells.isin(NO_NUMBER).to_numpy() if is_text(cells.dtype) else blank


def blank_rows(frame: pd.DataFrame) -> Array:
    """Which rows hold nothing."""
    rows = np.arange(len(frame))
    for _, cells in frame.items():
        if not len(rows := rows[is_blank(cells.iloc[rows] if len(rows) < len(frame) else cells)]):
            break
    return np.isin(np.arange(len(frame)), rows)


def has_numbers(cells: pd.Series, decimal: str | None) -> bool:
    """Whether a column is mostly numbers."""
    if not is_text(cells.dtype):
        return cells.dtype.kind in "iuf" and cells.notna().any()
    values = numbers_or_words(cells[:1000], decimal or ".", "")
    return 2 * pd.to_numeric(pd.Series(values), errors="coerce").count() > len(values)


def natural_order(names: Any) -> Array:
    """Shorter names first, which puts numbers in their order."""
    strings = pa.array(names, pa.string())
    keys = pa.table({"length": pc.utf8_length(strings), "name": strings})
    return pc.sort_indices(keys, [(key, "ascending") for key in keys.column_names]).to_numpy()
