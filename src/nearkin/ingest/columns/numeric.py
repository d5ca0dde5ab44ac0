"""Numbers: plain, with a unit, as durations, past a limit, among stray words, or many to a cell.

Some numbers are codes for a gap, such as 99 on a scale of 1 to 5. Those are looked for in the
encoded view, all columns at once, since a table may have very many.
"""

import re
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from nearkin.data.dataset import Array, View, as_text
from nearkin.data.errors import InputError, listing
from nearkin.data.matrices import missing_cells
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
    as_names,
    has_digit,
    is_below_limit,
    parse_numbers,
    past_limit,
    thinned,
)
from nearkin.ingest.names import is_date_name

STRAY_SHARE = 0.05
FEW_AMOUNTS = 10  # So few amounts with a unit, as doses and titres are, stay a category.
MIN_UNIT_SHARE = 0.8
MIN_DURATION_SHARE = 0.9
MIN_VECTOR_SHARE = 0.8
VECTORS_LOOKED_AT = 100
_BETWEEN_NUMBERS = str.maketrans("[](){},;|", " " * 9)
_UNIT = re.compile(r"[-+]?[\d.,]*\d( [^\d\s]\S*|[a-zµ°][^\d\s]*)")

# The numbers of accounts and telephones are long, mostly of one length, and nearly all differ.
SERIAL_NUMBERS = Column("name", "long numbers that all differ, as codes do")
MIN_SERIALS = 20
MIN_SERIAL = 1e5
SERIAL_DIGITS = 9
MIN_FULL_LENGTH_SHARE = 0.8
MIN_DISTINCT_SHARE = 0.95

_NINES = [9, 99, 999, 9999, 99_999, 999_999, 9_999_999, 99.9, 99.99, 999.9, 999.99, 9999.9]
_SURVEYS = [77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998]  # "Refused" and the like.
CODES = np.outer(_NINES + _SURVEYS, [1.0, -1.0]).ravel()
CODE_DECIMALS = 3  # In float32, 99.9 is not exact.
FAR = 3  # Times the range of the other values.
SHORT_CODE = 9  # Also the end of many real scales.
# A lone large value is more likely an outlier than a code, but not from these outwards.
LONE_HIGH_CODE = 999
LONE_LOW_CODE = -99
MIN_SCALE_SHARE = 0.7  # Of the whole numbers in its range, those that a scale uses.
SHORT_SCALE = 10  # Steps. Fewer values than this do not show the range of a measurement.
# A value that may be a code is common, and stands off a short scale or piles up at an end.
MIN_DOUBT_COUNT = 5
MIN_DOUBT_SHARE = 0.02
MAX_CODE_SHARE = 0.1  # Of a measurement's cells. To erase more needs other evidence.
_MONEY = re.compile(r"(?i)price|cost|amount|fee|spen[dt]|paid|pay|revenue|sales|total|[$€£]|usd")
MIN_PILED_CODE = 97
PILE_FACTOR = 4  # Times the count of each of the next values.
PILE_NEIGHBORS = 5
MANY_ENDS = 50  # Among more columns than this, some end at a code by chance.
BESIDE = 0.05  # Relative to a code.
SHOW_WHOLE = 1000  # So many rows show whether a column holds whole numbers.


class Numbers(ColumnType):
    """One feature. The words that stand for a gap are the column's levels."""

    note = "in {}, {}"
    fills_unread = True

    def detect(self, cells: Cells) -> Column | None:
        numbers, strays = cells.parsed
        if strays.empty:
            if cells.asked:
                return Column(reason=ASKED)
            return SERIAL_NUMBERS if _are_serial(str(cells.series.name), numbers) else Column()
        finite = numbers[np.isfinite(numbers)]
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
            parse = parse_duration if column.unit == CLOCK else past_limit
            stand_ins = {s: column.floor if is_below_limit(s) else parse(s) for s in set(strays)}
            values[strays.index] = [stand_ins[word] for word in strays]
            unread = [s for s in strays if stand_ins[s] is None and s not in column.levels]
            were_plain = column.floor is None and not column.unit
            if were_plain and len(unread) > max(1, len(values) / 2):
                raise InputError(
                    f"{cells.place} holds words, such as {listing(dict.fromkeys(unread), N_QUOTED)}"
                    ", but held numbers when the model was fitted. Correct them, or empty those "
                    "cells."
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
        example = next((cell for cell in cells.dropna() if _vector(cell)), "[0, 0]")
        start, separator, *_, end = re.split(r"[-+.\w]+", example)
        joined = (separator.join(f"{value:.7g}" for value in row) for row in filled[lacking])
        return put(cells, lacking, [start + numbers + end for numbers in joined])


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
    head = numbers[:LOOKED_AT]
    head = head[np.isfinite(head)]
    if len(head) < MIN_SERIALS or head.min() < MIN_SERIAL or (head % 1).any():
        return False
    digits = np.log10(head).astype(int) + 1
    return (
        digits.max() >= SERIAL_DIGITS
        and np.mean(digits == digits.max()) > MIN_FULL_LENGTH_SHARE
        and len(set(head)) > MIN_DISTINCT_SHARE * len(head)
        and not (is_date_name(name) or re.search(r"(?i)time|_at$", name))
    )


def _are_durations(words: set[str], n_numbers: int) -> bool:
    """Those under a minute may be plain numbers. Titres, such as 1:40, have few values."""
    are_many = len(words) + n_numbers > FEW_AMOUNTS
    return are_many and sum(map(is_duration, words)) > MIN_DURATION_SHARE * len(words)


def _mean_no_value(words: set[str]) -> bool:
    """Whether they say that there is no value, as "refused" and "#DIV/0!" do, and "3+" does not."""
    return len(words) <= FEW_LEVELS and not any(has_digit(w) and w[0] != "#" for w in words)


def _untidy(numbers: Array, words: list[str], has_limits: bool) -> Column:
    counts = Counter(words)
    reasons = []
    if has_limits:
        reasons.append("read values past a limit as half a lower limit, or as an upper one")
    if counts:
        reasons.append(f"read {listing(counts, N_QUOTED)} as a gap")
    positive = numbers[numbers > 0]
    floor = float(positive.min()) / 2 if len(positive) else 0.0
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
    texts = pd.Series(as_text(cells)).fillna("").str.strip()
    if texts[~lacking].str.lower().isin(["true", "false"]).all() and not lacking.all():
        return pd.Series(values >= LIKELY)
    is_kept = texts.str.match(r"[<>≤≥]|[A-Za-z]|-?\d{16,}$").to_numpy(bool)
    is_kept = is_kept & ~lacking & ~np.isnan(values)
    return pd.Series(np.where(is_kept, texts, as_text(values)) if is_kept.any() else values)


def find_codes(table: TableReading, view: View) -> tuple[TableReading, dict[str, float]]:
    """The decisions with the codes in this view, and by column a number that may be one."""
    values = view.values
    if not isinstance(values, np.ndarray):
        return table, {}
    names = pd.Index(view.columns)
    columns = dict(table.columns)
    settled = [n for n, own in columns.items() if own.kind != "number" or own.reason == ASKED]
    is_free = names.isin(table.fitted) & ~names.isin(settled)
    low = np.fmin.reduce(values).astype(float)
    high = np.fmax.reduce(values).astype(float)
    met = set[float]()
    doubts = {}
    suspects = np.flatnonzero(is_free)[_end_in_codes(low[is_free], high[is_free])]
    for position in suspects:
        name = names[position]
        cells = values[:, position].astype(float)
        cells = cells[~np.isnan(cells)]
        # Prices do end in nines. A code of a study's own shows in its other columns too.
        real_share = MIN_DOUBT_SHARE if _MONEY.search(name) else MAX_CODE_SHARE
        if np.sum(high[suspects] == high[position]) > 1 and not _MONEY.search(name):
            real_share = 1
        codes, doubt = _codes_among(*np.unique(cells, return_counts=True), real_share)
        if codes:
            column = table.column(name)
            said = f"read {' and '.join(f'{code:g}' for code in codes)} as a code for a gap"
            reason = "; ".join(filter(None, [column.reason, said]))
            columns[name] = replace(column, codes=codes, reason=reason)
            met.update(codes)
        elif doubt:
            doubts[name] = doubt
    # Should new rows hold a code, it counts in every column where it could be nothing else.
    for code in sorted(met):
        may_hold = code < 0 or ~(values[:SHOW_WHOLE] % 1 > 0).any(axis=0)
        for name in names[is_free & may_hold & _is_far(code, low, high) & (high > low)]:
            column = columns.get(name, Column())
            columns[name] = replace(column, codes=tuple(sorted({*column.codes, code})))
    return replace(table, columns=columns), doubts


def without_codes(view: View, table: TableReading) -> View:
    """The view with gaps for the codes. If its columns have no names, they are the fitted ones."""
    coded = {name: column.codes for name, column in table.columns.items() if column.codes}
    names = view.columns or table.features
    if not (coded and isinstance(view.values, np.ndarray) and len(names) == view.values.shape[1]):
        return view
    view = replace(view, values=view.values.astype(float, order="F"))
    for name, cells in zip(names, view.values.T, strict=True):
        cells[np.isin(cells, coded.get(name, ()))] = np.nan
    return replace(view, present=view.present & (missing_cells(view) < len(names)))


def _end_in_codes(low: Array, high: Array) -> Any:
    """Among many counts some end at 99 by chance, but then about as many end just beside it."""
    ends = np.round([low, high], CODE_DECIMALS)
    is_code = np.isin(ends, CODES)
    if len(low) > MANY_ENDS:
        others = ends[~is_code]
        for code, count in Counter(ends[is_code]).items():
            n_beside = np.sum(abs(others - code) <= max(2, BESIDE * abs(code)))
            if count <= n_beside:
                is_code[ends == code] = False
    return is_code.any(axis=0)


def _codes_among(
    levels: Array, counts: Array, real_share: float
) -> tuple[tuple[float, ...], float | None]:
    """Of a column's sorted distinct values, the sure codes, or else one that may be a code.

    A positive one that more than `real_share` of the cells have may be real, except on a scale.
    """
    others = levels[~np.isin(levels.round(CODE_DECIMALS), CODES)]
    if len(others) < 2:
        return (), None
    low, high = others[[0, -1]]
    is_outside = (levels < low) | (levels > high)
    real = levels[~is_outside]
    is_scale = not (real % 1).any() and len(real) > MIN_SCALE_SHARE * (high - low + 1)
    is_sure = (abs(levels) > SHORT_CODE) & _is_far(levels, low, high)
    is_no_outlier = (levels >= LONE_HIGH_CODE) | (levels <= LONE_LOW_CODE)
    is_sure &= (counts > 1) | is_no_outlier | (is_scale & (levels > 0))
    if not is_scale and len(real) < SHORT_SCALE:
        is_sure &= levels < 0
    if low >= 0:
        is_sure |= (levels == -SHORT_CODE) & (counts > 2)
    is_short = is_scale and high - low <= SHORT_SCALE
    may_be_real = (
        is_sure & (levels > 0) & (counts > max(MIN_DOUBT_COUNT, real_share * counts.sum()))
    )
    if may_be_real.any() and not is_short:
        return (), float(levels[may_be_real][-1])
    if is_sure.any():
        return tuple(levels[is_sure].tolist()), None
    for end, inward in ((0, counts[1:]), (-1, counts[-2::-1])):
        level = levels[end]
        stands_off = is_scale and high - low < SHORT_SCALE and not low - 2 <= level <= high + 2
        towers = counts[end] > PILE_FACTOR * inward[:PILE_NEIGHBORS].max()
        piles_up = towers and abs(level) >= MIN_PILED_CODE
        is_common = counts[end] >= max(MIN_DOUBT_COUNT, MIN_DOUBT_SHARE * counts.sum())
        if is_outside[end] and is_common and (stands_off or piles_up):
            return (), float(level)
    return (), None


def _is_far(code: Any, low: Any, high: Any) -> Array:
    """Whether it lies far outside a range, or is negative where nothing else is."""
    reach = FAR * (high - low)
    return (code > high + reach) | (code < low - reach) | ((code < 0) & (low >= 0))
