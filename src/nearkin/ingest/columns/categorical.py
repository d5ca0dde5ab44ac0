"""Categories, and lists of answers such as "comedy;family". Each level becomes a feature."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.reading import HIDDEN, Column
from nearkin.ingest.columns.column_type import (
    LIKELY,
    MAX_LEVELS,
    Cells,
    ColumnType,
    counted_view,
    put,
)
from nearkin.ingest.columns.parsing import TRUTHS, as_ids, as_words, folded, number

REPEATS = "words that repeat"
SEPARATORS = ";|,/"
EMPTY_LISTS = ("[]", "{}", "()")  # These are no gaps.
MIN_JOINED_SHARE = 0.1  # Of the distinct cells of a list, those that hold its separator.
MIN_MENTIONS = 1.9  # The mean number of distinct cells that an answer is in.
MAX_ANSWER_WORDS = 6  # On average. Longer parts are the clauses of prose.
MIN_PLACES = 1.2  # The mean number of positions in a list that an answer takes.

_ALLELES = re.compile(r"[a-z]|(?:([a-z])/?\1)+")
_BRACKETS = re.compile(r"[\[{(](.*)[\]})]", re.DOTALL)  # As Python and JSON write a list.
_QUOTED = re.compile(r"(['\"])(.+?)\1")


class Categories(ColumnType):
    """One level in each cell."""

    note = "encoded the categories {} ({})"
    unread = "a level that the fit never saw"

    def detect(self, cells: Cells) -> Column | None:
        return fit_category(cells, REPEATS) if cells.are_repeated else None

    def read(self, texts: Array, column: Column) -> Array:
        return _one_hot(texts[:, None], column.levels)

    def restore(self, cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
        """The likeliest level that is not hidden, as the object that the user has."""
        known = cells.value_counts().index  # With the unused ones of a pandas category.
        objects = dict(zip(as_words(as_ids(known)), known, strict=True))
        shown = [None if own.startswith(HIDDEN) else objects.get(own, own) for own in column.levels]
        best = np.where(pd.isna(shown), -np.inf, filled[lacking]).argmax(axis=1)
        return put(cells, lacking, [shown[at] for at in best])


class Lists(ColumnType):
    """Several answers in one cell. Very many answers, as keywords are, make a view of their own."""

    note = "made a feature of each answer in {} ({})"
    unread = Categories.unread

    def detect(self, cells: Cells) -> Column | None:
        separator = find_separator(cells.examples)
        if not separator or not any(separator in word for word in cells.stray_words):
            return None
        mentions = [answer for cell in cells.words for answer in answers(cell, separator)]
        counts = pd.Series(mentions).value_counts()
        view = ""
        if len(counts) > MAX_LEVELS:
            view = cells.series.name
            counts = counts[counts > 1]
        reason = f"answers joined by {separator!r}"
        return Column("list", reason, one_spelling(counts.index), separator=separator, view=view)

    def encode(self, cells: Cells, column: Column) -> Any:
        if not column.view:
            return super().encode(cells, column)
        known = dict(zip(map(folded, column.levels), column.levels, strict=True))
        return counted_view(
            as_words(cells.series),
            column,
            lambda cell: map(known.get, map(folded, answers(cell, column.separator))),
        )

    def read(self, texts: Array, column: Column) -> Array:
        block = _one_hot([answers(text, column.separator) for text in texts], column.levels)
        block[np.isin(texts, EMPTY_LISTS)] = 0
        return block

    def restore(self, cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
        """The likely answers, and at least the likeliest."""
        levels = np.array(column.levels)
        scores = np.where(np.char.startswith(levels, HIDDEN), np.nan, filled[lacking])
        lists = [levels[row >= min(LIKELY, np.fmax.reduce(row))].tolist() for row in scores]
        example = next(iter(cells[~lacking].dropna()), "")
        write = str if example.startswith("[") else column.separator.join
        return put(cells, lacking, list(map(write, lists)))


def fit_category(cells: Cells, reason: str) -> Column:
    counts = cells.series.value_counts()
    words = list(filter(None, as_words(as_ids(counts.index[counts > 0]))))
    levels = one_spelling(words)
    if len(levels) < len(set(words)):
        reason += ", whatever their case and spacing"
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"{cells.place}: a category may have {MAX_LEVELS} levels, and this has "
            f"{len(levels):,}. Merge some, or use --ignore-column."
        )
    return Column("category", reason, levels) if levels else Column("ignored", "empty")


def answers(cell: str, separator: str) -> list[str]:
    listed = _BRACKETS.fullmatch(cell)
    if listed and (quoted := _QUOTED.findall(cell)):
        return [answer.strip() for _, answer in quoted]
    parts = (listed[1] if listed else cell).split(separator)
    return list(filter(None, map(str.strip, parts)))


def find_separator(cells: Array) -> str | None:
    """The mark between the answers of these distinct cells, or None if they are no lists.

    Answers are short and recur in other company. Unlike "Smith, Ann", they have no set place.
    """
    for mark in SEPARATORS:
        if sum(mark in cell for cell in cells) < MIN_JOINED_SHARE * len(cells):
            continue
        places = [place for cell in cells for place in enumerate(answers(cell, mark))]
        mentions = [answer for _, answer in places]
        n_answers = len(set(mentions))
        if (
            len(mentions) >= MIN_MENTIONS * n_answers
            and len(" ".join(mentions).split()) <= MAX_ANSWER_WORDS * len(mentions)
            and len(set(places)) > MIN_PLACES * n_answers
        ):
            return mark
    return None


def one_spelling(words: Iterable[str]) -> tuple[str, ...]:
    """The first of those that differ by case or spacing. Alleles, such as Aa and aa, stay apart."""
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(word if _ALLELES.fullmatch(folded(word)) else folded(word), word)
    return tuple(sorted(first.values()))


def _one_hot(cells: Collection[Iterable[str]], levels: Sequence[str]) -> Array:
    """Cells by levels: 1 for each level that a cell holds, and NaN where it holds none."""
    # A level's own spelling comes last, so that it wins over another's loose one.
    known = {form(level): at for form in (_loosely, str) for at, level in enumerate(levels)}
    holds = np.zeros((len(cells), len(levels)))
    for row, parts in enumerate(cells):
        found = (known.get(part, known.get(_loosely(part))) for part in parts)
        holds[row, [at for at in found if at is not None]] = 1
    return np.where(holds.any(axis=1, keepdims=True), holds, np.nan)


def _loosely(text: str) -> str:
    """Without regard to case and spacing, or to the way that a number is written."""
    text = folded(text)
    value = TRUTHS.get(text, number(text, "."))
    return text if value is None else repr(value)
