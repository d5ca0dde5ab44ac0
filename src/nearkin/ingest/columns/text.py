"""Prose, as a view of the counts of its words."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from heapq import nsmallest
from itertools import chain

import numpy as np
import pandas as pd
import regex

from nearkin.data.dataset import View
from nearkin.data.reading import Column
from nearkin.ingest.columns.column_type import Cells, ColumnType, counted_view
from nearkin.ingest.columns.parsing import as_words, thinned
from nearkin.ingest.names import suggests
from nearkin.ingest.words import (
    BY_UNICODE,
    IDEOGRAPH,
    JOINED,
    NO_WORDS,
    UNSPACED,
    checksum,
    find_passages,
    split_words,
    without_passages,
)

MAX_WORDS = 20_000
MAX_PHRASES = 25  # So few distinct texts that repeat are the levels of a category.
# So many texts, and so many characters of each, show whether they are prose.
TEXTS_LOOKED_AT = 300
CHARACTERS_LOOKED_AT = 1000
# So many texts show whether any passages are repeated, and so many then show which.
TEXTS_SCREENED = 200
TEXTS_COMPARED = 2000
# The mean number of words in prose: the least, the least under a name such as "address", and
# so many that case says nothing.
MIN_LENGTH = 3
MIN_PERSONAL_LENGTH = 12
SURE_LENGTH = 8
MIN_LOWER_CASE_SHARE = 0.4
MIN_STOP_WORD_SHARE = 0.08  # A title in capitals has these, and a name has none.
# A text needs a share of the support that is low among the fitted ones, or one known word in two.
SUPPORT_SHARE = 0.1
LOW_QUANTILE = 0.05
ENOUGH_SUPPORT = 0.5

# What stands between spaces. Without those, ten characters count as a word, so a name is short.
_PART = regex.compile(rf"(?V1){IDEOGRAPH}|{JOINED}{{1,10}}|[^\s{UNSPACED}]+")
_WORD = regex.compile(rf"(?V1){JOINED}{{1,10}}|{IDEOGRAPH}|\p{{L}}[\w--_--{UNSPACED}]+")


class Text(ColumnType):
    """The column's levels are its vocabulary. A text is never filled in."""

    note = "counted the words of {}, for a view of its own ({})"

    def detect(self, cells: Cells) -> Column | None:
        are_phrases = cells.are_repeated and len(cells.distinct) <= MAX_PHRASES
        if are_phrases or not is_prose(cells.series.name, cells.examples):
            return None
        return fit_text(cells, "prose")

    def encode(self, cells: Cells, column: Column) -> View:
        texts = as_words(cells.series)
        vocabulary = set(column.levels)
        passages = set(column.passages)

        def split(text: str) -> list[str]:
            words = split_words(without_passages(text, passages), column.form)
            return words if _support(words, vocabulary) >= column.least_support else []

        return replace(counted_view(texts, column, split), kind="words", texts=texts)


def fit_text(cells: Cells, reason: str) -> Column:
    """With the commonest words. One that a single text has links nothing, and may be private."""
    # A sample that does not depend on the order of the rows.
    sample = nsmallest(TEXTS_COMPARED, cells.distinct, key=checksum)
    passages = find_passages(sample[:TEXTS_SCREENED]) and find_passages(sample)
    if passages:
        reason += ", less the footers and other passages that many texts repeat"
    repeated = set(passages)

    def words(text: str) -> list[str]:
        return split_words(without_passages(text, repeated))

    counts = Counter(
        chain.from_iterable(set(words(text)) - _stop_words() for text in cells.distinct)
    )
    ranked = sorted((-n, word) for word, n in counts.items() if n > 1)
    if not ranked:
        return Column("name", "texts that have no word in common")
    vocabulary = {word for _, word in ranked[:MAX_WORDS]}
    supports = [_support(words(text), vocabulary) for text in sample[:TEXTS_SCREENED]]
    low = float(np.quantile(supports, LOW_QUANTILE))
    return Column(
        "text",
        reason,
        tuple(sorted(vocabulary)),
        view=cells.series.name,
        form=BY_UNICODE,
        passages=passages,
        least_support=min(SUPPORT_SHARE * low, ENOUGH_SUPPORT),
    )


def _support(words: Iterable[str], vocabulary: set[str]) -> float:
    """The number of known words times their share.

    One known word among many unknown ones says next to nothing of what a text is about.
    """
    telling = set(words) - _stop_words()
    return len(telling & vocabulary) ** 2 / max(len(telling), 1)


def is_prose(name: str, texts: Collection[str]) -> bool:
    """Whether texts are sentences or titles, as opposed to names, addresses and codes."""
    texts = thinned(texts, TEXTS_LOOKED_AT)
    joined = " ".join(NO_WORDS.sub(" ", text[:CHARACTERS_LOOKED_AT]) for text in texts)
    words = _WORD.findall(joined)
    length = min(len(words), len(_PART.findall(joined))) / max(len(texts), 1)
    if length < (MIN_PERSONAL_LENGTH if suggests(name, "personal") else MIN_LENGTH):
        return False
    return bool(
        length >= SURE_LENGTH
        or np.mean([not word[0].isupper() for word in words]) > MIN_LOWER_CASE_SHARE
        or pd.Index(words).str.lower().isin(_stop_words()).mean() > MIN_STOP_WORD_SHARE
    )


def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS
