"""The shape that the types of column share: each way in has a way back, and a new type plugs in."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from nearkin.data.reading import Column
from nearkin.ingest.columns.column_type import ColumnType, put
from nearkin.ingest.columns.vectorizer import TYPES, apply_table, describe_columns, fit_table
from nearkin.ingest.restore import fill_table

N = 24
DAYS = pd.Series(pd.date_range("2024-01-13", periods=N))
COLUMNS = {
    "whole numbers": pd.array(range(N), "Int64"),
    "booleans": pd.array([True, False] * 12, "boolean"),
    "decimals": [Decimal(f"{row}.25") for row in range(N)],
    "durations": [f"{row}:05" for row in range(1, N + 1)],
    "long durations": [f"{row}:00:05" for row in range(1, N + 1)],
    "timedeltas": DAYS - DAYS.min(),
    "timestamps": DAYS.dt.tz_localize("Europe/Paris"),
    "date objects": DAYS.dt.date,
    "written dates": DAYS.dt.strftime("%d/%m/%Y"),
    "levels": ["low", "high"] * 12,
    "numbers as levels": pd.Categorical([10, 20] * 12),
    "answers": ["a;b", "b", "a;c", "b;c", "c", "a;b;c"] * 4,
}


def refilled(cells):
    """The frame with its first cell emptied, and filled from the features that it had."""
    frame = pd.DataFrame({"x": 0.5, "c": cells})
    (view,), table, _ = fit_table("t", frame, "X", {}, ())
    holed = frame.assign(c=frame["c"].mask(frame.index == 0))
    (with_gap,) = apply_table("t", holed, "X", table)
    restored, mask = fill_table(holed, np.arange(N), with_gap, view.values, table)
    assert np.argwhere(mask).tolist() == [[0, 1]]
    return restored, table


@pytest.mark.parametrize("cells", COLUMNS.values(), ids=COLUMNS)
def test_a_cell_comes_back_from_its_features(cells):
    restored, _ = refilled(cells)
    pd.testing.assert_series_equal(restored["c"], pd.Series(cells, name="c"))


class Stars(ColumnType):
    note = "counted the stars of {}"
    unread = "no stars"

    def detect(self, cells):
        return Column("stars", "stars") if set("".join(cells.distinct)) == {"*"} else None

    def read(self, texts, column):
        return np.array([[len(text)] for text in texts], float)

    def restore(self, cells, lacking, filled, column):
        return put(cells, lacking, ["*" * round(count) for count in filled[lacking, 0]])


def test_a_new_type_is_one_class_and_one_entry(monkeypatch):
    monkeypatch.setattr("nearkin.ingest.columns.vectorizer.TYPES", {"stars": Stars(), **TYPES})
    monkeypatch.setitem(TYPES, "stars", Stars())
    cells = ["***", "*", "**"] * 8
    restored, table = refilled(cells)
    assert list(restored["c"]) == cells
    assert describe_columns(table, "X") == ["X: counted the stars of 'c'."]
