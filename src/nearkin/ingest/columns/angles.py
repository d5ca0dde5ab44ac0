"""Longitudes and compass directions: degrees on a circle, whose two ends are one place.

The circle is cut where it is emptiest, so that no group lies across the cut. The degrees below the
cut count one turn higher, and the column stays one feature in the user's unit.
"""

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.reading import Column
from nearkin.ingest.columns.column_type import Cells
from nearkin.ingest.columns.numeric import Numbers
from nearkin.ingest.names import are_angles

TURN = 360


class Angles(Numbers):
    """The column's `form` is the degree of the cut. If its ends lie far apart, it is a number."""

    def detect(self, cells: Cells) -> Column | None:
        if cells.asked or not are_angles([cells.series.name])[0] or cells.stray_words:
            return None
        numbers = cells.parsed[0]
        degrees = np.unique(numbers[np.isfinite(numbers)])
        gaps = np.diff(degrees, append=degrees[:1] + TURN)
        if not len(gaps) or not 0 <= gaps[-1] < gaps.max():
            return None
        cut = round(degrees[gaps.argmax()] + gaps.max() / 2)
        reason = f"degrees go round, so those below {cut} count {TURN} higher"
        return Column("angle", reason, form=str(cut))

    def encode(self, cells: Cells, column: Column) -> Array:
        return _from(int(column.form), super().encode(cells, column))

    def restore(self, cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
        """Degrees run from -180 or from 0."""
        start = -TURN // 2 if pd.to_numeric(cells, errors="coerce").min() < 0 else 0
        return super().restore(cells, lacking, _from(start, filled), column)


def _from(start: int, degrees: Array) -> Array:
    """The same directions, within the turn that begins at `start`."""
    return degrees - TURN * ((degrees - start) // TURN)
