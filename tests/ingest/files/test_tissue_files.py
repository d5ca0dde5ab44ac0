from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin.data.errors import InputError
from nearkin.ingest.read import read_views
from nearkin.ingest.read_options import ReadOptions

SPOTS = list("abcd")
XY = np.array([[0, 10], [1, 11], [2, 12], [3.5, 13]])


def tissue(*paths, coordinates=None, section=None, **options):
    coordinates = coordinates and Path(coordinates)
    options = ReadOptions(coordinates=coordinates, section=section, **options)
    return read_views(list(map(Path, paths)), options, is_tissue=True)


@pytest.fixture
def genes(measured):
    measured(SPOTS, ["g1", "g2"]).to_csv("genes.csv")
    return "genes.csv"


@pytest.mark.parametrize(
    ("names", "others"),
    [
        (["X", "Y"], {"area": 7}),
        (["x_centroid", "y_centroid"], {"area": 7}),
        (["pxl_col_in_fullres", "pxl_row_in_fullres"], {"array_row": 1, "array_col": 2}),
        (["east", "north"], {"remark": "fine"}),
    ],
)
def test_coordinates_are_joined_by_id(names, others, genes):
    frame = pd.DataFrame(XY, SPOTS, names).assign(slide=[1, 1, 2, 2], **others)
    frame.rename({"b": "other"})[::-1].to_csv("xy.csv", index_label="barcode")
    study = tissue(genes, coordinates="xy.csv", section="slide")
    assert_array_equal(study.dataset.coordinates, np.where([[1], [0], [1], [1]], XY, np.nan))
    assert list(study.dataset.section) == ["1", None, "2", "2"]


def test_coordinates_without_a_header(genes, write):
    rows = "".join(f"{spot},1,0,0,{y},{x}\n" for spot, (x, y) in zip(SPOTS, XY, strict=True))
    np.save("xy.npy", XY)
    np.savetxt("xy.txt", XY)
    for path in (write("tissue_positions_list.csv", rows), "xy.npy", "xy.txt"):
        assert_array_equal(tissue(genes, coordinates=path).dataset.coordinates, XY)
    with pytest.raises(InputError, match=r"other.csv does not show which.*x, y"):
        tissue(genes, coordinates=write("other.csv", rows))


@pytest.mark.parametrize("coordinates", [None, "cells.csv"])
def test_a_view_loses_its_coordinates_and_sections(coordinates, measured):
    frame = measured(SPOTS, ["g1", "g2"]).assign(x=XY[:, 0], y=XY[:, 1], slide=list("ppqq"))
    frame.to_csv("cells.csv")
    dataset = tissue("cells.csv", coordinates=coordinates, section="slide").dataset
    assert (dataset.views[0].columns, list(dataset.section)) == (("g1", "g2"), list("ppqq"))
    assert_array_equal(dataset.coordinates, XY)


def test_without_coordinates_there_are_none(genes):
    assert tissue(genes).dataset.coordinates is None


def annotated(name, genes, shift=0):
    values = sparse.csr_matrix([[int(gene[1]) + shift for gene in genes]] * 4, dtype=float)
    obs, var = pd.DataFrame({"layer": list("uuvv")}, SPOTS), pd.DataFrame(index=genes)
    data = pytest.importorskip("anndata").AnnData(values, obs, var, obsm={"spatial": XY + shift})
    data.write_h5ad(name)
    return data


@pytest.mark.filterwarnings("ignore")
def test_anndata_and_mudata_bring_their_coordinates():
    modalities = {"rna": annotated("a.h5ad", ["g1", "g2"]), "adt": annotated("b.h5ad", ["p1"])}
    pytest.importorskip("mudata").MuData(modalities).write("m.h5mu")
    for paths in (["a.h5ad"], ["m.h5mu"], ["a.h5ad", "b.h5ad"]):
        dataset = tissue(*paths, section="layer").dataset
        assert_array_equal(dataset.coordinates, XY)
        assert list(dataset.section) == list("uuvv")


def test_files_of_the_same_genes_are_sections():
    annotated("left.h5ad", ["g1", "g2", "g3"])
    annotated("right.h5ad", ["g3", "g1", "g2", "g4"], shift=10)
    study = tissue("left.h5ad", "right.h5ad", label_column="layer")
    dataset = study.dataset
    assert list(dataset.ids[[0, 4]]) == ["left:a", "right:a"]
    assert list(dataset.section) == ["left"] * 4 + ["right"] * 4
    assert_array_equal(dataset.views[0].values.toarray()[[0, 4]], [[1, 2, 3], [11, 12, 13]])
    assert_array_equal(dataset.coordinates, np.vstack([XY, XY + 10]))
    assert list(study.labels) == list("uuvv") * 2
