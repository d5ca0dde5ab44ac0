from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nearkin.ingest.read import read_graph, read_views
from nearkin.ingest.read_options import ReadOptions


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    def write(name, content):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Path(name)

    return write


@pytest.fixture
def views():
    return lambda *paths, **options: read_views(list(map(Path, paths)), ReadOptions(**options))


@pytest.fixture
def graph():
    def graph(path, *features, **options):
        return read_graph(Path(path), list(map(Path, features)), ReadOptions(**options))

    return graph


@pytest.fixture
def edges_of():
    """The weight of each edge of a study, by the ids of its ends."""

    def edges_of(study):
        ids, edges = study.dataset.ids, study.dataset.adjacency.todok()
        return {(ids[row], ids[column]): weight for (row, column), weight in edges.items()}

    return edges_of


@pytest.fixture
def measured():
    """A frame of distinct decimals with the given ids and columns."""

    def measured(ids, columns):
        values = np.random.default_rng(0).normal(size=(len(ids), len(columns))).round(3)
        return pd.DataFrame(values, list(ids), list(columns))

    return measured
