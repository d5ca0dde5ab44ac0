from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nearkin.data.errors import InputError
from nearkin.ingest.align import align, reading_of
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.restore import like_input

CLINIC = pd.DataFrame(
    {"age": np.arange(10.0), "site": list("ABCDEABCDE")}, index=[f"p{i}" for i in range(10)]
)
GENES = pd.DataFrame({"g1": np.arange(10.0), "g2": -np.arange(10.0)}, index=CLINIC.index)
FITTED = as_dataset({"clinic": CLINIC, "genes": GENES})


def read(new, reading=FITTED.reading):
    return align(as_dataset(new, reading=reading), FITTED.views)


def fill(X):
    dataset = as_dataset(X)
    filled = {view.name: np.nan_to_num(view.values, nan=0.75) for view in dataset.views}
    return like_input(X, dataset, filled)


@pytest.mark.parametrize("reading", [FITTED.reading, reading_of(replace(FITTED, reading=None))])
@pytest.mark.parametrize("n_rows", [1, 2, 5, 10])
def test_any_number_of_new_rows_is_encoded_as_in_the_fit(n_rows, reading):
    new = CLINIC.iloc[:n_rows, ::-1].assign(extra=1)
    clinic, genes = read({"clinic": new}, reading).views
    assert_array_equal(clinic.values, FITTED.views[0].values[:n_rows])
    assert genes.values.shape == (n_rows, 2)
    assert not genes.present.any()


@pytest.mark.parametrize(
    "new", [{"later": GENES}, {"new_genes": GENES.to_numpy()}, [None, GENES.to_numpy()]]
)
def test_views_are_matched_by_columns_name_or_position(new):
    assert_array_equal(read(new).views[1].values, GENES)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"other": np.ones((2, 2))}, "Unknown view 'other'.*'clinic', 'genes'"),
        ({"genes": GENES.add_suffix("_x")}, "lacks.*'g1'.*'g2'"),
        ({"genes": np.ones((2, 3))}, "has 3 features.*expecting 2"),
        ({"genes": GENES.assign(g2="high")}, "'g2' holds words"),
    ],
)
def test_what_does_not_match_is_named(new, message):
    with pytest.raises(InputError, match=message):
        read(new)


def test_frames_come_back_joined_and_decoded_with_their_text():
    clinic = CLINIC.assign(note=list("qrstuvwxyz"), ill=[True, False] * 5).iloc[:9]
    clinic["site"] = clinic["site"].astype("category")
    views = {"genes": GENES, "clinic": clinic}
    with pytest.warns(UserWarning, match="left out 'note'"):
        restored = fill(views)
    pd.testing.assert_frame_equal(restored["genes"], GENES)
    pd.testing.assert_frame_equal(restored["clinic"].iloc[:9], clinic)
    assert restored["clinic"].loc["p9"].fillna("").tolist() == [0.75, "A", "", True]


def test_durations_come_back_as_they_were_written():
    laps = [f"{row}:{row + 10}" for row in range(1, 20)]
    with pytest.warns(UserWarning, match="read 1:30 as 90"):
        restored = fill(pd.DataFrame({"x": 0.5, "lap": [None, *laps]}))
    assert list(restored["lap"]) == ["0:01", *laps]


def test_arrays_come_back_in_their_container():
    values = np.array([[1, np.nan], [3, 4]])
    expected = [[1, 0.75], [3, 4]]
    assert_array_equal(fill(values), expected)
    assert_array_equal(fill([values]), [expected])


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_mudata_comes_back_with_every_sample_in_every_view():
    anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
    parts = {"a": anndata.AnnData(GENES[["g1"]]), "b": anndata.AnnData(GENES[["g2"]].iloc[:9])}
    data = mudata.MuData(parts)
    restored = fill(data)
    assert_array_equal(restored["b"].to_df()["g2"], [*GENES["g2"].iloc[:9], 0.75])
