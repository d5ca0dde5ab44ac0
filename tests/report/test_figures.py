import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

from nearkin import report
from nearkin.analysis import compare_survival
from nearkin.data.errors import InputError
from nearkin.report import tsne
from nearkin.report.figures import maps
from nearkin.report.figures.links import MOST_NODES
from nearkin.report.figures.overview import tree_figure
from nearkin.report.style import color, key_of, literals, other_color


def blobs(labels):
    return 8 * np.eye(5)[labels] + np.random.default_rng(0).normal(size=(len(labels), 5))


def network_parts(figure):
    modes = "lines", "markers", "lines+markers+text"
    return [[trace for trace in figure.data if trace.mode == mode] for mode in modes]


def shown(figure):
    return [trace for trace in figure.data if trace.visible]


@pytest.mark.parametrize("spread", [1, 0])
def test_the_map_keeps_clusters_apart_and_shrinks_none_to_a_speck(spread):
    labels = np.repeat([0, 1, 2], [900, 500, 40])
    flat = tsne.flatten(8 * np.eye(5)[labels] + spread * blobs(0 * labels), 0)
    assert KNeighborsClassifier().fit(flat, labels).score(flat, labels) == 1
    assert np.ptp(flat[labels == 2], axis=0).max() > 0.03 * np.ptp(flat, axis=0).max()


def test_the_grid_gives_the_exact_repulsion():
    places = (np.random.default_rng(0).normal(0, 4, (500, 2)) @ [1, 1j]).astype(np.complex64)
    apart = places[:, None] - places
    w = 1 / (1 + np.abs(apart) ** 2)
    exact = (w**2 * apart).sum(axis=1) / (w.sum() - len(w))
    assert np.linalg.norm(tsne._repulsion(places) - exact) < 0.1 * np.linalg.norm(exact)


def test_the_map_keeps_neighbours_together():
    digits = load_digits().data[:400]
    assert trustworthiness(digits, tsne.flatten(digits, 0)) > 0.985


def test_the_map_names_each_point_and_switches_colours():
    embedding = np.array([[0, 1], [2, 3], [4, 5]])
    figure = report.plot_map(
        embedding, [0, 1, 0], ids=["a", "<b>", "c"], confidence=[1, 0.5, 1], known=["x", "x", None]
    )
    second = shown(figure)[1]
    assert (*second.x, *second.y, *second.text) == (2, 3, "&lt;b&gt;")
    assert second.name == "1"
    buttons = figure.layout.updatemenus[0].buttons
    assert [button.label for button in buttons] == ["Cluster", "Confidence", "Label"]
    by_label = [
        t.name for t, on in zip(figure.data, buttons[2].args[0]["visible"], strict=True) if on
    ]
    assert by_label == ["x", "(unknown)"]


def test_a_map_of_a_million_is_a_sample_that_keeps_a_rare_cluster():
    labels = np.zeros(1_000_000, dtype=int)
    labels[[5, 500_000]] = 1
    common, rare = shown(report.plot_map(np.zeros((len(labels), 2)), labels))
    assert (len(common.x), len(rare.x)) == (maps.MAX_POINTS - 2, 2)


@pytest.mark.parametrize("embedding", [np.ones((9, 4)), np.eye(1, 4), np.eye(4), np.eye(6, 1)])
def test_tiny_and_flat_embeddings_have_a_map(embedding):
    (trace,) = shown(report.plot_map(embedding, [0] * len(embedding)))
    assert np.isfinite([trace.x, trace.y]).sum() == 2 * len(embedding)


def test_sizes_and_stability_are_bars_by_cluster():
    assert list(report.plot_sizes([0, 1, 0]).data[0].y) == [2, 1]
    assert list(report.plot_stability([0.9, 0.2]).data[0].y) == [0.9, 0.2]


def test_markers_are_named_and_need_a_view_if_there_are_several():
    labels = np.arange(40) % 2
    views = {
        "rna": pd.DataFrame({"low": 1.0 - labels, "high": 1.0 * labels}),
        "other": blobs(labels),
    }
    figure = report.plot_markers(views, labels, view="rna")
    assert figure.layout.xaxis.ticktext == ("low", "high")
    np.testing.assert_array_equal(figure.data[0].z, [[2, -2], [-2, 2]])
    with pytest.raises(InputError, match="'rna', 'other'"):
        report.plot_markers(views, labels)


