import os
from collections import defaultdict
from math import ceil
from pathlib import Path
from zlib import crc32

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, which is not part of the project."""
    folder = os.environ.get("NEARKIN_DATA")
    if not folder or not Path(folder, "files").is_dir():
        pytest.skip("no real data: set NEARKIN_DATA to the folder that holds data/ and files/")
    return Path(folder).resolve()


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
