"""Blocks of numbers as lines of CSV.

Arrow's writer, which goes by columns, took twice as long for 100,000 by 32 and 6 times as long for
200 by 10,000. That of pandas took 18 and 40 times as long.
"""

import numpy as np
import orjson

from nearkin.data.dataset import Array
from nearkin.data.matrices import row_slices

_CACHED_CELLS = 1 << 16


def number_lines(values: Array) -> list[bytes]:
    """Each row as ",1,2.5": the shortest digits that read back exactly, and nothing for NaN."""
    if values.dtype == bool:
        text = np.full((len(values), 2 * values.shape[1]), ord(","), np.uint8)
        np.add(values, ord("0"), out=text[:, 1::2], dtype=np.uint8)
        return [row.tobytes() for row in text]
    blocks = row_slices(len(values), values.shape[1], _CACHED_CELLS)
    return [line for rows in blocks for line in _lines(values[rows])]


def _lines(values: Array) -> list[bytes]:
    with np.errstate(invalid="ignore"):
        integers = values.astype(np.int32)
    counted = (integers == values).all(axis=1)  # Integers are ten times quicker to print.
    others = values[~counted]
    fractions = _json(others)
    if np.isnan(others).any():
        fractions = fractions.replace(b"null", b"")
    if (others == np.rint(others)).any():
        fractions = fractions.replace(b".0,", b",")
    texts = iter(fractions.split(b"]")), iter(_json(integers[counted]).split(b"]"))
    return [b"," + next(texts[kind])[2:].removesuffix(b".0") for kind in counted.tolist()]


def _json(values: Array) -> bytes:
    return orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
