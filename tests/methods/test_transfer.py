"""Graph transfer on eight samples in three views, small enough to work out by hand.

Every sample is a point on the unit circle, so the nearest are those at the closest angle.
"""

from dataclasses import replace

import numpy as np
import pytest

from nearkin.methods.active.transfer import Transfer, draw_neighbors, transfer_neighbors

NONE = np.nan
ANGLES = np.array(
    [
        [0, 0, 0],
        [20, 80, 90],
        [50, 70, NONE],
        [NONE, 30, 60],
        [120, NONE, NONE],
        [130, NONE, NONE],
        [145, NONE, NONE],
        [38, NONE, NONE],
    ]
)
A, B, C = range(3)

# (sample, view that it lacks): its neighbours there, for K = 2.
AS_IN_THE_PAPER = {
    (3, A): {0, 1, 2},  # 0 and 2 from B, merged with 1 and 0 from C.
    (2, C): {1, 3},  # 7 and 1 from A, of which 7 lacks C, merged with 1 and 3 from B.
    (7, B): {1, 2},
    (7, C): {1},  # 2 and 1 from A, of which 2 lacks C.
    # 4, 5 and 6 are each other's neighbours and all lack B and C, so they look further in A.
    **{(sample, B): {1, 2} for sample in (4, 5, 6)},
    **{(sample, C): {0, 1} for sample in (4, 5, 6)},
}
# The next nearest that has the view replaces a neighbour that lacks it.
REFILLED = AS_IN_THE_PAPER | {(2, C): {0, 1, 3}, (7, C): {0, 1}}


def on_circle(angles):
    radians = np.radians(angles.T)
    points = np.nan_to_num(np.stack([np.cos(radians), np.sin(radians)], axis=-1))
    return tuple(points.astype(np.float32)), ~np.isnan(angles)


def neighbor_sets(graphs):
    return {
        (sample, view): set(row[row >= 0].tolist())
        for view, graph in enumerate(graphs)
        for sample, row in enumerate(graph)
        if row.max() >= 0
    }


@pytest.mark.parametrize(("refill", "expected"), [(False, AS_IN_THE_PAPER), (True, REFILLED)])
def test_an_absent_row_is_the_mean_of_its_transferred_neighbors(refill, expected):
    points, present = on_circle(ANGLES)
    transfer = replace(Transfer.fit(points, present, 2), refill=refill)  # Older models refill.
    filled, graphs = transfer.fill(points, present)
    assert neighbor_sets(graphs) == expected
    for (sample, view), kin in expected.items():
        mean = points[view][sorted(kin)].mean(axis=0)
        np.testing.assert_allclose(filled[view][sample], mean, atol=1e-6)
    for view in (A, B, C):
        np.testing.assert_array_equal(
            filled[view][present[:, view]], points[view][present[:, view]]
        )


def test_plain_arrays_get_graphs_of_present_and_absent_rows_alike():
    points, present = on_circle(ANGLES)
    views = [
        np.where(has[:, None], view, np.nan) for view, has in zip(points, present.T, strict=True)
    ]
    filled, graphs = transfer_neighbors(views, 2)
    found = neighbor_sets(graphs)
    assert found.items() >= AS_IN_THE_PAPER.items()
    assert found[0, A] == {1, 7} and found[0, B] == {2, 3}
    np.testing.assert_allclose(filled[C][7], points[C][1])
    drawn = draw_neighbors(graphs, np.arange(8), 4, np.random.default_rng(0))
    assert neighbor_sets(drawn) == found
    views[A][0, 0] = np.nan
    with pytest.raises(ValueError, match="empty cells"):
        transfer_neighbors(views)


def test_a_new_sample_borrows_from_the_reference_samples():
    _, graphs = Transfer.fit(*on_circle(ANGLES), 2).fill(*on_circle(np.array([[NONE, NONE, 80]])))
    assert neighbor_sets(graphs) == {(0, A): {0, 1}, (0, B): {1, 3}}


def test_views_that_share_no_sample_are_bridged_by_a_third():
    points, present = on_circle(
        np.array([[0, 10, NONE], [90, 80, NONE], [NONE, 0, 5], [NONE, 90, 95], [85, NONE, NONE]])
    )
    found = neighbor_sets(Transfer.fit(points, present, 1).fill(points, present)[1])
    assert found[4, B] == {1}
    assert found[4, C] == {3}  # At 80 degrees in B, where it was filled in, it is nearest to 3.


@pytest.mark.parametrize("seed", range(3))
def test_a_view_is_unsupported_only_where_a_samples_kin_lack_it_too(seed):
    rng = np.random.default_rng(seed)
    clusters = np.arange(400) % 4
    angles = 90 * clusters[:, None] + rng.normal(0, 8, (400, 2))
    by_chance = rng.random(400) < 0.3
    angles[by_chance | (clusters == 0), B] = NONE
    points, present = on_circle(angles)
    transfer = Transfer.fit(points, present, 5, reach=30)
    supported = transfer.supported(points, present)
    assert supported[present].all() and supported[clusters != 0].all()
    assert not supported[clusters == 0, B].any()
    assert Transfer.fit(points, present, 5).supported(points, present).all()
