"""The look that all figures share. Their colours read on a light page and on a dark one.

A figure is made as Plotly's JSON. Only the public functions turn it into a `Figure`, whose checks
would be most of the cost of a page.
"""

import colorsys
import html
from collections.abc import Iterable
from typing import Any

Plot = dict[str, Any]
INK = "#1d2733"
MUTED = "#9aa5b1"
ACCENT = "#2f6db5"
ALARM = "#d1603d"
FAINT = "rgba(140,152,166,0.22)"
VEIL = "rgba(255,255,255,0.7)"
PALETTE = (
    *("#2f6db5", "#ee8a2f", "#3a9e6e", "#d1495b", "#8a63bf", "#97694a", "#e27fbf", "#26b3c4"),
    *("#b5b52e", "#5b6675", "#9cc3ea", "#f7c288", "#9bd6a8", "#f2a3a3", "#c7b3e6", "#4040d0"),
    *("#a52e3f", "#237550", "#f0d43a", "#7a2fa6"),
)
# For all that is not a cluster. It starts with the hues that the clusters reach last.
OTHER_PALETTE = (
    *("#00857c", "#e6c200", "#b0158a", "#8fd13f", "#6a5cff", "#ff9e9e", "#6fe0ff", "#7d7a12"),
    *("#ff4f1f", "#d9a7ff", "#2ee6b0", "#a3531f", "#ff3d9a", "#0a93ff", "#d6c9a0", "#4d8f00"),
    *("#8a4a6b", "#6f9c9a", "#c40000", "#a9b4ff"),
)
BLUES = [[0, "rgba(90,155,220,0.05)"], [1, "rgba(74,140,210,0.9)"]]
BLUE_TO_RED = [
    *([0, "rgb(47,109,181)"], [0.25, "rgba(60,125,200,0.6)"], [0.5, "rgba(150,150,150,0.08)"]),
    *([0.75, "rgba(215,80,60,0.6)"], [1, "rgb(200,64,47)"]),
]
FONT = "-apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"

_GOLDEN_TURN = 0.381966  # Steps round the colour wheel that never come back to a hue.
_AXIS = {"gridcolor": FAINT, "zeroline": False, "automargin": True, "title": {"standoff": 8}}
_CORNER = {"x": 0, "xref": "container", "y": 1, "yanchor": "top", "pad": {"t": 12, "l": 2}}
_LAYOUT = {
    "font": {"family": FONT, "size": 12, "color": INK},
    "title": {"font": {"size": 14, "weight": 600}, **_CORNER},
    "colorway": PALETTE,
    "margin": {"l": 10, "r": 10, "t": 44, "b": 10},
    "legend": {"itemsizing": "constant"},
    "hoverlabel": {"font": {"family": FONT}},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def color(number: int) -> str:
    """A cluster's own colour, however many there are."""
    return MUTED if number < 0 else _nth(PALETTE, number, 0.55)


def other_color(number: int) -> str:
    """A colour for a label, a view or any other category, which no cluster has."""
    return _nth(OTHER_PALETTE, number, 0.95)


def _nth(palette: tuple[str, ...], number: int, saturation: float) -> str:
    if number < len(palette):
        return palette[number]
    lightness = 0.38 + 0.08 * (number % 5)
    channels = colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, lightness, saturation)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def literal(text: object, longest: int = 80) -> str:
    """A user's text for Plotly, which would otherwise obey tags and %{templates} in it."""
    whole = str(text)
    if len(whole) > longest:  # Long names tend to differ at their ends.
        whole = f"{whole[: longest - 9]}…{whole[-8:]}"
    return html.escape(whole, quote=False).replace("%{", "&#37;{")


def p_text(p_value: float, is_bound: bool = False) -> str:
    return "< 1e-99" if p_value < 1e-99 else f"{'≤ ' * is_bound}{p_value:.2g}"


def named_ticks(names: Iterable[Any]) -> dict[str, Any]:
    """An axis over positions. Plotly would merge equal names, and read some as numbers or dates."""
    texts = [literal(name, 24) for name in names]
    return {"tickvals": list(range(len(texts))), "ticktext": texts, "showgrid": False}


def cluster_axis(n_clusters: int, title: str = "cluster") -> dict[str, Any]:
    ticks: dict[str, Any] = {"dtick": 1 if n_clusters <= 20 else None, "tickangle": 0}
    if 12 < n_clusters <= 20:
        ticks["tickfont"] = {"size": 9}
    return titled(title, showgrid=False, **ticks)


def titled(title: str, **axis: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **axis}


def figure(traces: Any, title: str, height: int = 300, **layout: Any) -> Plot:
    shared = {"template": {"layout": _LAYOUT}, "title": {"text": title}, "height": height}
    return {"data": traces if isinstance(traces, list) else [traces], "layout": shared | layout}
