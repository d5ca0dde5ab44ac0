"""Numbers: plain, with a unit, as durations, past a limit, among stray words, or many to a cell.

Some numbers are codes for a gap, such as 99 on a scale of 1 to 5. One that lies far beyond its
column's other values is sure if it is negative, if the column is a short scale, or if several
columns end in it. Any other that stands out may be real, and only the user can tell. Codes are
looked for in the encoded view, and only in columns that end in one: a table may have very many.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cache, partial
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from nearkin.data.dataset import Array, View, as_text
from nearkin.data.errors import InputError, listing
from nearkin.data.reading import ASKED, Column, TableReading
from nearkin.ingest.columns.column_type import (
    FEW_LEVELS,
    LIKELY,
    LOOKED_AT,
    MAX_LEVELS,
    N_QUOTED,
    Cells,
    ColumnType,
    put,
)
from nearkin.ingest.columns.dates import CLOCK, format_duration, is_duration, parse_duration
from nearkin.ingest.columns.parsing import (
    TRUTHS,
    as_names,
    has_digit,
    parse_numbers,
    past_limit,
    thinned,
)
from nearkin.ingest.names import matches

STRAY_SHARE = 0.05
FEW_AMOUNTS = 10  # So few amounts with a unit, as doses and titres are, stay a category.
MIN_UNIT_SHARE = 0.8
MIN_DURATION_SHARE = 0.9
MIN_VECTOR_SHARE = 0.8
VECTORS_LOOKED_AT = 100
PAST_LIMITS = "read values past a limit as half a lower limit, or as an upper one"
_BETWEEN_NUMBERS = str.maketrans("[](){},;|", " " * 9)
_UNIT = re.compile(r"[-+]?[\d.,]*\d( [^\d\s]\S*|[a-zµ°][^\d\s]*)")

# The numbers of accounts and telephones are long, mostly of one length, and nearly all differ.
MIN_SERIALS = 20
MIN_SERIAL = 1e8
DIGIT = 10  # The factor between numbers whose lengths differ by one.
MIN_SERIAL_SHARE = 0.8
_MOMENT = re.compile(r"(?i)time|_at$|(?<![a-z])date(?![a-z])")  # Such a name says otherwise.

CODES = (
    9, 99, 999, 9999, 99_999, 999_999, 9_999_999, 99.9, 99.99, 999.9, 999.99, 9999.9,
    77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998,  # "Refused" and the like.
)  # fmt: skip
BESIDE_NINE = (7, 8)  # These are codes only in a column that ends in another.
SHORT_CODE = 9  # Also the end of many real scales.
CODE_DECIMALS = 3  # In float32, 99.9 is not exact.
FAR = 3  # Times the range of the other values.
SHORT_SCALE = 10  # Steps. Fewer values than this do not show the range of a measurement.
MIN_SCALE_SHARE = 0.6  # Of the whole numbers in its range, those that a scale uses.
LONE_CODE = 999  # Below this, one cell alone of a measurement is taken for an outlier.
# A code that is not far must be common, and stand off a scale or pile up above the next values.
MIN_DOUBT_COUNT = 5
MIN_PILED_CODE = 97
PILE_FACTOR = 4
PILE_NEIGHBORS = 5
MANY_ENDS = 50  # Among more columns than this, some end at a code by chance.
BESIDE = 0.05  # Relative to a code.
_MONEY = re.compile(r"(?i)price|cost|amount|fee|spen[dt]|paid|pay|revenue|sales|total|[$€£]|usd")


class Numbers(ColumnType):
    """One feature. The words that stand for a gap are the column's levels."""

    note = "in {}, {}"
    fills_unread = True

    def detect(self, cells: Cells) -> Column | None:
        numbers, strays = cells.parsed
        finite = numbers[np.isfinite(numbers)]
        if strays.empty:
            if cells.asked:
                return Column(reason=ASKED)
            if _are_serial(cells.series.name, finite[:LOOKED_AT]):
                return Column("name", "long numbers that all differ, as codes do")
            return Column()
        n_values = len(set(finite[:LOOKED_AT]))
        words = cells.stray_words
        if _are_durations(set(words[:LOOKED_AT]), n_values):
            return Column("number", "read 1:30 as 90, and 1:00:30 as 3630", unit=CLOCK)
        if len(words) <= max(1, STRAY_SHARE * (len(finite) + len(strays))):
            are_numbers = len(finite) > (2 if words else 0)
        else:
            are_numbers = n_values > FEW_LEVELS and _mean_no_value(set(words))
        if are_numbers or cells.asked:
            return _untidy(numbers, words, has_limits=len(words) < len(strays))
        return _with_unit(cells.examples) if len(cells.distinct) > FEW_AMOUNTS else None

    def encode(self, cells: Cells, column: Column) -> Array:
        series = cells.series
        if column.unit:
            series = pd.Series(as_names(series)).str.removesuffix(column.unit)
        values, strays = parse_numbers(series, cells.decimal, cells.place)
        if len(strays):
            beyond = partial(past_limit, floor=column.floor)
            parse = parse_duration if column.unit == CLOCK else beyond
            values[strays.index] = strays.map(cache(parse))
            unread = strays[np.isnan(values[strays.index]) & ~strays.isin(column.levels)]
            were_plain = column.floor is None and not column.unit
            if were_plain and len(unread) > max(1, len(values) / 2):
                raise InputError(
                    f"{cells.place} holds words, such as {listing(unread.unique(), N_QUOTED)}, but "
                    "held numbers when the model was fitted. Correct them, or empty those cells."
                )
            cells.warn_of_gaps(unread, "no such number" if column.unit else "no number")
        return values[:, None]

    def restore(self, cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
        guesses = filled[lacking, 0]
        kind = cells.dtype.kind
        if kind == "m":
            guesses = pd.to_timedelta(guesses, "D").round("ms").to_numpy()
        elif column.unit == CLOCK and (kind == "O" or lacking.all()):
            guesses = list(map(format_duration, guesses))
        elif infer_dtype(cells) == "decimal":
            places = max(-cells.dropna().iloc[0].as_tuple().exponent, 0)
            guesses = [Decimal(f"{guess:.{places}f}") for guess in guesses]
        elif kind not in "iubf":
            return _written_plainly(cells, lacking, filled[:, 0])
        return put(cells, lacking, guesses)


class Vectors(ColumnType):
    """The same count of numbers in each cell, as in "[0.1, -0.2]". Each place is a feature."""

    note = "made a feature of each number in {} ({})"
    unread = "no vector of the fitted length"

    def detect(self, cells: Cells) -> Column | None:
        width = vector_width(cells.distinct)
        return Column("vector", f"vectors of {width:,}", width=width) if width else None

    def read(self, texts: Array, column: Column) -> Array:
        block = np.full((len(texts), column.width), np.nan)
        for row, vector in enumerate(map(_vector, texts)):
            if len(vector) == column.width:
                block[row] = vector
        return block

    def restore(self, cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
        """With the brackets and the separator of the other cells."""
        examples = (cell for cell in cells.dropna() if len(_vector(cell)) == column.width)
        form = re.sub(r"[-+.\w]+", "%.7g", next(examples, str([0] * column.width)))
        return put(cells, lacking, [form % tuple(row) for row in filled[lacking]])


def vector_width(texts: Array) -> int:
    """The count of numbers in each of these texts, or 0 if they are no vectors."""
    texts = thinned(texts, VECTORS_LOOKED_AT)
    vectors = list(map(_vector, texts))
    width = mode(map(len, vectors))
    if width < 2:
        return 0
    # Bare whole numbers that all differ are the answers of a list, or a telephone number.
    n_vectors = sum(
        len(own) == width and (text[0] in "[({" or "." in text or len(set(own)) < width)
        for text, own in zip(texts, vectors, strict=True)
    )
    return width if n_vectors >= MIN_VECTOR_SHARE * len(texts) else 0


def _vector(text: str) -> list[float]:
    """Empty, unless the text holds only numbers."""
    try:
        return list(map(float, text.translate(_BETWEEN_NUMBERS).split()))
    except ValueError:
        return []


def _are_serial(name: str, numbers: Array) -> bool:
    if len(numbers) < MIN_SERIALS or _MOMENT.search(name):
        return False
    is_long = (numbers >= max(MIN_SERIAL, numbers.max() / DIGIT)) & (numbers % 1 == 0)
    return len(set(numbers[is_long])) > MIN_SERIAL_SHARE * len(numbers)


def _are_durations(words: set[str], n_numbers: int) -> bool:
    """Those under a minute may be plain numbers. Titres, such as 1:40, have few values."""
    are_many = len(words) + n_numbers > FEW_AMOUNTS
    return are_many and sum(map(is_duration, words)) > MIN_DURATION_SHARE * len(words)


def _mean_no_value(words: set[str]) -> bool:
    """Whether they say that there is no value, as "refused" and "#DIV/0!" do, and "3+" does not."""
    return len(words) <= FEW_LEVELS and not any(has_digit(w) and w[0] != "#" for w in words)


def _untidy(numbers: Array, words: list[str], has_limits: bool) -> Column:
    counts = Counter(words)
    reasons = [PAST_LIMITS] if has_limits else []
    if counts:
        reasons.append(f"read {listing(counts, N_QUOTED)} as a gap")
    floor = float(min(numbers[numbers > 0], default=0)) / 2
    gaps = tuple(word for word, count in counts.most_common(MAX_LEVELS) if count > 1)
    return Column("number", "; ".join(reasons), gaps, floor=floor)


def _with_unit(texts: Array) -> Column | None:
    """Nearly all of the texts must have the unit, and none another."""
    units = [match[1].strip() for match in map(_UNIT.fullmatch, texts) if match]
    if len(set(units)) == 1 and len(units) > MIN_UNIT_SHARE * len(texts):
        return Column("number", f"read the numbers without their unit {units[0]!r}", unit=units[0])
    return None


def _written_plainly(cells: pd.Series, lacking: Array, values: Array) -> pd.Series:
    """Numbers written as text become numbers, unless that would lose a limit or a digit."""
    texts = pd.Index(as_names(cells))
    if texts[~lacking].str.lower().isin(TRUTHS).all() and not lacking.all():
        return pd.Series(values >= LIKELY)
    is_kept = matches(texts, r"^([<>≤≥A-Za-z]|-?\d{16,}$)") & ~lacking & ~np.isnan(values)
    return pd.Series(np.where(is_kept, texts, as_text(values)) if is_kept.any() else values)


def find_codes(table: TableReading, view: View) -> tuple[TableReading, dict[str, list[float]]]:
    """The decisions with this view's sure codes, and by column the numbers that may be codes."""
    values = view.values
    if not isinstance(values, np.ndarray):
        return table, {}
    names = pd.Index(view.columns)
    settled = [n for n, own in table.columns.items() if own.kind != "number" or own.reason == ASKED]
    is_free = names.isin(table.fitted) & ~names.isin(settled)
    extremes = np.where(is_free, [np.fmin.reduce(values), np.fmax.reduce(values)], np.nan)
    columns = defaultdict(Column, table.columns)
    doubts = {}
    for sign in (-1, 1):  # Negative codes are found at the top of the negated values.
        low, high = np.sort(sign * extremes.astype(float), axis=0)
        met = set[float]()
        for at, is_shared in _coded_ends(high):
            name = names[at]
            # Prices do end in nines, in every column.
            codes, are_sure = _codes_in(values[:, at], sign, is_shared and not _MONEY.search(name))
            if are_sure:
                said = f"read {' and '.join(f'{code:g}' for code in codes)} as a code for a gap"
                columns[name] = _with_codes(columns[name], codes, said)
                met.update(codes)
            elif codes:
                doubts[name] = codes
        # Should new rows hold a code, it counts in every column where it could be nothing else.
        for code in met:
            for name in names[_is_far(sign * code, low, high) & (high > low)]:
                columns[name] = _with_codes(columns[name], [code])
    return replace(table, columns=dict(columns)), doubts


def without_codes(view: View, table: TableReading) -> View:
    """The view with gaps for the codes. If its columns have no names, they are the fitted ones."""
    codes = [table.column(name).codes for name in view.columns or table.features]
    if any(codes) and isinstance(view.values, np.ndarray) and len(codes) == view.values.shape[1]:
        values = view.values.astype(float, order="F")
        for own, cells in zip(codes, values.T, strict=True):
            cells[np.isin(cells, own)] = np.nan
        return replace(view, values=values, present=view.present & ~np.isnan(values).all(axis=1))
    return view


def _with_codes(column: Column, codes: list[float], said: str = "") -> Column:
    reason = f"{column.reason}; {said}".strip("; ")
    return replace(column, codes=(*column.codes, *codes), reason=reason)


def _coded_ends(ends: Array) -> Iterator[tuple[np.integer, bool]]:
    """The position of each column that ends in a code, and whether another ends in that one too.

    Among many counts some end at 99 by chance, but then about as many end just beside it.
    """
    is_code = np.isin(ends.round(CODE_DECIMALS), CODES)
    for at in np.flatnonzero(is_code):
        n_alike = np.sum(ends == ends[at])
        n_beside = np.sum(abs(ends[~is_code] - ends[at]) <= 1 + BESIDE * ends[at])
        if len(ends) <= MANY_ENDS or n_alike > n_beside:
            yield at, n_alike > 1


def _codes_in(cells: Array, sign: int, is_shared: bool) -> tuple[list[float], bool]:
    """The numbers of this sign that stand out from a column, and whether they are surely codes."""
    levels, counts = np.unique(sign * cells[~np.isnan(cells)].astype(float), return_counts=True)
    is_other = ~np.isin(abs(levels).round(CODE_DECIMALS), CODES + BESIDE_NINE)
    others = levels[is_other]
    if len(others) < 2:
        return [], False
    low, high = others[[0, -1]]
    most_steps = min(SHORT_SCALE + 1, len(others) / MIN_SCALE_SHARE)
    is_scale = not (others % 1).any() and high - low + 1 <= most_steps
    is_outlier = counts[-1] == 1 and levels[-1] < LONE_CODE
    if sign > 0 and not is_scale and (is_outlier or len(others) < SHORT_SCALE):
        return [], False
    far = levels[_is_far(levels, low, high) & ((levels > SHORT_CODE) | (sign < 0))]
    if len(far):
        return (sign * far).tolist(), sign < 0 or is_scale or is_shared
    is_common = counts[-1] >= MIN_DOUBT_COUNT
    towers = counts[-1] > PILE_FACTOR * counts[is_other][-PILE_NEIGHBORS:].max()
    stands_out = high + 1 not in levels if is_scale else towers and levels[-1] >= MIN_PILED_CODE
    return (sign * levels[levels > high]).tolist() if is_common and stands_out else [], False


def _is_far(code: Any, low: Any, high: Any) -> Array:
    """Whether it lies far above a range, or is positive where nothing else is."""
    return code > np.where(high <= 0, 0, high + FAR * (high - low))
