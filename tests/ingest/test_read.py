"""`nearkin.read` gives Python what the command reads."""

import pickle
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

import nearkin
from nearkin.cli import main
from nearkin.data.dataset import Dataset
from nearkin.ingest.convert import as_dataset

N_SAMPLES = 90
IDS = pd.Index([f"s{row}" for row in range(N_SAMPLES)], name="id")
CLASSES = np.arange(N_SAMPLES) // 30
rng = np.random.default_rng(0)


def measured(prefix):
    values = rng.normal(size=(3, 6))[CLASSES] * 2 + rng.normal(size=(N_SAMPLES, 6))
    return pd.DataFrame(values.round(3), IDS, [f"{prefix}{n}" for n in range(6)])


RNA = measured("gene").assign(kind=np.array(list("abc"))[CLASSES])
PROTEIN = measured("protein")
POSITIONS = pd.DataFrame({"x": np.arange(N_SAMPLES) // 6, "y": np.arange(N_SAMPLES) % 6}, IDS)
LINKED = np.triu(rng.random((N_SAMPLES,) * 2) < np.where(CLASSES[:, None] == CLASSES, 0.3, 0.02), 1)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RNA.to_csv("rna.csv")
    PROTEIN.iloc[10:].T.to_csv("protein.csv")
    PROTEIN.join(POSITIONS).to_csv("cells.csv")
    POSITIONS.to_csv("positions.csv")
    pd.DataFrame({"subtype": CLASSES, "site": np.arange(N_SAMPLES) % 2}, IDS).to_csv("sheet.csv")
    sources, targets = LINKED.nonzero()
    pd.DataFrame({"source": IDS[sources], "target": IDS[targets]}).to_csv("edges.csv", index=False)
    savemat("all.mat", {"X": PROTEIN.to_numpy(), "A": sparse.csc_array(LINKED + 0.0), "y": CLASSES})


def clusters_of(line):
    with pytest.raises(SystemExit) as stopped:
        main([*line.split(), "--quiet", "-o", "out"])
    assert not stopped.value.code
    return pd.read_csv("out/clusters.csv", index_col="id")["cluster"]


@pytest.mark.parametrize(
    ("line", "estimator", "files", "options"),
    [
        (
            "views rna.csv protein.csv --metadata sheet.csv --batch site --ignore-column gene0 "
            "--for protein.csv:transpose",
            "MultiViewClustering",
            ["rna.csv", "protein.csv"],
            {
                "metadata": "sheet.csv",
                "batch": "site",
                "ignore_columns": "gene0",
                "per_file": ["protein.csv:transpose"],
            },
        ),
        ("graph edges.csv --features rna.csv", "GraphClustering", ["rna.csv", "edges.csv"], {}),
        ("graph edges.csv", "GraphClustering", [], {"graph": Path("edges.csv")}),
        ("graph all.mat", "GraphClustering", ["all.mat"], {}),
        ("spatial cells.csv", "SpatialClustering", ["cells.csv"], {"coordinates": True}),
        (
            "spatial rna.csv --coordinates positions.csv",
            "SpatialClustering",
            ["rna.csv"],
            {"coordinates": "positions.csv"},
        ),
    ],
    ids=["views", "graph", "edges alone", "one file", "own positions", "tissue"],
)
def test_it_gives_the_clusters_of_the_command(line, estimator, files, options):
    expected = clusters_of(f"{line} -k 3 --no-report --no-impute")
    data = nearkin.read(*files, **options)
    model = getattr(nearkin, estimator)(3, random_state=0).fit(data)
    assert list(data.ids) == list(expected.index)
    assert_array_equal(model.labels_, expected)
    assert_array_equal(model.predict(data), expected)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_format_with_a_place_for_positions_needs_no_keyword():
    anndata = pytest.importorskip("anndata")
    anndata.AnnData(PROTEIN, obsm={"spatial": POSITIONS.to_numpy()}).write_h5ad("section.h5ad")
    assert_array_equal(nearkin.read("section.h5ad").coordinates, POSITIONS)
    assert nearkin.read("section.h5ad", coordinates=False).coordinates is None


def test_the_labels_are_beside_the_data_and_reach_no_fit():
    data = nearkin.read("rna.csv", label_column="kind")
    assert data.labels.to_dict() == RNA["kind"].to_dict()
    dataset = as_dataset(data)
    assert type(dataset) is Dataset
    assert vars(dataset).keys() == {field.name for field in fields(Dataset)}
    assert dataset.views[0].columns == tuple(RNA.columns.drop("kind"))
    assert list(nearkin.read("all.mat").labels) == list(map(str, CLASSES))
    assert nearkin.read("protein.csv").labels is None


def test_new_files_are_read_by_the_decisions_of_the_fit(monkeypatch):
    clusters_of("views rna.csv -k 3 --no-report --no-impute --missing-value 0")
    Path("out").rename("fitted")
    RNA.iloc[40:55].assign(gene0=0).to_csv("new.csv")  # It has one of the three kinds.
    expected = clusters_of("predict fitted/model.nearkin new.csv")
    model = nearkin.load("fitted/model.nearkin")
    data = nearkin.read("new.csv")
    monkeypatch.chdir("out")
    assert_array_equal(model.predict(data), expected)
    embedding = pd.read_csv("embedding.csv", index_col="id")
    np.testing.assert_allclose(model.transform(data), embedding, atol=1e-4)


def test_a_file_that_has_since_got_other_samples_is_refused():
    model = nearkin.MultiViewClustering(3, random_state=0).fit(nearkin.read("rna.csv"))
    RNA.iloc[:20].to_csv("new.csv")
    data = nearkin.read("new.csv")
    RNA.iloc[20:40].to_csv("new.csv")
    with pytest.raises(ValueError, match="other samples"):
        model.predict(data)


def test_it_can_be_sent_to_another_process():
    data = pickle.loads(pickle.dumps(nearkin.read("rna.csv", label_column="kind")))
    assert repr(data) == "<90 samples in the views {'rna': 6}>"


@pytest.mark.parametrize(
    ("files", "options", "error", "message"),
    [
        ([], {}, ValueError, "nothing to read"),
        (["absent.csv"], {}, ValueError, "does not exist"),
        (["rna.csv"], {"label_column": "knd"}, ValueError, "--label-column"),
        (["rna.csv"], {"match_ids": "fuzzy"}, ValueError, "'exact' or 'loose'"),
        (["rna.csv"], {"transposed": True}, TypeError, "transposed"),
    ],
)
def test_bad_input_is_refused(files, options, error, message):
    with pytest.raises(error, match=message):
        nearkin.read(*files, **options)


def test_inspect_names_a_lone_file_that_cannot_be_read(capsys):
    Path("empty.csv").touch()
    with pytest.raises(SystemExit, match=r"^2$"):
        main(["inspect", "empty.csv"])
    assert "empty.csv is empty" in capsys.readouterr().err
