"""The folders and tables that instruments write."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin.data.errors import InputError
from nearkin.ingest.read import read_views
from nearkin.ingest.read_options import ReadOptions

BARCODES = [f"{letter * 16}-1" for letter in "ACGT"]
FEATURES = {"g1": "Gene Expression", "g2": "Gene Expression", "CD4": "Antibody Capture"}
FEATURES |= {"CMO301": "Multiplexing Capture", "guide": "CRISPR Guide Capture"}
COUNTS = np.arange(20).reshape(4, 5)


def write_run(folder, form="h5", positions="tissue_positions.csv", shift=0, barcodes=BARCODES):
    (folder := Path(folder)).mkdir(parents=True)
    matrix = sparse.csc_array(COUNTS.T + shift)
    if form == "h5":
        with h5py.File(folder / "filtered_feature_bc_matrix.h5", "w") as file:
            for name in ("data", "indices", "indptr", "shape"):
                file[f"matrix/{name}"] = getattr(matrix, name)
            file["matrix/barcodes"] = np.array(barcodes, "S")
            file["matrix/features/name"] = np.array([*FEATURES], "S")
            file["matrix/features/feature_type"] = np.array([*FEATURES.values()], "S")
    else:
        (inner := folder / "filtered_feature_bc_matrix").mkdir()
        scipy.io.mmwrite(inner / "matrix.mtx", matrix)
        (inner / "barcodes.tsv").write_text("\n".join(barcodes))
        (inner / "features.tsv").write_text("".join(f"E\t{n}\t{t}\n" for n, t in FEATURES.items()))
    if positions:
        (folder / "spatial").mkdir()
        places = pd.DataFrame({"barcode": ["off-1", *barcodes[::-1]], "in_tissue": [0, 1, 1, 1, 1]})
        places = places.assign(array_row=0, array_col=0, pxl_row_in_fullres=[9, 3, 2, 1, 0])
        places["pxl_col_in_fullres"], path = 7 + shift, folder / "spatial" / positions
        if path.suffix == ".parquet":
            places.to_parquet(path)
        else:
            places.to_csv(path, index=False, header="list" not in positions)


def tissue(*paths, coordinates=None, **options):
    coordinates = coordinates and Path(coordinates)
    return read_views(
        list(map(Path, paths)), ReadOptions(coordinates=coordinates, **options), is_tissue=True
    )


@pytest.mark.parametrize(
    ("inside", "form", "positions"),
    [
        ("outs", "h5", "tissue_positions.csv"),
        (".", "mtx", "tissue_positions_list.csv"),
        ("outs/binned_outputs/square_008um", "h5", "tissue_positions.parquet"),
    ],
)
def test_a_space_ranger_folder_is_its_counts_and_positions(inside, form, positions):
    write_run(f"slide/{inside}", form, positions)
    study = tissue("slide")
    genes, proteins = study.dataset.views
    assert (list(study.dataset.ids), genes.columns) == (BARCODES, ("g1", "g2"))
    assert_array_equal(sparse.hstack([genes.values, proteins.values]).toarray(), COUNTS[:, :3])
    assert_array_equal(study.dataset.coordinates, [[7, 0], [7, 1], [7, 2], [7, 3]])
    assert any("left out Multiplexing Capture" in note.replace("'", "") for note in study.notes)


def test_positions_without_counts_are_not_clustered(views):
    write_run("slide", positions="tissue_positions.parquet")
    Path("slide/filtered_feature_bc_matrix.h5").unlink()
    with pytest.raises(InputError, match="positions from Space Ranger, but no"):
        views("slide")


def test_tags_are_a_view_only_when_named(views):
    write_run("run", positions=None)
    (tags,) = views("run", variables=("Multiplexing Capture",)).dataset.views
    assert tags.columns == ("CMO301",)
    var = pd.DataFrame({"feature_types": FEATURES})
    pytest.importorskip("anndata").AnnData(COUNTS, var=var).write_h5ad("run.h5ad")
    assert views("run.h5ad").dataset.views[0].columns == ("g1", "g2", "CD4")


@pytest.mark.parametrize("shift", [0, 10])
def test_two_slides_with_the_same_barcodes_are_two_sections(shift, views):
    write_run("left/outs", "mtx")
    write_run("right/outs", "mtx", shift=shift)
    files = [f"{side}/outs/filtered_feature_bc_matrix/matrix.mtx" for side in ("left", "right")]
    grid = tissue(*files, coordinates="left/outs/spatial/tissue_positions.csv")
    for study in (tissue("left", "right"), grid, views("left/outs", "right/outs")):
        assert list(study.dataset.ids[[0, 4]]) == [f"left:{BARCODES[0]}", f"right:{BARCODES[0]}"]
        assert list(study.metadata["section"]) == ["left"] * 4 + ["right"] * 4
        assert_array_equal(study.dataset.views[0].values.toarray()[4:], COUNTS[:, :2] + shift)
    assert_array_equal(tissue("left", "right").dataset.coordinates[:, 0], [7] * 4 + [7 + shift] * 4)


def test_two_runs_that_share_a_barcode_by_chance_share_no_cell(views):
    write_run("a", positions=None)
    write_run("b", positions=None, barcodes=[BARCODES[0], "x", "y", "z"])
    dataset = views("a", "b").dataset
    assert (len(dataset), dataset.presence().all()) == (8, True)


def test_cosmx_numbers_its_cells_in_each_field():
    cells = pd.DataFrame({"fov": [1, 1, 1, 2, 2, 2], "cell_ID": [0, 1, 2, 0, 1, 2]})
    cells.assign(g1=[9, 1, 2, 9, 3, 4], g2=[9, 0, 5, 9, 0, 1]).to_csv("expr.csv", index=False)
    places = cells.assign(CenterX_global_px=range(6), CenterY_global_px=0, CenterX_local_px=5)
    places[places["cell_ID"] > 0][::-1].to_csv("metadata.csv", index=False)
    for study in (
        tissue("expr.csv", coordinates="metadata.csv"),
        tissue("expr.csv", metadata=Path("metadata.csv")),
    ):
        assert list(study.dataset.ids) == ["1_1", "1_2", "2_1", "2_2"]
        assert study.dataset.views[0].columns == ("g1", "g2")
        assert_array_equal(study.dataset.coordinates[:, 0], [1, 2, 4, 5])


@pytest.mark.filterwarnings("ignore:Observation names")
@pytest.mark.parametrize(("apart", "n_sections"), [(0, 2), (0.3, 2), (100, 0)])
def test_groups_that_lie_over_each_other_are_sections(apart, n_sections):
    grid, slide = np.mgrid[:6, :6].reshape(2, -1).T, np.repeat(["p", "q"], 36)
    table = pd.DataFrame(np.vstack([grid, grid + apart]), columns=["x", "y"])
    obs = pd.DataFrame({"library_id": slide}, [f"s{n % 36}" for n in range(72)])
    data = pytest.importorskip("anndata").AnnData(np.eye(72), obs, obsm={"spatial": table.values})
    data.write_h5ad("slides.h5ad")
    table.assign(slide=slide, gene=np.arange(72) % 5).to_csv("slides.csv", index_label="id")
    for name in ("slides.h5ad", "slides.csv"):
        dataset = tissue(name).dataset
        assert len(set(() if dataset.section is None else dataset.section)) == n_sections
    assert dataset.views[0].columns == ("gene",)


def test_a_formula_without_a_saved_value_is_named(views, measured):
    frame = measured("abcd", ["u", "v"]).astype(object)
    frame.loc["b", "v"] = "=B3*2"
    frame.to_excel("sheet.xlsx")
    study = views("sheet.xlsx")
    assert np.argwhere(np.isnan(study.dataset.views[0].values)).tolist() == [[1, 1]]
    assert any("no saved value" in note and "C3" in note for note in study.notes)
