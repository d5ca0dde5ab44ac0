"""Files that name the same samples differently, or lie differently."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nearkin.data.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

MICE = [f"m{n}" for n in range(8)]
GENES = [f"g{n}" for n in range(12)]
SYMBOLS = ["Rpl3", "Slc2a1", "Krt5", "Col1a1", "Actb", "Cdk4"]


def test_ids_that_r_rewrote_are_joined_under_their_own_spelling(measured, views):
    measured(["a", "b-1", "2c", "d e"], "xy").to_csv("plain.csv")
    measured(["X2c", "b.1", "a", "d.e"], "uv").to_csv("r.csv")
    with pytest.warns(UserWarning, match="3 ids.*'X2c' and '2c'.*--match-ids exact"):
        assert list(views("r.csv", "plain.csv").dataset.ids) == ["2c", "b-1", "a", "d e"]
    assert len(views("r.csv", "plain.csv", match_ids="exact").dataset) == 7


@pytest.mark.filterwarnings("ignore")
def test_two_spellings_in_one_file_stay_two_samples(measured, views):
    measured(["a", "b-1", "b.1"], "xy").to_csv("a.csv")
    measured(["a", "b.1", "c"], "uv").to_csv("b.csv")
    assert list(views("a.csv", "b.csv", match_ids="loose").dataset.ids) == ["a", "b-1", "b.1", "c"]


@pytest.mark.parametrize("n_shared", [0, 2])
@pytest.mark.parametrize(
    ("first", "second", "pattern"),
    [
        ("TCGA-AB-10{:02}-01A-21R", "TCGA-AB-10{:02}-01A-11D", "^.{12}"),
        ("TCGA-AB-10{:02}", "TCGA.AB.10{:02}.01A", "^.{12}"),
        ("rna_s{}", "protein_s{}", r"s\d+"),
        ("cell{}-1", "cell{}", r"cell\d+"),
        ("Mouse {}", "mouse_{:03}", None),
    ],
)
def test_ids_that_differ_by_a_pattern_get_flags_that_join_them(
    first, second, pattern, n_shared, measured, views, recwarn
):
    shared = [first.format(n) for n in range(n_shared)]
    for name, form in ("a", first), ("b", second):
        ids = shared + [form.format(n) for n in range(n_shared, 12)]
        measured(ids, [name + "x", name + "y"]).to_csv(f"{name}.csv", index_label="id")
    with pytest.warns(UserWarning) if n_shared else pytest.raises(InputError) as caught:
        views("a.csv", "b.csv")
    message = str(caught[0].message if n_shared else caught.value)
    assert first.format(n_shared) in message and second.format(n_shared) in message
    assert ("--id-pattern" if pattern else "--match-ids loose") in message
    assert views(
        "a.csv", "b.csv", id_pattern=pattern, match_ids="loose"
    ).dataset.presence().shape == (12, 2)


def test_samples_that_are_only_absent_raise_no_doubt(measured, views):
    ids = [f"site{site}-{n:02}" for site in "AB" for n in range(20)]
    measured(ids[:30], "xy").to_csv("a.csv")
    measured(ids[10:], "uv").to_csv("b.csv")
    assert len(views("a.csv", "b.csv").dataset) == 40


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("^[a-z]", "'a-1', 'a-2' the same id"), ("_", "matches none"), ("(", "no regular expression")],
)
def test_a_bad_id_pattern_is_refused(pattern, message, measured, views):
    measured(["a-1", "a-2", "b-1"], "xy").to_csv("a.csv")
    with pytest.raises(InputError, match=message):
        views("a.csv", id_pattern=pattern)


@pytest.mark.parametrize("patients", [range(8), [0, 0, 1, 1, 2, 3, 4, 5]])
@pytest.mark.parametrize("options", [{}, {"id_column": "SAMPLE_ID"}])
def test_a_sheet_is_joined_by_the_column_that_matches(patients, options, measured, write, views):
    measured(GENES, MICE).to_csv("x.tsv", sep="\t", index_label="Hugo_Symbol")
    above = "#Patient\tSample\tKind\n#STRING\tSTRING\tSTRING\n#1\t1\t1\n"
    rows = [
        f"p{p}\t{mouse}\tk{n % 2}\n"
        for n, (p, mouse) in enumerate(zip(patients, MICE, strict=True))
    ]
    sheet = write("s.txt", above + "PATIENT_ID\tSAMPLE_ID\tKIND\n" + "".join(rows[::-1]))
    study = views("x.tsv", metadata=sheet, label_column="KIND", **options)
    assert study.labels.to_dict() == {mouse: f"k{n % 2}" for n, mouse in enumerate(MICE)}
    assert list(study.metadata["PATIENT_ID"]) == [f"p{p}" for p in patients]


def test_each_file_may_have_its_own_options(measured, write, views):
    first, second = measured(MICE, "xy"), measured(MICE, "uv")
    first.T.to_csv("a.csv", encoding="utf-16")
    second.assign(id=range(8)).to_csv("b.csv", index_label="mouse", sep=";", decimal=",")
    sheet = write("s.csv", "id,m0,m1\nkind,p,q\n")
    own = ("a.csv:transpose", "a:--encoding=utf-16", "./b.csv:id-column=mouse", "s.csv:transpose")
    study = views("a.csv", "b.csv", metadata=sheet, per_file=(*own, "b.csv:ignore-column=v"))
    assert list(study.dataset.ids) == MICE
    assert_array_equal(study.dataset.views[0].values, first)
    assert_array_equal(study.dataset.views[1].values, second[["u"]])
    assert list(study.metadata["kind"][:2]) == ["p", "q"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("b.csv:transpose", "no file is called 'b.csv'"),
        ("a.csv:turn", "FILE:OPTION"),
        ("a.csv:column=x", "FILE:OPTION"),
        ("a.csv:unlisted=none", "'zero' or 'missing'"),
    ],
)
def test_a_bad_option_for_one_file_is_refused(setting, message, measured, views):
    measured(MICE, "xy").to_csv("a.csv")
    with pytest.raises(InputError, match=message):
        views("a.csv", per_file=(setting,))


def test_tables_of_the_same_genes_are_not_joined_by_them(measured, views):
    for name in "RD":
        columns = [f"{mouse}_{name}" for mouse in MICE]
        measured(GENES, columns).to_csv(f"{name}.csv", index_label="gene")
    with pytest.raises(InputError, match="'m0_R' and 'm0_D'"):
        views("R.csv", "D.csv")
    assert list(views("R.csv", "D.csv", id_pattern=r"m\d").dataset.ids) == MICE


@pytest.mark.parametrize("order", [1, -1])
def test_the_same_genes_may_be_rows_in_one_table_and_columns_in_the_next(order, measured, views):
    measured(MICE, GENES).to_csv("a.csv")
    measured(GENES, MICE).to_csv("b.csv", index_label="gene")
    assert list(views(*["a.csv", "b.csv"][::order]).dataset.ids) == MICE


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (SYMBOLS, MICE),
        ([f"ENSG{n:011}" for n in range(5)], MICE),
        (GENES, [f"GSM{n}0000" for n in range(4)]),
    ],
)
def test_names_show_which_way_a_table_lies(rows, columns, measured, views):
    measured(rows, columns).to_csv("a.csv")
    measured(columns, rows).to_csv("b.csv")
    with pytest.warns(UserWarning, match="Its columns were taken for the samples"):
        assert list(views("a.csv").dataset.ids) == columns
    assert list(views("b.csv").dataset.ids) == columns
    assert list(views("a.csv", transpose=False).dataset.ids) == rows


def test_of_two_crossed_tables_the_better_match_gives_the_samples(measured, views):
    measured(MICE, GENES).to_csv("a.csv")
    measured([*GENES[:3], "p1", "p2"], MICE).to_csv("b.csv")
    measured(GENES, MICE).to_csv("c.csv")
    assert list(views("a.csv", "b.csv").dataset.ids) == MICE
    with pytest.warns(UserWarning, match="rows are the columns of c.csv"):
        views("a.csv", "c.csv")


def test_tall_tables_that_match_both_ways_raise_a_doubt(measured, views):
    for name in "ab":
        measured(GENES, MICE).to_csv(f"{name}.csv")
    with pytest.warns(UserWarning, match="both its rows and its columns.*:transpose"):
        views("a.csv", "b.csv")


@pytest.mark.parametrize("blank", ["", "NA"])
def test_a_blank_or_repeated_symbol_is_still_a_feature(blank, measured, views):
    genes = measured(["A1", blank, "B2", "A1", blank, "C3", "A1"], MICE)
    genes.to_csv("wide.csv", index_label="Gene Symbol")
    genes.T.to_csv("plain.csv", index_label="id")
    genes.rename_axis(index="gene", columns="sample").stack().rename("value").to_csv("long.csv")
    for name in ("wide.csv", "plain.csv", "long.csv"):
        (view,) = views(name).dataset.views
        assert len(set(view.columns)) == 7
        assert sorted(map(list, view.values.T)) == sorted(map(list, genes.to_numpy()))


@pytest.fixture
def proteins(measured):
    def proteins(*forms):
        frame = pd.DataFrame({"Gene names": GENES, "Score": range(12), "Reverse": ["", "+"] * 6})
        runs = [measured(range(12), [form.format(mouse) for mouse in MICE]) for form in forms]
        frame = pd.concat([frame, *runs], axis=1).assign(id=range(12))
        frame.set_axis([f"Q{n}" for n in range(12)]).to_csv(
            "p.txt", sep="\t", index_label="Protein IDs"
        )
        return runs[0]

    return proteins


@pytest.mark.parametrize("form", ["LFQ intensity {}", "Abundance: {}", "{}_TPM", "{}.raw.Quantity"])
def test_one_quantity_among_annotations_gives_the_samples(form, proteins, views):
    expected = proteins(form)
    dataset = views("p.txt").dataset
    assert list(dataset.ids) == list(expected.columns)
    assert_array_equal(dataset.views[0].values, expected.T)


@pytest.mark.parametrize("pattern", ["LFQ intensity *", "LFQ*", "^LFQ", r"Q \w+ m\d"])
def test_one_of_several_quantities_must_be_chosen(pattern, proteins, views):
    expected = proteins("LFQ intensity {}", "Intensity {}", "iBAQ {}")
    with pytest.raises(InputError, match=r"--columns 'LFQ intensity \*'"):
        views("p.txt")
    dataset = views("p.txt", columns=pattern, id_pattern=r"m\d").dataset
    assert list(dataset.ids) == MICE
    assert_array_equal(dataset.views[0].values, expected.T)


def test_columns_keeps_the_roles_and_must_match(measured, views):
    measured(MICE, ["x1", "x2", "y1"]).assign(kind=list("ab") * 4).to_csv("a.csv")
    study = views("a.csv", columns="x*", label_column="kind")
    assert (study.dataset.views[0].columns, study.labels.count()) == (("x1", "x2"), 8)
    with pytest.raises(InputError, match="matches none of 'x1'"):
        views("a.csv", columns="z*")


def test_numbers_about_the_genes_are_not_taken_for_samples_silently(measured, views):
    measured(GENES, ["baseMean", "log2FoldChange", *MICE]).to_csv("a.csv", index_label="gene")
    with pytest.warns(UserWarning, match="'baseMean', 'log2FoldChange' are named unlike"):
        views("a.csv")
