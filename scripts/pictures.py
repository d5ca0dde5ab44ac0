"""Draw the manual's pictures into docs/images: python -m scripts.pictures [PAGE...].

A picture that follows a `python` block shows the figure that the block ends with. The README's
needs the studies under NEARKIN_DATA, and all need `chromium` on PATH.
"""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import pandas as pd
from PIL import Image
from playwright.sync_api import sync_playwright
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots
from scipy.optimize import linear_sum_assignment

import nearkin
from scripts.examples import pictured, run_blocks

Size = dict[str, int]

DOCS = Path(__file__).parents[1] / "docs"
ILLUSTRATED = ("tables", "graphs", "cells", "tissue", "cohort", "walkthrough", "following")
# In pixels.
FIGURE_WIDTH = 720
CORTEX_WIDTH = 900
CORTEX_HEIGHT = 440
REPORT_SIZE = {"width": 1000, "height": 1200}
MARGIN = 8  # A page's own, on each side.
COLORS = 256  # A palette makes a file several times smaller.


def cortex() -> Figure:
    """Each domain has the colour of the layer that it is matched to, so that the two compare."""
    section = anndata.read_h5ad(Path(os.environ["NEARKIN_DATA"], "data/studies/dlpfc.h5ad"))
    places = section.obsm["spatial"]
    layers = section.obs["label"].cat.codes.to_numpy()
    names = [name.replace("Layer", "layer ") for name in section.obs["label"].cat.categories]
    names[names.index("WM")] = "white matter"
    domains = nearkin.SpatialClustering(len(names), random_state=0).fit_predict(section)
    overlap = pd.crosstab(domains[layers >= 0], layers[layers >= 0])
    matched = linear_sum_assignment(overlap, maximize=True)[1]

    titles = ["Found by nearkin, without labels", "Marked by the study's authors"]
    figure = make_subplots(cols=2, subplot_titles=titles, horizontal_spacing=0.03)
    found = nearkin.report.plot_tissue(places, matched[domains])
    marked = nearkin.report.plot_tissue(places[layers >= 0], layers[layers >= 0])
    marked.for_each_trace(lambda dots: dots.update(name=names[int(dots.name)]))
    figure.add_traces(found.update_traces(showlegend=False).data, rows=1, cols=1)
    figure.add_traces(marked.data, rows=1, cols=2)
    figure.update_layout(
        template=marked.layout.template, height=CORTEX_HEIGHT, legend_title="The authors' layers"
    )
    return figure.update_xaxes(visible=False).update_yaxes(visible=False)


def as_page(figure: Figure, width: int = FIGURE_WIDTH) -> tuple[str, Size]:
    size = {"width": width, "height": figure.layout.height + 2 * MARGIN}
    return figure.to_html(config={"staticPlot": True}), size


def pictures_of(name: str) -> Iterator[tuple[str, str, Size]]:
    """Each picture's file, the HTML that shows it, and its size."""
    if name == "README":
        yield "cortex.png", *as_page(cortex(), CORTEX_WIDTH)
    elif name == "report":
        run_blocks("```sh\nnearkin demo --quiet\n```", name)
        yield "report.png", Path("nearkin-demo/report.html").read_text("utf-8"), REPORT_SIZE
    else:
        text = (DOCS / f"{name}.md").read_text("utf-8")
        for file, figure in pictured(text, run_blocks(text, name)).items():
            yield file, *as_page(figure)


def draw(names: list[str]) -> None:
    pictures = []
    for name in names:
        with TemporaryDirectory() as folder, chdir(folder):
            pictures += pictures_of(name)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for file, html, size in pictures:
            page = browser.new_page(viewport=size, offline=True)
            page.set_content(html)
            page.wait_for_selector(".js-plotly-plot .main-svg")
            page.wait_for_timeout(1000)  # A flow diagram fades in.
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            picture = picture.quantize(COLORS, Image.Quantize.MAXCOVERAGE, kmeans=1)
            picture.save(DOCS / "images" / file, optimize=True)
            page.close()


if __name__ == "__main__":
    draw(sys.argv[1:] or ["README", "report", *ILLUSTRATED])
