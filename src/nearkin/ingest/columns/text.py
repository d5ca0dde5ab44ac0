"""Prose, as a view of the counts of its words, and another of a text model's vectors."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.errors import PROGRESS, InputError, import_extra
from nearkin.data.reading import Column
from nearkin.ingest.columns.column_type import Cells, ColumnType, counted_view
from nearkin.ingest.columns.parsing import as_words, thinned
from nearkin.ingest.names import suggests

MAX_WORDS = 20_000
MAX_PHRASES = 25  # So few distinct texts that repeat are the levels of a category.
# So many texts, and so many characters of each, show whether they are prose.
TEXTS_LOOKED_AT = 300
CHARACTERS_LOOKED_AT = 1000
# The mean number of words in prose: the least, the least under a name such as "address", and
# so many that case says nothing.
MIN_LENGTH = 3
MIN_PERSONAL_LENGTH = 12
SURE_LENGTH = 8
MIN_LOWER_CASE_SHARE = 0.4
MIN_STOP_WORD_SHARE = 0.08  # A title in capitals has these, and a name has none.
ENCODED_AT_ONCE = 64
MANY_TEXTS = 100  # Enough to be worth a progress bar.

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # In Chinese and Japanese, each character counts.
_MARKS = "\u0300-\u036f\u0900-\u0dff"  # Accents and vowel signs, which `\w` does not match.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_](?:[^\W_{_UNSPACED}]|[{_MARKS}])+")
_NO_WORDS = re.compile(r"(?<!\S)\S+@\S+|https?://\S+|www\.\S+|</?\w[^<>]{0,200}>|&#?\w+;")


class Text(ColumnType):
    """The column's levels are its vocabulary. A text is never filled in."""

    note = "counted the words of {}, for a view of its own"

    def detect(self, cells: Cells) -> Column | None:
        are_phrases = cells.are_repeated and len(cells.distinct) <= MAX_PHRASES
        if are_phrases or not is_prose(cells.series.name, cells.examples):
            return None
        return fit_text(cells, "prose")

    def encode(self, cells: Cells, column: Column) -> View:
        texts = as_words(cells.series)
        known = {word: position for position, word in enumerate(column.levels)}
        view = counted_view(texts, column, lambda text: map(known.get, _words(text)))
        return replace(view, kind="words", texts=texts)


def fit_text(cells: Cells, reason: str) -> Column:
    """With the commonest words. One that a single text has links nothing, and may be private."""
    counts = Counter(word for text in cells.distinct for word in set(_words(text)))
    common = _stop_words()
    ranked = sorted((-n, word) for word, n in counts.items() if n > 1 and word not in common)
    if not ranked:
        return Column("name", "texts that have no word in common")
    vocabulary = tuple(sorted(word for _, word in ranked[:MAX_WORDS]))
    return Column("text", reason, vocabulary, view=cells.series.name)


def is_prose(name: str, texts: Collection[str]) -> bool:
    """Whether texts are sentences or titles, as opposed to names, addresses and codes."""
    texts = thinned(texts, TEXTS_LOOKED_AT)
    joined = " ".join(_NO_WORDS.sub(" ", text[:CHARACTERS_LOOKED_AT]) for text in texts)
    words = _WORD.findall(joined)
    n_parts = len(re.findall(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+", joined))
    length = min(len(words), n_parts) / max(len(texts), 1)
    if length < (MIN_PERSONAL_LENGTH if suggests(name, "personal") else MIN_LENGTH):
        return False
    return bool(
        length >= SURE_LENGTH
        or np.mean([not word[0].isupper() for word in words]) > MIN_LOWER_CASE_SHARE
        or pd.Index(words).str.lower().isin(_stop_words()).mean() > MIN_STOP_WORD_SHARE
    )


def _words(text: str) -> list[str]:
    return _WORD.findall(_NO_WORDS.sub(" ", text).lower())


def with_vectors(dataset: Dataset, model_name: str | None) -> Dataset:
    """The data set with a second view of each text, unless it has those."""
    if not model_name or any(view.kind == "vectors" for view in dataset.views):
        return dataset
    views = []
    for view in dataset.views:
        if view.texts is not None and pd.notna(view.texts).any():
            rows, distinct = pd.factorize(view.texts)
            values = _vectors(distinct, model_name)[rows]
            values[rows < 0] = np.nan
            name = f"{view.name} vectors"
            views.append(
                View(name, values, rows >= 0, batch=view.batch, kind="vectors", table=view.table)
            )
    reading = dataset.reading and replace(dataset.reading, text_model=model_name)
    return replace(dataset, views=(*dataset.views, *views), reading=reading)


def check_has_text(dataset: Dataset, model_name: str | None) -> None:
    if model_name and not dataset.texts:
        raise InputError(
            "A text model was named, but no column holds prose. Leave the model out, or name the "
            "column with --text-column."
        )


def _vectors(texts: Sequence[str], model_name: str) -> Array:
    """A vector of length 1 for each text. Without the command's own bar, the library shows one."""
    model = _text_model(model_name)
    update = PROGRESS.get()
    if update is None:
        return model.encode(
            list(texts), normalize_embeddings=True, show_progress_bar=len(texts) >= MANY_TEXTS
        )
    # Like lengths need no padding.
    order = np.argsort([len(text) for text in texts])
    parts = []
    for start in range(0, len(texts), ENCODED_AT_ONCE):
        update(completed=start, total=len(texts), description="Encoding the texts")
        part = [texts[row] for row in order[start : start + ENCODED_AT_ONCE]]
        parts.append(model.encode(part, normalize_embeddings=True, show_progress_bar=False))
    return np.vstack(parts)[np.argsort(order)]


@lru_cache(maxsize=1)
def _text_model(name: str) -> Any:
    library = import_extra("text", "A text model", "sentence_transformers")
    try:
        return library.SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The text model {name!r} cannot be loaded ({str(error).splitlines()[0]:.200}). Name "
            "a folder, or a model on Hugging Face such as sentence-transformers/all-MiniLM-L6-v2."
        ) from error


def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS
