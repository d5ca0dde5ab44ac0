"""Values and lists of names as text."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array


def listing(names: Iterable[Any], limit: int = 5) -> str:
    """The first few names, quoted, and a count of the rest."""
    rest = iter(names)
    shown = ", ".join(repr(str(name)[:60]) for name in islice(rest, limit))
    n_more = sum(1 for _ in rest)
    return f"{shown} and {n_more:,} more" if n_more else shown


def as_text(values: Any) -> Array:
    """Text, with None for a missing value. 1.0 is "1": a gap turns whole numbers into floats."""
    codes, distinct = pd.factorize(pd.Series(values))
    words = [
        str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
        for value in distinct.tolist()
    ]
    return np.array([*words, None], dtype=object)[codes]
