"""A template and its figures as one HTML file that needs no network."""

from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

import nearkin
from nearkin.io.staging import atomic_file
from nearkin.report.style import FONT, color


def write_page(path: Path | str, template: str, **context: Any) -> None:
    """Fill a template that extends base.html, in which `plot(figure)` draws a figure."""
    environment = Environment(
        loader=PackageLoader("nearkin.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(plot=_plot, color=color, font=FONT, version=nearkin.__version__)
    environment.filters["thousands"] = "{:,}".format
    environment.filters["number"] = lambda value: "" if value is None else f"{value:.2f}"
    page = environment.get_template(template).render(plotly=get_plotlyjs(), **context)
    with atomic_file(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _plot(figure: go.Figure) -> Markup:
    # Plotly's JSON spells <, > and / as escapes, so no text in it can end the script element.
    return Markup(
        '<div class="plot" style="height:{}px"><script type="application/json">{}</script></div>'
    ).format(figure.layout.height or 450, Markup(figure.to_json()))
