"""What all figures share: colours, sizes, axes, and the safe display of a user's text.

The colours read on a light page and on a dark one. A figure is made as Plotly's JSON. Only the
public functions turn it into a `Figure`, whose checks would be most of the cost of a page.
"""

import colorsys
import html
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps
from os.path import commonprefix
from typing import Any, ParamSpec

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nearkin.analysis.notation import sheet_words
from nearkin.analysis.partitions import checked_labels
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.model.anonymity import without_rare_names
from nearkin.numerics.statistics import contingency

Plot = dict[str, Any]
Arguments = ParamSpec("Arguments")

INK = "#1d2733"
MUTED = "#9aa5b1"
ACCENT = "#2f6db5"
ALARM = "#d1603d"
FAINT = "rgba(140,152,166,0.22)"
PALETTE = [
    "#2f6db5",
    "#ee8a2f",
    "#3a9e6e",
    "#d1495b",
    "#8a63bf",
    "#97694a",
    "#e27fbf",
    "#26b3c4",
    "#b5b52e",
    "#5b6675",
    "#9cc3ea",
    "#f7c288",
    "#9bd6a8",
    "#f2a3a3",
    "#c7b3e6",
    "#4040d0",
    "#a52e3f",
    "#237550",
    "#f0d43a",
    "#7a2fa6",
]
# For all that is not a cluster. It starts with the hues that the clusters reach last.
OTHER_PALETTE = [
    "#00857c",
    "#e6c200",
    "#b0158a",
    "#8fd13f",
    "#6a5cff",
    "#ff9e9e",
    "#6fe0ff",
    "#7d7a12",
    "#ff4f1f",
    "#d9a7ff",
    "#2ee6b0",
    "#a3531f",
    "#ff3d9a",
    "#0a93ff",
    "#d6c9a0",
    "#4d8f00",
    "#8a4a6b",
    "#6f9c9a",
    "#c40000",
    "#a9b4ff",
]
# Past its palette, a colour is made from steps round the wheel that never come back to a hue.
_GOLDEN_TURN = 0.381966
_LIGHTNESSES = (0.38, 0.46, 0.54, 0.62, 0.70)

FRAME_HEIGHT = 110  # In pixels, of a figure's title and lower axis together.

# The most letters of a name.
TICK_LETTERS = 24
TITLE_LETTERS = 28  # In a legend.
MOST_LETTERS = 80
_LAST_LETTERS = 8  # Long names tend to differ at their ends, so these stay.
_SHARED_LETTERS = 12

MOST_TICKS = 20
_SMALLEST_P = 1e-99

FONT = "-apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
_AXIS = {"gridcolor": FAINT, "zeroline": False, "automargin": True, "title": {"standoff": 8}}
_CORNER = {"x": 0, "xref": "container", "y": 1, "yanchor": "top", "pad": {"t": 12, "l": 2}}
_TEMPLATE = {
    "layout": {
        "font": {"family": FONT, "size": 12, "color": INK},
        "title": {"font": {"size": 14, "weight": 600}, **_CORNER},
        "margin": {"l": 10, "r": 10, "t": 44, "b": 10},
        "legend": {"itemsizing": "constant", "tracegroupgap": 0},
        "hoverlabel": {"font": {"family": FONT}},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    },
    "data": {"heatmap": [{"xgap": 1, "ygap": 1, "showscale": False}]},
}


def figure(traces: list[Plot], title: str, height: int = 300, **layout: Any) -> Plot:
    return {"data": traces, "layout": titled(title, template=_TEMPLATE, height=height, **layout)}


def public(draw: Callable[Arguments, Plot]) -> Callable[Arguments, Any]:
    """Gives users a `Figure`. The page unwraps the function."""

    @wraps(draw)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        from plotly.graph_objects import Figure  # The command never needs it.

        return Figure(draw(*args, **kwargs))

    return checked


def titled(title: str, **settings: Any) -> Plot:
    """An axis, a legend or a layout."""
    return {"title": {"text": title}, **settings}


def bars(colors: Any, **settings: Any) -> Plot:
    return {"type": "bar", "marker": {"color": colors}, **settings}


def named_axis(names: Iterable[Any], **settings: Any) -> Plot:
    """An axis over positions. Plotly would merge equal names, and read some as numbers or dates."""
    texts = literals(names, TICK_LETTERS)
    return {"tickvals": list(range(len(texts))), "ticktext": texts, "showgrid": False, **settings}


def color(number: int, palette: list[str] = PALETTE, saturation: float = 0.55) -> str:
    """A cluster's own colour, however many there are."""
    if number < len(palette):
        return palette[number]
    lightness = _LIGHTNESSES[number % len(_LIGHTNESSES)]
    channels = colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, lightness, saturation)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def other_color(number: int, saturation: float = 0.95) -> str:
    """A colour for a label, a view or any other category, which no cluster has."""
    return color(number, OTHER_PALETTE, saturation)


