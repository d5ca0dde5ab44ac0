"""Prose: how to know it, the counts of its words, and a text model's vectors."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.errors import PROGRESS, InputError, import_extra
from nearkin.ingest.names import suggests

MAX_WORDS = 20_000
LOOKED_AT = 300  # Texts.
ENCODED_AT_ONCE = 64

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # In Chinese and Japanese, each character counts.
_MARKS = "\u0300-\u036f\u0900-\u0dff"  # Accents and vowel signs, which `\w` does not match.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_](?:[^\W_{_UNSPACED}]|[{_MARKS}])+")
_NO_WORDS = re.compile(r"(?<!\S)\S+@\S+|https?://\S+|www\.\S+|</?\w[^<>]{0,200}>|&#?\w+;")


def is_prose(name: str, texts: Sequence[str]) -> bool:
    """Whether texts are sentences or titles, as opposed to names, addresses and codes."""
    texts = texts[:: len(texts) // LOOKED_AT + 1]
    spaced = [_NO_WORDS.sub(" ", text[:1000]) for text in texts]
    found = [word for text in spaced for word in _WORD.findall(text)]
    n_parts = sum(len(re.findall(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+", text)) for text in spaced)
    length = min(len(found), n_parts) / max(len(texts), 1)
    if length < 3 or (suggests(name, "personal") and length < 12):
        return False
    if length >= 8 or np.mean([not word[0].isupper() for word in found]) > 0.4:
        return True
    common = _stop_words()  # A title in capitals has these, and a name has none.
    return bool(np.mean([word.lower() in common for word in found]) > 0.08)


def words(text: str) -> list[str]:
    return _WORD.findall(_NO_WORDS.sub(" ", text).lower())


def vocabulary(texts: Iterable[str]) -> tuple[str, ...]:
    """The commonest words. One that a single text has links nothing, and may be private."""
    counts = Counter(word for text in texts for word in set(words(text)))
    common = _stop_words()
    kept = sorted((-n, word) for word, n in counts.items() if n > 1 and word not in common)
    return tuple(sorted(word for _, word in kept[:MAX_WORDS]))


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
            list(texts), normalize_embeddings=True, show_progress_bar=len(texts) > 99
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
            f"The text model {name!r} cannot be loaded ({str(error).splitlines()[0][:200]}). Name "
            "a folder, or a model on Hugging Face such as sentence-transformers/all-MiniLM-L6-v2."
        ) from error


def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS
