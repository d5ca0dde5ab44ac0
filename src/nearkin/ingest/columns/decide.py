"""The one step that decides each column's type, for a file and for a DataFrame alike."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.reading import ASKED, Column, Kind
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import (
    as_ids,
    as_words,
    folded,
    has_digit,
    is_below_limit,
    is_word,
    parse_numbers,
    past_limit,
)
from nearkin.ingest.columns.dates import CLOCK, day_order, is_date, is_duration
from nearkin.ingest.columns.lists import answers, find_separator
from nearkin.ingest.columns.text import is_prose, vocabulary
from nearkin.ingest.names import MANY_COLUMNS, are_bookkeeping, is_date_name, suggests

MAX_LEVELS = 100
FEW_LEVELS = 3  # So few distinct words are a category even if none repeats.
FEW_AMOUNTS = 10  # So few amounts with a unit, as doses are, stay a category.
STRAY_SHARE = 0.05
LOOKED_AT = 2000  # Distinct cells.
_REPEATS = "words that repeat"
_ALLELES = re.compile(r"[a-z]|(?:([a-z])/?\1)+")
_UNIT = re.compile(r"[-+]?[\d.,]*\d( [^\d\s]\S*|[a-zµ°][^\d\s]*)")
_CODES = Column("name", "long numbers that all differ, as codes do")


def decide_columns(
    frame: pd.DataFrame, asked: Mapping[str, Kind], decimal: str | None, place: str
) -> dict[str, Column]:
    """The type of each column that is not plain numbers. `asked` has the user's own choices."""
    names = frame.columns
    is_asked = names.isin(asked)
    is_plain = np.array([d.kind in "biufc" for d in frame.dtypes], bool)
    by_name = are_bookkeeping(names) & ~is_asked
    is_narrow = len(names) <= MANY_COLUMNS
    columns = {}
    is_large = np.zeros(len(names), bool)
    if is_narrow:
        is_large[is_plain] = (frame.iloc[:20, is_plain].abs() > 1e7).any()
    for position in np.flatnonzero(is_asked | by_name | is_large | ~is_plain):
        name = names[position]
        cells = frame.iloc[:, position]
        if by_name[position] and not isinstance(cells.dtype, pd.CategoricalDtype):
            column = bookkeeping(name)
        else:
            column = decide(name, cells, asked.get(name), decimal, f"{place}, column {name!r}")
        if column.kind == "date" and not is_narrow:
            column = Column("ignored", "a date beside so many measurements only records when")
        # Among other large numbers, such as intensities, long ones are no codes.
        if column != Column() and not (column == _CODES and is_large.sum() > 3):
            columns[name] = column
    # A word that marks gaps in other columns does so too where it leaves few numbers.
    gaps = {
        word for column in columns.values() if column.kind == "number" for word in column.levels
    }
    for name, column in columns.items() if gaps else ():
        words = set(filter(is_word, column.levels))
        if column.reason == _REPEATS and words and words <= gaps:
            columns[name] = decide(name, frame[name], "number", decimal, place)
    return columns


def bookkeeping(name: str) -> Column:
    """A column that its name shows to measure nothing."""
    kind: Kind = "label" if suggests(name, "class") else "ignored" if is_date_name(name) else "name"
    return Column(kind, "named like classes, ids or dates")


