"""A later model takes over an earlier one's names and colours, and says what changed."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag

import nearkin
from nearkin import GraphClustering, MultiViewClustering
from nearkin.report import plot_changes


def cohort(seed, prefix="", **sizes):
    """The kind of each sample is the first letter of its id."""
    rng = np.random.default_rng(seed)
    ids = [f"{kind}{prefix}{n}" for kind, size in sizes.items() for n in range(size)]
    centers = 9 * np.eye(8)[["abcdefgh".index(own[0]) for own in ids]]
    return pd.DataFrame(centers + rng.normal(size=centers.shape), ids).add_prefix("x")


def fit(X, n_clusters, **arguments):
    return MultiViewClustering(n_clusters, random_state=0).fit(X, **arguments)


def named(X, n_clusters):
    model = fit(X, n_clusters)
    return model.rename(dict(zip(model.labels_, X.index.str[0].str.upper(), strict=True)))


def fates(model):
    table = model.changes_.query("change not in ('moved', 'joined', 'unassigned')")
    return set(zip(table["previous_name"], table["name"], table["change"], strict=True))


def colors(model):
    return dict(zip(model.cluster_names_, model.result_.clusters.colors(), strict=True))


@pytest.fixture(scope="module")
def earlier():
    return named(cohort(0, a=90, b=60, c=30), 3)


@pytest.mark.parametrize("ids", ["shared", "new", "none"])
def test_names_and_colours_outlast_a_change_of_sizes(earlier, ids):
    X = cohort(1, "new" if ids == "new" else "", a=30, b=60, c=90)
    given = X.reset_index(drop=True) if ids == "none" else X
    model = fit(given, 3)
    later = model.follow(earlier, given)
    assert later.cluster_names_ == ["C", "B", "A"] and colors(later) == colors(earlier)
    assert fates(later) == {(name, name, "continued") for name in "ABC"}
    assert later.changes_["shared"].sum() == (120 if ids == "shared" else 0)
    assert np.array_equal(later.labels_, model.labels_) and model.changes_ is None


@pytest.mark.parametrize("numbers", [range(180), [str(row + 1) for row in range(180)]])
def test_row_numbers_are_not_matched(numbers):
    first, second = (cohort(0, a=a, b=60, c=120 - a).set_axis(numbers) for a in (90, 70))
    later = fit(second, 3).follow(fit(first, 3), second)
    assert later.changes_["samples"].tolist() == [70, 60, 50]
    assert not later.changes_["shared"].any()


def test_ids_that_name_other_samples_are_not_matched(earlier):
    X = cohort(1, a=30, b=60, c=90)
    X.index = np.random.default_rng(0).permutation(earlier.sample_ids_)
    with pytest.warns(UserWarning, match="seem to name different samples"):
        assert fit(X, 3).follow(earlier, X).cluster_names_ == ["C", "B", "A"]


def test_samples_that_moved_are_counted_by_their_ids(earlier):
    X = cohort(1, a=90, b=60, c=30)
    X.iloc[:7] = cohort(2, b=7)
    later = fit(X, 3).follow(earlier)
    moved = later.changes_.query("change == 'moved'")
    assert moved[["previous_name", "name", "samples", "shared"]].to_numpy().tolist() == [
        ["A", "B", 7, 7]
    ]


def test_a_split_a_merge_and_a_loss():
    X = cohort(0, a=100, b=50, c=45, d=40, e=35)
    earlier = named(X, 5)
    X = X.drop(X.index[-35:])
    X.iloc[:45] = cohort(1, f=45)
    X.iloc[150:195] = cohort(2, b=45)
    later = fit(X, 4).follow(earlier, X)
    assert fates(later) == {
        *(("A", f"A.{part}", "split") for part in (1, 2)),
        *((name, "B + C", "merged") for name in "BC"),
        ("D", "D", "continued"),
        ("E", "", "went"),
    }
    assert colors(later) == {"B + C": 1, "A.1": 0, "A.2": 5, "D": 3}
    (flows,) = plot_changes(later).data
    assert sorted(flows.link.value) == [35, 40, 45, 45, 50, 55]
    shades = dict(zip(flows.node.label, flows.node.color, strict=True))
    assert shades["0 A"] == shades["1 A.1<br>split, 55"] != shades["1 B"]
    assert shades["1 B"] == shades["0 B + C<br>merged, 95"]


def test_a_cluster_that_sheds_a_small_one_continues(earlier):
    X = cohort(1, a=90, b=60, c=30)
    X.iloc[:18] = cohort(2, d=18)
    later = fit(X, 4).follow(earlier, X)
    assert fates(later) >= {("A", "A", "continued"), ("A", "A.1", "split")}


def test_a_new_kind_appears_and_a_lost_one_went(earlier):
    X = cohort(1, "new", a=50, b=40, d=70)
    later = fit(X, 3).follow(earlier, X)
    assert later.cluster_names_ == ["C3", "A", "B"]
    assert fates(later) >= {("", "C3", "appeared"), ("C", "", "went")}


def test_unnamed_clusters_are_known_along_a_chain_of_saved_models(tmp_path):
    months = [{"a": 90, "b": 60, "c": 30}, {"a": 40, "b": 80}, {"a": 50, "b": 30, "d": 70}]
    model = None
    for seed, sizes in enumerate(months):
        X = cohort(seed, **sizes)
        later = fit(X, len(sizes))
        later = later.follow(model, X) if model else later
        later.save(tmp_path / "model")
        model = nearkin.load(tmp_path / "model")
    assert list(colors(model).items()) == [("C3", 3), ("C0", 0), ("C1", 1)]
    pd.testing.assert_frame_equal(model.changes_, later.changes_)


def test_edits_keep_the_other_colours_and_update_the_changes(earlier):
    X = cohort(1, a=50, b=60, c=70)
    later = fit(X, 3).follow(earlier, X)
    assert ("B", "T", "continued") in fates(later.rename({"B": "T"}))
    merged = later.merge(["A", "B"])
    assert colors(merged) == {"A + B": 0, "C": 2} and ("B", "A + B", "merged") in fates(merged)
    assert colors(later.split("C", n_clusters=2)) == {"A": 0, "B": 1, "C.1": 2, "C.2": 3}
    assert len(set(colors(later.cut(100)).values())) == 100


def test_a_models_own_names_come_first(earlier):
    X = cohort(1, a=90, b=60, c=30)
    later = fit(X, 3).rename({0: "B"}).follow(earlier, X)
    assert later.cluster_names_ == ["B", "B.1", "C"]


def test_an_anonymous_model_keeps_its_colours_and_can_be_followed(earlier, tmp_path):
    X = cohort(1, a=30, b=60, c=90)
    fit(X, 3).follow(earlier, X).save(tmp_path / "model", anonymous=True)
    anonymous = nearkin.load(tmp_path / "model")
    assert anonymous.changes_ is None
    X = cohort(2, a=60, b=90, c=30)
    later = fit(X, 3).follow(anonymous, X)
    assert colors(later) == colors(earlier)
    assert later.changes_["previous_size"].tolist() == [90, 60, 30]


def test_what_cannot_be_matched_is_refused(earlier):
    X = cohort(1, "new", a=30, b=60)
    with pytest.raises(ValueError, match="share no ids"):
        fit(X.add_prefix("y"), 2).follow(earlier, X.add_prefix("y"))
    with pytest.raises(ValueError, match="not the samples that the model was fitted on"):
        fit(X, 2).follow(earlier, X[1:])


def cliques(**sizes):
    ids = cohort(0, **sizes).index
    adjacency = block_diag(*(np.ones((size, size)) for size in sizes.values()))
    adjacency[0, np.cumsum(list(sizes.values())) - 1] = 1
    return pd.DataFrame(adjacency, ids, ids)


def test_a_graph_is_followed_by_its_nodes():
    first, second = cliques(a=20, b=15, c=10), cliques(a=20, c=40, d=30)
    models = [GraphClustering(3, random_state=0).fit(None, adjacency=a) for a in (first, second)]
    later = models[1].follow(models[0], adjacency=second)
    assert fates(later) == {
        ("C0", "C0", "continued"),
        ("C1", "", "went"),
        ("C2", "C2", "continued"),
        ("", "C3", "appeared"),
    }
    bare = GraphClustering(3, random_state=0).fit(None, adjacency=second.to_numpy())
    with pytest.raises(ValueError, match="share no ids"):
        bare.follow(models[0], adjacency=second.to_numpy())


def test_the_other_parts_keep_their_names_when_one_is_split():
    parts = fit(cohort(0, a=90, b=60, c=30), 1).rename({0: "T"}).cut(3)
    names = parts.split("T.1", n_clusters=2).cluster_names_
    assert sorted(names) == ["T.1.1", "T.1.2", "T.2", "T.3"]


def test_a_model_is_followed_without_the_data_that_it_cannot_take(earlier):
    X = cohort(1, "new", a=30, b=60, c=90)
    with_batches = fit(X, 3, batch=np.arange(180) % 2)
    assert with_batches.follow(earlier, X, batch=np.arange(180) % 2).cluster_names_ == list("CBA")
    adjacency = cliques(a=30, b=60, c=90).to_numpy()
    graph = GraphClustering(3, random_state=0).fit(X, adjacency=adjacency)
    assert graph.follow(earlier, X, adjacency=adjacency).cluster_names_ == list("CBA")


def test_follow_says_what_it_lacks(earlier):
    later = fit(cohort(1, "new", a=30, b=60), 2)
    with pytest.raises(ValueError, match="pass it to follow as to fit"):
        later.follow(earlier)
    with pytest.raises(ValueError, match=r"not 'may\.nearkin'\. nearkin\.load opens"):
        later.follow("may.nearkin")
