"""What the page holds, read from its file."""

import base64
import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest

from nearkin import MultiViewClustering, SpatialClustering
from nearkin.data.convert import as_dataset
from nearkin.data.dataset import Study
from nearkin.data.errors import InputError
from nearkin.report import explorer, write_report
from nearkin.report.figures import maps
from nearkin.report.findings import examine
from nearkin.report.page import write_findings


def body(path):
    return " ".join(path.read_text(encoding="utf-8").split("</main>")[0].split())


def pack(path, name):
    found = re.search(f'id="{name}-data">(.*?)</script>', path.read_text(encoding="utf-8"))
    return gzip.decompress(base64.b64decode(found[1]))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


def test_one_cluster_is_an_answer_and_not_a_failure(path, made_up):
    model = made_up.Fitted(range(40), stable=False, n_clusters=1, n_clusters_scores_={2: 0.1})
    values = np.random.default_rng(0).normal(size=(40, 3))
    write_report(path, model, values, metadata=pd.DataFrame({"age": range(40)}))
    assert "<h1>No clusters in 40 samples</h1>" in body(path)
    assert not re.search('Warning|id="(markers|clusters|sheet)"', body(path))


def test_folders_stay_out_and_the_command_and_seed_go_in(path, made_up, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = tmp_path / "Ada's study" / "rna.csv"
    table.parent.mkdir()
    table.touch()
    study = Study(as_dataset(np.eye(4)), notes=(f"{table}: left out 'x'.",))
    found = examine(made_up.Fitted(range(4), choices_={"seed": 5}), study)
    command = ["views", "Ada's study/rna.csv", f"--output={tmp_path}/out", "--columns", "a/b"]
    write_findings(path, found, [table], [f"{table} has gaps."], command)
    assert "nearkin views rna.csv --output=out --columns a/b" in body(path)
    assert "The seed was 5." in body(path)
    assert "Ada" not in body(path) and tmp_path.name not in body(path)


def test_each_section_of_tissue_is_drawn(path):
    places = np.random.default_rng(0).random((40, 2))
    tissue = {"coordinates": places, "section": np.repeat(["a", "b"], 20)}
    write_report(path, SpatialClustering(2, random_state=0).fit(places, **tissue), places, **tissue)
    assert re.findall('"text":"Section (.)"', body(path)) == ["a", "b"]


def test_a_real_fit_shows_its_batches_mixing_and_what_drives_it(path):
    rng, rows = np.random.default_rng(0), np.arange(120)
    batch = rows // 3 % 2
    shifts = 8 * np.eye(3, 12)[rows % 3] + 2 * batch[:, None]
    views = {name: rng.normal(shifts) for name in ("rna", "protein")}
    model = MultiViewClustering(3, random_state=0).fit(views, batch=batch)
    write_report(path, model, views, batch=batch)
    shown = re.search('id="mixing">(.*?)</table>', body(path))[1]
    before, after, kept = map(float, re.findall(r"</span>(\d\.\d\d)", shown)[:3])
    assert before < 0.2 and after > 0.8 and kept > 0.8
    assert "What drives the result" in body(path)
    assert "nearkin.MultiViewClustering(n_clusters=3, random_state=0)" in body(path)


def test_kin_are_nearest_by_distance_and_not_by_direction(path, made_up):
    line = np.c_[np.arange(1.0, 41) ** 2, np.zeros(40)]
    write_report(path, made_up.Fitted(range(40), embedding_=line), line)
    assert json.loads(pack(path, "samples"))["kin"][0] == [1, *range(39)]


def test_a_wide_view_gives_the_map_its_markers_first(path, made_up, monkeypatch):
    monkeypatch.setattr(explorer, "FEATURE_CELLS", 40 * 5)
    counts = np.random.default_rng(0).poisson(3, (40, 500)).astype(float)
    counts[::2, 321] += 30
    counts[7, 321] = np.nan
    write_report(path, made_up.Fitted(range(40)), counts)
    dots, codes = json.loads(pack(path, "dots")), np.frombuffer(pack(path, "features"), np.uint8)
    name, _, lowest, step = dots["features"][0]
    assert (name, len(codes)) == ("321", 200)
    values = np.where(codes[:40] == 255, np.nan, lowest + step * codes[:40])
    np.testing.assert_array_equal(values, counts[dots["rows"], 321])
    assert "the 5 of the 500 features" in body(path)


def test_a_sample_adds_few_bytes_and_past_the_limit_none(tmp_path, made_up, monkeypatch):
    monkeypatch.setattr(maps, "MAX_POINTS", 200)
    monkeypatch.setattr(explorer, "MOST_LISTED", 5000)
    paths = [made_up.write(tmp_path / f"{n}.html", n) for n in (1000, 5000, 20_000)]
    small, listed, large = (path.stat().st_size for path in paths)
    assert listed - small < 30 * 4000 and large < small + 10_000
    assert "save-members" in body(paths[1]) and "save-members" not in body(paths[2])
    assert "know only the nodes on the map" in body(paths[2])


def test_other_samples_are_refused(path, made_up):
    table, model = pd.DataFrame({"x": [1, 2, 3, 4]}, list("abcd")), made_up.Fitted(list("abcd"))
    with pytest.raises(InputError, match="not the samples"):
        write_report(path, made_up.Fitted(list("abdc")), table)
    with pytest.raises(InputError, match="labels matches no sample"):
        write_report(path, model, table, labels=pd.Series({"z": 1}))
    with pytest.raises(InputError, match="labels must"):
        write_report(path, made_up.Fitted(range(4)), table.to_numpy(), labels=[1, 2])
    with pytest.raises(InputError, match="two columns"):
        write_report(path, model, table, metadata=table, time_column="x")
    assert not any(path.parent.iterdir())
