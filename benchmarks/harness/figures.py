"""The small figures of the result pages."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from benchmarks.harness.runs import Result, Run, fit_model
from nearkin.evaluation.baseline import mean_fill

_MAP_SAMPLES = 1500


def panels(label: str, titles: Sequence[str], width: float = 3.6) -> tuple[Figure, list[Axes]]:
    """A row of titled axes. The label names the figure's file."""
    figure = Figure(figsize=(width * len(titles), 0.9 * width), layout="constrained")
    figure.set_label(label)
    row = list(figure.subplots(1, len(titles), squeeze=False)[0])
    for axes, title in zip(row, titles, strict=True):
        axes.set_title(title, fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def draw_lines(axes: Axes, lines: Mapping[str, Any] | pd.DataFrame, x: str, **style: Any) -> None:
    """A line per named sequence. A Series is drawn against its index."""
    for name, values in lines.items():
        axes.plot(values, label=name, **style)
    axes.set_xlabel(x)
    legend_below(axes)


def legend_below(axes: Axes) -> None:
    axes.legend(frameon=False, fontsize=8, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.22))


def map_embedding(run: Run) -> Result:
    """A task: t-SNE of some samples' mean-filled features, and of their learned embedding."""
    dataset, truth = run.case.load(run.seed)
    model, result = fit_model(run, dataset, truth)
    spaces = {"features": mean_fill(dataset, run.seed), "embedding": model.embedding_}
    tsne = TSNE(max_iter=500, random_state=run.seed)
    maps = {name: tsne.fit_transform(rows[:_MAP_SAMPLES]).tolist() for name, rows in spaces.items()}
    return result | {"maps": maps, "classes": truth[:_MAP_SAMPLES].tolist()}


def draw_maps(result: pd.Series) -> Figure:
    """The maps of `map_embedding`, coloured by the true classes."""
    name = result["case"].partition(",")[0]
    figure, row = panels(name, [f"{name}: {space}" for space in result["maps"]], width=3.0)
    for axes, points in zip(row, result["maps"].values(), strict=True):
        axes.scatter(*np.transpose(points), c=result["classes"], s=4, cmap="tab10", linewidths=0)
        axes.set_axis_off()
    return figure
