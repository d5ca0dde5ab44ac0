"""A template, its figures, its style and its scripts as one HTML file that needs no network."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import orjson
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import nearkin
from nearkin.persistence.archive import atomic_file
from nearkin.report.style import FONT, Plot, color, p_text


def write_page(path: Path | str, template: str, **context: Any) -> None:
    """Fill a template that extends base.html, in which `plot(figure)` draws a figure."""
    environment = Environment(
        loader=PackageLoader("nearkin.report"),
        autoescape=True,
        optimized=False,  # Each template runs once, so that would take longer than it saves.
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
    # `plotly.offline.get_plotlyjs` reads the same file, and is slow to import.
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    page = environment.get_template(template).render(plotly=Markup(plotly), **context)
    with atomic_file(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _static(name: str) -> Markup:
    return Markup((files("nearkin.report") / "static" / name).read_text(encoding="utf-8"))


def script_json(content: Any, arrays: Callable[[Any], Any] = lambda a: a.tolist()) -> Markup:
    """JSON in which no text can end the script element. NaN becomes null."""
    text = orjson.dumps(content, arrays, orjson.OPT_NON_STR_KEYS).decode()
    return Markup(text.replace("<", "\\u003c"))


def _plot(figure: Plot) -> Markup:
    return Markup(
        '<figure><div class="plot" style="height:{}px"></div>'
        '<script type="application/json">{}</script>'
        '<button class="save" type="button">Save SVG</button></figure>'
    ).format(figure["layout"]["height"], script_json(figure))
