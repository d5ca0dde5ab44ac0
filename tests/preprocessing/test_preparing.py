import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from nearkin.data.matrices import matrix_view
from nearkin.numerics import rows
from nearkin.numerics.statistics import column_moments
from nearkin.preprocessing.projection import Projection
from nearkin.preprocessing.scaling import PREPARATIONS, Scaling, choose_preparation
from nearkin.preprocessing.weighting import edge_agreement

TABLES = {
    "words": lambda rng: rng.poisson(0.05, (80, 200)),
    "counts": lambda rng: rng.poisson(rng.uniform(1, 9, (80, 1)), (80, 30)),
    "amounts": lambda rng: rng.lognormal(size=(80, 30)),
    "measurements": lambda rng: rng.normal(size=(80, 30)),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit_projection(values):
    view = matrix_view("view", values, "X")
    return Projection.fit(view, 16, None, np.random.default_rng(0)), view


@pytest.mark.parametrize("kind", TABLES)
def test_the_kind_of_a_table_is_recognised_however_it_is_stored(rng, kind):
    table = TABLES[kind](rng).astype(float)
    with_gaps = np.where(rng.random(table.shape) < 0.1, np.nan, table)
    assert {choose_preparation(x) for x in (table, sparse.csr_array(table), with_gaps)} == {kind}


@pytest.mark.parametrize("preparation", PREPARATIONS)
def test_dense_and_sparse_are_scaled_alike(rng, preparation):
    table = TABLES["counts"](rng).astype(float)
    first, second = (Scaling.fit(x, preparation)(x) for x in (table, sparse.csr_array(table)))
    assert_allclose(rows.dense(first), rows.dense(second), atol=1e-6)
    assert sparse.issparse(second) == (preparation in ("words", "counts"))


def test_counts_lose_their_depth(rng):
    table = TABLES["counts"](rng).astype(float)
    scaling = Scaling.fit(table, "counts")
    assert_allclose(scaling(table * rng.integers(1, 9, (80, 1))), scaling(table))


def test_measurements_lose_their_units_and_a_typing_error_is_clipped(rng):
    table = TABLES["measurements"](rng)
    table[0, 0] = 1e9
    first, second = (Scaling.fit(x, "measurements")(x) for x in (table, table * np.arange(1, 31)))
    assert_allclose(first, second)
    assert first[1:, 0].std() > 0.5 * first[:, 1].std()


def test_moments_skip_gaps_and_rounding_error():
    means, variances = column_moments(np.array([[1, 0.1], [np.nan, 0.1], [5, 0.1]]))
    assert_allclose(means, [3, 0.1])
    assert_array_equal(variances, [4, 0])


@pytest.mark.parametrize("kind", ["words", "amounts", "measurements"])
def test_independent_columns_show_no_structure(rng, kind):
    assert fit_projection(TABLES[kind](rng))[0].structure < 0.005


def test_groups_show_structure(rng):
    table = rng.normal(size=(80, 30)) + rng.normal(size=(2, 30)).repeat(40, axis=0)
    assert fit_projection(table)[0].structure > 0.1


@pytest.mark.parametrize("kind", TABLES)
def test_projected_rows_have_length_one_whatever_the_blocks(rng, kind, monkeypatch):
    table = TABLES[kind](rng).astype(float)
    table[::4] = np.nan
    projection, view = fit_projection(table)
    points = projection(view)
    assert_allclose(rows.row_lengths(points), view.present, atol=1e-5)
    monkeypatch.setattr(rows, "BLOCK_CELLS", 500)
    assert_allclose(projection(view), points, atol=1e-5)


def test_agreement_along_edges(rng):
    cliques = sparse.csr_array(np.kron(np.eye(30), 1 - np.eye(5)))
    points = rng.normal(size=(150, 20))
    assert edge_agreement(points, cliques, rng) == 0
    assert edge_agreement(points[::5].repeat(5, axis=0), cliques, rng) > 0.9
