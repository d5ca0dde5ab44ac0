import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, which is not part of the project."""
    folder = Path(os.environ.get("NEARKIN_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "files").is_dir():
        pytest.skip("no real data: set NEARKIN_DATA to the folder that holds data/ and files/")
    return folder


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that no core waits for it at the end."""
    items.sort(key=lambda item: not item.name.startswith("test_the_site_builds"))