def test_missing_counts_each_combination_of_views():
    present = [[1, 1], [0, 1], [0, 1]]
    cells, bars = report.plot_missing([np.ones((3, 1))] * 2, present=present).data
    assert list(bars.x) == [2, 1]
    assert cells.z.tolist() == [[0, 1], [1, 1]]


def test_links_are_shares_of_weight_whatever_their_direction():
    adjacency = csr_array(([1.0, 2.0], ([0, 1], [1, 2])), shape=(4, 4))
    for links in (adjacency, adjacency.T):
        shares = report.plot_links(links, [0, 0, 1, 2]).data[0].z
        np.testing.assert_array_equal(shares, [[0.5, 0.5, 0], [1, 0, 0], [0, 0, 0]])


def test_the_chosen_number_of_clusters_stands_out():
    (line,) = report.plot_n_clusters({4: 0.1, 2: 0.3, 3: 0.5}, 3).data
    assert (line.x, line.y) == ((2, 3, 4), (0.3, 0.5, 0.1))
    assert np.argmax(line.marker.size) == 1


def test_imputation_and_losses_show_their_numbers():
    rows, cells = report.plot_imputation({"a": {"rows": 0.7, "cells": None}}).data
    assert (rows.y, cells.y) == ((0.7,), (None,))
    short, long = report.plot_losses({"a": [3, 2], "b": [1] * 50_000}).data
    assert list(short.y) == [3, 2]
    assert len(long.y) <= 1000 < long.x[-1]


def test_a_category_is_counted_with_rare_levels_merged():
    column = ["a"] * 10 + [f"rare{n}" for n in range(29)] + [None]
    bars = {bar.name: list(bar.y) for bar in report.plot_metadata([0] * 39 + [1], column).data}
    assert (bars["a"], bars["(other)"], bars["(unknown)"]) == ([10, 0], [10, 0], [0, 1])


