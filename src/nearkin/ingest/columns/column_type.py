"""What a type of column must do, and the parts that the types share."""

import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import take
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, View, as_text
from nearkin.data.errors import listing
from nearkin.data.reading import Column, Kind
from nearkin.ingest.columns.parsing import (
    NO_WORD,
    as_names,
    as_words,
    parse_numbers,
    past_limit,
    place_of,
    thinned,
)

LOOKED_AT = 2000  # So many cells show the type of a column.
GLANCED_AT = 20  # So many rule a type out, which spares reading the others.
MAX_LEVELS = 100
FEW_LEVELS = 3  # So few distinct words are a category even if none repeats.
LIKELY = 0.5  # From this probability, a guess is a yes.
N_QUOTED = 3  # The cells that a message shows.


@dataclass
class Cells:
    """One column as it was given. Each way of reading it is worked out once, for all types.

    `table` is the table's place, for messages, and `asked` the type that the user chose.
    """

    series: pd.Series
    decimal: str | None
    table: str
    asked: Kind | None = None

    @property
    def place(self) -> str:
        return place_of(self.series, self.table)

    @cached_property
    def head(self) -> list[str]:
        """The text of the first cells that are not gaps."""
        texts = (str(cell).strip() for cell in self.series.dropna())
        return list(islice((text for text in texts if text not in NO_WORD), GLANCED_AT))

    @property
    def notation(self) -> str:
        """How its numbers are written, such as "$#" or "#%", or else "true", "FALSE" or ""."""
        found = re.search(r"(?i)^(true|false)|[$€£¥] ?\d|\d ?[%$€£¥]", "\n".join(self.head))
        return re.sub(r"\d", "#", found[0]) if found else ""

    @cached_property
    def parsed(self) -> tuple[Array, pd.Series]:
        """The numbers, and the text of the cells that hold something else."""
        return parse_numbers(self.series, self.decimal, self.place)

    @cached_property
    def stray_words(self) -> list[str]:
        """The cells that hold neither a number nor a limit such as "<0.3"."""
        return [text for text in self.parsed[1] if past_limit(text, floor=0) is None]

    @cached_property
    def words(self) -> Array:
        """The text of the cells that are not gaps."""
        words = as_words(self.series)
        return words[pd.notna(words)]

    @cached_property
    def distinct(self) -> Array:
        return pd.unique(self.words)

    @property
    def examples(self) -> Array:
        return thinned(self.distinct, LOOKED_AT)

    @property
    def are_repeated(self) -> bool:
        """Whether the words repeat as often as a category's levels do."""
        return len(self.distinct) <= min(MAX_LEVELS, max(FEW_LEVELS, len(self.words) // 2))

    def warn_of_gaps(self, unread: Any, what: str) -> None:
        if len(unread):
            warnings.warn(
                f"{self.place}: {len(unread):,} of its cells hold {what} "
                f"({listing(dict.fromkeys(unread), N_QUOTED)}), and are read as gaps.",
                stacklevel=2,
            )


class ColumnType(ABC):
    """A type keeps no state. All that it decides goes into a `Column`, which the model stores.

    A new type implements `detect`, `read` or `encode`, and `restore`. Its name goes into `Kind`,
    and an instance into `vectorizer.TYPES`.
    """

    note: str  # What was done, with places for the names of the columns and for the reason.
    unread: str  # What a cell that `read` fails on holds, for the warning.
    fills_unread = False  # Whether a guess replaces such a cell, or only an empty one.

    @abstractmethod
    def detect(self, cells: Cells) -> Column | None:
        """The decision, if the cells are of this type."""

    def encode(self, cells: Cells, column: Column) -> Any:
        """Samples by the column's features, with NaN for a gap. A View, if it has its own."""
        texts = as_text(cells.series)
        rows, distinct = pd.factorize(texts)
        block = take(self.read(as_names(distinct), column), rows, allow_fill=True)
        gaps = as_words(texts[np.isnan(block[:, 0])])
        cells.warn_of_gaps(list(filter(self.is_answer, gaps)), self.unread)
        return block

    def is_answer(self, word: str | None) -> bool:
        """Whether a cell says more than that there is no value."""
        return bool(word)

    def read(self, texts: Array, column: Column) -> Array:
        """Distinct texts by the column's features, with NaN for those that cannot be read."""
        raise NotImplementedError

    def restore(self, cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
        """The cells with the `lacking` ones taken from `filled`, which is samples by features."""
        raise NotImplementedError


def counted_view(texts: Array, column: Column, split: Callable[[str], Iterable[Any]]) -> View:
    """The counts of the levels that `split` gives, as a sparse view. A cell with none is absent."""
    from sklearn.feature_extraction.text import CountVectorizer

    rows, distinct = pd.factorize(texts)
    counter = CountVectorizer(analyzer=split, vocabulary=column.levels, dtype=np.float32)
    # The last row is for the gaps, which `factorize` numbers -1.
    counts = csr_array(counter.transform([*distinct, ""]))[rows]
    return View(column.view, counts, np.diff(counts.indptr) > 0, column.levels, kind="listed")


def put(cells: pd.Series, lacking: Array, guesses: Any) -> pd.Series:
    """The cells with a guess in each lacking one, in their own dtype if that can hold it."""
    guesses = pd.Series(guesses, np.flatnonzero(lacking), None if len(guesses) else cells.dtype)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.cat.add_categories(
            pd.Index(guesses.dropna()).difference(cells.cat.categories)
        )
    elif cells.dtype.kind in "iubf" and guesses.dtype.kind not in "iubf":
        cells = cells.astype(object)
    elif cells.dtype.kind in "iub":
        guesses = guesses.round()
    return pd.concat([cells[~lacking], guesses.astype(cells.dtype)]).sort_index()
