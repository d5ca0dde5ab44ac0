"""The look that all figures share."""

import html
from typing import Any

import plotly.graph_objects as go

INK, MUTED, FAINT, ACCENT, ALARM = "#1d2733", "#9aa5b1", "#e8ecf0", "#2f6db5", "#d1603d"
PALETTE = (
    *("#2f6db5", "#ee8a2f", "#3a9e6e", "#d1495b", "#8a63bf", "#97694a", "#e27fbf", "#26b3c4"),
    *("#b5b52e", "#5b6675", "#9cc3ea", "#f7c288", "#9bd6a8", "#f2a3a3", "#c7b3e6", "#17406e"),
    *("#8c2a38", "#1d5e41", "#f0d43a", "#5a2f86"),
)
BLUES = ["#f5f8fc", "#9cc3ea", ACCENT, "#17406e"]
BLUE_TO_RED = [ACCENT, "#f8f8f6", "#c8402f"]
FONT = "-apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"


def color(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def literal(text: object, longest: int = 80) -> str:
    """A user's text for Plotly, which would otherwise obey tags and %{templates} in it."""
    whole = str(text)
    short = whole if len(whole) <= longest else whole[: longest - 1] + "…"
    return html.escape(short, quote=False).replace("%{", "&#37;{")


def named_ticks(names: Any) -> dict[str, Any]:
    """An axis over positions. Plotly would merge equal names, and read some as numbers or dates."""
    texts = [literal(name, 28) for name in names]
    return {"tickvals": list(range(len(texts))), "ticktext": texts, "showgrid": False}


def styled(figure: go.Figure, height: int = 300, **layout: Any) -> go.Figure:
    axis = {"gridcolor": FAINT, "zeroline": False, "automargin": True, "title_standoff": 8}
    figure.update_layout(
        template="none",
        height=height,
        font={"family": FONT, "size": 12, "color": INK},
        colorway=PALETTE,
        margin={"l": 10, "r": 10, "t": 24, "b": 10},
        legend={"itemsizing": "constant"},
        hoverlabel={"font_family": FONT},
    )
    return figure.update_xaxes(axis).update_yaxes(axis).update_layout(**layout)