def test_a_measurement_is_boxes_of_quantiles():
    figure = report.plot_metadata(np.arange(202) // 101, np.arange(202))
    assert all(isinstance(box, go.Box) for box in figure.data)
    assert [(*box.lowerfence, *box.median) for box in figure.data] == [(5, 50), (106, 151)]


def test_no_two_clusters_or_labels_share_a_colour():
    assert len({pick(number) for pick in (color, other_color) for number in range(300)}) == 600


def test_a_loss_that_is_not_in_use_is_not_drawn():
    early, late = report.plot_losses({"early": [2, 1, 0], "late": [np.nan, 0, -0.5]}).data
    np.testing.assert_array_equal([early.y, late.y], [[2, 1, np.nan], [np.nan, np.nan, -0.5]])


def test_a_marker_on_two_values_shows_its_count_and_no_colour():
    labels = np.arange(60) % 2
    values = np.where(labels, np.nan, np.random.default_rng(0).normal(size=60))
    values[[1, 3]] = 4, 5
    (cells,) = report.plot_markers(pd.DataFrame({"rare": values, "flat": 1}), labels).data
    assert (cells.z[1, 0], cells.text[1, 0]) == (0, "n=2")


def test_each_block_of_the_tree_lies_under_its_parent():
    fine = np.array([0, 0, 0, 1, 1, 2, 3])
    levels = {2: np.array([0, 1, 0, 1]), 3: np.array([0, 1, 2, 1]), 4: np.arange(4)}
    keys = {count: key_of(["T", "", "", ""][:count]) for count in levels}
    top, middle, bottom = go.Figure(tree_figure(levels, np.bincount(fine), keys, 3)).data
    assert (list(top.text), list(top.x)) == (["0 T", "1"], [4, 3])
    assert (list(bottom.customdata), list(bottom.x)) == ([0, 2, 1, 3], [3, 1, 2, 1])
    assert middle.marker.color == (color(0), color(2), color(1))
    assert top.marker.color[0] not in middle.marker.color


def test_the_numbers_at_risk_are_those_still_followed():
    time = np.array([1, 10, 10, 25, 50, 3, 12])
    survival = compare_survival([0] * 5 + [1] * 2, time, [1, 1, 0, 1, 0, 1, 1])
    _, first, _, second = report.plot_survival(survival).data
    assert list(first.x) == [0, 10, 20, 30, 40, 50]
    assert list(map(int, first.text)) == [5, 4, 2, 1, 1, 1]
    assert list(map(int, second.text)) == [2, 1, 0, 0, 0, 0]


def test_a_large_network_is_a_connected_sample_that_names_its_hubs():
    labels, nodes = np.arange(3000) // 1500, np.arange(3000)
    parents = 1500 * labels + (nodes % 1500) // 30
    trees = csr_array((np.ones(3000), (nodes, parents)), shape=(3000, 3000))
    figure = report.plot_network(trees, labels, ids=[f"n{node}" for node in nodes])
    lines, dots, names = network_parts(figure)
    assert sum(len(trace.x) for trace in dots) == MOST_NODES
    assert sum(np.isnan(trace.x).sum() for trace in lines) == MOST_NODES - 2
    assert sorted(name.text[1] for name in names) == ["n1", "n1501"]


def test_tissue_is_drawn_to_scale_in_its_widest_plane():
    places = 1e9 + np.array([[0, 0, 0], [0.1, 5, 7]])
    figure = report.plot_tissue(places, [0, 1])
    assert (*figure.data[1].x, *figure.data[1].y) == (5, 7)
    assert figure.layout.yaxis.scaleanchor == "x"


def test_each_name_is_tied_to_its_node_and_clear_of_all_else():
    labels = np.arange(48) % 12
    figure = report.plot_network(
        np.ones((48, 48)), labels, ids=[f"a long name {n}" for n in range(48)]
    )
    _, dots, names = network_parts(figure)
    for name, own in zip(sorted(names, key=lambda name: int(name.legendgroup)), dots, strict=True):
        at = list(own.text).index(name.text[1])
        assert (name.x[0], name.y[0]) == (own.x[at], own.y[at])
        assert name.legendgroup == own.legendgroup
    heights = np.sort([name.y[1] for name in names])
    assert np.abs(heights).min() > max(np.abs(trace.y).max() for trace in dots)
    assert (np.diff(heights) / np.ptp(heights) * figure.layout.height).min() > 18


@pytest.mark.parametrize("n_fitted", [300, 0])
def test_further_points_lie_on_their_own_clusters(n_fitted):
    labels, groups = np.arange(n_fitted) % 3, np.arange(30) % 3
    key = key_of(["T", "", "2"])
    figure = maps.overlay_figure(blobs(labels), labels, key, blobs(groups), groups, np.arange(30))
    traces = go.Figure(figure).data
    assert [trace.name for trace in traces if trace.showlegend] == ["0 T", "1", "2"]
    for fitted, further in zip(traces[:-3], traces[3:], strict=True):
        assert (
            np.hypot(fitted.x - further.x[:, None], fitted.y - further.y[:, None]).min(1).max() < 2
        )


@pytest.mark.parametrize("n_clusters", [3, 250])
def test_a_rare_cluster_has_thirty_dots_among_few_or_many(n_clusters):
    labels = np.append(np.zeros(200_000, int), np.arange(40 * n_clusters) % n_clusters)
    assert np.bincount(labels[maps.mapped_rows([labels])]).min() >= 30
    coarse = 0 * labels
    assert np.bincount(labels[maps.mapped_rows([labels, coarse])]).min() >= min(
        30, 5000 // n_clusters
    )


def test_a_ring_has_its_number_on_itself_and_not_on_the_cluster_inside():
    turns = np.exp(2j * np.pi * np.arange(200) / 200)
    places = np.append(10 * turns, turns)
    figure = report.plot_map(np.c_[places.real, places.imag], np.arange(400) // 200)
    assert [round(np.hypot(own.x, own.y)) for own in figure.layout.annotations] == [10, 1]


def test_long_names_stay_distinct_and_short():
    names = [f"Visium_FFPE_Human_Breast_{part}_filtered_feature_matrix" for part in ("A1", "A2")]
    first, second, other = literals([*names, "x" * 60])
    assert "A1" in first and "A2" in second and max(map(len, (first, second, other))) <= 28
    grid = [f"{'a' * 30}{donor}{'b' * 30}{run}{'c' * 30}" for donor in "12" for run in "12"]
    assert len(set(literals(grid))) == 4


def test_names_reach_the_figures_and_a_heat_map_labels_every_cluster():
    labels, names = np.arange(300) % 30, ["T", *[""] * 29]
    survival = compare_survival(labels, np.arange(300), np.ones(300))
    heat = report.plot_markers(np.eye(30)[labels], labels, names=names).layout.yaxis
    links = report.plot_links(np.eye(300, k=1), labels, names=names).layout.xaxis
    at_risk = report.plot_survival(survival, names=names).layout.yaxis2
    for axis in (heat, links, at_risk):
        assert (axis.labelalias["0"], axis.labelalias["29"], axis.dtick) == ("0 T", "29", 1)
    with pytest.raises(InputError, match="each of the 30"):
        report.plot_sizes(labels, names=["T"])
