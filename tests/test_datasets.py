import gzip
from io import BytesIO

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

from nearkin.data.errors import InputError
from nearkin.datasets import SOURCES, fetch
from nearkin.evaluation import evaluate

FEATURES, ADJACENCY = np.arange(8.0).reshape(4, 2), np.eye(4)[::-1]


def mat_file(**variables):
    scipy.io.savemat(file := BytesIO(), variables)
    return file.getvalue()


@pytest.fixture
def tiny(publish):
    """A small graph, published and pinned in place of Cora."""
    return publish("cora", mat_file(W=ADJACENCY, fea=FEATURES, gnd=[10, 2, 2, 10]))


def test_a_set_is_downloaded_once(tiny):
    fetch("cora")
    tiny.unlink()
    cora = fetch("cora")
    assert_array_equal(cora.views, [FEATURES])
    assert_array_equal(cora.adjacency.toarray(), ADJACENCY)
    assert_array_equal(cora.labels, [1, 0, 0, 1])


def test_a_damaged_copy_is_replaced(tiny):
    fetch("cora").path.write_bytes(b"damaged")
    assert fetch("cora").path.read_bytes() == tiny.read_bytes()


def test_other_bytes_than_the_pinned_ones_are_not_kept(tiny, tmp_path):
    tiny.write_bytes(b"changed")
    with pytest.raises(OSError, match="checksum"):
        fetch("cora", cache=tmp_path / "own")
    assert not list((tmp_path / "own").iterdir())


def test_a_file_may_be_pinned_by_its_id_in_git(publish, monkeypatch):
    address, _ = SOURCES["amap"]
    monkeypatch.setitem(SOURCES, "amap", (address, "ce013625030ba8dba906f756967f9e9ca394464a"))
    publish("amap", b"hullo\n", pin=False)
    with pytest.raises(OSError, match="checksum"):
        fetch("amap")
    publish("amap", b"hello\n", pin=False)  # As `git hash-object` has it.
    with pytest.raises(InputError, match=r"amap\.npz"):  # Accepted, and only then unreadable.
        fetch("amap")


def test_a_failed_download_and_an_unknown_name_say_what_to_do(publish):
    with pytest.raises(OSError, match=r"404.*put the file at .*bdgp\.mat"):
        fetch("bdgp")
    with pytest.raises(InputError, match=r"'iris'.*'uat'"):
        fetch("iris")


def test_caltech_gives_the_fourth_and_fifth_of_its_views(publish):
    cell = np.empty((1, 6), object)
    cell[0] = [np.random.default_rng(width).random((20, width)) for width in range(3, 9)]
    publish("caltech101_20", mat_file(X=cell, Y=np.arange(20)[:, None] // 10 + 1))
    assert [view.shape for view in fetch("caltech101_20").views] == [(20, 6), (20, 7)]


def test_mnist_gives_400_of_each_digit_and_their_edges(publish):
    pytest.importorskip("skimage")
    rows = [",".join(["255"] * 392 + ["0"] * 392 + [digit]) for digit in "0" * 401 + "1" * 3]
    publish("mnist4000", gzip.compress("\n".join(rows).encode()))
    digits = fetch("mnist4000")
    assert np.bincount(digits.labels).tolist() == [400, 3]
    pixels, outlines = (view[0].reshape(28, 28) for view in digits.views)
    assert pixels.sum() == 392
    assert set(outlines.nonzero()[0]) <= {13, 14} and outlines.any(axis=0)[1:-1].all()


def test_coil20_has_the_features_of_the_benchmarks(publish, shared):
    pytest.importorskip("skimage")
    publish("coil20", (shared / "files/downloads/COIL20.mat").read_bytes(), pin=False)
    pixels, patterns, gradients = fetch("coil20").views
    assert pixels.shape == (1440, 1024)
    with np.load(shared / "data/views/coil20.npz") as expected:
        assert np.isclose(patterns, expected["view_1"]).mean() > 0.99
        assert_allclose(gradients, expected["view_2"], atol=1e-4)


def test_evaluate_takes_a_name_and_shuffles_the_rows(publish):
    classes = np.arange(60) // 20
    publish("bdgp", mat_file(X=np.c_[classes, np.arange(60) / 1e3], Y=classes[:, None]))
    methods = {"by value": lambda views: views[0][:, 0], "by place": lambda X: classes}
    by_value, by_place = evaluate("bdgp", methods=methods, seeds=1)["acc"]
    assert by_value == 1 > 0.6 > by_place


@pytest.mark.parametrize(
    ("name", "file", "n_samples", "widths", "n_classes"),
    [
        ("bdgp", "views/mat/bdgp.mat", 2500, [1750, 79], 5),
        ("scene15", "views/mat/scene15.mat", 4485, [20, 59, 40], 15),
        ("landuse21", "views/mat/landuse21.mat", 2100, [20, 59, 40], 21),
        ("cora", "graphs/cora.mat", 2708, [1433], 7),
        ("citeseer", "graphs/citeseer.mat", 3327, [3703], 6),
        ("bat", "downloads/bat.zip", 131, [81], 4),
        ("eat", "downloads/eat.zip", 399, [203], 4),
        ("uat", "downloads/uat.zip", 1190, [239], 4),
        ("amap", "graphs/cora_gnn_benchmark.npz", 2708, [1433], 7),  # Another of its layout.
    ],
)
def test_the_pins_match_the_real_files(name, file, n_samples, widths, n_classes, publish, shared):
    publish(name, (shared / "files" / file).read_bytes(), pin=name == "amap")
    data = fetch(name)
    assert [view.shape for view in data.views] == [(n_samples, width) for width in widths]
    assert len(data.labels) == n_samples and set(data.labels) == set(range(n_classes))
    assert (data.adjacency is not None) == (len(widths) == 1)
