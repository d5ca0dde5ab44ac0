"""The names and the shapes of a DataFrame's columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import View
from nearkin.data.sources import from_tensor


def is_numbering(index: pd.Index) -> bool:
    """Whether the index is the 0, 1, 2, ... that pandas gives to what has no names."""
    return isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index)))


def unique_names(columns: Iterable[Any]) -> list[str]:
    """Names as text, with repeats numbered: a, a.1, a.2."""
    names = [str(column) for column in columns]
    taken, repeats = set(names), Counter[str]()
    for position, name in enumerate(names) if len(taken) < len(names) else ():
        if repeats[name]:
            while f"{name}.{repeats[name]}" in taken:
                repeats[name] += 1
            names[position] = f"{name}.{repeats[name]}"
            taken.add(names[position])
        repeats[name] += 1
    return names


def level_columns(column: str, levels: Sequence[str]) -> list[str]:
    return [f"{column}={level}" for level in levels]


def spread_vectors(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with a column for each element of its vectors. Lists of words become text."""
    objects = frame.loc[:, (frame.dtypes == np.dtype(object)).to_numpy()]
    if not any(_holds_vectors(cells) for _, cells in objects.items()):
        return frame
    blocks = []
    for name, cells in frame.items():
        if _holds_vectors(cells):
            known = cells.dropna()
            if isinstance(known.iloc[0], dict):
                blocks.append(cells.map(str, "ignore"))
                continue
            if isinstance(next((item for cell in known for item in cell), None), str):
                blocks.append(cells.map(lambda cell: str(list(map(str, cell))), "ignore"))
                continue
            elements = pd.DataFrame([np.ravel(from_tensor(cell)) for cell in known], known.index)
            names = [name] if elements.shape[1] == 1 else [f"{name}_{i}" for i in elements]
            cells = elements.set_axis(names, axis=1).reindex(frame.index)
        blocks.append(cells)
    return pd.concat(blocks, axis=1)


def decoded_frame(view: View, ids: pd.Index) -> pd.DataFrame:
    """A dense view as a table, with each category as one column of its likeliest level."""
    frame = pd.DataFrame(view.values, index=ids, columns=view.columns)
    for name, levels in view.categories.items():
        encoded = level_columns(name, levels)
        shares = frame[encoded].to_numpy()
        words = pd.Series(np.array(levels, dtype=object)[shares.argmax(axis=1)], index=ids)
        frame.insert(frame.columns.get_loc(encoded[0]), name, words.where(shares.max(axis=1) > 0))
        frame = frame.drop(columns=encoded)
    return frame


def _holds_vectors(cells: pd.Series) -> bool:
    first = next(iter(cells.dropna()), None) if cells.dtype == object else None
    return isinstance(from_tensor(first), list | tuple | set | dict | np.ndarray)
