import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from nearkin.data.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RATINGS = [(user, 1 + (user * step) % 8) for user in range(1, 21) for step in (1, 3, 4)]
RATED = "".join(f"{user},{film}\n" for user, film in dict.fromkeys(RATINGS))
GROUPS = np.arange(36) % 3
POINTS = np.random.default_rng(0).normal(size=(36, 2)) + 8 * GROUPS[:, None]
NAMES = [f"n{n}" for n in range(36)]


@pytest.mark.parametrize(
    ("above", "options", "kind"),
    [
        ("user_id,item_id\n", {}, "item_id"),
        ("% bip unweighted\n", {}, "target"),
        ("who,what\n", {"bipartite": True}, "what"),
    ],
)
def test_two_kinds_of_node_are_kept_apart(above, options, kind, write, graph, edges_of):
    edges = edges_of(graph(write("e.csv", above + RATED), **options))
    assert set(edges) == {(str(user), f"{kind}:{film}") for user, film in RATINGS}


@pytest.mark.parametrize("above", ["", "source,target\n", "buyerId,shopId\n"])
def test_two_numberings_are_not_merged_silently(above, write, graph):
    path = write("e.csv", above + RATED)
    with pytest.warns(UserWarning, match="two kinds.*--bipartite"):
        graph(path)
    assert len(graph(path, bipartite=False).dataset) == 20


def test_features_go_to_the_kind_that_their_id_column_names(write, graph):
    films = write("f.csv", "movieId,year\n1,1990\n2,2001\n")
    dataset = graph(write("e.csv", "userId,movieId\n" + RATED), films).dataset
    assert list(dataset.ids[dataset.views[0].present]) == ["movieId:1", "movieId:2"]


def test_a_matrix_may_have_a_kind_on_each_side(graph, edges_of):
    visits = pd.DataFrame([[1, 0, 2], [0, 3, 0]], ["bee", "fly"], ["rose", "iris", "lily"])
    visits.to_csv("m.csv")
    scipy.io.mmwrite("m.mtx", sparse.coo_array(visits))
    assert edges_of(graph("m.csv", bipartite=True))["bee", "lily"] == 2
    assert edges_of(graph("m.mtx", bipartite=True))["1", "column:1"] == 3


@pytest.mark.parametrize("n_others", [0, 25])
def test_the_ends_are_the_columns_named_as_a_pair(n_others, graph, edges_of):
    ends = [(n, (3 * n + 1) % 10) for n in range(10)]
    frame = pd.DataFrame(
        {
            "#Interaction ID": n,
            "Entrez A": a,
            "Entrez B": b,
            "Symbol A": f"G{a}",
            "Symbol B": f"G{b}",
        }
        | {"Taxon A": 9606, "Taxon B": 9606, "Pubmed ID": 7 + n, "Score": "-"}
        | {f"note {chr(100 + other)}": "-" for other in range(n_others)}
        for n, (a, b) in enumerate(ends)
    )
    frame.to_csv("e.txt", sep="\t", index=False)
    assert edges_of(graph("e.txt")) == {(f"G{a}", f"G{b}"): 1 for a, b in ends}


def test_a_pair_that_describes_the_ends_is_not_the_ends(write, graph, edges_of):
    path = write("e.csv", "person,friend,age1,age2\na,b,30,41\nb,c,41,52\na,c,30,52\n")
    assert set(edges_of(graph(path))) == {("a", "b"), ("b", "c"), ("a", "c")}


def test_record_numbers_that_happen_to_be_nodes_too_are_no_end(write, graph):
    rows = "".join(f"{n},{n % 7},{(3 * n + 1) % 7}\n" for n in range(30))
    with pytest.raises(InputError, match=r"'paper', 'u' do not seem.*--source"):
        graph(write("e.csv", "paper,u,v\n" + rows), weight="none")


def test_unused_columns_and_the_direction_are_named(write, graph):
    path = write("e.csv", "from,to,relation,year\na,b,ally,1990\nb,c,enemy,1991\n")
    notes = " ".join(graph(path, relation="none").notes)
    assert "'relation', 'year' are not used" in notes and "kinds of relation" in notes
    assert "direction" in notes
    assert not graph(write("e.csv", "from,to\na,b\nb,a\n")).notes


def test_swapped_ends_change_nothing(write, graph):
    ends = [("z", "b"), ("10", "9"), ("b", "9"), ("a", "z")]
    first, second = (
        graph(
            write("e.csv", "from,to\n" + "".join(",".join(e[::step]) + "\n" for e in ends))
        ).dataset
        for step in (1, -1)
    )
    assert first.ids.equals(second.ids)
    assert_array_equal(first.adjacency.toarray(), second.adjacency.toarray().T)


def save_pairs(matrix):
    rows, columns = np.triu_indices(len(matrix), 1)
    pairs = {"from": np.take(NAMES, rows), "to": np.take(NAMES, columns)}
    pd.DataFrame(pairs | {"value": matrix[rows, columns]}).to_csv("d.csv", index=False)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("d.csv", lambda matrix: pd.DataFrame(matrix, NAMES, NAMES).to_csv("d.csv")),
        ("d.csv", lambda matrix: pd.DataFrame(np.tril(matrix), NAMES, NAMES).to_csv("d.csv")),
        ("d.csv", save_pairs),
        ("d.npy", lambda matrix: np.save("d.npy", matrix)),
    ],
)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_distances_are_noticed_and_become_weights(metric, name, save, graph):
    distances = squareform(pdist(np.vstack([POINTS[:33], POINTS[:3]]), metric))
    save(distances)
    with pytest.raises(InputError, match=r"looks like distances.*--distances"):
        graph(name)
    weights = graph(name, distances=True).dataset.adjacency.toarray()
    assert weights[GROUPS[:, None] != GROUPS].sum() < 1e-3 * weights.sum()
    assert weights[0, 33] == 1  # They coincide.
    save(1000 * distances)
    assert_allclose(graph(name, distances=True).dataset.adjacency.toarray(), weights, atol=1e-9)
    assert graph(name, distances=False).dataset.adjacency.max() > 1000


def test_similarities_with_a_zero_diagonal_stay_weights_and_get_a_note(graph):
    np.save("s.npy", similarities := squareform(np.exp(-pdist(POINTS) / 4)))
    study = graph("s.npy")
    assert_array_equal(study.dataset.adjacency.toarray(), similarities)
    assert any("--distances" in note for note in study.notes)


def test_flows_between_all_pairs_are_not_refused(graph):
    sizes = np.random.default_rng(0).lognormal(0, 1.5, 36)
    np.save("f.npy", flows := np.outer(sizes, sizes) * (1 - np.eye(36)))
    with pytest.warns(UserWarning, match="read as weights"):
        assert_array_equal(graph("f.npy").dataset.adjacency.toarray(), flows)


def test_weights_named_like_distances_raise_a_doubt(write, graph, edges_of):
    path = write("e.csv", "from,to,distance\na,b,1\nb,c,9\nc,a,4\n")
    with pytest.warns(UserWarning, match="named like distances"):
        graph(path, weight="distance")
    edges = edges_of(graph(path, distances=True))
    assert edges["a", "b"] > edges["b", "c"]
    with pytest.raises(InputError, match="no distances"):
        graph(path, distances=True, weight="none")