def decide(
    name: str,
    cells: pd.Series,
    asked: Kind | None = None,
    decimal: str | None = ".",
    place: str = "",
) -> Column:
    """The type of one column."""
    if asked == "id":
        return Column("id", "the ids")
    if asked == "category":
        return _category(cells, ASKED, place)
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.nunique() <= MAX_LEVELS:
        return _category(cells, "of the category dtype", place)
    if cells.dtype.kind == "M" or isinstance(cells.dtype, pd.PeriodDtype):
        return Column("date", "timestamps")
    if asked == "text":
        return _text(name, as_words(cells), ASKED)
    numbers, strays = parse_numbers(cells, decimal, place)
    if strays.empty:
        return Column(reason=ASKED) if asked else _CODES if _is_code(name, numbers) else Column()
    is_limit = {word: is_below_limit(word) or past_limit(word) is not None for word in set(strays)}
    others = [word for word in strays if not is_limit[word]]
    if _are_durations(others, numbers):
        return Column("number", "read 1:30 as 90, and 1:00:30 as 3630", unit=CLOCK)
    if asked or _are_strays(others, numbers, len(strays)):
        return _untidy(numbers, any(is_limit.values()), others)
    words = as_words(cells)
    words = words[pd.notna(words)]
    distinct = pd.unique(words)
    some = distinct[:: len(distinct) // LOOKED_AT + 1]
    if np.mean([is_date(text) for text in words[:: len(words) // LOOKED_AT + 1]]) > 0.8:
        day_first, how = day_order(distinct)
        return Column("date", f"dates{how}", day_first=day_first)
    if len(distinct) > FEW_AMOUNTS and (unit := _shared_unit(some)):
        return Column("number", f"read the numbers without their unit {unit!r}", unit=unit)
    separator = find_separator(some)
    if separator and any(separator in word for word in others):
        return _list(name, words, separator)
    repeats = len(distinct) <= min(MAX_LEVELS, max(FEW_LEVELS, len(words) // 2))
    if (not repeats or len(distinct) > 25) and is_prose(name, some):
        return _text(name, words, "prose")
    if repeats:
        return _category(cells, _REPEATS, place)
    if others and 2 * len(strays) < len(words):
        mixed = f"numbers and many words, such as {others[0][:60]!r}"
        return Column("name", f"{mixed}, which --number-column would read as gaps")
    return Column("name", "names or codes, too varied for categories")


def _are_strays(words: list[str], numbers: Array, n_unread: int) -> bool:
    """Whether the words are few, or say that there is no value, as "#DIV/0!" does and "3+" not."""
    numbers = numbers[np.isfinite(numbers)]
    if len(words) <= max(1, STRAY_SHARE * (len(numbers) + n_unread)):
        return len(numbers) > 2 * bool(words)
    distinct = set(words)
    n_values = len(set(numbers[:LOOKED_AT]))
    return len(distinct) <= FEW_LEVELS < n_values and not any(
        has_digit(word) and word[0] != "#" for word in distinct
    )


def _are_durations(words: list[str], numbers: Array) -> bool:
    """Those under a minute may be plain numbers. Titres, such as 1:40, have few values."""
    distinct = set(words[:LOOKED_AT])
    n_values = len(distinct) + len(set(numbers[np.isfinite(numbers)][:LOOKED_AT]))
    return n_values > FEW_AMOUNTS and sum(map(is_duration, distinct)) > 0.9 * len(distinct)


def _shared_unit(texts: Array) -> str:
    """What follows the number in nearly all of these cells, if none has another unit."""
    units = [match[1].strip() for text in texts if (match := _UNIT.fullmatch(text))]
    return units[0] if len(set(units)) == 1 and len(units) > 0.8 * len(texts) else ""


def _is_code(name: str, numbers: Array) -> bool:
    """Whether numbers are like those of accounts and telephones."""
    head = numbers[:LOOKED_AT][np.isfinite(numbers[:LOOKED_AT])]
    if len(head) < 20 or head.min() < 1e5 or (head % 1).any() or is_date_name(name):
        return False
    digits = np.log10(head).astype(int) + 1
    are_long = digits.max() >= 9 and np.mean(digits == digits.max()) > 0.8
    return are_long and len(set(head)) > 0.95 * len(head) and not re.search(r"(?i)time|_at$", name)


def _untidy(numbers: Array, has_limits: bool, others: list[str]) -> Column:
    said = ["read values past a limit as half a lower limit, or as an upper one"] * has_limits
    counts = Counter(others)
    if counts:
        said.append(f"read {listing(counts, 3)} as a gap")
    floor = numbers[numbers > 0].min() / 2 if (numbers > 0).any() else 0.0
    gaps = tuple(word for word, n in counts.most_common(MAX_LEVELS) if n > 1)
    return Column("number", "; ".join(said), gaps, floor=float(floor))


def _category(cells: pd.Series, reason: str, place: str) -> Column:
    counts = cells.value_counts()
    counts = counts[counts > 0]
    words = as_words(as_ids(pd.Series(counts.index)))
    levels = _one_spelling(words[pd.notna(words)])
    if len(levels) < len(set(words) - {None}):
        reason += ", whatever their case and spacing"
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"{place}: a category may have {MAX_LEVELS} levels, and this has {len(levels):,}. "
            "Merge some, or use --ignore-column."
        )
    return Column("category", reason, levels) if levels else Column("ignored", "empty")


def _list(name: str, cells: Array, separator: str) -> Column:
    counts = pd.Series([a for cell in cells for a in answers(cell, separator)]).value_counts()
    is_long = len(counts) > MAX_LEVELS  # As keywords are, which make a sparse view of their own.
    levels = _one_spelling(counts.index[counts > is_long])
    reason = f"answers joined by {separator!r}"
    return Column("list", reason, levels, separator=separator, view=name if is_long else "")


def _one_spelling(words: Iterable[str]) -> tuple[str, ...]:
    """The first of those that differ by case or spacing. Alleles, such as Aa and aa, stay apart."""
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(word if _ALLELES.fullmatch(folded(word)) else folded(word), word)
    return tuple(sorted(first.values()))


def _text(name: str, cells: Array, reason: str) -> Column:
    if known := vocabulary(pd.unique(cells[pd.notna(cells)])):
        return Column("text", reason, known, view=name)
    return Column("name", "texts that have no word in common")
