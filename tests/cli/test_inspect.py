from pathlib import Path

import pandas as pd


def test_inspect_shows_how_tables_are_read_and_writes_nothing(nearkin, tables, snapshot):
    protein = pd.read_csv("protein.csv", index_col=0, dtype={"sample": str})
    protein.T.to_csv("protein.csv")
    before = snapshot(".")
    line = "inspect rna.csv protein.csv --metadata sheet.csv --for rna.csv:columns=gene[01]"
    found = nearkin(f"{line} --json").json()
    sheet, rna, turned = found["tables"]
    assert (sheet["role"], rna["id_column"], rna["features"]) == ("sheet", "sample", 2)
    assert (turned["samples_are"], turned["samples"], turned["gaps"]) == (
        "columns",
        len(protein),
        0,
    )
    assert found["shared_ids"]["protein.csv"]["sheet.csv"] == len(protein)
    assert found["n_samples"] == 90
    assert "samples are: columns" in nearkin(line).out
    assert snapshot(".") == before


def test_inspect_gives_the_type_of_each_column_with_its_reason(nearkin, tables):
    rows = "".join(f"s{n},{n % 5 + 1 if n else 99},2024-01-{n + 1:02},{n / 3}\n" for n in range(20))
    Path("t.csv").write_text("id,rating,seen,x\n" + rows)
    (table,) = nearkin("inspect t.csv --json").json()["tables"]
    types = {name: kind for name, kind, _ in table["types"]}
    assert types == {"id": "id", "rating": "number", "seen": "date"}
    assert "read 99 as a code for a gap" in nearkin("inspect t.csv").out


def test_inspect_finds_the_graph(nearkin, network):
    out = nearkin("inspect nodes.csv edges.csv").out
    assert "role: graph\n     samples: 90\n" in out and "10 nodes are named only by edges" in out


def test_inspect_shows_what_it_can_beside_the_errors(nearkin, tables):
    Path("bad.csv").write_text("id,x\nother,1.5\n")
    done = nearkin("inspect bad.csv rna.csv", 2)
    assert "share no id" in done.err and "view: rna" in done.out
