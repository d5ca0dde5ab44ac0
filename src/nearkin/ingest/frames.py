"""The names and the shapes of a DataFrame's columns."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.matrices import from_tensor


def is_numbering(index: pd.Index) -> bool:
    """Whether the index is the 0, 1, 2, ... that pandas gives to what has no names."""
    return isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index)))


def lacks_ids(index: pd.Index) -> bool:
    """Whether the index is row numbers, perhaps filtered or shuffled."""
    return index.name is None and index.dtype.kind == "i"


def unique_names(columns: Iterable[Any]) -> list[str]:
    """Names as text, with repeats numbered: a, a.1, a.2."""
    names = [str(column) for column in columns]
    taken = set(names)
    repeats = Counter[str]()
    for position, name in enumerate(names) if len(taken) < len(names) else ():
        if repeats[name]:
            while f"{name}.{repeats[name]}" in taken:
                repeats[name] += 1
            names[position] = f"{name}.{repeats[name]}"
            taken.add(names[position])
        repeats[name] += 1
    return names


def with_unique_names(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    frame.columns = unique_names(frame.columns)
    return frame


def spread_vectors(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with a column for each element of its vectors. Lists of words become text."""
    objects = frame.loc[:, (frame.dtypes == np.dtype(object)).to_numpy()]
    if not any(_holds_vectors(cells) for _, cells in objects.items()):
        return frame
    return pd.concat([_spread(c) if _holds_vectors(c) else c for _, c in frame.items()], axis=1)


def _holds_vectors(cells: pd.Series) -> bool:
    first = next(iter(cells.dropna()), None) if cells.dtype == object else None
    return isinstance(from_tensor(first), list | tuple | set | dict | np.ndarray)


def _spread(cells: pd.Series) -> pd.Series | pd.DataFrame:
    known = cells.dropna()
    if isinstance(known.iloc[0], dict):
        return cells.map(str, "ignore")
    if isinstance(next((item for cell in known for item in cell), None), str):
        return cells.map(lambda cell: str(list(map(str, cell))), "ignore")
    elements = pd.DataFrame([np.ravel(from_tensor(cell)) for cell in known], known.index)
    names = [cells.name] if elements.shape[1] == 1 else [f"{cells.name}_{i}" for i in elements]
    return elements.set_axis(names, axis=1).reindex(cells.index)
