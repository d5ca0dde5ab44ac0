import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def slides(tmp_path, monkeypatch):
    """rna.csv, and places.csv in another order, for two sections of two domains each."""
    monkeypatch.chdir(tmp_path)
    rng, xy = np.random.default_rng(0), np.tile(np.mgrid[:12, :12].reshape(2, -1).T, (2, 1))
    ids = pd.Index([f"spot{row}" for row in range(288)], name="id")
    places = pd.DataFrame(xy, ids, ["x", "y"]).assign(slide=np.repeat(["a", "b"], 144))
    side = (places["x"] < 5) == (places["slide"] == "a")
    rna = pd.DataFrame(rng.normal(size=(288, 20)) + 0.7 * side.to_numpy()[:, None], ids)
    rna.add_prefix("gene").assign(side=np.where(side, "in", "out")).to_csv("rna.csv")
    places[::-1].to_csv("places.csv")
    return places


def test_domains_from_tables_and_predicted_again(nearkin, slides):
    tissue = "rna.csv --coordinates places.csv --section slide --label-column side"
    nearkin(f"spatial {tissue} -k 2 -o out")
    run = json.loads(Path("out/run.json").read_text())
    assert run["scores"]["ari"] > 0.9
    assert run["choices"]["settings"]["smoothing_steps"] > 0
    assert Path("out/report.html").exists()
    nearkin(f"predict out/model.nearkin {tissue} -o again")
    fitted, again = (pd.read_csv(f"{folder}/clusters.csv") for folder in ("out", "again"))
    assert fitted["cluster"].equals(again["cluster"])
    assert "no positions" in nearkin("predict out/model.nearkin rna.csv -o none", status=2).err


def test_samples_without_a_position_are_named(nearkin, slides):
    slides.drop("spot7").to_csv("places.csv")
    assert "spot7" in nearkin("spatial rna.csv --coordinates places.csv -o out", status=2).err
    assert "--coordinates" in nearkin("spatial rna.csv -o out", status=2).err
    assert not Path("out").exists()
