import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from nearkin.cli import main
from nearkin.evaluation import make_planted_graph, make_planted_views
from nearkin.report import tsne


@pytest.fixture
def nearkin(capsys, monkeypatch):
    """Run a command line in this process, and check its exit status."""
    monkeypatch.setattr(tsne, "_STAGES", ((2, 1, 0.5),))

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split() if isinstance(line, str) else line)
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture
def tables(tmp_path, monkeypatch):
    """rna.csv and protein.csv, with gaps and in different orders, and sheet.csv."""
    monkeypatch.chdir(tmp_path)
    views, labels = make_planted_views(
        90, 3, n_features=8, paired=0.6, separation=3, random_state=0
    )
    ids = pd.Index(["007", "=1+1", "<script>", *(f"s{row}" for row in range(3, 90))], name="sample")
    rna, protein = (pd.DataFrame(view, ids).dropna() for view in views)
    rna.add_prefix("gene").to_csv("rna.csv")
    protein.add_prefix("protein")[::-1].to_csv("protein.csv")
    sheet = pd.DataFrame({"kind": labels, "site": ["north", "south"] * 45}, ids)
    sheet.replace({"kind": dict(enumerate("abc"))})[::-1].to_csv("sheet.csv")


@pytest.fixture
def network(tmp_path, monkeypatch):
    """edges.csv, nodes.csv without ten of the nodes, and sheet.csv, in a new folder."""
    monkeypatch.chdir(tmp_path)
    features, adjacency, labels = make_planted_graph(
        90, 3, n_features=8, inside=0.9, separation=1, random_state=0
    )
    ids = pd.Index([f"n{row}" for row in range(90)], name="id")
    ends = {
        name: ids[rows]
        for name, rows in zip(["source", "target"], adjacency.nonzero(), strict=True)
    }
    pd.DataFrame(ends).to_csv("edges.csv", index=False)
    pd.DataFrame(features, ids).add_prefix("topic")[10:].to_csv("nodes.csv")
    pd.Series(labels, ids, name="kind").to_csv("sheet.csv")


@pytest.fixture
def snapshot():
    return lambda folder: {p: p.is_file() and p.read_bytes() for p in Path(folder).rglob("*")}