@dataclass(frozen=True)
class Key:
    """What stands for each cluster in the figures, by its number."""

    titles: list[str]
    colors: list[str]

    def __len__(self) -> int:
        return len(self.titles)

    def trace(self, cluster: int, **marker: Any) -> Plot:
        """Traces of one group are hidden together, and the page's script renames them."""
        return {
            "name": literal([*self.titles, "unassigned"][cluster], TITLE_LETTERS),
            "legendgroup": str(cluster),
            "marker": {"color": [*self.colors, MUTED][cluster], **marker},
        }

    def axis(self, title: str = "cluster", **settings: Any) -> Plot:
        """Of many clusters it labels only some, unless it is given a `dtick` of 1."""
        aliases = {str(n): literal(own, TICK_LETTERS) for n, own in enumerate(self.titles)}
        step = 1 if len(self) <= MOST_TICKS else None
        return titled(title, showgrid=False, labelalias=aliases, dtick=step) | settings


def key_of(names: Sequence[str], hues: Sequence[int] = (), rare_labels: Sequence[str] = ()) -> Key:
    """A cluster without a name has "" or its number. `hues` are places in the palette.

    No cluster is shown under one of the `rare_labels`.
    """
    names = without_rare_names(map(str, names), rare_labels)
    titles = [str(n) if name in ("", str(n)) else f"{n} {name}" for n, name in enumerate(names)]
    return Key(titles, list(map(color, hues or range(len(names)))))


def model_key(model: Any, rare_labels: Sequence[str] = ()) -> Key:
    return key_of(model.cluster_names_, model.result_.clusters.colors(), rare_labels)


def level_keys(result: Any, rare_labels: Sequence[str] = ()) -> dict[int, Key]:
    """A key for each level of the tree."""
    levels = result.clusters_by_level().items()
    return {count: key_of(own.given_names(), own.colors(), rare_labels) for count, own in levels}


def keyed(labels: ArrayLike, names: Any, n_samples: int | None = None) -> tuple[Array, Key]:
    """The checked labels, and the key of the `names` that a public function was given."""
    clusters = checked_labels(labels, n_samples)
    n_clusters = clusters.max() + 1
    key = names if isinstance(names, Key) else key_of([""] * n_clusters if names is None else names)
    if len(key) < n_clusters:
        raise InputError(f"names must hold one for each of the {n_clusters} clusters.")
    return clusters, key


def as_levels(column: pd.Series, limit: int = len(OTHER_PALETTE)) -> tuple[Array, dict[str, str]]:
    """The number of each sample's level, and the levels' colours. Past `limit` the rarest merge."""
    words = sheet_words(column)
    common = words.value_counts().index[:limit]
    shown = words.where(words.isin(common), "(other)").where(words.notna(), "(unknown)")
    # Numbers go in the order of their values, and words in that of the alphabet.
    names = common[np.lexsort((common, pd.to_numeric(common, errors="coerce")))]
    colors = {name: other_color(number) for number, name in enumerate(names)}
    for name, shade in ("(other)", MUTED), ("(unknown)", FAINT):
        if (shown == name).any():
            colors[name] = shade
    return pd.Index(colors).get_indexer(shown), colors


def cross_table(
    labels: Array, column: pd.Series, limit: int = 60
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The count of each level in each cluster, and the levels' colours."""
    levels, colors = as_levels(column[labels >= 0], limit)
    return pd.DataFrame(
        contingency(levels, labels[labels >= 0]).toarray(), list(colors), dtype=int
    ), colors


def literal(text: object, longest: int = MOST_LETTERS) -> str:
    """A user's text for Plotly, which would otherwise obey tags and %{templates} in it."""
    return html.escape(_cut(str(text), longest), quote=False).replace("%{", "&#37;{")


def literals(texts: Iterable[Any], longest: int = TITLE_LETTERS) -> list[str]:
    """Names that stay distinct. If two would be cut alike, they lose what they share instead."""
    whole = list(map(str, texts))
    alike = Counter(_cut(text, longest) for text in set(whole))
    shared = commonprefix([text for text in whole if alike[_cut(text, longest)] > 1])  # noqa: RUF071
    whole = [text.replace(shared, _cut(shared, _SHARED_LETTERS), 1) for text in whole]
    while len({_cut(text, longest) for text in whole}) < len(set(whole)):
        longest += 1
    return [literal(text, longest) for text in whole]


def _cut(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    return f"{text[: longest - _LAST_LETTERS - 1]}…{text[-_LAST_LETTERS:]}"


def p_text(p_value: float, is_bound: bool = False) -> str:
    if p_value < _SMALLEST_P:
        return f"< {_SMALLEST_P}"
    return ("≤ " if is_bound else "") + format(p_value, ".2g")
