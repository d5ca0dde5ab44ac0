"""A template, its figures, its style and its scripts as one HTML file that needs no network."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

import nearkin
from nearkin.io.staging import atomic_file
from nearkin.report.style import FONT, color, p_text


def write_page(path: Path | str, template: str, **context: Any) -> None:
    """Fill a template that extends base.html, in which `plot(figure)` draws a figure."""
    environment = Environment(
        loader=PackageLoader("nearkin.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        plot=_plot, static=_static, color=color, font=FONT, version=nearkin.__version__
    )
    environment.filters.update(
        thousands="{:,.0f}".format,
        percent="{:.0%}".format,
        number=lambda value, form=".2f": "" if pd.isna(value) else format(value, form),
        p=p_text,
    )
    page = environment.get_template(template).render(plotly=Markup(get_plotlyjs()), **context)
    with atomic_file(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _static(name: str) -> Markup:
    return Markup((files("nearkin.report") / "static" / name).read_text(encoding="utf-8"))


def _plot(figure: go.Figure | dict[str, Any]) -> Markup:
    plain = figure if isinstance(figure, dict) else figure.to_dict()
    # Plotly's JSON spells <, > and / as escapes, so no text in it can end the script element.
    return Markup(
        '<figure><div class="plot" style="height:{}px"></div>'
        '<script type="application/json">{}</script>'
        '<button class="save" type="button">Save SVG</button></figure>'
    ).format(plain["layout"]["height"], Markup(to_json_plotly(plain)))
