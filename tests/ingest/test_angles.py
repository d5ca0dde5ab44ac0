import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin.ingest.convert import as_dataset

GROUPS = np.arange(240) % 3


def places(name, start):
    """The first group lies across the place where the degrees begin again."""
    rng = np.random.default_rng(0)
    degrees = np.array([0, 40, -40])[GROUPS] + rng.normal(0, 3, len(GROUPS))
    latitudes = np.array([-10, 20, 30])[GROUPS] + rng.normal(0, 3, len(GROUPS))
    return pd.DataFrame({"latitude": latitudes, name: degrees % 360 + start})


@pytest.mark.parametrize(("name", "start"), [("longitude", -180), ("pickup_lng", 0)])
def test_a_group_across_the_date_line_stays_whole(name, start, tmp_path):
    frame = places(name, start)
    model = nearkin.MultiViewClustering(random_state=0).fit(frame)
    assert adjusted_rand_score(GROUPS, model.labels_) == 1
    model.save(tmp_path / "model.nearkin")
    new = pd.DataFrame({"latitude": -10.0, name: [start + 0.5, start + 359.5]})
    assert_array_equal(nearkin.load(tmp_path / "model.nearkin").predict(new), model.labels_[0])


@pytest.mark.parametrize("start", [-180, 0])
def test_imputed_longitudes_keep_their_range(start):
    frame = places("lon", start)
    holed = frame.copy()
    holed.loc[:29, "lon"] = np.nan
    filled = nearkin.MultiViewClustering(3, random_state=0).fit(holed).impute(holed)["lon"]
    assert_array_equal(filled[30:], frame["lon"][30:])
    assert filled.between(start, start + 360).all()
    assert np.median(abs((filled - frame["lon"] + 180)[:30] % 360 - 180)) < 10


@pytest.mark.parametrize(("name", "shift"), [("lon", 180), ("weight", 0)])
def test_other_numbers_are_not_turned(name, shift):
    frame = places(name, 0)
    frame[name] = (frame[name] + shift) % 360
    assert_allclose(as_dataset(frame).views[0].values, frame)
