"""Each published file, against what its makers say that it holds."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin.data.errors import InputError

pytestmark = pytest.mark.sweep


def summary(study):
    """The number of samples, the width and the samples of each view, and the number of classes."""
    views = [(view.values.shape[1], view.present.sum()) for view in study.dataset.views]
    return len(study.dataset), views, None if study.labels is None else study.labels.nunique()


BREAST = [(200, 220), (184, 220), (142, 150)]
SOURCES = (3560, 3631, 3068)


@pytest.mark.parametrize(
    ("names", "label", "expected"),
    [
        (
            [f"tcga_breast/{n}.csv" for n in ("mrna", "mirna", "protein", "subtype")],
            "subtype",
            (220, BREAST, 3),
        ),
        (["tcga_breast.h5mu"], "subtype", (220, BREAST, 3)),
        (["cll/cll_drugs.csv", "cll/cll_mutations.csv"], "IGHV", (200, [(310, 184), (68, 200)], 2)),
        (
            ["scmt/met_promoters.csv", "scmt/rna_expression.csv", "scmt/culture.csv"],
            "culture",
            (87, [(5000, 83), (5000, 81)], 2),
        ),
        (
            ["nutrimouse/gene.csv", "nutrimouse/lipid.csv", "nutrimouse/diet.csv"],
            "diet",
            (40, [(120, 40), (21, 40)], 5),
        ),
        (["wu2020_200_v0_6.h5ad"], "source", (200, [(3000, 200)], 3)),
        (["mat/scene15.mat"], None, (4485, [(20, 4485), (59, 4485), (40, 4485)], 15)),
        (["mat/landuse21.mat"], None, (2100, [(20, 2100), (59, 2100), (40, 2100)], 21)),
        (["mat/bdgp.mat"], None, (2500, [(1750, 2500), (79, 2500)], 5)),
        (["mat/bbcsport.mat"], None, (544, [(3183, 544), (3203, 544)], 5)),
        (["mat/uci_digits.mat"], None, (2000, [(240, 2000), (76, 2000), (6, 2000)], 10)),
        (["mat/3sources_masked.mat"], None, (416, [(3560, 352), (3631, 302), (3068, 294)], 6)),
        (["mat/3sources_twice.mat"], None, (169, [(width, 169) for width in SOURCES], 6)),
        (["mat/bdgp_visual_v73.mat"], None, (2500, [(1000, 2500), (500, 2500), (250, 2500)], 5)),
        (["../../data/views/tcga_breast.npz"], None, (220, BREAST, 3)),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_views(names, label, expected, shared, views):
    paths = [shared / "files/views" / name for name in names]
    assert summary(views(*paths, label_column=label)) == expected


@pytest.mark.parametrize(
    ("names", "expected", "total_weight"),
    [
        (["linqs/cora.cites", "linqs/cora.content.gz"], (2708, [(1433, 2708)], 7), 5429),
        (["linqs/citeseer.cites", "linqs/citeseer.content.gz"], (3327, [(3703, 3312)], 6), 4732),
        (["gephi/asoiaf-all-edges.csv"], (796, [], None), 32629),
        (["gephi/marvel-unimodal-edges.csv"], (327, [], None), 216765),
        (
            ["gephi/political-books-edges.csv", "gephi/political-books-nodes.csv"],
            (105, [(3, 105)], None),
            441,
        ),
        (["political-books-network.graphml"], (105, [], None), 882),
        (["CA-GrQc.txt"], (5242, [], None), 28980),
        (["football.gml"], (115, [], 12), 1226),
        (["polblogs.gml"], (1490, [(7, 1490)], 2), 19090),
        (["chesapeake.mtx"], (39, [], None), 340),
        (["cora.mat"], (2708, [(1433, 2708)], 7), 10556),
        (["citeseer.mat"], (3327, [(3703, 3327)], 6), 9228),
        (["cora_gnn_benchmark.npz"], (2708, [(1433, 2708)], 7), 5429),
        (["bat_npy/bat_adj.npy", "bat_npy/bat_feat.npy"], (131, [(81, 131)], None), 2077),
        (["../../data/graphs/cora.npz"], (2708, [(1433, 2708)], 7), 5278),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_graphs(names, expected, total_weight, shared, graph):
    study = graph(*(shared / "files/graphs" / name for name in names))
    assert (summary(study), study.dataset.adjacency.sum()) == (expected, total_weight)


def test_a_sheet_with_short_rows_labels_one_turned_table(shared, views):
    folder = shared / "files/views/cll"
    study = views(
        folder / "cll_mutations.csv", metadata=folder / "metadata.txt", label_column="IGHV"
    )
    assert summary(study) == (200, [(68, 200)], 2)
    assert study.metadata.loc["H006", "Gender"] == "m"
    assert np.isnan(study.metadata.loc["H006", "age"])


def test_lists_and_a_long_table_give_the_same_features(shared, graph):
    folder = shared / "files/graphs/twitch"
    lists, table = (
        graph(folder / "ENGB_edges.csv", folder / name).dataset
        for name in ("ENGB.json", "features_long.csv")
    )
    table = table.take(table.ids.get_indexer(lists.ids))
    assert len(lists) == 7126
    assert_array_equal(lists.views[0].columns, table.views[0].columns)
    assert not (lists.views[0].values != table.views[0].values).nnz


def test_a_damaged_file(shared, views):
    with pytest.raises(InputError, match=r"damaged\.mat cannot be read"):
        views(shared / "files/views/mat/damaged.mat")
