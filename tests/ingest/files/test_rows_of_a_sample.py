import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin.cli import main
from nearkin.data.errors import InputError

ORDERS = """order_id,customer,kind,amount,label
o1,ann,books,10.5,x
o2,bob,pets,4.5,y
o3,ann,pets,,x
o4,ann,books,20.5,
o5,,pets,7.5,x
o6,bob,pets,5.5,y
"""


def as_frame(data, position=0):
    view = data.views[position]
    values = view.values.toarray() if sparse.issparse(view.values) else view.values
    return pd.DataFrame(values, data.ids, view.columns)


def purchases(n_customers, seed):
    rng = np.random.default_rng(seed)
    groups = np.arange(n_customers) % 3
    rows = np.repeat(np.arange(n_customers), rng.integers(12, 28, n_customers))
    kinds = np.where(rng.random(len(rows)) < 0.8, 3 * groups[rows], 0) + rng.integers(
        0, 3, len(rows)
    )
    frame = pd.DataFrame(
        {
            "customer_id": [f"c{row}" for row in rows],
            "kind": np.array(list("abcdefghi"))[kinds],
            "amount": rng.lognormal(3, 0.5, len(rows)).round(2),
        }
    )
    return frame.sample(frac=1, random_state=0), pd.Series(groups).rename("c{}".format)


def test_a_sample_has_means_shares_and_its_number_of_rows(write):
    data = nearkin.read(write("orders.csv", ORDERS), per="customer", label_column="label")
    frame = as_frame(data)
    assert list(frame.index) == ["ann", "bob"]
    assert list(frame) == ["kind=books", "kind=pets", "amount", "number of rows"]
    assert_allclose(frame, [[2 / 3, 1 / 3, 15.5, 3], [0, 1, 5, 2]], rtol=1e-6)
    assert list(data.labels) == ["x", "y"]
    assert any("1 rows without a 'customer'" in note for note in data.notes)


def test_new_rows_get_the_fitted_columns_whatever_their_levels():
    frame, groups = purchases(90, 0)
    frame.to_csv("old.csv", index=False)
    data = nearkin.read("old.csv", per="customer_id")
    model = nearkin.MultiViewClustering(random_state=0).fit(data)
    assert adjusted_rand_score(groups[data.ids], model.labels_) == 1
    new, new_groups = purchases(12, 1)
    new = new[new["customer_id"].map(new_groups) == 2]
    new.iloc[0, 1] = "unseen"
    new.to_csv("new.csv", index=False)
    with pytest.warns(UserWarning, match="never saw"):
        labels = model.predict(nearkin.read("new.csv", per="customer_id"))
    assert list(labels) == [model.labels_[data.ids.get_loc("c2")]] * 4


def test_the_commands_follow_per():
    frame, groups = purchases(60, 0)
    frame.to_csv("orders.csv", index=False)
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(60, 3)) + 4 * np.eye(3)[groups], groups.index)
    people.add_prefix("score").iloc[5:].to_csv("people.csv", index_label="id")
    frame[frame["customer_id"] != "c9"].to_csv("orders.csv", index=False)
    for line in (
        "views orders.csv people.csv --per customer_id -k 3 -o out",
        "predict out/model.nearkin orders.csv -o new",
        "edit out --merge 0,1 -o edited",
        "inspect orders.csv people.csv --per customer_id",
    ):
        with pytest.raises(SystemExit, match=r"^0$"):
            main(line.split())
    fitted, again = (pd.read_csv(f"{o}/clusters.csv", index_col="id") for o in ("out", "new"))
    assert adjusted_rand_score(groups[again.index], again["cluster"]) == 1
    assert len(fitted) == 60
    filled = pd.read_csv("out/imputed/orders.csv", index_col="id")
    assert filled.loc["c0", "number of rows"] == (frame["customer_id"] == "c0").sum()
    assert filled.loc["c9"].notna().all()
    assert "number of rows" not in pd.read_csv("out/imputed/people.csv")


def test_a_sheet_keeps_the_columns_on_which_the_rows_of_a_sample_agree(write):
    write("rna.csv", "sample,patient,TP53\ns1,7,1.5\ns2,7,2.5\ns3,007,7.5\n")
    write("sheet.csv", "sample,patient,age,visit\ns3,007,60,1\ns1,7,41,1\ns2,7,41,2\n")
    data = nearkin.read("rna.csv", metadata="sheet.csv", per="patient")
    assert as_frame(data).T.to_dict("list") == {"7": [2, 2], "007": [7.5, 1]}
    assert list(data.metadata["age"]) == [41, 60]
    assert "visit" not in data.metadata
    with pytest.raises(InputError, match="'visit' differs among the rows"):
        nearkin.read("rna.csv", metadata="sheet.csv", per="patient", batch="visit")
    with pytest.raises(InputError, match="not in a sample sheet"):
        nearkin.read("rna.csv", metadata="sheet.csv", per="age")


def test_the_texts_of_a_sample_are_joined(write):
    texts = ["the red fox ran far", "the blue fox sat", "", "the red hen ran far", "a blue hen sat"]
    pd.DataFrame({"user": list("aaabb"), "text": texts}).to_csv("posts.csv", index=False)
    data = nearkin.read("posts.csv", per="user", text_columns="text")
    assert list(data.views[0].texts) == [" ".join(texts[:2]), " ".join(texts[3:])]


def test_repeated_measurements_in_a_long_table_are_averaged(write):
    write("long.csv", "patient,gene,value\np,a,1.5\np,a,2.5\np,b,4.5\nq,a,3.5\nq,b,5.5\n")
    with pytest.raises(InputError, match="add --per 'patient'"):
        nearkin.read("long.csv")
    data = nearkin.read("long.csv", per="patient")
    assert as_frame(data).T.to_dict("list") == {"p": [2, 4.5], "q": [3.5, 5.5]}


def test_per_is_named_where_it_may_be_meant(write):
    with pytest.raises(InputError, match="pass --per 'patient_id'"):
        nearkin.read(write("visits.csv", "patient_id,a\np1,1.5\np1,2.5\np2,3.5\n"))
    orders = "order_id,customer,member,amount\n"
    orders += "".join(f"o{n},c{n % 12},{n % 2},{n}.5\n" for n in range(40))
    assert any("--per 'customer'" in n for n in nearkin.read(write("o.csv", orders)).notes)
    assert not any("--per" in n for n in nearkin.read("o.csv", batch="customer").notes)
    with pytest.raises(InputError, match="pass --per 'customer'"):
        nearkin.read(write("lines.csv", orders.replace("o3,", "o1,")))
    with pytest.raises(InputError, match=r"--per: no view .* 'custom'"):
        nearkin.read("o.csv", per="custom")
    stays = "booking,guest,paid\n" + "".join(f"B{n},G-{n % 150},{n}.5\n" for n in range(600))
    assert any("--per 'guest'" in n for n in nearkin.read(write("s.csv", stays)).notes)


@pytest.mark.parametrize("column", ["product", "product_id"])
def test_codes_that_many_samples_share_are_counted(column):
    frame, groups = purchases(150, 0)
    rng = np.random.default_rng(0)
    frame[column] = frame.pop("kind") + rng.integers(0, 14, len(frame)).astype(str)
    frame["plate_id"] = rng.choice(["p", "q"], len(frame))
    frame.to_csv("orders.csv", index=False)
    data = nearkin.read("orders.csv", per="customer_id")
    assert len(data.views[0].columns) == 102
    model = nearkin.MultiViewClustering(3, random_state=0).fit(data)
    assert adjusted_rand_score(groups[data.ids], model.labels_) > 0.9
    with pytest.raises(InputError, match="per='customer_id'"):
        model.predict(frame)


def test_a_long_table_of_visits_is_averaged_by_feature(write):
    rows = "p,1,a,1.5\np,2,a,2.5\np,1,b,4.5\nq,1,a,3.5\nq,1,b,5.5\n"
    data = nearkin.read(write("l.csv", f"patient,visit,protein,value\n{rows}"), per="patient")
    assert as_frame(data).T.to_dict("list") == {"p": [2, 4.5], "q": [3.5, 5.5]}


def test_a_row_of_totals_below_a_long_table_is_no_sample(write):
    rows = "p,a,1.5\np,b,4.5\nq,a,3.5\nq,b,5.5\nTotal,,15\n"
    data = nearkin.read(write("l.csv", f"sample,gene,value\n{rows}"))
    assert as_frame(data).T.to_dict("list") == {"p": [1.5, 4.5], "q": [3.5, 5.5]}
