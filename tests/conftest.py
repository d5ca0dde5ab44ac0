import hashlib
import os
from collections import defaultdict
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from math import ceil
from pathlib import Path
from threading import Thread
from zlib import crc32

import pytest
from hypothesis import settings

from nearkin.datasets import SOURCES

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, which is not part of the project."""
    folder = os.environ.get("NEARKIN_DATA")
    if not folder or not Path(folder, "files").is_dir():
        pytest.skip("no real data: set NEARKIN_DATA to the folder that holds data/ and files/")
    return Path(folder).resolve()


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Public sets come from a server on the loopback. This puts a set's bytes there.

    They are pinned in place of the real file's, unless `pin` is False.
    """

    def put(name, content, pin=True):
        address, _ = SOURCES[name]
        path = tmp_path / "site" / address
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if pin:
            monkeypatch.setitem(SOURCES, name, (address, hashlib.sha256(content).hexdigest()))
        return path

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("NEARKIN_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NEARKIN_CACHE", str(tmp_path / "cache"))
        yield put
        server.shutdown()


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also the slow tests, and whole sweeps")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only with --all")
    config.addinivalue_line("markers", "sweep: without --all, a fixed quarter of its cases run")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("--all"):
        # The longest test starts first, so that no core waits for it at the end.
        items.sort(key=lambda item: not item.name.startswith("test_the_site_builds"))
        return
    sweeps, dropped = defaultdict(list), {i for i in items if i.get_closest_marker("slow")}
    for item in items:
        if item.get_closest_marker("sweep") and "cuda" not in item.name:
            sweeps[item.function].append(item)
    for cases in sweeps.values():
        cases.sort(key=lambda item: crc32(item.nodeid.encode()))
        dropped.update(cases[ceil(len(cases) / 4) :])
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]
