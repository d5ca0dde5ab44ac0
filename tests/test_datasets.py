import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from nearkin import datasets
from nearkin.data.errors import InputError

FEATURES, ADJACENCY = np.arange(8.0).reshape(4, 2), np.eye(4)[::-1]


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    """`fetch`, from a server on the loopback that serves the folder "site"."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        mirror = f"http://127.0.0.1:{server.server_port}"
        yield partial(datasets.fetch, cache=tmp_path / "cache", mirror=mirror)
        server.shutdown()


def published(name, tmp_path):
    address, _ = datasets._SOURCES[name]
    path = tmp_path / "site" / address
    path.parent.mkdir(parents=True)
    return path


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A small graph, published and pinned in place of Cora."""
    path = published("cora", tmp_path)
    scipy.io.savemat(path, {"W": ADJACENCY, "fea": FEATURES, "gnd": [10, 2, 2, 10]})
    address, _ = datasets._SOURCES["cora"]
    pinned = (address, hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setitem(datasets._SOURCES, "cora", pinned)
    return path


def test_a_set_is_downloaded_once(fetch, tiny):
    fetch("cora")
    tiny.unlink()
    cora = fetch("cora")
    assert_array_equal(cora.views, [FEATURES])
    assert_array_equal(cora.adjacency.toarray(), ADJACENCY)
    assert_array_equal(cora.labels, [1, 0, 0, 1])


def test_a_damaged_copy_is_replaced(fetch, tiny):
    fetch("cora").path.write_bytes(b"damaged")
    assert fetch("cora").path.read_bytes() == tiny.read_bytes()


def test_other_bytes_than_the_pinned_ones_are_not_kept(fetch, tiny, tmp_path):
    tiny.write_bytes(b"changed")
    with pytest.raises(OSError, match="SHA256"):
        fetch("cora")
    assert not list((tmp_path / "cache").iterdir())


def test_a_failed_download_and_an_unknown_name_say_what_to_do(fetch):
    with pytest.raises(OSError, match=r"404.*put the file at .*bdgp\.mat"):
        fetch("bdgp")
    with pytest.raises(InputError, match=r"'iris'.*'cora'"):
        fetch("iris")


@pytest.mark.parametrize(
    ("name", "folder", "n_samples"),
    [
        ("bdgp", "views/mat", 2500),
        ("scene15", "views/mat", 4485),
        ("landuse21", "views/mat", 2100),
        ("cora", "graphs", 2708),
        ("citeseer", "graphs", 3327),
    ],
)
def test_the_pins_match_the_real_files(name, folder, n_samples, fetch, shared, tmp_path):
    published(name, tmp_path).write_bytes((shared / "files" / folder / f"{name}.mat").read_bytes())
    data = fetch(name)
    assert {view.shape[0] for view in data.views} == {len(data.labels)} == {n_samples}
    assert (data.adjacency is not None) == (folder == "graphs")
