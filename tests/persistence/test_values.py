from datetime import date
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

import nearkin
from nearkin.data.errors import InputError
from nearkin.persistence.archive import read_archive, write_archive

DAYS = pd.date_range("2024-03-30 12:00:00.000000001", periods=3)
IDS = {
    "text": pd.Index(["007", "é", "None"]),
    "numbers": pd.Index([2**63, 1, 5], dtype=np.uint64),
    "mixed": pd.Index([1, "1", 2.5, None, pd.NA, 10**30], dtype=object),
    "times": DAYS,
    "zoned times": DAYS.tz_localize("Europe/Oslo"),
    "times at an offset": DAYS.tz_localize("+02:00"),
    "dates": pd.Index([date(2024, 2, 29), date(1, 1, 1)]),
    "durations": DAYS - DAYS[1],
    "periods": DAYS.to_period("Q")[1:],
    "intervals": pd.interval_range(0, 3),
    "pairs": pd.MultiIndex.from_arrays([list("aab"), DAYS]),
    "others": pd.Index([b"\xff", UUID(int=7), Decimal("1.10"), frozenset({1, 2})]),
}


@pytest.mark.parametrize("kind", IDS)
def test_ids_come_back_as_they_went_in(kind, tmp_path):
    ids = IDS[kind].to_numpy()
    write_archive(tmp_path / "file", "model", ids)
    loaded = read_archive(tmp_path / "file", "model")
    assert loaded.dtype == ids.dtype
    assert list(map(type, loaded)) == list(map(type, ids))
    assert list(map(str, loaded)) == list(map(str, ids))
    pd.testing.assert_index_equal(pd.Index(loaded), pd.Index(ids))


def fitted(ids):
    values = np.random.default_rng(0).normal(size=(len(ids), 3))
    return nearkin.MultiViewClustering(2, random_state=0).fit(pd.DataFrame(values, ids))


def test_a_model_keeps_its_dates(tmp_path):
    fitted(DAYS).save(tmp_path / "model.nearkin")
    assert DAYS.equals(pd.Index(nearkin.load(tmp_path / "model.nearkin").sample_ids_))


def test_what_would_not_come_back_is_refused_and_the_old_file_stays(tmp_path):
    (path := tmp_path / "model.nearkin").write_text("earlier")
    with pytest.raises(InputError, match="type object would not come back"):
        fitted([object() for _ in range(4)]).save(path)
    assert path.read_text() == "earlier"


def test_an_archive_has_the_permissions_of_any_new_file(tmp_path):
    (tmp_path / "other").touch()
    write_archive(tmp_path / "model", "model", [np.ones(3)])
    assert (tmp_path / "model").stat().st_mode == (tmp_path / "other").stat().st_mode


def test_a_write_that_fails_midway_is_an_os_error_and_keeps_the_old_file(tmp_path):
    resource = pytest.importorskip("resource")
    write_archive(tmp_path / "model", "model", "old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(OSError, match="Cannot write"):
            write_archive(tmp_path / "model", "model", [np.ones(2**20)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_archive(tmp_path / "model", "model") == "old"
    assert len(list(tmp_path.iterdir())) == 1
